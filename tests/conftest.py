import logging
import os

import pytest

# Tests run side by side, and OpenMP's idle threads would spin on the cores that the others need.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
# veraPDF ends before Java's optimising compiler could repay its work.
os.environ.setdefault("JAVA_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")

pytest.register_assert_rewrite("tests.support")


@pytest.fixture(autouse=True)
def _log_level_restored():
    """A command turns progress messages on, and every later audit would then spend time on its plan."""
    logger = logging.getLogger("reportgen")
    level = logger.level
    yield
    logger.setLevel(level)
