"""Keeping a warning that a model gives on every prediction from flooding the log."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

logger = logging.getLogger(__name__)


@contextmanager
def each_warning_once() -> Iterator[None]:
    """Log the first warning from each line of code, in any thread, and drop its repeats.

    Python's own "once" forgets what it has shown whenever a library touches the warning filters, which
    scikit-learn does in every prediction.
    """
    seen: set[tuple[type[Warning], str, int]] = set()

    def show(message: Warning | str, category: type[Warning], filename: str, lineno: int, *_: object) -> None:
        if (category, filename, lineno) not in seen:
            seen.add((category, filename, lineno))
            logger.warning("%s: %s", category.__name__, message)

    with warnings.catch_warnings():
        warnings.showwarning = show  # type: ignore[assignment]
        yield
