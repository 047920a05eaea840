"""A monitoring report: what is new, open and ended, the key figures, the trends and the rules."""

from dataclasses import dataclass, replace
from functools import partial

from reportgen.archive.retrospect import FURTHEST, RECENT, Recent
from reportgen.config.policy import matches
from reportgen.contract.chart import Axis, Chart, Guide, Panel
from reportgen.contract.number_format import COUNT, NUMBER, PERCENT
from reportgen.contract.registry import built_in, metric_label
from reportgen.contract.table import Cell, Column, Table, Text
from reportgen.render import history_charts
from reportgen.render.contributions import contributions
from reportgen.render.excerpts import clipped
from reportgen.render.history_estimates import hindsight_sentence
from reportgen.render.links import metric_places
from reportgen.render.sections import news, policy
from reportgen.render.sections.summary import abridged
from reportgen.render.sections.tiles import Tile, tile_rows
from reportgen.results import Report, Verdict
from reportgen.review.policy.contributions import answers

MOST_JUDGED = 3
MOST_FIGURES = 6
MOST_RULES = 10
SIDES = {"previous": "Previous run", "baseline": "Approved baseline"}


@dataclass(frozen=True)
class MonitoringView:
    recent: dict[str, object]
    # By side, the rows of `changes.runs`.
    earlier: dict[str, dict[str, str]]
    # Whether it could be told, against each of them, if the model has changed.
    knows_model: bool
    news: news.News
    figures: Table
    # For each method that estimates performance, any reason to doubt it.
    caveats: list[str]
    # A sentence on how earlier estimates fared, if any can be told yet.
    hindsight: str
    chart: Chart | None
    rules: Table
    unlisted_rules: list[Verdict]


def build(report: Report) -> MonitoringView:
    recent = Recent.model_validate(report.provenance[RECENT])
    earlier = {row["against"]: row for row in report.changes.records("runs")}
    verdicts = policy.ranked(report)
    return MonitoringView(
        recent=recent.model_dump(),
        earlier=earlier,
        knows_model=all(f"{side}.model_changed" in report.changes.metrics for side in earlier),
        news=news.build(report, recent),
        figures=_figures(report, recent, [side for side in SIDES if side in earlier]),
        hindsight=hindsight_sentence(recent.hindsight) if recent.hindsight else "",
        caveats=list(answers(report, built_in(), "caveat").values()),
        chart=_chart(report, recent),
        rules=_rules(report, verdicts[:MOST_RULES]),
        unlisted_rules=verdicts[MOST_RULES:],
    )


def _key_tiles(report: Report) -> list[Tile]:
    """The main score and its estimate, the figures that fared worst under the rules, and the usual ones."""
    headlines = [
        replace(headline, prominence="lead") if headline.shows in built_in().tracking.estimates else headline
        for part in contributions(report).values()
        for headline in part.headlines
    ]
    tiles = [tile for row in tile_rows(report, headlines) for tile in row]
    tiles = [tile for tile in tiles if not tile.shows.startswith("changes.")]
    leading = {headline.shows for headline in headlines if headline.prominence == "lead"}
    judged = [tile for tile in tiles if tile.limit][:MOST_JUDGED]
    kept = [tile for tile in tiles if tile.shows in leading or tile in judged or not tile.limit]
    return sorted(kept, key=lambda tile: tile.shows not in leading)[:MOST_FIGURES]


def _figures(report: Report, recent: Recent, sides: list[str]) -> Table:
    changes = {(row["against"], row["metric"]): row for row in report.changes.records("metrics")}
    estimating = built_in().offering("estimates")

    def figure(tile: Tile, *parts: object) -> Cell:
        """To the decimals that the headline has."""
        decimals = None if "e" in tile.value else len(tile.value.partition(".")[2].rstrip("%"))
        return Cell.of(*parts, format=replace(PERCENT if "%" in tile.value else NUMBER, decimals=decimals))

    def then(side: str, tile: Tile) -> Cell:
        """An estimate stands beside the earlier estimate or, where there was none, the measurement."""
        method, _, name = tile.shows.partition(".")
        before = recent.scores_before[side]
        if method in estimating and before.get(tile.shows) is not None:
            return figure(tile, before[tile.shows])
        if tile.shows not in report.metrics:
            return Cell.of("")
        if (measured := before.get(f"{estimating.get(method)}.{name}")) is not None:
            return figure(tile, measured, Text("measured", "muted", new_line=True))
        return figure(tile, changes.get((side, tile.shows), {}).get("before"))

    def movement(tile: Tile) -> str:
        moves = {side: changes.get((side, tile.shows), {}).get("change") for side in sides}
        clauses = [
            f"{move} than {'both' if named[1:] else named[0]}"
            for move in ("worse", "better")
            if (named := [side for side in sides if moves[side] == move])
        ]
        return "; ".join(clauses).capitalize()

    tiles = _key_tiles(report)
    return Table.of(
        tiles,
        Column("Figure", lambda tile: Text(clipped(tile.label, 0.6), link=metric_places(tile.shows))),
        Column(
            "This run", lambda tile: figure(tile, report.metrics.get(tile.shows, clipped(tile.value, 0.3)))
        ),
        *(Column(SIDES[side], partial(then, side)) for side in sides),
        Column("Significant change", movement) if any(map(movement, tiles)) else None,
        Column("Rule", lambda tile: [tile.outcome, tile.limit])
        if any(tile.limit for tile in tiles)
        else None,
    )


def _chart(report: Report, recent: Recent) -> Chart | None:
    panels = [panel for metric in recent.followed if (panel := _panel(report, recent, metric))]
    return Chart(panels, across=3, height=0.75) if recent.runs[1:] and panels else None


def _panel(report: Report, recent: Recent, metric: str) -> Panel | None:
    title, axis = metric_label(report, metric), Axis("", COUNT, (0,)) if metric == "data.rows" else Axis()
    for trend in built_in().trends:
        if metric.startswith((trend.stem, *trend.overall)):
            axis = replace(history_charts.trend_axis(trend), title="")
        if metric == trend.stem + FURTHEST:
            title = f"{trend.quantity}, the {'lowest' if trend.lowest_first else 'largest'}"
    # A rule that excludes some columns sets no limit on the furthest of them all.
    rules = [rule for rule in report.config["policy"] if rule["metric"] and not rule["exclude"]]
    limits = {rule[end] for rule in rules if matches(rule["metric"], metric) for end in ("min", "max")}
    guides = [Guide(limit, "A rule’s limit", limit=True) for limit in sorted(limits - {None})]
    panel = history_charts.panel(recent.runs, metric, clipped(title, 0.5), axis)
    return panel and replace(panel, guides=guides)


def _rules(report: Report, verdicts: list[Verdict]) -> Table:
    return Table.of(
        verdicts,
        Column("Result", policy.rule_badge, ordered=True),
        Column(
            "Rule",
            lambda rule: [Text(f"{clipped(rule.id, 0.3)}:", "strong"), clipped(rule.requirement, 0.6)],
        ),
        Column(
            "Evidence",
            lambda rule: [
                clipped(abridged(report, rule, 150).message, 1.45),
                Text("", link=tuple(policy.rule_places(report, rule))) if rule.outcome != "pass" else None,
            ],
        ),
        row_evidence=lambda rule: [f"rule {rule.id}"],
    )
