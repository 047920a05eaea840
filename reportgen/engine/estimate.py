"""Estimating work before it is done: an engine that only counts, and the speed of the real one."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from reportgen.config.compute import ComputeConfig
from reportgen.engine.backend import Task, split_queries
from reportgen.engine.engine import Engine
from reportgen.engine.prediction_cache import PredictionCache, cell_hashes
from reportgen.engine.queries import Batch
from reportgen.engine.requests import UNALTERED, Request
from reportgen.engine.stacking import STACK_ROWS
from reportgen.engine.workers import TaskResults
from reportgen.errors import ModelError, NotApplicable
from reportgen.progress import Progress

# Hashes this short can be added up over thousands of columns without overflow.
HASH_BITS = 48
PROBE_SIZES = (1, 8, 64, 512, 4096)
PROBE_SECONDS = 0.25

# The number of predictions in each call. The calls of one inner list run side by side.
Calls = Sequence[Sequence[int]]


class StandIn(Engine):
    """Records in `calls` what the model would be asked, and makes the answers up."""

    def __init__(self, real: Engine) -> None:
        super().__init__(real.model, real.frame, ComputeConfig(jobs=1, engine="generic"), Progress())
        self._real = real
        # By a frame's id, how many rows each of its rows stands for.
        self.multiples: dict[int, float] = {}
        self.runner.backend = _TasksOnly()
        self.runner.cache = _CountingCache(self)

    def predict(self, frame: pd.DataFrame, *, cached: bool = True) -> np.ndarray:
        # Its cache is what counts and answers.
        return super().predict(frame)

    def tree_shapley(
        self, frame: pd.DataFrame, background: pd.DataFrame, weight: np.ndarray, *, log_odds: bool
    ) -> None:
        if self._real.tree_shapley(frame[:1], background[:1], np.ones(1), log_odds=log_odds) is not None:
            raise NotApplicable("The trees give the values, with no predictions.")


class _TasksOnly:
    """A backend whose tasks hold no rows."""

    solver = list

    def plan(self, frame: pd.DataFrame, batch: Batch) -> Iterator[Task]:
        for rows, queries in split_queries(slice(0, len(frame)), batch.queries, STACK_ROWS):
            yield Task(rows, queries, (np.empty(0),))


class _CountingCache(PredictionCache):
    """Its predictions are a curved function of a row's key, so that every pair of features interacts."""

    def __init__(self, engine: StandIn) -> None:
        super().__init__(len(engine.model.outputs), engine.runner.solve)
        self.engine, self.is_used = engine, engine.runner.cache is not None

    @staticmethod
    def hashes(column: pd.Series) -> np.ndarray:
        return cell_hashes(column) >> np.uint64(64 - HASH_BITS)

    def run(self, frame: pd.DataFrame, batch: Batch, tasks: Iterable[Task]) -> TaskResults:
        self.multiple = self.engine.multiples.get(id(frame), 1)
        return super().run(frame, batch, tasks)

    def _predict(
        self, tasks: list[Task], calls: list[list[np.ndarray]], keys: list[np.ndarray]
    ) -> Iterator[np.ndarray]:
        new = [own[positions] for own, of_task in zip(keys, calls, strict=True) for positions in of_task]
        self.engine.calls.append([round(len(own) * self.multiple) for own in (new if self.is_used else keys)])
        return map(self._made_up, new)

    def _made_up(self, keys: np.ndarray) -> np.ndarray:
        model, columns = self.engine.model, self.engine.frame.shape[1]
        score = (keys[:, None] / 2**HASH_BITS - columns / 2) / np.sqrt(columns / 12)
        if model.task == "multiclass":
            return np.asarray(softmax(score * np.linspace(-2, 2, len(model.outputs)), axis=1))
        return np.asarray(expit(2 * score) if model.gives_probabilities else np.expm1(score / 2))


@dataclass(frozen=True)
class Speed:
    """How long a call takes while every worker is busy."""

    per_call: float
    per_row: float
    workers: int

    def seconds(self, calls: Calls) -> float:
        total = 0.0
        for sizes in filter(None, calls):
            shared = (len(sizes) * self.per_call + sum(sizes) * self.per_row) / self.workers
            total += max(shared, self.per_call + max(sizes) * self.per_row)
        return total


def measure_speed(engine: Engine) -> Speed:
    """Time ever larger calls until their rows take most of the time. None is larger than a run would make."""
    if not engine.selection.calls_model:
        return _speed_of_shortcut(engine)
    runner, frame = engine.runner, engine.frame
    timed = [(0, 0.0)]
    for size in sorted({min(size, -(-len(frame) // 2)) for size in PROBE_SIZES}):
        tasks = runner.tasks(frame.head(size), [UNALTERED]) * runner.workers.count
        enough = max(PROBE_SECONDS, 2 * timed[1][1]) if timed[1:] else math.inf
        try:
            # A call may be slow by chance, so the one that would end the timing is made again.
            if (seconds := _time(runner.workers.run(tasks))) > enough:
                seconds = min(seconds, _time(runner.workers.run(tasks)))
        except ModelError:
            # The method that makes so large a call will report it.
            break
        timed.append((size, seconds))
        if seconds > enough:
            break
    size, seconds = timed[-1]
    per_call = min((taken for _, taken in timed[1:-1]), default=0)
    return Speed(per_call, max(seconds - per_call, 0) / max(size, 1), runner.workers.count)


def _speed_of_shortcut(engine: Engine) -> Speed:
    """A shortcut's speed lies in the work that a row's variants share, so it is timed on grids."""
    rows = engine.frame.head(256)
    requests = [
        Request(column.drop_duplicates().head(50).to_frame()) for _, column in rows.iloc[:, :16].items()
    ]
    try:
        seconds = _time(engine.runner.blocks(rows, requests))
    except ModelError:
        # The method that meets the same fault will report it.
        seconds = 0
    predictions = len(rows) * sum(request.variants for request in requests)
    return Speed(0, seconds / predictions, engine.runner.workers.count)


def _time(work: Iterator[object]) -> float:
    start = time.perf_counter()
    list(work)
    return time.perf_counter() - start
