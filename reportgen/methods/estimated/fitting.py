"""A generalised additive model of each row's class or loss, with the uncertainty of its coefficients."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from reportgen.stats.clusters import Clusters, cluster_sums
from reportgen.stats.corrections import FREE, Regression
from reportgen.stats.losses import Loss

# The standard deviation of a curve's coefficients on the link scale, before the data has a say.
PRIOR_SPREAD = 0.15
ROUNDS = 3


@dataclass(frozen=True, eq=False)
class Fit:
    loss: Loss
    offset: np.ndarray
    coefficients: np.ndarray
    covariance: np.ndarray
    # No row is predicted far beyond these, on the link scale.
    limits: tuple[float, float]
    # The variance, on the link scale, of an effect that the rows of a cluster share.
    cluster_variance: float
    # For a loss: its variance as a multiple of its mean, and as a multiple of that mean's square.
    dispersions: tuple[float, float]

    @classmethod
    def of(cls, loss: Loss, design: np.ndarray, groups: np.ndarray) -> Self:
        """Each curve is shrunk by as much as the evidence for it suggests (MacKay 1992), so that an input
        which adds nothing to the prediction costs little precision."""
        offset, shrunk = loss.link(loss.constant()), groups >= 0
        variances, coefficients = np.full(groups.max() + 1, PRIOR_SPREAD**2), None
        for _ in range(ROUNDS):
            penalty = np.where(shrunk, 1 / variances[groups], FREE)
            regression = Regression(loss, offset.repeat(len(loss), axis=0), design, penalty)
            coefficients = regression.solve(start=coefficients)
            covariance = regression.covariance(coefficients)
            learnt = (1 - np.diag(covariance).reshape(coefficients.shape) * penalty).clip(0, 1)
            sizes, freedom = (
                np.bincount(groups[shrunk], part.sum(axis=0)[shrunk]) for part in (coefficients**2, learnt)
            )
            variances = (sizes + PRIOR_SPREAD**2) / (freedom + 1)
        assert coefficients is not None
        link, weight = regression.link(coefficients), loss.weight[:, None]
        expected = loss.predictions(link)
        residuals, slopes = loss.observed - expected, regression.derivatives(link)[1]
        # Without a cluster of two rows, nothing rules out that the rows of a cluster have one outcome.
        pairs = pair_sum(weight * slopes, loss.cluster)
        squares = float((weight * residuals**2).sum())
        shared = (
            pair_sum(weight * residuals, loss.cluster) / pairs
            if pairs > 1e-9 * (weight**2 * slopes**2).sum()
            else squares / (weight * slopes**2).sum()
        )
        dispersions = squares / (weight * expected).sum(), squares / (weight * expected**2).sum()
        limits = link.min() - 2, link.max() + 2
        return cls(loss, offset, coefficients, covariance, limits, max(shared, 0), dispersions)

    def predict(self, design: np.ndarray) -> np.ndarray:
        """(rows, outputs)."""
        link = self.offset + (design @ self.coefficients[:, :, None])[:, :, 0].T
        return self.loss.predictions(link.clip(*self.limits))

    def variance(self, design: np.ndarray, slopes: np.ndarray) -> float:
        """That of a figure, given its derivatives (rows, outputs) by each row's link (the delta method)."""
        gradient = (slopes.T[:, None] @ design).ravel()
        return max(float(gradient @ self.covariance @ gradient), 0.0)


def pair_sum(values: np.ndarray, cluster: Clusters) -> float:
    """The sum of the products of `values` (rows, outputs) over all pairs of rows that share a cluster."""
    return 0.0 if cluster is None else float((cluster_sums(values, cluster) ** 2).sum() - (values**2).sum())
