"""The adjusted impact ratios, and the table of each attribute's strata."""

import math
from collections import Counter
from dataclasses import dataclass

from reportgen.methods.fairness import PROXY_STRENGTH
from reportgen.methods.fairness.attribute_checks import single_attributes
from reportgen.methods.fairness.attribute_view import RATIO
from reportgen.methods.fairness.tables import Adjusted, Control, Stratum
from reportgen.plugin import (
    ANONYMOUS_ROWS,
    COUNT,
    PERCENT,
    Cell,
    Column,
    Metric,
    Report,
    Row,
    Table,
    Text,
    rows,
)
from reportgen.plugin.wording import quoted

MOST_SHOWN = 8
# The attributes whose strata are printed. The HTML has the others too.
MOST_PRINTED = 2
_MARKS = {"reversed": "Reversed", "under_four_fifths": "Under four fifths"}


@dataclass(frozen=True)
class AdjustedView:
    label: str
    # The pair with the lowest ratio; and the pair with the firmest evidence of a difference, if any has that.
    row: Adjusted
    firmest: Adjusted | None
    # The pair whose strata are shown.
    tabled: Adjusted
    # The plain impact ratio, and whether the two groups of the adjusted one set that too.
    plain: float | None
    same_pair: bool
    reverses: bool
    # The controls that are proxies for the attribute.
    proxies: list[Control]
    table: Table | None
    is_printed: bool
    # How many strata the table shows, and how many of all that have rows give no ratio for its two groups.
    shown: int
    uncompared: int


@dataclass(frozen=True)
class ControlsView:
    controls: list[str]
    banded: list[str]
    protected: list[str]
    strata: int
    empty_strata: int
    attributes: list[AdjustedView]


def controls_view(report: Report) -> ControlsView | None:
    pairs = rows(report, Adjusted, optional=True)
    adjusted = {row["attribute"]: row for row in pairs if row["lowest"]}
    if not adjusted:
        return None
    controls, strata = rows(report, Control), rows(report, Stratum)
    marked = {row["attribute"] for row in strata if row["mark"]}
    names = [row["attribute"] for row in single_attributes(report)]
    printed = sorted(names, key=lambda name: (name not in marked, adjusted[name]["impact_ratio"].upper or 1))
    views = []
    for name in names:
        row, plain = adjusted[name], report.metrics[f"fairness.impact_ratio.{name}"].value
        own = [each for each in strata if each["attribute"] == name]
        differing = [pair for pair in pairs if pair["attribute"] == name and pair["beyond_chance"]]
        firmest = min(
            differing, key=lambda pair: (not pair["lowest"], pair["impact_ratio"].upper), default=None
        )
        tabled = firmest if firmest and firmest["base"] == row["base"] else row
        shown, ratio = _chosen(own, tabled), row["impact_ratio"].value
        ratio = 1 if ratio is None else ratio
        statuses = Counter(each["status"] for each in own if each["group"] == tabled["group"])
        views.append(
            AdjustedView(
                label=report.label(name),
                row=row,
                firmest=firmest,
                tabled=tabled,
                plain=plain,
                same_pair=plain is not None and abs(plain - (row["unadjusted"] or 0)) < 1e-9,
                reverses=(ratio - 1) * ((math.inf if row["unadjusted"] is None else row["unadjusted"]) - 1)
                < 0,
                proxies=[
                    each
                    for each in controls
                    if each["attribute"] == name and each["strength"] >= PROXY_STRENGTH
                ],
                table=_table(report, tabled, shown) if shown else None,
                is_printed=name in printed[:MOST_PRINTED],
                shown=len({each["stratum"] for each in shown if each["status"] != "empty"}),
                uncompared=row["strata"] - statuses["compared"],
            )
        )
    by_name = {row["control"]: row for row in controls}
    return ControlsView(
        controls=[report.label(name) for name in by_name],
        banded=[report.label(name) for name, row in by_name.items() if row["banded"]],
        protected=[report.label(name) for name, row in by_name.items() if row["protected"]],
        strata=adjusted[names[0]]["strata"],
        empty_strata=adjusted[names[0]]["empty_strata"],
        attributes=views,
    )


def _chosen(strata: list[Stratum], pooled: Adjusted) -> list[Stratum]:
    """The marked strata of any group, and then those that weigh most, in their own order."""
    places = [at for at, row in enumerate(strata) if row["mark"] or row["group"] == pooled["group"]]
    places.sort(key=lambda at: (bool(strata[at]["mark"]), *_importance(strata[at])), reverse=True)
    return [strata[at] for at in sorted(places[:MOST_SHOWN])]


def _importance(row: Stratum) -> tuple[float, int]:
    """A stratum's Mantel-Haenszel weight, and then its size."""
    size = (row["count"] or 0) + (row["base_count"] or 0)
    return (row["count"] or 0) * (row["base_selected"] or 0) / max(size, 1), size


def _table(report: Report, pooled: Adjusted, strata: list[Stratum]) -> Table:
    name, group, base = pooled["attribute"], str(pooled["group"]), str(pooled["base"])
    # Where a third group's stratum is shown, each row names its group.
    is_mixed = any(row["group"] != group for row in strata)
    first = "Group" if is_mixed else group

    def title(row: Stratum) -> list[str | Text]:
        words = f"{row['stratum']}: {row['group']}" if is_mixed else row["stratum"]
        return [words, *([Text(_MARKS[row["mark"]], "caution")] if row["mark"] else [])]

    table = Table.of(
        strata,
        Column("Stratum", title, ordered=True),
        Column(f"{first}: {report.unit.many}", lambda row: _count(row["count"]), COUNT),
        Column(f"{first}: selection rate", lambda row: row["selection_rate"].value, PERCENT),
        Column(f"{base}: {report.unit.many}", lambda row: _count(row["base_count"]), COUNT),
        Column(f"{base}: selection rate", lambda row: row["base_selection_rate"].value, PERCENT),
        Column("Impact ratio", _ratio, RATIO),
    )
    metric = f"fairness.adjusted_impact_ratio.{name}"
    label = f"Pooled: {group}" if is_mixed else "Pooled"
    total = Row.of(
        label,
        "",
        "",
        "",
        "",
        pooled["impact_ratio"],
        evidence=[metric] if pooled["lowest"] else [],
        total=True,
    )
    return Table(
        table.columns,
        [*table.rows, total],
        ("fairness.strata", f"fairness.strata.{name}", "fairness.adjusted"),
    )


def _count(count: int | None) -> Cell:
    if count is None or 0 < count < ANONYMOUS_ROWS:
        return Cell(Metric(None), shown_as=f"<{ANONYMOUS_ROWS}", sort_key=1)
    return Cell.of(count)


def _ratio(row: Stratum) -> Metric | Text:
    if row["status"] == "compared":
        return row["impact_ratio"]
    reasons = {
        "empty": "Empty stratum",
        "lacks_group": f"No {quoted(row['group'] if row['count'] == 0 else row['base'])}",
        "too_few": "Withheld"
        if min(row["count"] or 0, row["base_count"] or 0) >= ANONYMOUS_ROWS
        else "Too few to show",
        "nobody_selected": "Nobody selected",
        "base_not_selected": f"No {quoted(row['base'])} selected",
    }
    return Text(reasons[row["status"]], "muted")
