"""Writing a report's documents."""

import logging
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from reportgen import privacy, wording
from reportgen.errors import ArchiveError
from reportgen.extras import import_extra
from reportgen.progress import Progress
from reportgen.render.pdf import PANGO_MISSING, Awaited, pdf_bytes
from reportgen.render.workers import PAGE_FORMATS
from reportgen.results import Report

if TYPE_CHECKING:
    from reportgen.render.draft import Draft

logger = logging.getLogger(__name__)


def check_formats(formats: Collection[str]) -> None:
    """Refuse, before any work, a format whose library is not installed."""
    if "docx" in formats:
        import_extra("docx", "docx", "Writing report.docx")
    if "xlsx" in formats:
        import_extra("openpyxl", "excel", "Writing report.xlsx")


def write_documents(
    report: Report, folder: Path, formats: Collection[str], progress: Progress, *, jobs: int | None = None
) -> list[Path]:
    """Write report.html, .pdf, .docx and .xlsx, as `formats` asks, and return the paths written.

    Where a part cannot be drawn, the documents are written with a notice in its place, and then this raises.
    """
    if report.provenance.get("tables_withheld"):
        raise ArchiveError(
            "This results.json is a PDF's attachment, which has no tables to draw. Name the run's own folder."
        )
    written: list[Path] = []
    # A plug-in's section is stored drawn, so to lack it is a fault of the run whatever the formats.
    failures: Sequence[str] = [
        f"the section {name}" for name, stored in report.plugins.items() if stored.get("crashed")
    ]
    if formats:
        from reportgen.render.html import report_draft

        with progress.stage("figures"):
            draft = report_draft(report)
        failures = draft.failures
    if PAGE_FORMATS.intersection(formats):
        with progress.stage("documents"):
            written, failures = _write_report(draft, report, folder / "report", formats, progress, jobs)
    if "xlsx" in formats:
        from reportgen.render.workbook import write_workbook

        written.append(folder / "report.xlsx")
        write_workbook(report, draft.filled.tables, written[-1])
    if failures:
        raise RuntimeError(f"The report lacks {wording.listing(failures)}, which could not be drawn.")
    return written


def _write_report(
    draft: "Draft", report: Report, stem: Path, formats: Collection[str], progress: Progress, jobs: int | None
) -> tuple[list[Path], Sequence[str]]:
    attachments = privacy.attachments(report)
    created = datetime.fromisoformat(report.provenance["created"])
    with draft.painting(progress, jobs) as painted:
        try:
            # The workers paint meanwhile.
            awaited = _awaited(draft, painted)
            pdf = pdf_bytes(draft.filled.html, created, attachments, awaited) if "pdf" in formats else None
        except Exception:
            _write(draft.page(painted()).html, None, stem, ["html"])
            raise
        page = draft.page(painted())
    if page.failures:
        return write_page(page.html, stem, formats, created, attachments, report), page.failures
    return _write(page.html, pdf, stem, formats) + _write_word(page.html, stem, formats, created, report), ()


def _awaited(draft: "Draft", painted: Callable[[], Mapping[str, str]]) -> dict[str, Awaited]:
    def data_uri(stand_in: str) -> str | None:
        return painted().get(stand_in)

    return {stand_in: (size, partial(data_uri, stand_in)) for stand_in, size in draft.sizes.items()}


def write_page(
    html: str,
    stem: Path,
    formats: Collection[str],
    created: datetime,
    attachments: Mapping[str, bytes],
    report: Report | None = None,
) -> list[Path]:
    """Write a finished page as `stem`.html and `stem`.pdf; and, if it is a `report`'s, as `stem`.docx."""
    pdf = pdf_bytes(html, created, attachments) if "pdf" in formats else None
    written = _write(html, pdf, stem, formats)
    return written + (_write_word(html, stem, formats, created, report) if report else [])


def _write_word(
    html: str, stem: Path, formats: Collection[str], created: datetime, report: Report
) -> list[Path]:
    if "docx" not in formats:
        return []
    from reportgen.render.word import docx_bytes

    path = stem.with_suffix(".docx")
    path.write_bytes(docx_bytes(html, created, report))
    return [path]


def _write(html: str, pdf: bytes | None, stem: Path, formats: Collection[str]) -> list[Path]:
    """Without Pango, the HTML is written in place of the PDF."""
    lacks_pdf = "pdf" in formats and pdf is None
    files = {stem.with_suffix(".html"): html.encode()} if "html" in formats or lacks_pdf else {}
    if pdf is not None:
        files[stem.with_suffix(".pdf")] = pdf
    elif lacks_pdf:
        logger.warning(PANGO_MISSING)
    for path, content in files.items():
        path.write_bytes(content)
    return list(files)
