"""Whether two runs had the same rows, and whether the later one should have had new ones."""

import math
import re
from datetime import date, timedelta
from itertools import chain
from typing import Any

import pandas as pd

from reportgen.config.data import DataConfig
from reportgen.results import Metric, Report, Result, table_columns

# With fewer rows, or fewer bars in its histograms, a sample may have another's profile by chance.
_ENOUGH_ROWS = 100
_ENOUGH_BARS = 50
DATE_IN_TEXT = re.compile(r"(?:19|20)\d\d(?:[-_./T:]?\d\d){1,5}")


def same_rows(before: Report, now: Report) -> bool:
    """By the data's hash or, for rows that were exported again, by the profile of every column."""
    if before.provenance["data_sha256"] == now.provenance["data_sha256"]:
        return True
    if _rows(before) != _rows(now) or _rows(now) < _ENOUGH_ROWS:
        return False
    then, current = (_profile(run) for run in (before, now))
    # Sums over rows in another order differ in their last digits.
    alike = (
        math.isclose(old, new) if isinstance(old, float) and isinstance(new, float) else old == new
        for old, new in zip(then, current, strict=True)
    )
    return len(then) == len(current) and all(alike) and _varies_by_chance(now)


def _profile(report: Report) -> list[Any]:
    """Every feature's histogram and the observed outcomes, cell by cell."""
    tables = report.data.tables
    observed = table_columns(tables.get("outcomes", pd.DataFrame())).get("observed", [])
    return [*chain.from_iterable(table_columns(tables["distribution"]).values()), *observed]


def _varies_by_chance(report: Report) -> bool:
    """Whether two samples would differ in profile. The counts of a few levels may be fixed by design."""
    features = report.data.tables["features"]
    has_measurement = ((features["kind"] == "numeric") & (features["distinct"] > _rows(report) / 4)).any()
    return bool(has_measurement) or len(report.data.tables["distribution"]) >= _ENOUGH_BARS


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
