"""What a notification says. It is written from a report that `privacy` has cleared of every cell."""

import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from reportgen import privacy
from reportgen.errors import ExitStatus
from reportgen.printable import printable
from reportgen.results import Report, Verdict
from reportgen.results.problem_text import more_problems_sentence, symptoms_sentence
from reportgen.results.problems import Problem
from reportgen.wording import gain_text, listing, plural

_VERDICTS = {"pass": "passed", "fail": "failed", "inconclusive": "is inconclusive", "not_judged": "finished"}
_UNSETTLED = {
    "not_run": "The rule could not be run, and the report says why.",
    "inconclusive": "The evidence is inconclusive, which this rule counts as a failure.",
}
# By `RemedyKind`. "mix" changes only the comparison with the reference, and so is no remedy to act on.
_REMEDIES = {
    "data": "correct the data",
    "defect": "correct this fault",
    "regularisation": "regularise the model more strongly",
    "level": "recalibrate the intercept",
    "recalibration": "recalibrate the predictions",
    "feature": "correct the effect of one feature",
    "segment": "correct the predictions for one segment",
    "refit": "fit a new model",
}
_MOST_LINES = 5
# Slack cuts a message at 40,000 characters, and nobody reads that far.
_LONGEST_ERROR = 2000


@dataclass(frozen=True)
class Notice:
    events: list[str]
    subject: str
    lines: list[str]
    # The same facts, for a program to read.
    facts: dict[str, Any] = field(default_factory=dict)
    pdf: Path | None = None


class Undelivered(Exception):
    """A notification did not get through. The message holds no secret, and so is safe to log."""

    def __init__(self, reason: str, *, temporary: bool, retry_after: float = 0) -> None:
        super().__init__(reason)
        self.temporary, self.retry_after = temporary, retry_after

    @classmethod
    def because_of(cls, error: BaseException) -> Self:
        """A library's own message may quote the address or the password, so only the system's is used."""
        if isinstance(error, ssl.SSLCertVerificationError):
            return cls(f"the server's certificate is not trusted ({error.verify_message})", temporary=False)
        if isinstance(error, TimeoutError) or isinstance(error.__context__, TimeoutError):
            return cls("the server did not answer in time", temporary=True)
        reason = getattr(error, "strerror", None) or type(error).__name__
        return cls(reason, temporary=isinstance(error, OSError))


def describe(
    title: str, report: Report | None, manifest_sha256: str | None, status: ExitStatus, reason: str
) -> Notice:
    """A run's end: its stored report, if it got so far, and the `reason` for which it stopped, if it did."""
    events = ["failure"] * (status >= ExitStatus.FAILED) + ["crash"] * (status >= ExitStatus.UNUSABLE)
    lines = reason[:_LONGEST_ERROR].splitlines()
    facts: dict[str, Any] = {"title": title, "exit_status": int(status), "events": events}
    if report is None:
        subject = printable(f"{title}: the audit could not be run")
        return Notice(events, subject, [*lines, "No report was stored."], facts)

    report = privacy.released(report, "notification")
    before = report.provenance["previous_verdict"]
    if before not in (None, report.verdict):
        events.append("verdict_change")
        lines.append(f"The verdict changed from {before} to {report.verdict}.".replace("_", " "))
    lines += [f"Crashed: {listing(report.crashed)}."] if report.crashed else []
    failed = [verdict for verdict in report.verdicts if verdict.blocking]
    lines += map(_rule_line, failed[:_MOST_LINES])
    if more_rules := failed[_MOST_LINES:]:
        lines.append(f"The report has {plural(len(more_rules), 'more failed rule')}.")
    problems = [problem for problem in report.problems if problem.severity != "note"]
    lines += map(_problem_line, problems[:_MOST_LINES])
    if more_problems := problems[_MOST_LINES:]:
        lines.append(more_problems_sentence(more_problems))
    lines += [f"Stored in {report.folder}", f"Manifest SHA-256: {manifest_sha256}"]
    facts |= {
        "run_id": report.provenance["run_id"],
        "as_of": report.provenance["as_of"],
        "verdict": report.verdict,
        "previous_verdict": before,
        "failed_rules": [verdict.id for verdict in failed],
        "manifest_sha256": manifest_sha256,
    }
    outcome = "is incomplete" if "crash" in events else _VERDICTS[report.verdict]
    subject = printable(f"{title}: the audit of {report.provenance['as_of']} {outcome}")
    return Notice(events, subject, lines, facts, report.pdf_path)


def _rule_line(verdict: Verdict) -> str:
    parts = [f"Rule {verdict.id}:", verdict.requirement, verdict.message, _UNSETTLED.get(verdict.outcome, "")]
    return " ".join(filter(None, parts))


def _problem_line(problem: Problem) -> str:
    cause = problem.cause
    features = f" ({cause.message})" if cause.message else ""
    heading = f"{problem.severity.capitalize()}: {cause.title}{features}."
    return " ".join(filter(None, [heading, _remedy_sentence(problem), symptoms_sentence(problem)]))


def _remedy_sentence(problem: Problem) -> str:
    """The remedy by its kind and its gain, since the advice itself may quote a value from the data.

    One that was not seen to remove any loss or any finding is left to the report.
    """
    action, gain = _REMEDIES.get(problem.cause.remedy or ""), problem.cause.gain
    if action and gain and (gain.value or 0) > 0:
        return f"The remedy is to {action}, which reduces the loss by {gain_text(gain)}."
    return f"The remedy is to {action}." if action and problem.symptoms else ""
