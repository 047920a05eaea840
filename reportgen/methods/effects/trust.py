"""Which of a feature's two average curves, the PDP and the ALE, to believe, and why."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from reportgen.methods.effects.curves import Curve, stored_curves
from reportgen.methods.effects.tables import PdpFeature
from reportgen.plugin import Report, record_statistic, rows
from reportgen.plugin.wording import about, percent

# From this share of unrealistic data points, a PDP is not to be trusted.
UNREALISTIC = 0.2
# Under this share of the predictions' standard deviation, an effect is too slight to warn about.
SLIGHT = 0.05
DISAGREEMENT = 0.3
# An ALE overstates if it spans this much more than any one row's prediction moves.
OVERSTATED = 1.1


@dataclass(frozen=True)
class Choice:
    prefers_ale: bool
    # Whether the two curves differ by more than chance, and enough to matter.
    disagree: bool
    reason: str


def slight(report: Report) -> float:
    return SLIGHT * (report.data.metrics["prediction_sd"].value or 0)


def closest_partners(report: Report) -> dict[str, str]:
    """For each feature that is correlated with others, the label of the closest."""
    if (associations := report.tables.get("data.associations")) is None:
        return {}
    closest = associations.drop_duplicates("feature")
    return dict(zip(closest["feature"], map(report.label, closest["partner"]), strict=True))


def is_impossible(report: Report, span: float) -> bool:
    """Whether an ALE of this range moves further than a probability can."""
    return report.model["scale"] == "probability" and span > 1


def overstatement(report: Report, span: float) -> str:
    """Why an ALE of this range is too large, to follow "The ALE"."""
    extent = "more than any one prediction moves"
    if is_impossible(report, span):
        extent = f"about {about(100 * span)} points, which is more than a probability can move"
    return f"adds up jumps from different {report.unit.many}, and so spans {extent}"


def choices(report: Report) -> dict[str, Choice]:
    """For each feature whose PDP and ALE disagree, or whose PDP rests on unrealistic rows."""
    pdps = stored_curves(report, "pdp.curves")
    sizes = {(row["feature"], row["output"]): row for row in rows(report, PdpFeature, optional=True)}
    overstated: dict[str, float] = {}
    differing, unrealistic = set(), {}
    for key, ale in stored_curves(report, "ale.curves").items():
        if key not in pdps:
            continue
        name = key[0]
        unrealistic[name] = sizes[key]["unrealistic"]
        gap, strength = _gap(ale, pdps[key])
        if pdps[key].is_flat and ale.is_flat:
            continue
        _record_statistics(report, name, gap, strength, ale.span, sizes[key]["largest_change"])
        is_too_wide = gap > slight(report) and ale.span > OVERSTATED * sizes[key]["largest_change"]
        if is_too_wide or is_impossible(report, ale.span):
            overstated[name] = max(ale.span, overstated.get(name, 0))
        elif gap > max(slight(report), DISAGREEMENT * strength):
            differing.add(name)

    partners = closest_partners(report)
    return {
        name: _choice(report, partners.get(name), share, overstated.get(name), name in differing)
        for name, share in unrealistic.items()
        if name in overstated or name in differing or share >= UNREALISTIC
    }


def _record_statistics(
    report: Report, feature: str, gap: float, strength: float, span: float, largest_change: float
) -> None:
    """The three ways in which the curves can disagree. The last two are stated only where they apply."""
    record, tiny = partial(record_statistic, subject=report.label(feature)), 1e-12 * span
    size = max(strength, slight(report) / DISAGREEMENT, tiny)
    record("Relative gap between PDP and ALE", size and gap / size, above=DISAGREEMENT, kind="percent")
    if gap > slight(report) and span > OVERSTATED * largest_change:
        record("ALE range ÷ largest ICE change", span / max(largest_change, tiny), above=OVERSTATED)
    if is_impossible(report, span):
        record("Range of the ALE", span, above=1, kind="points")


def _choice(
    report: Report, partner: str | None, unrealistic: float, overstated: float | None, differ: bool
) -> Choice:
    if overstated:
        return Choice(False, True, f"Use the PDP: the ALE {overstatement(report, overstated)}.")
    if partner is None:
        reason = "its data points are realistic here, and each step of the ALE uses only part of the data"
        return Choice(False, True, f"Use the PDP: {reason}.")
    reason = "and the ALE avoids extrapolation"
    if unrealistic >= UNREALISTIC:
        reason = f"so {percent(unrealistic)} of the PDP’s data points are unrealistic"
    return Choice(True, differ, f"Use the ALE: this feature is correlated with {partner}, {reason}.")


def _gap(ale: Curve, pdp: Curve) -> tuple[float, float]:
    """Root mean squares over the data: of the gap beyond the ALE's interval, and of the stronger curve."""
    if ale.is_numeric:
        ale, pdp = ale.present(), pdp.present()
        other = np.interp(ale.values, pdp.values, pdp.estimate)
    else:
        ale = ale.at([value for value in ale.values if value in pdp.values])
        other = pdp.at(ale.values).estimate
    if not ale.share.sum():
        return 0.0, 0.0
    share = ale.share / ale.share.sum()
    own, other = (heights - share @ heights for heights in (ale.estimate, other))
    beyond = np.maximum(np.abs(own - other) - np.nan_to_num(ale.columns["upper"] - ale.estimate), 0)
    return float(np.sqrt(share @ beyond**2)), float(np.sqrt(max(share @ own**2, share @ other**2)))
