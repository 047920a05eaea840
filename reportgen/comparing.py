"""Comparing any two stored runs, as a report of its own."""

import json
import logging
from dataclasses import asdict, replace
from datetime import datetime
from pathlib import Path

from reportgen.archive import layout
from reportgen.archive.manifest import Damaged, Manifest
from reportgen.archive.store import load
from reportgen.archive.writing import check_outside_runs
from reportgen.errors import ArchiveError
from reportgen.render.comparison import comparison_page
from reportgen.render.documents import write_page
from reportgen.results import SCHEMA_VERSION, Finding, Report
from reportgen.review.comparison import Earlier, compare
from reportgen.review.findings import find

logger = logging.getLogger(__name__)


def compare_runs(first: Path, second: Path, out: Path) -> tuple[list[Finding], list[Path]]:
    """What changed from `first` to `second`, and the files written into `out`."""
    check_outside_runs(out)
    before, now = _load(first), _load(second)
    report = replace(now, changes=compare(now, {"other": Earlier(before)}))
    report.findings = [finding for finding in find(report) if finding.section == "changes"]
    page = comparison_page(before, report)
    numbers = {
        "schema_version": SCHEMA_VERSION,
        "runs": [before.provenance, now.provenance],
        "changes": report.changes.to_dict(),
        "findings": [asdict(finding) for finding in report.findings],
    }
    created = max(datetime.fromisoformat(run.provenance["created"]) for run in (before, now))
    try:
        out.mkdir(parents=True, exist_ok=True)
        (out / "comparison.json").write_text(json.dumps(numbers, ensure_ascii=False), encoding="utf-8")
        written = write_page(page.html, out / "comparison", ("html", "pdf"), created, {})
    except OSError as error:
        raise ArchiveError(f"Cannot write to {out}: {error.strerror}. Give --out another folder.") from error
    if page.failures:
        raise RuntimeError(f"The comparison lacks {', '.join(page.failures)}, which could not be drawn.")
    return report.findings, [*written, out / "comparison.json"]


def _load(run: Path) -> Report:
    report = load(run)
    folder = layout.run_folder(run)
    try:
        differences = Manifest.read(folder / layout.MANIFEST).differences(folder)
    except Damaged as damage:
        differences = [str(damage)]
    if differences:
        logger.warning("%s does not verify: %r. It is compared as it now stands.", run, differences[0])
    return report
