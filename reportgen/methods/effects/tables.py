"""The columns of the tables. A missing number reads as None."""

from typing import Any, NotRequired, TypedDict

from reportgen.contract.stored_table import Bounds
from reportgen.plugin import table


class _Curve(TypedDict):
    feature: str
    output: str


class _Point(TypedDict):
    feature: str
    output: str
    value: Any
    estimate: float
    lower: float
    upper: float
    step: float | None
    step_lower: float | None
    step_upper: float | None
    share: float


class _Cell(TypedDict):
    feature_1: str
    feature_2: str
    output: str
    value_1: Any
    value_2: Any
    estimate: float


@table("ale.curves")
class AlePoint(_Point):
    """A point of a curve. `count` is the rows in the bin that ends there."""

    count: int


@table("ale.features")
class AleFeature(_Curve):
    """A curve's size. `baseline` is the mean prediction, from which the curve is a change."""

    range: float
    strength: float
    baseline: float


@table("ale.surfaces")
class AleCell(_Cell):
    """A point of a pair's grid. `link_estimate` is on the scale that the result's `options.link` names."""

    count: float | None
    link_estimate: float


@table("pdp.curves")
class PdpPoint(_Point):
    """A point of a curve. With a log link, `relativity` is its height over that of the base value."""

    shape_margin: float
    unrealistic: float | None
    relativity: NotRequired[float]


@table("pdp.features")
class PdpFeature(_Curve):
    """A curve's size."""

    range: float
    strength: float
    largest_change: float
    unrealistic: float


@table("pdp.surfaces")
class PdpCell(_Cell, Bounds):
    """A point of a pair's grid, with the share of the rows that lie nearest to it."""

    share: float


@table("ice.curves", individuals=True)
class IcePoint(_Curve):
    """A point of one row's curve."""

    row: int
    value: Any
    estimate: float
    centred: float


@table("ice.features")
class IceFeature(_Curve):
    """How far a feature's curves disagree."""

    disagreement: float
    movement: float
    opposed: float


@table("ice.spread")
class IceSpread(_Curve):
    """A point, over all rows."""

    value: Any
    mean: float
    deviation: float
    centred_deviation: float
    share: float


@table("regions.splits")
class Region(TypedDict):
    """A region. `first_split` is the feature that parts the rows first, on the scale of `link`."""

    feature: str
    region: int
    rule: str
    share: float
    first_split: str
    link: str


@table("regions.curves")
class RegionPoint(_Curve, Bounds):
    """A point of a region's partial dependence, with the share of its rows that lie nearest."""

    region: int
    value: Any
    estimate: float
    share: float
