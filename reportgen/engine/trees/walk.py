"""The backend that predicts by walking the trees itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.engine.backend import Task, even_slices, pack
from reportgen.engine.compiled import LANE
from reportgen.engine.compiled.forked import walk_forked
from reportgen.engine.compiled.walks import walk_altered
from reportgen.engine.encoder import Encoder
from reportgen.engine.queries import Batch, Query
from reportgen.engine.tables import Swap
from reportgen.engine.trees.cells import Cells, FeatureCells, line_up, sort_into_cells
from reportgen.engine.trees.ensemble import Ensemble
from reportgen.models.model import Model, outputs_of

# With more cells than this, a row's few picks are cheaper than its whole curve.
MOST_CELLS = 1024
# The same for features that are altered together, whose cells no order keeps in few runs.
CELLS_A_PICK = 25
# A deep tree's many nodes are visited once for each task, so a task should bring them many rows.
FORKED_ROWS = 2560
FORKED_SUMS = 2_000_000
TASK_SUMS = 100_000


class Altered(NamedTuple):
    # (columns,): each column's row in `values`, or -1 for one that stays as it is.
    slot: np.ndarray
    # (altered columns, candidates)
    values: np.ndarray
    # (items,): each item's row and, outside a grid, its candidate.
    row: np.ndarray
    candidate: np.ndarray


class Workspace(NamedTuple):
    """The forked walk's working memory, for one tree at a time."""

    rows: np.ndarray
    stack: np.ndarray
    visits: np.ndarray
    # (nodes, lanes): the cells that go left.
    masks: np.ndarray
    # (width, rows): the value of each row's own leaf.
    leaves: np.ndarray


@dataclass(frozen=True, eq=False)
class TreeSolver:
    """Predicts a task from the sums of the leaves that its rows reach."""

    model: Model
    ensemble: Ensemble

    def __call__(
        self, rows: np.ndarray, asked: Sequence[Any], cells: Cells | None = None
    ) -> list[np.ndarray]:
        """`asked` holds swaps or, with `cells`, positions in them of shape (1 or rows, width)."""
        # Copies, since numba compiles a kernel again for an array that is read-only.
        matrix = rows.T.copy()
        if cells is None:
            sums = (self.sums(matrix, swap) for swap in asked)
        else:
            curves, each_row = self._curves(matrix, cells), np.arange(len(rows))[:, None]
            sums = (
                curves[chosen[0]].transpose(2, 0, 1) if len(chosen) == 1 else curves[chosen, :, each_row]
                for chosen in asked
            )
        return [outputs_of(self.model, self.ensemble.link, self.ensemble.raw(own)) for own in sums]

    def sums(self, matrix: np.ndarray, swap: Swap) -> np.ndarray:
        """The sums of the leaves, (rows, width, scores)."""
        columns, count = matrix.shape
        slot = np.full(columns, -1, dtype=np.int32)
        slot[swap.columns] = np.arange(len(swap.columns))
        if len(swap.picks) == 1:
            values, tried = swap.values[swap.picks[0]], swap.width
            row, candidate = np.arange(count), np.zeros(count)
        else:
            values, tried = swap.values, 1
            row, candidate = swap.pairs(count)
        altered = Altered(slot, values.T.copy(), row.astype(np.uint32), candidate.astype(np.uint32))
        sums = np.zeros((len(self.ensemble.offset), len(row), tried), dtype=np.int64)
        items = _indices(len(row))
        walk_altered(self.ensemble.nodes, matrix, altered, items, _indices(tried), self._stack(), sums)
        return sums.reshape(-1, count, swap.width).transpose(1, 2, 0)

    def _curves(self, matrix: np.ndarray, cells: Cells) -> np.ndarray:
        """The sums of the leaves, (cells, scores, rows)."""
        nodes, count = self.ensemble.nodes, matrix.shape[1]
        masks = np.empty((self.ensemble.largest, -(-cells.values.shape[1] // LANE)), dtype=np.uint64)
        leaves = np.empty((nodes.value.shape[1], count), dtype=np.int64)
        space = Workspace(_indices(count), self._stack(), self._stack(), masks, leaves)
        own = np.zeros((len(self.ensemble.offset), count), dtype=np.int64)
        curves = np.zeros((cells.starts[-1], *own.shape), dtype=np.int64)
        walk_forked(nodes, matrix, cells, space, own, curves)
        curves += own
        return curves

    def _stack(self) -> np.ndarray:
        return np.empty((self.ensemble.largest + 2, 5), dtype=np.int64)


def _indices(count: int) -> np.ndarray:
    return np.arange(count, dtype=np.uint32)


class Fork(NamedTuple):
    """A query that a forked walk answers."""

    query: Query
    cells: FeatureCells
    # The cell of each of the query's distinct candidates.
    cell_of_code: np.ndarray

    @property
    def size(self) -> int:
        return max(self.query.width, len(self.cells.values))


@dataclass(frozen=True, eq=False)
class TreeWalk:
    """Queries with few cells share a forked walk; each of the others has a walk of its own."""

    encoder: Encoder
    solver: TreeSolver

    def plan(self, frame: pd.DataFrame, batch: Batch) -> Iterator[Task]:
        candidates = self.encoder.candidates(frame, batch)
        forks = list(self._forks(batch.queries, candidates))
        forked = {fork.query for fork in forks}
        others = [query for query in batch.queries if query not in forked]
        scores, sizes = len(self.solver.ensemble.offset), [fork.size for fork in forks]
        for span, table in self.encoder.spans(frame):
            for group in pack(sizes, FORKED_SUMS // (FORKED_ROWS * scores)):
                most = min(FORKED_ROWS, FORKED_SUMS // (sum(sizes[group]) * scores))
                yield from _forked_tasks(span, table, forks[group], most)
            yield from self.encoder.tasks(span, table, others, candidates, TASK_SUMS // scores)

    def _forks(self, queries: Sequence[Query], candidates: dict[int, np.ndarray]) -> Iterator[Fork]:
        """Features that are altered together fork as one, if no other fork needs any of them."""
        nodes = self.solver.ensemble.nodes
        of_one_feature = [query for query in queries if len(query.features) == 1]
        taken = {query.features[0] for query in of_one_feature}
        cells = {f: sort_into_cells(nodes, self.encoder.columns(f), candidates[f]) for f in taken}
        for query in of_one_feature:
            own = cells[query.features[0]]
            if len(own.values) <= MOST_CELLS:
                yield Fork(query, own, own.of_candidate[query.codes[:, 0]])
        for query in queries:
            features, codes = query.features, query.codes
            is_worth_it = query.width < len(codes) <= min(CELLS_A_PICK * query.width, MOST_CELLS)
            if is_worth_it and taken.isdisjoint(features):
                taken.update(features)
                columns = np.concatenate([self.encoder.columns(feature) for feature in features])
                values = np.hstack([candidates[f][own] for f, own in zip(features, codes.T, strict=True)])
                own = sort_into_cells(nodes, columns, values)
                yield Fork(query, own, own.of_candidate)


def _forked_tasks(span: slice, table: np.ndarray, forks: Sequence[Fork], most: int) -> Iterator[Task]:
    cells = {fork.query.features: fork.cells for fork in forks}
    lined_up = line_up(list(cells.values()), table.shape[1])
    starts = dict(zip(cells, lined_up.starts, strict=False))
    for rows in even_slices(span, most):
        asked = [
            starts[query.features] + cell_of_code[query.chosen(rows)] for query, _, cell_of_code in forks
        ]
        own = table[rows.start - span.start : rows.stop - span.start]
        yield Task(rows, [fork.query for fork in forks], (own, asked, lined_up))
