"""Encoding the rows once and the candidate values once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.engine.backend import Task, Unsupported, even_slices, split_queries
from reportgen.engine.queries import Batch, Query
from reportgen.engine.tables import Swap, Table, join, lookup, take_cells, take_columns, take_rows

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
            raise Unsupported("the preprocessing gives a different number of columns than its steps declare")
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
        self, span: slice, table: Table, queries: Sequence[Query], candidates: dict[int, Table], most: int
    ) -> Iterator[Task]:
        """Tasks of at most `most` predictions, whose jobs are (encoded rows, swaps)."""
        if isinstance(table, pd.DataFrame):
            candidates = {feature: [own for _, own in frame.items()] for feature, frame in candidates.items()}
        for rows, asked in split_queries(span, queries, most):
            encoded = take_rows(table, slice(rows.start - span.start, rows.stop - span.start))
            yield Task(
                rows, asked, (encoded, [self._swap(query, rows, encoded, candidates) for query in asked])
            )

    def _swap(self, query: Query, rows: slice, encoded: Table, candidates: dict[int, Table]) -> Swap:
        codes, picks = query.codes, query.chosen(rows)
        if picks.size < len(codes):
            codes, picks = codes[picks.ravel()], np.arange(picks.size).reshape(picks.shape)
        columns = np.concatenate([np.empty(0, dtype=np.intp), *map(self.columns, query.features)])
        chosen = [(candidates[feature], own) for feature, own in zip(query.features, codes.T, strict=True)]
        if isinstance(encoded, pd.DataFrame):
            lookups = [lookup(column, own) for series, own in chosen for column in series]
            return Swap(columns, lookups, picks)
        parts = [values[own] for values, own in chosen] or [encoded[:1][:, columns]]
        return Swap(columns, join(parts, axis=1), picks)

    def _cut(self, rows: int) -> list[slice]:
        return even_slices(slice(0, rows), SPAN_CELLS // max(len(self.owners), 1))
