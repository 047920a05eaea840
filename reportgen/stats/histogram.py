"""Two samples' shares in the same bands: the population stability index (PSI), and the χ² test."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from reportgen.results import Metric
from reportgen.stats.clusters import Clusters
from reportgen.stats.divergence import divergence_limits
from reportgen.stats.intervals import effective_rows


@dataclass(frozen=True, eq=False)
class Histogram:
    """One sample's bands: the rows, their weighted share, and the sum of their squared shares."""

    counts: np.ndarray
    shares: np.ndarray
    squares: np.ndarray

    @classmethod
    def of(cls, codes: np.ndarray, weight: np.ndarray, bands: int, cluster: Clusters = None) -> Self:
        """With clusters, the squares are raised by the design effect."""
        share = weight / weight.sum()
        counts, shares, squares = (np.bincount(codes, terms, bands) for terms in (None, share, share * share))
        if cluster is not None:
            together, alone = (
                _chi_square_noise(codes, share, shares, unit)
                for unit in (pd.factorize(cluster)[0], np.arange(len(codes)))
            )
            # A single band shows nothing of how alike a cluster's rows are, so they count as copies.
            copies = effective_rows(weight) / effective_rows(weight, cluster)
            effect = max(together / alone, 1) if np.count_nonzero(counts) > 1 else copies
            return cls(counts, shares, squares * effect)
        return cls(counts, shares, squares)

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


def _chi_square_noise(codes: np.ndarray, share: np.ndarray, shares: np.ndarray, unit: np.ndarray) -> float:
    """Σ over units and bands of (the unit's share in the band − its expectation)² / the band's share."""
    cell, cells = pd.factorize(unit.astype(np.int64) * len(shares) + codes)
    held, whole = np.bincount(cell, share), np.bincount(unit, share)
    return float((held**2 / shares[cells % len(shares)]).sum() - whole @ whole)


def psi(reference: Histogram, current: Histogram) -> Metric:
    """Σ (current − reference)·ln(current / reference) over the bands' shares.

    A band that is empty in one sample counts there as half a row, as its logarithm would be infinite. One
    that is empty in both is left out.
    """
    occupied = np.flatnonzero(reference.shares + current.shares > 0)
    reference, current = reference.take(occupied), current.take(occupied)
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
    rows = combined_rows(reference.rows, current.rows)
    # One band that holds every row of both samples still leaves room for a rare other value.
    return Metric(value, *divergence_limits(value, variance, max(len(before) - 1, 1), rows))


def chi_square(reference: Histogram, current: Histogram) -> tuple[float, float]:
    """Pearson's statistic for the two samples' table of counts, and its p-value."""
    if len(reference.shares) < 2:
        return 0.0, 1.0
    both = np.average([reference.shares, current.shares], axis=0, weights=[reference.rows, current.rows])
    statistic = (
        combined_rows(reference.rows, current.rows) * ((current.shares - reference.shares) ** 2 / both).sum()
    )
    return float(statistic), float(chdtrc(len(both) - 1, statistic))


def combined_rows(first_rows: float, second_rows: float) -> float:
    """The rows of one sample whose mean is as noisy as the difference of these two samples' means."""
    return first_rows * second_rows / (first_rows + second_rows)
