"""What the model is, and what it is for."""

from dataclasses import dataclass

from reportgen.contract.table import Column, Table
from reportgen.results import Report

_SOURCES = {"stated": "Stated", "proven": "Proven", "open": "Open"}


@dataclass(frozen=True)
class ModelView:
    features: int
    # The classes besides that of the first output.
    other_classes: list[str]
    # Where low recorded values mean the chosen class: the threshold on the scale of those values.
    recorded_threshold: float | None
    assumption_table: Table
    has_open_assumption: bool


def build(report: Report) -> ModelView:
    model, recorded_threshold = report.model, None
    if model.get("reversed") and model["threshold"] is not None:
        recorded_threshold = (0 if model["scale"] == "score" else 1) - model["threshold"]
    assumed = {key for result in report.results.values() for key in result.assumed}
    # One that has no value, and on which no figure depends, assumes nothing.
    made = [each for each in report.assumptions if each.value is not None or each.key in assumed]
    assumptions = Table.of(
        made,
        Column("Assumption", lambda assumption: assumption.subject),
        Column("Source", lambda assumption: _SOURCES[assumption.source]),
        Column("Basis", lambda assumption: assumption.basis),
    )
    other_classes = [name for name in model["classes"] if name != model["outputs"][0]]
    has_open = any(assumption.source == "open" for assumption in made)
    return ModelView(len(report.features), other_classes, recorded_threshold, assumptions, has_open)
