"""Round values at which to cut a score."""

from itertools import pairwise

import numpy as np

from reportgen.plugin import ANONYMOUS_ROWS

QUANTILES = np.array([0.01, 0.025, 0.05, *np.arange(1, 10) / 10, 0.95, 0.975, 0.99])
# Quantiles leave wide gaps in the tail of a rare event, and between the classes of a very sure model.
PROBABILITIES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99)
SMALLEST_TAIL = 0.002


def roundest(low: float, high: float, near: float | None = None) -> float:
    """The number with the fewest digits from `low` to `high`; of several, the one closest to `near`."""
    near = (low + high) / 2 if near is None else near
    largest = int(np.ceil(np.log10(max(abs(low), abs(high), 1e-300))))
    for decimals in range(-largest, min(16 - largest, 300)):
        for halves in (1, 2):
            rounded = round(round(halves * float(near), decimals) / halves, decimals + 1)
            if low <= rounded <= high:
                return rounded + 0.0
    return near


def round_cutoffs(values: np.ndarray, weight: np.ndarray, *, probabilities: bool) -> list[float]:
    """Cut-offs near the quantiles. None of them sets apart only a few rows at either end."""
    order = np.argsort(values)
    values, below = values[order], np.r_[0, weight[order].cumsum() / weight.sum()]
    quantiles = values[below[1:].searchsorted(QUANTILES - 1e-9)]
    marks = np.unique(np.r_[values[0], quantiles, values[-1]])
    if len(marks) < len(QUANTILES):
        # With many ties, a cut-off between two values serves whichever way a tie would fall.
        spans = [(low + (high - low) / 20, high - (high - low) / 20, None) for low, high in pairwise(marks)]
    else:
        gaps = np.diff(marks)
        slack = np.minimum(gaps[:-1], gaps[1:]) / 2
        spans = list(zip(marks[1:-1] - slack, marks[1:-1] + slack, marks[1:-1], strict=True))
    cutoffs = np.unique([*(roundest(*span) for span in spans), *(PROBABILITIES if probabilities else ())])
    under, up_to = values.searchsorted(cutoffs), values.searchsorted(cutoffs, side="right")
    has_rows = np.minimum(under, len(values) - up_to) >= ANONYMOUS_ROWS
    has_weight = np.minimum(below[under], 1 - below[up_to]) >= SMALLEST_TAIL
    return list(cutoffs[has_rows & has_weight].tolist())
