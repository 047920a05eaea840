"""The tables of the section on performance, and of its appendix."""

from reportgen.methods.performance import METRICS, PERCENTAGES
from reportgen.methods.performance.purpose import lacks_threshold
from reportgen.methods.performance.tables import ClassScores, Confusion, Level, RecordedGap, Threshold
from reportgen.plugin import COUNT, PERCENT, Cell, Column, NumberFormat, Report, Table, Text, rows
from reportgen.plugin.wording import distinct_texts, quoted


def meanings(report: Report) -> dict[str, str]:
    """Each measure that the tables can show, in their order, with the words that explain it."""
    task, positive = report.model["task"], quoted(report.class_name(report.model["outputs"][0]))
    is_binary, side = task == "binary", "above" if (report.model["quantile"] or 1) >= 0.5 else "below"
    averaged = "" if is_binary else ", averaged over classes"
    choices, members = (
        (f"{positive} decisions", f"{positive} rows") if is_binary else ("choices of a class", "a class")
    )
    return {
        "actual_over_expected": "Best near 1; above it, the model predicts too little",
        "tweedie_deviance": "Error in the expected amounts, of which some are zero",
        "poisson_deviance": "Error in the expected counts",
        "gamma_deviance": "Error in the expected amounts, relative to their size",
        "lorenz_gini": "How well it ranks rows: 0 is chance",
        "coverage": "The share of outcomes at or below the prediction",
        "adjusted_coverage": "With ties counted on whichever side is nearer to the quantile",
        "breach_ratio": f"Outcomes {side} the prediction, over the number allowed; best near 1",
        "pinball_loss": "The average miss, weighted so that the true quantile scores best",
        "d2_pinball": "The share of the baseline’s pinball loss that it removes",
        "rmse": "An average error that stresses large misses",
        "mae": "The average size of a miss",
        "r2": "The share of variance accounted for; 1 is perfect",
        "mape": "The average miss, as a share of the true value",
        "roc_auc": "How well it ranks rows: 0.5 is chance, 1 is perfect",
        "gini": "ROC AUC on a scale from 0 to 1",
        "ks": "The widest gap between the two classes’ scores, from 0 to 1",
        "average_precision": f"Precision over all thresholds{averaged}",
        "accuracy": "The share of rows put in the right class",
        "balanced_accuracy": "Accuracy, with each class counting equally",
        "precision": f"The share of its {choices} that are right{averaged}",
        "recall": f"The share of {members} that it finds{averaged}",
        "specificity": "The share of the other class that it finds",
        "f1": f"A blend of precision and recall{averaged}",
        "log_loss": "Error in the probabilities, stressing sure mistakes",
        "brier": "The mean squared error of the probabilities",
        "calibration_error": "The usual gap between a stated probability and the observed rate",
        "mean_error": "How far predictions run high (+) or low (−) on average"
        if task == "regression"
        else "The mean probability, minus the observed rate",
    }


def measures(report: Report, names: list[str], has_challenger: bool) -> Table:
    def label(name: str) -> list[str | Text]:
        direction = " (lower is better)" if METRICS[name].better == "lower" else ""
        return [METRICS[name].label + direction, Text(meanings(report)[name], "muted", new_line=True)]

    prefixes = ("", "baseline.", "over_baseline.", "challenger.", "over_challenger.")
    return Table.of(
        names,
        Column("Measure", label),
        _metrics(report, "Model", ""),
        _metrics(report, "Baseline", "baseline.", intervals=False),
        _metrics(report, "Challenger", "challenger.", intervals=False) if has_challenger else None,
        _metrics(report, "Model’s lead", "over_challenger.", is_gain=True) if has_challenger else None,
        row_evidence=lambda name: [f"performance.{prefix}{name}" for prefix in prefixes],
    )


def reference(report: Report, names: list[str]) -> Table:
    return Table.of(
        [name for name in names if f"performance.reference.{name}" in report.metrics],
        Column("Measure", lambda name: METRICS[name].label),
        _metrics(report, "Reference", "reference."),
        _metrics(report, "Audited rows", ""),
        _metrics(report, "Gain", "over_reference.", is_gain=True),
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
        Column("Share right", lambda row: row["recall"].value, PERCENT),
        evidence=["performance.classes", "performance.confusion"],
    )


def classes(report: Report, shown: list[ClassScores]) -> Table:
    return Table.of(
        shown,
        Column("Class", lambda row: report.class_name(row["output"])),
        Column("Rows", "count", COUNT),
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
        Column("Ratio", "ratio"),
        evidence=["performance.levels", "performance.actual_over_expected"],
    )


def thresholds(report: Report) -> Table:
    stored = rows(report, Threshold, optional=True)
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
        Column("Rows chosen", "count", COUNT),
        Column("Share chosen", "selection_rate", PERCENT),
        Column("Precision", "precision", PERCENT),
        Column("Recall", "true_positive_rate", PERCENT),
        Column("False positive rate", "false_positive_rate", PERCENT),
        Column("Accuracy", "accuracy", PERCENT),
        evidence=["performance.thresholds"],
    )


def recorded_gaps(report: Report) -> Table:
    return Table.of(
        rows(report, RecordedGap, optional=True),
        Column("Row", lambda row: row["row"] + 1, COUNT),
        Column("Recorded", "recorded", NumberFormat(digits=5)),
        Column("Model", "predicted", NumberFormat(digits=5)),
    )
