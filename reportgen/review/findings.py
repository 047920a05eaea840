"""Running every check, and ranking what they find."""

from importlib import import_module

from reportgen.results import SEVERITIES, Finding, Report
from reportgen.review.check import Check

# Among findings of one severity, those about the model itself come before those about how far an
# explanation can be trusted.
_MODULES_BY_RANK = (
    "run",
    "changes",
    "fairness",
    "performance",
    "drift",
    "data",
    "importance",
    "effects",
    "attribution",
    "surrogate",
)

CHECKS: dict[str, Check] = {
    declared.code: declared
    for module in _MODULES_BY_RANK
    for declared in vars(import_module(f"reportgen.review.checks.{module}")).values()
    if isinstance(declared, Check)
}


def find(report: Report) -> list[Finding]:
    """The findings, most important first."""
    findings = [
        Finding(check.code, seen.severity, check.title, seen.message, check.section, seen.subjects)
        for check in CHECKS.values()
        if check.can_run(report) and (seen := check.observe(report))
    ]
    return sorted(findings, key=lambda finding: SEVERITIES.index(finding.severity))
