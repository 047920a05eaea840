"""Corrections that are added to a model's predictions on its link scale: a ridge GLM with an offset.

A design is (outputs, rows, terms), and coefficients are (outputs, terms). Where one set of coefficients is
`shared` by the outputs, they are (1, terms).
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag
from scipy.special import expit

from reportgen.stats.clusters import cluster_sums
from reportgen.stats.intervals import design_effect
from reportgen.stats.losses import Loss
from reportgen.stats.scores import Scored

# Ridge penalties. A penalty of 1 is a prior whose standard deviation is 1 on a log or logit scale, and that
# of the residuals on the identity scale. `FREE` only keeps a coefficient finite.
FREE, SHRUNK = 1e-3, 2.0
MOST_STEPS, MOST_HALVINGS = 40, 20
# Newton's method stops when a step would add less than this to the log-likelihood.
TOLERANCE = 0.01
# The pinball loss is smoothed over this share of the residuals' spread, so that it has a second derivative.
SMOOTHING = 0.05
CALIBRATION_KNOTS = 6


@dataclass(frozen=True, eq=False)
class Regression:
    """The problem of finding the coefficients for which `offset + design @ coefficients` has least loss."""

    loss: Loss
    offset: np.ndarray
    design: np.ndarray
    # One for each term.
    penalty: np.ndarray
    shared: bool = False

    def link(self, coefficients: np.ndarray) -> np.ndarray:
        return np.asarray(self.offset + (self.design @ coefficients[:, :, None])[:, :, 0].T)

    def solve(self, among: np.ndarray | None = None, start: np.ndarray | None = None) -> np.ndarray:
        """The coefficients, by Newton's method with step halving, from the rows where `among` holds."""
        weight = self._weight if among is None else self._weight * among
        shape = (1 if self.shared else len(self.design), self.design.shape[2])
        ridge = np.tile(self.penalty * self._penalty_unit, shape[0])

        def evaluated(flat: np.ndarray) -> tuple[np.ndarray, float]:
            link = self.link(flat.reshape(shape))
            return link, float(weight @ self._objective(link) + ridge @ flat**2 / 2)

        current = np.zeros(len(ridge)) if start is None else start.ravel()
        link, value = evaluated(current)
        for _ in range(MOST_STEPS):
            slopes, curvature = self.derivatives(link)
            gradient = self._pooled(((weight * slopes.T)[:, None] @ self.design)[:, 0]) + ridge * current
            step = np.linalg.solve(self._hessian(weight, curvature) + np.diag(ridge), gradient)
            # The last step is small enough to take untested.
            if gradient @ step / 2 < TOLERANCE * self._dispersion:
                return np.asarray(current - step).reshape(shape)
            for _ in range(MOST_HALVINGS):
                trial_link, trial_value = evaluated(current - step)
                if trial_value < value:
                    break
                step = step / 2
            else:
                break
            current, link, value = current - step, trial_link, trial_value
        return current.reshape(shape)

    def covariance(self, coefficients: np.ndarray) -> np.ndarray:
        """The sandwich estimate of the covariance of the flattened coefficients, by cluster."""
        slopes, curvature = self.derivatives(self.link(coefficients))
        ridge = np.tile(self.penalty * self._penalty_unit, len(coefficients))
        bread = np.linalg.inv(self._hessian(self._weight, curvature) + np.diag(ridge))
        scores = cluster_sums(self._by_row(self._weight[:, None] * slopes), self.loss.cluster)
        # The prior's own part keeps a band whose outcomes are all alike from looking certain.
        return np.asarray(bread @ (scores.T @ scores + np.diag(ridge * self._dispersion)) @ bread)

    def derivatives(self, link: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The first and the expected second derivative of each row's loss, as (rows, outputs).

        For several classes the second is the diagonal part only, to which `_hessian` adds the rest.
        """
        loss = self.loss
        if loss.family == "quantile":
            width, quantile = SMOOTHING * self._spread, loss.parameter
            below = expit((link - loss.observed) / width)
            damping = 0.1 * quantile * (1 - quantile) / self._spread
            return below - quantile, below * (1 - below) / width + damping
        expected = loss.predictions(link)
        if loss.family == "tweedie":
            factor = expected ** (1 - loss.parameter)
            return (expected - loss.observed) * factor, expected * factor
        if loss.family == "normal":
            return expected - loss.observed, np.ones_like(link)
        return expected - loss.observed, expected * (1 - expected) if loss.family == "binomial" else expected

    def _objective(self, link: np.ndarray) -> np.ndarray:
        if self.loss.family == "quantile":
            width, excess = SMOOTHING * self._spread, (self.loss.observed - link)[:, 0]
            return np.asarray(self.loss.parameter * excess + width * np.logaddexp(0, -excess / width))
        return self.loss.rows(link) / (1 if self.loss.link_name == "logit" else 2)

    def _hessian(self, weight: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        scaled = self.design * np.sqrt(weight * curvature.T)[:, :, None]
        blocks = [block.T @ block for block in scaled]
        hessian = np.sum(blocks, axis=0) if self.shared else block_diag(*blocks)
        if self.loss.family == "multinomial":
            mixed = self._by_row(np.sqrt(weight)[:, None] * curvature)
            hessian = hessian - mixed.T @ mixed
        return np.asarray(hessian)

    def _by_row(self, factors: np.ndarray) -> np.ndarray:
        """The design times `factors` (rows, outputs), as (rows, flattened coefficients)."""
        products = self.design.transpose(1, 0, 2) * factors[:, :, None]
        return np.asarray(products.sum(axis=1) if self.shared else products.reshape(len(factors), -1))

    def _pooled(self, by_output: np.ndarray) -> np.ndarray:
        return np.asarray(by_output.sum(axis=0) if self.shared else by_output.ravel())

    @cached_property
    def _weight(self) -> np.ndarray:
        return np.asarray(self.loss.weight / self.loss.weight.mean())

    @cached_property
    def _spread(self) -> float:
        """The residuals' mean absolute deviation. For a perfect model, a size that rounding stays under."""
        residuals = self.loss.observed - self.offset
        least = 1e-9 * float(np.abs(self.loss.observed).mean()) or 1e-9
        return max(float(np.abs(residuals - np.median(residuals)).mean()), least)

    @cached_property
    def _dispersion(self) -> float:
        """The fall in the objective that equals a gain of 1 in log-likelihood."""
        if self.loss.link_name == "logit":
            return 1.0
        if self.loss.link_name == "identity":
            return self._spread**2 if self.loss.family == "normal" else self._spread / 2
        # A model that is far out would overstate it, so a constant's deviance is an upper limit.
        deviances = self.loss.rows(self.offset), self.loss.rows(self.loss.link(self.loss.constant()))
        return max(min(float(self._weight @ rows) for rows in deviances) / len(self.loss), 1e-12)

    @cached_property
    def _penalty_unit(self) -> float:
        # Rows of one cluster that err alike say less than as many rows of their own would.
        slopes = self._weight[:, None] * self.derivatives(self.offset)[0]
        clustering = design_effect(slopes - slopes.mean(axis=0), self.loss.cluster)
        return clustering * self._dispersion / (self._spread**2 if self.loss.link_name == "identity" else 1)


def linear_spline(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """(rows, knots): the weights by which `numpy.interp` joins values at the knots. A blank has none."""
    return np.nan_to_num(np.stack([np.interp(values, knots, unit) for unit in np.eye(len(knots))], axis=1))


def standardised(link: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column less its mean and over its standard deviation, with those two. A constant one gives 0."""
    centre, scale = link.mean(axis=0), link.std(axis=0)
    scale = np.where(scale > 1e-9 * np.abs(link).max(axis=0), scale, np.inf)
    return (link - centre) / scale, centre, scale


def calibrated_link(loss: Loss, scores: np.ndarray) -> np.ndarray:
    """A classifier's scores (rows, outputs), which are no probabilities, as log-odds fitted to the outcomes.

    Scores that point the wrong way still do so.
    """
    scaled = standardised(scores)[0]
    design = np.stack([np.ones_like(scaled.T), scaled.T], axis=2)
    if loss.family == "binomial":
        knots = np.unique(np.quantile(scaled, np.linspace(0, 1, CALIBRATION_KNOTS)))
        design = np.concatenate([design, linear_spline(scaled[:, 0], knots)[None]], axis=2)
    penalty = np.r_[FREE, FREE, np.full(design.shape[2] - 2, SHRUNK)]
    regression = Regression(loss, np.zeros_like(scaled), design, penalty)
    link = regression.link(regression.solve())
    return link if (link * scaled).sum() >= 0 else 2 * link.mean(axis=0) - link


def as_predictions(loss: Loss, link: np.ndarray, scored: Scored) -> np.ndarray:
    """Values on the link scale as the model of `scored` would give them, for a unit of any exposure.

    A model of scores for two classes keeps its own scores, which are dealt out again in the new order.
    """
    if scored.model.task == "regression" or scored.model.gives_probabilities:
        return loss.predictions(link)
    if scored.model.task == "multiclass":
        return link
    ranks = np.argsort(np.argsort(link[:, 0], kind="stable"), kind="stable")
    return np.sort(scored.predictions, axis=0)[ranks]
