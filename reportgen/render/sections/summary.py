"""Page one: what was audited, the verdict, the headline figures and the findings that matter most."""

import math
from collections import Counter
from typing import Any, get_args

from matplotlib.figure import Figure

from reportgen.contract.declaration import Headline, Prominence, View, imported
from reportgen.contract.registry import built_in, registry_of
from reportgen.render.charts import label_rows
from reportgen.render.picture import picture
from reportgen.render.sections.policy import rule_places
from reportgen.render.series import record
from reportgen.render.style import BLUE
from reportgen.results import Finding, Report, Verdict
from reportgen.wording import count, percent

MOST_FINDINGS = 5
MOST_RULES = 4
TILES = 4
MOST_DRIVERS = 6
# In lines of text: the room that page one has for its rules, findings and chart, and the chart's height.
ROOM = {"a4": 35, "letter": 31}
CHART_LINES = 9
STRAYS_LINES = 3
LINE_LETTERS = 105
# Longer texts are cut here, and given whole in their sections.
LETTERS = {"title": 200, "purpose": 220, "message": 300}


def build(report: Report) -> dict[str, Any]:
    unmet = [verdict for verdict in report.verdicts if verdict.outcome != "pass"]
    unmet.sort(
        key=lambda verdict: (not verdict.blocking, verdict.warning_only, verdict.outcome != "inconclusive")
    )
    faults = [
        found for found in report.findings if found.about != "explanation" or found.severity == "serious"
    ]
    unseen = {name for found in faults if found.code == "unseen_levels" for name in found.subjects}
    # Levels that are new to the reference are mostly those that the model never saw, and are said once.
    faults = [
        found
        for found in faults
        if (found.code, found.severity) != ("new_levels", "note") or not unseen >= set(found.subjects)
    ]
    rules, findings = unmet[:MOST_RULES], faults[:MOST_FINDINGS]
    while _room_left(report, rules, findings) < 0 and (findings[2:] or rules[2:]):
        (findings if len(findings) > max(len(rules), 2) else rules).pop()
    views = [view for view in built_in().views.values() if any(map(report.ok, view.sources))]
    leading = [of for view in views if view.drivers for of in imported(view.drivers)(report)][:MOST_DRIVERS]
    drivers = [(report.label(column), share) for column, share in leading]
    return {
        "features": len(report.features),
        "outcomes": dict(Counter(verdict.outcome for verdict in report.verdicts)),
        "blocking": sum(verdict.blocking for verdict in report.verdicts),
        "not_run": sum(verdict.blocking and verdict.outcome == "not_run" for verdict in report.verdicts),
        "rules": rules,
        "more_rules": len(unmet) - len(rules),
        "places": {rule.id: rule_places(report, rule) for rule in rules},
        "serious": sum(found.severity == "serious" for found in report.findings),
        "tiles": _tiles(report, views),
        "findings": findings,
        "more_findings": dict(Counter(found.severity for found in faults[len(findings) :])),
        "drivers": drivers,
        "driver_columns": [column for column, _ in leading],
        "letters": LETTERS,
        "unmeasured": _unmeasured(report),
        "chart": picture(_draw_drivers, drivers, height=0.1 + 0.19 * len(drivers))
        if drivers and _room_left(report, rules, findings) >= CHART_LINES
        else None,
    }


def _unmeasured(report: Report) -> list[str]:
    """The titles of the methods that were chosen, and that this model or data did not allow."""
    title = registry_of(report).title
    return [title(name) for name, result in report.results.items() if result.status == "not_applicable"]


def _room_left(report: Report, rules: list[Verdict], findings: list[Finding]) -> float:
    """An estimate of the lines that page one has to spare."""
    items = [(rule.id, rule.message) for rule in rules]
    items += [(found.title + found.advice, found.message) for found in findings]
    # Each has a badge and a reference besides, and a gap below it.
    used = sum(
        math.ceil((len(head) + len(text[: LETTERS["message"]]) + 25) / LINE_LETTERS) + 0.4
        for head, text in items
    )
    used += (
        bool(report.data.options.get("reference"))
        + 2 * bool(report.ok("issues"))
        + bool(report.provenance.get("reductions"))
        + 2 * bool(_unmeasured(report))
        + STRAYS_LINES
        * bool(
            report.ok("backtest") and any(report.tables.get("backtest.features", {}).get("stands_out", ()))
        )
    )
    purpose, title = report.config["model"]["purpose"] or "", report.config["title"]
    used += math.ceil(len(purpose[: LETTERS["purpose"]]) / LINE_LETTERS) + 1.6 * (
        len(title[: LETTERS["title"]]) // 55
    )
    return ROOM[report.config["report"]["paper"]] - used - 2 * bool(report.crashed)


def _tiles(report: Report, views: list[View]) -> list[Headline]:
    tiles = [tile for view in views if view.headlines for tile in imported(view.headlines)(report)]
    tiles += [Headline(**tile) for stored in report.plugins.values() for tile in stored.get("headlines", ())]
    if rows := report.data.metrics.get("rows"):
        tiles.append(Headline("Rows audited", count(rows.value), shows="data.rows"))
    tiles.sort(key=lambda tile: get_args(Prominence).index(tile.prominence))
    # One more is squeezed in if a reviewer must see it.
    return tiles[:TILES] + [tile for tile in tiles[TILES : TILES + 1] if tile.prominence != "extra"]


def _draw_drivers(figure: Figure, shares: list[tuple[str, float]]) -> None:
    axes, rows = figure.subplots(), range(len(shares))
    labels, amounts = zip(*shares, strict=True)
    axes.bar_label(axes.barh(rows, amounts, height=0.62, color=BLUE), list(map(percent, amounts)), padding=3)
    record(axes, "Share of importance", labels, amounts, x=amounts, y=rows, by="Feature", percent=True)
    label_rows(axes, labels)
    axes.set(xticks=[], xlim=(0, 1.15 * max(amounts)))
    axes.spines["bottom"].set_visible(False)
