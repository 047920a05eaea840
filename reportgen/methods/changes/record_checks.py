"""Findings about what earlier runs and reviews left damaged or overdue."""

from functools import partial

from reportgen.methods.changes.tables import (
    Damaged,
    Issue,
)
from reportgen.methods.check import Inconclusive, Observation, check
from reportgen.methods.table import rows as table_rows
from reportgen.results import Report
from reportgen.wording import listing, quoted

record_check = partial(check, section="changes", needs=("changes",))


@record_check(
    "earlier_run_damaged",
    "An earlier run is damaged",
    advice="Restore the run from a copy.",
    evidence="changes.damaged",
)
def earlier_run_damaged(report: Report) -> Observation | None:
    """A run that this one should have been compared with is not as it was stored, and was passed over."""
    if not (damaged := [row["run_id"] for row in table_rows(report, Damaged, optional=True)]):
        return None
    return Observation(
        "caution",
        f"No comparison could be made with {listing(damaged)}, whose stored files are damaged or "
        "unreadable. “reportgen verify” names them.",
    )


@record_check(
    "issue_overdue",
    "A review's issue is overdue",
    advice="Ask its owner, and record the answer in a review.",
    evidence="changes.issues",
)
def issue_overdue(report: Report) -> Observation | None:
    """An issue or a condition of an earlier review is still open after its due date.

    It is serious for a condition of the approval and for an issue of high severity.
    """
    issues = table_rows(report, Issue, optional=True)
    if not (overdue := [row for row in issues if row["overdue"]]):
        if any(row["kind"] == "damaged" for row in issues):
            raise Inconclusive("An earlier review is damaged, so what it left open is unknown.")
        return None

    def grave(row: Issue) -> bool:
        return row["kind"] == "condition" or row["severity"] == "high"

    def say(row: Issue) -> str:
        text = " ".join(row["text"].split())
        owner = f"{row['owner']}, " if row["owner"] else ""
        return f"{quoted(text if len(text) <= 80 else text[:79] + '…')} ({owner}due {row['due']})"

    overdue.sort(key=lambda row: (not grave(row), row["due"]))
    return Observation(
        "serious" if grave(overdue[0]) else "caution",
        f"Still open after the due date: {listing(map(say, overdue), 3)}.",
    )
