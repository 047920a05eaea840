"""Findings about how far the effect curves can be trusted on this data."""

import numpy as np
import pandas as pd

from reportgen.results import Report, records
from reportgen.review.check import Observation, check
from reportgen.wording import listing, percent, plural

UNREALISTIC = 0.2
# Under this share of the predictions' standard deviation, an effect is too slight to warn about.
SLIGHT = 0.05
DISAGREEMENT = 0.3
THIN_ROWS = 10
OPPOSED = 0.2
HIDDEN = 0.75
EMPTY_SHARE = 0.2


def _slight(report: Report) -> float:
    return SLIGHT * (report.data.metrics["prediction_sd"].value or 0)


def _notable(report: Report, method: str) -> list[str]:
    """The features whose curve moves enough to matter, strongest first."""
    strength = report.results[method].tables["features"].groupby("feature")["strength"].max()
    return list(strength[strength > _slight(report)].sort_values(ascending=False).index)


@check("ice_disagree", "An average hides much of an effect", section="effects", needs=("ice",))
def ice_disagree(report: Report) -> Observation | None:
    """A feature moves single predictions by over 15% of their standard deviation, and either a fifth of the
    curves run against their average (a caution) or the average shows under a quarter of the movement."""
    table = report.results["ice"].tables["features"].sort_values("movement", ascending=False)
    opposed, hidden = {}, {}
    for row in records(table.drop_duplicates("feature")):
        if row["movement"] <= 3 * _slight(report):
            continue
        # An average that is flat to the last digit has no direction to run against.
        if row["opposed"] >= OPPOSED or row["disagreement"] > 0.99:
            opposed[row["feature"]] = (
                "It raises some predictions and lowers others, so the average hides its effect."
            )
        elif row["disagreement"] >= HIDDEN:
            hidden[row["feature"]] = (
                "Its effect differs so much between rows that the average shows little of it."
            )
    if opposed:
        names = listing(map(report.label, opposed))
        message = f"The same change in {names} raises some predictions and lowers others."
        return Observation("caution", message, opposed | hidden)
    if hidden:
        names = listing(map(report.label, hidden))
        message = f"The effect of {names} is large in some rows and small in others."
        return Observation("note", message, hidden)
    return None


@check("pdp_ale_disagree", "Two views of an effect differ", section="effects", needs=("pdp", "ale"))
def pdp_ale_disagree(report: Report) -> Observation | None:
    """Over the data, a feature's centred PDP lies outside its ALE's interval by more than 30% of the stronger
    curve's standard deviation, or the ALE spans more than any one prediction moves."""
    tables = report.tables
    dependence = dict(list(tables["pdp.curves"].groupby(["feature", "output"])))
    numeric = set(tables["data.features"].query("kind == 'numeric'")["feature"])
    furthest = tables["pdp.features"].set_index(["feature", "output"])["largest_change"]
    subjects = {}
    for key, local in tables["ale.curves"].groupby(["feature", "output"], sort=False):
        if key not in dependence:
            continue
        gap, strength = _gap(local, dependence[key], key[0] in numeric)
        if gap <= _slight(report):
            continue
        if np.ptp(local["estimate"]) > 1.1 * furthest[key]:
            subjects[key[0]] = "The ALE adds up jumps from different rows, and overstates the whole effect."
        elif gap > DISAGREEMENT * strength:
            subjects.setdefault(key[0], "The ALE and the PDP differ by more than sampling explains.")
    if not subjects:
        return None
    return Observation(
        "caution",
        f"The two measures of effect (ALE and PDP) disagree for {listing(map(report.label, subjects))}, so "
        "do "
        "not rely on the size of either alone.",
        subjects,
    )


