"""Diagnosis: which correction of the predictions would reduce the loss, and by how much."""

from pydantic import Field

from reportgen.plugin import Method, MethodOptions, MetricInfo, Name, PolicyInfo, Rows, View

# A gain matters from this share of the loss. Where the features explain little, as with claim frequencies, it
# also matters from a share of all that the corrected model gains over the naive baseline.
MATERIAL_GAIN, MATERIAL_SHARE_OF_SKILL = 0.03, 0.2
# Beyond a recalibration, this gain is grave.
GRAVE_GAIN = 0.1
# The calibration slope of a suspect segment is significantly under this share of the slope elsewhere.
SURELY_LESS = 0.75


class Options(MethodOptions):
    """Diagnosis: the gain from a recalibration, and from correcting one feature's effect or one segment."""

    features: list[Name] | None = Field(None, min_length=1)
    """The features to try corrections on. Default: all, except those that an `unused` rule names."""
    rows: Rows = 30_000
    """The most rows to use. A rare outcome keeps as many of its rows as fit in half of them."""


METRICS = {
    "gain": MetricInfo(
        "Loss reduction of the best correction",
        "The share of the model's loss that the best correction removes, on rows that it was not fitted on.",
        "lower",
        (-float("inf"), 1),
    ),
}

METHOD = Method(
    "diagnosis",
    "Diagnosis",
    f"{__name__}.compute:compute",
    Options,
    METRICS,
    needs_model=False,
    compared=False,
    after="segments",
    policy=PolicyInfo(could_run=lambda report: report.model["returns"] != "labels"),
    remedies=f"{__name__}.remedies:remedies",
    seconds=f"{__name__}.compute:seconds",
)
VIEW = View(
    "diagnosis",
    f"{__name__}.view:build",
    after="segments",
    clause_evidence={"diagnosis": ("diagnosis of the model’s errors", None)},
)
