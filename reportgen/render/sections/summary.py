"""Page one: what was audited, the verdict, the headline figures and the problems that matter most."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace

from reportgen.contract.chart import Axis, Chart, Panel, Series
from reportgen.contract.number_format import NumberFormat
from reportgen.contract.registry import registry_of
from reportgen.kinds import KINDS
from reportgen.render.contributions import contributions
from reportgen.render.links import finding_places
from reportgen.render.sections.policy import rule_places
from reportgen.render.sections.tiles import Tile, tile_rows
from reportgen.results import SEVERITIES, Finding, Report, Severity, Verdict
from reportgen.results.problem_text import serious_text, symptoms_sentence
from reportgen.results.problems import Problem
from reportgen.review.policy.waivers import waiver_sentence
from reportgen.wording import percent, shortened

MOST_PROBLEMS = 5
MOST_RULES = 4
MOST_DRIVERS = 6
NAMED_DRIVERS = 3
# In lines of text: the room that page one has for its rules, problems and chart, and the chart's height.
ROOM = {"a4": 35, "letter": 31}
CHART_LINES = 10
# The height of a second row of figures.
TILE_LINES = 7
LINE_LETTERS = 105
# Longer texts are cut here, and given whole in their sections. A remedy is never cut.
LETTERS = {"title": 200, "purpose": 220, "message": 300}
SHORTEST_MESSAGE = 200


@dataclass(frozen=True)
class Tally:
    """The policy's rules, counted. Those that fail the audit are either `failed` or `not_run`."""

    total: int
    passed: int
    unmet: int
    failed: int
    not_run: int


@dataclass(frozen=True)
class LeadingProblem:
    cause: Finding
    severity: Severity
    places: tuple[str, ...]


@dataclass(frozen=True)
class SummaryView:
    # Such as "Model audit report".
    kind: str
    features: int
    # The verdict whose colour the box takes. No pass looks clean beside a crash or a serious finding.
    tone: str
    tally: Tally
    # The first rules that did not pass, each with the places that its link may lead to.
    rules: list[tuple[Verdict, list[str]]]
    more_rules: int
    # Such as "2 serious findings", or empty.
    serious: str
    tiles: list[Tile]
    # A second row of them, and the number of judged figures for which there is no room.
    more_tiles: list[Tile]
    unshown_figures: int
    problems: list[LeadingProblem]
    # The findings of the problems that did not fit, counted by severity.
    more_findings: dict[str, int]
    unmeasured: list[str]
    not_chosen: list[str]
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
    tiles, more_tiles, unshown = tile_rows(
        report, [tile for part in parts.values() for tile in part.headlines]
    )
    rules, problems = unmet[:MOST_RULES], _without_repeated_notes(faults)[:MOST_PROBLEMS]
    while _lines(rules, problems) > room and (problems[2:] or rules[2:]):
        (problems if len(problems) > max(len(rules), 2) else rules).pop()
    # Where even the fewest entries do not fit, their messages are cut shorter.
    lengths = range(LETTERS["message"], SHORTEST_MESSAGE, -20)
    length = next((each for each in lengths if _lines(rules, problems, each) <= room), SHORTEST_MESSAGE)
    if more_tiles and room - _lines(rules, problems) < TILE_LINES:
        more_tiles, unshown = [], unshown + more_tiles
    room -= TILE_LINES * bool(more_tiles)
    drivers = [driver for part in parts.values() for driver in part.drivers]
    has_chart = drivers and room - _lines(rules, problems) >= CHART_LINES
    further = Counter(
        finding.severity for problem in faults if problem not in problems for finding in problem.findings
    )
    serious = serious_text(report.problems)
    tone = "inconclusive" if serious and report.verdict != "fail" else report.verdict
    return SummaryView(
        kind=KINDS[report.config["report"]["kind"]].title,
        features=len(report.features),
        tone="fail" if report.crashed else tone,
        tally=_tally(report.verdicts),
        rules=[
            (abridged(report, rule, length), [*rule_places(report, rule), f"rule {rule.id}", "policy"])
            for rule in rules
        ],
        more_rules=len(unmet) - len(rules),
        serious=serious,
        tiles=tiles,
        more_tiles=more_tiles,
        unshown_figures=sum(bool(tile.limit) for tile in unshown),
        problems=list(map(_leading, problems)),
        more_findings={severity: further[severity] for severity in SEVERITIES if further[severity]},
        unmeasured=_unmeasured(report),
        not_chosen=_not_chosen(report),
        drivers=drivers[:NAMED_DRIVERS],
        driver_places=[
            place for name, part in parts.items() if part.drivers for place in (f"{name}.features", name)
        ],
        chart=_drivers_chart(report, drivers[:MOST_DRIVERS]) if has_chart else None,
        letters=LETTERS | {"message": length},
    )


