"""Back-testing: outcomes against predictions by feature, grade and period."""

from collections.abc import Iterator
from typing import Annotated, Literal

from pydantic import Field

from reportgen.plugin import KeyPath, Method, MethodOptions, MetricInfo, Name, Report, Tracking, View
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
    "mean_error": "The mean error",
}


def ratio_name(report: Report) -> str:
    """For a model of a quantile, the ratio counts breaches, and is named for that."""
    return "Actual over expected" if report.model["quantile"] is None else "Breach ratio"


Period = Literal["day", "week", "month", "quarter", "year"]
FREQUENCIES: dict[Period, str] = {"day": "D", "week": "W", "month": "M", "quarter": "Q", "year": "Y"}
Stated = dict[
    Literal["roc_auc", "gini", "ks", "accuracy", "r2", "lorenz_gini"], Annotated[float, Field(le=1)]
]


def period_name(period: object) -> str:
    """A week is named by its Monday."""
    return str(period).partition("/")[0]


class Options(MethodOptions):
    """Outcomes against predictions by feature, grade and period."""

    period: Period | None = None
    """The periods into which `data.timestamp` is cut. Default: from the dates' span."""
    grade: Name | Annotated[list[float], Field(min_length=1, max_length=MOST_GRADES - 1)] | None = None
    """A binary model's grades: a column, in the order of `data.levels`, or the score's cut-offs. A score
    equal to a cut-off is in the grade above it or, with `model.positive_when: low`, below it."""
    master_scale: dict[Name, Annotated[float, Field(ge=0, le=1)]] = Field({}, max_length=MOST_GRADES)
    """Each grade's probability of the class that is not `model.favourable`, tested in place of the model's.
    With cut-offs, it names the grades from the lowest score up."""
    features: list[Name] | None = None
    """The features to give actual over expected by. Default: all."""
    columns: list[Name] = Field([], max_length=20)
    """Other columns to give it by, besides `segments.columns` and `fairness.groups`."""
    bands: int = Field(10, ge=2, le=50)
    """The bands into which a numeric feature, and the predictions, are cut."""
    development: Literal["held_out"] | Stated | None = None
    """What decay is measured from: `held_out` if the model was not fitted on the reference, or the held-out
    scores at development, as in `{roc_auc: 0.78}`."""
    acceptance_rate: float | None = Field(None, gt=0, lt=1)
    """The share that model and challenger both accept, for the swap sets. Default: the model's own or, with
    no threshold for a rare event, 80%."""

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
        "Calibration slope", "Of the outcome on the prediction. Under 1, the predictions are too extreme."
    ),
    "calibration_intercept": MetricInfo(
        "Calibration intercept", "The shift, in log-odds, logarithm or units, that would set the level right."
    ),
    "miscalibration": MetricInfo(
        "Miscalibration", f"What the best monotonic recalibration takes off {_SCORE}.", "lower"
    ),
    "discrimination": MetricInfo(
        "Discrimination", "By how much the recalibrated model's score beats a constant's.", "higher"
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
        "Highest actual over expected by {}",
        "Of any band or level of a feature, named column or group. A band of under 20 rows counts only if it "
        "has at least 5, and is off beyond chance.",
    ),
    "lowest_ratio.COLUMN": MetricInfo("Lowest actual over expected by {}", "Likewise the lowest."),
    "master_scale_ratio": MetricInfo(
        "Actual over expected by the master scale", "Of all the grades together."
    ),
    "red_grades": MetricInfo(
        "Number of red grades", "The grades whose Jeffreys p-value is under 0.01.", "lower"
    ),
    "amber_grades": MetricInfo(
        "Number of amber grades", "Those whose p-value is from 0.01 to 0.05.", "lower"
    ),
    "grade_p_value": MetricInfo(
        "Lowest adjusted p-value of a grade",
        "Of the exact binomial test, allowing for the number of grades and for clusters.",
        "higher",
    ),
    "grade_reversals": MetricInfo(
        "Grades out of order", "The grades with more events than a riskier grade, beyond chance.", "lower"
    ),
    "grade_concentration": MetricInfo(
        "Concentration of the grades", "The Herfindahl index: the sum of their squared shares.", "lower"
    ),
    "grade_psi": MetricInfo("PSI of the grades", "Of their shares, against the reference's.", "lower"),
    "latest_period_ratio": MetricInfo(
        "Actual over expected in the latest period",
        "In the last period that has enough outcomes to judge. One that has only just begun gives way to the "
        "period before it, if that is more surely off.",
    ),
    "highest_period_ratio": MetricInfo(
        "Highest actual over expected of a period", "Of any period that is large enough to judge."
    ),
    "lowest_period_ratio": MetricInfo(
        "Lowest actual over expected of a period", "Of any period that is large enough to judge."
    ),
    "discrimination_change": MetricInfo(
        "Change in discrimination over time",
        "ROC AUC, Gini or R² in the latest third of the rows, minus that in the earliest third.",
        "higher",
    ),
    "swapped_share": MetricInfo(
        "Share of decisions swapped", "The rows that only one of model and challenger accepts."
    ),
    "swap_gain": MetricInfo(
        "Gain from the swap",
        "The share of bad outcomes among the rows that the model accepts, minus that for the challenger.",
    ),
}
METRICS |= MetricInfo.bounded(METRICS, "grade_p_value", "grade_concentration", "swapped_share")

METHOD = Method(
    "backtest",
    "Back-test",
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
    tracking=Tracking(ratios=("calibration_slope",)),
)
VIEW = View(
    "backtest",
    f"{__name__}.view:build",
    after="performance",
    headlines=f"{__name__}.view:headlines",
    summary_lines=lambda report: 3 * any(report.tables.get("backtest.features", {}).get("stands_out", ())),
    clause_evidence={
        "backtest": ("actual over expected", None),
        "grades": ("a test of each grade", lambda report: len(report.tables.get("backtest.grades", ()))),
        "periods": ("results over time", lambda report: len(report.tables.get("backtest.periods", ()))),
    },
)
