"""95% intervals for the sampling of rows, or of whole clusters, with the model held fixed.

Weights are read as sampling weights: scaling them all changes nothing.
"""

from typing import Any

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from reportgen.results import Metric
from reportgen.stats.clusters import Clusters, cluster_sums

TAIL = 0.025
Z = float(ndtri(0.975))
# Under this many events an approximate lower limit is too high (Brown, Cai and DasGupta 2001).
FEW_EVENTS = 3.5
# A value with its lower and upper limits: numbers, or arrays that broadcast.
Limited = tuple[Any, Any, Any]


def effective_rows(weight: np.ndarray, cluster: Clusters = None) -> float:
    """Kish's effective sample size: the number of equally weighted rows, or clusters, as precise as these."""
    weight = cluster_sums(weight, cluster)
    return float(weight.sum() ** 2 / (weight @ weight)) if weight.any() else 0.0


def design_effect(terms: np.ndarray, cluster: Clusters) -> float:
    """By what factor, at least 1, clusters raise the variance of a sum of centred `terms` (rows, ...)."""
    if cluster is None or not terms.any():
        return 1.0
    return max(float((cluster_sums(terms, cluster) ** 2).sum() / (terms**2).sum()), 1.0)


def mean_and_margin(
    values: np.ndarray, weight: np.ndarray, cluster: Clusters = None
) -> tuple[np.ndarray, np.ndarray]:
    """The weighted mean over the first axis, and its interval's half-width (NaN for a single row)."""
    share = weight / weight.sum()
    mean = np.tensordot(share, values, axes=1)
    influence = cluster_sums((values - mean) * share.reshape(-1, *[1] * (values.ndim - 1)), cluster)
    return mean, margin((influence**2).sum(axis=0), effective_rows(weight, cluster))


def margin(variance: np.ndarray | float, rows: float) -> np.ndarray:
    """A t interval's half-width, from the plug-in variance Σ share²·(x − mean)² of a mean of `rows` rows."""
    if rows <= 1:
        return np.full(np.shape(variance), np.nan)
    unbiased = np.maximum(variance, 0) * rows / (rows - 1)
    return np.asarray(stdtrit(max(rows - 1, 1), 0.975) * np.sqrt(unbiased))


def mean_metric(values: np.ndarray, weight: np.ndarray, cluster: Clusters = None) -> Metric:
    mean, half_width = mean_and_margin(values, weight, cluster)
    return Metric(float(mean), float(mean - half_width), float(mean + half_width))


def wilson(share: float, rows: float, tail: float = TAIL, freedom: float = np.inf) -> tuple[float, float]:
    """Wilson's limits for a share of `rows` rows; on a side with few events, Clopper and Pearson's."""
    share = min(max(share, 0.0), 1.0)
    pull = stdtrit(freedom, tail) ** 2 / rows

    def floor(value: float) -> float:
        if (hits := value * rows) < FEW_EVENTS:
            return float(betaincinv(hits, rows - hits + 1, tail)) if hits > 1e-9 else 0.0
        limit = float((value + pull / 2 - np.sqrt(pull * value * (1 - value) + pull**2 / 4)) / (1 + pull))
        # Far out in the tail, as after a search, the normal curve is much too thin. Jeffreys' limit is not.
        return limit if tail >= TAIL else min(limit, float(betaincinv(hits + 0.5, rows - hits + 0.5, tail)))

    return min(floor(share), share), max(1 - floor(1 - share), share)


def newcombe(before: Limited, after: Limited) -> Limited:
    """`after` minus `before`, of separate samples: facing half-widths add in quadrature (Newcombe 1998)."""
    (first, first_lower, first_upper), (second, second_lower, second_upper) = before, after
    change = second - first
    return (
        change,
        change - np.hypot(second - second_lower, first_upper - first),
        change + np.hypot(second_upper - second, first - first_lower),
    )


def metric_change(before: Metric, after: Metric) -> Metric:
    """`after` minus `before`, with Newcombe's interval where both have one."""
    if before.value is None or after.value is None:
        return Metric(None)
    first, second = (before.value, before.lower, before.upper), (after.value, after.lower, after.upper)
    return Metric(after.value - before.value) if None in first + second else Metric(*newcombe(first, second))
