"""The columns of the tables. A missing number reads as None; `actual` and `expected` are weighted sums."""

from typing import Annotated, Literal, NotRequired, TypedDict

from reportgen.plugin import Counts, Measured, Metric, table

ChallengerRatio = Annotated[Metric, "challenger_lower", "challenger_upper"]


class Totals(TypedDict):
    """The rows with an outcome, and their actual-to-expected ratio with its 95% interval."""

    count: int
    actual: float | None
    expected: float | None
    ratio: Annotated[Metric, "lower", "upper"]


class _ColumnBand(TypedDict):
    feature: str
    role: Literal["feature", "column", "group"]
    output: str
    band: str


class _ExposureBand(TypedDict):
    band: int
    exposure: float


class _GradeSize(TypedDict):
    grade: str
    rows: int
    share: float
    reference_share: float | None


class _Period(TypedDict):
    period: str
    output: str


@table("backtest.calibration")
class Calibration(TypedDict):
    """The model or the challenger, for one output: its line of calibration, and its score in parts."""

    model: Literal["model", "challenger"]
    output: str
    link: Literal["logit", "log", "identity"]
    slope: Metric
    intercept: Metric
    score: float | None
    miscalibration: float | None
    discrimination: float | None
    uncertainty: float | None


@table("backtest.features")
class Band(_ColumnBand, Totals):
    """A band or category of a column. It `stands_out` if its ratio differs significantly from both 1 and the
    overall ratio. A band that is `too_small` to judge sets neither the highest ratio nor the lowest."""

    too_small: bool
    challenger_expected: NotRequired[float | None]
    challenger_ratio: NotRequired[ChallengerRatio]
    stands_out: bool


@table("backtest.lift")
class LiftBand(_ExposureBand, Totals):
    """One of the bands of equal exposure, from the lowest predicted rate up."""


@table("backtest.double_lift")
class DoubleLiftBand(_ExposureBand, Totals):
    """One of the bands of equal exposure, by the challenger's prediction over the model's."""

    challenger_expected: float | None
    challenger_ratio: ChallengerRatio


@table("backtest.lorenz")
class LorenzPoint(TypedDict):
    """The share of the outcome that falls in a share of the exposure, from the lowest predicted rate up."""

    exposure_share: float
    outcome_share: float
    model: Literal["model", "challenger"]


@table("backtest.grades")
class Grade(_GradeSize, Totals):
    """A grade, whose events are the rows of `options.bad_class`. `rows` and `share` count those without an
    outcome too. `above` names a riskier grade that has a significantly lower observed rate. With cut-offs,
    `scores` is its range in words. `blanks_explain` marks an excess that missing outcomes could explain."""

    predicted: float | None
    observed: Metric
    p_value: float | None
    adjusted_p_value: float | None
    light: Literal["green", "amber", "red"] | None
    above: str | None
    blanks_explain: bool
    scores: NotRequired[str | None]


@table("backtest.periods")
class PeriodScores(_Period, Totals):
    """A period, for one output. `psi` is of the predictions, against the reference or the first period."""

    rows: int
    discrimination: Metric
    psi: Metric


@table("backtest.trend")
class Trend(TypedDict):
    """A measure on the rows up to one date, and on those from another. `worse` marks a significant decay.
    `blanks_explain` marks a growing bias that the missing outcomes of the latest rows could explain."""

    measure: str
    output: str | None
    before: float
    after: float
    change: Annotated[Measured, "lower", "upper"]
    worse: bool
    until: str
    since: str
    blanks_explain: bool


@table("backtest.swaps")
class SwapSet(TypedDict):
    """The same as `decisions.swaps`."""

    accepted_by: Literal["both", "model", "challenger", "neither"]
    rows: int
    share: float
    count: int
    bad: int | None
    bad_rate: Metric


@table("backtest.counts")
class MetricCounts(Counts):
    """The rows behind a metric."""
