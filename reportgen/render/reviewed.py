"""The reviewed report: a reviewer's opinion, and after it the run's report as drawn from its results."""

from pathlib import Path
from typing import Any

from reportgen import privacy, wording
from reportgen.archive import layout
from reportgen.archive.manifest import Approval
from reportgen.archive.opinion import Condition, Issue, Review
from reportgen.contract.table import Column, Style, Table, Text
from reportgen.progress import Progress
from reportgen.render import workers
from reportgen.render.comparison import verdict_badge
from reportgen.render.documents import write_page
from reportgen.render.html import render_page, section_views
from reportgen.results import Report
from reportgen.results.problem_text import serious_text

FORMATS = ("html", "pdf")
_SEVERITY_STYLES: dict[str, Style] = {"high": "serious", "medium": "caution", "low": "note"}


def write_reviewed(
    report: Report, approval: Approval, review: Review, folder: Path, progress: Progress
) -> None:
    """Write report-reviewed.html and .pdf. Nobody is to sign a report with a gap, so a gap raises."""
    assert report.folder is not None
    sources = (report.folder / layout.MANIFEST, folder / layout.REVIEW)
    attachments = privacy.attachments(report) | {
        file.name: file.read_bytes() for file in sources if file.is_file()
    }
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
    # With no review file, the comment is the condition, and is not said twice.
    comment = None if approval.comment in [item.text for item in review.conditions] else approval.comment
    unmet = [verdict for verdict in report.verdicts if verdict.outcome != "pass"]
    issues = Table.of(
        review.issues,
        Column("Issue", _issue_words),
        Column("Severity", lambda issue: Text(issue.severity.capitalize(), _SEVERITY_STYLES[issue.severity])),
        Column("Owner", lambda issue: issue.owner),
        Column("Due", lambda issue: str(issue.due)),
        Column("Status", lambda issue: issue.status.capitalize()),
    )
    return {
        "decision": approval.decision,
        "answer": approval.outcome.capitalize(),
        "name": approval.name,
        "role": approval.role,
        "date": approval.created.date().isoformat(),
        "manifest_sha256": approval.manifest_sha256,
        "paragraphs": _paragraphs(review.conclusion) + _paragraphs(comment),
        "verdict": verdict_badge(report),
        "failed": [wording.quoted(verdict.id) for verdict in unmet if verdict.blocking],
        "not_passed": [wording.quoted(verdict.id) for verdict in unmet if not verdict.blocking],
        "serious": serious_text(report.problems),
        "conditions": [(condition.text, _terms(condition)) for condition in review.conditions],
        "issues": issues,
        "findings": {code: text.strip() for code, text in review.findings.items() if text},
        "sections": {name: text.strip() for name, text in review.sections.items() if text},
        "titles": {finding.code: finding.title for finding in report.findings},
    }


def _terms(condition: Condition) -> str:
    terms = [
        condition.owner,
        f"due {condition.due}" if condition.due else "",
        "closed" * (condition.status == "closed"),
    ]
    return ", ".join(filter(None, terms))


def _issue_words(issue: Issue) -> list[Text]:
    words = [Text(issue.id, "strong")] if issue.id else []
    words += [Text(line, new_line=index > 0) for index, line in enumerate(issue.text.splitlines())]
    return words + ([Text("(the finding)", link=(f"finding-{issue.finding}",))] if issue.finding else [])


def _paragraphs(text: str | None) -> list[str]:
    return [paragraph.strip() for paragraph in (text or "").split("\n\n") if paragraph.strip()]
