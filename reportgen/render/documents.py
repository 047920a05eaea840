"""Writing a report's documents."""

import logging
from collections.abc import Collection, Mapping
from datetime import datetime
from pathlib import Path

from reportgen import wording
from reportgen.progress import Progress
from reportgen.render.pdf import PANGO_MISSING, pdf_bytes
from reportgen.render.workers import in_a_worker
from reportgen.results import Report

logger = logging.getLogger(__name__)


def write_documents(
    report: Report, folder: Path, formats: Collection[str], progress: Progress, *, jobs: int | None = None
) -> list[Path]:
    """Write report.html and report.pdf, as `formats` asks, and return the paths written.

    Where a part cannot be drawn, the documents are written with a notice in its place, and then this raises.
    """
    if not formats:
        return []
    with progress.stage("figures"):
        from reportgen.render.html import report_page

        page = report_page(report, progress, jobs)
    attachments = {"results.json": report.to_json().encode(), "config.yaml": report.config_yaml().encode()}
    created = datetime.fromisoformat(report.provenance["created"])
    with progress.stage("documents"):
        written = write_page(page.html, folder / "report", formats, created, attachments, jobs)
    if page.failures:
        raise RuntimeError(f"The report lacks {wording.listing(page.failures)}, which could not be drawn.")
    return written


def write_page(
    html: str,
    stem: Path,
    formats: Collection[str],
    created: datetime,
    attachments: Mapping[str, bytes],
    jobs: int | None = 1,
) -> list[Path]:
    """Write a page as `stem`.html and `stem`.pdf. Without Pango the HTML is written in any case."""
    html_path, pdf_path = stem.with_suffix(".html"), stem.with_suffix(".pdf")
    if "html" in formats:
        html_path.write_bytes(html.encode())
    if "pdf" not in formats:
        return [html_path]
    pdf = in_a_worker(jobs, pdf_bytes, html, created, attachments)
    if pdf is None:
        logger.warning(PANGO_MISSING)
        html_path.write_bytes(html.encode())
        return [html_path]
    pdf_path.write_bytes(pdf)
    return [html_path, pdf_path] if "html" in formats else [pdf_path]
