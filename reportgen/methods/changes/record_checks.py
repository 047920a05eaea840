"""Findings about what earlier runs and reviews left damaged, overdue, rejected or in doubt."""

from functools import partial

from reportgen.methods.changes.tables import Damaged, Issue, Rejection, SeriesDoubt
from reportgen.plugin import Inconclusive, NotApplicable, Observation, Report, check
from reportgen.plugin import rows as table_rows
from reportgen.plugin.wording import listing, plural, quoted

record_check = partial(check, section="changes", needs=("changes",))


@record_check(
    "earlier_run_damaged",
    "An earlier run is damaged",
    advice="Restore the run from a copy.",
    evidence="changes.damaged",
)
def earlier_run_damaged(report: Report) -> Observation | None:
    """A run that this one should have been compared with is not as it was stored, and was skipped."""
    if not (damaged := [row["run_id"] for row in table_rows(report, Damaged, optional=True)]):
        return None
    return Observation(
        "caution",
        f"No comparison could be made with {listing(damaged)}, whose stored files or sign-offs are damaged "
        "or missing. “reportgen verify” names them.",
    )


@record_check(
    "sign_off_lost",
    "An earlier sign-off is missing or damaged",
    advice="Restore the approvals folder from a copy, or have a reviewer approve this run.",
    evidence="changes.issues",
)
def sign_off_lost(report: Report) -> Observation | None:
    """A sign-off that the record once held cannot be read. It may have been a rejection, or raised issues.

    It is raised until the sign-off is restored, or a reviewer approves a run that reports the loss.
    """
    lost = _lost(report)
    return Observation("serious", _loss_text(lost), lost) if lost else None


def _lost(report: Report) -> dict[str, str]:
    """The lost sign-offs, as a finding's subjects. They also keep a waiver from excusing what is unknown."""
    issues = table_rows(report, Issue, optional=True)
    return {f"sign-off {row['id']}": row["text"] for row in issues if row["kind"] == "damaged"}


def _loss_text(lost: dict[str, str]) -> str:
    return (
        f"In the approvals folder, {listing(lost, 3)} {'is' if len(lost) == 1 else 'are'} missing or "
        "damaged, so a rejection or an open issue may have been lost."
    )


@record_check(
    "issue_overdue",
    "An issue from a review is overdue",
    advice="Ask its owner, and record the answer in a review.",
    evidence="changes.issues",
)
def issue_overdue(report: Report) -> Observation | None:
    """An issue or a condition of an earlier review is still open after its due date.

    It is serious for a condition of the approval and for an issue of high severity.
    """
    lost = _lost(report)
    if not (overdue := [row for row in table_rows(report, Issue, optional=True) if row["overdue"]]):
        if lost:
            raise NotApplicable(_loss_text(lost))
        for row in table_rows(report, SeriesDoubt, optional=True):
            if row["relation"] == "earlier" and row["overdue"]:
                raise Inconclusive(f"The earlier series {quoted(row['series'])} {_leaves(row)}.")
        return None

    def grave(row: Issue) -> bool:
        return row["kind"] == "condition" or row["severity"] == "high"

    def text(row: Issue) -> str:
        words = " ".join(row["text"].split())
        return quoted(words if len(words) <= 80 else words[:79] + "…")

    def say(row: Issue) -> str:
        owner = f"{row['owner']}, " if row["owner"] else ""
        return f"{text(row)} ({owner}due {row['due']})"

    def name(row: Issue) -> str:
        """An id may be used again once its issue is closed, so the run is part of the name."""
        return f"{row['kind']} {row['id'] or text(row)} of {_run_name(row['run_id'])}"

    overdue.sort(key=lambda row: (not grave(row), row["due"]))
    return Observation(
        "serious" if grave(overdue[0]) else "caution",
        f"Still open after the due date: {listing(map(say, overdue), 3)}.",
        {name(row): f"It was due on {row['due']}." for row in overdue} | lost,
    )


def _run_name(run_id: str | None) -> str:
    return f"run {str(run_id).rpartition('-')[2]}"


_SAME_MODEL = {
    "hash": "This run has the same model.",
    "predictions": "This run's model has a new hash, but gives the same predictions for synthetic inputs.",
    "unknown": "Nothing shows that the model has changed since. If it has, change model.version.",
}


@record_check(
    "model_rejected",
    "The model was rejected in review",
    advice="Take the model out of use, or have a reviewer approve a later run of it.",
    evidence="changes.rejections",
)
def model_rejected(report: Report) -> Observation | None:
    """A reviewer rejected a run of this model, and no run of it has been approved since.

    A model that has no hash, as with recorded predictions, counts as the same until `model.version` changes.
    """
    lost = _lost(report)
    if not (rejections := table_rows(report, Rejection, optional=True)):
        if lost:
            raise NotApplicable(_loss_text(lost))
        return None
    last = rejections[0]
    return Observation(
        "serious",
        f"{last['rejected_by']} rejected the run {last['run_id']} on {last['rejected_on']}. "
        + _SAME_MODEL[last["match"]],
        {_run_name(row["run_id"]): f"{row['rejected_by']} rejected it." for row in rejections} | lost,
    )


@record_check(
    "series_unclear",
    "It is unclear which earlier runs belong to this audit",
    advice="Give each config its own output.series. To continue a series, set it to that series' name.",
    evidence="changes.series",
)
def series_unclear(report: Report) -> Observation | None:
    """Earlier runs were treated as this config's without proof, or were ignored though they may be its own.

    It is a caution where open issues or an approved baseline were ignored, where an overdue issue comes
    from such runs, and where another config with another model states the same series.
    """
    if not (doubts := table_rows(report, SeriesDoubt, optional=True)):
        return None
    replaced = report.changes.metrics.get("previous.model_changed")

    def is_grave(row: SeriesDoubt) -> bool:
        if row["relation"] in ("earlier", "other_config"):
            return row["open_issues"] > 0 or row["lost_baseline"]
        return row["overdue"] > 0 or (row["relation"] == "shared" and bool(replaced and replaced.value))

    doubts.sort(key=lambda row: not is_grave(row))
    return Observation("caution" if is_grave(doubts[0]) else "note", " ".join(map(_doubt_text, doubts[:3])))


_NOT_COMPARED = "It was not compared with this run."


def _doubt_text(row: SeriesDoubt) -> str:
    name, run = quoted(row["series"]), f"The run {row['run_id']}"
    config = f"the config {row['config']}" if row["config"] else "a config whose file is not known"
    opening = {
        "retitled": f"The title has changed, and this run continues the config's earlier series, {name}.",
        "namesake": f"{run} was treated as an earlier run of this config, because its series is also called "
        f"{name}. It was made by {config}.",
        "shared": f"{run} was treated as an earlier run of this config, although it was made by {config}, "
        "which still exists.",
        "other_config": f"Another series called {name} was made by {config}. {_NOT_COMPARED}",
        "earlier": f"This config seems to have had an earlier series, {name}. {_NOT_COMPARED}",
    }[row["relation"]]
    lost = " Its approved baseline does not apply here." if row["lost_baseline"] else ""
    return opening + (f" That series {_leaves(row)}." if row["open_issues"] else "") + lost


def _leaves(row: SeriesDoubt) -> str:
    overdue = f", {row['overdue']} of them overdue" if row["overdue"] else ""
    if row["open_issues"] == 1:
        return f"has 1 open issue or condition{', which is overdue' if overdue else ''}"
    return f"has {plural(row['open_issues'], 'open issue')} or conditions{overdue}"
