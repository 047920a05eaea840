"""What a new run takes from the stored ones: the runs to compare with, and the issues left open."""

from collections.abc import Iterable
from datetime import date
from pathlib import Path
from typing import Any

from reportgen.archive import layout
from reportgen.archive.history import Entry, read_entries
from reportgen.archive.manifest import Approval, Damaged, Summary, plain_file_sha256
from reportgen.archive.opinion import open_item, open_items, read_review
from reportgen.archive.store import load
from reportgen.errors import ArchiveError
from reportgen.results import Report
from reportgen.review.comparison import Earlier


def earlier_runs(
    root: Path, entries: list[Entry], report: Report
) -> tuple[dict[str, Earlier | None], dict[str, list[str]]]:
    """The previous run and the baseline; and for each, the ids of the damaged runs passed over on the way.

    Both are of the report's series and dated no later, so that a backfill sees no future. A run in which a
    method crashed that did not crash now is not the previous one, or a change across it would never show.
    """
    summaries = dict(summaries_before(entries, report))
    by_id = {entry.run_id: entry for entry in entries}
    unrelated = {entry.run_id for entry in entries if entry.manifest} - summaries.keys()
    damaged: dict[str, list[str]] = {"previous": [], "baseline": []}

    def first_intact(side: str, candidates: Iterable[tuple[str, bool]]) -> Earlier | None:
        for run_id, usable in candidates:
            if usable and (report := _intact_report(root, by_id[run_id])):
                approval = by_id[run_id].approval
                return Earlier(report, _sign_off(approval) if approval else None)
            damaged[side].append(run_id)
        return None

    computed = {"data", *report.results} - set(report.crashed)
    previous = first_intact(
        "previous", ((run_id, True) for run_id, of in summaries.items() if computed.isdisjoint(of.crashed))
    )
    # A run with no readable manifest may have been the one to compare with, if it came later.
    since = max(map(layout.run_number, summaries), default=0)
    damaged["previous"] += [
        e.run_id for e in entries if e.manifest is None and layout.run_number(e.run_id) > since
    ]
    rejected = {entry.run_id for entry in entries if entry.approvals and entry.approval is None}

    def is_sound(run_id: str) -> bool:
        return run_id in summaries and not any(run_id in passed_over for passed_over in damaged.values())

    # A sign-off that cannot be read may be a rejection, so an older one of the same run does not count.
    approved = (
        (run_id, is_sound(run_id) and name in by_id[run_id].approvals)
        for name in reversed(layout.approval_names(root))
        if (run_id := layout.approved_run(name)) not in unrelated | rejected
    )
    return {"previous": previous, "baseline": first_intact("baseline", approved)}, damaged


def summaries_before(entries: list[Entry], report: Report) -> list[tuple[str, Summary]]:
    """The ids and summaries of the runs of the report's series that are dated no later, newest first."""
    series, as_of = report.provenance["series"], date.fromisoformat(report.provenance["as_of"])
    stored = [(entry.run_id, entry.manifest.summary) for entry in entries if entry.manifest]
    earlier = [(run_id, of) for run_id, of in stored if of.series == series and of.as_of <= as_of]
    return sorted(earlier, key=lambda run: run[1].as_of)[::-1]


def open_issues(root: Path, report: Report, entries: list[Entry] | None = None) -> list[dict[str, Any]]:
    """The issues and conditions that reviews of the report's series leave open, as of its date.

    A review that is damaged may hold some, and is itself listed as an issue.
    """
    series, as_of = report.provenance["series"], date.fromisoformat(report.provenance["as_of"])
    by_id = {entry.run_id: entry for entry in (read_entries(root) if entries is None else entries)}
    reviews, unreadable = [], []
    for name in layout.approval_names(root):
        entry, folder = by_id.get(layout.approved_run(name)), root / layout.APPROVALS / name
        summary = entry.manifest.summary if entry and entry.manifest else None
        if summary and (summary.series != series or summary.as_of > as_of):
            continue
        try:
            if entry and name in entry.approvals:
                reviews.append((entry.approvals[name], read_review(folder, entry.approvals[name])))
            elif (folder / layout.REVIEW).exists():
                unreadable.append(name)
        except Damaged:
            unreadable.append(name)
    unknown = "The review in approvals/{} is damaged, so what it left open is unknown."
    items = open_items(reviews) + [open_item("damaged", unknown.format(name)) for name in unreadable]
    return [
        item | {"overdue": item["due"] is not None and date.fromisoformat(item["due"]) < as_of}
        for item in items
    ]


def _intact_report(root: Path, entry: Entry) -> Report | None:
    assert entry.manifest is not None
    folder = root / entry.run_id
    if plain_file_sha256(folder / layout.RESULTS) != entry.manifest.files.get(layout.RESULTS):
        return None
    try:
        report = load(folder)
    except ArchiveError:
        return None
    return report if report.ok("data") else None


def _sign_off(approval: Approval) -> dict[str, str]:
    return {"name": approval.name, "role": approval.role, "date": approval.created.date().isoformat()}
