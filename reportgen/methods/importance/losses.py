"""The losses by which importance is measured, as one term for each row."""

import numpy as np

from reportgen.plugin import Dataset, Model, NotApplicable
from reportgen.stats.deviance import POISSON, unit_deviance
from reportgen.stats.scores import Scored, row_losses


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
    if loss == "poisson_deviance":
        # The floor keeps one expectation of zero, or below, from making the loss infinite.
        return unit_deviance(target[:, None], np.maximum(predictions[..., 0], np.finfo(float).eps), POISSON)
    if loss == "one_minus_auc":
        by_repeat = predictions.transpose(1, 0, 2)
        return np.column_stack([_ranking_terms(Scored.of(model, data, repeat)) for repeat in by_repeat])
    count, repeats, outputs = predictions.shape
    flat = Scored(model, target.repeat(repeats), predictions.reshape(-1, outputs), weight.repeat(repeats))
    return row_losses(flat, loss).reshape(count, repeats)


def _ranking_terms(scored: Scored) -> np.ndarray:
    """The AUC is no mean over rows, but its jackknife pseudo-values have the same mean and variance."""
    auc = scored.measure("roc_auc")
    if np.isnan(auc.value):
        raise NotApplicable("The known outcomes all belong to one class, so ROC AUC is undefined.")
    return np.asarray(1 - auc.value - auc.influence * scored.weight.sum() / scored.weight)
