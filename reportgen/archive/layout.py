"""Where things lie under `output.dir`. Whatever is not named here is the user's, and is left alone."""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

RESULTS = "results.json"
MANIFEST = "manifest.json"
APPROVAL = "approval.json"
PDF = "report.pdf"
SIGNED_PDF = "report-signed.pdf"
REVIEW = "review.json"
REVIEWED = "report-reviewed"
REVIEWED_HTML = f"{REVIEWED}.html"
REVIEWED_PDF = f"{REVIEWED}.pdf"
REVIEWED_DOCX = f"{REVIEWED}.docx"
PACKAGE = "package.json"
KEPT_INPUTS = "kept-inputs"
LATEST = "latest"
JUNIT = "junit.xml"
SUMMARY = "summary.md"
# Marks the folder that `latest` leads to while the newest attempt has stored nothing. It holds a run's id.
LAST_RUN = "last-stored-run.txt"
# The second name is used where the first is taken by a page of the user's.
HISTORY_PAGES = ("index.html", "reportgen-history.html")
APPROVALS = "approvals"
# A file for each run that began and was not stored.
ATTEMPTS = "attempts"
# For each series, what its notification channels have been told and are still owed.
ALERTS = "alerts"
# The manifests of runs that retention removed, which keep the chain whole.
REMOVED = "removed"
# The lock and unfinished work. Nothing in it is part of the record.
WORK = ".reportgen"

# The number gives the order, because clocks are put back and two runs can end in one second.
RUN_ID = r"[0-9]{8}T[0-9]{6}Z-[0-9]{4,9}"


def is_run_id(name: str) -> bool:
    return re.fullmatch(RUN_ID, name) is not None


def run_number(run_id: str) -> int:
    return int(run_id.rpartition("-")[2])


def names_in(folder: Path, pattern: str) -> list[str]:
    try:
        return list(filter(re.compile(pattern).fullmatch, os.listdir(folder)))  # noqa: PTH208
    except (FileNotFoundError, NotADirectoryError):
        return []


def stored_runs(root: Path) -> list[str]:
    """The ids of the run folders, oldest first."""
    return sorted(names_in(root, RUN_ID), key=run_number)


def manifest_paths(root: Path) -> dict[str, Path]:
    """Each link of the chain by its run's id, oldest first, whether the run is stored or was removed."""
    kept = names_in(root / REMOVED, RUN_ID + r"\.json")
    paths = {name.removesuffix(".json"): root / REMOVED / name for name in kept}
    paths |= {run_id: root / run_id / MANIFEST for run_id in names_in(root, RUN_ID)}
    return {run_id: paths[run_id] for run_id in sorted(paths, key=run_number)}


def next_run_id(root: Path) -> str:
    number = max(map(run_number, manifest_paths(root)), default=0) + 1
    return f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}-{number:04d}"


def approval_names(root: Path) -> list[str]:
    """The folders under approvals/, oldest first. Each is named NUMBER-RUN_ID."""
    return sorted(names_in(root / APPROVALS, "[0-9]{4,9}-" + RUN_ID), key=approval_number)


def approval_number(approval_name: str) -> int:
    return int(approval_name.partition("-")[0])


def approvals_of(root: Path, run_id: str) -> list[str]:
    return [name for name in approval_names(root) if approved_run(name) == run_id]


def approval_path(root: Path, approval_name: str) -> Path:
    return root / APPROVALS / approval_name / APPROVAL


def approved_run(approval_name: str) -> str:
    return approval_name.partition("-")[2]


def stands_in_for(folder: Path) -> str | None:
    """The id of the run that a stand-in opens, or "" if there was none. None for any other folder."""
    with suppress(OSError):
        if (folder / LAST_RUN).is_file():
            run_id = (folder / LAST_RUN).read_text(encoding="latin-1")
            return run_id if is_run_id(run_id) else ""
    return None


def run_folder(path: Path) -> Path:
    """The run that `path` means. `latest` is understood even where a copy dropped or flattened the link."""
    if path.name == RESULTS:
        path = path.parent
    if run_id := stands_in_for(path):
        # A stand-in lies one folder down in the record, and a copy of it at the top.
        beside = (folder / run_id for folder in path.resolve().parents[:2])
        return next(filter(Path.is_dir, beside), path).resolve()
    leads_to_a_run = path.is_symlink() and is_run_id(path.readlink().name)
    if path.name == LATEST and not (leads_to_a_run or path.is_dir()) and (runs := stored_runs(path.parent)):
        path = path.parent / runs[-1]
    return path.resolve()
