"""The failed rules and the problems of a monitoring report, by whether they are new, open or ended."""

from dataclasses import asdict, dataclass

from reportgen.archive.retrospect import OPEN_FINDINGS, Recent
from reportgen.contract.registry import built_in, repeats_a_failed_rule
from reportgen.render.links import finding_places
from reportgen.render.sections.policy import ranked, rule_badge, rule_places
from reportgen.results import Report, Verdict
from reportgen.results.problem_text import symptoms_sentence
from reportgen.results.problems import Problem
from reportgen.wording import listing, quoted, shortened

MOST_RULES = 3
MOST_PROBLEMS = 4
REPLACED = "model_replaced"


@dataclass(frozen=True)
class Item:
    """A rule that fails, or a problem."""

    is_rule: bool
    # The rule's outcome, or the problem's severity.
    badge: str
    title: str
    message: str
    places: tuple[str, ...]
    is_new: bool
    since: str
    # For a rule that was failing already, the parts that have now begun to. For a problem, its symptoms.
    more: str = ""
    advice: str = ""
    # For a rule: the title of the problem that its evidence belongs to.
    related: str = ""


@dataclass(frozen=True)
class News:
    # The finding on a replaced model, which stands apart.
    replaced: Item | None
    shown: list[Item]
    unshown: list[Item]
    # The rules and the findings that have ended; and those that were open, and this run could not settle.
    ended: list[str]
    unsettled: list[str]
    new_notes: list[str]
    # The rules that neither pass nor fail the audit, each with its result.
    exceptions: list[str]
    # For each thing whose evidence is wanted, the gravest first, the places where that may be.
    citations: list[tuple[str, ...]]


def build(report: Report, recent: Recent) -> News:
    problems = [
        problem
        for problem in report.problems
        if problem.cause.code == REPLACED or (problem.severity != "note" and problem.cause.about == "model")
        if not repeats_a_failed_rule(problem.cause)
    ]
    found = {problem.cause.code: _problem(report, recent, problem) for problem in problems}
    replaced = found.pop(REPLACED, None)
    rules = [_rule(report, recent, verdict, problems) for verdict in ranked(report) if verdict.blocking]
    rules.sort(key=lambda item: not item.is_new)
    faults = sorted(found.values(), key=lambda item: (item.badge != "serious", not item.is_new))
    shown = [*rules[:MOST_RULES], *faults[:MOST_PROBLEMS]]
    doubts = [verdict for verdict in ranked(report) if verdict.outcome != "pass" and not verdict.blocking]
    on_rules = built_in().checks_on_rules
    raised = {finding.code for finding in report.findings}
    failed = {item.title for item in rules}
    unsettled = {_name(breach.rule): breach.since for breach in report.breaches if breach.rule not in failed}
    return News(
        replaced=replaced,
        shown=shown,
        unshown=[*rules[MOST_RULES:], *faults[MOST_PROBLEMS:]],
        ended=[*_ended_rules(report, recent), *map(quoted, recent.ended_findings)],
        unsettled=[f"rule {rule} (since {since})" for rule, since in unsettled.items()]
        + [
            f"{quoted(entry['title'])} (since {entry['since']})"
            for code, entry in report.provenance[OPEN_FINDINGS].items()
            if code not in raised
        ],
        new_notes=[
            problem.cause.title
            for problem in report.problems
            if problem not in problems and problem.cause.code not in on_rules
            if problem.cause.code in recent.new_findings
        ],
        exceptions=[f"{_name(rule.id)} ({rule_badge(rule).text.lower()})" for rule in doubts],
        citations=[item.places for item in sorted(shown, key=lambda item: (not item.is_new, item.is_rule))]
        + ([replaced.places] if replaced else [])
        + [(*rule_places(report, verdict), f"rule {verdict.id}") for verdict in doubts[:MOST_RULES]],
    )


def _problem(report: Report, recent: Recent, problem: Problem) -> Item:
    cause = problem.cause
    return Item(
        is_rule=False,
        badge=problem.severity,
        title=cause.title,
        message=cause.message,
        places=(*finding_places(asdict(cause)), f"finding-{cause.code}"),
        is_new=any(one.code in recent.new_findings for one in problem.findings if one.severity != "note"),
        since=report.provenance[OPEN_FINDINGS].get(cause.code, {}).get("since", report.provenance["as_of"]),
        more=symptoms_sentence(problem),
        advice=cause.advice,
    )


def _rule(report: Report, recent: Recent, verdict: Verdict, problems: list[Problem]) -> Item:
    known = {breach.key for breach in recent.breaches_before}
    own = [breach for breach in report.breaches if breach.rule == verdict.id]
    new = [breach.label for breach in own if breach.key not in known]
    rule = next(rule for rule in report.config["policy"] if rule["id"] == verdict.id)
    related = (
        problem.cause.title
        for problem in problems
        for finding in problem.findings
        if (finding.code == rule["no_finding"] if rule["no_finding"] else finding.section == verdict.section)
    )
    return Item(
        is_rule=True,
        badge=verdict.outcome,
        title=verdict.id,
        message=verdict.message,
        places=(*rule_places(report, verdict), f"rule {verdict.id}"),
        is_new=bool(new),
        since=min((breach.since for breach in own), default=report.provenance["as_of"]),
        more=listing(new, 3) if len(new) < len(own) else "",
        related=next(related, ""),
    )


def _ended_rules(report: Report, recent: Recent) -> list[str]:
    """Each with how it ended, since a waiver or a removed rule mends nothing."""
    verdicts, still = {verdict.id: verdict for verdict in report.verdicts}, report.breaches
    keys, parts = {breach.key for breach in still}, dict[str, list[str]]()
    for breach in recent.breaches_before:
        if breach.key not in keys:
            parts.setdefault(breach.rule, []).append(breach.label)

    def how(rule: str) -> str:
        if rule in verdicts and verdicts[rule].outcome == "pass":
            return "now passes"
        return f"no longer fails the audit on {listing(filter(None, parts[rule]), 2) or 'the same grounds'}"

    return [recent.closed.get(rule) or f"rule {_name(rule)} {how(rule)}" for rule in parts]


def _name(rule: str) -> str:
    return quoted(shortened(rule))
