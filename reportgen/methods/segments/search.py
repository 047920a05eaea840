"""A beam search for the segments, of one or two conditions, in which the loss is highest."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from reportgen.plugin import ANONYMOUS_ROWS
from reportgen.stats.bands import MISSING, OTHER, Bands

BEAM = 4
SMALLEST_SHARE = 0.02
LARGEST_SHARE = 0.35
# A second condition must earn its place in the sentence.
SECOND_CONDITION_GAIN = 1.1


@dataclass(frozen=True, eq=False)
class Condition:
    column: str
    text: str
    # Whether it holds in each of the column's bands.
    bands: np.ndarray


Segment = tuple[Condition, ...]


class Search:
    """`columns` band all the rows, and may go on to others; `loss` and `weight` are (rows,)."""

    def __init__(
        self, columns: dict[str, Bands], numeric: set[str], loss: np.ndarray, weight: np.ndarray
    ) -> None:
        self.columns, self.loss, self.weight = columns, loss, weight
        conditions = {
            name: list(_conditions(name, bands, name in numeric)) for name, bands in columns.items()
        }
        self.conditions = {name: found for name, found in conditions.items() if found}
        self.masks = {name: np.array([c.bands for c in found]) for name, found in self.conditions.items()}

    def holds(self, segment: Segment, rows: np.ndarray) -> np.ndarray:
        return np.asarray(np.all([c.bands[self.columns[c.column].codes[rows]] for c in segment], axis=0))

    def weakest(self, rows: np.ndarray, min_rows: int) -> Iterator[Segment]:
        """Segments in turn, each found among the `rows` that the earlier ones left, so that they differ."""
        fewest = max(min_rows, SMALLEST_SHARE * len(rows))
        overall = np.average(self.loss[rows], weights=self.weight[rows])
        excess = self.weight * (self.loss - overall)
        total = self.weight[rows].sum()
        while True:
            starts = self._best(rows, excess, total, fewest, 1.0)[:BEAM]
            alone = self._best(rows, excess, total, fewest, LARGEST_SHARE)[:1]
            found: list[tuple[float, Segment]] = [(score, (only,)) for score, only in alone]
            for _, first in starts:
                seconds = self._best(rows[self.holds((first,), rows)], excess, total, fewest, LARGEST_SHARE)
                found += [
                    (s / SECOND_CONDITION_GAIN, (first, c)) for s, c in seconds if c.column != first.column
                ]
            score, segment = max(found, key=lambda candidate: candidate[0], default=(0.0, ()))
            if score <= 0:
                return
            yield segment
            rows = rows[~self.holds(segment, rows)]

    def _best(
        self, rows: np.ndarray, excess: np.ndarray, total: float, fewest: float, largest: float
    ) -> list[tuple[float, Condition]]:
        """Each column's best condition within `rows`, best first, by excess loss / √(share·(1 − share))."""
        best = []
        terms = None, self.weight[rows] / total, excess[rows]
        for name, masks in self.masks.items():
            codes = self.columns[name].codes[rows]
            size, share, lost = (masks @ np.bincount(codes, term, masks.shape[1]) for term in terms)
            allowed = np.flatnonzero((size >= fewest) & (size < len(rows)) & (share < largest - 1e-9))
            if len(allowed):
                scores = lost[allowed] / np.sqrt(share[allowed] * (1 - share[allowed]))
                best.append((float(scores.max()), self.conditions[name][allowed[scores.argmax()]]))
        return sorted(best, key=lambda candidate: (-candidate[0], candidate[1].column))


def _conditions(column: str, bands: Bands, numeric: bool) -> Iterator[Condition]:
    """Each level alone or, for a number, each run of neighbouring bands that ends on no individual's
    value."""
    position, sizes = np.arange(len(bands.names)), bands.totals()
    present = [name for name in bands.names if name != MISSING]
    if len(present) < len(bands.names):
        yield Condition(column, "missing", position == len(present))
    for low, high in combinations(range(len(present) + 1), 2):
        inside = (position >= low) & (position < high)
        if bands.ranges:
            yield Condition(column, bands.ranges.name(low, high - 1), inside)
        elif high - low == 1 and present[low] != OTHER:
            yield Condition(column, present[low], inside)
        elif numeric and min(sizes[low], sizes[high - 1]) >= ANONYMOUS_ROWS:
            yield Condition(column, f"{present[low]} to {present[high - 1]}", inside)
