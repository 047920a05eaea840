"""Which sections the report gives in brief."""

from reportgen.results import Report

# These get their tables and figures on paper only if they have something to report.
ON_DEMAND = ("segments", "diagnosis", "benchmark", "interaction", "robustness", "drift")


def brief_sections(report: Report) -> list[str]:
    """A section with a finding, or with the evidence for a rule, is never brief."""
    needed = {finding.section for finding in report.findings} | {rule.section for rule in report.verdicts}
    return [name for name in ON_DEMAND if name not in needed]
