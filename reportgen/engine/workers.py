"""Using this machine's cores: threads for code known to be safe in them, processes for any other."""

import logging
import pickle
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol

import numpy as np
from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.backend.reduction import dumps
from threadpoolctl import ThreadpoolController, threadpool_limits

from reportgen.engine.way import Solver, Task

logger = logging.getLogger(__name__)

Answered = Iterator[tuple[Task, list[np.ndarray]]]

# A model must have used this long before other processes are worth starting.
PATIENCE_SECONDS = 0.5
# A model whose calls keep more cores than this busy has threads of its own.
THREADED_CORES = 1.3
THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


class Workers(Protocol):
    """Runs one solver's tasks."""

    def run(self, tasks: Iterable[Task]) -> Answered:
        """Each task with its answer, in the order given."""

    def close(self) -> None: ...


def in_order(
    tasks: Iterable[Task], submit: Callable[[Task], Any], ahead: Callable[[], int]
) -> Iterator[tuple[Task, Any]]:
    """Each task with its future. Only `ahead()` are submitted early, which bounds the memory."""
    pending: deque[tuple[Task, Any]] = deque()
    try:
        for task in tasks:
            pending.append((task, submit(task)))
            while len(pending) > ahead():
                yield pending.popleft()
        while pending:
            yield pending.popleft()
    finally:
        for _, future in pending:
            future.cancel()


class Threads:
    def __init__(self, solver: Solver, jobs: int, pools: ThreadpoolController) -> None:
        self.solver, self.jobs = solver, jobs
        # OpenMP keeps its limit for each thread.
        self.executor = ThreadPoolExecutor(jobs, initializer=lambda: pools.limit(limits=1, user_api="openmp"))

    def run(self, tasks: Iterable[Task]) -> Answered:
        if self.jobs == 1:
            return ((task, self.solver(*task.job)) for task in tasks)
        futures = in_order(tasks, self._submit, lambda: 2 * self.jobs)
        return ((task, future.result()) for task, future in futures)

    def close(self) -> None:
        self.executor.shutdown(cancel_futures=True)

    def _submit(self, task: Task) -> Future:
        return self.executor.submit(self.solver, *task.job)


class Processes:
    """Calls the solver in this thread, and, once it proves slow and to use one core, copies of it too.

    Whatever a copy cannot do (a closure over a connection cannot even be sent) is done here after all.
    """

    def __init__(self, solver: Solver, jobs: int) -> None:
        self.solver, self.copies = solver, jobs - 1
        self.seconds = self.core_seconds = 0.0
        self.executor: ProcessPoolExecutor | None = None
        self.started: list[Future] = []
        self.unanswered: list[Future] = []
        self.may_start = jobs > 1

    def run(self, tasks: Iterable[Task]) -> Answered:
        for task, future in in_order(tasks, self._submit, lambda: 6 * self.copies * self._is_ready()):
            if future.cancelled() or future.exception():
                self.close()
                yield task, self.solver(*task.job)
            else:
                yield task, future.result()

    def close(self) -> None:
        if self.executor:
            self.executor.shutdown(kill_workers=True)
        self.executor, self.started, self.may_start = None, [], False

    def _is_ready(self) -> bool:
        return any(future.done() and not future.exception() for future in self.started)

    def _submit(self, task: Task) -> Future:
        self.unanswered = [future for future in self.unanswered if not future.done()]
        if self.executor and self._is_ready() and len(self.unanswered) < 2 * self.copies:
            try:
                self.unanswered.append(self.executor.submit(_solve, *task.job))
                return self.unanswered[-1]
            except RuntimeError:
                self.close()
        clock, cores = time.perf_counter(), time.process_time()
        future: Future = Future()
        future.set_result(self.solver(*task.job))
        self.seconds += time.perf_counter() - clock
        self.core_seconds += time.process_time() - cores
        if self.may_start and self.seconds >= PATIENCE_SECONDS:
            self.may_start = False
            if self.core_seconds <= THREADED_CORES * self.seconds:
                self._start()
        return future

    def _start(self) -> None:
        limits = dict.fromkeys(THREAD_VARIABLES, "1")
        try:
            self.executor = ProcessPoolExecutor(
                self.copies,
                initializer=pickle.loads,
                initargs=(bytes(dumps(_Delivery(self.solver))),),
                env=limits,
            )
            self.started = [self.executor.submit(int) for _ in range(self.copies)]
        except Exception:
            logger.debug("The model cannot be copied to other processes.", exc_info=True)
            self.close()


class _Delivery:
    """Unpickling this keeps the solver.

    Sent as bytes, it lets a process finish starting before it imports anything, so that all import at once.
    """

    def __init__(self, solver: Solver) -> None:
        self.solver = solver

    def __reduce__(self) -> tuple[Any, ...]:
        return _keep, (self.solver,)


_kept: list[Solver] = []


def _keep(solver: Solver) -> None:
    threadpool_limits(1)
    _kept.append(solver)


def _solve(*job: Any) -> list[np.ndarray]:
    return _kept[0](*job)
