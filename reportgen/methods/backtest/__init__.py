"""Back-testing: outcomes against predictions by feature, grade and period."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import Field

from reportgen.plugin import (
    KeyPath,
    Method,
    MethodOptions,
    MetricInfo,
    Name,
    PolicyInfo,
    Report,
    Tracking,
    View,
)
from reportgen.plugin.wording import value_text

MOST_GRADES = 100
MOST_PERIODS = 1_000
# A grade's light turns amber, and then red, below these p-values.
AMBER, RED = 0.05, 0.01
# With fewer events expected in all, green lights show nothing.
FEWEST_EVENTS = 10
# A band or period with fewer outcomes is too small to judge, unless it is off beyond chance.
FEWEST_ROWS = 20
# What the table of grades calls the rows that have none.
NO_GRADE = value_text(None)

MEASURE_LABELS = {
    "roc_auc": "ROC AUC",
    "gini": "Gini",
    "lorenz_gini": "Gini",
    "ks": "KS",
    "r2": "R²",
    "d2_pinball": "D² (pinball)",
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "mean_error": "Mean error",
}


def ratio_name(report: Report) -> str:
    """For a model of a quantile, the ratio counts breaches, and is named for that."""
    return "A/E ratio" if report.model["quantile"] is None else "Breach ratio"


Period = Literal["day", "week", "month", "quarter", "year"]
FREQUENCIES: dict[Period, str] = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
Stated = dict[
    Literal["roc_auc", "gini", "ks", "accuracy", "r2", "lorenz_gini"], Annotated[float, Field(le=1)]
]


def period_name(period: object) -> str:
    """A week is named by its Monday."""
    return str(period).partition("/")[0]


class Options(MethodOptions):
    """Calibration and back-testing: outcomes against predictions by feature, grade and period."""

    period: Period | None = None
    """The periods into which `data.timestamp` is cut. Default: from the dates' span."""
    grade: Name | Annotated[list[float], Field(min_length=1, max_length=MOST_GRADES - 1)] | None = None
    """A binary model's grades: a column, in the order of `data.levels`, or the score's cut-offs. A score
    equal to a cut-off is in the grade above it or, with `model.positive_when: low`, below it."""
    master_scale: dict[Name, Annotated[float, Field(ge=0, le=1)]] = Field({}, max_length=MOST_GRADES)
    """Each grade's probability of the class that is not `model.favourable`, tested in place of the model's.
    With cut-offs, it names the grades from the lowest score up."""
    features: list[Name] | None = None
    """The features by which to break down the actual-to-expected ratio (A/E). Default: all."""
    columns: list[Name] = Field([], max_length=20)
    """Other columns by which to break it down, besides `segments.columns` and `fairness.groups`."""
    bands: int = Field(10, ge=2, le=50)
    """The number of bands into which a numeric feature, and the predictions, are cut."""
    development: Literal["held_out"] | Stated | None = None
    """The starting point for performance decay: `held_out` if the model was not fitted on the reference data,
    or the held-out scores at development, as in `{roc_auc: 0.78}`."""
    acceptance_rate: float | None = Field(None, gt=0, lt=1)
    """The same as `decisions.acceptance_rate`."""

    def named_columns(self) -> Iterator[tuple[KeyPath, str]]:
        if isinstance(self.grade, str):
            yield ("grade",), self.grade
        for index, name in enumerate(self.columns):
            yield ("columns", index), name

    def implied_task(self) -> Literal["binary"] | None:
        """Only a model of two classes has grades."""
        return "binary" if self.grade else None


