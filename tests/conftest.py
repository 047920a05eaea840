import gc
import logging
import os

import pytest

# Tests run side by side, and OpenMP's idle threads would spin on the cores that the others need.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
# veraPDF ends before Java's optimising compiler could repay its work.
os.environ.setdefault("JAVA_OPTS", "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC")

pytest.register_assert_rewrite("tests.support")


def pytest_collection_finish():
    """Every library is imported by now. The garbage collector need not walk their objects again and again."""
    gc.freeze()
    gc.set_threshold(100_000, 20, 100)


@pytest.fixture(autouse=True)
def _log_level_reset():
    """A command turns progress messages on, and every later audit would then spend time on its plan."""
    logging.getLogger("reportgen").setLevel(logging.NOTSET)
