"""The columns of the tables. A missing number reads as None."""

from typing import NotRequired, TypedDict

from reportgen.plugin import Counts, Metric, table


class Scores(TypedDict):
    count: int
    share: float
    loss: float
    baseline_loss: float
    ratio: Metric
    beyond_chance: bool
    worse_than_guess: bool
    accuracy: NotRequired[Metric]
    roc_auc: NotRequired[Metric]
    brier: NotRequired[Metric]
    pinball_loss: NotRequired[Metric]
    adjusted_coverage: NotRequired[Metric]
    mae: NotRequired[Metric]
    rmse: NotRequired[Metric]
    mean_error: NotRequired[Metric]


class _Level(TypedDict):
    column: str
    segment: str
    small: bool


class _Conditions(TypedDict):
    segment: str
    feature_1: str
    feature_2: str | None


@table("segments.overall")
class Overall(Scores):
    """All rows."""


@table("segments.held_out")
class HeldOut(Scores):
    """The rows that the search did not see."""


@table("segments.named")
class Named(_Level, Scores):
    """A category or band of a column."""


@table("segments.weakest")
class Weakest(_Conditions, Scores):
    """A segment that the search found."""


@table("segments.biased")
class Biased(_Conditions):
    """A segment whose outcomes differ from the predictions, measured on rows that the search did not see.

    `actual` and `expected` are means, per unit of any exposure; `ratio` is one over the other. For a
    quantile model they are the share of outcomes that breach the prediction, and the share expected.
    """

    output: str
    share: float
    count: int
    actual: float
    expected: float
    ratio: Metric
    # Whether the bias is large for a segment of this size.
    large: bool
    # Whether some outcomes for the segment's rows that have none would remove the bias.
    blanks_could_explain: bool


@table("segments.counts")
class MetricCounts(Counts):
    """The rows behind a metric."""
