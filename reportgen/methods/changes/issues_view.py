"""The issues and conditions that earlier reviews left open."""

from collections import Counter
from dataclasses import dataclass

from reportgen.methods.changes.tables import Issue
from reportgen.plugin import Column, Report, Table, Text, rows, wording


@dataclass(frozen=True)
class OpenIssues:
    table: Table
    counts: list[str]
    overdue: int
    rejected: bool
    damaged: bool


def build(report: Report) -> OpenIssues | None:
    if not (listed := rows(report, Issue, optional=True)):
        return None
    listed.sort(key=lambda row: (row["kind"] != "rejection", row["due"] or "never"))
    table = Table.of(
        listed,
        Column("What is open", _wording),
        Column("Severity", lambda row: (row["severity"] or "–").capitalize()),
        Column("Owner", lambda row: row["owner"] or "–"),
        Column("Due", lambda row: [row["due"] or "–", Text("Overdue", "serious") if row["overdue"] else ""]),
        Column(
            "Raised by", lambda row: f"{row['raised_by']}, {row['raised_on']}" if row["raised_by"] else "–"
        ),
        evidence=["changes.issues"],
    )
    kinds = Counter(row["kind"] for row in listed)
    counts = [wording.plural(kinds[kind], kind) for kind in ("issue", "condition") if kinds[kind]]
    overdue = sum(row["overdue"] for row in listed)
    return OpenIssues(table, counts, overdue, "rejection" in kinds, "damaged" in kinds)


def _wording(issue: Issue) -> list[Text]:
    name = " ".join(filter(None, [issue["kind"].capitalize(), issue["id"]]))
    return [Text(f"{name}.", "strong"), Text(issue["text"], "markdown")]
