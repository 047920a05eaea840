"""The level of the predictions: the A/E ratio, and how far blank outcomes could move it."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.performance.tables import BlankOutcomes, CompletedLevel, Level, NegativeOutcomes
from reportgen.plugin import Audit, Metric, frames
from reportgen.stats.bands import round_edges
from reportgen.stats.blanks import Blanks, lost_rows
from reportgen.stats.experience import ActualOverExpected
from reportgen.stats.scores import Scored

# A model's own level carries the error of its training sample, so chance gets a wide berth.
LEVEL_TAIL = 0.001
# Negative outcomes in up to this share of the rows are strays in a target that is otherwise never negative.
STRAY_SHARE = 0.02


def level_metrics(scored: Scored) -> dict[str, Metric]:
    model, totals = scored.model, _totals(scored)
    if model.task == "multiclass":
        return {f"actual_over_expected.{name}": total.metric() for name, total in totals.items()}
    name = "actual_over_expected" if model.quantile is None else "breach_ratio"
    return {name: totals[model.outputs[0]].metric()}


def level_tables(audit: Audit, scored: Scored, bins: int) -> dict[str, pd.DataFrame]:
    """The tables `levels` and, where they apply, `negative_outcomes`, `blanks` and `completed_levels`."""
    tables: dict[type, list[Any]] = {}
    judged, has_level = scored, scored.has_experience
    if scored.model.task == "regression" and scored.model.quantile is None:
        negative = scored.target < 0
        is_stray = negative.sum() <= max(STRAY_SHARE * len(scored), 1)
        if negative.any() and (is_stray or scored.looks_like_counts):
            # A wrong level must not go unseen for the sake of refunds among the claims. Many of them are a
            # part of the total, unless they are all one value, as a code for "unknown" is.
            is_net = not is_stray and np.ptp(scored.target[negative]) > 0 and _has_positive_totals(scored)
            judged = scored if is_net else scored.take(np.flatnonzero(~negative))
            tables[NegativeOutcomes] = [_negative_outcomes(audit, scored, in_level=bool(is_net))]
            has_level = is_net or judged.has_expectations
            judged = judged if has_level else scored
    totals = _totals(judged) if has_level else {}
    blanks = {}
    if len(lost_rows(audit.data)) and (scored.model.task == "regression" or totals):
        blanks = _blanks(audit, judged)
        tables[BlankOutcomes] = [_blank_summary(audit, judged, blanks, bins)]
    if totals:
        tables[Level] = [
            _level(scored, name, total, explained=name in blanks and blanks[name].could_explain(total))
            for name, total in totals.items()
        ]
    if totals and blanks:
        tables[CompletedLevel] = [
            _level(scored, name, completed, explained=False)
            for name, total in totals.items()
            for completed in blanks[name].completions(total)
        ]
    return frames(tables)


def _has_positive_totals(scored: Scored) -> bool:
    return bool(min(scored.weight @ scored.target, scored.weight @ scored.predictions[:, 0]) > 0)


def _totals(scored: Scored) -> dict[str, ActualOverExpected]:
    if scored.model.task == "regression":
        return {scored.model.outputs[0]: scored.experience().overall()}
    return {name: scored.class_experience(at).overall() for at, name in enumerate(scored.model.classes)}


def _level(scored: Scored, name: str, total: ActualOverExpected, *, explained: bool) -> dict[str, Any]:
    is_sure = total.differs_from(1, LEVEL_TAIL / len(scored.model.outputs))
    return {"output": name, **total.cells(), "beyond_chance": is_sure, "blanks_could_explain": explained}


def _negative_outcomes(audit: Audit, scored: Scored, *, in_level: bool) -> NegativeOutcomes:
    negative = np.flatnonzero(scored.target < 0)
    return {
        "count": len(negative),
        "cell": audit.data.cell(str(audit.config.data.target), audit.data.labelled[negative[0]]),
        "value": scored.target[negative[0]] if audit.config.output.include_rows else None,
        "of_counts": scored.looks_like_counts,
        "in_level": in_level,
    }


def _blanks(audit: Audit, scored: Scored) -> dict[str, Blanks]:
    """The blank rows for each class, or for the target."""
    model = scored.model
    blanks = {name: Blanks.of(audit, scored, at) for at, name in enumerate(model.outputs)}
    if model.task == "binary":
        blanks[model.classes[1 - model.positive]] = blanks[model.outputs[0]].complement()
    return blanks


def _blank_summary(audit: Audit, scored: Scored, blanks: dict[str, Blanks], bins: int) -> dict[str, Any]:
    first = blanks[scored.model.outputs[0]]
    row = {"count": len(first), "could_explain_bands": _could_explain_bands(audit, scored, blanks, bins)}
    if scored.model.task != "regression" or scored.model.quantile is not None:
        return row
    errors, weight = scored.weight @ scored.errors, scored.weight.sum() + first.weight.sum()
    low, high = (
        (errors + first.weight @ (first.expected - end)) / weight for end in (first.most, first.least)
    )
    return row | {"lowest_mean_error": low, "highest_mean_error": high}


def _could_explain_bands(audit: Audit, scored: Scored, blanks: dict[str, Blanks], bins: int) -> bool:
    """Whether they could close over half of the gaps between outcomes and predictions, band by band."""
    everyone = Scored.of(audit.model, audit.data, audit.predictions()).predictions
    seen = left = 0.0
    for at, name in enumerate(scored.model.outputs):
        edges = round_edges(scored.predictions[:, at], bins)
        known, blank = (
            np.searchsorted(edges, predictions[:, at], side="right")
            for predictions in (scored.predictions, everyone[blanks[name].rows])
        )
        for band, total in enumerate(scored.experience(at).by(known, len(edges) + 1)):
            gap = total.actual - total.expected
            seen, left = seen + abs(gap), left + abs(blanks[name].take(blank == band).unexplained(gap))
    return bool(left < seen / 2)
