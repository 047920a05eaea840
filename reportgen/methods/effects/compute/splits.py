"""The split of some rows that leaves their curves most alike on each side."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from reportgen.stats.clusters import group_sums
from reportgen.stats.coding import Coded
from reportgen.stats.rules import shortest_between

# Features are compared on this many bands each. The best number's cut is then sought among all its values.
BANDS = 32
# A rounder cut is taken if it keeps this much of the best one's gain.
NEARLY = 0.99


class _Cuts(NamedTuple):
    """Bands in some order, and the sum of squares removed by a cut after each but the last."""

    order: np.ndarray
    gains: np.ndarray

    @property
    def best(self) -> float:
        return float(self.gains.max(initial=0))

    def left(self) -> np.ndarray:
        return np.isin(np.arange(len(self.order)), self.order[: self.gains.argmax() + 1])


def best_split(
    curves: np.ndarray, weight: np.ndarray, rows: np.ndarray, columns: list[Coded], fewest: float
) -> tuple[Coded, np.ndarray] | None:
    """The feature, and a mask of its distinct values that go left. Each side has `fewest` of the `rows`."""
    curves, weight = curves[rows], weight[rows]
    centred = (curves - np.einsum("r,rv->v", weight / weight.sum(), curves)) * weight[:, None]
    terms = np.column_stack([np.ones(len(rows)), weight, centred])

    def best_cuts(column: Coded, band: np.ndarray) -> _Cuts:
        sums = group_sums(terms, band[column.codes[rows]], int(band.max()) + 1)
        candidates = (_cuts(sums, order, fewest) for order in _orders(column, sums))
        return max(candidates, key=lambda cuts: cuts.best)

    tried = {column: best_cuts(column, column.pooled(BANDS)) for column in columns if len(column.values) > 1}
    # Rounded, so that the first by name wins between features that part the rows alike.
    column = max(tried, key=lambda column: float(f"{tried[column].best:.9e}"), default=None)
    if column is None or tried[column].best == 0:
        return None
    is_fine = column.feature.is_numeric and column.present > BANDS
    band = np.arange(len(column.values)) if is_fine else column.pooled(BANDS)
    cuts = best_cuts(column, band)
    left, codes = cuts.left()[band], column.codes[rows]
    if len(sides := np.unique(left[codes[codes < column.present]])) == 1:
        # Only "missing" is set apart, so the values that these rows lack go with the other values.
        left[: column.present] = sides[0]
        return column, left
    return column, _rounded(column, cuts) if is_fine else left


def _orders(column: Coded, sums: np.ndarray) -> Iterator[np.ndarray]:
    """A number's bands in order, with "missing" at either end; levels along their curves' main directions."""
    natural = np.arange(len(sums))
    if column.feature.is_numeric or column.feature.ordered:
        yield from (natural, np.roll(natural, 1))[: 1 + column.has_missing]
        return
    mass = np.where(sums[:, 1:2] > 0, sums[:, 1:2], 1)
    for direction in np.linalg.svd(sums[:, 2:] / np.sqrt(mass), full_matrices=False)[2][:2]:
        place = sums[:, 2:] @ direction / mass[:, 0]
        # A direction's sign is arbitrary, so the first level is put on the left.
        yield np.argsort(place if place[0] <= 0 else -place, kind="stable")


def _cuts(sums: np.ndarray, order: np.ndarray, fewest: float) -> _Cuts:
    """`sums` has each band's rows, weight, and weighted sum of centred curves."""
    running = sums[order].cumsum(axis=0)
    left, right = running[:-1], running[-1] - running[:-1]
    allowed = np.minimum(left[:, 0], right[:, 0]) >= fewest
    between = np.square(left[:, 2:]).sum(axis=1) * running[-1, 1]
    masses = left[:, 1] * right[:, 1]
    return _Cuts(order, np.divide(between, masses, out=np.zeros(len(left)), where=allowed & (masses > 0)))


def _rounded(column: Coded, cuts: _Cuts) -> np.ndarray:
    """The values up to the shortest number that cuts nearly as well as the best."""
    left, best = cuts.left(), int(cuts.gains.argmax())
    numbers = np.append(column.numbers, np.nan)[cuts.order]
    near = (cuts.gains >= NEARLY * cuts.best) & ~np.isnan(numbers[:-1] + numbers[1:])
    if near[best]:
        stretch = np.flatnonzero(near & (np.cumsum(~near) == np.cumsum(~near)[best]))
        left[: column.present] = column.numbers <= shortest_between(*numbers[[stretch[0], stretch[-1] + 1]])
    return left
