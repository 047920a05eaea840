"""Telling a real change from the luck of two samples, with nothing but their stored 95% intervals.

The samples are taken as independent. Two runs on the same rows are not, and for them these tests are
cautious: what they find is real, but what they do not find may be real too.
"""

from statistics import NormalDist

from reportgen.results import Metric
from reportgen.stats.intervals import wilson


def share_of_rows(share: float | None, rows: float | None) -> Metric:
    """The share with Wilson's interval."""
    return Metric(share) if share is None or not rows else Metric(share, *wilson(share, rows))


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
