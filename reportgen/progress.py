"""The stages of a run: timed for the provenance, and announced to whoever is watching."""

import time
from collections.abc import Iterator
from contextlib import contextmanager


class Progress:
    """Times stages silently. The command line overrides the three hooks to show them."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        self.started(name)
        start = time.perf_counter()
        yield
        self.seconds[name] = round(time.perf_counter() - start, 3)
        self.finished(name)

    def started(self, name: str) -> None:
        """A stage has begun."""

    def advanced(self, done: int, total: int) -> None:
        """The current stage has done `done` of `total` units of its present piece of work."""

    def finished(self, name: str) -> None:
        """A stage has ended; `seconds` holds its time."""
