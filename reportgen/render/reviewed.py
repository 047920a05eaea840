"""The reviewed report: the run's report, with its reviewers' opinions above the policy's result."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from reportgen import privacy, wording
from reportgen.archive import layout
from reportgen.archive.opinion import Condition, Issue
from reportgen.archive.standing import SignOff, Standing
from reportgen.contract.table import Column, Style, Table, Text
from reportgen.progress import Progress
from reportgen.render import workers
from reportgen.render.documents import check_formats, write_page
from reportgen.render.html import page_context, render_page
from reportgen.render.pdf import weasyprint_if_usable
from reportgen.results import Report

_SEVERITY_STYLES: dict[str, Style] = {"high": "serious", "medium": "caution", "low": "note"}


def reviewed_formats(report: Report) -> list[str]:
    """Always a page and a PDF, and a Word file if the run has one."""
    return ["html", "pdf", *["docx"] * ("docx" in report.config["output"]["formats"])]


def write_reviewed(
    report: Report, standing: Standing, stem: Path, formats: Collection[str], progress: Progress
) -> list[Path]:
    """Write `stem`.html and the other formats. Nobody is to sign a report with a gap, so a gap raises."""
    assert report.folder is not None
    check_formats(formats)
    newest = standing.sign_offs[-1:]
    sources = (report.folder / layout.MANIFEST, *(sign_off.folder / layout.REVIEW for sign_off in newest))
    attachments = privacy.attachments(report) | {
        file.name: file.read_bytes() for file in sources if file.is_file()
    }
    created = newest[0].approval.created if newest else datetime.fromisoformat(report.provenance["created"])
    with workers.pool(None, formats):
        with progress.stage("figures"):
            context = page_context(report)
            views, crashed = context["views"], context["crashed_sections"]
            opinion = _opinion(report, standing) | {"files": _other_files(stem, formats)}
            if "summary" in views and opinion["overrules"] and views["summary"].tone == "pass":
                views["summary"] = replace(views["summary"], tone="not_judged")
            context["opinion"] = opinion
            page = render_page("reviewed.html.j2", context, report=report, progress=progress, jobs=None)
        if failures := [*crashed, *page.failures]:
            raise RuntimeError(
                f"The reviewed report lacks {wording.listing(failures)}, which could not be drawn."
            )
        with progress.stage("documents"):
            return write_page(page.html, stem, formats, created, attachments, report)


def _status(standing: Standing) -> str:
    """The governing decision, as a title gives it."""
    if standing.decision == "unknown":
        return "Sign-off missing or damaged"
    return standing.in_force[0].approval.outcome.capitalize()


def _other_files(stem: Path, formats: Collection[str]) -> dict[str, str]:
    """The files that are written beside the page, by the names of the run's own that they supersede."""
    written = {"pdf": "pdf" in formats and weasyprint_if_usable(), "docx": "docx" in formats}
    return {f"report.{suffix}": f"{stem.name}.{suffix}" for suffix in written if written[suffix]}


def _opinion(report: Report, standing: Standing) -> dict[str, Any]:
    reviews = list(map(_review, standing.in_force))
    remarks: dict[str, dict[str, list[tuple[str, str]]]] = {}
    for kind in ("findings", "sections"):
        remarks[kind] = defaultdict(list)
        for review in reviews:
            for name, text in review[kind].items():
                remarks[kind][name].append((review["name"], text))
    return {
        # A user's copy of the sign-off section reads these of the review that governs.
        **{key: reviews[0][key] if reviews else "" for key in ("name", "role", "answer", "date")},
        **remarks,
        "decision": standing.decision,
        "status": _status(standing),
        "overrules": standing.decision in ("reject", "unknown"),
        "reviews": reviews,
        "lost": standing.lost,
        "manifest_sha256": standing.sign_offs[-1].approval.manifest_sha256 if reviews else None,
        "titles": {finding.code: finding.title for finding in report.findings},
    }


def _review(sign_off: SignOff) -> dict[str, Any]:
    approval, review = sign_off.approval, sign_off.review
    # With no review file, the comment is the condition, and is not said twice.
    comment = None if approval.comment in [item.text for item in review.conditions] else approval.comment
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
        "conclusions": [text for text in (review.conclusion, comment) if text],
        "conditions": [(condition.text, _terms(condition)) for condition in review.conditions],
        "issues": issues,
        "findings": {code: text for code, text in review.findings.items() if text},
        "sections": {name: text for name, text in review.sections.items() if text},
    }


def _terms(condition: Condition) -> str:
    terms = [
        condition.owner,
        f"due {condition.due}" if condition.due else "",
        "closed" * (condition.status == "closed"),
    ]
    return ", ".join(filter(None, terms))


def _issue_words(issue: Issue) -> list[Text]:
    words = [Text(f"{issue.id}:", "strong")] if issue.id else []
    words.append(Text(issue.text, "markdown"))
    return words + ([Text("See the finding.", link=(f"finding-{issue.finding}",))] if issue.finding else [])
