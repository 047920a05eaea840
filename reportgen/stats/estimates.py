"""Estimates that carry their own sampling error, so that they can be paired, averaged and compared.

An estimate's `influence` holds, for each row, its weight times the derivative of the value by that weight.
Summed within each cluster, their squares add up to the variance (the infinitesimal jackknife; Efron 1982).
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, Protocol

import numpy as np
from scipy.special import stdtrit

from reportgen.results import Metric
from reportgen.stats.clusters import Clusters, cluster_sums
from reportgen.stats.intervals import TAIL as TAIL
from reportgen.stats.intervals import effective_rows, newcombe, wilson

# "share" is a proportion of rows, and "unit" any other value from 0 to 1.
Range = Literal["share", "unit", "positive", "real"]


class Estimated(Protocol):
    """A value that can give its limits at any level."""

    @property
    def value(self) -> float: ...

    def limits(self, tail: float = TAIL) -> tuple[float, float]: ...


@dataclass(frozen=True, eq=False)
class Estimate:
    value: float
    influence: np.ndarray
    range: Range
    # The effective rows or clusters behind it. They bound a value of exactly 0 or 1, whose variance is 0.
    rows: float
    cluster: Clusters = None
    # See `hidden_variance`.
    hidden: float = 0.0

    @cached_property
    def variance(self) -> float:
        return float(self._independent @ self._independent)

    def limits(self, tail: float = TAIL) -> tuple[float, float]:
        """The limits that the truth falls below, and above, with probability `tail` each.

        Values from 0 to 1 get Wilson's interval for as many rows as would give this variance (Korn and
        Graubard 1998). Positive values get a t interval for their logarithm, as losses are skewed.
        """
        if np.isnan(self.value):
            return np.nan, np.nan
        alone = self.rows < 1 + 1e-9
        unbiased = 0.0 if alone else self.variance * self.rows / (self.rows - 1)
        if self.range in ("share", "unit"):
            rows = self.rows_giving(self.variance if self.cluster is None else unbiased) or self.rows
            return wilson(self.value, rows, tail, self._freedom)
        if alone:
            return np.nan, np.nan
        margin = -stdtrit(self._freedom, tail) * np.sqrt(unbiased)
        if self.range == "positive" and self.value > 0:
            factor = np.exp(min(margin / self.value, 50))
            return self.value / factor, self.value * factor
        return self.value - margin, self.value + margin

    def rows_giving(self, variance: float) -> float | None:
        """How many plain rows would give a share of this value that variance. None where it has none."""
        spread = self.value * (1 - self.value)
        return 1 / (variance / spread + self.hidden) if min(spread, variance) > 1e-15 else None

    def metric(self) -> Metric:
        return Metric(self.value, *self.limits())

    @cached_property
    def _independent(self) -> np.ndarray:
        return cluster_sums(self.influence, self.cluster)

    @cached_property
    def _freedom(self) -> float:
        """Student's degrees of freedom: fewer where a few rows make most of the variance (Satterthwaite)."""
        if self.variance == 0:
            return np.inf
        if self.range == "share":
            return np.inf if self.cluster is None else max(self.rows - 1, 1)
        parts = self._independent**2 / self.variance
        unevenness = max(parts @ parts - 1 / len(parts), 1e-12)
        units = (
            self.rows if self.range != "unit" and (self.hidden or self.cluster is not None) else len(parts)
        )
        return float(max(min(2 / unevenness, units - 1), 1))


def hidden_variance(weight: np.ndarray) -> float:
    """The variance of a mean that unequal weights hide from its influences, over one row's variance.

    A heavy row draws the mean to itself, and so seems to agree with it. This is 0 for equal weights and
    slight for most others; where a few rows dominate, it holds an interval to Kish's effective rows.
    """
    if (rows := effective_rows(weight)) == 0:
        return 0.0
    excess = 1 - rows / np.count_nonzero(weight)
    return excess / rows**2 if excess > 1e-9 else 0.0


def mean(values: np.ndarray, weight: np.ndarray, range: Range = "real", cluster: Clusters = None) -> Estimate:
    """The weighted mean; NaN where there is no weight. A weight of 0 leaves a row out."""
    total = weight.sum()
    if total == 0:
        return Estimate(np.nan, np.zeros(len(weight)), range, 0, cluster)
    value = float((weight * values).sum() / total)
    influence = weight / total * (values - value)
    return Estimate(
        value, influence, range, effective_rows(weight, cluster), cluster, hidden_variance(weight)
    )


def share(hits: np.ndarray, weight: np.ndarray, cluster: Clusters = None) -> Estimate:
    return mean(hits.astype(float), weight, "share", cluster)


def difference(first: Estimate, second: Estimate) -> Estimate:
    """`first` minus `second`, paired: both were measured on the same rows."""
    return _paired(first, second, first.value - second.value, first.influence - second.influence, "real")


def ratio(first: Estimate, second: Estimate) -> Estimate:
    """`first` over `second`, paired."""
    if not second.value > 0:
        return Estimate(np.nan, np.zeros_like(first.influence), "positive", 0)
    value = first.value / second.value
    return _paired(
        first, second, value, (first.influence - value * second.influence) / second.value, "positive"
    )


def _paired(first: Estimate, second: Estimate, value: float, influence: np.ndarray, range: Range) -> Estimate:
    rows, hidden = min(first.rows, second.rows), max(first.hidden, second.hidden)
    return replace(first, value=value, influence=influence, range=range, rows=rows, hidden=hidden)


def change(before: Estimated, after: Estimated, tail: float = TAIL) -> Metric:
    """`after` minus `before`, from separate samples, with Newcombe's interval."""
    return Metric(*newcombe((before.value, *before.limits(tail)), (after.value, *after.limits(tail))))


def differ(first: Estimated, second: Estimated, tail: float) -> bool:
    """Whether separate samples differ, either way, by more than chance explains."""
    moved = change(first, second, tail)
    return (moved.lower or 0) > 0 or (moved.upper or 0) < 0


def average(estimates: Iterable[Estimate]) -> Estimate:
    """The plain mean of those estimates that exist, which lie from 0 to 1 and come from the same rows."""
    values, rows, influence, cluster, hidden = [], [], np.zeros(1), None, 0.0
    for estimate in estimates:
        if not np.isnan(estimate.value):
            values.append(estimate.value)
            rows.append(estimate.rows)
            influence, cluster, hidden = (
                influence + estimate.influence,
                estimate.cluster,
                hidden + estimate.hidden,
            )
    if not (size := len(values)):
        return Estimate(np.nan, influence, "unit", 0)
    return Estimate(
        float(np.mean(values)), influence / size, "unit", size * min(rows), cluster, hidden / size**2
    )
