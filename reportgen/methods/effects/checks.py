"""Findings about how far the effect curves can be trusted on this data. None is a fault of the model."""

from functools import partial

from reportgen.methods.effects.tables import AleCell, AleFeature, AlePoint, IceFeature, PdpFeature, Region
from reportgen.methods.effects.trust import UNREALISTIC, choices, closest_partners, slight
from reportgen.plugin import (
    Inconclusive,
    NotApplicable,
    Observation,
    Report,
    check,
    frame,
    record_statistic,
    rows,
)
from reportgen.plugin.wording import listing, percent, plural

THIN_ROWS = 10
OPPOSED = 0.2
HIDDEN = 0.75
EMPTY_SHARE = 0.2
# With fewer rows, no pair of bands is expected to hold enough of them to be called empty.
FEWEST_ROWS = 20


def _notable(report: Report, sizes: type[AleFeature] | type[PdpFeature]) -> list[str]:
    """The features whose curve moves enough to matter, strongest first."""
    table = frame(report, sizes)
    if table.empty:
        raise NotApplicable("No feature has a curve.")
    strength = table.groupby("feature")["strength"].max()
    return list(strength[strength > slight(report)].sort_values(ascending=False).index)


@check(
    "ice_disagree",
    "ICE curves differ from their average",
    section="effects",
    needs=("ice",),
    about="explanation",
    advice="Read the ICE curves or the regional effects, and not only the PDP.",
    evidence="ice.features",
)
def ice_disagree(report: Report) -> Observation | None:
    """A feature moves individual predictions by over 15% of their standard deviation, and either a fifth
    of the ICE curves run against their average (the PDP) or the PDP shows under a quarter of the movement."""
    if not (curves := rows(report, IceFeature)):
        raise NotApplicable("No feature has a curve.")
    opposed, hidden = {}, {}
    # Of several classes, the one that moves most comes last, and stays.
    for name, row in {row["feature"]: row for row in sorted(curves, key=lambda row: row["movement"])}.items():
        if row["movement"] <= 3 * slight(report):
            continue
        record = partial(record_statistic, kind="percent", subject=report.label(name))
        record("Disagreement of the ICE curves", row["disagreement"], above=HIDDEN)
        record("ICE curves opposed to the PDP", row["opposed"], above=OPPOSED)
        # An average that is flat to the last digit has no direction to run against.
        if row["opposed"] >= OPPOSED or row["disagreement"] > 0.99:
            opposed[name] = "This feature raises some predictions and lowers others, which the average hides."
        elif row["disagreement"] >= HIDDEN:
            hidden[name] = (
                f"The average shows only {percent(1 - row['disagreement'])} of the ICE curves’ movement."
            )
    if opposed:
        names = listing(map(report.label, opposed))
        message = f"The same change in {names} raises some predictions and lowers others."
    elif hidden:
        message = (
            f"The effect of {listing(map(report.label, hidden))} is large for some {report.unit.many} "
            "and small for others."
        )
    else:
        return None
    subjects = opposed | hidden
    with_regions = {region["feature"] for region in rows(report, Region, optional=True)}
    if split := [name for name in subjects if name in with_regions]:
        message += f" The regional effects of {listing(map(report.label, split))} identify these segments."
    return Observation("note", message, subjects)


@check(
    "pdp_ale_disagree",
    "PDP and ALE disagree",
    section="effects",
    needs=("pdp", "ale"),
    about="explanation",
    advice="Use the curve that the figure's caption recommends.",
    evidence="ale.curves",
)
def pdp_ale_disagree(report: Report) -> Observation | None:
    """Over the data, a feature's centred PDP lies outside its ALE's interval by more than 30% of the stronger
    curve's standard deviation, or the ALE spans more than any one prediction moves."""
    if not set(frame(report, PdpFeature)["feature"]) & set(frame(report, AleFeature)["feature"]):
        raise NotApplicable("No feature has both a PDP and an ALE.")
    differing = {name: choice for name, choice in choices(report).items() if choice.disagree}
    if not differing:
        return None
    advice = [
        f"the {curve} for {listing(names)}"
        for curve, is_ale in (("ALE", True), ("PDP", False))
        if (names := [report.label(name) for name in differing if differing[name].prefers_ale == is_ale])
    ]
    message = f"The PDP and the ALE disagree; use {', and '.join(advice)}."
    return Observation("note", message, {name: choice.reason for name, choice in differing.items()})