def _gap(local: pd.DataFrame, partial: pd.DataFrame, numeric: bool) -> tuple[float, float]:
    """Root mean squares over the data: of the gap beyond the ALE's interval, and of the stronger curve."""
    if numeric:
        local, partial = local.dropna(subset="value"), partial.dropna(subset="value")
        other = np.interp(local["value"].astype(float), partial["value"].astype(float), partial["estimate"])
    else:
        heights = dict(zip(partial["value"], partial["estimate"], strict=True))
        local = local[[value in heights for value in local["value"]]]
        other = np.array([heights[value] for value in local["value"]])
    if not local["share"].sum():
        return 0.0, 0.0
    share = (local["share"] / local["share"].sum()).to_numpy()
    own, other = (curve - share @ curve for curve in (local["estimate"].to_numpy(), other))
    beyond = np.maximum(np.abs(own - other) - (local["upper"] - local["estimate"]).fillna(0).to_numpy(), 0)
    return float(np.sqrt(share @ beyond**2)), float(np.sqrt(max(share @ own**2, share @ other**2)))


@check("correlated_features", "Some curves rely on unrealistic rows", section="effects", needs=("pdp",))
def correlated_features(report: Report) -> Observation | None:
    """At least 20% of the rows that a feature's PDP makes up combine values that hardly occur together. It is
    a caution if no ALE was computed, as that is the remedy."""
    metrics, partners = report.results["pdp"].metrics, report.data.tables["associations"]
    closest = partners.drop_duplicates("feature").set_index("feature")["partner"]
    shares = {name: metrics[f"unrealistic.{name}"].value or 0 for name in _notable(report, "pdp")}
    shares = {name: share for name, share in shares.items() if share >= UNREALISTIC}
    if not shares:
        return None
    extent = f"{'up to ' * (len(shares) > 1)}{percent(max(shares.values()))}"
    advice = (
        "go by the local effect (ALE), which avoids them"
        if report.ok("ale")
        else "the ALE method would avoid them"
    )
    return Observation(
        "note" if report.ok("ale") else "caution",
        f"For {listing(map(report.label, shares))}, {extent} of the rows behind the partial dependence are "
        f"unlike any real one; {advice}.",
        {
            name: f"It moves with {report.label(closest[name])}, so {percent(share)} of the rows behind "
            "its PDP and ICE are unrealistic."
            for name, share in shares.items()
        },
    )


@check("thin_bins", "Parts of some curves rest on few rows", section="effects", needs=("ale",))
def thin_bins(report: Report) -> Observation | None:
    """A bin or level of a feature's ALE holds fewer than 10 rows."""
    curves = report.results["ale"].tables["curves"]
    counted = curves[(curves["output"] == report.model["outputs"][0]) & (curves["count"] > 0)]
    thin = (counted["count"] < THIN_ROWS).groupby(counted["feature"]).agg(["sum", "size"])
    kinds = report.data.tables["features"].set_index("feature")["kind"]
    subjects = {
        name: f"{thin.at[name, 'sum']} of its "
        f"{plural(thin.at[name, 'size'], 'ALE bin' if kinds[name] == 'numeric' else 'level')} "
        f"{'has' if thin.at[name, 'sum'] == 1 else 'each have'} under {THIN_ROWS} rows."
        for name in _notable(report, "ale")
        if thin.at[name, "sum"]
    }
    if not subjects:
        return None
    names = listing(map(report.label, subjects))
    return Observation("note", f"Some steps in the ALE of {names} rest on under {THIN_ROWS} rows.", subjects)


@check("empty_cells", "Some combinations do not occur", section="surfaces", needs=("ale",))
def empty_cells(report: Report) -> Observation | None:
    """At least a fifth of the cells of a pair's ALE hold no row. The figure masks every empty cell."""
    cells = report.results["ale"].tables["surfaces"].dropna(subset="count")
    empty = (cells["count"] == 0).groupby([cells["feature_1"], cells["feature_2"]]).mean()
    empty = empty[empty >= EMPTY_SHARE].sort_values(ascending=False)
    if empty.empty:
        return None
    pairs = (
        f"{report.label(a)} with {report.label(b)} ({percent(share)})" for (a, b), share in empty.items()
    )
    return Observation(
        "note", f"Many cells hold no row for {listing(pairs, most=3)}, so the data says nothing about them."
    )
