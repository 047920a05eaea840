"""How well a score puts one class above the rest."""

import numpy as np

from reportgen.stats.clusters import Clusters, clusters_at
from reportgen.stats.estimates import Estimate, hidden_variance
from reportgen.stats.intervals import effective_rows


class Ranking:
    """Rows gathered by distinct score, highest first. `truth`, `score` and `weight` have shape (rows,)."""

    def __init__(
        self, truth: np.ndarray, score: np.ndarray, weight: np.ndarray, cluster: Clusters = None
    ) -> None:
        self.truth, self.weight, self.cluster = truth, weight, cluster
        descending, self.rank = np.unique(-score, return_inverse=True)
        self.scores = -descending
        self.positives = np.bincount(self.rank, weight * truth)
        self.negatives = np.bincount(self.rank, weight * ~truth)
        self.rows = min(effective_rows(weight[side], clusters_at(cluster, side)) for side in (truth, ~truth))

    @property
    def has_both_classes(self) -> bool:
        return self.rows > 0

    def rates(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The true positive rate, false positive rate and precision of selecting down to each score."""
        found, mistaken = self.positives.cumsum(), self.negatives.cumsum()
        return found / found[-1], mistaken / mistaken[-1], found / (found + mistaken)

    def roc_auc(self) -> Estimate:
        """P(a positive outscores a negative), ties counting half; the variance is that of DeLong (1988)."""
        if not self.has_both_classes:
            return self._undefined()
        positives, negatives = self.positives.sum(), self.negatives.sum()
        true_rate, false_rate, _ = self.rates()
        negatives_below = 1 - false_rate + self.negatives / negatives / 2
        positives_above = true_rate - self.positives / positives / 2
        value = float((self.positives * negatives_below).sum() / positives)
        slope = np.where(
            self.truth,
            (negatives_below[self.rank] - value) / positives,
            (positives_above[self.rank] - value) / negatives,
        )
        return self._estimate(value, slope)

    def average_precision(self) -> Estimate:
        """Σ over scores of the step in recall times the precision there, as in scikit-learn."""
        if not self.has_both_classes:
            return self._undefined()
        precision = self.rates()[2]
        step = self.positives / self.positives.sum()
        value = float((step * precision).sum())
        # A row also moves the precision at every score at or below its own.
        reach = step / (self.positives + self.negatives).cumsum()
        gained, lost = (terms[::-1].cumsum()[::-1] for terms in (reach, reach * precision))
        own = (precision - value) / self.positives.sum()
        slope = self.truth * (own + gained)[self.rank] - lost[self.rank]
        return self._estimate(value, slope)

    def _estimate(self, value: float, slope: np.ndarray) -> Estimate:
        hidden = max(hidden_variance(self.weight[side]) for side in (self.truth, ~self.truth))
        return Estimate(value, self.weight * slope, "unit", self.rows, self.cluster, hidden)

    def _undefined(self) -> Estimate:
        return Estimate(np.nan, np.zeros(len(self.weight)), "unit", 0)
