"""The parts of a rule: the metrics that a wildcard matches, or the findings that `no_finding` bars."""

from dataclasses import dataclass

from reportgen.config.policy import Rule
from reportgen.results import SEVERITIES, Finding, Outcome, Report, Verdict
from reportgen.review.policy.absence import barred_findings
from reportgen.wording import quoted

# The part that is unmet where evidence is lacking for the rule as a whole.
EVIDENCE = "(missing evidence)"
NO_EVIDENCE = "the lack of evidence"


@dataclass(frozen=True)
class Part:
    """A part of a rule that does not pass."""

    name: str
    label: str
    outcome: Outcome
    # The other names by which a waiver's `covers` may refer to it.
    aliases: tuple[str, ...] = ()
    measured: str | None = None


def unmet_parts(verdict: Verdict, rule: Rule, report: Report) -> list[Part]:
    """Empty for a rule that has only one part. `verdict` has the outcome from before any waiver."""
    if rule.no_finding is not None:
        barred = barred_findings(report, rule) if verdict.outcome == "fail" else []
        parts = [part for finding in barred for part in _finding_parts(finding, rule, report)]
    elif "*" in (rule.metric or "") or rule.max_importance_share or (rule.waiver and rule.waiver.covers):
        parts = [
            Part(check["metric"], check["label"], check["outcome"], measured=check.get("measured"))
            for check in verdict.checks
            if check["outcome"] != "pass"
        ]
    else:
        return []
    if verdict.outcome not in (part.outcome for part in parts):
        parts.append(Part(EVIDENCE, NO_EVIDENCE, verdict.outcome))
    return parts


def _finding_parts(finding: Finding, rule: Rule, report: Report) -> list[Part]:
    """A part for each feature or group that the finding names, or one for the whole finding."""
    title = quoted(finding.title)
    return [
        Part(
            f"{finding.code}.{subject}",
            f"{title} for {report.label(subject)}",
            "fail",
            (finding.code,) if rule.no_finding in SEVERITIES else (finding.code, subject),
        )
        for subject in finding.subjects
    ] or [Part(finding.code, title, "fail")]
