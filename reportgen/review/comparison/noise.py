"""Telling a real change from the luck of two samples, with nothing but their stored 95% intervals.

The samples are taken as independent. Two runs on the same rows are not, and for them these tests are
cautious: they may call a small real change noise.
"""

import math
from statistics import NormalDist

from reportgen.results import Metric


def difference(before: Metric, now: Metric) -> Metric:
    """now − before. Its interval adds the facing half-widths in quadrature (Newcombe's hybrid method)."""
    if before.value is None or now.value is None:
        return Metric(None)
    change = now.value - before.value
    if before.lower is None or before.upper is None or now.lower is None or now.upper is None:
        return Metric(change)
    return Metric(
        change,
        change - math.hypot(now.value - now.lower, before.upper - before.value),
        change + math.hypot(now.upper - now.value, before.value - before.lower),
    )


def share_of_rows(share: float | None, rows: float | None) -> Metric:
    """The share with Wilson's interval."""
    if share is None or not rows:
        return Metric(share)
    pull = NormalDist().inv_cdf(0.975) ** 2 / rows
    margin = math.sqrt(pull * max(share * (1 - share), 0) + pull**2 / 4)
    return Metric(share, (share + pull / 2 - margin) / (1 + pull), (share + pull / 2 + margin) / (1 + pull))


def widening(comparisons: int) -> float:
    """The factor on a 95% margin that leaves a 5% chance of any false alarm among so many (Bonferroni)."""
    quantile = NormalDist().inv_cdf
    return quantile(1 - 0.025 / max(comparisons, 1)) / quantile(0.975)


def beyond_noise(change: Metric, comparisons: int) -> bool | None:
    """Whether a difference is real. None where it has no interval to judge by."""
    if change.value is None or change.lower is None or change.upper is None:
        return None
    margin = change.value - change.lower if change.value > 0 else change.upper - change.value
    return abs(change.value) > widening(comparisons) * margin
