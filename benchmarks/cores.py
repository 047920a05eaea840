"""Giving the peers the cores, in two ways. Neither counts their imports or their loading."""

import gc
import multiprocessing
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from typing import Any

from joblib import cpu_count, parallel_config
from threadpoolctl import threadpool_limits

from benchmarks.workloads import Workload

# A function of `peers`, and its arguments after the workload.
Job = tuple[Any, ...]
START_SECONDS = 300


@dataclass(frozen=True)
class Cores:
    """Runs jobs. Work that has no natural pieces is to be cut into `shares`."""

    shares: int
    run: Callable[[Sequence[Job]], list[Any]]

    def timed(self, jobs: Sequence[Job]) -> tuple[float, list[Any]]:
        gc.collect()
        start = time.perf_counter()
        answers = self.run(jobs)
        return time.perf_counter() - start, answers


def plain(workload: Workload, libraries: Sequence[str]) -> Cores:
    """One call after another, as people use them; the model's own threads may take every core."""
    _get_ready(workload, libraries)
    return Cores(1, lambda jobs: [_quietly(workload, job) for job in jobs])


@contextmanager
def spread(workload: Workload, libraries: Sequence[str]) -> Iterator[Cores]:
    """A process for each core, with one thread and the model in memory, each taking the next job."""
    context, count = multiprocessing.get_context("spawn"), cpu_count()
    ready = context.Barrier(count + 1)
    with context.Pool(count, _start, (Workload(workload.folder, workload.target), libraries, ready)) as pool:
        ready.wait(START_SECONDS)
        yield Cores(count, lambda jobs: pool.map(_work, jobs, chunksize=1))


def _get_ready(workload: Workload, libraries: Sequence[str]) -> None:
    for library in ("benchmarks.peers", *libraries):
        import_module(library)
    with parallel_config(backend="sequential"):
        workload.predict(workload.inputs)


def _quietly(workload: Workload, job: Job) -> Any:
    with warnings.catch_warnings(action="ignore"):
        return job[0](workload, *job[1:])


_kept: list[Workload] = []


def _start(workload: Workload, libraries: Sequence[str], ready: Any) -> None:
    _get_ready(workload, libraries)
    threadpool_limits(1)
    _kept.append(workload)
    ready.wait(START_SECONDS)


def _work(job: Job) -> Any:
    with parallel_config(backend="sequential"):
        return _quietly(_kept[0], job)
