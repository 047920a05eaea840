"""What a night has to tell a channel: which problems are new, which have ended and how, and which are due."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from typing import Any

from reportgen.config.policy import Rule
from reportgen.contract.span import time_after
from reportgen.notify.problems import Night, Problem, limits_of, problems_of, stored_rule, terms_of
from reportgen.results import Metric, Report, Verdict
from reportgen.results.breach import Breach
from reportgen.review.policy.breaches import open_breaches
from reportgen.review.policy.judgement import compare
from reportgen.review.policy.parts import EVIDENCE
from reportgen.wording import quoted


@dataclass(frozen=True)
class Ending:
    problem: Problem
    # What happened, as a clause.
    how: str
    # Whether the fault was seen to be gone, and not merely excused or no longer looked for.
    recovered: bool = False


@dataclass(frozen=True)
class News:
    open: list[Problem]
    # Those of the open problems that the channel has not been told of.
    new: list[Problem] = field(default_factory=list)
    ended: list[Ending] = field(default_factory=list)
    is_reminder_due: bool = False

    def told_on(self, day: date) -> list[Problem]:
        """The open problems once a message has gone. Only a reminder puts the next reminder off."""
        return [
            replace(problem, told=day) if self.is_reminder_due or not problem.told else problem
            for problem in self.open
        ]


def news_of(night: Night, known: Sequence[Problem], remind: str | None) -> News:
    """`known` was open after the night before. A night that cannot settle a problem leaves it open."""
    problems, endings = problems_of(night, known), []
    seen = {problem.key for problem in problems}
    for problem in (problem for problem in known if problem.key not in seen):
        if ending := night.report and _ending(problem, night.report):
            endings.append(ending)
        else:
            problems.append(problem.unsettled)
    # That a rule can be judged again is no news where the rule has a breach to speak for it.
    breached = {one.name for one in (*known, *problems) if one.kind == "rule" and one.part != EVIDENCE}
    endings = [one for one in endings if one.problem.part != EVIDENCE or one.problem.name not in breached]
    oldest = min((problem.told or problem.since for problem in problems), default=None)
    due = time_after(datetime.combine(oldest, time.min), remind) if oldest and remind else datetime.max
    new = [problem for problem in problems if not problem.told]
    return News(problems, new, endings, due <= datetime.combine(night.as_of, time.min))


def _ending(problem: Problem, report: Report) -> Ending | None:
    if problem.kind == "audit":
        return Ending(problem, "the audit runs again", recovered=True)
    if problem.kind == "rule":
        return _rule_ending(problem, report)
    checked = {check.code for check in report.checks if check.status != "not_checked"}
    if report.ok(problem.name) or problem.name in checked:
        return Ending(problem, f"{quoted(problem.name)} runs again", recovered=True)
    return Ending(problem, f"{quoted(problem.name)}, which had crashed, was not run")


def _rule_ending(problem: Problem, report: Report) -> Ending | None:
    name, stored = f"rule {quoted(problem.name)}", stored_rule(report, problem.name)
    if not stored:
        return Ending(problem, f"{name} was removed from the policy")
    verdict = next(verdict for verdict in report.verdicts if verdict.id == problem.name)
    bare = replace(verdict, outcome=(verdict.waiver or {}).get("outcome", verdict.outcome), waiver=None)
    rule = Rule.model_construct(**terms_of(stored), inconclusive=stored["inconclusive"])
    breach = Breach(problem.name, problem.part, "", problem.since.isoformat())
    if breach.key in {one.key for one in open_breaches(replace(report, verdicts=[bare]), [rule], [breach])}:
        if verdict.warning_only:
            return Ending(problem, f"{name} was made a warning, and has not passed")
        if (waiver := verdict.waiver) and waiver["status"] != "lapsed":
            return Ending(
                problem, f"{problem.label} is waived by {waiver['owner']} until {waiver['expires']}"
            )
        return None
    if problem.part == EVIDENCE:
        passes = bare.outcome == "pass"
        return Ending(
            problem, f"{name} is judged again, and {'passes' if passes else 'has not passed'}", passes
        )
    return _pass(problem, verdict, terms_of(stored))


def _pass(problem: Problem, verdict: Verdict, terms: dict[str, Any]) -> Ending:
    """A breach that has gone is a recovery only if it has gone by the rule as that was when it began."""
    passed = (check for check in verdict.checks if check["outcome"] == "pass")
    if check := problem.metric and next((one for one in passed if one.get("metric") == problem.metric), None):
        figure = Metric(check["value"], check["lower"], check["upper"])
        if compare(figure, *limits_of(problem.rule), Rule.model_construct(**problem.rule)) == "pass":
            value = check["measured"].partition(" ")[0]
            return Ending(problem, f"{problem.label} passes again, at {value}", recovered=True)
        if limits_of(terms) != limits_of(problem.rule):
            return Ending(problem, f"{problem.label} passes only because its limit was loosened")
    if terms != problem.rule:
        return Ending(problem, f"{problem.label} was changed in the policy")
    if problem.metric:
        return Ending(problem, f"{problem.label} is no longer measured, or was excluded from the rule")
    return Ending(problem, f"{problem.label} {'no longer fails' if problem.part else 'passes again'}", True)
