"""Kolmogorov–Smirnov and calibration error: distances from zero, which noise can only make larger."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from reportgen.plugin import Metric
from reportgen.stats.bands import Bands
from reportgen.stats.intervals import TAIL, design_effect
from reportgen.stats.ranking import Ranking
from reportgen.stats.scores import Scored

DRAWS = 1_000
KS_CELLS = 100
# In standard errors.
SURE_GAP = 2


def spread_along_curve(true_rate: np.ndarray, false_rate: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """The positions on a ROC curve at which the two rates reach these sums, and that of their widest gap."""
    return np.unique(
        np.r_[np.searchsorted(true_rate + false_rate, sums), np.abs(true_rate - false_rate).argmax()]
    )


def kolmogorov_smirnov(ranking: Ranking, rng: np.random.Generator) -> Metric:
    """The largest gap between the two classes' cumulative distributions of the score."""
    if not ranking.has_both_classes:
        return Metric(None)
    true_rate, false_rate, _ = ranking.rates()
    gap = true_rate - false_rate
    ends = spread_along_curve(true_rate, false_rate, np.linspace(0, 2, KS_CELLS + 1)[1:])
    cell = np.searchsorted(ends, ranking.rank)
    noise = np.zeros((DRAWS, len(ends)))
    for members, rate in ((ranking.truth, true_rate), (~ranking.truth, false_rate)):
        # Each class's distribution function errs by a Brownian bridge. The half row that is spread over
        # all cells keeps some doubt where the classes do not overlap at all.
        weight = ranking.weight[members]
        squares = np.bincount(cell[members], weight**2, len(ends))
        squares = (squares + squares.sum() / members.sum() / len(ends) / 2) / weight.sum() ** 2
        walk = (rng.standard_normal(noise.shape) * np.sqrt(squares)).cumsum(axis=1)
        noise += walk - walk[:, -1:] * rate[ends]
    top = np.abs(gap).argmax()
    sizes = np.where(ranking.truth, ranking.positives.sum(), -ranking.negatives.sum())
    centred = (ranking.rank <= top) - np.where(ranking.truth, true_rate[top], false_rate[top])
    noise *= np.sqrt(design_effect(ranking.weight * centred / sizes, ranking.cluster))
    return _inverted(gap[ends], noise, lambda gaps: np.abs(gaps).max(axis=-1), gap[ends])


def calibration_error(
    misses: np.ndarray, probability: np.ndarray, scored: Scored, bands: Bands, rng: np.random.Generator
) -> Metric:
    """Σ over bands of the band's share times |mean probability − observed rate|.

    `misses` holds each row's probability minus its outcome.
    """
    share = scored.weight / scored.weight.sum()
    errors = share * misses
    gaps = bands.totals(errors)
    seen = bands.totals(errors**2) - gaps**2 * (share @ share)
    # A band in which nothing happened shows no variance of its own.
    promised = bands.totals(share**2 * probability * (1 - probability))
    noise = rng.standard_normal((DRAWS, len(gaps))) * np.sqrt(np.maximum(seen, promised))
    if scored.cluster is not None:
        centred = errors - share * gaps[bands.codes] / bands.totals(share)[bands.codes]
        # A cluster's rows vary together within a band, and across the bands that lean the same way.
        within = design_effect(centred, scored.cluster * len(gaps) + bands.codes)
        noise *= np.sqrt(max(within, design_effect(centred * np.sign(gaps)[bands.codes], scored.cluster)))

    def total(gaps: np.ndarray) -> np.ndarray:
        return np.asarray(np.abs(gaps).sum(axis=-1))

    # Noise adds most to bands with no true gap, so the lower limit puts it all in those sure to have one.
    scores = np.abs(gaps) / np.maximum(noise.std(axis=0), 1e-300)
    sure = gaps * (scores >= min(SURE_GAP, scores.max()))
    return replace(_inverted(gaps, noise, total, gaps), lower=_inverted(gaps, noise, total, sure).lower)


def _inverted(
    gaps: np.ndarray, noise: np.ndarray, size: Callable[[np.ndarray], np.ndarray], like: np.ndarray
) -> Metric:
    """The true sizes under which the one seen would be unremarkable, were the true gaps shaped `like` these.

    `gaps` is (cells,), and `noise` (draws, cells) is its simulated sampling error.
    """
    value = float(size(gaps))
    reach = 2 * float(size(noise).max())
    shape = like / size(like) if size(like) > 0 else np.ones_like(gaps) / size(np.ones_like(gaps))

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
