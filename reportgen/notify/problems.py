"""The problems that a night shows, in words that hold no cell."""

import calendar
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any, Literal

from reportgen import privacy
from reportgen.contract.registry import metric_label
from reportgen.errors import ExitStatus
from reportgen.results import Report
from reportgen.results.breach import Breach
from reportgen.review.policy.basis import stored_rule, terms_of
from reportgen.review.policy.endings import is_yes_or_no, limits_of, metric_of
from reportgen.review.policy.judgement import limit_text
from reportgen.review.policy.parts import EVIDENCE
from reportgen.review.policy.waivers import waiver_sentence
from reportgen.wording import quoted

_CALENDAR_NAMES = "|".join(filter(None, [*calendar.month_abbr, *calendar.day_abbr]))
# What may differ between two nights that fail for one reason: paths, dates, counts and suggestions.
_PASSING_DETAIL = re.compile(rf' Did you mean ".*"\?|\S*[\d/\\]\S*|(?:{_CALENDAR_NAMES})[a-z]*')
_FOLDERS = re.compile(r"(?<!\S)(?:/|[A-Z]:\\)\S*[/\\](?=\w)")


@dataclass
class Night:
    """How a run ended: its stored report, if it got so far, and the `reason` why it stopped, if it did."""

    as_of: date
    status: ExitStatus
    report: Report | None = None
    reason: str = ""

    @cached_property
    def released(self) -> Report:
        """The report from which a message is written."""
        assert self.report is not None
        return privacy.released(self.report, "notification")


@dataclass(frozen=True)
class Problem:
    """A breach, a method that crashed, or an audit that cannot run."""

    kind: Literal["audit", "rule", "method"]
    # The rule's id and the breach's part, or the method's name.
    name: str
    part: str
    since: date
    # What it is in a few words; the same with its figure; and in sentences, if this night showed it.
    label: str
    headline: str
    detail: str = ""
    section: str | None = None
    breach: Breach | None = None
    # The kinds of cause that have stopped the audit.
    causes: tuple[str, ...] = ()
    # The date of the last message that gave it in full.
    told: date | None = None

    @property
    def key(self) -> tuple[str, str, str]:
        return self.kind, self.name, self.part

    @property
    def rule(self) -> dict[str, Any]:
        return self.breach.terms if self.breach else {}

    @property
    def metric(self) -> str | None:
        """The metric that is out of its limits, if that is the problem."""
        return metric_of(self.part, self.rule)

    @property
    def unsettled(self) -> "Problem":
        return replace(self, headline=f"{self.label} is not resolved", detail="")


def problems_of(night: Night, known: Sequence[Problem]) -> list[Problem]:
    """What the night shows to be wrong. One that is `known` keeps its history."""
    before = {problem.key: problem for problem in known}
    problems = []
    for problem in _seen(night):
        if earlier := before.get(problem.key):
            problem = replace(
                problem,
                since=problem.since if problem.kind == "rule" else earlier.since,
                causes=tuple(dict.fromkeys([*earlier.causes, *problem.causes])),
                told=earlier.told if set(problem.causes) <= set(earlier.causes) else None,
            )
        problems.append(problem)
    return problems


def _seen(night: Night) -> Iterator[Problem]:
    """A crash comes before the rules that it leaves without evidence."""
    if night.reason:
        label = f"the failure to {'finish' if night.report else 'run'} the audit"
        fact = "the audit did not finish" if night.report else "the audit could not be run"
        headline = f"{fact}: {' '.join(_FOLDERS.sub('', night.reason).split())}".rstrip(".")
        cause = " ".join(_PASSING_DETAIL.sub("", night.reason).split())
        yield Problem("audit", "", "", night.as_of, label, headline, night.reason, causes=(cause,))
    if night.report is None:
        return
    report = night.released
    breaches = [_of_breach(breach, report) for breach in report.breaches]
    yield from (problem for problem in breaches if problem.part != EVIDENCE)
    for name in report.crashed:
        label, detail = f"the crash of {quoted(name)}", f"{quoted(name)} crashed or timed out."
        yield Problem("method", name, "", night.as_of, label, detail.rstrip("."), detail, "limits")
    yield from (problem for problem in breaches if problem.part == EVIDENCE)


def _of_breach(breach: Breach, report: Report) -> Problem:
    verdict = next(verdict for verdict in report.verdicts if verdict.id == breach.rule)
    name, rule = f"rule {quoted(breach.rule)}", terms_of(stored_rule(report, breach.rule))
    label = f"{name} ({breach.label})" if breach.label else name
    since = date.fromisoformat(breach.since)
    problem = Problem("rule", breach.rule, breach.part, since, label, "", "", breach.section, breach)
    if not breach.failing:
        return problem.unsettled
    metric = metric_of(breach.part, rule)
    check = next((check for check in verdict.checks if check["metric"] == metric), None)
    outcome = check["outcome"] if check else verdict.outcome if breach.part in ("", EVIDENCE) else "fail"
    requirement = [verdict.requirement]
    if breach.part == EVIDENCE or outcome == "not_run" or (metric and not check):
        headline = f"{name if breach.part == EVIDENCE else label} could not be judged"
        found = f"{'It' if breach.part == EVIDENCE else breach.label or 'It'} could not be judged."
    elif check and metric and is_yes_or_no(report, metric):
        fact = metric_label(report, metric) + ("" if check["value"] else ": no")
        headline, found, requirement = f"{name} fails: {fact}", f"{fact}.", []
    elif check and metric:
        measure = metric_label(report, metric)
        value = check["measured"].partition(" ")[0]
        headline = f"{name} fails: {measure} is {value}{_against(check['value'], rule)}"
        found = f"{breach.label or 'It'} is {check['measured']}."
    else:
        headline = f"{name} fails: {breach.label or verdict.requirement.rstrip('.')}"
        found = f"It raised {breach.label}." if breach.label else "It fails."
    sentences = [f"Rule {breach.rule}:", *requirement, found]
    if outcome == "inconclusive":
        sentences.append("The evidence is inconclusive, which this rule counts as a failure.")
    if verdict.waiver:
        is_lapsed = verdict.waiver["status"] == "lapsed"
        lapse = waiver_sentence(verdict.waiver, report.provenance["as_of"])
        sentences.append(lapse if is_lapsed else "Its waiver does not cover this.")
    return replace(problem, headline=headline, detail=" ".join(sentences))


def _against(value: float, rule: dict[str, Any]) -> str:
    least, most = limits_of(rule)
    if least is not None and value < least:
        return f", below the minimum of {limit_text(least)}"
    if most is not None and value > most:
        return f", above the maximum of {limit_text(most)}"
    return ", too near its limit to pass"
