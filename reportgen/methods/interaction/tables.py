"""The columns of the tables. A missing number reads as None."""

from typing import TypedDict

from reportgen.plugin import table


class _Strength(TypedDict):
    output: str
    h2: float
    h2_lower: float
    h2_upper: float
    strength: float
    strength_lower: float
    strength_upper: float
    link_h2: float
    link_h2_lower: float
    link_h2_upper: float
    link_strength: float
    link_strength_lower: float
    link_strength_upper: float


@table("interaction.features")
class Feature(_Strength):
    """A feature against the rest."""

    feature: str


@table("interaction.pairs")
class Pair(_Strength):
    """A pair."""

    feature_1: str
    feature_2: str
