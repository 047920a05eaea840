"""Metrics with the plain counts behind them, which the policy shows beside an inconclusive rule."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from reportgen.results import Metric


@dataclass
class CountedMetrics:
    metrics: dict[str, Metric] = field(default_factory=dict)
    counts: dict[str, str] = field(default_factory=dict)

    def add(self, name: str, metric: Metric, counts: str) -> Metric:
        self.metrics[name], self.counts[name] = metric, counts
        return metric

    def table(self) -> pd.DataFrame:
        return pd.DataFrame(self.counts.items(), columns=["metric", "counts"])


def weighting_note(weight: np.ndarray) -> list[str]:
    """Why a rate need not equal the counts beside it."""
    return ["Rates and means use the rows' weights; counts are plain rows."] if np.ptp(weight) > 0 else []
