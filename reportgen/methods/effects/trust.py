"""Which of a feature's two average curves, the PDP and the ALE, to believe, and why."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.effects.tables import AlePoint, PdpFeature, PdpPoint
from reportgen.plugin import Report, frame, rows
from reportgen.plugin.wording import about, percent

# From this share of made-up rows that are unlike any real one, a PDP is not to be trusted.
UNREALISTIC = 0.2
# Under this share of the predictions' standard deviation, an effect is too slight to warn about.
SLIGHT = 0.05
DISAGREEMENT = 0.3
# An ALE overstates if it spans this much more than any one row's prediction moves.
OVERSTATED = 1.1

Points = dict[str, np.ndarray]


@dataclass(frozen=True)
class Choice:
    prefers_ale: bool
    # Whether the two curves differ by more than chance, and enough to matter.
    disagree: bool
    reason: str


def slight(report: Report) -> float:
    return SLIGHT * (report.data.metrics["prediction_sd"].value or 0)


def closest_partners(report: Report) -> dict[str, str]:
    """For each feature that moves with others, the label of the closest."""
    if (associations := report.tables.get("data.associations")) is None:
        return {}
    closest = associations.drop_duplicates("feature")
    return dict(zip(closest["feature"], map(report.label, closest["partner"]), strict=True))


def overstatement(report: Report, span: float) -> str:
    """Why an ALE of this range is too large, to follow "The ALE"."""
    if report.model["scale"] == "probability" and span > 1:
        return (
            f"adds up jumps from different rows, and so spans {about(100 * span)} points, which is more than "
            "a probability can move"
        )
    return "adds up jumps from different rows, and so spans more than any one prediction moves"


def choices(report: Report) -> dict[str, Choice]:
    """For each feature whose PDP and ALE disagree, or whose PDP rests on unrealistic rows."""
    if not (report.ok("pdp") and report.ok("ale")):
        return {}
    partial = _by_curve(frame(report, PdpPoint))
    sizes = {(row["feature"], row["output"]): row for row in rows(report, PdpFeature)}
    features = report.tables["data.features"]
    numeric = set(features["feature"][features["kind"] == "numeric"])
    overstated: dict[str, float] = {}
    differing, unrealistic = set(), {}
    for key, local in _by_curve(frame(report, AlePoint)).items():
        if key not in partial:
            continue
        name, span = key[0], np.ptp(local["estimate"])
        unrealistic[name] = sizes[key]["unrealistic"]
        gap, strength = _gap(local, partial[key], name in numeric)
        impossible = report.model["scale"] == "probability" and span > 1
        if impossible or (gap > slight(report) and span > OVERSTATED * sizes[key]["largest_change"]):
            overstated[name] = max(span, overstated.get(name, 0))
        elif gap > max(slight(report), DISAGREEMENT * strength):
            differing.add(name)

    partners = closest_partners(report)
    return {
        name: _choice(report, partners.get(name), share, overstated.get(name), name in differing)
        for name, share in unrealistic.items()
        if name in overstated or name in differing or share >= UNREALISTIC
    }


def _choice(
    report: Report, partner: str | None, unrealistic: float, overstated: float | None, differ: bool
) -> Choice:
    if overstated:
        return Choice(False, True, f"Go by the PDP: the ALE {overstatement(report, overstated)}.")
    if partner is None:
        reason = "its rows are realistic here, and each step of the ALE rests on only a part of them"
        return Choice(False, True, f"Go by the PDP: {reason}.")
    reason = "and the ALE asks only about rows that lie near each value"
    if unrealistic >= UNREALISTIC:
        reason = f"so {percent(unrealistic)} of the PDP’s rows are unrealistic"
    return Choice(True, differ, f"Go by the ALE: this feature moves with {partner}, {reason}.")


def _by_curve(points: pd.DataFrame) -> dict[Any, Points]:
    """Each feature's and output's points, in the table's order."""
    columns = {str(name): column.to_numpy() for name, column in points.items()}
    positions: dict[Any, list[int]] = {}
    for at, key in enumerate(zip(columns["feature"], columns["output"], strict=True)):
        positions.setdefault(key, []).append(at)
    return {key: _taken(columns, own) for key, own in positions.items()}


def _taken(curve: Points, points: Any) -> Points:
    return {name: column[points] for name, column in curve.items()}


def _gap(local: Points, partial: Points, numeric: bool) -> tuple[float, float]:
    """Root mean squares over the data: of the gap beyond the ALE's interval, and of the stronger curve."""
    if numeric:
        local, partial = (_taken(curve, pd.notna(curve["value"])) for curve in (local, partial))
        other = np.interp(local["value"].astype(float), partial["value"].astype(float), partial["estimate"])
    else:
        heights = dict(zip(partial["value"], partial["estimate"], strict=True))
        local = _taken(local, [value in heights for value in local["value"]])
        other = np.array([heights[value] for value in local["value"]])
    if not local["share"].sum():
        return 0.0, 0.0
    share = local["share"] / local["share"].sum()
    own, other = (curve - share @ curve for curve in (local["estimate"], other))
    beyond = np.maximum(np.abs(own - other) - np.nan_to_num(local["upper"] - local["estimate"]), 0)
    return float(np.sqrt(share @ beyond**2)), float(np.sqrt(max(share @ own**2, share @ other**2)))
