"""Kolmogorov–Smirnov and calibration error: distances from zero, which noise can only make larger."""

from collections.abc import Callable

import numpy as np

from reportgen.methods.shared.bands import Bands
from reportgen.methods.shared.estimates import TAIL
from reportgen.methods.shared.ranking import Ranking
from reportgen.results import Metric

DRAWS = 1_000
KS_CELLS = 100


def kolmogorov_smirnov(ranking: Ranking, rng: np.random.Generator) -> Metric:
    """The largest gap between the two classes' cumulative distributions of the score."""
    if not ranking.has_both_classes:
        return Metric(None)
    true_rate, false_rate, _ = ranking.rates()
    gap = true_rate - false_rate
    even = np.searchsorted(true_rate + false_rate, np.linspace(0, 2, KS_CELLS + 1)[1:])
    ends = np.unique(np.r_[even, np.abs(gap).argmax()])
    cell = np.searchsorted(ends, ranking.rank)
    noise = np.zeros((DRAWS, len(ends)))
    for members, rate in ((ranking.truth, true_rate), (~ranking.truth, false_rate)):
        # Each class's distribution function errs by a Brownian bridge. The half row that is spread over
        # all cells keeps some doubt where the classes do not overlap at all.
        squares = np.bincount(cell[members], ranking.weight[members] ** 2, len(ends))
        squares = (squares + squares.sum() / members.sum() / len(ends) / 2) / ranking.weight[
            members
        ].sum() ** 2
        walk = (rng.standard_normal(noise.shape) * np.sqrt(squares)).cumsum(axis=1)
        noise += walk - walk[:, -1:] * rate[ends]
    return _inverted(gap[ends], noise, lambda gaps: np.abs(gaps).max(axis=-1))


def calibration_error(
    probability: np.ndarray, happened: np.ndarray, weight: np.ndarray, bands: Bands, rng: np.random.Generator
) -> Metric:
    """Σ over bands of the band's share times |mean probability − observed rate|."""
    share = weight / weight.sum()
    errors = share * (probability - happened)
    gaps = bands.totals(errors)
    seen = bands.totals(errors**2) - gaps**2 * (share @ share)
    # A band in which nothing happened shows no variance of its own.
    promised = bands.totals(share**2 * probability * (1 - probability))
    noise = rng.standard_normal((DRAWS, len(gaps))) * np.sqrt(np.maximum(seen, promised))
    return _inverted(gaps, noise, lambda gaps: np.abs(gaps).sum(axis=-1))


def _inverted(gaps: np.ndarray, noise: np.ndarray, size: Callable[[np.ndarray], np.ndarray]) -> Metric:
    """The true sizes under which the one seen would be unremarkable, if the true gaps have the seen shape.

    `gaps` is (cells,), and `noise` (draws, cells) is its simulated sampling error.
    """
    value = float(size(gaps))
    reach = 2 * float(size(noise).max())
    shape = gaps / value if value > 0 else np.ones_like(gaps) / size(np.ones_like(gaps))

    def truth_at(quantile: float) -> float:
        low, high = 0.0, value + reach
        for _ in range(20):
            middle = (low + high) / 2
            too_large = np.quantile(size(middle * shape + noise), quantile) > value
            low, high = (low, middle) if too_large else (middle, high)
        return low

    # A size that is by chance smaller than noise alone would give must not pass for certainty.
    upper = max(truth_at(TAIL), value + float(size(shape + noise).std()))
    return Metric(value, min(truth_at(1 - TAIL), value), min(upper, 1.0))
