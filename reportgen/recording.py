"""Adding a run to the record: compare and judge it, store it whole, and bring the history up to date."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from reportgen.archive import layout, retention, runs
from reportgen.archive.earlier import earlier_runs
from reportgen.archive.history import Entry, read_entries, read_entry, write_page
from reportgen.archive.summaries import write_summaries
from reportgen.archive.writing import exclusive, point_latest
from reportgen.config.output import OutputConfig
from reportgen.render.history import history_page
from reportgen.results import Report, Result
from reportgen.review.comparison import compare

logger = logging.getLogger(__name__)

# Hashing every stored run would make each night slower than the last. The rest are checked by size.
HASHED_EACH_NIGHT = 5


@dataclass
class Draft:
    """A run's folder before it joins the record."""

    folder: Path
    series: str
    output: OutputConfig
    entries: list[Entry]
    # Why the HTML or the PDF is missing or has a gap.
    fault: Exception | None = None

    def changes(self, report: Report) -> Result:
        """The comparison with the previous run and the baseline. Like a method, it may crash alone."""
        try:
            as_of = date.fromisoformat(report.provenance["as_of"])
            return compare(report, *earlier_runs(self.output.dir, self.entries, self.series, as_of))
        except Exception as error:
            logger.exception("The comparison with earlier runs crashed.")
            return Result(status="error", notes=[type(error).__name__])

    @contextmanager
    def surviving_faults(self) -> Iterator[None]:
        """Hold back a crash in drawing until the numbers are stored. A failed write spoils the whole run."""
        try:
            yield
        except Exception as error:
            if isinstance(error, OSError) and error.errno is not None:
                raise
            self.fault = error

    def commit(self, report: Report) -> Path:
        root, scratch, failed = self.output.dir, self.folder.parent, self.fault is not None
        write_summaries(report, self.folder, documents_failed=failed)
        expired = retention.expired(self.entries, self.series, self.output)
        folder = runs.commit(self.folder, root, runs.summarise(report, documents_failed=failed), expired)
        with _housekeeping("update latest"):
            point_latest(folder, scratch)
            # Only now, because `latest` may have led to one of them.
            with _housekeeping("remove old runs"):
                retention.remove(root, expired, scratch)
        with _housekeeping("redraw the history page"):
            kept = [entry for entry in self.entries if entry.run_id not in expired]
            _draw_history(root, [*kept, read_entry(folder, thorough=False)], scratch)
        if failed:
            logger.warning("The documents are not complete, but the numbers are stored in %s.", folder)
        return folder


@contextmanager
def drafting(output: OutputConfig, series: str) -> Iterator[Draft]:
    """The next run's folder. Other runs wait meanwhile, so that each is compared with the one before it."""
    with exclusive(output.dir) as scratch:
        folder = scratch / layout.next_run_id(output.dir)
        folder.mkdir()
        yield Draft(folder, series, output, read_entries(output.dir, hash_newest=HASHED_EACH_NIGHT))


def redraw_history(root: Path) -> None:
    with _housekeeping("redraw the history page"), exclusive(root) as scratch:
        _draw_history(root, read_entries(root, hash_newest=HASHED_EACH_NIGHT), scratch)


def _draw_history(root: Path, entries: list[Entry], scratch: Path) -> None:
    write_page(root, history_page([entry.to_row() for entry in entries]), scratch)


@contextmanager
def _housekeeping(task: str) -> Iterator[None]:
    """The record is safe by now, and the next run does this work again."""
    try:
        yield
    except Exception as error:
        logger.warning("Could not %s: %s", task, error)
