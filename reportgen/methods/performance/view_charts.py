"""Curves, the confusion matrix and residuals."""

from dataclasses import replace

import pandas as pd

from reportgen.methods.performance.purpose import lacks_threshold, predicts_counts
from reportgen.methods.performance.tables import (
    ClassScores,
    Confusion,
    CoverageBand,
    ErrorBar,
    Residuals,
    Threshold,
)
from reportgen.plugin import (
    PERCENT,
    Axis,
    Chart,
    Grid,
    Guide,
    Individuals,
    NumberFormat,
    Panel,
    Report,
    Series,
    frame,
)

RATE = NumberFormat("percent", decimals=1)
DIAGONAL = Guide("diagonal")


def drawn_curves(report: Report) -> dict[str, pd.DataFrame]:
    """The points of the largest classes' curves, by class."""
    if (points := report.tables.get("performance.curves")) is None:
        return {}
    classes = frame(report, ClassScores)
    drawn = (
        classes[classes["output"].isin(points["output"])].nlargest(Series.MOST_DISTINCT, "count").sort_index()
    )
    return {name: points[points["output"] == name] for name in drawn["output"]}


def curves(report: Report) -> Chart | None:
    roc, precision, is_binary = [], [], report.model["task"] == "binary"
    for look, (output, points) in enumerate(drawn_curves(report).items()):
        name = "" if is_binary else report.class_name(output)
        roc.append(Series.of(name, points, "false_positive_rate", "true_positive_rate", look=look))
        precision.append(
            Series.of(name, points, "true_positive_rate", "precision", mark="steps", look=look, legend="")
        )
    if not roc:
        return None
    if is_binary and not lacks_threshold(report):
        in_use = frame(report, Threshold).query("in_use")
        name, dot = "Threshold in use", {"mark": "points", "look": 1, "legend": ""}
        roc.append(Series.of(name, in_use, "false_positive_rate", "true_positive_rate", **dot))
        precision.append(Series.of(name, in_use, "true_positive_rate", "precision", **dot))
    false_rate, true_rate, recall, precise = (
        Axis(title, RATE, includes=(0, 1))
        for title in ("False positive rate", "True positive rate", "Recall", "Precision")
    )
    panels = [
        Panel("ROC curve", false_rate, true_rate, roc, guides=[DIAGONAL]),
        Panel("Precision-recall curve", recall, precise, precision),
    ]
    if (bands := report.tables.get("performance.calibration")) is not None:
        # With several classes this is of whichever was chosen, so it takes no class's colour.
        colour = 0 if is_binary else "black"
        rates = Series.of("", bands, "predicted", "observed", mark="connected", look=colour)
        span = tuple(bands[["predicted", "observed_lower", "observed_upper"]].stack().agg(["min", "max"]))
        axes = Axis("Predicted probability", RATE, span), Axis("Observed rate", RATE, span)
        panels.append(Panel("Calibration curve", *axes, [rates], guides=[DIAGONAL]))
    return Chart(panels, ("performance.calibration", "performance.curves"))


def confusion(report: Report, classes: list[ClassScores]) -> Chart:
    outputs = [row["output"] for row in classes]
    shares = frame(report, Confusion).pivot(index="actual", columns="predicted", values="share")
    cells = shares.div(shares.sum(axis=1), axis=0).loc[outputs, outputs].to_numpy()
    names, share = list(map(report.class_name, outputs)), Axis("Share", NumberFormat("percent", 0), (0, 1))
    grid = Grid("", Axis("True class"), names, Axis("Predicted class"), names, share, cells, labelled=True)
    return Chart([grid], ("performance.confusion",), width=min(Chart.width, 2.2 + 0.7 * len(names)))


def sample_of_rows(report: Report) -> Individuals | None:
    # Single counts are mostly 0, and would crowd the bands' means into a line.
    points = None if predicts_counts(report) else report.tables.get("performance.points")
    return None if points is None else Individuals(points["predicted"], points["observed"])


def residuals(report: Report) -> Chart:
    """For a model of a quantile, its coverage takes the place of the means of its errors."""
    sample = sample_of_rows(report)
    prediction, target = Axis("Prediction"), Axis(report.label(report.model["outputs"][0]))
    scatter = Panel(
        "Observed against predicted", prediction, target, [], guides=[DIAGONAL], individuals=sample
    )
    if (quantile := report.model["quantile"]) is not None:
        covered = Series.of("", frame(report, CoverageBand), "predicted", "coverage", mark="connected")
        axis = Axis("Coverage", PERCENT)
        coverage = Panel("Coverage by prediction", prediction, axis, [covered], guides=[Guide(quantile)])
        panels = [scatter, coverage] if sample else [coverage]
        return Chart(panels, ("performance.calibration", "performance.coverage"))
    observed, errors = (
        Series.of("", frame(report, Residuals), "predicted", name, mark="connected")
        for name in ("observed", "mean_error")
    )
    error = Axis("Predicted minus observed")
    bars = Series.of("", frame(report, ErrorBar), "error", "share", mark="bars")
    panels = [
        replace(scatter, title="Calibration curve", series=[observed]),
        Panel("Mean error by prediction", prediction, error, [errors], guides=[Guide(0)]),
        Panel("Distribution of errors", error, Axis(f"Share of {report.unit.many}", PERCENT), [bars]),
    ]
    return Chart(panels, ("performance.calibration", "performance.residuals"))
