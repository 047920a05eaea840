"""Which of the rows that were read are audited: each once, up to the run's day, and within `data.window`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.contract.span import time_before
from reportgen.data.overlaps import superseded
from reportgen.data.sample import Sample
from reportgen.data.sources import record_files
from reportgen.data.stacking import rows_of


def _unrecorded(rows: Sample) -> Sample:
    return Sample(rows.config, rows.table.unrecorded(), rows.as_of)


def _without(rows: Sample, dropped: np.ndarray, fact: str, reason: str) -> Sample:
    if not dropped.any():
        return rows
    kept = np.flatnonzero(~dropped)
    rest = Sample(rows.config, rows_of(rows.table, kept), rows.as_of)
    rest.table.facts[fact] = size = int(dropped.sum())
    rest.table.tidying.note(f"Left out of the audit: {rows.config.unit.count(size)} {reason}.")
    if joined := rows.joined:
        counted = {key: marks[kept] for key, marks in joined.counted.items()}
        rest.joined = replace(joined, table=rows_of(joined.table, kept), counted=counted)
    return rest


def up_to_the_day(rows: Sample) -> Sample:
    """Without the rows of later days, which a pattern matches by the time that a day is filled in."""
    dating = _unrecorded(rows).dating
    if dating is None or not dating.later.any():
        return rows
    if dating.later.all():
        raise rows.table.error(f"has no rows dated {rows.as_of} or earlier.", quotes_no_cell=True)
    cut = set(rows.table.places()[0][dating.later])
    rows = _without(rows, dating.later, "rows_after_as_of", f"dated after {rows.as_of}")
    record_files(rows.config, rows.table, in_part=any(file.name in cut for file in rows.table.files))
    return rows


def each_once(rows: Sample) -> Sample:
    if len(rows.table.files) < 2:
        return rows
    reason = "that a newer file repeats; only the newest copy counts"
    return _without(rows, superseded(_unrecorded(rows)), "rows_in_newer_files", reason)


def within_window(rows: Sample) -> Sample:
    """Without the rows from before `data.window`. Those with no usable date stay, as they may be new."""
    span = rows.config.data.window
    if span is None or (dating := _unrecorded(rows).dating) is None:
        return rows
    days = dating.times.astype("datetime64[D]")
    if not len(due := days[~dating.undated & ~dating.too_young]):
        return rows
    start = np.datetime64(time_before(pd.Timestamp(due.max()).to_pydatetime(), span))
    return _without(
        rows, days <= start, "rows_before_window", f"from before the window of {span} (data.window)"
    )
