"""The columns of the tables. A missing number reads as None."""

from typing import Annotated, Any, NotRequired, TypedDict

from reportgen.plugin import Metric, table

_Estimate = Annotated[Metric, "lower", "upper"]


class _Curve(TypedDict):
    feature: str
    output: str


class _Cell(TypedDict):
    feature_1: str
    feature_2: str
    output: str
    value_1: Any
    value_2: Any


@table("ale.curves")
class AlePoint(_Curve):
    """A point of a curve. `count` is the rows in the bin that ends there."""

    value: Any
    estimate: _Estimate
    count: int
    step: Metric
    share: float


@table("ale.features")
class AleFeature(_Curve):
    """A curve's size. `baseline` is the mean prediction, from which the curve is a change."""

    range: float
    strength: float
    baseline: float


@table("ale.surfaces")
class AleCell(_Cell):
    """A point of a pair's grid. `link_estimate` is on the scale that the result's `options.link` names."""

    estimate: float
    count: float | None
    link_estimate: float


@table("pdp.curves")
class PdpPoint(_Curve):
    """A point of a curve. With a log link, `relativity` is its height over that of the base value."""

    value: Any
    estimate: _Estimate
    step: Metric
    share: float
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
class PdpCell(_Cell):
    """A point of a pair's grid, with the share of the rows that lie nearest to it."""

    estimate: _Estimate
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
class RegionPoint(TypedDict):
    """A point of a region's partial dependence, with the share of its rows that lie nearest."""

    feature: str
    region: int
    output: str
    value: Any
    estimate: _Estimate
    share: float
