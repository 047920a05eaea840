"""The columns of the tables. A missing number reads as None."""

from typing import NotRequired, TypedDict

from reportgen.plugin import Counts, table


class Scores(TypedDict):
    count: int
    share: float
    loss: float
    baseline_loss: float
    ratio: float
    ratio_lower: float
    ratio_upper: float
    beyond_chance: bool
    worse_than_guess: bool
    accuracy: NotRequired[float | None]
    accuracy_lower: NotRequired[float | None]
    accuracy_upper: NotRequired[float | None]
    roc_auc: NotRequired[float | None]
    roc_auc_lower: NotRequired[float | None]
    roc_auc_upper: NotRequired[float | None]
    brier: NotRequired[float | None]
    brier_lower: NotRequired[float | None]
    brier_upper: NotRequired[float | None]
    mae: NotRequired[float | None]
    mae_lower: NotRequired[float | None]
    mae_upper: NotRequired[float | None]
    rmse: NotRequired[float | None]
    rmse_lower: NotRequired[float | None]
    rmse_upper: NotRequired[float | None]
    mean_error: NotRequired[float | None]
    mean_error_lower: NotRequired[float | None]
    mean_error_upper: NotRequired[float | None]
    pinball_loss: NotRequired[float | None]
    pinball_loss_lower: NotRequired[float | None]
    pinball_loss_upper: NotRequired[float | None]
    adjusted_coverage: NotRequired[float | None]
    adjusted_coverage_lower: NotRequired[float | None]
    adjusted_coverage_upper: NotRequired[float | None]


@table("segments.overall")
class Overall(Scores):
    """All rows."""


@table("segments.held_out")
class HeldOut(Scores):
    """The rows that the search did not see."""


@table("segments.named")
class Named(Scores):
    """A level or band of a column."""

    column: str
    segment: str
    small: bool


@table("segments.weakest")
class Weakest(Scores):
    """A segment that the search found."""

    segment: str
    feature_1: str
    feature_2: str | None


@table("segments.biased")
class Biased(TypedDict):
    """A segment whose outcomes differ from the predictions, measured on rows that the search did not see.

    `actual` and `expected` are means, per unit of any exposure; `ratio` is one over the other. For a model
    of a quantile they are the share of outcomes that breach the prediction, and the share allowed.
    """

    segment: str
    feature_1: str
    feature_2: str | None
    output: str
    share: float
    count: int
    actual: float
    expected: float
    ratio: float | None
    ratio_lower: float | None
    ratio_upper: float | None
    # Whether the bias is large for a segment of this size.
    large: bool
    # Whether some outcomes for the segment's rows that have none would remove the bias.
    blanks_could_explain: NotRequired[bool]


@table("segments.counts")
class MetricCounts(Counts):
    """The rows behind a metric."""
