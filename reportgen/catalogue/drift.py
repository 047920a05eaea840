"""Drift."""

from collections.abc import Mapping
from typing import Any

from pydantic import Field

from reportgen.catalogue.declaration import MethodOptions, MetricInfo, Name, bounded

TITLE = "Drift"

# The lending trade's customary marks for the population stability index.
MODERATE_PSI = 0.1
LARGE_PSI = 0.25


def has_shifted(row: Mapping[str, Any]) -> bool:
    """Whether a row of `drift.features` or `drift.outputs` shows a change that is both sizeable and real."""
    return bool(row["beyond_chance"] and row["psi"] >= MODERATE_PSI)


class Options(MethodOptions):
    """How far the data has moved from `data.reference`."""

    features: list[Name] | None = Field(None, min_length=1)
    """The features to compare. Default: all."""
    bins: int = Field(10, ge=2, le=50)
    """The bands, of about equal size in the reference, into which a number is cut. Small data gets fewer."""


METRICS = {
    "psi.FEATURE": MetricInfo(
        "Drift (PSI) of {}", "The population stability index against the reference; 0 is no change.", "lower"
    ),
    "prediction_psi": MetricInfo(
        "Drift (PSI) of the predictions",
        "The PSI of the prediction, probability or score; with more than two classes, of the class chosen.",
        "lower",
    ),
    "target_psi": MetricInfo("Drift (PSI) of the target", "The PSI of the true outcomes.", "lower"),
    "missing_change.FEATURE": MetricInfo(
        "Change in share missing of {}", "The share of rows with no value, minus that in the reference."
    ),
    "new_levels.FEATURE": MetricInfo(
        "Share of new levels in {}", "The share of rows with a level that the reference lacks.", "lower"
    ),
}
METRICS |= bounded(METRICS, "new_levels")
METRICS |= bounded(METRICS, "missing_change", lowest=-1)
