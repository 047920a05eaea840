"""The columns of the tables. A missing number reads as None."""

from typing import Annotated, Any, TypedDict

from reportgen.plugin import Metric, table


@table("surrogate.nodes")
class Node(TypedDict):
    """A node of the tree."""

    node: int
    parent: int
    answer: str | None
    feature: str | None
    share: float
    output: str
    estimate: float


@table("surrogate.rules")
class Leaf(TypedDict):
    """A leaf of the tree."""

    node: int
    rule: str
    share: float
    output: str
    estimate: float


@table("surrogate.coefficients")
class LinearTerm(TypedDict):
    """A term of the formula."""

    feature: str | None
    term: str
    value: Any
    value_base: Any
    output: str
    coefficient: float
    effect: float


@table("surrogate.depths")
class Depth(TypedDict):
    """The fidelity of a tree of this depth."""

    depth: int
    leaves: int
    r2: Annotated[Metric, "lower", "upper"]


@table("surrogate.shapes")
class ShapePoint(TypedDict):
    """A point of a feature's shape in the additive surrogate, on the scale that `options.link` names."""

    feature: str
    output: str
    value: Any
    estimate: float


@table("surrogate.terms")
class AdditiveTerm(TypedDict):
    """A feature or pair of the additive surrogate, with its standard deviation over the rows."""

    feature_1: str
    feature_2: str | None
    strength: float
