"""The columns of the tables. Predictions are probabilities, scores or amounts, and never log-odds."""

from typing import Annotated, NotRequired, TypedDict

from reportgen.plugin import Counts, Metric, table


@table("robustness.probes")
class Probe(TypedDict):
    """A feature that was given a probe: "noise", "sweep", "blank" or "range"."""

    probe: str
    feature: str
    refused: bool


@table("robustness.noise")
class Noise(TypedDict):
    """How far noise on one feature alone moves predictions, as a share of their spread."""

    feature: str
    movement: float
    # The median over the rows whose value changed. A tree's steps move few of them, and ripples all.
    typical: float


@table("robustness.bumps")
class Bump(TypedDict):
    """A narrow range whose predictions lie `height` above both its neighbours, or below them."""

    feature: str
    output: str
    start: float
    end: float
    height: float
    # The height over the predictions' spread.
    size: float
    # The rows in the range; and, of those with a target, the two means and the test that they agree.
    count: int
    predicted: float | None
    observed: float | None
    p_value: float | None
    # Where the model is miscalibrated outside the range too: `predicted` and `height` after allowing for
    # that. The test is then of the recalibrated predictions.
    recalibrated: NotRequired[float | None]
    recalibrated_height: NotRequired[float | None]


@table("robustness.sweeps")
class SweepPoint(TypedDict):
    """A point of the fine sweep, for the features that have a bump."""

    feature: str
    output: str
    value: float
    estimate: float


class _Outside(TypedDict):
    feature: str
    output: str
    estimate: float
    # The range that `estimate` is held against, and how far outside it that lies: 0 within it.
    lowest: float
    highest: float
    excess: float
    size: float


@table("robustness.blanks")
class Blank(_Outside):
    """The mean prediction with a feature missing, against those at its observed values."""

    beyond_chance: bool
    # The mean prediction at the feature's typical value: the median of its curve over the audited rows.
    typical: NotRequired[float]
    # `estimate` less that, over the predictions' spread; 0 if it lies within the curve's quartiles.
    shift: NotRequired[float]


@table("robustness.beyond")
class Beyond(_Outside):
    """The median prediction a `step` of a feature's range past one `side` of it: "below" or "above"."""

    side: str
    step: float


@table("robustness.scenarios")
class Scenario(TypedDict):
    """The mean prediction in a scenario, for all rows or for a group."""

    scenario: str
    attribute: str | None
    group: str | None
    output: str
    count: int
    before: float
    estimate: Annotated[Metric, "lower", "upper"]
    # The shares of rows put in this output's class, and of those whose decision changes.
    chosen_before: float | None
    chosen: float | None
    changed: float | None


@table("robustness.counts")
class MetricCounts(Counts):
    """Why a scenario's metric has no value."""
