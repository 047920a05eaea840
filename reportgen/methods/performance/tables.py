"""The columns of the tables. A missing number reads as None."""

from typing import Annotated, NotRequired, TypedDict

from reportgen.plugin import Counts, Measured, Metric, table


class _Band(TypedDict):
    count: int
    predicted: float
    observed: Measured


@table("performance.classes")
class ClassScores(TypedDict):
    """A class."""

    output: str
    count: int
    share: float
    precision: Metric
    recall: Metric
    f1: Metric
    roc_auc: Metric


@table("performance.confusion")
class Confusion(TypedDict):
    """A cell of the confusion matrix."""

    actual: str
    predicted: str
    count: int
    share: float


@table("performance.curves")
class CurvePoint(TypedDict):
    """A point of the ROC and precision-recall curves."""

    output: str
    false_positive_rate: float
    true_positive_rate: float
    precision: float


@table("performance.calibration")
class Calibration(_Band):
    """A band of probabilities."""


@table("performance.thresholds")
class Threshold(TypedDict):
    """A decision threshold."""

    threshold: float
    in_use: bool
    count: int
    selection_rate: float
    precision: float
    true_positive_rate: float
    false_positive_rate: float
    accuracy: float


@table("performance.residuals")
class Residuals(_Band):
    """A band of predictions."""

    mean_error: Measured
    mae: float
    # The size of mean error that chance cannot explain.
    sure_error: float


@table("performance.errors")
class ErrorBar(TypedDict):
    """A bar of the errors' histogram."""

    error: float
    share: float


@table("performance.points", individuals=True)
class Point(TypedDict):
    """One row's prediction and outcome."""

    row: int
    predicted: float
    observed: float


@table("performance.levels")
class Level(TypedDict):
    """A class, or a regression's target, with the sums of its outcomes and of its predictions.

    For a quantile model they are the number of breaches, and the number that the quantile implies.
    """

    output: str
    count: int
    actual: float
    expected: float
    ratio: Annotated[Metric, "lower", "upper"]
    beyond_chance: bool
    # Whether some outcomes for the rows that have none would make the level right.
    blanks_could_explain: bool


@table("performance.completed_levels")
class CompletedLevel(Level):
    """The same, if the missing outcomes were all at their lowest; and then, at their highest."""


@table("performance.blanks")
class BlankOutcomes(TypedDict):
    """The rows that should have an outcome and have none, and what they could explain."""

    count: int
    # Whether they could close over half of the gaps between outcomes and predictions, band by band.
    could_explain_bands: bool
    lowest_mean_error: NotRequired[float]
    highest_mean_error: NotRequired[float]


@table("performance.negative_outcomes")
class NegativeOutcomes(TypedDict):
    """The negative outcomes of a count or an amount, or the few of any other target, and the first's cell."""

    count: int
    cell: str
    # Blank with `output.include_rows: false`.
    value: float | None
    # Whether the model is of counts or amounts, which should never be negative.
    of_counts: bool
    # Whether `performance.levels` counts them in its totals.
    in_level: bool


@table("performance.coverage")
class CoverageBand(TypedDict):
    """A band of the predictions of a quantile, with its coverage, allowing for ties."""

    count: int
    predicted: float
    coverage: Measured
    # The distance from the quantile that chance cannot explain.
    sure_gap: float


@table("performance.reconciliation")
class Reconciliation(TypedDict):
    """The rows with a recorded prediction, those of them that differ from the model's, and by how much."""

    count: int
    differing: int
    mean_gap: float
    mean_prediction: float


@table("performance.recorded_gaps", individuals=True)
class RecordedGap(TypedDict):
    """One of the rows whose recorded prediction differs most from the model's."""

    row: int
    recorded: float
    predicted: float


@table("performance.counts")
class MetricCounts(Counts):
    """The rows behind a metric."""
