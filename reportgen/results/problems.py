"""Findings grouped into problems: one cause, with its symptoms."""

from collections.abc import Sequence
from dataclasses import dataclass

from reportgen.results.finding import SEVERITIES, Finding, Severity


@dataclass(frozen=True)
class Problem:
    """A finding that nothing else explains, and the findings that its remedy removes, the gravest first."""

    cause: Finding
    symptoms: tuple[Finding, ...] = ()

    @property
    def findings(self) -> tuple[Finding, ...]:
        return (self.cause, *self.symptoms)

    @property
    def severity(self) -> Severity:
        """That of its gravest finding, so that folding a symptom never makes a problem look milder."""
        return min((finding.severity for finding in self.findings), key=SEVERITIES.index)


def problems_of(findings: Sequence[Finding]) -> list[Problem]:
    """The problems, in the order of their causes. A finding is folded only under a remedy that was tried."""
    symptoms: dict[str | None, list[Finding]] = {finding.code: [] for finding in findings if finding.remedy}
    for finding in sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity)):
        symptoms.get(finding.cause, []).append(finding)
    causes = (finding for finding in findings if finding.cause not in symptoms)
    return [Problem(cause, tuple(symptoms.get(cause.code, ()))) for cause in causes]
