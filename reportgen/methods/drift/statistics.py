"""How far apart two samples lie, and whether chance could explain it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import chdtrc, kolmogorov

from reportgen.methods.shared.divergence import divergence_limits
from reportgen.methods.shared.estimates import TAIL, Estimate
from reportgen.methods.shared.intervals import effective_rows
from reportgen.results import Metric


@dataclass(frozen=True, eq=False)
class Histogram:
    """One sample's bands: the rows, their weighted share, and the sum of their squared shares."""

    counts: np.ndarray
    shares: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray, weight: np.ndarray, bands: int) -> Self:
        share = weight / weight.sum()
        return cls(*(np.bincount(codes, terms, bands) for terms in (None, share, share * share)))

    def take(self, bands: np.ndarray) -> Self:
        return type(self)(self.counts[bands], self.shares[bands], self.squares[bands])

    @property
    def rows(self) -> float:
        """The equally weighted rows that would make a χ² test as noisy (Rao and Scott's first correction)."""
        overall = self.squares.sum()
        by_band = np.divide(
            self.squares, self.shares, np.full(len(self.shares), overall), where=self.counts > 0
        )
        spread = (by_band.sum() - overall) / max(len(by_band) - 1, 1)
        return float(1 / (spread if len(by_band) > 1 else overall))


def psi(reference: Histogram, current: Histogram) -> Metric:
    """Σ (current − reference)·ln(current / reference) over the bands' shares.

    An empty band counts as half a row, as its logarithm would be infinite.
    """
    before, after = (np.where(side.counts > 0, side.shares, 0.5 / side.rows) for side in (reference, current))
    log_ratio = np.log(after / before)
    value = float(((after - before) * log_ratio).sum())
    variance = 0.0
    for side, shares, slope in (
        (reference, before, -log_ratio - after / before),
        (current, after, log_ratio - before / after),
    ):
        squares = np.where(side.counts > 0, side.squares, shares / side.rows)
        variance += float(squares @ (slope - np.average(slope, weights=shares)) ** 2)
    rows = _combined(reference.rows, current.rows)
    return Metric(value, *divergence_limits(value, variance, len(before) - 1, rows))


def chi_square(reference: Histogram, current: Histogram) -> tuple[float, float]:
    """Pearson's statistic for the two samples' table of counts, and its p-value."""
    if len(reference.shares) < 2:
        return 0.0, 1.0
    both = np.average([reference.shares, current.shares], axis=0, weights=[reference.rows, current.rows])
    statistic = (
        _combined(reference.rows, current.rows) * ((current.shares - reference.shares) ** 2 / both).sum()
    )
    return float(statistic), float(chdtrc(len(both) - 1, statistic))


def kolmogorov_smirnov(
    reference: np.ndarray, reference_weight: np.ndarray, current: np.ndarray, current_weight: np.ndarray
) -> tuple[float, float]:
    """The widest gap between two weighted distribution functions, and Smirnov's p-value for it.

    The values are ascending and none is missing.
    """
    from scipy.stats import kstwo

    if not len(reference) or not len(current):
        return np.nan, np.nan
    values = np.concatenate([reference, current])
    steps = np.concatenate(
        [reference_weight / -reference_weight.sum(), current_weight / current_weight.sum()]
    )
    # A stable sort merges two sorted runs in one pass.
    order = np.argsort(values, kind="stable")
    values = values[order]
    gap = float(np.abs(steps[order].cumsum()[:-1][values[1:] != values[:-1]]).max(initial=0))
    rows = _combined(effective_rows(reference_weight), effective_rows(current_weight))
    # The finite-sample law takes time in proportion to the rows, and by here it has met its limit.
    p_value = kolmogorov(gap * np.sqrt(rows)) if rows > 20_000 else kstwo.sf(gap, max(round(rows), 1))
    return gap, float(p_value)


def change(before: Estimate, after: Estimate, tail: float = TAIL) -> Metric:
    """`after` minus `before`, from separate samples, with Newcombe's interval."""
    (before_lower, before_upper), (after_lower, after_upper) = before.limits(tail), after.limits(tail)
    value = after.value - before.value
    return Metric(
        value,
        value - np.hypot(after.value - after_lower, before_upper - before.value),
        value + np.hypot(after_upper - after.value, before.value - before_lower),
    )


def holm(p_values: np.ndarray) -> np.ndarray:
    """P-values raised so that the chance of any false alarm among them all is what each one says."""
    order = np.argsort(p_values)
    tested = np.count_nonzero(~np.isnan(p_values))
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * (tested - np.arange(len(order))))
    return np.minimum(adjusted, 1)


def _combined(first_rows: float, second_rows: float) -> float:
    return first_rows * second_rows / (first_rows + second_rows)
