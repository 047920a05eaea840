"""Recognising a column of dates that is stored as numbers or text."""

import re

from reportgen.data.dates import DATE_NUMBER
from reportgen.stats.coding import Coded

_DATE_TEXT = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?\b|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{2,4}\b")


def holds_dates(column: Coded) -> bool:
    """Whether the values are dates, by their type or by how a sample of them is written."""
    if column.values.dtype.kind == "M":
        return True
    tried = column.values.iloc[: column.present : max(column.present // 100, 1)]
    if column.feature.is_numeric:
        return all(DATE_NUMBER.fullmatch(f"{value:.0f}") for value in tried)
    return all(_DATE_TEXT.match(str(value)) for value in tried)
