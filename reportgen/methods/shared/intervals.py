"""95% intervals for the sampling of rows, with the model held fixed.

Weights are read as sampling weights: scaling them all changes nothing.
"""

import numpy as np
from scipy.special import ndtri, stdtrit

from reportgen.results import Metric

Z = float(ndtri(0.975))


def effective_rows(weight: np.ndarray) -> float:
    """Kish's effective sample size: the number of equally weighted rows with the same precision."""
    return float(weight.sum() ** 2 / (weight @ weight)) if weight.any() else 0.0


def mean_and_margin(values: np.ndarray, weight: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean over the first axis, and its interval's half-width (NaN for a single row)."""
    share = weight / weight.sum()
    mean = np.tensordot(share, values, axes=1)
    return mean, margin(np.tensordot(share**2, (values - mean) ** 2, axes=1), effective_rows(weight))


def margin(variance: np.ndarray | float, rows: float) -> np.ndarray:
    """A t interval's half-width, from the plug-in variance Σ share²·(x − mean)² of a mean of `rows` rows."""
    if rows <= 1:
        return np.full(np.shape(variance), np.nan)
    unbiased = np.maximum(variance, 0) * rows / (rows - 1)
    return np.asarray(stdtrit(max(rows - 1, 1), 0.975) * np.sqrt(unbiased))


def mean_metric(values: np.ndarray, weight: np.ndarray) -> Metric:
    mean, half_width = mean_and_margin(values, weight)
    return Metric(float(mean), float(mean - half_width), float(mean + half_width))


def share_metric(hits: np.ndarray, weight: np.ndarray) -> Metric:
    """The weighted share of rows where `hits` holds, with Wilson's interval, which is sound near 0 and 1."""
    rows = effective_rows(weight)
    if rows == 0:
        return Metric(None)
    share = min(float(weight[hits.astype(bool)].sum() / weight.sum()), 1.0)
    centre = (share + Z**2 / (2 * rows)) / (1 + Z**2 / rows)
    half_width = Z * np.sqrt(share * (1 - share) / rows + Z**2 / (4 * rows**2)) / (1 + Z**2 / rows)
    return Metric(share, min(max(centre - half_width, 0), share), max(min(centre + half_width, 1), share))
