"""One model's row in `reportgen status`."""

from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any

# The kinds of item that leave a model with no verdict for the day, and those that are past a due date.
NO_RESULT = ("config", "damaged", "attempt", "late")
OVERDUE = ("overdue_issue", "overdue_condition", "overdue_review")
# The findings on a feed of data that are items if they are above a note, and whether they need attention.
FEED_FAULTS = {"data_repeated": True, "unmatched_outcomes": True, "rows_fell": False}


@dataclass(frozen=True)
class Item:
    """Something that is open. One that does not need attention is there to be known."""

    kind: str
    text: str
    since: date | None = None
    # The file that shows it, by its path in the record, and the section there.
    path: str = ""
    section: str = ""
    needs_attention: bool = True


@dataclass(frozen=True)
class Status:
    """One model's row in `reportgen status`. Its fields are those of the JSON."""

    series: str
    config: Path
    as_of: date
    name: str | None = None
    version: str | None = None
    purpose: str | None = None
    owner: str | None = None
    expected_every: str | None = None
    # The config's output.dir and output.url.
    record: Path | None = None
    url: str | None = None
    # The last run's date, id and verdict. Paths start at the record.
    last_run: date | None = None
    run_id: str | None = None
    verdict: str | None = None
    report: str = ""
    last_approval: date | None = None
    approved_by: str | None = None
    with_conditions: bool = False
    reviewed_report: str = ""
    next_review: date | None = None
    problems: list[Item] = field(default_factory=list)

    @property
    def state(self) -> str:
        """The last run's verdict, or `did_not_run`, or `never_run`."""
        if any(item.kind in NO_RESULT for item in self.problems):
            return "did_not_run"
        return self.verdict or "never_run"

    @property
    def needs_attention(self) -> bool:
        """Whether someone must act. A model may need attention although its last run passed."""
        return any(item.needs_attention for item in self.problems)

    @property
    def overdue(self) -> list[str]:
        """A text for each overdue issue, condition and review."""
        return [item.text for item in self.problems if item.kind in OVERDUE]

    def age(self, item: Item) -> int | None:
        """In days. None where its start is unknown, or is later than the status."""
        return (self.as_of - item.since).days if item.since and item.since <= self.as_of else None

    def to_dict(self) -> dict[str, Any]:
        """The row as `--json` prints it."""

        def link(path: str, section: str = "") -> str | None:
            return f"{self.url or self.record}/{path}{'#' * bool(section)}{section}" if path else None

        problems = [
            {"kind": item.kind, "text": item.text, "needs_attention": item.needs_attention}
            | {"since": _plain(item.since), "age_days": self.age(item), "link": link(item.path, item.section)}
            for item in self.problems
        ]
        derived = {"state": self.state, "needs_attention": self.needs_attention, "overdue": self.overdue}
        links = {"report": link(self.report), "reviewed_report": link(self.reviewed_report)}
        fields = {name: _plain(value) for name, value in vars(self).items()}
        return {"series": self.series} | derived | fields | links | {"problems": problems}


def _plain(value: Any) -> Any:
    return str(value) if isinstance(value, date | Path) else value
