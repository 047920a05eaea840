"""The reviewed report: a reviewer's opinion, and after it the run's report as drawn from its results."""

from pathlib import Path
from typing import Any

from reportgen import privacy, wording
from reportgen.archive import layout
from reportgen.archive.manifest import Approval
from reportgen.archive.opinion import Review
from reportgen.progress import Progress
from reportgen.render import workers
from reportgen.render.documents import write_page
from reportgen.render.html import render_page, section_views
from reportgen.results import Report

FORMATS = ("html", "pdf")


def write_reviewed(
    report: Report, approval: Approval, review: Review, folder: Path, progress: Progress
) -> None:
    """Write report-reviewed.html and .pdf. Nobody is to sign a report with a gap, so a gap raises."""
    assert report.folder is not None
    sources = (report.folder / layout.MANIFEST, folder / layout.REVIEW)
    attachments = privacy.attachments(report) | {of.name: of.read_bytes() for of in sources if of.is_file()}
    with workers.pool(None, FORMATS):
        with progress.stage("figures"):
            views, crashed = section_views(report)
            context = {
                "views": views,
                "crashed_sections": crashed,
                "opinion": _opinion(report, approval, review),
            }
            page = render_page("reviewed.html.j2", context, report=report, progress=progress, jobs=None)
        if failures := [*crashed, *page.failures]:
            raise RuntimeError(
                f"The reviewed report lacks {wording.listing(failures)}, which could not be drawn."
            )
        with progress.stage("documents"):
            write_page(
                page.html,
                (folder / layout.REVIEWED_HTML).with_suffix(""),
                FORMATS,
                approval.created,
                attachments,
            )


def _opinion(report: Report, approval: Approval, review: Review) -> dict[str, Any]:
    conditions = [condition.model_dump(mode="json") for condition in review.conditions]
    # With no review file, the comment is the condition, and is not said twice.
    comment = None if approval.comment in (item["text"] for item in conditions) else approval.comment
    return {
        "decision": approval.decision,
        "answer": approval.outcome.capitalize(),
        "name": approval.name,
        "role": approval.role,
        "date": approval.created.date().isoformat(),
        "manifest_sha256": approval.manifest_sha256,
        "paragraphs": _paragraphs(review.conclusion) + _paragraphs(comment),
        "conditions": conditions,
        "issues": [issue.model_dump(mode="json") for issue in review.issues],
        "findings": {code: text.strip() for code, text in review.findings.items() if text},
        "sections": {name: text.strip() for name, text in review.sections.items() if text},
        "titles": {finding.code: finding.title for finding in report.findings},
    }


def _paragraphs(text: str | None) -> list[str]:
    return [paragraph.strip() for paragraph in (text or "").split("\n\n") if paragraph.strip()]
