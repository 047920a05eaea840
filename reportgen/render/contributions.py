"""What the methods' sections add to page one and to the clause maps. A run stores that of its plug-ins."""

from dataclasses import dataclass, field

from pydantic import TypeAdapter

from reportgen.contract.declaration import Headline, View, imported
from reportgen.contract.registry import built_in
from reportgen.results import Report


@dataclass(frozen=True)
class Contribution:
    headlines: list[Headline] = field(default_factory=list)
    drivers: list[tuple[str, float]] = field(default_factory=list)
    summary_lines: int = 0
    # For each kind of evidence: what the reader calls it, and whether this run has it.
    clause_evidence: dict[str, tuple[str, bool]] = field(default_factory=dict)


def contribution(view: View, report: Report) -> Contribution:
    has_run = any(map(report.ok, view.sources))
    evidence = {
        kind: (words, has_run and (test is None or bool(test(report))))
        for kind, (words, test) in view.clause_evidence.items()
    }
    if not has_run:
        return Contribution(clause_evidence=evidence)
    return Contribution(
        list(imported(view.headlines)(report)) if view.headlines else [],
        imported(view.drivers)(report) if view.drivers else [],
        view.summary_lines(report) if view.summary_lines else 0,
        evidence,
    )


def contributions(report: Report) -> dict[str, Contribution]:
    """By the section's name."""
    own = {name: contribution(view, report) for name, view in built_in().views.items()}
    return own | {
        name: TypeAdapter(Contribution).validate_python(stored) for name, stored in report.plugins.items()
    }