@check(
    "correlated_features",
    "The PDP extrapolates for correlated features",
    section="effects",
    needs=("pdp",),
    about="explanation",
    advice="Use the ALE, which keeps the data realistic.",
    evidence="pdp.curves",
)
def correlated_features(report: Report) -> Observation | None:
    """At least 20% of the data points behind a feature's PDP combine values that hardly occur together."""
    unrealistic = {row["feature"]: row["unrealistic"] for row in rows(report, PdpFeature)}
    shares = {}
    for name in _notable(report, PdpFeature):
        share, label = unrealistic[name], report.label(name)
        record_statistic(
            "Unrealistic data behind the PDP", share, above=UNREALISTIC, kind="percent", subject=label
        )
        if share >= UNREALISTIC:
            shares[name] = share
    if not shares:
        if (report.data.metrics["rows"].value or 0) < FEWEST_ROWS:
            raise Inconclusive(
                f"There are too few {report.unit.many} to tell which combinations of values do not occur."
            )
        return None
    extent = f"{'up to ' * (len(shares) > 1)}{percent(max(shares.values()))}"
    partners = closest_partners(report)
    return Observation(
        "note",
        f"For {listing(map(report.label, shares))}, {extent} of the data points behind the PDP are "
        f"unrealistic; the ALE {'avoids' if report.ok('ale') else 'method would avoid'} them.",
        {
            name: f"This feature is correlated with {partners.get(name, 'other features')}, so "
            f"{percent(share)} of the data points behind its PDP and ICE are unrealistic."
            for name, share in shares.items()
        },
    )


@check(
    "thin_bins",
    "Some ALE bins have few {rows}",
    section="effects",
    needs=("ale",),
    about="explanation",
    advice="Lower methods.ale.bins, or audit more {rows}.",
    evidence="ale.curves",
)
def thin_bins(report: Report) -> Observation | None:
    """A bin or category of a feature's ALE holds fewer than 10 rows."""
    notable, curves = _notable(report, AleFeature), frame(report, AlePoint)
    counted = curves[(curves["output"] == report.model["outputs"][0]) & (curves["count"] > 0)]
    thin = (counted["count"] < THIN_ROWS).groupby(counted["feature"]).agg(["sum", "size"])
    smallest, few = counted.groupby("feature")["count"].min(), f"fewer than {report.unit.count(THIN_ROWS)}"
    for name in notable:
        record_statistic(
            "{Rows} in the smallest ALE bin",
            smallest[name],
            below=THIN_ROWS - 1,
            kind="count",
            subject=report.label(name),
        )
    subjects = {
        name: f"{thin.at[name, 'sum']} of its "
        f"{plural(thin.at[name, 'size'], 'ALE bin')} "
        f"{'has' if thin.at[name, 'sum'] == 1 else 'each have'} {few}."
        for name in notable
        if thin.at[name, "sum"]
    }
    if not subjects:
        return None
    names = listing(map(report.label, subjects))
    return Observation("note", f"Some steps in the ALE of {names} rest on {few}.", subjects)


@check(
    "empty_cells",
    "Some combinations of values do not occur",
    section="surfaces",
    needs=("ale",),
    about="explanation",
    advice="Draw no conclusion from the striped cells.",
    evidence="ale.surfaces",
)
def empty_cells(report: Report) -> Observation | None:
    """At least a fifth of the cells of a pair's ALE hold no row. The figure masks every empty cell."""
    cells = frame(report, AleCell).dropna(subset="count")
    if cells.empty:
        raise NotApplicable("No pair of features has an ALE.")
    empty = (cells["count"] == 0).groupby([cells["feature_1"], cells["feature_2"]]).mean()
    for pair, share in empty.items():
        labels = listing(map(report.label, pair))
        record_statistic(
            "Empty cells in a pair’s ALE", share, above=EMPTY_SHARE, kind="percent", subject=labels
        )
    empty = empty[empty >= EMPTY_SHARE].sort_values(ascending=False)
    if empty.empty:
        return None
    pairs = (
        f"{report.label(a)} with {report.label(b)} ({percent(share)})" for (a, b), share in empty.items()
    )
    return Observation(
        "note", f"Many cells are empty for {listing(pairs, most=3)}, so the effect there is unknown."
    )
