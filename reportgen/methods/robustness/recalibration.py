"""Allowing for a model's overall miscalibration, so that a probe does not take it for a local fault."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize

from reportgen.plugin import Audit, Dataset
from reportgen.stats.losses import Loss, per_exposure
from reportgen.stats.scores import Scored

# Takes predictions whose last axis is the outputs, and gives them recalibrated.
Recalibration = Callable[[np.ndarray], np.ndarray]

FEWEST_FITTED_ROWS, MOST_FITTED_ROWS = 50, 5_000


def unchanged(predictions: np.ndarray) -> np.ndarray:
    return predictions


def recalibration(audit: Audit, data: Dataset, rows: np.ndarray) -> Recalibration:
    """A new level and slope on the link scale, fitted to the labelled rows at these positions.

    It is `unchanged` unless the fit lowers the loss beyond chance, so a calibrated model is judged as it is.
    """
    if len(rows) < FEWEST_FITTED_ROWS or (audit.model.classes and not audit.model.gives_probabilities):
        return unchanged
    if len(rows) > MOST_FITTED_ROWS:
        rows = audit.rng("recalibration").choice(rows, MOST_FITTED_ROWS, replace=False)
    scored = Scored.of(audit.model, data, audit.predictions(data)).take(rows)
    loss = Loss.of(scored)
    link = loss.link(per_exposure(scored))
    before, centre, spread = loss.rows(link), link.mean(axis=0), link.std()
    if not (spread > 0 and before.any()):
        return unchanged
    share = loss.weight / (loss.weight @ before)

    def moved(values: np.ndarray, parameters: np.ndarray) -> np.ndarray:
        """The parameters are the change in slope, and then each output's change in level."""
        return np.asarray(values + parameters[0] * (values - centre) + spread * parameters[1:])

    def objective(parameters: np.ndarray) -> tuple[float, np.ndarray]:
        after = moved(link, parameters)
        gradients = share[:, None] * _gradients(loss, after)
        gradient = np.r_[(gradients * (link - centre)).sum(), spread * gradients.sum(axis=0)]
        return float(share @ loss.rows(after)), gradient

    # A slope below 0 would turn a peak into a dip.
    bounds = [(-1, None)] + [(None, None)] * len(centre)
    fitted = minimize(objective, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x
    if not (loss.gain(before, loss.rows(moved(link, fitted))).lower or 0) > 0:
        return unchanged

    def recalibrated(predictions: np.ndarray) -> np.ndarray:
        flat = loss.link(predictions.reshape(-1, len(centre)))
        return loss.predictions(moved(flat, fitted)).reshape(predictions.shape)

    return recalibrated


def _gradients(loss: Loss, link: np.ndarray) -> np.ndarray:
    """The derivative of each row's loss by its predictions on the link scale."""
    predicted = loss.predictions(link)
    errors = predicted - loss.observed
    if loss.family == "quantile":
        return np.asarray((errors > 0) - loss.parameter)
    if loss.family == "tweedie":
        return np.asarray(2 * errors * predicted ** (1 - loss.parameter))
    return np.asarray(2 * errors if loss.family == "normal" else errors)
