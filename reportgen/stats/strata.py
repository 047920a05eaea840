"""Comparing two groups' rates within strata, and pooling the comparisons (Mantel and Haenszel 1959)."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtrit

from reportgen.stats.clusters import Clusters
from reportgen.stats.intervals import TAIL, design_effect, effective_rows


@dataclass(frozen=True, eq=False)
class Stratified:
    """One group's rows, and its totals in each stratum."""

    stratum: np.ndarray
    hits: np.ndarray
    weight: np.ndarray
    cluster: Clusters
    # These are (strata,): the sums of the weights, of the hits' weights, and of the squared weights.
    total: np.ndarray
    hit_total: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(
        cls, stratum: np.ndarray, strata: int, hits: np.ndarray, weight: np.ndarray, cluster: Clusters = None
    ) -> Self:
        totals = (np.bincount(stratum, amounts, strata) for amounts in (weight, weight * hits, weight**2))
        return cls(stratum, hits, weight, cluster, *totals)

    def share_beside(self, other: Self) -> float:
        """The share of its weight that lies in strata where the other group has rows too."""
        return float(self.total[other.total > 0].sum() / self.total.sum())


@dataclass(frozen=True)
class RiskRatio:
    """The Mantel-Haenszel ratio `top / bottom`. Its logarithm's variance is `spread / (top * bottom)`."""

    top: float
    bottom: float
    spread: float
    # The effective rows of the smaller group in the strata that have both groups.
    rows: float
    freedom: float = np.inf

    @property
    def value(self) -> float:
        """NaN where the second group has no hit in any stratum that it shares with the first."""
        return self.top / self.bottom if self.bottom > 0 else np.nan

    @property
    def inverse(self) -> Self:
        return replace(self, top=self.bottom, bottom=self.top)

    def limits(self, tail: float = TAIL) -> tuple[float, float]:
        if not self.bottom > 0:
            return np.nan, np.nan
        quantile = -stdtrit(self.freedom, tail)
        if self.top == 0:
            # 0 has no logarithm. This is the limit of the score test that has the same variance.
            return 0.0, float(quantile**2 * self.spread / self.bottom**2)
        # Where nearly every row is a hit, the variance is near 0, and the exact limit for no misses is wider.
        margin = max(quantile * np.sqrt(self.spread / self.top / self.bottom), -np.log(tail) / self.rows)
        factor = float(np.exp(min(margin, 50)))
        return self.value / factor, self.value * factor


def pooled_ratio(first: Stratified, second: Stratified) -> RiskRatio:
    """The first group's rate over the second's, pooled over the strata that have both.

    The variance is that of Greenland and Robins (1985), which holds for many small strata as for a few large
    ones, on each stratum's effective rows. Weights that go with the hits, and clusters, can only raise it.
    """
    shared = (first.total > 0) & (second.total > 0)
    one, two = first.total[shared], second.total[shared]
    rate, other_rate = first.hit_total[shared] / one, second.hit_total[shared] / two
    importance = one * two / (one + two)
    terms = other_rate * (1 - rate) * first.squares[shared] / one**2
    terms += rate * (1 - other_rate) * second.squares[shared] / two**2
    top, bottom, spread = importance @ rate, importance @ other_rate, max(importance**2 @ terms, 0)
    weights = [group.weight * shared[group.stratum] for group in (first, second)]
    rows = min(effective_rows(weights[0], first.cluster), effective_rows(weights[1], second.cluster))
    ratio = RiskRatio(float(top), float(bottom), float(spread), rows)
    if not shared.any() or (first.cluster is None and np.ptp(np.r_[first.weight, second.weight]) == 0):
        return ratio
    return _for_the_design(ratio, first, second, np.concatenate(weights))


def _for_the_design(ratio: RiskRatio, first: Stratified, second: Stratified, weight: np.ndarray) -> RiskRatio:
    """The ratio with a variance that allows for weights and clusters. Rows not compared have no `weight`."""
    cluster = None if first.cluster is None else np.r_[first.cluster, second.cluster]
    if ratio.top > 0 and ratio.bottom > 0:
        influence = np.r_[
            _influence(first, second, ratio.top, ratio.bottom),
            -_influence(second, first, ratio.bottom, ratio.top),
        ]
        spread = max(ratio.spread, float(influence @ influence) * ratio.top * ratio.bottom)
        spread *= design_effect(influence, cluster)
    else:
        spread = ratio.spread * max(effective_rows(weight) / effective_rows(weight, cluster), 1)
    if cluster is None:
        return replace(ratio, spread=spread)
    # A group that lies in few clusters has a variance that is itself uncertain, and too low.
    units = max(ratio.rows, 2)
    return replace(ratio, spread=spread * units / (units - 1), freedom=units - 1)


def _influence(own: Stratified, other: Stratified, own_sum: float, other_sum: float) -> np.ndarray:
    """Each of a group's weights, times the derivative of ln(own_sum / other_sum) by that weight."""
    at = own.stratum
    size = own.total[at] + other.total[at]
    own_term, other_term = own.hit_total[at] * other.total[at], other.hit_total[at] * own.total[at]
    rise = (own.hits * other.total[at] - own_term / size) / own_sum
    return np.asarray(own.weight / size * (rise - (other.hit_total[at] - other_term / size) / other_sum))


def overlap(first: Stratified, second: Stratified) -> float:
    """The share of the comparison between two groups that is left within strata.

    It is 1 minus the share of the variance in group membership that the strata explain: 1 where every stratum
    has the same mix of the two groups, and 0 where none has both.
    """
    both, one, two = first.total + second.total, first.total.sum(), second.total.sum()
    within = (first.total * second.total)[both > 0] / both[both > 0]
    return float(within.sum() * (one + two) / (one * two))


def explained_share(values: np.ndarray, stratum: np.ndarray, weight: np.ndarray) -> float:
    """The share of the variance that lies between strata. Small strata do not inflate it, since the variance
    within each is unbiased, and a stratum of one row is left out."""
    total, squares = np.bincount(stratum, weight), np.bincount(stratum, weight**2)
    shares = np.divide(squares, total, out=np.zeros_like(total), where=total > 0)
    means = np.divide(np.bincount(stratum, weight * values), total, out=np.zeros_like(total), where=total > 0)
    overall = np.average((values - np.average(values, weights=weight)) ** 2, weights=weight)
    if np.ptp(values) == 0 or (freedom := (total - shares).sum()) < 1e-9 * total.sum():
        return 0.0
    return max(1 - float(weight @ (values - means[stratum]) ** 2 / freedom / overall), 0.0)
