"""Adding a run to the record: compare and judge it, store it whole, and bring the history up to date."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd

from reportgen.archive import kept_inputs, layout, retention, runs, store
from reportgen.archive.earlier import earlier_runs, open_issues, summaries_before
from reportgen.archive.history import Entry, page_name, read_entries, read_entry, write_page
from reportgen.archive.summaries import write_summaries
from reportgen.archive.writing import check_writable, exclusive, point_latest
from reportgen.commands.input_files import input_files
from reportgen.config.loading import ConfigSource
from reportgen.config.schema import Config
from reportgen.errors import ArchiveError
from reportgen.progress import Progress
from reportgen.render import fonts, workers
from reportgen.render.branding import read_branding
from reportgen.render.documents import check_formats, write_documents
from reportgen.render.history import history_page
from reportgen.results import Report, Result
from reportgen.review.comparison import compare
from reportgen.review.comparison.models import lend_probe
from reportgen.review.findings import find
from reportgen.review.policy import judge

logger = logging.getLogger(__name__)

# Hashing every stored run would make each night slower than the last. The rest are checked by size.
HASHED_EACH_NIGHT = 5


def series_of(settings: Config, source: ConfigSource) -> str:
    """The name under which runs are compared. Two configs with no title must not be taken for one."""
    if "title" in settings.model_fields_set or isinstance(source, Mapping):
        return settings.output.series or settings.title
    return settings.output.series or Path(source).stem


class Recorder:
    """Stores one config's run. Made before the audit, it refuses at once what it would refuse after it."""

    def __init__(self, settings: Config, series: str) -> None:
        check_writable(settings.output.dir)
        check_formats(settings.output.formats)
        self.settings, self.series, self.branding = settings, series, read_branding(settings)
        self.input_files = input_files(settings)
        self._workers = workers.pool(settings.compute.jobs, settings.output.formats)

    def __enter__(self) -> Self:
        self._workers.__enter__()
        return self

    def __exit__(self, *exception: Any) -> None:
        self._workers.__exit__(*exception)

    @contextmanager
    def new_run(self, report: Report) -> Iterator["PendingRun"]:
        """The next run's folder. Other runs wait meanwhile, so that each is compared with the one before."""
        root = self.settings.output.dir
        with exclusive(root) as scratch:
            folder = scratch / layout.next_run_id(root)
            folder.mkdir()
            report.branding = self.branding
            report.provenance |= {
                "run_id": folder.name,
                "series": self.series,
                "history_page": page_name(root),
            }
            report.provenance["undrawable"] = fonts.coverage(report.texts).undrawable
            entries = read_entries(root, hash_newest=HASHED_EACH_NIGHT)
            before = summaries_before(entries, report)
            report.provenance["previous_verdict"] = before[0][1].verdict if before else None
            yield PendingRun(report, self.settings, folder, entries, self.input_files)


