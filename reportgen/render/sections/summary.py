"""Page one: what was audited, the verdict, the headline figures and the findings that matter most."""

import math
from collections import Counter
from dataclasses import asdict, dataclass
from typing import get_args

from reportgen.contract.chart import Axis, Chart, Panel, Series
from reportgen.contract.declaration import Headline, Prominence
from reportgen.contract.number_format import NumberFormat
from reportgen.contract.registry import built_in, registry_of
from reportgen.render.contributions import contributions
from reportgen.render.links import finding_places
from reportgen.render.sections.policy import rule_places
from reportgen.results import Finding, Report, Verdict
from reportgen.wording import count, percent

MOST_FINDINGS = 5
MOST_RULES = 4
TILES = 4
MOST_DRIVERS = 6
NAMED_DRIVERS = 3
# In lines of text: the room that page one has for its rules, findings and chart, and the chart's height.
ROOM = {"a4": 35, "letter": 31}
CHART_LINES = 10
LINE_LETTERS = 105
# Longer texts are cut here, and given whole in their sections.
LETTERS = {"title": 200, "purpose": 220, "message": 300}


@dataclass(frozen=True)
class Tally:
    """The policy's rules, counted. Those that fail the audit are either `failed` or `not_run`."""

    total: int
    passed: int
    unmet: int
    failed: int
    not_run: int


@dataclass(frozen=True)
class LeadingFinding:
    finding: Finding
    places: tuple[str, ...]
    # The title of the finding on this page that it may follow from.
    cause: str | None
    advice: str


@dataclass(frozen=True)
class SummaryView:
    features: int
    # The verdict whose colour the box takes. No pass looks clean beside a crash or a serious finding.
    tone: str
    tally: Tally
    # The first rules that did not pass, each with the places that its link may lead to.
    rules: list[tuple[Verdict, list[str]]]
    more_rules: int
    serious: int
    tiles: list[Headline]
    findings: list[LeadingFinding]
    more_findings: dict[str, int]
    unmeasured: list[str]
    # The leading features with their shares of importance, and where those are shown in full.
    drivers: list[tuple[str, float]]
    driver_places: list[str]
    chart: Chart | None
    letters: dict[str, int]


def build(report: Report) -> SummaryView:
    unmet = [verdict for verdict in report.verdicts if verdict.outcome != "pass"]
    unmet.sort(
        key=lambda verdict: (not verdict.blocking, verdict.warning_only, verdict.outcome != "inconclusive")
    )
    faults = _faults(report)
    parts = contributions(report)
    room = _room(report) - sum(part.summary_lines for part in parts.values())
    rules, findings = unmet[:MOST_RULES], faults[:MOST_FINDINGS]
    while _lines(rules, findings) > room and (findings[2:] or rules[2:]):
        (findings if len(findings) > max(len(rules), 2) else rules).pop()
    drivers = [driver for part in parts.values() for driver in part.drivers]
    has_chart = drivers and room - _lines(rules, findings) >= CHART_LINES
    serious = sum(finding.severity == "serious" for finding in report.findings)
    tone = "inconclusive" if serious and report.verdict != "fail" else report.verdict
    return SummaryView(
        features=len(report.features),
        tone="fail" if report.crashed else tone,
        tally=_tally(report.verdicts),
        rules=[(rule, [*rule_places(report, rule), f"rule {rule.id}", "policy"]) for rule in rules],
        more_rules=len(unmet) - len(rules),
        serious=serious,
        tiles=_tiles(report, [tile for part in parts.values() for tile in part.headlines]),
        findings=[_leading(report, finding, findings) for finding in findings],
        more_findings=Counter(finding.severity for finding in faults[len(findings) :]),
        unmeasured=_unmeasured(report),
        drivers=drivers[:NAMED_DRIVERS],
        driver_places=[
            place for name, part in parts.items() if part.drivers for place in (f"{name}.features", name)
        ],
        chart=_drivers_chart(report, drivers[:MOST_DRIVERS]) if has_chart else None,
        letters=LETTERS,
    )


def _tally(verdicts: list[Verdict]) -> Tally:
    passed = sum(verdict.outcome == "pass" for verdict in verdicts)
    blocking = [verdict.outcome for verdict in verdicts if verdict.blocking]
    not_run = blocking.count("not_run")
    return Tally(len(verdicts), passed, len(verdicts) - passed, len(blocking) - not_run, not_run)


def _faults(report: Report) -> list[Finding]:
    """The findings that may stand on page one."""
    faults = [
        finding
        for finding in report.findings
        if finding.about != "explanation" or finding.severity == "serious"
    ]
    subjects = {finding.code: set(finding.subjects) for finding in faults}

    def is_repeat(finding: Finding) -> bool:
        check = built_in().checks.get(finding.code)
        if not (check and check.repeats and finding.severity == "note"):
            return False
        return subjects[finding.code] <= subjects.get(check.repeats, set())

    return [finding for finding in faults if not is_repeat(finding)]


def _leading(report: Report, finding: Finding, shown: list[Finding]) -> LeadingFinding:
    cause = next((other.title for other in shown if other.code == finding.cause), None)
    # A finding that follows from another needs no advice of its own, unless more follow from it.
    needs_advice = not cause or any(other.cause == finding.code for other in report.findings)
    places = (*finding_places(asdict(finding)), f"finding-{finding.code}")
    return LeadingFinding(finding, places, cause, finding.advice if needs_advice else "")


def _unmeasured(report: Report) -> list[str]:
    """The titles of the methods that were chosen, and that this model or data did not allow."""
    title = registry_of(report).title
    return [title(name) for name, result in report.results.items() if result.status == "not_applicable"]


def _room(report: Report) -> float:
    """An estimate of the lines that page one has left for its rules, findings and chart."""
    purpose, title = report.config["model"]["purpose"] or "", report.config["title"]
    used = (
        1.6 * (len(title[: LETTERS["title"]]) // 55)
        + math.ceil(len(purpose[: LETTERS["purpose"]]) / LINE_LETTERS)
        + bool(report.data.options.get("reference"))
        + 2 * bool(report.crashed)
        + bool(report.provenance.get("reductions"))
        + 2 * bool(_unmeasured(report))
    )
    return ROOM[report.config["report"]["paper"]] - used


def _lines(rules: list[Verdict], findings: list[Finding]) -> float:
    """An estimate of the lines that these take."""
    items = [(rule.id, rule.message) for rule in rules]
    items += [(finding.title + finding.advice, finding.message) for finding in findings]
    # Each has a badge and a reference besides, and a gap below it.
    return sum(
        math.ceil((len(head) + len(text[: LETTERS["message"]]) + 25) / LINE_LETTERS) + 0.4
        for head, text in items
    )


def _tiles(report: Report, tiles: list[Headline]) -> list[Headline]:
    if rows := report.data.metrics.get("rows"):
        tiles.append(Headline("Rows audited", count(rows.value), shows="data.rows"))
    tiles.sort(key=lambda tile: get_args(Prominence).index(tile.prominence))
    # One more is squeezed in if a reviewer must see it.
    return tiles[:TILES] + [tile for tile in tiles[TILES : TILES + 1] if tile.prominence != "extra"]


def _drivers_chart(report: Report, drivers: list[tuple[str, float]]) -> Chart:
    labels, shares = [report.label(feature) for feature, _ in drivers], [share for _, share in drivers]
    bars = Series("", labels, shares, mark="bars", notes=list(map(percent, shares)))
    share_axis = Axis("Share of importance", NumberFormat("percent"), includes=(0,))
    return Chart([Panel("", Axis("Feature"), share_axis, [bars], "rows")])
