"""Encoding the rows once and the candidate values once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.engine.questions import Batch, Question, places_among
from reportgen.engine.tables import Part, Table, join, take_cells, take_columns, take_rows
from reportgen.engine.way import Task, Unsuited, cut, grouped

# The most encoded cells to hold at a time.
SPAN_CELLS = 4_000_000


@dataclass(eq=False)
class Encoder:
    """Transforms that treat each column alone, so a feature's encoding can be swapped for another's."""

    transforms: Sequence[Callable[[Table], Table]]
    # For each encoded column, the position in the frame of the feature that it comes from.
    owners: np.ndarray
    # Methods often ask about the same frame in turn.
    _latest: tuple[pd.DataFrame, slice, Table] | None = field(default=None, init=False)

    def encode(self, frame: pd.DataFrame) -> Table:
        # A step with copy=False writes into what it is given.
        table = frame.copy() if self.transforms else frame
        for transform in self.transforms:
            table = transform(table)
        if table.shape[1] != len(self.owners):
            raise Unsuited("the preprocessing gives another number of columns than its steps declare")
        return table.tocsr() if sparse.issparse(table) else table

    def columns(self, feature: int) -> np.ndarray:
        return np.flatnonzero(self.owners == feature)

    def spans(self, frame: pd.DataFrame) -> Iterator[tuple[slice, Table]]:
        """The frame's rows, encoded a bounded number at a time."""
        for span in self._cut(len(frame)):
            if self._latest is None or self._latest[0] is not frame or self._latest[1] != span:
                self._latest = frame, span, self.encode(frame.iloc[span])
            yield span, self._latest[2]

    def candidates(self, frame: pd.DataFrame, batch: Batch) -> dict[int, Table]:
        """For each altered feature, (distinct values, its encoded columns).

        Columns do not affect one another, so one frame carries every feature's values side by side.
        """
        if not self.transforms:
            return {feature: values.to_frame() for feature, values in batch.values.items()}
        if (found := self._among_rows(frame, batch)) is not None:
            return found
        pieces: dict[int, list[Table]] = {feature: [] for feature in batch.values}
        sources = [batch.values.get(i, column.iloc[:1]) for i, (_, column) in enumerate(frame.items())]
        for span in self._cut(max(map(len, batch.values.values()), default=0)):
            positions = np.arange(span.start, span.stop)
            side_by_side = {
                name: take_cells(source, positions % len(source))
                for name, source in zip(frame.columns, sources, strict=True)
            }
            table = self.encode(pd.DataFrame(side_by_side, copy=False))
            for feature, values in batch.values.items():
                if len(values) > span.start:
                    own_rows = take_rows(table, slice(len(values) - span.start))
                    pieces[feature].append(take_columns(own_rows, self.columns(feature)))
        return {feature: join(tables, axis=0) for feature, tables in pieces.items()}

    def tasks(
        self,
        span: slice,
        table: Table,
        questions: Sequence[Question],
        candidates: dict[int, Table],
        most: int,
    ) -> Iterator[Task]:
        """Tasks of at most `most` predictions, whose jobs are (encoded rows, parts)."""
        for group in grouped([question.width * table.shape[0] for question in questions], most):
            asked = questions[group]
            for rows in cut(span, most // sum(question.width for question in asked)):
                encoded = take_rows(table, slice(rows.start - span.start, rows.stop - span.start))
                parts = [self._part(question, rows, encoded, candidates) for question in asked]
                yield Task(rows, asked, (encoded, parts))

    def _among_rows(self, frame: pd.DataFrame, batch: Batch) -> dict[int, Table] | None:
        """Most candidates are values that some row holds, and so are encoded already."""
        if len(self._cut(len(frame))) > 1:
            return None
        ((_, table),) = self.spans(frame)
        found = {}
        for feature, values in batch.values.items():
            if (rows := places_among(frame[frame.columns[feature]], values)) is None:
                return None
            found[feature] = take_rows(take_columns(table, self.columns(feature)), rows)
        return found

    def _part(self, question: Question, rows: slice, encoded: Table, candidates: dict[int, Table]) -> Part:
        if not question.features:
            none = np.empty(0, dtype=np.intp)
            return Part(none, take_columns(take_rows(encoded, slice(1)), none), None)
        codes, picks = question.codes, question.chosen(rows)
        if picks is not None and picks.size < len(codes):
            codes, picks = codes[picks.ravel()], np.arange(picks.size).reshape(picks.shape)
        values = [take_rows(candidates[f], own) for f, own in zip(question.features, codes.T, strict=True)]
        return Part(np.concatenate([self.columns(f) for f in question.features]), join(values, axis=1), picks)

    def _cut(self, rows: int) -> list[slice]:
        return cut(slice(0, rows), SPAN_CELLS // len(self.owners))
