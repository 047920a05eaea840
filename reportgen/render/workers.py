"""The processes that help to draw the figures and set the PDF."""

import atexit
import gc
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor
from contextlib import suppress
from datetime import UTC, datetime
from importlib import import_module
from typing import Any, TypeVar

Answer = TypeVar("Answer")

# Past this many, starting another process costs more than the figures that it would draw.
MOST_WORKERS = 7


def worker_count(jobs: int | None) -> int:
    """How many processes work beside this one."""
    from joblib import cpu_count

    return min((jobs or cpu_count()) - 1, MOST_WORKERS)


def _pool(jobs: int | None) -> Executor:
    # Unlike multiprocessing, loky neither forks a threaded process nor runs the caller's script again.
    from joblib.externals.loky import get_reusable_executor

    return get_reusable_executor(worker_count(jobs), timeout=60, initializer=collect_rarely)


def collect_rarely() -> None:
    """Imports and page layout make millions of lasting objects, which the default scans again and again."""
    gc.set_threshold(200_000, 20, 100)
    # Nor is there any point in collecting them as the process ends.
    atexit.register(gc.freeze)


def in_a_worker(jobs: int | None, function: Callable[..., Answer], *arguments: Any) -> Answer:
    """`function(*arguments)` in a worker; or here, if there is none or it has died."""
    if worker_count(jobs):
        with suppress(BrokenExecutor):
            return _pool(jobs).submit(function, *arguments).result()
    return function(*arguments)


def prepare_to_draw(jobs: int | None) -> None:
    """Have the workers import matplotlib now, while this process is busy loading the model."""
    for _ in range(worker_count(jobs)):
        _pool(jobs).submit(_import, "reportgen.render.html")


def prepare_to_set(jobs: int | None) -> None:
    """Have them load WeasyPrint and the system's fonts now, while this process is busy storing the
    numbers."""
    for _ in range(worker_count(jobs)):
        _pool(jobs).submit(_set_an_empty_page)


def _import(name: str) -> None:
    import_module(name)


def _set_an_empty_page() -> None:
    import_module("reportgen.render.pdf").pdf_bytes('<html lang="en"><p>.</p>', datetime.now(UTC), {})
