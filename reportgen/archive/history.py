"""The list of stored runs, read from their manifests alone, and the page that shows it."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from reportgen.archive import layout
from reportgen.archive.manifest import Approval, Manifest, file_sha256
from reportgen.archive.seals import BLANK, seal
from reportgen.archive.writing import publish
from reportgen.errors import ArchiveError

# Either mark shows that a page is ours, so that one damaged byte cannot disown it.
_FIRST_LINE = "<!-- reportgen rewrites this page after every run. -->\n"
_LAST_LINE = "\n<!-- reportgen seal {} -->"


@dataclass
class Entry:
    """One run's folder. It has a manifest, or a problem, or both."""

    run_id: str
    manifest: Manifest | None
    problem: str | None = None
    approvals: list[Approval] = field(default_factory=list)

    def to_row(self) -> dict[str, Any]:
        """What the history shows. A damaged run vouches for no verdict and no number."""
        summary = vars(self.manifest.summary) if self.manifest else {"series": None, "as_of": None}
        row: dict[str, Any] = summary | {"run_id": self.run_id, "problem": self.problem}
        row["approvals"] = [f"{approval.name} ({approval.role})" for approval in self.approvals]
        row["documents"] = [
            n for n in ("report.html", layout.PDF) if self.manifest and n in self.manifest.sizes
        ]
        if self.problem:
            row |= {"verdict": "damaged", "metrics": {}, "failed_rules": [], "crashed": [], "changes": []}
            row |= {"model_sha256": None, "documents": []}
        return row


def read_entries(root: Path, *, hash_newest: int | None = 0) -> list[Entry]:
    """The runs, oldest first. The newest `hash_newest` (None: all) are hashed; the rest get a quick look."""
    run_ids = layout.stored_runs(root)
    first_hashed = 0 if hash_newest is None else len(run_ids) - hash_newest
    entries = {
        run_id: read_entry(root / run_id, thorough=position >= first_hashed)
        for position, run_id in enumerate(run_ids)
    }
    for name in layout.approval_names(root):
        if (approval := sound_approval(root, name)) and approval.run_id in entries:
            entries[approval.run_id].approvals.append(approval)
    return list(entries.values())


def read_entry(folder: Path, *, thorough: bool) -> Entry:
    try:
        manifest = Manifest.read(folder / layout.MANIFEST)
    except ArchiveError as error:
        return Entry(folder.name, None, str(error))
    if manifest.run_id != folder.name:
        return Entry(folder.name, None, f"it holds the run {manifest.run_id}")
    try:
        problems = manifest.differences(folder) if thorough else manifest.wrong_sizes(folder)
    except OSError as error:
        problems = [f"its folder cannot be read: {error.strerror}"]
    # A file that someone put beside the report fails `verify`, but the run itself is unharmed.
    problems = [problem for problem in problems if not problem.endswith(" was added")]
    return Entry(folder.name, manifest, problems[0] if problems else None)


def sound_approval(root: Path, name: str) -> Approval | None:
    """The approval, if it is intact and its run's manifest is still the one that was approved."""
    try:
        approval = Approval.read(layout.approval_path(root, name))
    except ArchiveError:
        return None
    bound = file_sha256(root / approval.run_id / layout.MANIFEST) == approval.manifest_sha256
    return approval if bound and approval.run_id == layout.approved_run(name) else None


def is_our_page(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    page = path.read_text(encoding="latin-1")
    return page.startswith(_FIRST_LINE) or bool(re.search(_LAST_LINE.format(".{64}"), page[-200:]))


def write_page(root: Path, html: str, scratch: Path) -> None:
    pages = [root / name for name in layout.HISTORY_PAGES]
    page = next((path for path in pages if not path.exists() or is_our_page(path)), None)
    if page is None:
        raise ArchiveError(f"{pages[0]} and {pages[1].name} are both yours. Rename one of them.")
    (scratch / page.name).write_bytes(seal(_FIRST_LINE + html + _LAST_LINE.format(BLANK)))
    publish(scratch / page.name, page)
