"""Partial dependence, ICE, ALE and regions, which share one panel for each feature."""

from typing import Literal

from pydantic import Field

from reportgen.plugin import Method, MethodOptions, MetricInfo, Name, PolicyInfo, Rows, View

MAX_GRID = 1_000
MAX_PAIR_GRID = 100

Pairs = list[tuple[Name, Name]] | Literal["auto"]


class PdpOptions(MethodOptions):
    """Partial dependence (PDP): the average prediction with a feature set to one value in every row."""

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


class IceOptions(MethodOptions):
    """Individual conditional expectation (ICE): each row's prediction as one feature varies."""

    features: list[Name] | None = None
    """The features to draw. Default: all."""
    grid: int = Field(50, ge=2, le=MAX_GRID)
    """The most values to try for a numeric feature."""
    curves: Rows = 100
    """The curves to keep in the results, drawn at random."""
    rows: Rows = 5000
    """The rows on which the curves' disagreement is measured; never fewer than `curves`."""


class AleOptions(MethodOptions):
    """Accumulated local effects (ALE): a feature's effect, from small changes to the rows near each value."""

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


class RegionOptions(MethodOptions):
    """Regional effects: the segments in which a feature's effect differs, from the curves of `ice`."""

    features: list[Name] | None = None
    """The features whose effect to split. Default: the ten whose ICE curves disagree most, if they do."""
    max_depth: int = Field(2, ge=1, le=2)
    """The most conditions in a region's rule."""


PDP = Method(
    "pdp",
    "Partial dependence (PDP)",
    f"{__name__}.compute.pdp:compute",
    PdpOptions,
    {
        "range.FEATURE": MetricInfo(
            "Range of the partial dependence on {}", "The curve's highest point minus its lowest."
        ),
        "unrealistic.FEATURE": MetricInfo(
            "Unrealistic data behind the PDP of {}",
            "The share of the PDP's data points that combine values which hardly occur together.",
            "lower",
            (0, 1),
        ),
    },
    compared=False,
    after="benchmark",
    policy=PolicyInfo("effect curve (PDP)", trial=f"{__name__}.policy:pdp_trial"),
)
ICE = Method(
    "ice",
    "Individual conditional expectation (ICE)",
    f"{__name__}.compute.ice:compute",
    IceOptions,
    {
        "disagreement.FEATURE": MetricInfo(
            "Disagreement of the ICE curves of {}",
            "The share of the curves' movement that their average does not show: 0 where they are parallel.",
        ),
    },
    compared=False,
    after="pdp",
)
ALE = Method(
    "ale",
    "Accumulated local effects (ALE)",
    f"{__name__}.compute.ale:compute",
    AleOptions,
    {
        "range.FEATURE": MetricInfo("Range of the ALE of {}", "The curve's highest point minus its lowest."),
    },
    compared=False,
    after="ice",
    policy=PolicyInfo("effect curve (ALE)", independent_steps=True, trial=f"{__name__}.policy:ale_trial"),
)
REGIONS = Method(
    "regions",
    "Regional effects",
    f"{__name__}.compute.regions:compute",
    RegionOptions,
    {
        "explained.FEATURE": MetricInfo(
            "Disagreement explained by the regions of {}",
            "The share of the ICE curves' disagreement that the regions remove, held out; 0 without regions.",
            bounds=(0, 1),
        ),
    },
    compared=False,
    after="ale",
)
PANELS = View(
    "effects",
    f"{__name__}.view.panels:build",
    ("ale", "pdp", "ice", "regions"),
    after="importance",
    clause_evidence={
        "effects": ("feature effects", lambda report: any(map(report.ok, ("ale", "pdp", "ice"))))
    },
)
SURFACES = View("surfaces", f"{__name__}.view.surfaces:build", ("ale", "pdp"), after="interaction")
