"""The columns of the tables. A missing number reads as None."""

from typing import TypedDict

from reportgen.plugin import Metric, table


@table("estimated.scores")
class Score(TypedDict):
    """A metric as estimated on the rows without outcomes, and as measured on the rows that it was learnt
    from. The interval of `estimated_change` leaves out the chance in the outcomes that are still to come."""

    metric: str
    estimated: Metric
    reference: Metric
    estimated_change: Metric


@table("estimated.trials")
class Trial(TypedDict):
    """The same estimate for audited rows that do have an outcome, beside what was measured on them. They are
    all such rows, or the `newest`. Outcomes that came `early`, within `data.outcome_window`, are listed only
    where they contradict the estimate."""

    metric: str
    newest: bool
    early: bool
    count: int
    estimated: Metric
    measured: float
    contradicts: bool


@table("estimated.extrapolation")
class Extrapolation(TypedDict):
    """The share of the rows without outcomes in which a feature has a value unlike any in the reference.
    A missing `feature` stands for the prediction."""

    feature: str | None
    share: float
