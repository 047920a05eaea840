"""`reportgen render`: drawing a stored run again, with the decisions that reviewers have made on it since."""

import logging
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from reportgen.archive import layout
from reportgen.archive.standing import read_standing
from reportgen.progress import Progress
from reportgen.render.documents import write_documents
from reportgen.render.reviewed import write_reviewed
from reportgen.results import Report

logger = logging.getLogger(__name__)


def render_run(report: Report, out: Path, formats: Collection[str], progress: Progress) -> list[Path]:
    """Write the run's report, and its reviewed report if it has sign-offs. Returns the paths written.

    A run that is or may be rejected gets no document that does not say so: its report is the reviewed one.
    """
    standing = read_standing(report)
    pages = [name for name in formats if name != "xlsx"] if standing.decision else []
    stem = out / layout.REVIEWED
    if standing.warning:
        logger.warning(standing.warning)
        report = replace(report, review_warning=standing.warning)
        stem, formats = out / "report", [name for name in formats if name not in pages]
    written = write_documents(report, out, formats, progress)
    if pages:
        written += write_reviewed(report, standing, stem, pages, progress)
    return written
