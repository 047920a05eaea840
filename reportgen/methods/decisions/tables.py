"""The tables of the cut-off analysis."""

from typing import Literal, TypedDict

from reportgen.plugin import Counts, Metric, table


@table("decisions.thresholds")
class Cutoff(TypedDict):
    """A cut-off, in the terms of `model.threshold`; a model that gives only labels has one row, without any.
    `accepted` and `accepted_share` count the rows without an outcome too. The errors and the net benefit are
    those of choosing the positive class. `named` marks a cut-off that the config lists."""

    threshold: float | None
    in_use: bool
    named: bool
    best: bool
    accepted: int
    accepted_share: Metric
    accepted_event_rate: Metric
    false_positives: int | None
    false_negatives: int | None
    false_positive_rate: Metric
    false_negative_rate: Metric
    precision: float | None
    accuracy: float | None
    net_benefit: Metric
    net_benefit_all: Metric
    expected_cost: Metric


@table("decisions.challenger")
class ChallengerPoint(TypedDict):
    """A point on the challenger's strategy curve."""

    accepted_share: float
    accepted_event_rate: float | None


@table("decisions.swaps")
class SwapSet(TypedDict):
    """The rows that the same models accept, and the bad outcomes among the `count` that have one."""

    accepted_by: Literal["both", "model", "challenger", "neither"]
    rows: int
    share: float
    count: int
    bad: int | None
    bad_rate: Metric


@table("decisions.swap_total")
class SwapTotal(TypedDict):
    """The one row has the share that both models accept, and what `backtest.swapped_share` and
    `backtest.swap_gain` measure."""

    accepted_share: float
    swapped_share: Metric
    swap_gain: Metric


@table("decisions.swap_groups")
class SwapGroup(TypedDict):
    """A group of `fairness.groups`: how many only the challenger accepts (`swapped_in`), how many only the
    model accepts, and the `change` in the group's acceptance rate."""

    attribute: str
    group: str
    rows: int
    swapped_in: int
    swapped_out: int
    change: Metric
    beyond_chance: bool


@table("decisions.swap_features")
class SwapFeature(TypedDict):
    """A range or level of a feature that sets the two swapped sets apart, with its share of each."""

    feature: str
    band: str
    swapped_in: float
    swapped_out: float


@table("decisions.counts")
class MetricCounts(Counts):
    """The rows behind a metric."""
