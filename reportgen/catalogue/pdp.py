"""Partial dependence."""

from pydantic import Field

from reportgen.catalogue.declaration import MethodOptions, MetricInfo, Name, Pairs, Rows, bounded
from reportgen.limits import MAX_GRID, MAX_PAIR_GRID

TITLE = "Partial dependence"


class Options(MethodOptions):
    """The average prediction when every row is given the same value of a feature."""

    features: list[Name] | None = None
    """The features to draw. Default: all."""
    pairs: Pairs = "auto"
    """Pairs of features to draw as surfaces. `auto` takes the three that interact most, on 1,000 rows."""
    grid: int = Field(50, ge=2, le=MAX_GRID)
    """The most values to try for a numeric feature."""
    pair_grid: int = Field(12, ge=2, le=MAX_PAIR_GRID)
    """The most values to try for each numeric feature of a pair."""
    rows: Rows = 5000
    """The rows to average over, drawn at random."""


METRICS = {
    "range.FEATURE": MetricInfo(
        "Range of the partial dependence on {}", "The curve's highest point minus its lowest."
    ),
    "unrealistic.FEATURE": MetricInfo(
        "Unrealistic rows behind the curve of {}",
        "The share of the rows made up for the curve that combine values as no real row does.",
        "lower",
    ),
}
METRICS |= bounded(METRICS, "unrealistic")
