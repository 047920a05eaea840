"""The columns of the tables. A missing number reads as None."""

from typing import NotRequired, TypedDict

from reportgen.plugin import Metric, table


@table("importance.features")
class Importance(TypedDict):
    """A feature or group."""

    feature: str
    ratio: Metric
    difference: Metric
    share: Metric
    group: bool
    unrealistic: float | None
    conditional_ratio: NotRequired[Metric]
    conditional_difference: NotRequired[Metric]
    reference_ratio: NotRequired[Metric]
    reference_difference: NotRequired[Metric]


@table("importance.twins")
class Correlated(TypedDict):
    """A member of a set of closely related features."""

    set: int
    feature: str
    alone: float
    together: Metric
