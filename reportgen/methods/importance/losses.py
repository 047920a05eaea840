"""The losses by which importance is measured, as one term for each row."""

import numpy as np

from reportgen.plugin import Dataset, Model, NotApplicable
from reportgen.stats.deviance import POISSON, unit_deviance
from reportgen.stats.quantiles import pinball_losses
from reportgen.stats.scores import Scored


def suitable_losses(model: Model, data: Dataset) -> list[str]:
    """The losses that this kind of model has; the first is the default."""
    if model.task == "regression":
        usual = ["mse", "rmse", "mae"]
        if model.quantile is not None:
            return ["pinball_loss", *usual]
        if data.target is not None and (data.target < 0).any():
            return usual
        return [*usual, "poisson_deviance"] if data.exposure is None else ["poisson_deviance", *usual]
    if model.gives_probabilities:
        return ["log_loss", "brier", "error_rate", "one_minus_auc", "mse", "rmse", "mae"]
    return ["error_rate", "one_minus_auc"] if model.gives_labels else ["one_minus_auc", "error_rate"]


def loss_terms(loss: str, model: Model, data: Dataset, rows: slice, predictions: np.ndarray) -> np.ndarray:
    """Terms (rows, repeats) whose weighted mean is the loss of each repeat of (rows, repeats, outputs).

    The root of "rmse" is left to the caller. "one_minus_auc" needs all the rows at once.
    """
    assert data.target is not None
    target, weight = data.target[rows], data.weight[rows]
    if data.exposure is not None:
        predictions = predictions * data.exposure[rows, None, None]
    if loss == "pinball_loss":
        assert model.quantile is not None
        return pinball_losses(target[:, None], predictions[..., 0], model.quantile)
    if loss == "poisson_deviance":
        # The floor keeps one expectation of zero, or below, from making the loss infinite.
        return unit_deviance(target[:, None], np.maximum(predictions[..., 0], np.finfo(float).eps), POISSON)
    if loss == "one_minus_auc":
        repeats = predictions.transpose(1, 0, 2)
        return np.column_stack([_ranking_terms(Scored.of(model, data, repeat)) for repeat in repeats])
    if loss == "error_rate":
        return np.asarray(model.decide(predictions) != target[:, None], dtype=float)
    observed = Scored(model, target, predictions[:, 0], weight).observed[:, None]
    if loss == "log_loss":
        binary = model.task == "binary"
        given = np.where(observed, predictions, 1 - predictions if binary else 0).sum(axis=2)
        # scikit-learn's floor, which keeps one confident mistake from making the loss infinite.
        return np.asarray(-np.log(np.maximum(given, np.finfo(float).eps)))
    errors = predictions - observed
    return np.asarray((np.abs(errors) if loss == "mae" else errors**2).sum(axis=2))


def _ranking_terms(scored: Scored) -> np.ndarray:
    """The AUC is no mean over rows, but its jackknife pseudo-values have the same mean and variance."""
    auc = scored.measure("roc_auc")
    if np.isnan(auc.value):
        raise NotApplicable("The rows with a target all belong to one class, so they cannot be ranked.")
    return np.asarray(1 - auc.value - auc.influence * scored.weight.sum() / scored.weight)
