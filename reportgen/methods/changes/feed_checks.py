"""Findings about a feed of data that has stalled or shrunk since the previous run."""

import math

from reportgen.methods.changes import SIDES
from reportgen.methods.changes.record_checks import record_check
from reportgen.methods.changes.sides import by_side, side_name
from reportgen.methods.changes.tables import Feed
from reportgen.plugin import NotApplicable, Observation, Report, record_statistic
from reportgen.plugin.wording import count

# The count of rows must fall below this share, and by this many standard errors of a Poisson count.
LEAST_SHARE_OF_ROWS = 0.5
STANDARD_ERRORS = 3

_WHY_NEW = {
    "name": "although the data has a new name or date",
    "max_age": "although data.max_age asks for newer data",
    "habit": "although the data has changed between runs before",
}


def _previous(report: Report) -> Feed:
    if "previous" not in (sides := by_side(report, Feed)):
        raise NotApplicable("It compares a run only with the previous run of its series.")
    return sides["previous"][0]


@record_check(
    "data_repeated",
    "The data is the same as in an earlier run",
    advice="Check that the export ran, and run the audit again on the new data.",
    evidence="changes.feed",
)
def data_repeated(report: Report) -> Observation | None:
    """The run has the same rows as a run of an earlier date.

    It is a caution where new rows were due: the file or query has a new name or date, `data.max_age` has
    passed, or the series has had other rows before. Otherwise the data may be a fixed test set. Then it is a
    note, and is not raised at all if the model is new.
    """
    feed = _previous(report)
    if feed["first_seen"] in (None, report.provenance["as_of"]):
        return None
    repeated = (
        f"These are the same {report.unit.count(feed['rows_now'])} as in the run of {feed['first_seen']}"
    )
    if why := feed["expected_new"]:
        return Observation("caution", f"{repeated}, {_WHY_NEW[why]}. This run says nothing of newer data.")
    if (changed := report.changes.metrics.get("previous.model_changed")) and changed.value:
        return None
    return Observation("note", f"{repeated}, so this run says nothing of newer data.")


@record_check(
    "rows_fell",
    "The data has far fewer {rows} than before",
    advice="Check whether the export was cut short or filtered.",
    evidence="changes.feed",
)
def rows_fell(report: Report) -> Observation | None:
    """The data has under half as many rows as the previous run's, and the fall is statistically
    significant."""
    feed = _previous(report)
    before, now = feed["rows_before"], feed["rows_now"]
    record_statistic("{Rows} ÷ previous run’s", now / before if before else None, below=LEAST_SHARE_OF_ROWS)
    if now >= LEAST_SHARE_OF_ROWS * before or before - now < STANDARD_ERRORS * math.sqrt(before + now):
        return None
    return Observation(
        "caution",
        f"Since {side_name(report, 'previous')}, the number of {report.unit.many} fell from {count(before)} "
        f"to {count(now)}. Those that remain may not be representative, and may be too few to show a fault.",
        against=(SIDES["previous"],),
    )
