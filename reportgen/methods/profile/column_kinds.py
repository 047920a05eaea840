"""What a column plainly is, by its name and values: an identifier, or a sensitive attribute of a person."""

import re

import numpy as np

from reportgen.stats.bands import name_words
from reportgen.stats.coding import Coded
from reportgen.stats.date_columns import holds_dates

_ID_WORDS = {"id", "uuid", "key", "index", "idx", "no", "number", "unnamed", "row", "serial"}
_TIME_WORD = re.compile(r"(day|date|time|timestamp|epoch|hour|week|month|quarter|year|period|trend)s?")
_CALENDAR_WORDS = {"year", "yr", "quarter", "season", "month", "mnth", "week", "day", "date", "hour", "hr"}
_CALENDAR_WORDS |= {
    "weekday",
    "weekend",
    "workingday",
    "dayofweek",
    "dow",
    "holiday",
    "of",
    "is",
    "sin",
    "cos",
}

# Measurements that should have given this many equal pairs, and gave none, were handed out one by one.
_EXPECTED_COINCIDENCES = 12


def like_an_id(column: Coded) -> bool:
    """Nearly every row has its own value, and that is a text or a serial number, but no date."""
    rows, words = len(column.codes), name_words(column.feature.name)
    if rows < 30 or column.present < 0.98 * rows or holds_dates(column):
        return False
    if not column.feature.is_numeric:
        return True
    if not column.finite.all() or (column.numbers % 1).any():
        return False
    if any(map(_TIME_WORD.fullmatch, words)) and "id" not in words:
        return False
    span = np.ptp(column.numbers)
    never_equal = column.present == rows and rows**2 / (2 * span) >= _EXPECTED_COINCIDENCES
    counts_up = (np.diff(column.codes) > 0).all() or span < 1.1 * rows
    return bool(never_equal or counts_up or _ID_WORDS & set(words))


def is_part_of_a_date(name: str) -> bool:
    """Whether a column is named like the month or the weekday, which one night's rows may well share."""
    words = name_words(name)
    return bool(words) and set(words) <= _CALENDAR_WORDS
