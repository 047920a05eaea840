"""The processes that help to draw figures."""

from concurrent.futures import Executor
from functools import cache
from importlib import import_module

# Past this many, starting another process costs more than the figures that it would draw.
MOST_WORKERS = 7


def drawing_workers(jobs: int | None) -> Executor | None:
    """Processes to draw beside this one, or None on a single core."""
    from joblib import cpu_count

    count = min((jobs or cpu_count()) - 1, MOST_WORKERS)
    if count < 1:
        return None
    # Unlike multiprocessing, loky neither forks a threaded process nor runs the caller's script again.
    from joblib.externals.loky import get_reusable_executor

    return get_reusable_executor(count, timeout=60)


def warm_up(jobs: int | None) -> None:
    """Have the workers import matplotlib now, while this process is busy loading the model."""
    if workers := drawing_workers(jobs):
        for _ in range(min(jobs or MOST_WORKERS, MOST_WORKERS)):
            workers.submit(_import_drawing_code)


@cache
def _import_drawing_code() -> None:
    import_module("reportgen.render.html")
