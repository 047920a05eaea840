"""Taking, joining and stacking rows of DataFrames, arrays and sparse matrices alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

Table = Any

# A column of candidates is shared between swaps up to this length. A longer one is dear to send to a worker.
SHARED_CANDIDATES = 4096


def lookup(values: pd.Series, positions: np.ndarray) -> tuple[pd.Series, np.ndarray]:
    """Values and positions that stand for a column of candidates, as a DataFrame is slow to build."""
    if len(values) <= SHARED_CANDIDATES:
        return values, positions
    return take_cells(values, positions), np.arange(len(positions))


@dataclass(frozen=True, eq=False)
class Swap:
    """The encoded values that one query puts into some rows."""

    columns: np.ndarray
    # (candidates, columns); where the rows are a DataFrame, a `lookup` for each column.
    values: Table
    # (rows, width) positions in `values`. A single row of them serves every row.
    picks: np.ndarray
    # The positions in the flattened (rows, width) that are wanted. None is all.
    only: np.ndarray | None = None

    @property
    def width(self) -> int:
        return int(self.picks.shape[1])

    def pairs(self, rows: int) -> tuple[np.ndarray, np.ndarray]:
        """The row and the candidate of each wanted prediction."""
        positions = np.arange(rows * self.width) if self.only is None else self.only
        row, variant = np.divmod(positions, self.width)
        return row, self.picks[0, variant] if len(self.picks) == 1 else self.picks[row, variant]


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


def stack(rows: Table, swaps: Sequence[Swap]) -> Table:
    """A new table with the wanted variants of the rows, by swap, then row, then variant."""
    if isinstance(rows, pd.DataFrame):
        return _stack_frame(rows, swaps)
    stack_one = _stack_sparse if sparse.issparse(rows) else _stack_array
    return join([stack_one(rows, swap) for swap in swaps], axis=0)


def _stack_array(rows: np.ndarray, swap: Swap) -> np.ndarray:
    row, candidate = swap.pairs(len(rows))
    stacked = rows[row]
    stacked[:, swap.columns] = swap.values[candidate]
    return stacked


def _stack_sparse(rows: Table, swap: Swap) -> Table:
    row, candidate = swap.pairs(rows.shape[0])
    kept = np.setdiff1d(np.arange(rows.shape[1]), swap.columns)
    sides = [rows[:, kept][row], swap.values[candidate]]
    return join(sides, axis=1)[:, np.argsort(np.concatenate([kept, swap.columns]))].sorted_indices()


def _stack_frame(rows: pd.DataFrame, swaps: Sequence[Swap]) -> pd.DataFrame:
    """Each column is one `take` from the rows' values followed by the candidates, which keeps its dtype."""
    pairs = [swap.pairs(len(rows)) for swap in swaps]
    unaltered = np.concatenate([row for row, _ in pairs])
    if not any(len(swap.columns) for swap in swaps):
        return rows.take(unaltered).reset_index(drop=True)
    # For each column, its sources by their id, each with the place where it starts among them.
    sources = [{0: (0, column)} for _, column in rows.items()]
    takes = [unaltered] * len(sources)
    start = 0
    for swap, (_, picks) in zip(swaps, pairs, strict=True):
        for position, (values, positions) in zip(swap.columns, swap.values, strict=True):
            if takes[position] is unaltered:
                takes[position] = unaltered.copy()
            own = sources[position]
            if id(values) not in own:
                own[id(values)] = sum(len(known) for _, known in own.values()), values
            takes[position][start : start + len(picks)] = positions[picks] + own[id(values)][0]
        start += len(picks)
    columns = {}
    for name, source, take in zip(rows.columns, sources, takes, strict=True):
        pieces = [values for _, values in source.values()]
        pool = pd.concat(pieces, ignore_index=True) if len(pieces) > 1 else pieces[0]
        columns[name] = take_cells(pool, take)
    return pd.DataFrame(columns, copy=False)
