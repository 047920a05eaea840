"""Spreading tasks over an existing Dask cluster. Imported only when `compute.scheduler` is set."""

import asyncio
import pickle
import threading
import time
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np
from distributed import Client, KilledWorker, Security, WorkerPlugin, get_worker, rpc
from threadpoolctl import ThreadpoolController

from reportgen.engine.backend import Solver, Task
from reportgen.engine.workers import DIED, TaskResults, Workers
from reportgen.errors import ConfigError, ModelError, ReportgenError

CONNECT_SECONDS = 5
# How long a cluster may have no worker at all, as one that scales on demand does at first.
IDLE_SECONDS = 120
POLL_SECONDS = 1


def connect(address: str) -> Client:
    try:
        # In a thread, because a notebook's own thread already runs an event loop.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, _greet(address)).result()
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except Exception as error:
        raise ConfigError(
            f"No Dask scheduler answered at {address} (compute.scheduler). Check that it is running and that "
            "the address has the form tcp://host:8786, or remove compute.scheduler to run on this machine."
        ) from error


async def _greet(address: str) -> None:
    """A client's own timeout leaves out the handshake, so it waits for ever on a port that stays silent."""
    async with rpc(address, connection_args=Security().get_connection_args("client")) as scheduler:
        await asyncio.wait_for(scheduler.identity(), CONNECT_SECONDS)


class KeptSolver(WorkerPlugin):
    """The scheduler gives a plugin to each worker once, also to one that joins or restarts later."""

    def __init__(self, solver: Solver) -> None:
        self.solver = solver

    def setup(self, worker: Any) -> None:
        self.pools = ThreadpoolController()
        self.limits = self.pools.limit(limits=1, user_api="blas")

    def teardown(self, worker: Any) -> None:
        self.limits.restore_original_limits()


def solve(plugin: str, job: tuple[Any, ...]) -> list[np.ndarray]:
    kept: Any = get_worker().plugins[plugin]
    with kept.pools.limit(limits=1, user_api="openmp"):
        return list(kept.solver(*job))


@dataclass(frozen=True)
class _Call:
    """Unpickling this runs a job. Sent as bytes, it asks nothing of the scheduler's Python environment."""

    plugin: str
    job: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return solve, (self.plugin, self.job)


class Cluster(Workers):
    def __init__(self, solver: Solver, client: Client) -> None:
        super().__init__(solver)
        self.client = client
        self.name = f"reportgen-{uuid.uuid4().hex}"
        self.deserted_since: float | None = None

    def start(self, make_probe: Callable[[], Task]) -> None:
        probe = make_probe()
        try:
            self.client.register_plugin(KeptSolver(self.solver), name=self.name)
            self._result(self._submit(probe))
        except Exception as error:
            if isinstance(error, ReportgenError):
                raise
            what = f"The model could not be set up on the Dask cluster ({type(error).__name__}"
            advice = (
                "Install the same versions of reportgen and the model's libraries on its workers, "
                "or remove compute.scheduler."
            )
            raise ReportgenError(
                f"{what}: {error}). {advice}", without_values=f"{what}). {advice}"
            ) from error
        self._count_threads()

    def run(self, tasks: Iterable[Task]) -> TaskResults:
        self._count_threads()
        for task, future in self._submitted(tasks, self._submit):
            yield task, self._result(future)

    def close(self) -> None:
        # The scheduler may be gone, and nothing then remains to tidy.
        with suppress(Exception):
            self.client.unregister_worker_plugin(self.name)

    def _submit(self, task: Task) -> Any:
        return self.client.submit(pickle.loads, cloudpickle.dumps(_Call(self.name, task.job)), pure=False)

    def _result(self, future: Any) -> list[np.ndarray]:
        # Dask's own time-out can race with the answer, and then fails with an error of its own.
        finished = threading.Event()
        future.add_done_callback(lambda _: finished.set())
        while not finished.wait(POLL_SECONDS):
            self._count_threads()
        try:
            return list(future.result())
        except KilledWorker as error:
            raise ModelError(DIED) from error

    def _count_threads(self) -> None:
        if threads := sum(self.client.nthreads().values()):
            self.count, self.deserted_since = threads, None
        elif self.deserted_since is None:
            self.deserted_since = time.monotonic()
        elif time.monotonic() - self.deserted_since > IDLE_SECONDS:
            raise ReportgenError(
                f"The Dask cluster has had no worker for {IDLE_SECONDS} seconds. Start some with "
                "`dask worker`, or remove compute.scheduler to run on this machine."
            )
