"""Numbers, however they are spelled."""

import re
import unicodedata
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.cells import Cells, is_missing_word, is_number
from reportgen.data.dataset import level_name
from reportgen.data.table import RawTable

_PLAIN = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[-+]?inf(inity)?", re.ASCII | re.IGNORECASE)
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other} '’])\d{{3}}(\1\d{{3}})*(\{mark}\d*)?", re.ASCII)
    for mark, other in (".,", ",.")
}
# A number as a spreadsheet's percentage, currency or accounting format shows it.
_DECORATED = re.compile(
    r"(?P<open>\()?(?P<sign>[-+−])?(?P<before>[$€£¥])?\s?(?P<inner>\()?(?P<digits>-?[\d.,]([\d.,'’\s]*\d)?)"
    r"\s?(?P<after>[%$€£¥])?(?(inner)\))(?(open)\))"
)
_INT64_LIMIT = 2**63
_DECORATION = re.compile("[(%$€£¥]")
_UNIT = re.compile("[%$€£¥]")
_INT64_DIGITS = len(str(_INT64_LIMIT))
DECIMAL_COMMA = "A comma was read as the decimal mark"


def _parse(text: str, mark: str) -> int | float | None:
    """The number that a text is where `mark` is the decimal mark, if it is one."""
    if not text.isascii():
        # Only full-width forms and odd spaces: folding everything would turn 10² into 102.
        text = re.sub(r"[\uff01-\uff5e\s]", lambda found: unicodedata.normalize("NFKC", found[0]), text)
        text = text.replace("−", "-")
    if re.fullmatch(r"\d[\d.,]*-", text):
        text = f"-{text[:-1]}"  # as ledgers write it
    if is_decorated(text) and (shown := _DECORATED.fullmatch(text)):
        return _undecorated(shown, mark)
    if grouped := _GROUPED[mark].fullmatch(text):
        text = text.replace(grouped[1], "")
    if mark == ",":
        text = text.replace(".", "?").replace(",", ".")
    if not _PLAIN.fullmatch(text):
        return None
    whole = len(text) <= 20 and text.lstrip("+-").isdigit() and abs(int(text)) < _INT64_LIMIT
    return int(text) if whole else float(text)


def _undecorated(shown: re.Match[str], mark: str) -> int | float | None:
    minus = [shown["open"], shown["inner"], shown["sign"] == "-", shown["digits"][0] == "-"]
    number = _parse(shown["digits"].lstrip("-"), mark)
    if number is None or sum(map(bool, minus)) > 1 or (shown["before"] and shown["after"]):
        return None
    # Dividing by 100 would be off in the last place, which a tree's split can tell.
    number = float(Decimal(repr(number)).scaleb(-2)) if shown["after"] == "%" else number
    return -number if any(minus) else number


def is_decorated(text: str) -> bool:
    return _DECORATION.search(text) is not None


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


def either_reading(column: pd.Series) -> np.ndarray:
    """An untyped column as floats: with a decimal point and, where that may differ, with a decimal comma."""
    if column.dtype.kind in "iuf":
        return np.asarray(column.to_numpy(dtype=float, na_value=np.nan))[:, None]
    codes, distinct = pd.factorize(column.astype(str))
    readings = [*(_readings(text.strip()) for text in distinct), (None, None)]
    return np.array(readings, dtype=float)[codes]


def long_ids(cells: Cells) -> pd.Series:
    """Numbers too long for a float: as whole numbers where they all are such, and else as text."""
    texts = [level_name(value) for value in cells.values]
    digits = [text and re.fullmatch(r"(-?\d{1,19})(\.0*)?", text) for text in texts]
    whole = [int(found[1]) if found else None for found in digits]
    present = (number for number, text in zip(whole, texts, strict=True) if text is not None)
    if all(number is not None and abs(number) < _INT64_LIMIT for number in present):
        return cells.spread(pd.Series(whole, dtype="Int64"))
    return cells.spread(texts)


def has_leading_zero(value: Any) -> bool:
    return isinstance(value, str) and value.isdigit() and len(value) > 1 and value[0] == "0"


def as_numbers(cells: Cells) -> pd.Series:
    """Whole numbers where every cell is written as one; else floats, with NaN for missing."""
    cells.blank(is_missing_word)
    readings = [_readings(value) for value in cells.values]
    for place, value in enumerate(cells.values):
        if value is not None and readings[place] == (None, None):
            more = " If the model takes this column as text, list the column in data.categorical."
            raise cells.unreadable(place, "is not a number", more)
    _check_units(cells, readings)
    mark = _decimal_mark(cells, readings)
    numbers = [reading[mark == ","] for reading in readings]
    for place, value in enumerate(cells.values):
        if value is not None and numbers[place] is None:
            raise cells.error(
                place, f'is not a number where the decimal mark is "{mark}". Check {cells.table.key}.decimal.'
            )
    _note_spelling(cells, mark)
    return cells.spread(numbers)


def _check_units(cells: Cells, readings: list[tuple[Any, Any]]) -> None:
    """Beside 5%, a bare 7 may be 7% or 700%; and dollars do not add up with euros."""
    units = {
        p: found[0] for p, v in enumerate(cells.values) if isinstance(v, str) and (found := _UNIT.search(v))
    }
    if not units:
        return
    place, unit = next(iter(units.items()))
    bare = any(p not in units and any(reading) for p, reading in enumerate(readings))
    if set(units.values()) != {unit} or (unit == "%" and bare):
        raise cells.error(place, f"has the sign {unit}, and other numbers do not. Write them all one way.")
    cells.note(
        "Percentages were divided by 100" if unit == "%" else "Currency signs were ignored", list(units)
    )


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


def _marks_in_table(table: RawTable) -> list[str]:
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
        cells.table.decimal_commas.add(cells.header)
        cells.note(DECIMAL_COMMA, [p for p, text in texts.items() if "," in text])
    cells.note("Numbers in brackets were read as negative", [p for p, text in texts.items() if "(" in text])
    wide = [p for p, text in texts.items() if not text.isascii() and re.search("[\uff01-\uff5e]", text)]
    cells.note("Full-width digits were read as ordinary ones", wide)
    cells.note("Codes with leading zeros were read as numbers", cells.where(has_leading_zero))
