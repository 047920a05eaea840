"""Comparing any two stored runs, as a report of its own."""

import json
import logging
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from reportgen.archive import layout
from reportgen.archive.manifest import Damaged, Manifest
from reportgen.archive.migration.comparable import make_comparable
from reportgen.archive.store import find_run, load
from reportgen.archive.writing import check_outside_runs, writing_to
from reportgen.contract.registry import built_in
from reportgen.errors import ArchiveError
from reportgen.render.comparison import comparison_page
from reportgen.render.documents import write_page
from reportgen.results import SCHEMA_VERSION, Report
from reportgen.review.comparison import Earlier, compare
from reportgen.review.findings import find

logger = logging.getLogger(__name__)


def compare_runs(
    first: Path, second: Path, out: Path, record: Path | None = None
) -> tuple[Report, list[Path]]:
    """The second run with its changes since the first, and the files written into `out`."""
    if "changes" not in built_in().views:
        raise ArchiveError("Runs cannot be compared, because the method “changes” is not installed.")
    check_outside_runs(out)
    before, now = (
        _load(find_run(run, [record] if record else _records(run, first, second))) for run in (first, second)
    )
    report = replace(
        now, changes=compare(now, {"other": Earlier(before, notes=make_comparable(before, now))})
    )
    report.findings = [finding for finding in find(report) if finding.section == "changes"]
    page = comparison_page(before, report, out)
    numbers = {
        "schema_version": SCHEMA_VERSION,
        "runs": [before.provenance, now.provenance],
        "changes": report.changes.to_dict(),
        "findings": [finding.to_dict() for finding in report.findings],
    }
    created = max(datetime.fromisoformat(run.provenance["created"]) for run in (before, now))
    with writing_to(out):
        out.mkdir(parents=True, exist_ok=True)
        (out / "comparison.json").write_text(json.dumps(numbers, ensure_ascii=False), encoding="utf-8")
        written = write_page(page.html, out / "comparison", ("html", "pdf"), created, {})
    if page.failures:
        raise RuntimeError(f"The comparison lacks {', '.join(page.failures)}, which could not be drawn.")
    return report, [*written, out / "comparison.json"]


def _records(run: Path, *named: Path) -> list[Path]:
    """Where an id is looked up: beside the other run, here, or in the one record in this folder."""
    nearby = [*(layout.run_folder(path).parent for path in named if path.exists()), Path()]
    below = [folder for folder in Path().glob("*/") if layout.stored_runs(folder)]
    # A whole id holds a time, but every record has a run 1.
    return nearby + (below if len(below) == 1 or layout.is_run_id(str(run)) else [])


def _load(run: Path) -> Report:
    report = load(run)
    if not report.ok("data"):
        raise ArchiveError(f"{run} ended before it had measured anything, so it cannot be compared.")
    try:
        Manifest.read_intact(layout.run_folder(run))
    except Damaged as damage:
        logger.warning("%s does not verify: %r. It is compared as it now stands.", run, str(damage))
    return report
