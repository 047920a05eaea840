"""The columns of the tables. A missing number reads as None."""

from typing import NotRequired, TypedDict

from reportgen.plugin import table


@table("importance.features")
class Importance(TypedDict):
    """A feature or group."""

    feature: str
    ratio: float | None
    ratio_lower: float | None
    ratio_upper: float | None
    difference: float
    difference_lower: float
    difference_upper: float
    share: float | None
    share_lower: float | None
    share_upper: float | None
    group: bool
    unrealistic: float | None
    conditional_ratio: NotRequired[float | None]
    conditional_ratio_lower: NotRequired[float | None]
    conditional_ratio_upper: NotRequired[float | None]
    conditional_difference: NotRequired[float | None]
    conditional_difference_lower: NotRequired[float | None]
    conditional_difference_upper: NotRequired[float | None]
    reference_ratio: NotRequired[float]
    reference_ratio_lower: NotRequired[float]
    reference_ratio_upper: NotRequired[float]
    reference_difference: NotRequired[float]
    reference_difference_lower: NotRequired[float]
    reference_difference_upper: NotRequired[float]


@table("importance.twins")
class Correlated(TypedDict):
    """A member of a set of closely related features."""

    set: int
    feature: str
    alone: float
    together: float
    together_lower: float
    together_upper: float
