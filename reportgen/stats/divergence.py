"""Intervals for measures such as PSI and Cramér's V², which sampling noise alone lifts above zero."""

import numpy as np
from scipy.special import chdtr, chndtrinc, ndtri

from reportgen.stats.intervals import TAIL


def divergence_limits(
    value: float, variance: float, freedom: int, rows: float, tail: float = TAIL
) -> tuple[float, float]:
    """Limits for a measure of which `rows` times the value is about non-central χ², found by inverting it.

    Far from zero that law's own variance, 4·value / rows, is wrong. So it is rescaled to the delta-method
    `variance`, keeping the upward bias of `freedom / rows`. The interval always includes the value.
    """
    if freedom < 1:
        return value, value
    scale = min(4 * value / variance, 25 * rows) if min(value, variance) > 1e-14 else rows
    statistic, scaled_freedom = scale * value, freedom * scale / rows

    def truth_at(below: float) -> float:
        if chdtr(scaled_freedom, statistic) <= below:
            return 0.0
        if statistic > 1e5:
            return max(float(value - freedom / rows - ndtri(below) * np.sqrt(4 * value / scale)), 0.0)
        return float(chndtrinc(statistic, scaled_freedom, below)) / scale

    # Two samples that agree by luck prove no more than their size allows.
    return min(truth_at(1 - tail), value), max(truth_at(tail), value + ndtri(tail) ** 2 / rows)
