"""Estimated performance: what is expected on the rows that have no outcome yet."""

import math

from reportgen.plugin import Method, MethodOptions, MetricInfo, PolicyInfo, Report, Rows, Tracking, View

# Fewer rows without outcomes are not worth an estimate, and fewer with outcomes cannot test one.
FEWEST_ROWS = 30


class Options(MethodOptions):
    """Performance as expected on the rows without outcomes, if only the inputs have changed."""

    rows: Rows = 50_000
    """The rows without outcomes that are used, drawn at random. Unless this is `all`, fewer are used where
    the classes are many. The intervals allow for the sampling."""
    reference_rows: Rows = 20_000
    """The rows with outcomes that it learns from, drawn at random. Rare outcomes are drawn more often."""


SHARES = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "precision": "precision",
    "recall": "recall",
    "specificity": "specificity",
}
SCORES = {"roc_auc": "ROC AUC", "average_precision": "average precision", **SHARES, "f1": "F1 score"}
LOSSES = {
    "log_loss": "log loss",
    "brier": "Brier score",
    "pinball_loss": "pinball loss",
    "mae": "mean absolute error",
    "rmse": "root mean squared error",
}
NAMES = SCORES | LOSSES
# The first of these that a model has is the one by which it is judged.
LEADING = ("roc_auc", "accuracy", "pinball_loss", "mae")

METRICS = {
    name: MetricInfo(
        f"Estimated {label}",
        f"`performance.{name}` as expected on the rows without outcomes, if only the inputs have changed.",
        "higher" if name in SCORES else "lower",
        (0, 1) if name in SCORES else (-math.inf, math.inf),
    )
    for name, label in NAMES.items()
}


def _could_run(report: Report) -> bool:
    """Whether outcomes are missing from the audited rows, and the reference has a column of them."""
    reference, unlabelled = report.data.options.get("reference"), report.data.metrics.get("unlabelled_rows")
    if not reference or report.config["data"]["target"] not in reference["columns"]:
        return False
    return unlabelled is None or (unlabelled.value or 0) >= FEWEST_ROWS


METHOD = Method(
    "estimated",
    "Estimated performance",
    f"{__name__}.compute:compute",
    Options,
    METRICS,
    needs_model=False,
    compared=False,
    after="performance",
    outcome_metrics=(),
    specialised=True,
    policy=PolicyInfo(
        needs_reference=True,
        could_run=_could_run,
        could_be_serious=lambda report: False,
        only_if_named="estimated",
        estimates="performance",
        caveat=f"{__name__}.checks:caveat",
    ),
    tracking=Tracking(estimates=LEADING),
    seconds=f"{__name__}.compute:seconds",
)
VIEW = View(
    "estimated",
    f"{__name__}.view:build",
    after="performance",
    headlines=f"{__name__}.view:headlines",
)
