"""Which sections the report gives in brief."""

from reportgen.contract.registry import built_in
from reportgen.kinds import KINDS
from reportgen.results import Report


def brief_sections(report: Report) -> list[str]:
    """Those that its kind allows, unless they hold a finding, or the evidence for a finding or a rule."""
    needed = {finding.section for finding in report.findings} | {rule.section for rule in report.verdicts}
    cited = {finding.evidence.partition(".")[0] for finding in report.findings}
    # A source belongs to the first section that shows it.
    owners = {source: name for name, view in reversed(built_in().views.items()) for source in view.sources}
    needed |= {owners.get(source) for source in cited}
    kind = KINDS[report.config["report"]["kind"]]
    replaced = [name for name, method in kind.brief_beside if report.ok(method)]
    return [name for name in (*kind.brief, *replaced) if name not in needed]
