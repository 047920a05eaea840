"""Typing one column: as the model expects it or, where the model does not say, as its values show."""

import re
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.casting import cast
from reportgen.data.cells import EXACT_FLOATS, LISTED_AS_MISSING, Cells, is_missing_word
from reportgen.data.dataset import level_name
from reportgen.data.dates import as_dates, looks_like_date
from reportgen.data.expectations import ExpectedColumn, Kind
from reportgen.data.numbers import as_numbers, has_leading_zero, is_decorated, long_ids, looks_numeric
from reportgen.data.table import RawTable
from reportgen.data.texts import as_text

_TRUTHS = {"true": True, "false": False}
_YES_OR_NO = _TRUTHS | {"1": True, "0": False, "1.0": True, "0.0": False}
_YES_OR_NO |= {"yes": True, "no": False, "y": True, "n": False, "t": True, "f": False}
# In a column that is numbers but for this share of its cells, those cells are taken for mistakes.
STRAY_SHARE = 0.1
# Intervals take the fourth power of an error, which must stay finite.
LARGEST_NUMBER = 1e75


def typed_column(
    table: RawTable, header: str, expected: ExpectedColumn, *, coded: bool = False, exact: bool = False
) -> pd.Series:
    """A column in the type that the model was fitted on.

    In a `coded` one, 007 is not a number. An `exact` one keeps every digit of a long whole number.
    """
    stored, missing = table.columns[header], table.listed_as_missing(header)
    kind = expected.kind
    if kind is None and expected.levels:
        kind = ExpectedColumn.with_levels(header, expected.levels).kind or "text"
    if kind in (None, "number") and stored.dtype.kind in "iuf":
        column = _plain_dtype(stored, exact)
    elif (stored.dtype.kind, kind) in (("M", None), ("M", "date"), ("m", None)):
        column = stored
    elif not expected.levels and is_declared(table, header, kind):
        listed = [value for value in stored.dropna().unique() if level_name(value) in missing]
        column = _without(stored, listed, table, header)
    else:
        cells = Cells(table, header)
        column = _convert(cells, kind or _infer_kind(cells, coded), expected, coded)
        if exact and column.dtype.kind == "f" and (column.abs() >= EXACT_FLOATS).any():
            column = long_ids(cells)
    if column.dtype.kind in "iuf":
        # A code such as -999 is matched as a number, so that -999.0 is missing too.
        codes = pd.to_numeric(pd.Series(missing, dtype=object), errors="coerce").dropna().tolist()
        column = _without(column, codes, table, header)
    if column.dtype.kind == "f":
        numbers = column.to_numpy(dtype=float, na_value=0)
        refuse_numbers(
            np.isfinite(numbers) & (np.abs(numbers) > LARGEST_NUMBER),
            "too large to compute with",
            table,
            header,
        )
    return cast(column, expected, table, header)


def refuse_numbers(unusable: np.ndarray, fault: str, table: RawTable, header: str) -> None:
    """Name the first of these rows, if there is any, with what is wrong with its number."""
    if unusable.any():
        advice = f"Correct it or, if it marks a missing value, {table.missing_advice(header)}."
        raise table.cell_error(header, int(unusable.argmax()), f"the number is {fault}. {advice}")


def is_declared(table: RawTable, header: str, kind: Kind | None) -> bool:
    """Whether a source with types of its own holds just what the model wants, as far as the model says."""
    stored = table.columns[header]
    if table.facts["format"] not in ("DataFrame", "Parquet", "Feather"):
        return False
    if kind is None and stored.dtype in ("category", "boolean"):
        return True
    return kind in (None, "text") and pd.api.types.infer_dtype(stored) == "string"


