"""The list of stored runs, read from their manifests alone, and the page that shows it."""

import re
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from reportgen.archive import layout
from reportgen.archive.manifest import Approval, Manifest, Summary, plain_file_sha256
from reportgen.archive.migration.summaries import with_current_summary
from reportgen.archive.opinion import standing_decisions, standing_rejections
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
    # The intact sign-offs by their folders' names, oldest first.
    approvals: dict[str, Approval] = field(default_factory=dict)
    # What the history calls its series. No other series of the record is called the same.
    series: str | None = None

    @property
    def approval(self) -> Approval | None:
        """The newest sign-off, unless the run stands rejected."""
        if standing_rejections(self.approvals.values()):
            return None
        return next(reversed(self.approvals.values()), None)

    @property
    def governing(self) -> Approval | None:
        return next(iter(standing_decisions(self.approvals.values())), None)

    @property
    def report(self) -> str:
        """The path of its report, if intact. After a rejection or conditions, it is the one that says so."""
        if (governing := self.governing) and governing.decision != "approve":
            name = next(name for name in reversed(self.approvals) if self.approvals[name] is governing)
            if page := reviewed_page(name, governing):
                return page
        files = self.manifest.sizes if self.manifest and not self.problem else {}
        documents = ("report.html", layout.PDF, "report.docx")
        return next((f"{self.run_id}/{name}" for name in documents if name in files), "")

    @property
    def trusted_summary(self) -> Summary | None:
        """A damaged run vouches for its series and its date, but for no verdict and no number."""
        if self.manifest is None or not self.problem:
            return self.manifest.summary if self.manifest else None
        stored = self.manifest.summary
        return Summary(
            series=stored.series,
            as_of=stored.as_of,
            verdict="not_judged",
            failed_rules=[],
            crashed=[],
            changes=[],
            model_sha256=None,
            metrics={},
        )


def reviewed_page(name: str, approval: Approval) -> str:
    return f"{layout.APPROVALS}/{name}/{layout.REVIEWED_HTML}" * (layout.REVIEWED_HTML in approval.files)


def read_entries(root: Path, *, hash_newest: int | None = 0) -> list[Entry]:
    """The runs, oldest first. The newest `hash_newest` (None: all) are hashed; the rest get a quick look."""
    run_ids = layout.stored_runs(root)
    first_hashed = 0 if hash_newest is None else len(run_ids) - hash_newest
    entries = {
        run_id: read_entry(root / run_id, thorough=position >= first_hashed)
        for position, run_id in enumerate(run_ids)
    }
    for name in layout.approval_names(root):
        if (approval := intact_approval(root, name)) and approval.run_id in entries:
            entries[approval.run_id].approvals[name] = approval
    return with_series_names(list(entries.values()))


def series_keys(entries: list[Entry]) -> dict[str, tuple[str, str]]:
    """For each readable run, a key that it shares with the other runs of its series and with no others."""
    summaries = {entry.run_id: entry.manifest.summary for entry in entries if entry.manifest}
    owners = [summary.owner for summary in summaries.values() if summary.owner]
    adopters = {number: owner for owner in owners for number in owner.adopted}
    keys = {}
    for run_id, summary in summaries.items():
        owner = adopters.get(layout.run_number(run_id), summary.owner)
        keys[run_id] = ("first run", str(owner.first_run)) if owner else ("name", summary.series)
    return keys


def with_series_names(entries: list[Entry]) -> list[Entry]:
    """Name each series after its newest run. Two of one name also get their first runs' numbers."""
    keys = series_keys(entries)
    names = {keys[entry.run_id]: entry.manifest.summary.series for entry in entries if entry.manifest}
    first_runs = {key: run_id for run_id, key in reversed(keys.items())}
    uses = Counter(names.values())
    for entry in entries:
        if key := keys.get(entry.run_id):
            since = f" (from run {layout.run_number(first_runs[key])})" if uses[names[key]] > 1 else ""
            entry.series = names[key] + since
    return entries


def read_entry(folder: Path, *, thorough: bool) -> Entry:
    try:
        manifest = Manifest.read(folder / layout.MANIFEST)
    except ArchiveError as error:
        return Entry(folder.name, None, str(error))
    if manifest.run_id != folder.name:
        return Entry(folder.name, None, f"it holds the run {manifest.run_id}")
    try:
        # A file that someone put beside the report fails `verify`, but the run itself is unharmed.
        problems = manifest.differences(folder, added=False) if thorough else manifest.wrong_sizes(folder)
    except OSError as error:
        problems = [f"its folder cannot be read: {error.strerror}"]
    manifest = with_current_summary(manifest, folder, is_intact=not problems)
    return Entry(folder.name, manifest, problems[0] if problems else None)


def intact_approval(root: Path, name: str) -> Approval | None:
    """The approval, if it is intact and its run's manifest is still the one that was approved."""
    try:
        approval = Approval.read(layout.approval_path(root, name))
    except ArchiveError:
        return None
    bound = plain_file_sha256(root / approval.run_id / layout.MANIFEST) == approval.manifest_sha256
    return approval if bound and approval.run_id == layout.approved_run(name) else None


def is_our_page(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    page = path.read_text(encoding="latin-1")
    return page.startswith(_FIRST_LINE) or bool(re.search(_LAST_LINE.format(".{64}"), page[-200:]))


def page_name(root: Path) -> str | None:
    """The first of the history page's names that no file of the user's has."""
    return next((n for n in layout.HISTORY_PAGES if not (root / n).exists() or is_our_page(root / n)), None)


def write_page(root: Path, html: str, scratch: Path) -> None:
    if (name := page_name(root)) is None:
        raise ArchiveError(f"{' and '.join(layout.HISTORY_PAGES)} in {root} are both yours. Rename one.")
    page = root / name
    (scratch / page.name).write_bytes(seal(_FIRST_LINE + html + _LAST_LINE.format(BLANK)))
    publish(scratch / page.name, page)
