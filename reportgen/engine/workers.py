"""Running tasks on this machine's cores: in threads, or in processes that each hold a copy of the model."""

import logging
import os
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ThreadPoolExecutor
from contextlib import ExitStack
from functools import cache, partial
from typing import Any

import cloudpickle
import numpy as np
from threadpoolctl import ThreadpoolController, threadpool_limits

from reportgen.engine.backend import Solver, Task
from reportgen.errors import ModelError
from reportgen.models.quiet import each_warning_once
from reportgen.system.processes import worker_pool

logger = logging.getLogger(__name__)

TaskResults = Iterator[tuple[Task, list[np.ndarray]]]

THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# The most that the copies of a model may take together, by its pickled size.
COPIES_BYTES = 4_000_000_000
DIED = "The model ended the process that was calling it. It may have crashed, or run out of memory."


class Workers:
    """Runs one solver's tasks. This base class runs them in the calling thread."""

    may_cancel = True

    def __init__(self, solver: Solver) -> None:
        self.solver = solver
        # How many tasks run at once.
        self.count = 1

    def start(self, make_probe: Callable[[], Task]) -> None:
        """Start any workers that take long to start, and try them on a small task."""

    def run(self, tasks: Iterable[Task]) -> TaskResults:
        """Each task with its predictions, in the order given."""
        return ((task, self.solver(*task.job)) for task in tasks)

    def close(self) -> None:
        """End the workers."""

    def _submitted(self, tasks: Iterable[Task], submit: Callable[[Task], Any]) -> Iterator[tuple[Task, Any]]:
        """Each task with its future. Only a few are submitted ahead, which bounds the memory."""
        pending: deque[tuple[Task, Any]] = deque()
        try:
            for task in tasks:
                pending.append((task, submit(task)))
                while len(pending) > 3 * self.count:
                    yield pending.popleft()
            while pending:
                yield pending.popleft()
        finally:
            for _, future in pending if self.may_cancel else ():
                future.cancel()


class Threads(Workers):
    def __init__(self, solver: Solver, jobs: int, pools: ThreadpoolController) -> None:
        super().__init__(solver)
        self.count = jobs
        # OpenMP keeps its limit for each thread.
        self.executor = ThreadPoolExecutor(jobs, initializer=lambda: pools.limit(limits=1, user_api="openmp"))

    def run(self, tasks: Iterable[Task]) -> TaskResults:
        futures = self._submitted(tasks, lambda task: self.executor.submit(self.solver, *task.job))
        return ((task, future.result()) for task, future in futures)

    def close(self) -> None:
        self.executor.shutdown(cancel_futures=True)


class Processes(Workers):
    """Runs tasks in the calling thread until `start`, and for good if copies of the model do not work."""

    # loky fails to end its workers while it holds a cancelled task.
    may_cancel = False

    def __init__(self, solver: Solver, jobs: int) -> None:
        super().__init__(solver)
        self.jobs = jobs
        self.pickled: bytes | None = None
        self.pool: Any = None
        self._resources = ExitStack()

    def start(self, make_probe: Callable[[], Task]) -> None:
        probe = make_probe()
        expected = self.solver(*probe.job)[0]
        try:
            self.pickled = cloudpickle.dumps(self.solver)
            self.count = max(min(self.jobs, COPIES_BYTES // len(self.pickled)), 1)
            # A copy lacks whatever the model keeps outside itself, such as another module's variables.
            for _, (found,) in list(self.run([probe] * self.count)):
                np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * np.abs(expected).max())
        except Exception as error:
            logger.info("The model runs in one process: copies of it fail (%s).", type(error).__name__)
            self.close()
            self.pickled, self.count = None, 1

    def run(self, tasks: Iterable[Task]) -> TaskResults:
        if self.pickled is None:
            yield from super().run(tasks)
            return
        try:
            pool = self.pool or self._open(self.pickled)
            for task, future in self._submitted(tasks, lambda task: pool.submit(_solve, *task.job)):
                yield task, future.result()
        except BrokenExecutor as error:
            # The next method gets new processes.
            self.close()
            raise ModelError(DIED) from error

    def _open(self, pickled: bytes) -> Any:
        """Start the processes, and wait until each has its copy, so that none is timed while it loads."""
        pool = worker_pool(self.count, partial(_keep, pickled), dict.fromkeys(THREAD_VARIABLES, "1"))
        self.pool = self._resources.enter_context(pool)
        ready: set[int] = set()
        while len(ready) < self.count:
            ready |= {future.result() for future in [self.pool.submit(_load) for _ in range(self.count)]}
        return self.pool

    def close(self) -> None:
        self._resources.close()
        self.pool = None


# What follows runs in the worker processes.
_pickled: list[bytes] = []
_until_exit = ExitStack()


def _keep(pickled: bytes) -> None:
    _pickled.append(pickled)


@cache
def _solver() -> Solver:
    """Unpickled by the first task, so that a failure reaches the parent as that task's error."""
    solver: Solver = pickle.loads(_pickled[0])
    _until_exit.enter_context(each_warning_once())
    threadpool_limits(1)
    return solver


def _load() -> int:
    _solver()
    # The pause lets another process take the next of these tasks.
    time.sleep(0.02)
    return os.getpid()


def _solve(*job: Any) -> list[np.ndarray]:
    return _solver()(*job)
