"""Drift."""

from pydantic import Field

from reportgen.plugin import (
    Method,
    MethodOptions,
    MetricInfo,
    Name,
    NumberFormat,
    PolicyInfo,
    Span,
    Tracking,
    Trend,
    View,
)

# The lending trade's customary marks for the population stability index.
MODERATE_PSI = 0.1
LARGE_PSI = 0.25
# The ratio of an outcome's rates, either way up, and the ROC AUC between the samples, that count as drift.
RATE_RATIO = 1.25
JOINT_AUC = 0.6


class Options(MethodOptions):
    """Drift of the features, the predictions and the target from `data.reference`."""

    features: list[Name] | None = Field(None, min_length=1)
    """The features to compare. Default: all."""
    bins: int = Field(10, ge=2, le=50)
    """The number of bands, of about equal size in the reference data, into which a numeric feature is cut
    for the PSI. A small sample gets fewer."""
    window: Span | None = None
    """Judge drift on the newest rows only, such as those of `1d` or `4w`, counted back from the newest
    `data.timestamp`. Default: all rows."""


METRICS = {
    "psi.FEATURE": MetricInfo(
        "Drift (PSI) of {}", "The population stability index against the reference; 0 is no change.", "lower"
    ),
    "prediction_psi": MetricInfo(
        "Drift (PSI) of the predictions",
        "The PSI of the prediction, probability or score; with over two classes, of the predicted class.",
        "lower",
    ),
    "target_psi": MetricInfo("Drift (PSI) of the target", "The PSI of the observed outcomes.", "lower"),
    "joint_auc": MetricInfo(
        "Multivariate drift (ROC AUC)",
        "How well a classifier tells held-out rows of the two samples apart, using the features that have "
        "not drifted individually; 0.5 is chance.",
        "lower",
    ),
    "loss_change": MetricInfo(
        "Change in loss from the reference data",
        "The mean loss on the audited rows, minus that on the reference. `drift.performance` names the loss.",
        "lower",
    ),
    "loss_change_from_mix": MetricInfo(
        "Change in loss due to covariate shift",
        "The loss on the reference data when it is reweighted to match the audited rows’ features, minus its "
        "unweighted loss.",
    ),
    "loss_change_from_relation": MetricInfo(
        "Change in loss due to concept drift",
        "The rest of the change. If the model was trained on the reference data, this includes overfitting.",
        "lower",
    ),
    "missing_change.FEATURE": MetricInfo(
        "Change in the share of missing values in {}",
        "The share of rows with no value, minus that in the reference.",
    ),
    "new_levels.FEATURE": MetricInfo(
        "Share of new categories in {}",
        "The share of rows with a category that the reference data lacks.",
        "lower",
    ),
}
METRICS |= MetricInfo.bounded(METRICS, "new_levels", "joint_auc")
METRICS |= MetricInfo.bounded(METRICS, "missing_change", lowest=-1)

METHOD = Method(
    "drift",
    "Drift",
    f"{__name__}.compute:compute",
    Options,
    METRICS,
    needs_model=False,
    after="fairness",
    policy=PolicyInfo(needs_reference=True),
    problems=f"{__name__}.window:problems",
    gaps=f"{__name__}.window:gaps",
    starter=f"{__name__}.starter:proposals",
    remedies=f"{__name__}.remedies:remedies",
    tracking=Tracking(
        of_inputs=("psi.",),
        trend=Trend(
            "Drift from the reference data (PSI)",
            "psi.",
            "PSI",
            NumberFormat(decimals=2),
            panels=7,
            overall=("prediction_psi",),
            heading="Largest PSI",
        ),
    ),
)
VIEW = View(
    "drift",
    f"{__name__}.view:build",
    after="fairness",
    headlines=f"{__name__}.view:headlines",
    clause_evidence={"drift": ("a comparison with reference data", None)},
)
