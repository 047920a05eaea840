"""Whether a run has the rows of an earlier one, and whether it should have had new ones."""

import hashlib
import json
import re
from datetime import date, datetime, timedelta
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from reportgen.contract.span import time_after
from reportgen.results import Report, Result
from reportgen.results.encoding import table_columns

# With fewer rows, or fewer bars in its histograms, a sample may have another's profile by chance.
_ENOUGH_ROWS = 100
_ENOUGH_BARS = 50
DATE_IN_TEXT = re.compile(r"(?:19|20)\d\d(?:[-_./T:]?\d\d){1,5}")

# Each run hands on to the next, under this key of its provenance, the latest sets of rows before its own.
EARLIER_ROWS = "earlier_rows"
_SETS_REMEMBERED = 30

# A set of rows: the hashes of its `data` and of its `profile`, and the date on which it was `first_seen`.
RowSet = dict[str, Any]


def same_rows(before: Report, now: Report) -> bool:
    """By the data's hash or, for rows that were exported again, by the profile of every column."""
    return _are_same(_row_set(before), _row_set(now))


def rows_so_far(report: Report) -> list[RowSet]:
    """The distinct sets of rows of this run and those before it. Of one date, only the last set counts."""
    own, earlier = _row_set(report), report.provenance.get(EARLIER_ROWS, [])
    others = [rows for rows in earlier if rows["first_seen"] < own["first_seen"] and not _are_same(rows, own)]
    own["first_seen"] = _first_seen(own, earlier) or own["first_seen"]
    return [*others, own][-_SETS_REMEMBERED:]


def _first_seen(rows: RowSet, earlier: list[RowSet]) -> str | None:
    return min((other["first_seen"] for other in earlier if _are_same(other, rows)), default=None)


def _are_same(one: RowSet, other: RowSet) -> bool:
    return any(one[key] is not None and one[key] == other[key] for key in ("data", "profile"))


def _row_set(report: Report) -> RowSet:
    provenance = report.provenance
    return {"data": provenance["data_sha256"], "profile": _profile(report), "first_seen": provenance["as_of"]}


def _profile(report: Report) -> str | None:
    """A hash of every feature's histogram and the observed outcomes. None where other rows may share it."""
    if _rows(report) < _ENOUGH_ROWS or not _varies_by_chance(report):
        return None
    tables = report.data.tables
    observed = table_columns(tables.get("outcomes", pd.DataFrame())).get("observed", [])
    # Outcomes that arrive later do not make the rows new.
    observed = [] if "outcomes_sha256" in report.provenance else observed
    cells = [_rows(report), *chain.from_iterable(table_columns(tables["distribution"]).values()), *observed]
    # Sums over rows in another order differ in their last digits, which single precision drops.
    with np.errstate(over="ignore"):
        rounded = [float(np.float32(cell)) if isinstance(cell, int | float) else cell for cell in cells]
    return hashlib.sha256(json.dumps(rounded).encode()).hexdigest()


def _varies_by_chance(report: Report) -> bool:
    """Whether two samples would differ in profile. The counts of a few levels may be fixed by design."""
    features = report.data.tables["features"]
    has_measurement = ((features["kind"] == "numeric") & (features["distinct"] > _rows(report) / 4)).any()
    return bool(has_measurement) or len(report.data.tables["distribution"]) >= _ENOUGH_BARS


def _rows(report: Report) -> int:
    return int(report.data.metrics["rows"].value or 0)


def compare_feed(before: Report, now: Report) -> Result:
    earlier = rows_so_far(before)
    first_seen = _first_seen(_row_set(now), earlier)
    row = {
        "rows_before": _rows(before),
        "rows_now": _rows(now),
        "same_rows": same_rows(before, now),
        "first_seen": first_seen,
        "expected_new": first_seen and _why_new_rows_are_due(before, now, first_seen, len(earlier) > 1),
    }
    return Result(tables={"feed": pd.DataFrame([row])})


def _why_new_rows_are_due(before: Report, now: Report, first_seen: str, has_changed: bool) -> str | None:
    """None where nothing shows that the data is meant to change, as with a fixed test set."""
    age = date.fromisoformat(now.provenance["as_of"]) - date.fromisoformat(first_seen)
    if age <= timedelta():
        return None
    if _source_name(before) != _source_name(now):
        return "name"
    limit, seen = now.config["data"]["max_age"], datetime.fromisoformat(first_seen)
    if limit is not None and time_after(seen, limit) < seen + age + timedelta(days=1):
        return "max_age"
    return "habit" if has_changed else None


def _source_name(report: Report) -> tuple[str | None, list[str]]:
    """The file's name, and the dates in its path or in the query. A project's folder may move."""
    data = report.config["data"]
    return report.data.options["source"].get("name"), DATE_IN_TEXT.findall(str(data["query"] or data["path"]))
