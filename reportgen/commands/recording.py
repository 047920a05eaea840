"""Adding a run to the record: compare and judge it, store it whole, and bring the history up to date."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from reportgen.archive import kept_inputs, layout, outstanding, retention, runs, store
from reportgen.archive.earlier import earlier_runs, runs_before
from reportgen.archive.history import page_name, read_entries, read_entry, with_series_names, write_page
from reportgen.archive.latest import point_latest
from reportgen.archive.lost import lost_sign_offs
from reportgen.archive.ownership import maker_of_config
from reportgen.archive.retrospect import OPEN_FINDINGS, RECENT, open_findings, recent
from reportgen.archive.series import OwnSeries, series_of_config
from reportgen.archive.summaries import write_summaries
from reportgen.archive.timeline import timelines
from reportgen.archive.writing import check_writable, exclusive, housekeeping
from reportgen.commands.input_files import input_files, query_copies
from reportgen.config.schema import Config
from reportgen.contract.registry import NOT_INSTALLED
from reportgen.errors import ArchiveError
from reportgen.kinds import KINDS
from reportgen.progress import Progress
from reportgen.render import fonts, workers
from reportgen.render.branding import read_branding
from reportgen.render.documents import check_formats, write_documents
from reportgen.render.history import history_page
from reportgen.results import Report, Result
from reportgen.results.breach import BREACHES
from reportgen.results.override import override_effect
from reportgen.review.comparison import Earlier, compare, feed
from reportgen.review.findings import find
from reportgen.review.policy import judge, waivers
from reportgen.review.policy.absence import barred_findings
from reportgen.review.policy.breaches import open_breaches

logger = logging.getLogger(__name__)

# Hashing every stored run would make each night slower than the last. The rest are checked by size.
HASHED_EACH_NIGHT = 5


@contextmanager
def new_run(settings: Config, audit: Callable[[], Report]) -> Iterator["PendingRun"]:
    """Call `audit`, and give its report the next run's folder. What would be refused later is refused first.

    Other runs wait from the end of the audit, so that each is compared with the one before.
    """
    output, root = settings.output, settings.output.dir
    check_writable(root)
    check_formats(output.formats)
    maker, branding, files = maker_of_config(settings), read_branding(settings), input_files(settings)
    with workers.pool(settings.compute.jobs, output.formats), ExitStack() as resources:
        if "data" in output.keep_inputs:
            output.keep_queries_in(Path(resources.enter_context(TemporaryDirectory(prefix="reportgen-"))))
        report = audit()
        folder = resources.enter_context(exclusive(root)) / layout.next_run_id(root)
        folder.mkdir()
        report.branding = branding
        report.provenance |= {"run_id": folder.name, "series": maker.series, "history_page": page_name(root)}
        report.provenance["undrawable"] = fonts.coverage(report.texts).undrawable
        maker = replace(maker, model_sha256=report.provenance["model_sha256"])
        series = series_of_config(root, read_entries(root, hash_newest=HASHED_EACH_NIGHT), maker, folder.name)
        before = runs_before(series, report)
        report.provenance["previous_verdict"] = before[0].summary.verdict if before else None
        report.provenance[waivers.SCOPES] = outstanding.waiver_scopes(series, settings.policy)
        yield PendingRun(report, settings, folder, series, lost_sign_offs(series), files)


@dataclass
class PendingRun:
    """A run whose folder is being written, and is not yet part of the record."""

    report: Report
    settings: Config
    folder: Path
    series: OwnSeries
    lost_sign_offs: list[str]
    # The size and time of each input to keep, as it was before the audit; then the hash of each one kept.
    input_files: dict[Path, tuple[int, int]]
    inputs: dict[str, str] = field(default_factory=dict)
    # Why a document is missing or has a gap, or an input was not kept.
    fault: Exception | None = None
    documents_failed: bool = False
    # The ids of the runs that it was compared with, and whether that made a rule fail.
    compared: list[str] = field(default_factory=list)
    failed_on_changes: bool = False

    def review(self) -> None:
        """Add the changes since earlier runs, the findings and the verdicts to the report."""
        report, registry = self.report, self.settings.registry
        # Verdicts are among the things compared, and other rules name the changes.
        report.findings = find(report, registry, again=True)
        report.verdicts = judge(report, self.settings, compared=False)
        failed_anyway = {verdict.id for verdict in report.verdicts if verdict.blocking}
        report.changes, earlier = self._changes()
        report.findings = find(report, registry, again=True)
        report.verdicts = judge(report, self.settings)
        before = outstanding.breaches_before(self.series, report)
        report.provenance[BREACHES] = list(map(asdict, open_breaches(report, self.settings.policy, before)))
        report.provenance[OPEN_FINDINGS] = open_findings(report, earlier.get("previous"))
        if KINDS[self.settings.report.kind].is_digest:
            named = self.settings.methods.model_fields_set if self.settings.methods else ()
            with housekeeping("look back over the earlier runs, so the report has every section"):
                stored = recent(self.series, report, earlier, named)
                report.provenance[RECENT] = stored.model_dump(mode="json", exclude_defaults=True)
        # A bar on all findings may fail on a change and on something else at once.
        self.failed_on_changes = any(
            rule.id not in failed_anyway
            or any(finding.section == "changes" for finding in barred_findings(report, rule))
            for rule, verdict in zip(self.settings.policy, report.verdicts, strict=True)
            if verdict.blocking
        )

    def write_numbers(self) -> None:
        """Write the results and read them back, so that the documents show only what is stored."""
        if self.report.plugins:
            from reportgen.render.plugin_sections import store_plugin_views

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
        is_object = {
            "data": self.report.data.options.get("source", {}).get("format") == "DataFrame",
            "model": self.report.model["format"] == "in memory",
        }
        if any(is_object[kind] for kind in self.settings.output.keep_inputs):
            logger.warning("output.keep_inputs cannot keep a Python object, so this run cannot be replayed.")
        try:
            files = {str(file): file for file in input_files(self.settings, self.report)}
            queries = query_copies(self.settings)
            files |= {name: copy for name, copy in queries.items() if copy.exists() or not is_object["data"]}
            changed = self.input_files.items() - input_files(self.settings).items()
            reason = changed and f"{min(changed)[0]} changed during the run"
            if not reason:
                self.inputs = kept_inputs.keep(files, self.settings.output.dir, self.folder.parent)
        except OSError as error:
            reason = str(error)
        if reason:
            self.fault = self.fault or ArchiveError(
                f"The run is stored, but its inputs are not kept: {reason}. No older run was removed."
            )

    def commit(self) -> Report:
        """Move the folder into the record, tidy the record, and return the stored report."""
        root, scratch = self.settings.output.dir, self.folder.parent
        overridden = self.settings.origin.house_overrides
        for_later_runs = {
            "loosened": [name for name in overridden if override_effect(overridden[name]) == "loosened"],
            "feed_faults": runs.feed_faults(self.report, runs_before(self.series, self.report)),
            "owner": self.series.maker.owner,
            "expected_every": self.settings.output.expected_every,
            "failed_on_changes": self.failed_on_changes,
            "lost_sign_offs": self.lost_sign_offs,
            "waiver_scopes": waivers.scopes_after(self.report, self.settings.policy),
        }
        summary = runs.summarise(self.report, documents_failed=self.documents_failed)
        summary = summary.model_copy(update=for_later_runs)
        expired: list[str] = []
        with housekeeping("choose the old runs to remove"):
            # An incomplete run takes no complete one's place.
            if not summary.crashed and self.fault is None:
                # If a comparison failed this run, a repeat of it must be able to make the same one.
                needed = self.compared if self.failed_on_changes else []
                removable = retention.expired(self.series, summary.as_of, self.settings.output)
                expired = [run_id for run_id in removable if run_id not in needed]
        folder = self.report.folder = runs.commit(self.folder, root, summary, expired, self.inputs)
        with housekeeping("update latest"):
            point_latest(folder)
            # Only now, because `latest` may have led to one of them.
            with housekeeping("remove old runs"):
                retention.remove(root, expired, scratch)
        with housekeeping("redraw the history page"):
            removed = {run_id for run_id in expired if not (root / run_id).exists()}
            kept = [entry for entry in self.series.record if entry.run_id not in removed]
            entries = with_series_names([*kept, read_entry(folder, thorough=False)])
            write_page(root, history_page(entries, timelines(root, entries)), scratch)
        if self.documents_failed:
            logger.warning("The documents are not complete, but the numbers are stored in %s.", folder)
        return self.report

    def _changes(self) -> tuple[Result, dict[str, Earlier | None]]:
        """The comparison with earlier runs, with what they left open; and those runs. It may crash alone."""
        if self.settings.registry.evidence["changes"] in self.settings.registry.not_installed:
            return Result(status="not_applicable", notes=[NOT_INSTALLED]), {}
        try:
            report, series = self.report, self.series
            # A run that timed out before it had described its data has nothing to compare.
            earlier, damaged = (
                earlier_runs(series, report, self.lost_sign_offs) if report.ok("data") else ({}, {})
            )
            self.compared = [side.report.provenance["run_id"] for side in earlier.values() if side]
            if previous := earlier.get("previous"):
                report.provenance[feed.EARLIER_ROWS] = feed.rows_so_far(previous.report)
            changes = compare(report, earlier, damaged)
            issues = outstanding.open_issues(series, report, self.lost_sign_offs)
            tables = {
                "issues": issues,
                "rejections": list(outstanding.rejections(series, report)),
                "series": list(outstanding.doubts(series, report, self.compared, issues)),
            }
            changes.tables |= {
                name: pd.DataFrame(rows, dtype=object) for name, rows in tables.items() if rows
            }
            return changes, earlier
        except Exception as error:
            logger.exception("The comparison with earlier runs crashed.")
            return Result(status="error", notes=[type(error).__name__]), {}

    @contextmanager
    def _deferring_faults(self) -> Iterator[None]:
        """Hold a crash back in `fault` until the numbers are stored. A failed write spoils the whole run."""
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError) and error.errno is not None:
                raise
            self.fault = self.fault or error


def redraw_history(root: Path, wait: float | None = None) -> None:
    with housekeeping("redraw the history page"), exclusive(root, wait) as scratch:
        entries = read_entries(root, hash_newest=HASHED_EACH_NIGHT)
        write_page(root, history_page(entries, timelines(root, entries)), scratch)
