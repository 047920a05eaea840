"""Individual conditional expectation."""

from pydantic import Field

from reportgen.catalogue.declaration import MethodOptions, MetricInfo, Name, Rows
from reportgen.limits import MAX_GRID

TITLE = "Individual curves (ICE)"


class Options(MethodOptions):
    """The prediction for single rows as one feature varies."""

    features: list[Name] | None = None
    """The features to draw. Default: all."""
    grid: int = Field(50, ge=2, le=MAX_GRID)
    """The most values to try for a numeric feature."""
    curves: Rows = 100
    """The curves to keep in the results, drawn at random."""
    rows: Rows = 5000
    """The rows on which the curves' disagreement is measured; never fewer than `curves`."""


METRICS = {
    "disagreement.FEATURE": MetricInfo(
        "Disagreement of the individual curves of {}",
        "The share of the curves' movement that their average does not show: 0 where they are parallel.",
    ),
}
