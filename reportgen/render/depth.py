"""Which sections the report gives in brief, and which a monitoring report has at all."""

from collections.abc import Sequence

from reportgen.archive.retrospect import RECENT
from reportgen.contract.declaration import View
from reportgen.contract.registry import built_in
from reportgen.kinds import KINDS
from reportgen.results import Finding, Report, Verdict

_OF_EVERY_RUN = ("summary", "policy", "issues", "estimated", "changes", "limits", "provenance")


def _holding(findings: Sequence[Finding], verdicts: Sequence[Verdict]) -> set[str | None]:
    """The sections that hold these findings, or the evidence for them or for these rules."""
    needed = {finding.section for finding in findings} | {rule.section for rule in verdicts}
    cited = {finding.evidence.partition(".")[0] for finding in findings}
    # A source belongs to the first section that shows it.
    owners = {source: name for name, view in reversed(built_in().views.items()) for source in view.sources}
    return needed | {owners.get(source) for source in cited}


def is_wanted(section: View, report: Report) -> bool:
    """A digest has only the sections that need attention or that the config adds, and those of every run.

    A clause map may point to any section, so with one it has them all.
    """
    if RECENT not in report.provenance or report.branding.get("frameworks"):
        return True
    findings = [finding for finding in report.findings if finding.severity != "note"]
    needed = _holding(findings, [rule for rule in report.verdicts if rule.outcome != "pass"])
    added = {*report.provenance[RECENT]["added_methods"], *report.plugins}
    return section.name in (*_OF_EVERY_RUN, *needed) or not added.isdisjoint(section.sources)


def brief_sections(report: Report) -> list[str]:
    """Those that its kind allows, unless they hold a finding, or the evidence for a finding or a rule."""
    needed = _holding(report.findings, report.verdicts)
    kind = KINDS[report.config["report"]["kind"]]
    replaced = [name for name, method in kind.brief_beside if report.ok(method)]
    return [name for name in (*kind.brief, *replaced) if name not in needed]
