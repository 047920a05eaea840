"""Performance."""

import math
from dataclasses import replace

from pydantic import Field

from reportgen.plugin import Method, MethodOptions, MetricInfo, PolicyInfo, Tracking, View


class Options(MethodOptions):
    """How well the predictions match the target."""

    bins: int = Field(10, ge=2, le=50)
    """The number of bands of predictions, of about equal size, for calibration and residuals."""
    thresholds: list[float] | None = Field(None, max_length=50)
    """The decision thresholds to tabulate, in the terms of `model.threshold`. They are added to
    `decisions.thresholds` too. Default: the score's deciles."""
    tweedie_power: float | None = Field(None, gt=1, lt=2)
    """The power of a Tweedie deviance to measure. Default: 1.5, for amounts of which some are zero."""


_OF_CLASSES = "For the positive class; with more than two classes, the macro average."
_OF_RATES = "With an exposure, it is computed on the rates and weighted by exposure."

METRICS = {
    "rows": MetricInfo("{Rows} scored", "The number of rows with an outcome and a weight above zero."),
    "rmse": MetricInfo(
        "Root mean squared error", "RMSE: an average error that stresses large errors.", "lower"
    ),
    "mae": MetricInfo(
        "Mean absolute error", "MAE: the average size of an error, in the target's unit.", "lower"
    ),
    "r2": MetricInfo("R²", "The share of the target's variance that the predictions explain.", "higher"),
    "mape": MetricInfo(
        "Mean absolute percentage error",
        "MAPE: the mean of |error| / |target|, as a fraction. It is undefined if any target is zero.",
        "lower",
    ),
    "mean_error": MetricInfo("Mean error", "The mean prediction or probability, minus the mean outcome."),
    "actual_over_expected": MetricInfo(
        "Actual-to-expected ratio",
        "A/E: the sum of the outcomes over the sum of the predictions, for the positive class or a target "
        "that is never negative. A calibrated model has 1, and a model that underpredicts has more.",
        bounds=(0, math.inf),
    ),
    "poisson_deviance": MetricInfo(
        "Poisson deviance", "The mean deviance of the observed counts from the expected counts.", "lower"
    ),
    "gamma_deviance": MetricInfo(
        "Gamma deviance", f"The mean deviance, for amounts above zero. {_OF_RATES}", "lower"
    ),
    "tweedie_deviance": MetricInfo(
        "Tweedie deviance", f"The mean deviance at `tweedie_power`. {_OF_RATES}", "lower"
    ),
    "coverage": MetricInfo(
        "Coverage", "For a quantile model: the share of outcomes at or below their prediction."
    ),
    "adjusted_coverage": MetricInfo(
        "Coverage, allowing for ties",
        "The coverage, where an outcome that equals its prediction is counted on whichever side brings the "
        "share nearer to `model.quantile`. For a calibrated model it equals that quantile.",
    ),
    "breach_ratio": MetricInfo(
        "Breach ratio",
        "The number of outcomes above a predicted quantile (below it, for a quantile under 0.5), over the "
        "number that the quantile implies, allowing for ties. A calibrated model has 1.",
        bounds=(0, math.inf),
    ),
    "pinball_loss": MetricInfo(
        "Pinball loss",
        "For a model of the quantile q: the mean absolute error, weighted by q where the outcome is above "
        "the prediction and by 1 − q where it is below.",
        "lower",
    ),
    "d2_pinball": MetricInfo(
        "D² (pinball)", "The share of the naive baseline's pinball loss that the model removes.", "higher"
    ),
    "lorenz_gini": MetricInfo(
        "Gini index (Lorenz curve)",
        "How strongly the outcomes are concentrated in the exposure with the highest predicted rates. A "
        "random ranking has 0.",
        "higher",
    ),
    "roc_auc": MetricInfo(
        "ROC AUC",
        "The area under the ROC curve: the probability that a row of a class is scored higher than a row "
        f"outside it. {_OF_CLASSES}",
        "higher",
    ),
    "gini": MetricInfo("Gini coefficient", "Twice the ROC AUC, minus 1.", "higher"),
    "ks": MetricInfo(
        "KS statistic",
        "Kolmogorov–Smirnov: the largest gap between the two classes' cumulative score distributions.",
        "higher",
    ),
    "average_precision": MetricInfo(
        "Average precision", f"The area under the precision-recall curve. {_OF_CLASSES}", "higher"
    ),
    "log_loss": MetricInfo("Log loss", "The mean of −ln(probability given to the true class).", "lower"),
    "brier": MetricInfo(
        "Brier score",
        "The mean squared error of the probability; with more than two classes, summed over the classes.",
        "lower",
    ),
    "calibration_error": MetricInfo(
        "Calibration error",
        "The expected calibration error (ECE): the mean gap between predicted probability and observed rate, "
        "over bands of predictions.",
        "lower",
    ),
    "shrinkage": MetricInfo(
        "Shrinkage factor",
        "The slope of a linear regression of the outcomes on the predictions. Under 1, the predictions are "
        "too extreme.",
    ),
    "accuracy": MetricInfo("Accuracy", "The share of rows that are classified correctly.", "higher"),
    "balanced_accuracy": MetricInfo("Balanced accuracy", "The mean of the classes' recalls.", "higher"),
    "precision": MetricInfo(
        "Precision", f"The share of the predictions of a class that are correct. {_OF_CLASSES}", "higher"
    ),
    "recall": MetricInfo(
        "Recall",
        f"The true positive rate: the share of a class's rows that are classified correctly. {_OF_CLASSES}",
        "higher",
    ),
    "specificity": MetricInfo(
        "Specificity", "The true negative rate: the recall of the class that is not positive.", "higher"
    ),
    "f1": MetricInfo("F1 score", f"The harmonic mean of precision and recall. {_OF_CLASSES}", "higher"),
    "precision.CLASS": MetricInfo("Precision for {}", "Precision for one class.", "higher"),
    "recall.CLASS": MetricInfo("Recall for {}", "Recall for one class.", "higher"),
    "f1.CLASS": MetricInfo("F1 score for {}", "The F1 score for one class.", "higher"),
    "roc_auc.CLASS": MetricInfo("ROC AUC for {}", "The ROC AUC of one class against the rest.", "higher"),
    "actual_over_expected.CLASS": MetricInfo(
        "Actual-to-expected ratio for {}",
        "With more than two classes: the number of rows of a class, over the number that the model expects.",
    ),
}
METRICS |= MetricInfo.bounded(
    METRICS,
    *("roc_auc", "ks", "average_precision", "calibration_error", "accuracy", "balanced_accuracy"),
    *("precision", "recall", "specificity", "f1", "coverage", "adjusted_coverage"),
)
METRICS |= MetricInfo.bounded(METRICS, "gini", "lorenz_gini", lowest=-1)
METRICS |= MetricInfo.bounded(METRICS, "r2", "d2_pinball", lowest=-math.inf)

