"""`reportgen approve`: recording a decision on a run, with the reviewed report."""

import logging
import re
from pathlib import Path

from reportgen.archive import approval, layout
from reportgen.archive.history import read_entries
from reportgen.archive.manifest import Approval, Decision
from reportgen.archive.opinion import Condition, Review, standing_rejections
from reportgen.archive.standing import Standing
from reportgen.archive.store import load
from reportgen.commands.recording import redraw_history
from reportgen.commands.review import read_review_file
from reportgen.errors import ReportgenError
from reportgen.printable import printable
from reportgen.progress import Progress
from reportgen.wording import listing

logger = logging.getLogger(__name__)

_REFUSAL = re.compile(r"\W*(reject(ed)?|not approved|declined|refused)\b", re.IGNORECASE)


def approve(
    run: Path,
    name: str,
    role: str,
    *,
    decision: Decision | None,
    comment: str | None,
    review_file: Path | None,
    key: Path | None,
    progress: Progress,
) -> Path:
    """Store the decision and the review beside the run, and return their folder."""
    report = load(run)
    comment = comment and printable(comment)
    written = read_review_file(review_file, report) if review_file else None
    review = _with_decision(written, decision, comment)

    # A bare sign-off does not hang on the reviewed report, and needs none where the run has no documents.
    bare = decision is None and review_file is None

    def draw(standing: Standing, folder: Path) -> None:
        if bare and not {"html", "pdf", "docx"} & set(report.config["output"]["formats"]):
            return
        # Only here, because the drawing libraries are slow to import.
        from reportgen.render.reviewed import reviewed_formats, write_reviewed

        try:
            write_reviewed(report, standing, folder / layout.REVIEWED, reviewed_formats(report), progress)
        except Exception as error:
            if not bare:
                raise
            logger.warning("The approval has no complete reviewed report: %s", error)

    folder = approval.approve(run, printable(name), printable(role), comment, key, review, draw)
    redraw_history(folder.parent.parent)
    return folder


def describe_decision(folder: Path) -> str:
    """What the decision in this folder was, and what follows from it."""
    decided = Approval.read(folder / layout.APPROVAL)
    entry = next(entry for entry in read_entries(folder.parent.parent) if entry.run_id == decided.run_id)
    assert entry.manifest is not None
    rejections = standing_rejections(entry.approvals.values())
    if decided.decision == "reject":
        result = "It will not serve as a baseline."
    elif rejections:
        names = listing(rejection.name for rejection in rejections)
        result = f"It still stands rejected by {names}, and so is no baseline."
    else:
        result = "It is now the baseline."
    verdict = entry.manifest.summary.verdict.replace("_", " ")
    return f"{decided.outcome.capitalize()} {decided.run_id} (policy result: {verdict}). {result}"


def _with_decision(written: Review | None, given: Decision | None, comment: str | None) -> Review:
    """The review with its decision settled. Nothing that reads as less than approval defaults to it."""
    review = written or Review()
    if given and review.decision and given != review.decision:
        raise ReportgenError(
            f"--decision is {given}, but the review says {review.decision}. Make them agree."
        )
    decision = given or review.decision
    if decision is None and written is not None:
        raise ReportgenError(
            "The review states no decision. Write approve, conditions or reject after decision:."
        )
    if decision is None and _REFUSAL.match(comment or ""):
        raise ReportgenError(
            "The comment reads as a rejection. Add --decision reject, or --decision approve."
        )
    conditions = review.conditions
    stated = any(condition.status == "open" for condition in conditions)
    if decision == "approve" and stated:
        raise ReportgenError("The review has open conditions. Close them, or make the decision conditions.")
    if decision == "conditions" and not stated:
        if comment:
            conditions = [*conditions, Condition(text=comment)]
        else:
            logger.warning("No condition is stated, so later reports show none. Use --comment or --review.")
    return review.model_copy(update={"decision": decision or "approve", "conditions": conditions})
