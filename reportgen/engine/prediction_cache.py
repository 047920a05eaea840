"""Predicting each distinct row once, whichever method asks for it.

A row's key is the sum of its cells' 64-bit hashes (Zobrist 1970), so an altered row's key follows from the
unaltered row's without the row being built. The chance that any two of three million rows share a key is
about one in four million.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from hashlib import sha256

import numpy as np
import pandas as pd

from reportgen.engine.backend import Task, even_slices
from reportgen.engine.queries import Batch, factorize
from reportgen.engine.workers import TaskResults

# Once the cache holds this many predictions, it takes no more.
MOST_NUMBERS = 8_000_000
# Tasks are looked up in chunks, whose size bounds the memory: predictions, and cells of encoded rows.
CHUNK_NUMBERS = 2_000_000
CHUNK_CELLS = 16_000_000
# A chunk's new rows go to the model in several calls, so that they use several cores: two from the first
# of these sizes, and up to `CALLS` of the second. The cores have no say, as a model may round by batch.
FEWEST_SHARED_ROWS = 256
CALL_ROWS = 4096
CALLS = 8


def cell_hashes(column: pd.Series) -> np.ndarray:
    """A hash of each cell's value and dtype, and of the column's name."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufmM":
        hashes = pd.util.hash_array(column.to_numpy())
    else:
        # factorize takes 1, 1.0 and True for one value, and a model may not.
        is_mixed = column.dtype == object and pd.api.types.infer_dtype(column) != "string"
        labels, firsts = (np.arange(len(column)),) * 2 if is_mixed else factorize(column)
        texts = np.array([repr(cell) for cell in column.array.take(firsts)], dtype=object)
        hashes = pd.util.hash_array(texts, categorize=False)[labels]
    salt = np.frombuffer(sha256(f"{column.name!r} {column.dtype}".encode()).digest(), np.uint64)[0]
    return pd.util.hash_array(hashes + salt)


class RowKeys:
    """The keys of the rows that a batch asks for."""

    def __init__(self, frame: pd.DataFrame, batch: Batch, hashes: Callable[[pd.Series], np.ndarray]) -> None:
        self.unaltered = np.zeros(len(frame), dtype=np.uint64)
        self.own = {}
        for feature, (_, column) in enumerate(frame.items()):
            self.unaltered += (own := hashes(column))
            if feature in batch.values:
                self.own[feature] = own
        self.candidates = {feature: hashes(values) for feature, values in batch.values.items()}

    def of(self, task: Task) -> Iterator[np.ndarray]:
        """For each of the task's queries, the keys (rows, width)."""
        for query in task.queries:
            kept, added = self.unaltered[task.rows].copy(), np.zeros(len(query.codes), dtype=np.uint64)
            for feature, codes in zip(query.features, query.codes.T, strict=True):
                kept -= self.own[feature][task.rows]
                added += self.candidates[feature][codes]
            yield kept[:, None] + added[query.chosen(task.rows)]


class PredictionCache:
    """Runs a stacking backend's tasks, less the rows that it has seen."""

    hashes = staticmethod(cell_hashes)

    def __init__(self, outputs: int, solve: Callable[[list[Task]], TaskResults]) -> None:
        self.solve = solve
        self.outputs = outputs
        # Sorted keys with their predictions. Each run is over twice the next, which keeps merging cheap.
        self.runs: list[tuple[np.ndarray, np.ndarray]] = []

    def run(self, frame: pd.DataFrame, batch: Batch, tasks: Iterable[Task]) -> TaskResults:
        keys = RowKeys(frame, batch, self.hashes)
        chunk: list[Task] = []
        numbers = cells = 0
        for task in tasks:
            chunk.append(task)
            numbers, cells = numbers + task.size * self.outputs, cells + task.job[0].size
            if numbers >= CHUNK_NUMBERS or cells >= CHUNK_CELLS:
                yield from self._run_chunk(chunk, keys)
                chunk, numbers, cells = [], 0, 0
        if chunk:
            yield from self._run_chunk(chunk, keys)

    def _run_chunk(self, tasks: list[Task], row_keys: RowKeys) -> TaskResults:
        asked = np.concatenate([own.ravel() for task in tasks for own in row_keys.of(task)])
        keys, labels = np.unique(asked, return_inverse=True)
        values, is_new = self._look_up(keys)
        firsts = np.full(len(keys), len(asked))
        np.minimum.at(firsts, labels, np.arange(len(asked)))
        new = np.sort(firsts[is_new])

        # Each task's stretch of `asked`, and its calls' positions in that stretch.
        starts = np.cumsum([0, *(task.size for task in tasks)])
        most = max(min(-(-len(new) // 2), CALL_ROWS), -(-len(new) // CALLS), FEWEST_SHARED_ROWS)
        calls = [
            [own[some] - start for some in even_slices(slice(0, len(own)), most)]
            for own, start in zip(np.split(new, new.searchsorted(starts[1:-1])), starts, strict=False)
        ]
        results = self._predict(tasks, calls, np.split(asked, starts[1:-1]))
        for task, own_calls, own_labels in zip(tasks, calls, np.split(labels, starts[1:-1]), strict=True):
            for positions in own_calls:
                values[own_labels[positions]] = next(results)
            rows = task.rows.stop - task.rows.start
            ends = np.cumsum([rows * query.width for query in task.queries])
            yield task, np.split(values[own_labels], ends[:-1])
        self._store(keys[is_new], values[is_new])

    def _predict(
        self, tasks: list[Task], calls: list[list[np.ndarray]], keys: list[np.ndarray]
    ) -> Iterator[np.ndarray]:
        """The predictions of each call of each task."""
        thinned = [_only(task, own) for task, of_task in zip(tasks, calls, strict=True) for own in of_task]
        return (np.concatenate(predictions) for _, predictions in self.solve(thinned))

    def _look_up(self, keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The predictions that are known, and which of `keys` have none."""
        values, is_new = np.empty((len(keys), self.outputs)), np.ones(len(keys), dtype=bool)
        for known, predictions in self.runs:
            nearest = known.searchsorted(keys).clip(max=len(known) - 1)
            found = np.flatnonzero(known[nearest] == keys)
            values[found], is_new[found] = predictions[nearest[found]], False
        return values, is_new

    def _store(self, keys: np.ndarray, values: np.ndarray) -> None:
        if len(keys) == 0 or sum(predictions.size for _, predictions in self.runs) >= MOST_NUMBERS:
            return
        while self.runs and len(self.runs[-1][0]) <= 2 * len(keys):
            keys, values = map(np.concatenate, zip(self.runs.pop(), (keys, values), strict=True))
            order = keys.argsort(kind="stable")
            keys, values = keys[order], values[order]
        self.runs.append((keys, values))


def _only(task: Task, positions: np.ndarray) -> Task:
    """The task with only these of its predictions, counted by swap, then row, then variant."""
    rows, swaps = task.job
    starts = np.cumsum([0, *(rows.shape[0] * swap.width for swap in swaps)])
    shares = zip(swaps, np.split(positions, positions.searchsorted(starts[1:-1])), starts, strict=False)
    thinned = [replace(swap, only=own - start) for swap, own, start in shares if len(own)]
    return Task(task.rows, task.queries, (rows, thinned), len(positions))
