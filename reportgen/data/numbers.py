"""Numbers, however they are spelled."""

import re
import unicodedata
from typing import Any

import pandas as pd

from reportgen.data.cells import Cells, is_missing_word, is_number
from reportgen.data.table import Table

_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?inf(inity)?", re.ASCII | re.IGNORECASE)
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other} '’])\d{{3}}(\1\d{{3}})*(\{mark}\d*)?", re.ASCII)
    for mark, other in (".,", ",.")
}
_INT64_LIMIT = 2**63
_INT64_DIGITS = len(str(_INT64_LIMIT))
DECIMAL_COMMA = "A comma was read as the decimal mark"


def _parse(text: str, mark: str) -> int | float | None:
    """The number that a text is where `mark` is the decimal mark, if it is one."""
    if not text.isascii():
        # Only full-width forms and odd spaces: folding everything would turn 10² into 102.
        text = re.sub(r"[\uff01-\uff5e\s]", lambda m: unicodedata.normalize("NFKC", m[0]), text).replace(
            "−", "-"
        )
    if grouped := _GROUPED[mark].fullmatch(text):
        text = text.replace(grouped[1], "")
    if mark == ",":
        text = text.replace(".", "?").replace(",", ".")
    if not _PLAIN.fullmatch(text):
        return None
    whole = len(text) <= 20 and text.lstrip("+-").isdigit() and abs(int(text)) < _INT64_LIMIT
    return int(text) if whole else float(text)


def _readings(value: Any) -> tuple[Any, Any]:
    """A value as a number with a decimal point, and with a decimal comma; None where it is not one."""
    if not isinstance(value, str):
        return (value, value) if is_number(value) else (None, None)
    if len(value) < _INT64_DIGITS and value.isascii() and value.isdigit():
        return int(value), int(value)
    with_point = _parse(value, ".")
    return with_point, _parse(value, ",") if "," in value or "." in value else with_point


def looks_numeric(value: Any) -> bool:
    return _readings(value) != (None, None)


def has_leading_zero(value: Any) -> bool:
    return isinstance(value, str) and value.isdigit() and len(value) > 1 and value[0] == "0"


def as_numbers(cells: Cells) -> pd.Series:
    """Whole numbers where every cell is written as one; else floats, with NaN for missing."""
    cells.blank(is_missing_word)
    readings = [_readings(value) for value in cells.values]
    for place, value in enumerate(cells.values):
        if value is not None and readings[place] == (None, None):
            raise cells.error(
                place,
                "is not a number. Mend the cell, or list its text in data.missing if it means that there is "
                "no value. If the model takes this column as text, list the column in data.categorical.",
            )
    mark = _decimal_mark(cells, readings)
    numbers = [reading[mark == ","] for reading in readings]
    for place, value in enumerate(cells.values):
        if value is not None and numbers[place] is None:
            raise cells.error(
                place, f'is not a number where the decimal mark is "{mark}". Check {cells.table.key}.decimal.'
            )
    _note_spelling(cells, mark)
    return cells.spread(numbers)


def _decimal_mark(cells: Cells, readings: list[tuple[Any, Any]]) -> str:
    table = cells.table
    if table.options.decimal:
        return table.options.decimal
    if shown := _marks_shown(readings):
        return shown[0]
    doubtful = next((place for place, (point, comma) in enumerate(readings) if point != comma), None)
    if doubtful is None:
        return "."
    elsewhere = _marks_in_table(table)
    if "." in cells.values[doubtful] and table.usual_decimal == ".":
        # 1.234 is a plain decimal here, unless other columns cast doubt on that.
        if elsewhere != [","]:
            return "."
    elif len(elsewhere) == 1:
        return elsewhere[0]
    raise cells.error(
        doubtful,
        f'can be read as thousands or as decimals. Set {table.key}.decimal to "." or ",", '
        "whichever this file writes before the decimals.",
    )


def _marks_shown(readings: list[tuple[Any, Any]]) -> list[str]:
    """The decimal marks of the values that can be read in one way only, in order of appearance."""
    one_way = ((point, comma) for point, comma in readings if (point is None) != (comma is None))
    return list(dict.fromkeys("," if point is None else "." for point, _ in one_way))


def _marks_in_table(table: Table) -> list[str]:
    """The decimal marks that the top of each column of numbers shows."""
    marks = set(table.decimal_marks)
    for column in table.columns.values():
        texts = {value.strip() for value in column.head(2000) if isinstance(value, str)}
        readings = [_readings(text) for text in texts if text and not is_missing_word(text)]
        if (None, None) not in readings:
            marks.update(_marks_shown(readings))
    return sorted(marks)


def _note_spelling(cells: Cells, mark: str) -> None:
    texts = {place: value for place, value in enumerate(cells.values) if isinstance(value, str)}
    if cells.table.facts["format"] != "CSV":
        cells.note("Numbers stored as text were read as numbers", list(texts))
    grouped = [p for p, text in texts.items() if _GROUPED[mark].fullmatch(re.sub(r"\s", " ", text))]
    cells.note("Separators between thousands were ignored", grouped)
    if mark == ",":
        cells.note(DECIMAL_COMMA, [p for p, text in texts.items() if "," in text])
    wide = [p for p, text in texts.items() if not text.isascii() and re.search("[\uff01-\uff5e]", text)]
    cells.note("Full-width digits were read as ordinary ones", wide)
    cells.note("Codes with leading zeros were read as numbers", cells.where(has_leading_zero))
