"""When each row was recorded, which dates cannot be true, and which rows cannot have their outcome yet."""

import re
from dataclasses import dataclass
from datetime import date

import numpy as np
import pandas as pd

from reportgen.config.data import DataConfig
from reportgen.contract.span import time_before
from reportgen.data.cells import Cells
from reportgen.data.dataset import level_name
from reportgen.data.dates import as_dates
from reportgen.data.table import RawTable

# Programs write an epoch or their lowest date for "unknown". The latest of these is Unix's.
_LATEST_EPOCH = np.datetime64("1970-01-01")
_MOST_PLACEHOLDERS = 5
_YEAR = np.timedelta64(366, "D")
# The day ends this long after midnight UTC in the last time zone.
_LAST_ZONE = np.timedelta64(12, "h")
# The years of the usual placeholders, which do not fit in nanoseconds, and the nearest years that do.
_EXTREME_YEAR = re.compile(r"(?<![\d.:+])(9999|2999|3000|4000|4712|0001)(?![\d:])")


def read_timestamps(table: RawTable, header: str) -> pd.Series:
    """The column of `data.timestamp`, with NaT for missing."""
    if table.columns[header].dtype.kind == "M":
        return table.columns[header]
    cells = Cells(table, header)
    for place in cells.where(lambda value: isinstance(value, str | date)):
        text = str(level_name(cells.values[place]))
        if not text.isdigit():
            cells.values[place] = _EXTREME_YEAR.sub(lambda year: "1678" if year[0] < "1" else "2261", text)
    return cells.spread(as_dates(cells, are_timestamps=True))


@dataclass(frozen=True, eq=False)
class Dating:
    """What the rows' dates say on the run's day. Each array has one entry a row."""

    # The usable times by their own clocks. NaT in the rows that are `future`, `placeholder` or `blank`.
    times: np.ndarray
    future: np.ndarray
    placeholder: np.ndarray
    blank: np.ndarray
    # The rows that are within `data.outcome_window`.
    too_young: np.ndarray
    # The future rows that carry on from the run's day, as a backfill finds them.
    later: np.ndarray

    @classmethod
    def of(cls, clock: np.ndarray, instants: pd.Series, data: DataConfig, as_of: date) -> "Dating":
        """`clock` holds the times without their zones, and `instants` the same times with them."""
        days, today = clock.astype("datetime64[D]"), np.datetime64(as_of)
        future = days > today
        if instants.dt.tz is not None:
            # It may still be the run's day where the run is made.
            future &= np.asarray(instants.dt.tz_convert(None)) >= today + np.timedelta64(1, "D") + _LAST_ZONE
        placeholder = _placeholders(days, today)
        times = np.where(future | placeholder, np.array("NaT", dtype=clock.dtype), clock)
        too_young = np.zeros(len(clock), dtype=bool)
        if data.outcome_window:
            last_ripe_day = time_before(pd.Timestamp(as_of).to_pydatetime(), data.outcome_window)
            too_young = ~future & (days > np.datetime64(last_ripe_day.date()))
        later = future & (days <= _end_of_sequence(days[future], today))
        return cls(times, future, placeholder, np.isnat(clock), too_young, later)

    @property
    def undated(self) -> np.ndarray:
        return np.asarray(np.isnat(self.times))


def _placeholders(days: np.ndarray, today: np.datetime64) -> np.ndarray:
    """The rows on a few days up to 1970-01-01, each more than ten years before every other row."""
    early = days <= _LATEST_EPOCH
    if len(np.unique(days[early])) > _MOST_PLACEHOLDERS:
        return np.zeros(len(days), dtype=bool)
    return np.asarray(early & (days < np.r_[days[days > _LATEST_EPOCH], today].min() - 10 * _YEAR))


def _end_of_sequence(days: np.ndarray, today: np.datetime64) -> np.datetime64:
    """The last of the future days that follow on from today with no gap of more than a year."""
    ordered = np.r_[today, np.unique(days)]
    return np.datetime64(ordered[np.r_[np.diff(ordered) > _YEAR, True].argmax()])
