"""Whether two runs had the same rows, and whether the later one should have had new ones."""

import re
from datetime import date, timedelta

import pandas as pd

from reportgen.config.data import DataConfig
from reportgen.results import Metric, Report, Result, table_columns

# With fewer rows, two samples may have the same profile by chance.
_ENOUGH_ROWS = 100
DATE_IN_TEXT = re.compile(r"(?:19|20)\d\d(?:[-_./T:]?\d\d){1,5}")


def same_rows(before: Report, now: Report) -> bool:
    """By the data's hash or, for rows that were exported again, by the profile of every column."""
    if before.provenance["data_sha256"] == now.provenance["data_sha256"]:
        return True
    then, current = (
        [
            _rows(run),
            *(
                table_columns(run.data.tables.get(name, pd.DataFrame()))
                for name in ("distribution", "outcomes")
            ),
        ]
        for run in (before, now)
    )
    return then == current and _rows(now) >= _ENOUGH_ROWS and _varies_by_chance(now)


def _varies_by_chance(report: Report) -> bool:
    """Whether some feature is a measurement. Counts of a few levels may be equal by design."""
    features = report.data.tables["features"]
    return bool(((features["kind"] == "numeric") & (features["distinct"] > _rows(report) / 4)).any()) or (
        len(report.data.tables["distribution"]) >= _ENOUGH_ROWS / 2
    )


def _rows(report: Report) -> int:
    return int(report.data.metrics["rows"].value or 0)


def compare_feed(before: Report, now: Report) -> Result:
    row = {
        "rows_before": _rows(before),
        "rows_now": _rows(now),
        "same_rows": same_rows(before, now),
        "expected_new": _why_new_rows_are_due(before, now),
    }
    return Result(tables={"feed": pd.DataFrame([row])})


def _why_new_rows_are_due(before: Report, now: Report) -> str | None:
    """None where nothing shows that the data is meant to change, as with a fixed test set."""
    then, current = (date.fromisoformat(run.provenance["as_of"]) for run in (before, now))
    if current <= then:
        return None
    if _source_name(before) != _source_name(now):
        return "name"
    limit = DataConfig.model_construct(max_age=now.config["data"]["max_age"]).age_limit
    if limit is not None and limit < current - then + timedelta(days=1):
        return "max_age"
    was_new = before.metrics.get("changes.previous.data_changed", Metric(None)).value
    return "habit" if was_new else None


def _source_name(report: Report) -> tuple[str | None, list[str]]:
    """The file's name, and the dates in its path or in the query. A project's folder may move."""
    data = report.config["data"]
    return report.data.options["source"].get("name"), DATE_IN_TEXT.findall(
        data["query"] or data["path"] or ""
    )
