"""What several parts of the page need of a run, however old or incomplete it is."""

from dataclasses import replace

from reportgen.contract.registry import built_in
from reportgen.results import Finding, Report


def shown_findings(report: Report) -> list[Finding]:
    """For a run that stored no checks, today's say what each finding is about and rests on."""
    if report.checks:
        return report.findings
    checks = built_in().checks
    return [
        replace(found, about=check.about, evidence=check.evidence)
        if (check := checks.get(found.code))
        else found
        for found in report.findings
    ]


def feature_names(report: Report) -> list[str]:
    """Empty for a run that was stopped before its data was described."""
    return list(report.data.tables["features"]["feature"]) if "features" in report.data.tables else []
