"""Performance."""

import math

from pydantic import Field

from reportgen.catalogue.declaration import MethodOptions, MetricInfo, bounded

TITLE = "Performance"


class Options(MethodOptions):
    """How well the predictions match the target."""

    bins: int = Field(10, ge=2, le=50)
    """The bands of predictions, of about equal size, in which calibration and residuals are measured."""
    thresholds: list[float] | None = Field(None, max_length=50)
    """The rows of a binary model's threshold table, besides the one in use. Default: the score's deciles."""


_OF_CLASSES = "Of the positive class; with more than two classes, the mean over them."

METRICS = {
    "rows": MetricInfo("Rows scored", "The rows with a target and a weight above zero."),
    "rmse": MetricInfo("Root mean squared error", "An average error that stresses large misses.", "lower"),
    "mae": MetricInfo("Mean absolute error", "The average size of an error, in the target's unit.", "lower"),
    "r2": MetricInfo("R²", "The share of the target's variance that the predictions account for.", "higher"),
    "mape": MetricInfo(
        "Mean relative error", "The mean of |error| / |target|. Blank if any target is zero.", "lower"
    ),
    "mean_error": MetricInfo("Mean error", "The mean prediction or probability, minus the mean outcome."),
    "roc_auc": MetricInfo(
        "ROC AUC", f"The chance that a row of a class outscores a row outside it. {_OF_CLASSES}", "higher"
    ),
    "gini": MetricInfo("Gini coefficient", "Twice the ROC AUC, minus 1.", "higher"),
    "ks": MetricInfo(
        "KS statistic", "The widest gap between the two classes' score distributions.", "higher"
    ),
    "average_precision": MetricInfo(
        "Average precision", f"The area under the precision-recall curve. {_OF_CLASSES}", "higher"
    ),
    "log_loss": MetricInfo("Log loss", "The mean of −ln(probability given to the true class).", "lower"),
    "brier": MetricInfo(
        "Brier score", "The mean squared error of the probability; with more classes, summed.", "lower"
    ),
    "calibration_error": MetricInfo(
        "Calibration error", "The mean gap between stated probability and observed rate, by band.", "lower"
    ),
    "accuracy": MetricInfo("Accuracy", "The share of rows put in the right class.", "higher"),
    "balanced_accuracy": MetricInfo("Balanced accuracy", "The mean of the classes' recalls.", "higher"),
    "precision": MetricInfo(
        "Precision", f"The share of rows put in a class that belong there. {_OF_CLASSES}", "higher"
    ),
    "recall": MetricInfo("Recall", f"The share of a class's rows that are found. {_OF_CLASSES}", "higher"),
    "specificity": MetricInfo("Specificity", "The share of negative rows predicted negative.", "higher"),
    "f1": MetricInfo("F1 score", f"The harmonic mean of precision and recall. {_OF_CLASSES}", "higher"),
    "precision.CLASS": MetricInfo("Precision for {}", "Precision for one class.", "higher"),
    "recall.CLASS": MetricInfo("Recall for {}", "Recall for one class.", "higher"),
    "f1.CLASS": MetricInfo("F1 score for {}", "The F1 score for one class.", "higher"),
    "roc_auc.CLASS": MetricInfo("ROC AUC for {}", "The ROC AUC of one class against the rest.", "higher"),
}
METRICS |= bounded(
    METRICS,
    *("roc_auc", "ks", "average_precision", "calibration_error", "accuracy", "balanced_accuracy"),
    *("precision", "recall", "specificity", "f1"),
)
METRICS |= bounded(METRICS, "gini", lowest=-1)
METRICS |= bounded(METRICS, "r2", lowest=-math.inf)

COMPARED = ("rmse", "mae", "r2", "roc_auc", "log_loss", "brier", "accuracy", "balanced_accuracy")
_RIVALS = {
    "baseline": "always predicting the mean target, or the class shares",
    "challenger": "the challenger model",
}
METRICS |= {
    f"{role}.{name}": MetricInfo(f"{METRICS[name].label} of the {role}", f"`{name}` of {rival}.")
    for role, rival in _RIVALS.items()
    for name in COMPARED
} | {
    f"over_{role}.{name}": MetricInfo(
        f"Lead over the {role} ({METRICS[name].label})",
        f"By how much the model beats the {role} in `{name}`, on the same rows. Negative is worse.",
        "higher",
    )
    for role in _RIVALS
    for name in COMPARED
}


def main_metric(task: str) -> str:
    """The one figure by which the model is set against its rivals. Every model of the task has it."""
    return "rmse" if task == "regression" else "roc_auc"
