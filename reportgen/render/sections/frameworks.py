"""The appendix that maps clauses of regulations to this run's evidence."""

from dataclasses import dataclass
from typing import Any

from reportgen.contract.declaration import ClauseEvidence
from reportgen.contract.registry import built_in
from reportgen.contract.table import Column, Table, Text
from reportgen.render.contributions import contributions
from reportgen.results import Report
from reportgen.wording import listing

# By section, the kinds of evidence that belong to no method. A view declares its own as `clause_evidence`.
_OF_THE_FRAME: dict[str, dict[str, ClauseEvidence]] = {
    "model": {
        "purpose": ("the stated purpose", lambda report: report.config["model"]["purpose"]),
        "version": ("the model’s version", lambda report: report.config["model"]["version"]),
        "owner": ("the model’s owner", lambda report: report.config["model"]["owner"]),
        "limitations": ("the stated limitations", lambda report: report.config["model"]["limitations"]),
    },
    "policy": {"policy": ("the organisation’s rules", lambda report: report.verdicts)},
    "limits": {"unmeasured": ("what was not measured", None)},
    "sign-off": {"signatures": ("a place to sign", None)},
    "methods": {"methods": ("the methods", None)},
    "provenance": {"provenance": ("dates, hashes and software versions", None)},
}


@dataclass(frozen=True)
class EvidenceKind:
    words: str
    section: str = ""
    is_present: bool = False
    # False for evidence that only another kind of model can give.
    is_possible: bool = True


@dataclass(frozen=True)
class MappedClause:
    number: str
    asks: str
    found: list[EvidenceKind]
    # Sentences on the evidence that this run lacks, and on what no report of this kind can give.
    lacking: str
    beyond: str


@dataclass(frozen=True)
class Framework:
    title: str
    scope: str
    as_of: str
    covered: Table
    uncovered: list[MappedClause]


@dataclass(frozen=True)
class FrameworksView:
    clause_maps: list[Framework]


def build(report: Report) -> FrameworksView | None:
    if not (maps := report.branding.get("frameworks")):
        return None
    kinds = evidence_kinds(report)
    return FrameworksView([_framework(clause_map, kinds) for clause_map in maps])


def evidence_kinds(report: Report) -> dict[str, EvidenceKind]:
    """Each kind of evidence that a map may name, and whether this run has it."""
    kinds = {
        kind: EvidenceKind(words, section, test is None or bool(test(report)))
        for section, declared in _OF_THE_FRAME.items()
        for kind, (words, test) in declared.items()
    }
    others = built_in().for_other_models(report)
    for section, part in contributions(report).items():
        for kind, (words, is_present) in part.clause_evidence.items():
            if is_present or kind not in kinds:
                kinds[kind] = EvidenceKind(words, section, is_present, section not in others)
    return kinds


def _framework(clause_map: dict[str, Any], kinds: dict[str, EvidenceKind]) -> Framework:
    clauses = [_mapped(clause, kinds) for clause in clause_map["clauses"]]
    covered = Table.of(
        [clause for clause in clauses if clause.found],
        Column("Clause", lambda clause: clause.number, ordered=True),
        Column("Asks for", lambda clause: clause.asks),
        Column("Evidence here", _links_to_evidence),
        Column("Not here", lambda clause: [clause.lacking, clause.beyond]),
    )
    uncovered = [clause for clause in clauses if not clause.found]
    return Framework(clause_map["title"], clause_map["scope"], clause_map["as_of"], covered, uncovered)


def _mapped(clause: dict[str, Any], kinds: dict[str, EvidenceKind]) -> MappedClause:
    # No view declares the evidence of a method that is not installed.
    named = [kinds.get(kind) or EvidenceKind(kind.replace("_", " ")) for kind in clause.get("evidence", ())]
    found = [kind for kind in named if kind.is_present]
    absent = [kind.words for kind in named if kind.is_possible and not kind.is_present]
    lacking = f"This run lacks {listing(absent, 9)}." if absent else ""
    return MappedClause(clause["clause"], clause["asks"], found, lacking, clause.get("beyond", ""))


def _links_to_evidence(clause: MappedClause) -> list[Text]:
    links = [Text(kind.words, link=(kind.section,), numbered=True) for kind in clause.found]
    return [part for link in links for part in (Text(";"), link)][1:]
