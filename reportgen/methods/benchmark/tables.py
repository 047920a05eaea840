"""The columns of the tables. A missing number reads as None."""

from typing import Literal, TypedDict

from reportgen.plugin import Metric, table


@table("benchmark.models")
class Compared(TypedDict):
    """The model or a benchmark, on the audited rows.

    `gain` is the share of the model's loss that it removes. `skill` is the share that it removes of the loss
    of the best constant prediction. `score` is the task's usual score, which the option `score` names.
    """

    model: Literal["model", "linear", "booster"]
    loss: float
    skill: Metric
    score: float | None
    gain: Metric


@table("benchmark.lead")
class Lead(TypedDict):
    """A feature whose effect the best benchmark captures better, with the share of the lead due to it."""

    feature: str
    share: float