PERCENTAGES = (
    *("mape", "coverage", "adjusted_coverage"),
    *("accuracy", "balanced_accuracy", "precision", "recall", "specificity"),
)
OF_QUANTILES = ("coverage", "adjusted_coverage", "breach_ratio", "pinball_loss", "d2_pinball")
# Where several are measured, the first is the one that suits the target best.
DEVIANCES = ("tweedie_deviance", "poisson_deviance", "gamma_deviance")
COMPARED = (
    *("rmse", "mae", "r2", *DEVIANCES, "lorenz_gini", "pinball_loss", "d2_pinball"),
    *("roc_auc", "gini", "log_loss", "brier", "accuracy", "balanced_accuracy"),
)
SET_AGAINST_REFERENCE = (*COMPARED, "ks")
METRICS |= {
    f"reference.{name}": replace(
        info,
        label=f"{info.label} on the reference data",
        meaning=f"`{name}` on reference data that has outcomes.",
        better=None,
    )
    for name, info in METRICS.items()
} | {
    f"over_reference.{name}": MetricInfo(
        f"Improvement on the reference data ({METRICS[name].label})",
        f"How much better `{name}` is than on the reference data. Negative is worse. The interval allows for "
        "the sampling error of both.",
        "higher",
    )
    for name in SET_AGAINST_REFERENCE
}
_RIVALS = {
    "baseline": "the naive baseline: the target's mean or quantile, or the class shares",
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
METRICS |= {
    "challenger.actual_over_expected": MetricInfo(
        "Actual-to-expected ratio of the challenger", "`actual_over_expected` of the challenger model."
    ),
    "challenger.coverage": MetricInfo("Coverage of the challenger", "`coverage` of the challenger model."),
    "recorded_gap": MetricInfo(
        "Largest gap to the recorded predictions",
        "The largest gap in any row between `model.column` and the model's own prediction.",
        "lower",
    ),
}

# The reconciliation needs no outcome, and the reference's figures need none of the audited rows'.
_OF_OUTCOMES = tuple(
    name.replace("CLASS", "*") for name in METRICS if not name.startswith(("recorded_gap", "reference."))
)

METHOD = Method(
    "performance",
    "Performance",
    f"{__name__}.compute:compute",
    Options,
    METRICS,
    needs_model=False,
    after="data",
    policy=PolicyInfo(scores_outcomes=True),
    starter=f"{__name__}.starter:proposals",
    remarks={"blank_targets": f"{__name__}.blank_checks:effects_of_blanks"},
    outcome_metrics=_OF_OUTCOMES,
    gaps=f"{__name__}.recorded:gaps",
    tracking=Tracking(
        scores=("",),
        rivals=tuple(f"{lead}{rival}." for lead in ("", "over_") for rival in (*_RIVALS, "reference")),
        ratios=("actual_over_expected", "breach_ratio"),
        headlines=(
            "coverage",
            "pinball_loss",
            "roc_auc",
            "accuracy",
            "log_loss",
            "brier",
            "r2",
            "rmse",
            "mae",
        ),
        of_the_mean=("rmse", "mae", "r2", "mape"),
        decisions=("accuracy", "balanced_accuracy", "precision", "recall", "specificity", "f1"),
        lacks_threshold=f"{__name__}.purpose:lacks_threshold",
    ),
)
VIEW = View(
    "performance",
    f"{__name__}.view:build",
    after="data",
    headlines=f"{__name__}.headlines:headlines",
    clause_evidence={
        "performance": ("performance", None),
        "challenger": (
            "a challenger model",
            lambda report: any(name.startswith("performance.challenger.") for name in report.metrics),
        ),
        "reconciliation": (
            "a reconciliation of recorded scores with the model",
            lambda report: "performance.recorded_gap" in report.metrics,
        ),
    },
)
