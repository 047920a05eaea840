"""Estimates that carry their own sampling error, so that they can be paired, averaged and compared.

An estimate's `influence` holds, for each row, its weight times the derivative of the value by that weight.
The sum of their squares is the variance (the infinitesimal jackknife; Efron 1982, chapter 6).
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from scipy.special import betaincinv, stdtrit

from reportgen.methods.shared.intervals import effective_rows
from reportgen.results import Metric

TAIL = 0.025
# "share" is a proportion of rows, and "unit" any other value from 0 to 1.
Range = Literal["share", "unit", "positive", "real"]


@dataclass(frozen=True, eq=False)
class Estimate:
    value: float
    influence: np.ndarray
    range: Range
    # The effective rows behind it, which bound a value of exactly 0 or 1, where the variance is 0.
    rows: float

    @cached_property
    def variance(self) -> float:
        return float(self.influence @ self.influence)

    def limits(self, tail: float = TAIL) -> tuple[float, float]:
        """The limits that the truth falls below, and above, with probability `tail` each.

        Values from 0 to 1 get Wilson's interval for as many rows as would give this variance (Korn and
        Graubard 1998). Positive values get a t interval for their logarithm, as losses are skewed.
        """
        if np.isnan(self.value):
            return np.nan, np.nan
        quantile = -stdtrit(self._freedom, tail)
        if self.range in ("share", "unit"):
            value = min(max(self.value, 0.0), 1.0)
            spread = value * (1 - value)
            rows = spread / self.variance if min(spread, self.variance) > 1e-15 else self.rows
            lower, upper = _floor(value, rows, quantile, tail), 1 - _floor(1 - value, rows, quantile, tail)
            return min(lower, value), max(upper, value)
        if self.rows < 1.5:
            return np.nan, np.nan
        margin = quantile * np.sqrt(self.variance * self.rows / (self.rows - 1))
        if self.range == "positive" and self.value > 0:
            factor = np.exp(min(margin / self.value, 50))
            return self.value / factor, self.value * factor
        return self.value - margin, self.value + margin

    def metric(self) -> Metric:
        return Metric(self.value, *self.limits())

    @cached_property
    def _freedom(self) -> float:
        """Student's degrees of freedom: fewer where a few rows make most of the variance (Satterthwaite)."""
        if self.variance == 0 or self.range == "share":
            return np.inf
        parts = self.influence**2 / self.variance
        unevenness = max(parts @ parts - 1 / len(parts), 1e-12)
        return float(max(min(2 / unevenness, len(parts) - 1), 1))


def mean(values: np.ndarray, weight: np.ndarray, range: Range = "real") -> Estimate:
    """The weighted mean; NaN where there is no weight. A weight of 0 leaves a row out."""
    total = weight.sum()
    if total == 0:
        return Estimate(np.nan, np.zeros(len(weight)), range, 0)
    value = float((weight * values).sum() / total)
    return Estimate(value, weight / total * (values - value), range, effective_rows(weight))


def share(hits: np.ndarray, weight: np.ndarray) -> Estimate:
    return mean(hits.astype(float), weight, "share")


def difference(first: Estimate, second: Estimate) -> Estimate:
    """`first` minus `second`, paired: both were measured on the same rows."""
    rows = min(first.rows, second.rows)
    return Estimate(first.value - second.value, first.influence - second.influence, "real", rows)


def ratio(first: Estimate, second: Estimate) -> Estimate:
    """`first` over `second`, paired."""
    if not second.value > 0:
        return Estimate(np.nan, np.zeros_like(first.influence), "positive", 0)
    value = first.value / second.value
    influence = (first.influence - value * second.influence) / second.value
    return Estimate(value, influence, "positive", min(first.rows, second.rows))


def average(estimates: Iterable[Estimate]) -> Estimate:
    """The plain mean of those estimates that exist, which lie from 0 to 1 and come from the same rows."""
    values, rows, influence = [], [], np.zeros(1)
    for estimate in estimates:
        if not np.isnan(estimate.value):
            values.append(estimate.value)
            rows.append(estimate.rows)
            influence = influence + estimate.influence
    if not values:
        return Estimate(np.nan, influence, "unit", 0)
    return Estimate(float(np.mean(values)), influence / len(values), "unit", len(rows) * min(rows))


def columns(name: str, metric: Metric) -> dict[str, float]:
    """A metric as three cells of a table's row."""
    cells = {name: metric.value, f"{name}_lower": metric.lower, f"{name}_upper": metric.upper}
    return {column: np.nan if cell is None else cell for column, cell in cells.items()}


def _floor(value: float, rows: float, quantile: float, tail: float) -> float:
    """Wilson's lower limit or, after a few hits, where that is too high (Brown 2001), the exact one."""
    hits = value * rows
    if hits < 3.5:
        return float(betaincinv(hits, rows - hits + 1, tail)) if hits > 1e-9 else 0.0
    pull = quantile**2 / rows
    return float((value + pull / 2 - np.sqrt(pull * value * (1 - value) + pull**2 / 4)) / (1 + pull))
