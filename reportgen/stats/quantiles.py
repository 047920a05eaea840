"""What a model of a quantile is judged by: the pinball loss, and how often outcomes breach the prediction."""

from dataclasses import dataclass, field, replace

import numpy as np

from reportgen.stats.clusters import clusters_at
from reportgen.stats.experience import ActualOverExpected, Experience

# An outcome that this share of the rows have is a point mass, as a claim amount of 0 is.
POINT_MASS = 0.05
# A prediction ties with a point mass if it is within this share of the outcomes' mean absolute deviation.
NEAR = 0.05


def pinball_losses(target: np.ndarray, predicted: np.ndarray, quantile: float) -> np.ndarray:
    """Each row's loss, as in scikit-learn's `mean_pinball_loss`. The arrays broadcast."""
    excess = target - predicted
    return np.asarray(np.maximum(quantile * excess, (quantile - 1) * excess))


def weighted_quantile(values: np.ndarray, weight: np.ndarray, quantile: float) -> float:
    """The constant with the lowest pinball loss."""
    return float(np.quantile(values, quantile, weights=weight, method="inverted_cdf"))


def tie_tolerance(target: np.ndarray) -> np.ndarray:
    """For each row, how near its outcome a prediction must be to count as equal to it.

    The true quantile of a count is a whole number, but a fitted model gives 2.98 or 3.02 for it. So a
    prediction ties with the nearest value that the outcome can take.
    """
    values, counts = np.unique(target[~np.isnan(target)], return_counts=True)
    if len(values) < 2:
        return np.zeros(len(target))
    step = 1.0 if (values % 1 == 0).all() else np.diff(values).min()
    deviation = np.average(np.abs(values - np.average(values, weights=counts)), weights=counts)
    common = values[counts >= max(POINT_MASS * counts.sum(), 2)]
    return np.asarray(np.maximum(step / 2, NEAR * deviation * np.isin(target, common)))


@dataclass(frozen=True, eq=False)
class Breaches(Experience):
    """Outcomes beyond a predicted quantile, as events: above the 90th percentile, or below the 10th.

    An outcome that ties with its prediction may count on either side, since a true quantile q of level p only
    promises P(Y < q) ≤ p ≤ P(Y ≤ q). In each group, as many ties count as bring the breaches nearest to the
    number expected. `actual` holds the breaches that are not ties.
    """

    tied: np.ndarray = field(kw_only=True)

    def take(self, rows: np.ndarray) -> "Breaches":
        parts = (self.actual[rows], self.expected[rows], self.weight[rows], clusters_at(self.cluster, rows))
        return Breaches(*parts, self.events, tied=self.tied[rows])

    def complement(self) -> "Breaches":
        return replace(self, actual=1 - self.actual - self.tied, expected=1 - self.expected)

    def by(self, codes: np.ndarray, groups: int) -> list[ActualOverExpected]:
        settled = self.settled(codes, groups)
        return Experience(settled, self.expected, self.weight, self.cluster, self.events).by(codes, groups)

    def settled(self, codes: np.ndarray, groups: int) -> np.ndarray:
        """Each row's part in the breaches: 0 or 1, and for a tie the fraction that its group needs."""
        lacking = np.bincount(codes, self.weight * (self.expected - self.actual), groups)
        ties = np.bincount(codes, self.weight * self.tied, groups)
        fraction = np.clip(np.divide(lacking, ties, out=np.zeros(groups), where=ties > 0), 0, 1)
        return np.asarray(self.actual + self.tied * fraction[codes])
