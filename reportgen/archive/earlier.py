"""Choosing the stored runs that a new run is compared with."""

from collections.abc import Iterable
from datetime import date
from pathlib import Path

from reportgen.archive import layout
from reportgen.archive.history import Entry, sound_approval
from reportgen.archive.manifest import Approval, file_sha256
from reportgen.archive.store import load
from reportgen.errors import ArchiveError
from reportgen.results import Report
from reportgen.review.comparison import Earlier


def earlier_runs(
    root: Path, entries: list[Entry], series: str, as_of: date
) -> tuple[dict[str, Earlier | None], list[str]]:
    """The previous run and the baseline, and the ids of the damaged runs passed over on the way.

    Both are of the same series and dated no later than `as_of`, so that a backfill sees no future.
    """
    dates = {
        entry.run_id: entry.manifest.summary.as_of
        for entry in entries
        if entry.manifest
        and entry.manifest.summary.series == series
        and entry.manifest.summary.as_of <= as_of
    }
    by_id = {entry.run_id: entry for entry in entries}
    strangers = {entry.run_id for entry in entries if entry.manifest} - dates.keys()
    damaged: list[str] = []

    def first_sound(candidates: Iterable[tuple[str, bool]]) -> Earlier | None:
        for run_id, usable in candidates:
            if usable and (report := _intact_report(root, by_id[run_id])):
                approvals = by_id[run_id].approvals
                return Earlier(report, _sign_off(approvals[-1]) if approvals else None)
            damaged.append(run_id)
        return None

    newest_first = sorted(dates, key=lambda run_id: (dates[run_id], layout.run_number(run_id)), reverse=True)
    previous = first_sound((run_id, True) for run_id in newest_first)
    # A run with no readable manifest may have been the one to compare with, if it came later.
    since = max(map(layout.run_number, dates), default=0)
    damaged += [e.run_id for e in entries if e.manifest is None and layout.run_number(e.run_id) > since]
    baseline = first_sound(
        (run_id, run_id in dates and sound_approval(root, name) is not None)
        for name in reversed(layout.approval_names(root))
        if (run_id := layout.approved_run(name)) not in strangers
    )
    return {"previous": previous, "baseline": baseline}, list(dict.fromkeys(damaged))


def _intact_report(root: Path, entry: Entry) -> Report | None:
    assert entry.manifest is not None
    folder = root / entry.run_id
    if file_sha256(folder / layout.RESULTS) != entry.manifest.files.get(layout.RESULTS):
        return None
    try:
        return load(folder)
    except ArchiveError:
        return None


def _sign_off(approval: Approval) -> dict[str, str]:
    return {"name": approval.name, "role": approval.role, "date": approval.created.date().isoformat()}
