"""Answering batches of requests in blocks of bounded size."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from itertools import islice
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from reportgen.config.compute import ComputeConfig
from reportgen.engine.backend import Task, even_slices
from reportgen.engine.curve_cache import Ask, CurveCache
from reportgen.engine.prediction_cache import PredictionCache
from reportgen.engine.queries import deduplicate
from reportgen.engine.requests import BLOCK_NUMBERS, UNALTERED, Block, Request
from reportgen.engine.selection import allowed_difference, generic, select_backend
from reportgen.engine.shortcuts import Selection
from reportgen.engine.workers import Processes, TaskResults, Threads, Workers
from reportgen.errors import ModelError
from reportgen.extras import import_extra
from reportgen.models.model import Model
from reportgen.progress import Progress

# Fewer predictions than this do not repay the starting of processes.
PREDICTIONS_FOR_PROCESSES = 100_000
PROBE_ROWS = 8
# Whole answers are computed in batches of about this many predictions.
WHOLE_NUMBERS = 20_000_000


class Runner:
    """A backend with its workers."""

    def __init__(self, engine: "Engine", selection: Selection, workers: Workers) -> None:
        self.engine, self.backend, self.workers = engine, selection.backend, workers
        # A model whose answers do not repeat is asked every time, so that the audit sees it vary.
        is_cached = selection.calls_model and engine.model.description.get("repeatable", True)
        self.cache = PredictionCache(len(engine.model.outputs), self.solve) if is_cached else None

    def tasks(self, frame: pd.DataFrame, requests: Sequence[Request]) -> list[Task]:
        return list(self.backend.plan(frame, deduplicate(frame, requests)))

    def solve(self, tasks: Iterable[Task]) -> TaskResults:
        self.engine.calls.append(sizes := [])
        for task, predictions in self.workers.run(tasks):
            sizes.append(task.size)
            self.engine.after_call()
            yield task, predictions

    def blocks(
        self, frame: pd.DataFrame, requests: Sequence[Request], cached: bool = True
    ) -> Iterator[Block]:
        batch = deduplicate(frame, requests)
        tasks = self.backend.plan(frame, batch)
        results = self.cache.run(frame, batch, tasks) if self.cache and cached else self.solve(tasks)
        for task, answers in results:
            for query, flat in zip(task.queries, answers, strict=True):
                if not np.isfinite(flat).all():
                    raise ModelError("The model did not give a finite prediction for every row.")
                answer = flat.reshape(-1, query.width, flat.shape[-1])
                for rows in even_slices(task.rows, BLOCK_NUMBERS // (query.variants * answer.shape[2])):
                    own = answer[rows.start - task.rows.start : rows.stop - task.rows.start]
                    yield Block(query.request, rows, query.spread(own, rows))


class Engine:
    """Use it as a context manager, which releases its workers and its cluster connection."""

    def __init__(self, model: Model, frame: pd.DataFrame, compute: ComputeConfig, progress: Progress) -> None:
        """`frame` is the audited data, on which shortcuts check themselves."""
        self.model = model
        self.progress = progress
        self.frame = frame
        # The number of predictions in each task so far. The tasks of one inner list ran side by side.
        self.calls: list[list[int]] = []
        self.after_call: Callable[[], None] = lambda: None
        self._compute = compute
        self.jobs = compute.jobs or cpu_count()
        self._open = ExitStack()
        self._client: Any = None
        self._asked = 0
        self._is_started = False
        why = "The config turns the shortcuts off." if compute.engine == "generic" else ""
        self._generic = generic(model, frame.shape[1], why)

    def __enter__(self) -> Self:
        if self._compute.scheduler:
            import_extra("distributed", "dask", "compute.scheduler")
            from reportgen.engine.cluster import connect

            self._client = connect(self._compute.scheduler)
            self._open.callback(self._client.close)
        # The engine spreads the work itself, and a threaded BLAS rounds by the number of its threads.
        self._open.enter_context(self._pools.limit(limits=1, user_api="blas"))
        openmp = self._pools.select(user_api="openmp")
        allowed = min([self.jobs, *(library["num_threads"] for library in openmp.info())])
        self._open.enter_context(openmp.limit(limits=allowed))
        return self

    def __exit__(self, *exception: object) -> None:
        self._open.close()

    def describe(self) -> dict[str, Any]:
        """The backend in use ("generic", "encode_once" or "tree_walk"), why, and its check."""
        checked = {"check": self.selection.check} if self.selection.check else {}
        return {"way": self.selection.name, "reason": self.selection.reason, **checked}

    def predict(self, frame: pd.DataFrame, *, cached: bool = True) -> np.ndarray:
        """The model's own predictions for unaltered rows, in bounded batches: (rows, outputs).

        A few wide rows that nothing will ask for again cost less than their place in the cache.
        """
        predictions = np.empty((len(frame), len(self.model.outputs)))
        for block in self._own.blocks(frame, [UNALTERED], cached):
            predictions[block.rows] = block.predictions[:, 0]
        return predictions

    def ask(self, frame: pd.DataFrame, requests: Sequence[Request]) -> Iterator[Block]:
        """Answer every request for every row of `frame`. Ask for much at once: work is shared."""
        done, total = 0, len(frame) * sum(request.variants for request in requests)
        if total == 0:
            return
        self._asked += total
        self.start_workers(self._asked)
        for block in self._answer(frame, requests):
            done += block.predictions.shape[0] * block.predictions.shape[1]
            self.progress.advanced(done, total)
            yield block

    def answers(self, frame: pd.DataFrame, requests: Iterable[Request]) -> Iterator[np.ndarray]:
        """Each request's whole answer in turn, as (rows, variants, outputs), where blocks will not do."""
        pending, outputs = iter(requests), len(self.model.outputs)
        for first in pending:
            batch = [first, *islice(pending, WHOLE_NUMBERS // (len(frame) * first.variants * outputs or 1))]
            found = [np.empty((len(frame), request.variants, outputs)) for request in batch]
            for block in self.ask(frame, batch):
                found[block.request][block.rows] = block.predictions
            yield from found

    def start_workers(self, predictions: int) -> None:
        """Start and try the processes or the cluster, if the config or this many predictions call for it."""
        is_wanted = self._compute.parallel == "processes" or self._client is not None
        if not self._is_started and (is_wanted or predictions >= PREDICTIONS_FOR_PROCESSES):
            # Made only on demand, since encoding the probe displaces the rows that are already encoded.
            self.runner.workers.start(lambda: self.runner.tasks(self.frame.head(PROBE_ROWS), [UNALTERED])[0])
            self._is_started = True

    def tree_shapley(
        self, frame: pd.DataFrame, background: pd.DataFrame, weight: np.ndarray, *, log_odds: bool
    ) -> np.ndarray | None:
        """Exact Shapley values (rows, columns, outputs), or None where the trees cannot tell."""
        if self.selection.name != "tree_walk":
            return None
        from reportgen.engine.trees.attribution import tree_shapley

        def agrees(found: np.ndarray) -> bool:
            own = self.predict(frame)
            allowed = allowed_difference(self.model, self.selection.tolerance, own)
            return bool(np.abs(found - own).max() <= allowed)

        walk: Any = self.selection.backend
        return tree_shapley(walk, frame, background, weight, log_odds=log_odds, jobs=self.jobs, agrees=agrees)

    @cached_property
    def selection(self) -> Selection:
        if self._compute.engine == "generic":
            return self._generic
        return select_backend(self.model, self.frame, self.predict)

    @cached_property
    def runner(self) -> Runner:
        """What predicts the altered rows."""
        if self._client is None:
            return self._own if self.selection.name == "generic" else self._local(self.selection)
        from reportgen.engine.cluster import Cluster

        cluster = Cluster(self.selection.backend.solver, self._client)
        self._open.callback(cluster.close)
        return Runner(self, self.selection, cluster)

    @cached_property
    def _pools(self) -> ThreadpoolController:
        return ThreadpoolController()

    @cached_property
    def _answer(self) -> Ask:
        if self.selection.name != "tree_walk":
            return self.runner.blocks
        return CurveCache(self.frame, len(self.model.outputs), self.runner.blocks).ask

    @cached_property
    def _own(self) -> Runner:
        """What calls the model's own predict."""
        return self._local(self._generic)

    def _local(self, selection: Selection) -> Runner:
        solver, parallel = selection.backend.solver, self._compute.parallel
        if self.jobs == 1 and parallel != "processes":
            workers = Workers(solver)
        elif parallel == "threads" or (parallel == "auto" and selection.in_threads):
            workers = Threads(solver, self.jobs, self._pools)
        else:
            workers = Processes(solver, self.jobs)
        self._open.callback(workers.close)
        return Runner(self, selection, workers)
