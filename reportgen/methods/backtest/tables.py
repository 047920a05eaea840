"""The columns of the tables. A missing number reads as None; `actual` and `expected` are weighted sums."""

from typing import Literal, NotRequired, TypedDict

from reportgen.contract.stored_table import Bounds
from reportgen.plugin import Counts, table


class Totals(TypedDict):
    """The rows with an outcome, and their actual over expected with its 95% interval."""

    count: int
    actual: float | None
    expected: float | None
    ratio: float | None
    lower: float | None
    upper: float | None


class _Challenged(Totals):
    challenger_expected: NotRequired[float | None]
    challenger_ratio: NotRequired[float | None]
    challenger_lower: NotRequired[float | None]
    challenger_upper: NotRequired[float | None]


@table("backtest.calibration")
class Calibration(TypedDict):
    """The model or the challenger, for one output: its line of calibration, and its score in parts."""

    model: Literal["model", "challenger"]
    output: str
    link: Literal["logit", "log", "identity"]
    slope: float | None
    slope_lower: float | None
    slope_upper: float | None
    intercept: float | None
    intercept_lower: float | None
    intercept_upper: float | None
    score: float | None
    miscalibration: float | None
    discrimination: float | None
    uncertainty: float | None


@table("backtest.features")
class Band(_Challenged):
    """A band or level of a column. It `stands_out` if clearly off both 1 and the ratio of all the rows.
    One that is `too_small` to judge sets neither the column's highest ratio nor its lowest."""

    feature: str
    role: Literal["feature", "column", "group"]
    output: str
    band: str
    stands_out: bool
    too_small: NotRequired[bool]


@table("backtest.lift")
class LiftBand(Totals):
    """One of the bands of equal exposure, from the lowest predicted rate up."""

    band: int
    exposure: float


@table("backtest.double_lift")
class DoubleLiftBand(_Challenged):
    """One of the bands of equal exposure, by the challenger's prediction over the model's."""

    band: int
    exposure: float


@table("backtest.lorenz")
class LorenzPoint(TypedDict):
    """The share of the outcome that falls in a share of the exposure, from the lowest predicted rate up."""

    model: Literal["model", "challenger"]
    exposure_share: float
    outcome_share: float


@table("backtest.grades")
class Grade(Totals):
    """A grade, whose events are the rows of `options.bad_class`. `rows` and `share` count those without an
    outcome too. `above` names a riskier grade that has a lower observed rate, beyond chance. With cut-offs,
    `scores` is its range in words. `blanks_explain` marks an excess that blank outcomes could account for."""

    grade: str
    scores: NotRequired[str | None]
    rows: int
    share: float
    reference_share: float | None
    predicted: float | None
    observed: float | None
    observed_lower: float | None
    observed_upper: float | None
    p_value: float | None
    adjusted_p_value: float | None
    light: Literal["green", "amber", "red"] | None
    above: str | None
    blanks_explain: NotRequired[bool]


@table("backtest.periods")
class PeriodScores(Totals):
    """A period, for one output. `psi` is of the predictions, against the reference or the first period."""

    period: str
    output: str
    rows: int
    discrimination: float | None
    discrimination_lower: float | None
    discrimination_upper: float | None
    psi: float | None
    psi_lower: float | None
    psi_upper: float | None


@table("backtest.trend")
class Trend(Bounds):
    """A measure on the rows up to one date, and on those from another. It is `worse` if so beyond chance.
    `blanks_explain` marks a level whose decay the blank outcomes of the latest rows could account for."""

    measure: str
    output: str | None
    until: str
    since: str
    before: float
    after: float
    change: float
    worse: bool
    blanks_explain: NotRequired[bool]


@table("backtest.swaps")
class SwapSet(TypedDict):
    """The rows that the same models accept, and the bad outcomes among the `count` that have one."""

    accepted_by: Literal["both", "model", "challenger", "neither"]
    rows: int
    share: float
    count: int
    bad: int | None
    bad_rate: float | None
    bad_rate_lower: float | None
    bad_rate_upper: float | None


@table("backtest.counts")
class MetricCounts(Counts):
    """The rows behind a metric."""
