"""Differential prediction: how two groups' outcomes differ at the same score.

The outcome is regressed on the group, with a line of its own in each narrow stratum of the score. So whatever
miscalibration the groups share is fitted away, and the score need not be a probability. The group's
coefficient is the difference between two means in which each row counts as far as the other group has rows of
a similar score (overlap weights), so nothing is extrapolated.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from reportgen.plugin import ANONYMOUS_ROWS
from reportgen.stats.clusters import Clusters, clusters_at
from reportgen.stats.estimates import Estimate
from reportgen.stats.intervals import effective_rows

# A sum of squares under this share of the one that it is left from is rounding.
ROUNDING = 1e-12


@dataclass(frozen=True, eq=False)
class SameScore:
    """The two groups' mean outcomes at the same scores, and the first less the second."""

    outcome: float
    reference_outcome: float
    difference: Estimate


@dataclass(frozen=True, eq=False)
class Stratified:
    """Rows with an outcome, a score and the score's stratum. With `events`, an outcome is 0 or 1."""

    outcome: np.ndarray
    score: np.ndarray
    stratum: np.ndarray
    weight: np.ndarray
    cluster: Clusters
    events: bool

    def take(self, rows: np.ndarray) -> Self:
        arrays = (part[rows] for part in (self.outcome, self.score, self.stratum, self.weight))
        outcome, score, stratum, weight = arrays
        return type(self)(outcome, score, stratum, weight, clusters_at(self.cluster, rows), self.events)

    def compare(self, group: np.ndarray, reference: np.ndarray) -> SameScore | None:
        """Of the rows at these positions. None where too few of them share scores, or all events agree."""
        if min(len(group), len(reference)) < ANONYMOUS_ROWS:
            return None
        return self.take(np.r_[group, reference])._contrast(
            np.arange(len(group) + len(reference)) < len(group)
        )

    def _contrast(self, is_member: np.ndarray) -> SameScore | None:
        (member, surprise), freedom = self._residuals(1.0 * is_member, self.outcome)
        overlap, sides = self.weight * member, (is_member, ~is_member)
        total = overlap @ member
        if total <= ROUNDING * self.weight.sum():
            return None
        if min(effective_rows(np.abs(overlap[side])) for side in sides) < ANONYMOUS_ROWS - ROUNDING:
            return None
        if surprise @ surprise <= ROUNDING**2 * (self.outcome @ self.outcome):
            if self.events:
                return None
            surprise = np.zeros_like(surprise)
        value = float(overlap @ surprise / total)
        units = min(effective_rows(np.abs(overlap[side]), clusters_at(self.cluster, side)) for side in sides)
        sizes = np.bincount(self.stratum)[self.stratum]
        influence = overlap * (surprise - value * member) * np.sqrt(sizes / freedom) / total
        seen = Estimate(value, influence, "real", units, self.cluster)
        # A small group in which nothing happened shows almost no variance, so it gets at least that of the
        # outcomes of both groups in its strata.
        usual = np.where(is_member, *(self.weight[side].mean() for side in sides))
        pooled = self._sums((self.weight / usual * surprise) ** 2) / freedom
        implied = replace(seen, influence=usual * member * np.sqrt(pooled) / total, cluster=None)
        own = float(overlap[is_member] @ self.outcome[is_member] / total)
        means = np.clip([own, own - value], *((0, 1) if self.events else (-np.inf, np.inf)))
        return SameScore(means[0], means[1], max(seen, implied, key=lambda estimate: estimate.variance))

    def _residuals(self, *columns: np.ndarray) -> tuple[list[np.ndarray], np.ndarray]:
        """What each stratum's line leaves of the columns, and its degrees of freedom, for each row."""
        weights = self._sums(self.weight)

        def centred(values: np.ndarray) -> np.ndarray:
            return np.asarray(values - self._sums(self.weight * values) / weights)

        score = centred(self.score)
        squares = self._sums(self.weight * score**2)
        varies = squares > ROUNDING**2 * weights * self.score**2
        leverage = score * varies / np.where(varies, squares, 1)
        left = [part - leverage * self._sums(self.weight * score * part) for part in map(centred, columns)]
        return left, np.maximum(np.bincount(self.stratum)[self.stratum] - 1 - varies, 1)

    def _sums(self, values: np.ndarray) -> np.ndarray:
        """For each row, the sum over its stratum."""
        return np.bincount(self.stratum, values)[self.stratum]
