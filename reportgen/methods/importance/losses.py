"""The losses by which importance is measured, as one term for each row."""

import numpy as np

from reportgen.errors import NotApplicable
from reportgen.methods.shared.scores import Scored
from reportgen.models.model import Model


def suitable_losses(model: Model) -> list[str]:
    """The losses that this kind of model has; the first is the default."""
    if model.task == "regression":
        return ["mse", "rmse", "mae"]
    if model.gives_probabilities:
        return ["log_loss", "brier", "error_rate", "one_minus_auc", "mse", "rmse", "mae"]
    return ["one_minus_auc", "error_rate"]


def loss_terms(
    loss: str, model: Model, target: np.ndarray, predictions: np.ndarray, weight: np.ndarray
) -> np.ndarray:
    """Terms (rows, repeats) whose weighted mean is the loss of each repeat of (rows, repeats, outputs).

    The root of "rmse" is left to the caller. "one_minus_auc" needs all the rows at once.
    """
    if loss == "one_minus_auc":
        repeats = predictions.transpose(1, 0, 2)
        return np.column_stack([_ranking_terms(Scored(model, target, repeat, weight)) for repeat in repeats])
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
