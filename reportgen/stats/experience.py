"""Actual over expected: the sum of the outcomes over the sum of the predictions, with its interval."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import gammaincinv, ndtri, stdtrit

from reportgen.results import Metric
from reportgen.stats.clusters import Clusters, cluster_sums, clusters_at, group_sums
from reportgen.stats.intervals import FEW_EVENTS, TAIL, wilson

FEW_ROWS = 3
# Rows that should hold this many of an outcome hold none by chance once in a thousand times.
SURELY_ABSENT = 7


def factor_off(ratio: float | None) -> float:
    """How far a ratio is from 1, either way: 2 for both 2 and a half. None is a ratio to nothing expected."""
    return max(ratio, 1 / ratio) if ratio and ratio > 0 else np.inf


def further_off(before: float, after: float) -> float:
    """By what factor a ratio has moved away from 1. One that has crossed 1 is measured from there."""
    return factor_off(after) / (factor_off(before) if (before > 1) == (after > 1) else 1)


@dataclass(frozen=True)
class ActualOverExpected:
    """One group of rows. `actual`, `expected` and `weight` are weighted sums; `count` is plain rows."""

    count: int
    weight: float
    actual: float
    expected: float
    # The variance of `actual` about its expectation, and the effective rows or clusters behind it.
    variance: float
    rows: float
    # What one more event would add to `actual`. None where each outcome is 0 or 1.
    event_size: float | None
    # Student's degrees of freedom.
    freedom: float

    @property
    def value(self) -> float:
        return self.actual / self.expected if self.expected > 0 else np.nan

    def limits(self, tail: float = TAIL) -> tuple[float, float]:
        """The limits that the true ratio falls below, and above, with probability `tail` each."""
        if not self.expected > 0:
            return np.nan, np.nan
        lower, upper = self.actual_limits(tail)
        return lower / self.expected, upper / self.expected

    def metric(self) -> Metric:
        return Metric(self.value, *self.limits())

    def cells(self) -> dict[str, float | Metric]:
        """The fields that every table of actual over expected has."""
        return {"count": self.count, "actual": self.actual, "expected": self.expected, "ratio": self.metric()}

    def differs_from(self, ratio: float, tail: float) -> bool:
        """Whether chance cannot explain the distance from this ratio."""
        if not self.count:
            return False
        lower, upper = self.actual_limits(tail)
        return bool(lower > ratio * self.expected or upper < ratio * self.expected)

    def actual_limits(self, tail: float = TAIL) -> tuple[float, float]:
        """Limits for the sum of outcomes: Wilson's for events, else the gamma ones of Fay and Feuer (1997).

        For a Poisson count the latter are Jeffreys' limits, or the exact ones after very few events.
        """
        if self.event_size is None:
            rate = min(self.actual / self.weight, 1.0)
            spread, variance = rate * (1 - rate), self.variance / self.weight**2
            rows = spread / variance if min(spread, variance) > 1e-15 else self.rows
            lower, upper = wilson(rate, rows, tail, self.freedom)
            return lower * self.weight, upper * self.weight
        if self.rows < 1 + 1e-9:
            return np.nan, np.nan
        variance = self.variance * (stdtrit(self.freedom, tail) / ndtri(tail)) ** 2
        lower = upper = self.actual
        if self.actual > 0 and variance > 0:
            events = self.actual**2 / variance
            lower = gammaincinv(events + (events >= FEW_EVENTS) / 2, tail) * variance / self.actual
        added = 0.5 if self.actual > 0 else 1.0
        mean, variance = self.actual + added * self.event_size, variance + added * self.event_size**2
        if variance > 0:
            upper = gammaincinv(mean**2 / variance, 1 - tail) * variance / mean
        return float(min(lower, self.actual)), float(max(upper, self.actual))


@dataclass(frozen=True, eq=False)
class Experience:
    """Each row's outcome and its expectation. With `events`, they are 0 or 1, and a probability."""

    actual: np.ndarray
    expected: np.ndarray
    weight: np.ndarray
    cluster: Clusters = None
    events: bool = False

    def overall(self) -> ActualOverExpected:
        return self.by(np.zeros(len(self.weight), dtype=np.intp), 1)[0]

    def take(self, rows: np.ndarray) -> "Experience":
        parts = (self.actual[rows], self.expected[rows], self.weight[rows], clusters_at(self.cluster, rows))
        return Experience(*parts, self.events)

    def complement(self) -> "Experience":
        """The same for the other of two classes."""
        return replace(self, actual=1 - self.actual, expected=1 - self.expected)

    def by(self, codes: np.ndarray, groups: int) -> list[ActualOverExpected]:
        """The figures of each group, in one pass. `codes` holds each row's group, from 0."""
        sums = group_sums(self._terms, codes, groups)
        products = sums[:, 4:]
        if self.cluster is not None:
            cell, cells = pd.factorize(self.cluster.astype(np.int64) * groups + codes)
            totals = group_sums(self._terms[:, 1:4], cell, len(cells))
            products = group_sums(_products(*totals.T), cells % groups, groups)
        return [self._group(*group) for group in zip(sums, products, strict=True)]

    def _group(self, sums: np.ndarray, products: np.ndarray) -> ActualOverExpected:
        count, weight, actual, expected, row_squares = map(float, sums[:5])
        squares, actual_squares, cross, expected_squares = map(float, products)
        if weight == 0:
            return ActualOverExpected(0, 0.0, 0.0, 0.0, 0.0, 0.0, self._event_size, 1.0)
        # A model that is far out can expect so little that the square of the ratio would overflow.
        expected = 0.0 if 0 < expected < 1e-100 * weight else expected
        ratio, rows = actual / expected if expected > 0 else 0.0, weight**2 / squares
        variance = max(actual_squares - 2 * ratio * cross + ratio**2 * expected_squares, 0.0)
        freedom = max(rows - 1, 1.0)
        if (self.cluster is not None or not self.events) and rows > 1 + 1e-9:
            variance *= rows / (rows - 1)
        if self.events:
            # A group with no surprises shows too little variance, so it gets what the probabilities imply.
            least = min(ratio, 1.0)
            implied = least * expected * row_squares / weight - least**2 * float(sums[7])
            if ratio > 1 and expected < weight:
                # Probabilities times a high ratio would near 1, and make a few chance events look certain.
                implied *= ratio * (weight - actual) / (weight - expected)
            variance = max(variance, implied * min(self._light_weight * weight / row_squares, 1.0))
            freedom = np.inf if self.cluster is None else freedom
            if rows < 1 + 1e-9:
                variance = 0.0
        elif min(actual, expected) > 0:
            # Where a few rows hold the expectation, the ratio fits them, and their scatter shows too little.
            pooled = actual * (self._event_size or 0.0)
            variance = max(variance, pooled * min(FEW_ROWS * expected_squares / expected**2, 1.0))
        return ActualOverExpected(
            round(count), weight, actual, expected, variance, rows, self._event_size, freedom
        )

    @cached_property
    def _terms(self) -> np.ndarray:
        totals = (self.weight, self.weight * self.actual, self.weight * self.expected)
        return np.column_stack([self.weight > 0, *totals, _products(*totals)])

    @cached_property
    def _light_weight(self) -> float:
        """The most that one of two outcomes weighs, if only the other has heavier rows; otherwise infinity.

        That is a sample with all the defaults and one good loan in ten, whose errors go by the lighter rows.
        """
        for side in (self, self.complement()):
            most = float(self.weight[side.actual == 1].max(initial=0))
            if most and side.expected[self.weight > most].sum() >= SURELY_ABSENT:
                return most
        return np.inf

    @cached_property
    def _event_size(self) -> float | None:
        """The outcomes' variance over their mean: 1 for a Poisson count, and a large claim for amounts."""
        if self.events:
            return None
        weight, actual, expected = cluster_sums(self._terms[:, 1:4], self.cluster).T
        if not actual.any() or not expected.any():
            return float(weight @ weight / weight.sum())
        return float(((actual - expected * actual.sum() / expected.sum()) ** 2).sum() / actual.sum())


def _products(weight: np.ndarray, actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return np.column_stack([weight**2, actual**2, actual * expected, expected**2])
