"""The same few operations on the three things that a model may be given: frames, arrays and sparse rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

Table = Any


@dataclass(frozen=True, eq=False)
class Part:
    """One question for some rows, in the model's own columns."""

    columns: np.ndarray
    # (candidates, columns)
    values: Table
    # (rows, width) positions in `values`, or None where every row takes them all.
    picks: np.ndarray | None

    @property
    def width(self) -> int:
        return int(self.values.shape[0] if self.picks is None else self.picks.shape[1])

    def flat_picks(self, rows: int) -> np.ndarray:
        return np.tile(np.arange(self.width), rows) if self.picks is None else self.picks.ravel()


def take_rows(table: Table, rows: np.ndarray | slice) -> Table:
    return table.iloc[rows] if isinstance(table, pd.DataFrame) else table[rows]


def take_cells(column: pd.Series, positions: np.ndarray) -> pd.Series:
    """With a fresh index and the same dtype."""
    # Wrapped in an extension array, numpy's objects would be searched for missing values.
    cells = column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array
    return pd.Series(cells.take(positions), dtype=column.dtype, copy=False)


def take_columns(table: Table, columns: np.ndarray) -> Table:
    return table.iloc[:, columns] if isinstance(table, pd.DataFrame) else table[:, columns]


def join(tables: Sequence[Table], axis: int) -> Table:
    if len(tables) == 1:
        return tables[0]
    if isinstance(tables[0], pd.DataFrame):
        return pd.concat([table.reset_index(drop=True) for table in tables], axis=axis)
    if sparse.issparse(tables[0]):
        return (sparse.hstack if axis else sparse.vstack)(tables, format="csr")
    return np.concatenate(tables, axis=axis)


def to_floats(table: Table) -> np.ndarray:
    if isinstance(table, pd.DataFrame):
        return np.asarray(table.to_numpy(dtype=float, na_value=np.nan))
    return np.asarray(table.toarray() if sparse.issparse(table) else table, dtype=float)


def stack(rows: Table, parts: Sequence[Part]) -> Table:
    """A new table with every variant of every row, by part, then row, then variant."""
    if isinstance(rows, pd.DataFrame):
        return _stack_frame(rows, parts)
    stack_one = _stack_sparse if sparse.issparse(rows) else _stack_array
    return join([stack_one(rows, part) for part in parts], axis=0)


def _stack_array(rows: np.ndarray, part: Part) -> np.ndarray:
    stacked = rows.repeat(part.width, axis=0)
    stacked[:, part.columns] = part.values[part.flat_picks(len(rows))]
    return stacked


def _stack_sparse(rows: Table, part: Part) -> Table:
    count, width = rows.shape
    kept = np.setdiff1d(np.arange(width), part.columns)
    sides = [rows[:, kept][np.arange(count).repeat(part.width)], part.values[part.flat_picks(count)]]
    return join(sides, axis=1)[:, np.argsort(np.concatenate([kept, part.columns]))].sorted_indices()


def _stack_frame(rows: pd.DataFrame, parts: Sequence[Part]) -> pd.DataFrame:
    """Each column is one `take` from the rows' values followed by the candidates, which keeps its dtype."""
    count = len(rows)
    unaltered = np.concatenate([np.arange(count).repeat(part.width) for part in parts])
    sources = [[column] for _, column in rows.items()]
    takes = [unaltered] * len(sources)
    start = 0
    for part in parts:
        picks = part.flat_picks(count)
        for position, (_, candidates) in zip(part.columns, part.values.items(), strict=True):
            if takes[position] is unaltered:
                takes[position] = unaltered.copy()
            takes[position][start : start + len(picks)] = picks + sum(map(len, sources[position]))
            sources[position].append(candidates)
        start += len(picks)
    columns = {}
    for name, source, take in zip(rows.columns, sources, takes, strict=True):
        pool = pd.concat(source, ignore_index=True) if len(source) > 1 else source[0]
        columns[name] = take_cells(pool, take)
    return pd.DataFrame(columns, copy=False)
