"""The columns of the tables. A missing number reads as None."""

from typing import Annotated, Any, NotRequired, TypedDict

from reportgen.plugin import Measured, Metric, table


@table("shapley.features")
class MeanContribution(TypedDict):
    """A feature's mean contribution."""

    feature: str
    output: str
    mean_abs: Metric


@table("shapley.values", individuals=True)
class Contribution(TypedDict):
    """A contribution to a row of the summary."""

    row: int
    feature: str
    output: str
    value: Any
    contribution: Metric


@table("shapley.decisions", individuals=True)
class Decision(TypedDict):
    """A decision explained."""

    row: int
    id: str | None
    case: str
    output: str
    prediction: float
    base_value: float
    decision: str | None
    actual: Any
    direction: int


@table("shapley.decision_values", individuals=True)
class DecisionValue(Contribution):
    """A contribution to a decision. Where that is sampled, the `log_odds` one may be exact."""

    reason: int | None
    log_odds: NotRequired[float]
    log_odds_reason: NotRequired[int | None]


@table("shapley.reasons", individuals=True)
class Reason(TypedDict):
    """A reason for an unfavourable decision."""

    row: int
    id: str | None
    rank: int
    feature: str
    contribution: float
    value: Any
    text: str


@table("shapley.reason_counts")
class ReasonCount(TypedDict):
    """How many of the unfavourable decisions have a reason, and what share have it first."""

    text: str
    feature: str
    count: int
    share: float
    first_share: float


@table("shapley.group_reasons")
class GroupReason(TypedDict):
    """The shares of a group's `explained` refusals that have a reason first, and at all. They are None
    where they would single out a few people."""

    attribute: str
    group: str
    refusals: int
    explained: int
    text: str
    first_share: Metric
    share: Metric
    # "higher" and "lower" mark the attribute's firmest difference in `first_share`, if it is beyond chance.
    differs: str | None


@table("shapley.reason_outcomes")
class ReasonOutcomes(TypedDict):
    """How many unfavourable decisions have a feature as a reason; and how many of those rows have a value
    (a category, or one of ten bands) whose raw outcomes are significantly better than average."""

    feature: str
    count: int
    better: int


@table("shapley.gaps")
class GapPart(TypedDict):
    """A feature's part of the `gap`: a group's mean prediction less that of the reference group."""

    attribute: str
    group: str
    reference: str
    output: str
    gap: float
    feature: str
    contribution: Annotated[Measured, "lower", "upper"]
