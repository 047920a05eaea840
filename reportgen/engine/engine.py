"""Answering batches of requests in blocks of bounded size."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import pandas as pd
from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from reportgen.config.compute import ComputeConfig
from reportgen.engine.choice import Choice, allowance, choose, generic
from reportgen.engine.encoder import Encoder
from reportgen.engine.memory import Ask, Memory
from reportgen.engine.questions import prepare
from reportgen.engine.requests import BLOCK_NUMBERS, Block, Request
from reportgen.engine.stacking import stacking
from reportgen.engine.way import Way, cut
from reportgen.engine.workers import Processes, Threads, Workers
from reportgen.errors import ModelError
from reportgen.extras import import_extra
from reportgen.models.model import Model
from reportgen.progress import Progress

FEWEST_SHARED_ROWS = 2000


class Engine:
    """Use it as a context manager, which releases its threads and its cluster connection."""

    def __init__(self, model: Model, frame: pd.DataFrame, compute: ComputeConfig, progress: Progress) -> None:
        """`frame` is the audited data, on which shortcuts check themselves."""
        self.model = model
        self.progress = progress
        self._frame = frame
        self._compute = compute
        self._jobs = compute.jobs or cpu_count()
        self._pools = ThreadpoolController()
        self._open = ExitStack()
        self._client: Any = None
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
        allowed = min([self._jobs, *(library["num_threads"] for library in openmp.info())])
        self._open.enter_context(openmp.limit(limits=allowed))
        return self

    def __exit__(self, *exception: object) -> None:
        self._open.close()

    def describe(self) -> dict[str, Any]:
        """Which way answered the requests ("generic", "encode_once" or "tree_walk"), why, and its check."""
        choice = self._choice
        checked = {"check": choice.check} if choice.check else {}
        return {"way": choice.name, "reason": choice.reason, **checked}

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """The model's own predictions for unaltered rows, in bounded batches: (rows, outputs)."""
        unaltered = [Request(pd.DataFrame(index=[0]))]
        predictions = np.empty((len(frame), len(self.model.outputs)))
        way = stacking(self.model, Encoder([], np.arange(frame.shape[1])))
        # Even a few thousand rows are worth a second core.
        way = replace(way, most=min(way.most, max(-(-len(frame) // 2), FEWEST_SHARED_ROWS)))
        for block in self._blocks(way, self._own_workers, frame, unaltered):
            predictions[block.rows] = block.predictions[:, 0]
        return predictions

    def ask(self, frame: pd.DataFrame, requests: Sequence[Request]) -> Iterator[Block]:
        """Answer every request for every row of `frame`. Ask for much at once: work is shared."""
        done, total = 0, len(frame) * sum(request.variants for request in requests)
        if total == 0:
            return
        for block in self._answer(frame, requests):
            done += block.predictions.shape[0] * block.predictions.shape[1]
            self.progress.advanced(done, total)
            yield block

    def tree_shapley(
        self, frame: pd.DataFrame, background: pd.DataFrame, weight: np.ndarray, *, log_odds: bool
    ) -> np.ndarray | None:
        """Exact Shapley values (rows, columns, outputs), or None where the trees cannot tell."""
        if self._choice.name != "tree_walk":
            return None
        from reportgen.engine.trees.attribution import tree_shapley

        def agrees(found: np.ndarray) -> bool:
            own = self.predict(frame)
            return bool(np.abs(found - own).max() <= allowance(self.model, self._choice.tolerance, own))

        walk: Any = self._choice.way
        return tree_shapley(
            walk, frame, background, weight, log_odds=log_odds, jobs=self._jobs, agrees=agrees
        )

    def _blocks(
        self, way: Way, workers: Workers, frame: pd.DataFrame, requests: Sequence[Request]
    ) -> Iterator[Block]:
        for task, answers in workers.run(way.plan(frame, prepare(frame, requests))):
            for question, answer in zip(task.questions, answers, strict=True):
                if not np.isfinite(answer).all():
                    raise ModelError("The model did not give a finite prediction for every row.")
                for rows in cut(task.rows, BLOCK_NUMBERS // (question.variants * answer.shape[2])):
                    own = answer[rows.start - task.rows.start : rows.stop - task.rows.start]
                    yield Block(question.request, rows, question.spread(own, rows))

    @cached_property
    def _choice(self) -> Choice:
        return self._generic if self._compute.engine == "generic" else choose(self.model, self._frame)

    @cached_property
    def _answer(self) -> Ask:
        compute = partial(self._blocks, self._choice.way, self._workers)
        if self._choice.name != "tree_walk":
            return compute
        return Memory(self._frame, len(self.model.outputs), compute).ask

    @cached_property
    def _workers(self) -> Workers:
        if self._client is None:
            return self._own_workers if self._choice.name == "generic" else self._local(self._choice)
        from reportgen.engine.cluster import Cluster

        cluster = Cluster(self._choice.way.solver, self._client)
        self._open.callback(cluster.close)
        return cluster

    @cached_property
    def _own_workers(self) -> Workers:
        """Those that call the model's own predict."""
        return self._local(self._generic)

    def _local(self, choice: Choice) -> Workers:
        solver = choice.way.solver
        workers = (
            Threads(solver, self._jobs, self._pools) if choice.in_threads else Processes(solver, self._jobs)
        )
        self._open.callback(workers.close)
        return workers
