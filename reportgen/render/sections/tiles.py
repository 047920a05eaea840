"""The figures on page one: first those that the policy judges, and then the methods' own headlines."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import get_args

from reportgen.contract.declaration import Headline, Prominence
from reportgen.contract.number_format import COUNT, NUMBER
from reportgen.contract.table import Text
from reportgen.results import Report, Verdict
from reportgen.review.policy.judgement import WORST_FIRST, limit_text
from reportgen.wording import count, value_text

IN_A_ROW = 5
# Headlines that no rule judges fill the row up to this many.
USUAL = 4
# A rule's minimum and maximum.
Limits = tuple[float | None, float | None]


@dataclass(frozen=True)
class Tile:
    label: str
    value: str
    detail: str
    shows: str
    # For a figure that a rule judges: such as "minimum 0.85", and the rule's outcome.
    limit: str = ""
    outcome: Text | None = None


def tile_rows(report: Report, headlines: list[Headline]) -> tuple[list[Tile], list[Tile], list[Tile]]:
    """The first row; a second where the policy judges many figures; and the tiles that fit in neither."""
    if rows := report.data.metrics.get("rows"):
        headlines = [
            *headlines,
            Headline(f"{report.unit.heading} audited", count(rows.value), shows="data.rows"),
        ]
    judged: dict[str, Tile] = {}
    for tile in _judged(report, {headline.shows: headline for headline in headlines}):
        judged.setdefault(tile.shows, tile)
    others = [headline for headline in headlines if headline.shows not in judged]
    others.sort(key=lambda headline: get_args(Prominence).index(headline.prominence))

    def tiles(*prominences: Prominence) -> list[Tile]:
        kept = (headline for headline in others if headline.prominence in prominences)
        return [Tile(headline.label, headline.value, headline.detail, headline.shows) for headline in kept]

    needed = [*judged.values(), *tiles("lead")]
    chosen = needed + tiles("key", "notable")[: max(IN_A_ROW - len(needed), 0)]
    chosen += tiles("extra")[: max(USUAL - len(chosen), 0)]
    split = IN_A_ROW - (IN_A_ROW < len(chosen) <= 2 * USUAL)
    return chosen[:split], chosen[split : 2 * IN_A_ROW], chosen[2 * IN_A_ROW :]


def _judged(report: Report, headlines: dict[str, Headline]) -> Iterator[Tile]:
    """For each rule on figures, the one that decided it. The rules that fared worst come first."""
    rules = {rule["id"]: rule for rule in report.config["policy"]}
    order = [*WORST_FIRST[:-1], "waived", "pass"]
    for verdict in sorted(report.verdicts, key=lambda rule: (not rule.blocking, order.index(rule.outcome))):
        worst = verdict.checks[0] if verdict.checks else {}
        name = worst.get("metric")
        # The figure of a rule that was not run holds under one reading only.
        if name not in report.metrics or worst["value"] is None or worst["outcome"] == "not_run":
            continue
        rule = rules[verdict.id]
        limits = rule["min"], rule["max_importance_share"] or rule["max"]
        headline = headlines.get(name) or _plain_headline(report, verdict, name, limits)
        limit = _limit_text(limits, headline.percent)
        yield Tile(headline.label, headline.value, headline.detail, name, limit, _outcome(verdict))


def _plain_headline(report: Report, verdict: Verdict, name: str, limits: Limits) -> Headline:
    """For a metric of which no method makes a headline."""
    metric = report.metrics[name]
    style = COUNT if metric.is_count else NUMBER.beside_limits(metric.value, *limits)
    value, interval = style.texts(metric)
    lines = [f"95% interval {interval}"] if interval else []
    lines += [f"The worst of {count(len(verdict.checks))}"] if verdict.checks[1:] else []
    return Headline(verdict.checks[0]["label"], value, "\n".join(lines), name)


def _limit_text(limits: Limits, percent: bool) -> str:
    least, most = (
        None if limit is None else f"{value_text(100 * limit, 10)}%" if percent else limit_text(limit)
        for limit in limits
    )
    if least and most:
        return f"limits {least} to {most}"
    return f"minimum {least}" if least else f"maximum {most}"


def _outcome(verdict: Verdict) -> Text:
    is_warning = verdict.warning_only and verdict.outcome not in ("pass", "waived")
    return Text("Warning", "caution") if is_warning else Text.badge(verdict.outcome)
