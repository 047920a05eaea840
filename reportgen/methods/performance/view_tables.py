"""The tables of the section on performance, and of its appendix."""

from reportgen.methods.performance import METRICS, PERCENTAGES
from reportgen.methods.performance.purpose import lacks_threshold
from reportgen.methods.performance.tables import ClassScores, Confusion, Level, RecordedGap, Threshold
from reportgen.plugin import COUNT, PERCENT, Cell, Column, NumberFormat, Report, Table, Text, rows
from reportgen.plugin.wording import distinct_texts, quoted

# The metrics that the tables can show, in their order.
SHOWN = (
    *("actual_over_expected", "tweedie_deviance", "poisson_deviance", "gamma_deviance", "lorenz_gini"),
    *("coverage", "adjusted_coverage", "breach_ratio", "pinball_loss", "d2_pinball"),
    *("rmse", "mae", "r2", "mape", "roc_auc", "gini", "ks", "average_precision"),
    *("accuracy", "balanced_accuracy", "precision", "recall", "specificity", "f1"),
    *("log_loss", "brier", "calibration_error", "mean_error"),
)
# How to read a metric whose scale its name does not give.
HINTS = {
    "actual_over_expected": "1 is ideal",
    "lorenz_gini": "0 is random",
    "breach_ratio": "1 is ideal",
    "d2_pinball": "1 is perfect",
    "r2": "1 is perfect",
    "roc_auc": "0.5 is random",
    "gini": "0 is random",
    "ks": "0 is random",
    "mean_error": "predicted minus actual",
}


def measures(report: Report, names: list[str], has_challenger: bool) -> Table:
    def label(name: str) -> list[str | Text]:
        hint = "lower is better" if METRICS[name].better == "lower" else HINTS.get(name)
        return [METRICS[name].label, Text(f"({hint})", "muted") if hint else ""]

    prefixes = ("", "baseline.", "over_baseline.", "challenger.", "over_challenger.")
    return Table.of(
        names,
        Column("Metric", label),
        _metrics(report, "Model", ""),
        _metrics(report, "Baseline", "baseline.", intervals=False),
        _metrics(report, "Challenger", "challenger.", intervals=False) if has_challenger else None,
        _metrics(report, "Model’s lead", "over_challenger.", is_gain=True) if has_challenger else None,
        row_evidence=lambda name: [f"performance.{prefix}{name}" for prefix in prefixes],
    )


def reference(report: Report, names: list[str]) -> Table:
    return Table.of(
        [name for name in names if f"performance.reference.{name}" in report.metrics],
        Column("Metric", lambda name: METRICS[name].label),
        _metrics(report, "Reference data", "reference."),
        _metrics(report, "Audited data", ""),
        _metrics(report, "Improvement", "over_reference.", is_gain=True),
        evidence=["overfit", "performance.reference", "performance.over_reference"],
        row_evidence=lambda name: [f"performance.reference.{name}", f"performance.over_reference.{name}"],
    )


def _metrics(
    report: Report, title: str, prefix: str, *, intervals: bool = True, is_gain: bool = False
) -> Column:
    """A column of the metrics with this prefix, each in the unit of its row's measure."""

    def cell(name: str) -> Cell:
        metric = report.metrics.get(f"performance.{prefix}{name}")
        # A gap between two probabilities or two percentages is in percentage points.
        is_gap = name in ("calibration_error", "mean_error") and report.model["task"] != "regression"
        style = NumberFormat("percent" if name in PERCENTAGES else "number", signed=is_gain)
        if is_gap or (is_gain and name in PERCENTAGES):
            style = NumberFormat("points", signed=is_gain)
        return Cell.of(metric if intervals or metric is None else metric.value, format=style)

    return Column(title, cell)


def confusion(report: Report) -> Table:
    counts = {(row["actual"], row["predicted"]): row["count"] for row in rows(report, Confusion)}

    def predicted(name: str) -> Column:
        title = f"Predicted {quoted(report.class_name(name))}"
        return Column(title, lambda row: counts[row["output"], name], COUNT)

    return Table.of(
        rows(report, ClassScores),
        Column("True class", lambda row: report.class_name(row["output"])),
        *map(predicted, report.model["classes"]),
        Column("All", "count", COUNT),
        Column("Recall", lambda row: row["recall"].value, PERCENT),
        evidence=["performance.classes", "performance.confusion"],
    )


def classes(report: Report, shown: list[ClassScores]) -> Table:
    return Table.of(
        shown,
        Column("Class", lambda row: report.class_name(row["output"])),
        Column(report.unit.heading, "count", COUNT),
        Column("Precision", "precision", PERCENT),
        Column("Recall", "recall", PERCENT),
        Column("F1", lambda row: row["f1"].value, NumberFormat(decimals=3)),
        Column("ROC AUC", "roc_auc", NumberFormat(decimals=3)),
        evidence=["performance.classes"],
    )


def levels(report: Report) -> Table:
    return Table.of(
        rows(report, Level, optional=True) if report.model["task"] == "multiclass" else [],
        Column("Class", lambda row: report.class_name(row["output"])),
        Column("Actual", "actual", COUNT),
        Column("Expected", "expected"),
        Column("A/E ratio", "ratio"),
        evidence=["performance.levels", "performance.actual_over_expected"],
    )


def thresholds(report: Report) -> Table:
    """For a run without the cut-off analysis, which otherwise shows these figures."""
    stored = [] if report.ok("decisions") else rows(report, Threshold, optional=True)
    if report.model["reversed"]:
        # In the recorded values' own terms: 1 minus a probability, or a score with its sign changed.
        for row in stored:
            row["threshold"] = ("performance.calibration" in report.tables) - row["threshold"]
    cuts = [row["threshold"] for row in stored]
    texts = dict(zip(cuts, distinct_texts(cuts, digits=6), strict=True))

    def threshold(row: Threshold) -> Cell:
        mark = Text("(in use)", "strong") if row["in_use"] and not lacks_threshold(report) else ""
        return Cell.of(row["threshold"], mark, shown_as=texts[row["threshold"]])

    return Table.of(
        stored,
        Column("Threshold", threshold),
        Column("Predicted positive", "count", COUNT),
        Column(f"Share of {report.unit.many}", "selection_rate", PERCENT),
        Column("Precision", "precision", PERCENT),
        Column("Recall", "true_positive_rate", PERCENT),
        Column("False positive rate", "false_positive_rate", PERCENT),
        Column("Accuracy", "accuracy", PERCENT),
        evidence=["performance.thresholds"],
    )


def recorded_gaps(report: Report) -> Table:
    return Table.of(
        rows(report, RecordedGap, optional=True),
        Column("Position", lambda row: row["row"] + 1, COUNT),
        Column("Recorded", "recorded", NumberFormat(digits=5)),
        Column("Model", "predicted", NumberFormat(digits=5)),
    )
