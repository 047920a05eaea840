"""A last row that adds up the rows above it."""

import re

import numpy as np
import pandas as pd

from reportgen.data.numbers import either_reading
from reportgen.data.table import RawTable

_LABEL = re.compile(r"(grand )?(totals?|sum):?", re.IGNORECASE)
# With fewer rows than this, one column's last number may be the sum of the others by chance.
_MANY_ROWS = 20


def drop_totals_row(table: RawTable) -> None:
    if len(table) < 2 or not _ends_with_totals(table):
        return
    last = len(table) - 1
    table.tidying.note(f"Row {table.row_number(last)}, the last, holds totals and was left out.")
    table.columns = {name: column.iloc[:last] for name, column in table.columns.items()}
    table.row_numbers = None if table.row_numbers is None else table.row_numbers[:last]


def _ends_with_totals(table: RawTable) -> bool:
    last = [column.iloc[-1] for column in table.columns.values()]
    filled = [str(cell).strip() for cell in last if pd.isna(cell) is not True and str(cell).strip()]
    labelled = _LABEL.fullmatch(str(table.last_label).strip()) is not None or any(
        _LABEL.fullmatch(str(cell).strip()) and (column == cell).sum() == 1
        for cell, column in zip(last, table.columns.values(), strict=True)
    )
    found: list[str] = []
    # Columns that are numbers already come first, and usually settle it before any text is parsed.
    for column in sorted(table.columns.values(), key=lambda column: column.dtype.kind not in "iuf"):
        found += filter(None, [_relation(column)])
        if found.count("other") > len(last) / 2:
            return False
    sums, others = found.count("sum"), found.count("other")
    if not found:
        # Its numbers stand in columns that were not read.
        return labelled and len(last) > 1 and all(map(_LABEL.fullmatch, filled))
    if others:
        return sums >= max(2 - labelled, others)
    hinted = labelled or len(filled) < len(last)
    return labelled or (sums > 0 and (hinted or sums > 1 or len(table) > _MANY_ROWS))


def _relation(column: pd.Series) -> str | None:
    """What a column's last number is to those above it. None where it is no number.

    A "sum" is unlike any single row. A "summary" is a mean, or a sum that could also be a row's own value.
    """
    if np.isnan(either_reading(column.tail(1))).all():
        return None
    relation = "other"
    for numbers in either_reading(column).T:
        last, above = numbers[-1], numbers[:-1][np.isfinite(numbers[:-1])]
        if not len(above) or not np.isfinite(last):
            continue
        with np.errstate(over="ignore", invalid="ignore"):
            # A sheet adds the numbers up before it rounds them for display.
            slack = 1e-3 * abs(last) + 1e-2 * np.linalg.norm(above) * (above % 1).any()
            is_sum, is_mean = abs(last - above.sum()) <= slack, abs(last - above.mean()) <= 2e-3 * abs(last)
        if is_sum and np.count_nonzero(above) > 2 and not above.min() - slack <= last <= above.max() + slack:
            return "sum"
        relation = "summary" if is_sum or is_mean else relation
    return relation
