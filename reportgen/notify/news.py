"""What a night has to tell a channel: which problems are new, which have ended and how, and which are due."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time

from reportgen.contract.span import time_after
from reportgen.notify.problems import Night, Problem, problems_of
from reportgen.results import Report
from reportgen.review.policy.endings import ending_of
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
    # A night with a mistyped date in the future must not put the reminders off until then.
    known = [
        replace(one, since=min(one.since, night.as_of), told=one.told and min(one.told, night.as_of))
        for one in known
    ]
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
    if problem.breach:
        ending = ending_of(problem.breach, report, f"rule {quoted(problem.name)}")
        return Ending(problem, *ending) if ending else None
    checked = {check.code for check in report.checks if check.status != "not_checked"}
    if report.ok(problem.name) or problem.name in checked:
        return Ending(problem, f"{quoted(problem.name)} runs again", recovered=True)
    return Ending(problem, f"{quoted(problem.name)}, which had crashed, was not run")
