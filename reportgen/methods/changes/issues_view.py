"""The issues and conditions that earlier reviews left open."""

from collections import Counter
from typing import Any

from reportgen import wording
from reportgen.methods.changes.tables import Issue
from reportgen.plugin import Report, rows


def build(report: Report) -> dict[str, Any] | None:
    if not (listed := rows(report, Issue, optional=True)):
        return None
    listed.sort(key=lambda row: (row["kind"] != "rejection", row["due"] or "never"))
    kinds = Counter(row["kind"] for row in listed)
    return {
        "rows": listed,
        "counts": [wording.plural(kinds[kind], kind) for kind in ("issue", "condition") if kinds[kind]],
        "overdue": sum(row["overdue"] for row in listed),
        "rejected": kinds["rejection"] > 0,
        "damaged": kinds["damaged"] > 0,
    }
