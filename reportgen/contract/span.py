"""A length of time as a config writes it, such as `26h`, `7d` or `12 months`."""

import re
from datetime import datetime, timedelta
from typing import Annotated

from pydantic import AfterValidator

from reportgen.contract.section import Name

_FIXED = re.compile(r"(\d{1,6}(?:\.\d+)?) *(min|minutes?|h|hours?|d|days?|w|weeks?)")
_FIXED_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_CALENDAR = re.compile(r"(\d{1,4}) *(mo|months?|y|years?)")
_LONGEST_YEARS = 100


def _parsed(span: str) -> timedelta | int:
    """A fixed length, or else a number of calendar months."""
    if fixed := _FIXED.fullmatch(span):
        length = timedelta(**{_FIXED_UNITS[fixed[2][0]]: float(fixed[1])})
        if length.days <= 366 * _LONGEST_YEARS:
            return length
    elif calendar := _CALENDAR.fullmatch(span):
        months = int(calendar[1]) * (12 if calendar[2][0] == "y" else 1)
        if months <= 12 * _LONGEST_YEARS:
            return months
    raise ValueError("Write a length of time with its unit, such as 90min, 26h, 7d, 6w, 12 months or 2 years")


def _checked(span: str) -> str:
    _parsed(span)
    return span


def _above_zero(span: str) -> str:
    if not _parsed(span):
        raise ValueError("Write a length of time above zero, such as 1d")
    return span


SpanOrZero = Annotated[Name, AfterValidator(_checked)]
Span = Annotated[Name, AfterValidator(_above_zero)]


def time_after(moment: datetime, span: str, times: int = 1) -> datetime:
    """`times` spans after the moment. A month after 31 January is the last day of February."""
    length = _parsed(span)
    if isinstance(length, timedelta):
        return moment + times * length
    import pandas as pd

    return (pd.Timestamp(moment) + pd.DateOffset(months=times * length)).to_pydatetime()


def time_before(moment: datetime, span: str) -> datetime:
    return time_after(moment, span, -1)
