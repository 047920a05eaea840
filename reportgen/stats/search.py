"""The search for the segment of rows, named by one or two conditions, that has the highest score."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from reportgen.limits import ANONYMOUS_ROWS
from reportgen.stats.bands import MISSING, OTHER, Bands

# The share of the searched rows under which a segment is too small to report.
SMALLEST_SHARE = 0.02
MOST_PAIRED_COLUMNS = 16


@dataclass(frozen=True, eq=False)
class Condition:
    column: str
    text: str
    # Whether it holds in each of the column's bands.
    bands: np.ndarray


Segment = tuple[Condition, ...]


@dataclass(frozen=True, eq=False)
class Objective:
    """What a search maximises, among the segments that have at least `fewest` of the rows but not all.

    Each of the `terms` has a value for every row. `score` is given the segments' numbers of rows and then
    their sums of each term, as arrays. It returns their scores, with -inf for a segment that it rules out.
    """

    terms: Sequence[np.ndarray]
    score: Callable[..., np.ndarray]
    fewest: float


@dataclass(frozen=True, eq=False)
class Match:
    segment: Segment
    score: float
    # The segment's sum of each of the objective's terms.
    sums: np.ndarray


class Search:
    """The conditions on some banded columns. Those named in `numeric` have bands that may be joined."""

    def __init__(self, columns: dict[str, Bands], numeric: set[str]) -> None:
        self.columns = columns
        conditions = {
            name: list(_conditions(name, bands, name in numeric)) for name, bands in columns.items()
        }
        self.conditions = {name: found for name, found in conditions.items() if found}
        self.masks = {name: np.array([c.bands for c in found]) for name, found in self.conditions.items()}

    def holds(self, segment: Segment, rows: np.ndarray) -> np.ndarray:
        return np.asarray(np.all([c.bands[self.columns[c.column].codes[rows]] for c in segment], axis=0))

    def best_conditions(self, rows: np.ndarray, objective: Objective) -> list[Match]:
        """Each column's best condition among the `rows`. Its score is -inf if the column has none."""
        terms, found = [None, *(term[rows] for term in objective.terms)], []
        for name, masks in self.masks.items():
            codes = self.columns[name].codes[rows]
            sums = np.array([masks @ np.bincount(codes, term, masks.shape[1]) for term in terms])
            at, score = _highest(sums, len(rows), objective)
            found.append(Match((self.conditions[name][at],), score, sums[1:, at]))
        return found

    def best_pair(self, rows: np.ndarray, objective: Objective, singles: list[Match]) -> Match | None:
        """The best of all pairs of conditions on two columns, given the result of `best_conditions`.

        Of many columns, only those with the best single conditions are paired.
        """
        leading = sorted(singles, key=lambda match: -max(match.score, 0))[:MOST_PAIRED_COLUMNS]
        names = [match.segment[0].column for match in singles if match in leading]
        terms, found = [None, *(term[rows] for term in objective.terms)], []
        for position, first in enumerate(names[:-1]):
            others = names[position + 1 :]
            seconds = [condition for name in others for condition in self.conditions[name]]
            blocks = [self._pair_sums(first, second, rows, terms) for second in others]
            sums = np.concatenate(blocks, axis=2).reshape(len(terms), -1)
            at, score = _highest(sums, len(rows), objective)
            segment = self.conditions[first][at // len(seconds)], seconds[at % len(seconds)]
            found.append(Match(segment, score, sums[1:, at]))
        return max(found, key=lambda match: match.score, default=None)

    def _pair_sums(
        self, first: str, second: str, rows: np.ndarray, terms: Sequence[np.ndarray | None]
    ) -> np.ndarray:
        """The sums in each pair of conditions, as (terms, first's conditions, second's conditions)."""
        down, across = self.masks[first], self.masks[second]
        height, width = down.shape[1], across.shape[1]
        cell = self.columns[first].codes[rows] * width + self.columns[second].codes[rows]
        cells = np.array([np.bincount(cell, term, height * width) for term in terms])
        return np.asarray(down @ cells.reshape(-1, height, width) @ across.T)


def _highest(sums: np.ndarray, rows: int, objective: Objective) -> tuple[int, float]:
    """The position and score of the first best segment. `sums` is (1 + terms, segments), counts first."""
    allowed = (sums[0] >= objective.fewest) & (sums[0] < rows)
    scores = np.full(len(allowed), -np.inf)
    scores[allowed] = objective.score(*sums[:, allowed])
    return int(scores.argmax()), float(scores.max())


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