@dataclass
class PendingRun:
    """A run whose folder is being written, and is not yet part of the record."""

    report: Report
    settings: Config
    folder: Path
    # The runs already stored.
    entries: list[Entry]
    # The size and time of each input to keep, as it was before the audit; then the hash of each one kept.
    input_files: dict[Path, tuple[int, int]]
    inputs: dict[str, str] = field(default_factory=dict)
    # Why a document is missing or has a gap, or an input was not kept.
    fault: Exception | None = None
    documents_failed: bool = False

    def review(self) -> None:
        """Add the changes since earlier runs, the findings and the verdicts to the report."""
        report, registry = self.report, self.settings.registry
        # Verdicts are among the things compared, and other rules name the changes.
        report.findings = find(report, registry)
        report.verdicts = judge(report, self.settings, compared=False)
        report.changes = self._changes()
        report.findings = find(report, registry, again=True)
        report.verdicts = judge(report, self.settings)

    def write_numbers(self) -> None:
        """Write the results and read them back, so that the documents show only what is stored."""
        if self.report.plugins:
            from reportgen.render.html import store_plugin_views

            store_plugin_views(self.report, self.settings.registry)
        store.write_numbers(self.report, self.folder)
        self.report = store.load(self.folder)

    def write_documents(self, progress: Progress) -> None:
        formats, jobs = self.settings.output.formats, self.settings.compute.jobs
        with self._deferring_faults():
            write_documents(self.report, self.folder, formats, progress, jobs=jobs)
        with self._deferring_faults():
            write_summaries(self.report, self.folder, documents_failed=self.fault is not None)
        self.documents_failed = self.fault is not None

    def keep_inputs(self) -> None:
        """Copy the files that `output.keep_inputs` names. The run is stored even if they cannot be."""
        try:
            files = input_files(self.settings, self.report)
            self.inputs = kept_inputs.keep(files, self.settings.output.dir, self.folder.parent)
            changed = self.input_files.items() - input_files(self.settings).items()
            reason = changed and f"{min(changed)[0]} changed during the run"
        except OSError as error:
            reason = str(error)
        if reason:
            self.inputs = {}
            self.fault = self.fault or ArchiveError(
                f"The run is stored, but its inputs are not kept: {reason}."
            )

    def commit(self) -> Report:
        """Move the folder into the record, tidy the record, and return the stored report."""
        root, scratch = self.settings.output.dir, self.folder.parent
        summary = runs.summarise(self.report, documents_failed=self.documents_failed)
        expired: list[str] = []
        with _housekeeping("choose the old runs to remove"):
            # An incomplete run takes no complete one's place.
            if not summary.crashed:
                expired = retention.expired(self.entries, summary.series, summary.as_of, self.settings.output)
        folder = self.report.folder = runs.commit(self.folder, root, summary, expired, self.inputs)
        with _housekeeping("update latest"):
            point_latest(folder, scratch)
            # Only now, because `latest` may have led to one of them.
            with _housekeeping("remove old runs"):
                retention.remove(root, expired, scratch)
        with _housekeeping("redraw the history page"):
            removed = {run_id for run_id in expired if not (root / run_id).exists()}
            kept = [entry for entry in self.entries if entry.run_id not in removed]
            _draw_history(root, [*kept, read_entry(folder, thorough=False)], scratch)
        if self.documents_failed:
            logger.warning("The documents are not complete, but the numbers are stored in %s.", folder)
        return self.report

    def _changes(self) -> Result:
        """The comparison with earlier runs, and the open issues. Like a method, it may crash alone."""
        try:
            root = self.settings.output.dir
            # A run that timed out before it had described its data has nothing to compare.
            earlier, damaged = (
                earlier_runs(root, self.entries, self.report) if self.report.ok("data") else ({}, {})
            )
            if baseline := earlier.get("baseline"):
                previous = earlier["previous"]
                lend_probe(baseline.report, previous.report if previous else None, self.report)
            changes = compare(self.report, earlier, damaged)
            if issues := open_issues(root, self.report, self.entries):
                changes.tables["issues"] = pd.DataFrame(issues, dtype=object)
            return changes
        except Exception as error:
            logger.exception("The comparison with earlier runs crashed.")
            return Result(status="error", notes=[type(error).__name__])

    @contextmanager
    def _deferring_faults(self) -> Iterator[None]:
        """Hold a crash back in `fault` until the numbers are stored. A failed write spoils the whole run."""
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError) and error.errno is not None:
                raise
            self.fault = self.fault or error


def redraw_history(root: Path) -> None:
    with _housekeeping("redraw the history page"), exclusive(root) as scratch:
        _draw_history(root, read_entries(root, hash_newest=HASHED_EACH_NIGHT), scratch)


def _draw_history(root: Path, entries: list[Entry], scratch: Path) -> None:
    write_page(root, history_page([entry.to_row() for entry in entries]), scratch)


@contextmanager
def _housekeeping(task: str) -> Iterator[None]:
    """Log a failure and go on. The run does not depend on this work, and the next run does it again."""
    try:
        yield
    except Exception as error:
        logger.warning("Could not %s: %s", task, error)
