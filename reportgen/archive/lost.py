"""The sign-offs that the record once held, and that are now missing or damaged.

One that cannot be read may have been a rejection, or may have raised issues, so it must not go unnoticed.
"""

from pathlib import Path

from reportgen.archive import layout
from reportgen.archive.history import Entry
from reportgen.archive.manifest import Damaged
from reportgen.archive.opinion import read_review
from reportgen.archive.series import Series


def known_sign_offs(root: Path, record: list[Entry]) -> list[str]:
    """The name of each sign-off that has a folder or that the record refers to, oldest first.

    Of one that shows only as a gap in the numbering, the name is just its number.
    """
    names = set(layout.approval_names(root))
    for entry in record:
        names.update(approval.previous.id for approval in entry.approvals.values() if approval.previous)
        if run := entry.manifest:
            names.update(run.summary.lost_sign_offs, [run.approval.id] if run.approval else [])
    numbers = set(map(layout.approval_number, names))
    named = {name for name in names if layout.approved_run(name)}
    gaps = set(range(1, max(numbers, default=0) + 1)) - set(map(layout.approval_number, named))
    return sorted(sorted(named | {f"{number:04d}" for number in gaps}), key=layout.approval_number)


def lost_sign_offs(series: Series) -> list[str]:
    """Those that may concern the series, until a reviewer approves a run that reported their loss."""
    by_id = {entry.run_id: entry for entry in series.record}
    accepted = {
        layout.approval_number(name)
        for run in series.runs
        if by_id[run.run_id].approval
        for name in run.summary.lost_sign_offs
    }

    def is_lost(name: str) -> bool:
        entry = by_id.get(layout.approved_run(name))
        if entry is None or entry.manifest is None:
            return True
        return series.concerns(entry.manifest) and not _is_readable(series.root, name, entry)

    names = known_sign_offs(series.root, series.record)
    return [name for name in names if layout.approval_number(name) not in accepted and is_lost(name)]


def any_lost(root: Path, record: list[Entry]) -> bool:
    """Whether any series of the record may have lost one."""
    holders = {name: entry for entry in record if entry.manifest for name in entry.approvals}
    names = known_sign_offs(root, record)
    return not all(name in holders and _is_readable(root, name, holders[name]) for name in names)


def _is_readable(root: Path, name: str, entry: Entry) -> bool:
    try:
        read_review(root / layout.APPROVALS / name, entry.approvals[name])
    except (KeyError, Damaged):
        return False
    return True
