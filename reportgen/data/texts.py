"""Texts, as the levels that the model knows them by."""

import re
from collections.abc import Sequence
from typing import Any

import pandas as pd

from reportgen.data.cells import SHEET_ERROR, SHEET_ERRORS, Cells, is_missing_word
from reportgen.data.dataset import level_name
from reportgen.data.dates import as_dates, is_iso, looks_like_date
from reportgen.data.expectations import ExpectedColumn
from reportgen.data.numbers import looks_numeric
from reportgen.data.table import trimmed


def as_text(cells: Cells, expected: ExpectedColumn, coded: bool) -> pd.Series:
    if expected.levels:
        return _as_levels(cells, expected)
    if not coded and (expected.kind is None or expected.iso_dates) and _holds_respelled_dates(cells):
        return cells.spread([level_name(day) for day in as_dates(cells)])
    cells.blank(SHEET_ERRORS.__contains__, SHEET_ERROR)
    cells.note("Words that may mean “no value” were kept as categories", cells.where(is_missing_word))
    cells.note("Values not stored as text were read as text", cells.where(lambda v: not isinstance(v, str)))
    return _spread(cells, [level_name(value) for value in cells.values])


def _holds_respelled_dates(cells: Cells) -> bool:
    meant = cells.meant
    return all(map(looks_like_date, meant)) and not all(map(is_iso, meant))


def _as_levels(cells: Cells, expected: ExpectedColumn) -> pd.Series:
    """Each cell as the level that the model knows it by. A level that it never saw stays as it is."""
    levels = expected.levels or ()
    exact = {level_name(level): level for level in levels}
    known = {trimmed(str(name)): level for name, level in exact.items()}
    if expected.saw_missing is not False:
        cells.blank(lambda value: is_missing_word(value) and value not in known)
    if errors := cells.where(lambda value: value in SHEET_ERRORS and value not in known):
        raise cells.unreadable(errors[0], "is a spreadsheet's error value")
    names = [level_name(value) for value in cells.values]
    serial_numbers = any(map(looks_numeric, cells.meant))
    if all(map(is_iso, known)) and (serial_numbers or _holds_respelled_dates(cells)):
        names = [level_name(day) for day in as_dates(cells)]
    respellings = _by_unique_key(levels)
    respelled = [
        p
        for p, name in enumerate(names)
        if name and name not in known and spreadsheet_key(name) in respellings
    ]
    cells.note("Values were matched to the model's own spelling of their category", respelled)
    values = [
        known.get(name, respellings.get(spreadsheet_key(name), name)) if name else None for name in names
    ]
    for place, original in enumerate(cells.originals):
        if original in exact and original is not None and (cells.values[place] or not original.strip()):
            values[place] = exact[original]
    return _spread(cells, values)


def _spread(cells: Cells, values: list[Any]) -> pd.Series:
    # A column with no value at all would otherwise be one of floats, which an encoder of texts refuses.
    column = cells.spread(values)
    return column.astype(object) if column.dtype.kind == "f" else column


def spreadsheet_key(name: str) -> str:
    """What survives a spreadsheet, which saves 007 as 7, 7.0 as 7, and true as TRUE."""
    name = re.sub(r"\s", " ", name)  # text copied from a web page has no-break spaces
    whole = re.fullmatch(r"0*(\d+)(\.0+)?", name)
    return whole[1] if whole else name.lower() if name.lower() in ("true", "false") else name


def _by_unique_key(levels: Sequence[Any]) -> dict[str, Any]:
    keys = pd.Series([spreadsheet_key(trimmed(str(level_name(level)))) for level in levels])
    return {key: levels[place] for place, key in keys.drop_duplicates(keep=False).items()}
