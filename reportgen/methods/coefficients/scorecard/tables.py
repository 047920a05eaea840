"""The columns of the scorecard's tables. A missing number reads as None."""

from typing import Literal, NotRequired, TypedDict

from reportgen.plugin import Metric, table


@table("coefficients.bins")
class Bin(TypedDict):
    """One of the model's own bins, on the audited rows and, as `reference_…`, in development.

    `effect` is what it adds to the linear predictor. `implied_points` is given where the model's own `points`
    disagree with that effect. `count`, `labelled` (those with an outcome) and `events` (those in the positive
    class) are plain numbers of rows; the rest is weighted. `woe` is ln(share of non-events / share of
    events), and is missing where either is 0. A regression has a `mean_outcome`, for a unit of any exposure.
    """

    feature: str
    band: str
    effect: float
    relativity: NotRequired[float]
    points: float | None
    implied_points: NotRequired[float]
    count: int | None
    share: float | None
    labelled: int | None
    events: int | None
    event_rate: NotRequired[Metric]
    mean_outcome: NotRequired[Metric]
    woe: float | None
    reference_count: int | None
    reference_share: float | None
    reference_labelled: int | None
    reference_events: int | None
    reference_event_rate: NotRequired[Metric]
    reference_mean_outcome: NotRequired[Metric]
    reference_woe: float | None


@table("coefficients.characteristics")
class Contribution(TypedDict):
    """An input's part in the mean score, in points or else on the link scale. Several inputs that share
    terms are named "a × b".

    The information value is on the model's `own_bins`, or else on standard bands. It leaves out the bins that
    lack events or non-events, which hold the share `left_out` of the rows with an outcome.
    """

    feature: str
    own_bins: bool
    mean: float | None
    reference_mean: float | None
    change: Metric
    information_value: Metric
    left_out: float | None
    reference_information_value: Metric
    reference_left_out: float | None


@table("coefficients.scorecard")
class Summary(TypedDict):
    """The scorecard as a whole, in one row.

    With two classes, the `event` is the positive one. Where the config does not say, `event_is_favourable` is
    missing.
    `points` says whose they are: the model's, or scaled here as the config states or by default. A score is
    the `base` plus the points of each bin and, unless it is `complete`, the other terms. Before any rounding
    it equals `offset + slope` times the linear predictor. Without points, `base` is the intercept.
    `cut_off` is the threshold as a score. Where points are rounded, the prediction that a score implies is up
    to `largest_gap` from the model's, and `other_side` rows fall on the wrong side of the cut-off.
    `off_scale` rows have a score that differs from their prediction by more than rounding explains.
    `equals_recorded` says whether every recorded value in `model.column` is that row's score, to a point.
    `tested_pairs` counts the pairs of bins whose order could be tested.
    """

    link: str
    event: str | None
    event_is_favourable: bool | None
    count: int
    labelled: int
    complete: bool
    development: Literal["reference", "model"] | None
    points: Literal["model", "stated", "default"] | None
    base: float
    offset: float
    slope: float
    threshold: float | None
    cut_off: float | None
    largest_gap: float | None
    other_side: int | None
    off_scale: int | None
    equals_recorded: bool | None
    mean: float
    reference_mean: float | None
    change: Metric
    example_prediction: float | None
    tested_pairs: int


@table("coefficients.example")
class Example(TypedDict):
    """One input of a made-up typical case, with its bin and points."""

    feature: str
    value: str
    band: str
    points: float


@table("coefficients.reversals")
class Reversal(TypedDict):
    """Two bins whose order the outcomes contradict. The model predicts more in `higher` than in `lower`, by
    `modelled` on the link scale. `observed` is that difference in the outcomes, other inputs being equal.
    `misfit` is the gap between the two; for a linear regression, in standard deviations of the outcome."""

    feature: str
    higher: str
    lower: str
    modelled: float
    observed: Metric
    misfit: float
