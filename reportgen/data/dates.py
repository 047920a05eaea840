"""Dates, however they are spelled."""

import re
import warnings
from datetime import date
from typing import Any

import pandas as pd
from pandas.tseries.api import guess_datetime_format

from reportgen.data.cells import Cells, is_missing_word
from reportgen.data.dataset import level_name

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d.*)?")
_OFFSET = re.compile(r":\d\d(?:\.\d+)? ?([-+])(\d\d):?(\d\d)?$")
# A spreadsheet's day numbers for 1982 to 2064. Days since 1960 or 1970, as others count, stay below these.
_SERIALS = (30_000, 60_000)
# Those for its first days and for 9999-12-31, and one in 2261, the last year that nanoseconds reach.
_PLACEHOLDER_SERIALS, _LAST_SERIAL = (0, 1, 2, 2_958_465), 132_000
# The seconds from 1970 to 1979 and to 2128, between which the typical Unix time must lie.
_UNIX_SECONDS = (3e8, 5e9)
# Those to 1678 and 2261. Anything beyond them is a placeholder.
_UNIX_LIMITS = (-9.2e9, 9.2e9)
_PER_SECOND = {"seconds": 1, "milliseconds": 10**3, "microseconds": 10**6, "nanoseconds": 10**9}
# A date written as digits alone: 202401, 20240131 or 202401311230.
DATE_NUMBER = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])([0-2]\d|3[01])?(\d{2,6})?")
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4}"
    r"|\d\d?[- ][A-Za-z]{3,9}[- ]\d{4}|[A-Za-z]{3,9} \d\d?, \d{4})"
    r"([T ]\d\d?:\d\d.*)?"
)


def is_iso(value: Any) -> bool:
    return isinstance(value, str) and _ISO.fullmatch(value) is not None


def looks_like_date(value: Any) -> bool:
    return isinstance(value, date) or (isinstance(value, str) and _DATE.fullmatch(value) is not None)


def unix_unit(texts: pd.Series) -> str | None:
    """The unit in which these distinct values are Unix times, such as "seconds", if they can be."""
    numbers = pd.to_numeric(texts, errors="coerce")
    if numbers.empty or numbers.isna().any() or all(map(DATE_NUMBER.fullmatch, texts)):
        return None
    # 0 and -1 stand for "unknown", and say nothing of the unit.
    typical, (low, high) = numbers[numbers > 0].quantile(interpolation="lower"), _UNIX_SECONDS
    return next((unit for unit, size in _PER_SECOND.items() if low <= typical / size <= high), None)


def utc_offset(value: Any) -> int:
    """The minutes by which a time's clock is ahead of UTC."""
    found = _OFFSET.search(str(value))
    return int(f"{found[1]}{60 * int(found[2]) + int(found[3] or 0)}") if found else 0


def as_dates(cells: Cells, *, are_timestamps: bool = False) -> pd.Series:
    """The date of each distinct value, with NaT for missing.

    If they `are_timestamps`, and no model's input, a Unix time is marked as UTC, and a placeholder among a
    spreadsheet's day numbers is moved to the nearest date that can be held.
    """
    cells.blank(is_missing_word)
    texts = pd.Series([level_name(value) for value in cells.values], dtype=object)
    # Real dates read as ISO text, so only the others are in doubt.
    iso = texts.map(is_iso).astype(bool)
    spelled = texts.mask(iso).dropna()
    if not iso.any() and not cells.table.options.date_format and (unit := unix_unit(spelled)):
        cells.note(f"Numbers were read as Unix times in {unit}", list(spelled.index))
        seconds = pd.to_numeric(texts) / _PER_SECOND[unit]
        times = pd.to_datetime(seconds.clip(*_UNIX_LIMITS), unit="s").dt.round("us")
        return times.dt.tz_localize("UTC" if are_timestamps else None)
    if len(spelled):
        texts[spelled.index] = [level_name(day) for day in _spelled_dates(spelled, cells, are_timestamps)]
        cells.note("Dates in a format other than year-month-day were converted", list(spelled.index))
    dates = _parse(texts, "ISO8601")
    if (invalid := dates.isna() & texts.notna()).any():
        raise cells.unreadable(int(invalid.idxmax()), "is not a date")
    cells.note("Times with an offset were converted to UTC", cells.where(utc_offset))
    return dates


def _spelled_dates(texts: pd.Series, cells: Cells, are_timestamps: bool) -> pd.Series:
    key, given = f"{cells.table.key}.date_format", cells.table.options.date_format
    serials = pd.to_numeric(texts.str.replace(",", "."), errors="coerce")
    real = serials[~serials.isin(_PLACEHOLDER_SERIALS)] if are_timestamps else serials
    if not given and (real > 60).all() and _SERIALS[0] <= real.max() <= _SERIALS[1]:
        return pd.to_datetime(serials.clip(upper=_LAST_SERIAL), unit="D", origin="1899-12-30").dt.round("s")
    try:
        readings = {pattern: _parse(texts, pattern) for pattern in ([given] if given else _patterns(texts))}
    except (ValueError, re.error) as error:
        raise cells.table.error(f"cannot be read with this {key}: {error}.") from None
    complete = {pattern: dates for pattern, dates in readings.items() if dates.notna().all()}
    if not complete:
        nearest = min((dates.isna() for dates in readings.values()), key=sum, default=texts.notna())
        raise cells.error(
            int(nearest.idxmax()),
            f'cannot be read as a date. Correct it, or set {key} to a pattern such as "%d/%m/%y" or '
            '"%m/%d/%y". If it is a spreadsheet\'s serial number, format the column as dates and save it '
            "again.",
        )
    (pattern, dates), *rivals = complete.items()
    for rival, others in rivals:
        if (differ := dates != others).any():
            problem = f'can be read day first or month first. Set {key} to "{pattern}" or "{rival}".'
            raise cells.error(int(differ.idxmax()), problem)
    return dates


def _patterns(texts: pd.Series) -> list[str]:
    """The ways to read the first text. A year that comes first is always followed by the month."""
    # May is its own abbreviation, so another month shows better how months are written.
    first = next((text for text in texts if "may" not in text.lower()), texts.iloc[0])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)
        guesses = [guess_datetime_format(first, dayfirst=day) for day in (not first[:4].isdigit(), False)]
    return list(
        dict.fromkeys(guess for guess in guesses if guess and "%m" in guess.lower().replace("%b", "%m"))
    )


def _parse(texts: pd.Series, pattern: str) -> pd.Series:
    # Offsets differ between summer and winter, and one column has one time zone.
    zoned = texts.str.contains(r":\d\d(?:\.\d+)? ?(?:Z|UTC|[-+]\d\d(?::?\d\d)?)$", na=False).any()
    return pd.to_datetime(texts, format=pattern, errors="coerce", utc=bool(zoned))
