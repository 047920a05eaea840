"""Calling one check, which may be a plug-in's and may misbehave."""

import logging
from collections.abc import Callable, Iterable
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from reportgen.contract.check import Check, Excused, Inconclusive, Observation, UnknownMetric
from reportgen.contract.declaration import imported
from reportgen.contract.statistics import recording_statistics
from reportgen.errors import NotApplicable, TimedOut
from reportgen.results import SEVERITIES, CheckStatus, Finding, Report
from reportgen.results.statistic import Statistic
from reportgen.review.unused_columns import on_used_columns
from reportgen.system.deadline import in_time
from reportgen.wording import listing, quoted

logger = logging.getLogger(__name__)


class Seen(NamedTuple):
    """What came of a check, the reason if it settled nothing, its finding, and the numbers that it judged."""

    status: CheckStatus
    reason: str
    finding: Finding | None = None
    statistics: tuple[Statistic, ...] = ()


def observe(check: Check, report: Report) -> Seen:
    with recording_statistics() as recorded:
        seen = _observe(check, report)
    if seen.status in ("not_checked", "error"):
        return seen
    named = (replace(statistic, name=report.unit.fill(name)) for name, statistic in recorded.items())
    return seen._replace(statistics=tuple(named))


def _observe(check: Check, report: Report) -> Seen:
    # A plug-in's check runs in another thread, which must record its statistics in this context.
    look = partial(copy_context().run, _look, check, report)
    try:
        seen = look() if _is_built_in(check.observe) else in_time(look, f"the check {check.code}")
    except NotApplicable as reason:
        return Seen("not_checked", str(reason))
    except Inconclusive as reason:
        return Seen("inconclusive", str(reason))
    except Excused as reason:
        return Seen("not_found", str(reason))
    except (TimedOut, UnknownMetric) as stop:
        logger.error("%s", stop)
        return Seen("error", str(stop))
    except (Exception, SystemExit) as error:
        logger.exception("The check for %s crashed.", check.code)
        return Seen("error", f"The check crashed ({type(error).__name__}).")
    if seen is None:
        return Seen("not_found", "")
    if fault := _malformed(seen):
        logger.error("The check for %s %s.", check.code, fault)
        return Seen("error", f"The check {fault}.")
    title, advice = seen.title or report.unit.fill(check.title), report.unit.fill(check.advice)
    described = (check.code, seen.severity, title, seen.message, check.section, dict(seen.subjects))
    finding = Finding(*described, check.about, advice, check.evidence)
    return Seen("found", "", replace(finding, against=seen.against, mitigation=seen.mitigation))


def _look(check: Check, report: Report) -> Observation | None:
    """What the check sees, followed by the gravest remark that any method adds to its finding."""
    seen = on_used_columns(check.observe, report) if check.used_columns_only else check.observe(report)
    if not isinstance(seen, Observation):
        return seen
    if not (
        remarks := [
            remark for source in check.remarks for remark in _remarks(imported(source), check, report)
        ]
    ):
        return seen
    gravest = min(remarks, key=lambda remark: SEVERITIES.index(remark.severity))
    severity = min(seen.severity, gravest.severity, key=SEVERITIES.index)
    return replace(seen, severity=severity, message=f"{seen.message} {gravest.message}")


def _remarks(
    function: Callable[[Report], Iterable[Observation]], check: Check, report: Report
) -> list[Observation]:
    if _is_built_in(function):
        # A remark may reuse another check's tests, whose statistics are not this check's.
        with recording_statistics():
            return list(function(report))
    try:
        return in_time(lambda: list(function(report)), f"a remark on {check.code}")
    except (NotApplicable, Inconclusive, Excused):
        # A plug-in that has nothing to add must not make the finding itself disappear.
        return []


def _is_built_in(function: object) -> bool:
    return str(getattr(function, "__module__", "")).startswith("reportgen.")


def _malformed(seen: object) -> str | None:
    """What is wrong with the value that a check returned, as a predicate that does not quote the value."""
    if not isinstance(seen, Observation):
        return f"returned a value of type {type(seen).__name__}, and must return an Observation or None"
    if not isinstance(seen.severity, str) or seen.severity not in SEVERITIES:
        return f"gave a severity that is not {listing(map(quoted, SEVERITIES), 3, 'or')}"
    if not all(isinstance(text, str) for text in (seen.message, seen.title, seen.mitigation)):
        return "gave a message, a title or a mitigation that is not text"
    subjects = seen.subjects
    if not isinstance(subjects, dict) or not all(
        isinstance(text, str) for text in (*subjects, *subjects.values())
    ):
        return "gave subjects that are not a dict from names to sentences"
    return None