def _plain_dtype(column: pd.Series, exact: bool) -> pd.Series:
    if exact and isinstance(column.dtype, pd.ArrowDtype) and column.dtype.kind in "iu":
        return pd.Series(column.tolist(), dtype="Int64" if column.dtype.kind == "i" else "UInt64")
    if isinstance(column.dtype, pd.ArrowDtype | pd.SparseDtype):
        return pd.Series(column.to_numpy(dtype=float, na_value=np.nan) if column.hasnans else column.tolist())
    return column


def _without(column: pd.Series, listed: list[Any], table: RawTable, header: str) -> pd.Series:
    """A column that already has its type, less the values that `data.missing` lists."""
    blanked = column.isin(listed)
    if not blanked.any():
        return column
    table.tidying.change(LISTED_AS_MISSING, header, int(blanked.sum()), level_name(column[blanked].iloc[0]))
    return column.cat.remove_categories(listed) if column.dtype == "category" else column.mask(blanked)


def _infer_kind(cells: Cells, coded: bool) -> Kind:
    meant = cells.meant
    if not meant:
        return "number"
    if _are_truths(meant):
        return "boolean"
    if all(not isinstance(value, str) and looks_like_date(value) for value in meant):
        return "date"
    if all(isinstance(value, timedelta) for value in meant):
        return "duration"
    if coded or (cells.table.facts["format"] != "CSV" and _spelling_matters(meant)):
        return "number" if all(map(looks_numeric, meant)) and not _spelling_matters(meant) else "text"
    strays = cells.where(lambda value: not is_missing_word(value) and not looks_numeric(value))
    # A few distinct values, such as 1, 2 and 3+, are levels. Many, or decimals, are measurements.
    measured = len(meant) - len(strays) > 20 or any(_has_decimals(value) for value in meant)
    mistakes = measured and cells.count(strays) <= max(STRAY_SHARE * len(cells.codes), 1)
    return "number" if not strays or mistakes else "text"


def _are_truths(values: list[Any]) -> bool:
    return bool(values) and all(str(value).lower() in _TRUTHS for value in values)


def _spelling_matters(values: list[Any]) -> bool:
    """Whether reading codes as numbers would lose something: the zeros of 007, a long id's digits, a %."""
    texts = [value for value in values if isinstance(value, str)]
    return any(has_leading_zero(text) or _is_long(text) or is_decorated(text) for text in texts)


def _is_long(text: str) -> bool:
    """Whether it has more digits than a number keeps. A float that was written in full loses none."""
    return len(text) > 18 and not (re.fullmatch(r"-?\d+\.\d+(e-\d+)?", text) and repr(float(text)) == text)


def _has_decimals(value: Any) -> bool:
    return looks_numeric(value) and re.search(r"[.,]\d", str(level_name(value))) is not None


def _convert(cells: Cells, kind: Kind, expected: ExpectedColumn, coded: bool) -> pd.Series:
    if kind == "date":
        return cells.spread(as_dates(cells))
    if kind == "duration":
        cells.blank(is_missing_word)
        return cells.spread(pd.to_timedelta(pd.Series(cells.values, dtype=object)))
    if kind == "text":
        return as_text(cells, expected, coded)
    if kind == "boolean" or (not expected.levels and _are_truths(cells.meant)):
        return _as_booleans(cells)
    if flags := cells.where(lambda value: str(value).lower() in _TRUTHS):
        cells.note("True and false were read as 1 and 0", flags)
        for place in flags:
            cells.values[place] = int(_TRUTHS[str(cells.values[place]).lower()])
    return as_numbers(cells)


def _as_booleans(cells: Cells) -> pd.Series:
    cells.blank(is_missing_word)
    if others := cells.where(lambda value: str(value).lower() not in _YES_OR_NO):
        raise cells.unreadable(others[0], "is neither true nor false")
    respelled = cells.where(lambda value: str(value).lower() not in _TRUTHS)
    cells.note("Other spellings of true and false were read as such", respelled)
    return cells.spread([None if value is None else _YES_OR_NO[str(value).lower()] for value in cells.values])
