"""Accumulated local effects."""

from pydantic import Field

from reportgen.catalogue.declaration import MethodOptions, MetricInfo, Name, Pairs, Rows
from reportgen.limits import MAX_GRID, MAX_PAIR_GRID

TITLE = "Accumulated local effects (ALE)"


class Options(MethodOptions):
    """A feature's effect, from small changes to rows that really lie near each value."""

    features: list[Name] | None = None
    """The features to draw. Default: all."""
    pairs: Pairs = "auto"
    """Pairs of features for second-order effects. `auto` takes the three that interact most."""
    bins: int = Field(20, ge=1, le=MAX_GRID)
    """The number of bins for a numeric feature."""
    pair_bins: int = Field(10, ge=1, le=MAX_PAIR_GRID)
    """The number of bins for each numeric feature of a pair."""
    rows: Rows = 20_000
    """The rows to use, drawn at random."""


METRICS = {
    "range.FEATURE": MetricInfo("Range of the effect of {}", "The curve's highest point minus its lowest."),
}
