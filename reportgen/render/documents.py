"""Writing a report's documents."""

from collections.abc import Collection
from pathlib import Path

from reportgen.progress import Progress
from reportgen.results import Report


def write_documents(
    report: Report, folder: Path, formats: Collection[str], progress: Progress, *, jobs: int | None = None
) -> None:
    """Write report.html and report.pdf, as `formats` asks."""
