"""Asking a model's preprocessing about made-up rows, to learn which inputs each column depends on."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.methods.coefficients.reading import Reading
from reportgen.plugin import Model

# The most cells that one call may make, and the most values of an input that are tried.
MOST_CELLS = 4_000_000
MOST_VALUES = 5000
GRID = 64
# Values of a column are the same if they differ by less than this share of its size.
NOISE = 1e-9


class Design:
    """A model's design matrix. `rows` are real rows, of which the first is the base of the made-up ones."""

    def __init__(self, reading: Reading, model: Model, rows: pd.DataFrame, numeric: set[str]) -> None:
        self.reading, self.rows, self.numeric = reading, rows, numeric
        self.width = len(reading.coefficients)
        expected = model.expectations.columns or ()
        known = [column.levels or () for column in expected if not column.optional]
        self.known_levels = dict(zip(rows, known, strict=False))
        self.numbers, self.values = cache(self._numbers), cache(self._values)
        self.matrix = self.of(rows)
        self.sizes = abs(self.matrix).max(axis=0).toarray().ravel()

    def of(self, rows: pd.DataFrame) -> sparse.csr_array:
        parts, start, step = [], 0, max(MOST_CELLS // max(self.width, rows.shape[1]), 1)
        while start < len(rows):
            batch = rows.iloc[start : start + step].reset_index(drop=True)
            with warnings.catch_warnings(), np.errstate(all="ignore"):
                warnings.simplefilter("ignore")
                made = self.reading.design(batch.copy())
            start += step
            if sparse.issparse(made):
                step = max(step, MOST_CELLS * len(batch) // max(made.nnz, len(batch) * rows.shape[1]))
            parts.append(sparse.csr_array(made, dtype=float) if sparse.issparse(made) else _compressed(made))
            if parts[-1].shape != (len(batch), self.width):
                raise ValueError("The design matrix has another shape than the coefficients.")
        return parts[0] if len(parts) == 1 else sparse.vstack(parts, format="csr")

    def at(
        self,
        values: Mapping[str, Any],
        columns: Mapping[str, list[int]],
        matters: Callable[[str], bool] = lambda name: True,
    ) -> dict[str, np.ndarray]:
        """For each input, its own `columns` at its `values`, with NaN where the model refuses them.

        These columns depend on no other input, so all the inputs can be varied in the same rows. If the
        model refuses those, it is asked again only about each input that `matters`.
        """
        if not values:
            return {}
        length = max(map(len, values.values()))
        repeated = {name: [*own, *[own[-1]] * (length - len(own))] for name, own in values.items()}
        if (made := self._tried(repeated)) is not None:
            found = made.tocsc()
            return {name: found[:, columns[name]].toarray()[: len(own)] for name, own in values.items()}
        refused = {name: np.full((len(own), len(columns[name])), np.nan) for name, own in values.items()}
        names = list(filter(matters, values)) if len(values) > 1 else []
        first, second = ({name: values[name] for name in half} for half in (names[::2], names[1::2]))
        return refused | self.at(first, columns) | self.at(second, columns)

    def at_blanks(self, columns: Mapping[str, list[int]]) -> dict[str, np.ndarray]:
        """A blank matters where the rows have one, or where a column that they never move may be its own."""

        def matters(name: str) -> bool:
            own = self.matrix[:, columns[name]].toarray()
            return bool(self.rows[name].hasnans or (own == own[0]).all(axis=0).any())

        made = self.at(dict.fromkeys(columns, (np.nan,)), columns, matters)
        return {name: rows[0] for name, rows in made.items()}

    def _tried(self, values: Mapping[str, Sequence[Any]]) -> sparse.csr_array | None:
        base = self.rows.iloc[np.zeros(len(next(iter(values.values()))), dtype=int)].reset_index(drop=True)
        # A user's own step may refuse a made-up value with any error.
        with suppress(Exception):
            changed = {name: self._typed(name, own) for name, own in values.items()}
            return self.of(pd.DataFrame({name: changed.get(name, base[name]) for name in base}))
        return None

    def _typed(self, name: str, values: Sequence[Any]) -> pd.Series:
        dtype = self.rows[name].dtype
        if name in self.numeric:
            numbers = pd.Series(values, dtype=float)
            fits = dtype.kind == "f" or (numbers.abs().max() < 100 and (numbers % 1 == 0).all())
            return numbers.astype(dtype) if fits and dtype.kind in "fi" else numbers
        given = pd.Series(values, dtype=object)
        if isinstance(dtype, pd.CategoricalDtype):
            new = [level for level in given.dropna().unique() if level not in dtype.categories]
            return given.astype(pd.CategoricalDtype([*dtype.categories, *new], dtype.ordered))
        return given.infer_objects() if dtype.kind in "iub" else given.astype(dtype)

    def _numbers(self, name: str) -> np.ndarray:
        return np.asarray(self.rows[name].to_numpy(dtype=float, na_value=np.nan))

    def _values(self, name: str) -> list[Any]:
        """A category's levels, the model's own first; or a number's values, spread over its range."""
        if name not in self.numeric:
            seen = self.rows[name].dropna().drop_duplicates().tolist()
            return list(dict.fromkeys([*self.known_levels.get(name, ()), *seen]))[:MOST_VALUES]
        distinct = np.unique((numbers := self.numbers(name))[np.isfinite(numbers)])
        places = np.linspace(0, len(distinct) - 1, min(len(distinct), GRID))
        return list(distinct[places.round().astype(int)])

    def beyond(self, name: str) -> list[Any]:
        """Values that the rows lack: a level that is new, or numbers around and outside their range."""
        if not (seen := self.values(name)):
            return []
        if name in self.numeric:
            reach = (seen[-1] - seen[0] or 1.0) * np.geomspace(0.01, 100, 25)
            return [*(seen[0] - reach), *np.linspace(seen[0], seen[-1], GRID), *(seen[-1] + reach)]
        if all(isinstance(level, str) for level in seen):
            return [f"{max(seen)} (unseen)"]
        return [max(seen) + 1] if all(type(level) in (int, float) for level in seen) else []

    def dependencies(self, names: Sequence[str]) -> list[tuple[str, ...]]:
        """For each column, the inputs that were seen to move it."""
        matrix, count = self.matrix, len(self.rows)
        room = max(MOST_CELLS * count // (len(names) * max(matrix.nnz, count * len(names))), 2)
        # The first row in which each column leaves its base value shows an interaction with a rare level.
        head = matrix[: max(MOST_CELLS * count // max(matrix.nnz, 1), 2)]
        moves = (head - head[np.zeros(head.shape[0], dtype=int)]).tocsc()
        moves.sort_indices()
        firsts = np.unique(moves.indices[moves.indptr[:-1][np.diff(moves.indptr) > 0]])
        chosen = np.r_[firsts[:200], np.arange(min(count, 24))][: room // 2]
        starts, donors = np.r_[chosen, chosen], np.r_[0 * chosen, np.roll(chosen, 1)]
        swapped = dict.fromkeys(names, donors)
        moved = self._moved_by_rows(starts, swapped)
        for name in names:
            own = self.rows[name].reset_index(drop=True)
            distinct = own.iloc[np.argsort(self.numbers(name))] if name in self.numeric else own
            distinct = distinct.drop_duplicates()
            most = min(len(distinct), room, GRID if name in self.numeric else MOST_VALUES)
            swapped[name] = distinct.index[np.linspace(0, len(distinct) - 1, most).round().astype(int)]
        moved |= self._moved_by_rows(None, swapped)
        # A level, a blank or a range that the rows lack may still have a column.
        for extra in (self.values, lambda name: [np.nan], self.beyond):
            for at, name in enumerate(names if len(names) <= 100 else ()):
                if not moved.any(axis=0).all() and (own := extra(name)):
                    made = self._tried({name: own})
                    moved[at, [] if made is None else self._moves(made, np.zeros(len(own), int))[1]] = True
        return [tuple(names[at] for at in np.flatnonzero(column).tolist()) for column in moved.T]

    def _moved_by_rows(self, starts: np.ndarray | None, donors: Mapping[str, Any]) -> np.ndarray:
        """(inputs, columns): what moves in the rows at `starts`, or in the base, when each input in turn is
        taken from the rows at its `donors`."""
        owner = np.repeat(np.arange(len(donors)), [len(own) for own in donors.values()])
        rows = np.zeros(len(owner), dtype=int) if starts is None else np.tile(starts, len(donors))
        taken, places = np.concatenate(list(donors.values())), {name: at for at, name in enumerate(donors)}
        frame = {
            name: column.array.take(np.where(owner == places.get(name, -1), taken, rows))
            for name, column in self.rows.items()
        }
        moved = np.zeros((len(donors), self.width), dtype=bool)
        with suppress(Exception):
            typed = {name: pd.Series(own, dtype=self.rows[name].dtype) for name, own in frame.items()}
            changed, columns = self._moves(self.of(pd.DataFrame(typed)), rows)
            moved[owner[changed], columns] = True
        return moved

    def _moves(self, made: sparse.csr_array, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        change = (made - self.matrix[starts]).tocoo()
        is_real = np.abs(change.data) > NOISE * self.sizes[change.col]
        return change.row[is_real], change.col[is_real]


def _compressed(values: Any) -> sparse.csr_array:
    """Quicker than scipy's own conversion of a dense matrix."""
    dense = np.ascontiguousarray(values, dtype=float).reshape(len(values), -1)
    kept = np.flatnonzero(dense)
    starts = np.r_[0, np.count_nonzero(dense, axis=1).cumsum()]
    return sparse.csr_array((dense.ravel()[kept], kept % dense.shape[1], starts), shape=dense.shape)


def joined(inputs: Iterable[str]) -> str:
    return " × ".join(inputs)
