"""The history's rows for the dates that have no result: failed attempts, and nights on which nothing ran."""

from dataclasses import dataclass
from datetime import date

from reportgen.archive.attempts import LABELS, Attempt, outage
from reportgen.archive.timeline import Gap, Timeline
from reportgen.contract.table import Text
from reportgen.wording import plural

DID_NOT_RUN = Text("Did not run", "fail")


@dataclass(frozen=True)
class Absence:
    # Sorts it among the runs: its date, the number of the run that it follows, and its own number.
    place: tuple[date, int, int]
    dates: str
    verdict: Text
    remarks: str


def absences(timeline: Timeline) -> list[Absence]:
    return [*map(_attempt_row, timeline.attempts), *map(_gap_row, timeline.gaps)]


def standing(timeline: Timeline, runs: list[tuple[date, str]], horizon: date) -> str:
    """Why the newest of the runs, given by their dates and ids, is not the present result. Empty if it is."""
    sentences = []
    days = [day for day, _ in runs] + [one.as_of for one in timeline.attempts if one.as_of <= horizon]
    newest = max(days, default=date.min)
    if timeline.gaps and (gap := timeline.gaps[-1]).first > newest:
        sentences.append(f"Nothing has run since {newest}, and a run was due on {gap.first}.")
    if failure := outage(timeline.attempts, runs, horizon):
        last = failure.attempt
        earlier = f" The failures began on {failure.since}." * (failure.since < last.as_of)
        sentences.append(f"The last attempt, as of {last.as_of}, failed. {_cause(last)}{earlier}")
    return " ".join(sentences)


def _cause(attempt: Attempt) -> str:
    return " ".join(attempt.cause.split())


def _attempt_row(attempt: Attempt) -> Absence:
    remarks = [
        _cause(attempt) or f"Started at {attempt.started:%Y-%m-%d %H:%M} UTC.",
        f"Exit status {attempt.exit_status}." * (attempt.exit_status is not None),
        "Part of a backfill." * attempt.backfill,
    ]
    verdict = Text(LABELS[attempt.state], "fail" if attempt.failed else "note")
    return Absence(
        (attempt.as_of, *attempt.order), str(attempt.as_of), verdict, " ".join(filter(None, remarks))
    )


def _gap_row(gap: Gap) -> Absence:
    basis = "output.expected_every" if gap.is_stated else "the intervals between this series’ other runs"
    dates = f"{gap.first} to {gap.last}" if gap.missed > 1 else str(gap.first)
    remarks = f"{plural(gap.missed, 'run')} missed, according to {basis}."
    return Absence((gap.first, 0, 0), dates, Text(DID_NOT_RUN.text, "caution"), remarks)
