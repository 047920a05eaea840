"""How well the model performs."""

from dataclasses import dataclass
from typing import Literal

from reportgen.methods.performance import DEVIANCES, METRICS, OF_QUANTILES, purpose, view_charts, view_tables
from reportgen.methods.performance.level_evidence import has_ties
from reportgen.methods.performance.tables import ClassScores, Level, NegativeOutcomes, Reconciliation
from reportgen.plugin import Chart, Grid, Report, Table, frame, rows
from reportgen.plugin.wording import percentile

# Among the leading measures, these are set beside the reference's only in the appendix.
MINOR = ("calibration_error", "mean_error", "brier", "ks", "mae")
Opening = Literal["coverage", "totals", "errors", "ranking", "accuracy"]


@dataclass(frozen=True)
class Scores:
    """What the rows with an outcome show. `measured` has the value of each measure in the tables."""

    measured: dict[str, float | None]
    opening: Opening
    percentile: str | None
    lacks_threshold: bool
    levels: list[Level]
    rare_negative_level: Level | None
    has_challenger: bool
    # The name and the label of the measure by which the challenger is judged.
    main_measure: str
    main_label: str
    leads_with_accuracy: bool
    leading: Table
    others: Table
    # Whether the other metrics are needed on paper: a classifier's always, and a regression's as evidence.
    prints_others: bool
    leading_on_reference: Table
    all_on_reference: Table
    chart: Chart | None
    shows_points: bool


@dataclass(frozen=True)
class Classes:
    """A classifier's evidence. `negative` and `false_positive_rate` are for a model of two classes."""

    positive: ClassScores
    negative: str
    false_positive_rate: float
    cut_offs_differ: bool
    curve_count: int
    confusion: Table | Chart
    largest: Table
    every: Table
    thresholds: Table
    prints_thresholds: bool
    levels: Table


@dataclass(frozen=True)
class PerformanceView:
    reconciliation: Reconciliation | None
    recorded_gaps: Table
    negative_outcomes: NegativeOutcomes | None
    scores: Scores | None
    classes: Classes | None


def build(report: Report) -> PerformanceView:
    is_scored = purpose.has(report, "rows")
    return PerformanceView(
        reconciliation=next(iter(rows(report, Reconciliation, optional=True)), None),
        recorded_gaps=view_tables.recorded_gaps(report),
        negative_outcomes=next(iter(rows(report, NegativeOutcomes, optional=True)), None),
        scores=_scores(report) if is_scored else None,
        classes=_classes(report) if is_scored and report.model["task"] != "regression" else None,
    )


def _scores(report: Report) -> Scores:
    metrics, quantile = report.results["performance"].metrics, report.model["quantile"]
    names = [name for name in view_tables.SHOWN if purpose.has(report, name)]
    if quantile is not None and not has_ties(report):
        names.remove("adjusted_coverage")
    opening, preferred = _emphasis(report)
    judged = [name.split(".") for name in report.judged_metrics]
    # A metric that a rule judges is a main one, whatever the kind of model.
    preferred += tuple(parts[-1] for parts in judged if parts[0] == "performance")
    leading = [name for name in dict.fromkeys(preferred) if name in names]
    minor = (*MINOR, "balanced_accuracy") if "roc_auc" in names else MINOR
    major = [name for name in names if name in leading and name not in minor]
    chart = view_charts.residuals if report.model["task"] == "regression" else view_charts.curves
    has_challenger = any(name.startswith("challenger.") for name in metrics)
    main = purpose.main_metric(report, "challenger")
    others = [name for name in names if name not in leading]
    return Scores(
        measured={name: metrics[name].value for name in names},
        opening=opening,
        percentile=quantile and percentile(quantile),
        lacks_threshold=purpose.lacks_threshold(report),
        levels=rows(report, Level, optional=True),
        rare_negative_level=purpose.rare_negative_level(report),
        has_challenger=has_challenger,
        main_measure=main,
        main_label=METRICS[main].label.lower()
        if main in ("rmse", "pinball_loss", "balanced_accuracy")
        else METRICS[main].label,
        leads_with_accuracy="accuracy" in leading,
        leading=view_tables.measures(report, leading, has_challenger),
        others=view_tables.measures(report, others, has_challenger),
        prints_others=report.model["task"] != "regression"
        or _has_finding(report, "biased_predictions", "near_perfect"),
        leading_on_reference=view_tables.reference(report, major),
        all_on_reference=view_tables.reference(report, names),
        chart=chart(report),
        shows_points=view_charts.sample_of_rows(report) is not None,
    )


def _has_finding(report: Report, *codes: str) -> bool:
    return any(finding.code in codes for finding in report.findings)


def _emphasis(report: Report) -> tuple[Opening, tuple[str, ...]]:
    """What the opening sentence speaks of, and the measures for the section's own table."""
    if report.model["quantile"] is not None:
        return "coverage", OF_QUANTILES
    if purpose.predicts_counts(report):
        opening: Opening = "totals" if purpose.has(report, "actual_over_expected") else "errors"
        return opening, (*DEVIANCES, "lorenz_gini", "actual_over_expected")
    if report.model["task"] == "regression":
        return "errors", ("r2", "rmse", "mae", "actual_over_expected", "mean_error")
    # Accuracy rewards never choosing a rare class.
    opening = "ranking" if purpose.lacks_threshold(report) or purpose.rare_class(report) else "accuracy"
    by_ranking = purpose.lacks_threshold(report) or (opening == "ranking" and purpose.has(report, "roc_auc"))
    decisions = () if by_ranking else ("accuracy", "balanced_accuracy")
    return opening, (
        "roc_auc",
        "gini",
        "ks",
        *decisions,
        "actual_over_expected",
        "brier",
        "calibration_error",
    )


def _classes(report: Report) -> Classes:
    classes, is_binary = rows(report, ClassScores), report.model["task"] == "binary"
    largest = [
        classes[at] for at in sorted(frame(report, ClassScores)["count"].nlargest(Grid.MOST_CLASSES).index)
    ]
    positive = next(row for row in classes if row["output"] == report.model["outputs"][0])
    negative = next(row for row in classes if row is not positive)
    cut_offs = {(report.config[role] or {}).get("threshold") or 0.5 for role in ("model", "challenger")}
    return Classes(
        positive=positive,
        negative=negative["output"],
        false_positive_rate=1 - (negative["recall"].value or 0),
        cut_offs_differ=is_binary and len(cut_offs) > 1,
        curve_count=len(view_charts.drawn_curves(report)),
        confusion=view_tables.confusion(report) if is_binary else view_charts.confusion(report, largest),
        largest=view_tables.classes(report, largest),
        every=view_tables.classes(report, classes),
        thresholds=view_tables.thresholds(report),
        prints_thresholds=_has_finding(report, "class_missed", "no_threshold")
        or report.results["performance"].options.get("thresholds") is not None,
        levels=view_tables.levels(report),
    )
