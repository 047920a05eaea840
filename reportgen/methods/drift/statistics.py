"""Tests of whether two samples differ in ways that their bands need not show."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import kolmogorov, ndtr

from reportgen.stats.intervals import Z

# The levels that grew are taken to hold at most this much more of one sample than of the other.
_WIDEST_SWING = 0.99


def kolmogorov_smirnov(
    reference: np.ndarray,
    reference_weight: np.ndarray,
    current: np.ndarray,
    current_weight: np.ndarray,
    rows: float,
) -> tuple[float, float]:
    """The widest gap between two weighted distribution functions, and Smirnov's p-value for it.

    The values are ascending and none is missing. `rows` is as from `combined_rows`.
    """
    from scipy.stats import kstwo

    values = np.concatenate([reference, current])
    steps = np.concatenate(
        [reference_weight / -reference_weight.sum(), current_weight / current_weight.sum()]
    )
    # A stable sort merges two sorted runs in one pass.
    order = np.argsort(values, kind="stable")
    values = values[order]
    gap = float(np.abs(steps[order].cumsum()[:-1][values[1:] != values[:-1]]).max(initial=0))
    # The finite-sample law takes time in proportion to the rows, and by here it has met its limit.
    p_value = kolmogorov(gap * np.sqrt(rows)) if rows > 20_000 else kstwo.sf(gap, max(round(rows), 1))
    return gap, float(p_value)


@dataclass(frozen=True)
class SparseShift:
    """The PSI among levels that are each too rare for a band, with its 95% limits."""

    value: float
    lower: float
    upper: float
    p_value: float
    # For each row: whether it is alone in its level, and so can show nothing.
    alone: np.ndarray


def sparse_shift(
    level: np.ndarray, is_current: np.ndarray, weight: np.ndarray, unit: np.ndarray
) -> SparseShift:
    """From how often two rows of one level lie in the same sample, which stays unbiased however rare each is.

    That intraclass correlation is turned into the PSI of levels half of which grew as the others shrank.
    All arguments are (rows,); a `unit` is a row or a cluster, and pairs within one do not count.
    """
    level = pd.factorize(level)[0]
    cell, cells = pd.factorize(unit.astype(np.int64) * (level.max() + 1) + level)
    level_of, part = cells % (level.max() + 1), float(np.average(is_current, weights=weight))
    units = np.bincount(level_of)
    alone, spread = units[level] == 1, part * (1 - part)
    if spread < 1e-12:
        # They are all in one sample, which the band that they share shows.
        return SparseShift(0.0, 0.0, 0.0, 1.0, alone)

    def pairs(terms: np.ndarray) -> np.ndarray:
        """For each level, the sum of products over pairs of different units."""
        return np.asarray(np.bincount(level_of, terms) ** 2 - np.bincount(level_of, terms**2))

    size, leaning = np.bincount(cell, weight), np.bincount(cell, weight * (is_current - part))
    agreeing, possible = pairs(leaning) / units, spread * pairs(size) / units
    if alone.all():
        correlation, error = 0.0, np.inf
    else:
        correlation = agreeing.sum() / possible.sum()
        by_chance = 2 * spread**2 * (pairs(size**2) / units**2).sum()
        seen = ((agreeing - correlation * possible) ** 2).sum()
        error = np.sqrt(max(by_chance, seen)) / possible.sum()
    distance = np.clip([correlation, correlation - Z * error, max(correlation, 0) + Z * error], 0, 1) / spread
    swing = np.minimum(np.sqrt(distance / (4 + distance * (2 * part - 1) ** 2)), _WIDEST_SWING)
    value, lower, upper = 4 * swing * np.arctanh(swing)
    return SparseShift(value, lower, upper, float(ndtr(-correlation / error)), alone)


def holm(p_values: np.ndarray) -> np.ndarray:
    """P-values raised so that the chance of any false alarm among them all is what each one says."""
    order = np.argsort(p_values)
    tested = np.count_nonzero(~np.isnan(p_values))
    adjusted = np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * (tested - np.arange(len(order))))
    return np.minimum(adjusted, 1)
