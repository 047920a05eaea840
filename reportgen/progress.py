"""The stages of a run: timed for the provenance, and announced to whoever is watching."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger(__name__)

HEARTBEAT_SECONDS = 20


def duration(seconds: float) -> str:
    """A rough length of time, such as "40 s", "12 min" or "3.5 h"."""
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:,.1f} h"


class Progress:
    """Times stages, and logs a line while one is slow. The command line overrides the hooks to show more."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}
        self._expected_end: float | None = None

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self.started(name)
        start, ended = time.perf_counter(), threading.Event()

        def beat() -> None:
            while not ended.wait(HEARTBEAT_SECONDS):
                self.continued(name, time.perf_counter() - start)

        heartbeat = threading.Thread(target=beat, daemon=True)
        heartbeat.start()
        try:
            yield
        finally:
            ended.set()
            heartbeat.join()
        self.seconds[name] = round(time.perf_counter() - start, 3)
        self.finished(name)

    def expect(self, seconds: float) -> None:
        """The whole run should end in this many seconds."""
        self._expected_end = time.monotonic() + seconds

    @property
    def time_left(self) -> str:
        """Such as "about 3 min left". It is empty without an estimate, and once the estimate has passed."""
        left = (self._expected_end or 0) - time.monotonic()
        return f"about {duration(left)} left" if left > 0 else ""

    def started(self, name: str) -> None:
        """A stage has begun."""

    def advanced(self, done: int, total: int) -> None:
        """The current stage has done `done` of `total` units of its present piece of work."""

    def continued(self, name: str, seconds: float) -> None:
        """A stage is still at work. This is called from another thread."""
        logger.info(
            "%s", "; ".join(filter(None, [f"{name}: at work for {duration(seconds)}", self.time_left]))
        )

    def finished(self, name: str) -> None:
        """A stage has ended; `seconds` holds its time."""