def abridged(report: Report, rule: Verdict, most: int) -> Verdict:
    """A long message loses the end of its evidence, and keeps what it says of a waiver."""
    if len(rule.message) <= most:
        return rule
    standing = ""
    if rule.waiver and "uncovered" not in rule.waiver:
        standing = waiver_sentence(rule.waiver, report.provenance["as_of"])
    evidence, standing = rule.message.replace(standing, ""), shortened(standing, most // 2) * bool(standing)
    if len(evidence) > (room := most - len(standing)):
        evidence = evidence[: room - 4].rsplit(" ", 1)[0] + "..."
    return replace(rule, message=f"{evidence.strip()} {standing}".strip())


def _tally(verdicts: list[Verdict]) -> Tally:
    passed = sum(verdict.outcome == "pass" for verdict in verdicts)
    blocking = [verdict.outcome for verdict in verdicts if verdict.blocking]
    not_run = blocking.count("not_run")
    return Tally(len(verdicts), passed, len(verdicts) - passed, len(blocking) - not_run, not_run)


def _faults(report: Report) -> list[Problem]:
    """The problems that may stand on page one."""
    return [
        problem
        for problem in report.problems
        if problem.severity == "serious" or any(finding.about == "model" for finding in problem.findings)
    ]


def _without_repeated_notes(problems: list[Problem]) -> list[Problem]:
    """A note on drift is left to its section if an entry on the data is about the very same features."""
    described = [set(problem.cause.subjects) for problem in problems if problem.cause.section == "data"]
    return [
        problem
        for problem in problems
        if (problem.severity, problem.cause.section) != ("note", "drift")
        or not problem.cause.subjects
        or set(problem.cause.subjects) not in described
    ]


def _leading(problem: Problem) -> LeadingProblem:
    cause = problem.cause
    return LeadingProblem(cause, problem.severity, (*finding_places(asdict(cause)), f"finding-{cause.code}"))


def _unmeasured(report: Report) -> list[str]:
    """The titles of the methods that were chosen, and that this model or data did not allow."""
    return _titles(
        report, (name for name, result in report.results.items() if result.status == "not_applicable")
    )


def _not_chosen(report: Report) -> list[str]:
    """The titles of the methods that could find a fault in the model, and that the config left out."""
    registry = registry_of(report)
    testing = {name for check in registry.checks.values() if check.about == "model" for name in check.needs}
    return _titles(report, (name for name in registry.methods if name in testing - report.results.keys()))


def _titles(report: Report, names: Iterable[str]) -> list[str]:
    """Without the methods that are for another kind of model."""
    registry = registry_of(report)
    others = registry.for_other_models(report)
    return [registry.title(name) for name in names if name not in others]


def _room(report: Report) -> float:
    """An estimate of the lines that page one has left for its rules, problems and chart."""
    purpose, title = report.config["model"]["purpose"] or "", report.config["title"]
    used = (
        1.6 * (len(title[: LETTERS["title"]]) // 55)
        + math.ceil(len(purpose[: LETTERS["purpose"]]) / LINE_LETTERS)
        + bool(report.data.options.get("reference"))
        + 2 * bool(report.crashed)
        + bool(report.provenance.get("reductions"))
        + 2 * bool(_unmeasured(report) or _not_chosen(report))
    )
    return ROOM[report.config["report"]["paper"]] - used


def _lines(rules: list[Verdict], problems: list[Problem], length: int = LETTERS["message"]) -> float:
    """An estimate of the lines that these take."""
    items = [(rule.id, rule.message) for rule in rules]
    items += [(problem.cause.title + problem.cause.advice, problem.cause.message) for problem in problems]
    # Each has a badge and a reference besides, and a gap below it. Symptoms start on a line of their own.
    letters = [len(head) + len(text[:length]) + 25 for head, text in items]
    letters += [len(symptoms_sentence(problem)) for problem in problems]
    return sum(math.ceil(amount / LINE_LETTERS) for amount in letters) + 0.4 * len(items)


def _drivers_chart(report: Report, drivers: list[tuple[str, float]]) -> Chart:
    labels, shares = [report.label(feature) for feature, _ in drivers], [share for _, share in drivers]
    bars = Series("", labels, shares, mark="bars", notes=list(map(percent, shares)))
    share_axis = Axis("Share of importance", NumberFormat("percent"), includes=(0,))
    return Chart([Panel("", Axis("Feature"), share_axis, [bars], "rows")])
