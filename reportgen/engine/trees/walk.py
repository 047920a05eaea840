"""Answering by walking the trees."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from reportgen.engine.encoder import Encoder
from reportgen.engine.links import outputs_of
from reportgen.engine.questions import Batch, Question
from reportgen.engine.tables import Part
from reportgen.engine.trees import native
from reportgen.engine.trees.cells import LANE, Cells, FeatureCells, line_up, sort_into_cells
from reportgen.engine.trees.ensemble import Ensemble
from reportgen.engine.way import Task, cut, grouped
from reportgen.models.model import Model

# With more cells than this, a row's few picks are cheaper than its whole curve.
MOST_CELLS = 1024
FORKED_ROWS = 1280
FORKED_SUMS = 2_000_000
PART_SUMS = 100_000


class Altered(NamedTuple):
    # (columns,): each column's row in `values`, or -1 for one that stays as it is.
    slot: np.ndarray
    # (altered columns, candidates)
    values: np.ndarray


class Space(NamedTuple):
    """The forked walk's working memory, for one tree at a time."""

    rows: np.ndarray
    stack: np.ndarray
    visits: np.ndarray
    # (nodes, lanes): the cells that go left.
    masks: np.ndarray
    # (width, rows): the value of each row's own leaf.
    leaves: np.ndarray


@dataclass(frozen=True, eq=False)
class Walker:
    """The solver."""

    model: Model
    ensemble: Ensemble

    def __call__(
        self, rows: np.ndarray, asked: Sequence[Any], cells: Cells | None = None
    ) -> list[np.ndarray]:
        """`asked` holds parts or, with `cells`, positions in them of shape (1 or rows, width)."""
        matrix = np.ascontiguousarray(rows.T)
        if cells is None:
            sums = (self.sums(matrix, part) for part in asked)
        else:
            curves, each_row = self._curves(matrix, cells), np.arange(len(rows))[:, None]
            sums = (
                curves[chosen[0]].transpose(2, 0, 1) if len(chosen) == 1 else curves[chosen, :, each_row]
                for chosen in asked
            )
        return [outputs_of(self.model, self.ensemble.link, self.ensemble.raw(own)) for own in sums]

    def sums(self, matrix: np.ndarray, part: Part) -> np.ndarray:
        """The sums of the leaves, (rows, width, scores)."""
        columns, count = matrix.shape
        slot = np.full(columns, -1, dtype=np.int32)
        slot[part.columns] = np.arange(len(part.columns))
        shared = self.ensemble.nodes, matrix, Altered(slot, np.ascontiguousarray(part.values.T))
        sums = np.zeros((len(self.ensemble.offset), count, part.width), dtype=np.int64)
        if part.picks is None:
            native.call(
                "kernels.walk_grid", *shared, _indices(count), _indices(part.width), self._stack(), sums
            )
        else:
            pairs = np.array([_indices(count).repeat(part.width), part.picks.ravel()], dtype=np.uint32)
            flat = sums.reshape(len(sums), -1)
            native.call("kernels.walk_pairs", *shared, pairs, _indices(pairs.shape[1]), self._stack(), flat)
        return sums.transpose(1, 2, 0)

    def _curves(self, matrix: np.ndarray, cells: Cells) -> np.ndarray:
        """The sums of the leaves, (cells, scores, rows)."""
        nodes, count = self.ensemble.nodes, matrix.shape[1]
        masks = np.empty((self.ensemble.largest, -(-cells.values.shape[1] // LANE)), dtype=np.uint64)
        leaves = np.empty((nodes.value.shape[1], count), dtype=np.int64)
        space = Space(_indices(count), self._stack(), self._stack(), masks, leaves)
        own = np.zeros((len(self.ensemble.offset), count), dtype=np.int64)
        curves = np.zeros((cells.starts[-1], *own.shape), dtype=np.int64)
        native.call("kernels.walk_forked", nodes, matrix, cells, space, own, curves)
        curves += own
        return curves

    def _stack(self) -> np.ndarray:
        return np.empty((self.ensemble.largest + 2, 5), dtype=np.int64)


def _indices(count: int) -> np.ndarray:
    return np.arange(count, dtype=np.uint32)


@dataclass(frozen=True, eq=False)
class TreeWalk:
    """Questions about one feature share a forked walk; each of the others has a walk of its own."""

    encoder: Encoder
    solver: Walker

    def plan(self, frame: pd.DataFrame, batch: Batch) -> Iterator[Task]:
        ensemble = self.solver.ensemble
        candidates = self.encoder.candidates(frame, batch)
        cells = {
            feature: sort_into_cells(ensemble.nodes, self.encoder.columns(feature), candidates[feature])
            for feature in {q.features[0] for q in batch.questions if len(q.features) == 1}
        }
        forked, others = [], []
        for question in batch.questions:
            fits = len(question.features) == 1 and len(cells[question.features[0]].values) <= MOST_CELLS
            (forked if fits else others).append(question)
        sizes = [max(question.width, len(cells[question.features[0]].values)) for question in forked]
        scores = len(ensemble.offset)
        for span, table in self.encoder.spans(frame):
            for group in grouped(sizes, FORKED_SUMS // (FORKED_ROWS * scores)):
                most = min(FORKED_ROWS, FORKED_SUMS // (sum(sizes[group]) * scores))
                yield from self._forked_tasks(span, table, forked[group], cells, most)
            yield from self.encoder.tasks(span, table, others, candidates, PART_SUMS // scores)

    def _forked_tasks(
        self,
        span: slice,
        table: np.ndarray,
        questions: Sequence[Question],
        cells: dict[int, FeatureCells],
        most: int,
    ) -> Iterator[Task]:
        features = list(dict.fromkeys(question.features[0] for question in questions))
        lined_up = line_up([cells[feature] for feature in features], table.shape[1])
        starts = dict(zip(features, lined_up.starts, strict=False))
        for rows in cut(span, most):
            asked = []
            for question in questions:
                (feature,), picks = question.features, question.chosen(rows)
                codes = question.codes.T if picks is None else question.codes[picks, 0]
                asked.append(starts[feature] + cells[feature].of_candidate[codes])
            own = table[rows.start - span.start : rows.stop - span.start]
            yield Task(rows, questions, (own, asked, lined_up))
