"""The processes that help to draw the figures."""

from collections.abc import Callable, Collection, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, TypeVar

from reportgen.system.processes import collect_rarely, worker_pool

Answer = TypeVar("Answer")

# Past this many, starting another process costs more than the figures that it would draw.
MOST_WORKERS = 7
# The formats that have figures.
PAGE_FORMATS = frozenset({"html", "pdf", "docx"})

# The open pool, if there is one. Runs in several threads share it.
_pools: list[Executor] = []


def worker_count(jobs: int | None) -> int:
    """How many processes work beside this one."""
    from joblib import cpu_count

    return min((jobs or cpu_count()) - 1, MOST_WORKERS)


@contextmanager
def pool(jobs: int | None, formats: Collection[str]) -> Iterator[None]:
    """Keep workers for `in_a_worker`. Open it early: they load their libraries while this process works."""
    if _pools or not PAGE_FORMATS.intersection(formats) or not worker_count(jobs):
        yield
        return
    with worker_pool(worker_count(jobs), _load_libraries) as executor:
        _pools.append(executor)
        try:
            yield
        finally:
            _pools.remove(executor)


def in_a_worker(jobs: int | None, function: Callable[..., Answer], *arguments: Any) -> Answer:
    """`function(*arguments)` in a worker; or here, if there is none or it has died."""
    for executor in _pools[:1] if worker_count(jobs) else ():
        # A broken or closed pool raises this. If `function` raised it, it does so again below.
        with suppress(RuntimeError):
            return executor.submit(function, *arguments).result()
    return function(*arguments)


def _load_libraries() -> None:
    collect_rarely()
    # The real work meets the same fault again, and reports it.
    with suppress(Exception):
        import_module("reportgen.render.figures.painting")