_SCORE = "the Brier score, the Poisson deviance of counts, or the squared error"
_OF_EITHER_MODEL = {
    "calibration_slope": MetricInfo(
        "Calibration slope",
        "The slope of the outcome regressed on the prediction. Under 1, the predictions are too extreme.",
    ),
    "calibration_intercept": MetricInfo(
        "Calibration intercept",
        "Calibration-in-the-large: the shift, in log-odds, logarithms or the target's unit, that would "
        "remove the overall bias.",
    ),
    "miscalibration": MetricInfo(
        "Miscalibration", f"By how much the best monotonic recalibration lowers {_SCORE}.", "lower"
    ),
    "discrimination": MetricInfo(
        "Discrimination",
        "The resolution: by how much the recalibrated model's score beats that of a constant prediction.",
        "higher",
    ),
}
METRICS = {
    **_OF_EITHER_MODEL,
    "uncertainty": MetricInfo("Uncertainty", "The score of the best constant prediction."),
    **{
        f"challenger.{name}": MetricInfo(f"{info.label} of the challenger", f"`{name}` of the challenger.")
        for name, info in _OF_EITHER_MODEL.items()
    },
    "highest_ratio.COLUMN": MetricInfo(
        "Highest A/E ratio by {}",
        "The highest actual-to-expected ratio of any band or category of a feature, named column or "
        "protected attribute. A band of under 20 rows counts only if it has at least 5, and its ratio "
        "differs significantly from 1.",
    ),
    "lowest_ratio.COLUMN": MetricInfo("Lowest A/E ratio by {}", "The lowest ratio of the same bands."),
    "master_scale_ratio": MetricInfo(
        "A/E ratio on the master scale",
        "The events in all the grades together, over the number that the master scale predicts.",
    ),
    "red_grades": MetricInfo(
        "Number of red grades", "The number of grades whose Jeffreys p-value is under 0.01.", "lower"
    ),
    "amber_grades": MetricInfo(
        "Number of amber grades", "The number of grades whose Jeffreys p-value is from 0.01 to 0.05.", "lower"
    ),
    "grade_p_value": MetricInfo(
        "Lowest adjusted p-value of a grade",
        "The p-value of the exact binomial test, adjusted for the number of grades and for clusters.",
        "higher",
    ),
    "grade_reversals": MetricInfo(
        "Number of grades out of order",
        "The number of grades with a significantly higher event rate than a riskier grade.",
        "lower",
    ),
    "grade_concentration": MetricInfo(
        "Concentration of the grades", "The Herfindahl index: the sum of the grades' squared shares.", "lower"
    ),
    "grade_psi": MetricInfo(
        "PSI of the grades",
        "The population stability index of the grades' shares, against the reference data.",
        "lower",
    ),
    "latest_period_ratio": MetricInfo(
        "A/E ratio of the latest period",
        "The actual-to-expected ratio of the last period that has enough outcomes to judge. If that period "
        "has only just begun and the period before it shows a clearer bias, the earlier period is used.",
    ),
    "highest_period_ratio": MetricInfo(
        "Highest A/E ratio of a period", "The highest ratio of any period that is large enough to judge."
    ),
    "lowest_period_ratio": MetricInfo(
        "Lowest A/E ratio of a period", "The lowest ratio of any period that is large enough to judge."
    ),
    "discrimination_change": MetricInfo(
        "Change in discrimination over time",
        "ROC AUC, Gini or R² in the latest third of the rows, minus that in the earliest third.",
        "higher",
    ),
    "swapped_share": MetricInfo(
        "Share of decisions swapped", "The share of rows that only the model or only the challenger accepts."
    ),
    "swap_gain": MetricInfo(
        "Gain from the swap",
        "The bad rate among the rows that the model accepts, minus the bad rate among those that the "
        "challenger accepts.",
    ),
}
METRICS |= {
    name: replace(
        info, quantile_label=info.label.replace("A/E", "Breach" if info.label.startswith("A/E") else "breach")
    )
    for name, info in METRICS.items()
    if "A/E" in info.label
}
METRICS |= MetricInfo.bounded(METRICS, "grade_p_value", "grade_concentration", "swapped_share")

METHOD = Method(
    "backtest",
    "Calibration and back-testing",
    f"{__name__}.compute:compute",
    Options,
    METRICS,
    needs_model=False,
    problems=f"{__name__}.compute:problems",
    after="performance",
    starter=f"{__name__}.starter:proposals",
    outcome_metrics=tuple(
        name.replace("COLUMN", "*")
        for name in METRICS
        if name not in ("grade_concentration", "grade_psi", "swapped_share")
    ),
    gaps=f"{__name__}.gaps:gaps",
    policy=PolicyInfo(subject=f"{__name__}.policy:subject"),
    tracking=Tracking(ratios=("calibration_slope",)),
)
VIEW = View(
    "backtest",
    f"{__name__}.view:build",
    after="performance",
    headlines=f"{__name__}.view:headlines",
    summary_lines=lambda report: 3 * any(report.tables.get("backtest.features", {}).get("stands_out", ())),
    clause_evidence={
        "backtest": ("actual-to-expected ratios", None),
        "grades": ("a test of each grade", lambda report: len(report.tables.get("backtest.grades", ()))),
        "periods": ("results over time", lambda report: len(report.tables.get("backtest.periods", ()))),
    },
)
