"""The columns of the tables. A missing number reads as None."""

from typing import TypedDict

from reportgen.plugin import Metric, table


class _Feature(TypedDict):
    feature: str


class _Pair(TypedDict):
    feature_1: str
    feature_2: str


class _Strength(TypedDict):
    output: str
    h2: Metric
    strength: Metric
    link_h2: Metric
    link_strength: Metric


@table("interaction.features")
class FeatureInteraction(_Feature, _Strength):
    """A feature against the rest."""


@table("interaction.pairs")
class PairInteraction(_Pair, _Strength):
    """A pair."""
