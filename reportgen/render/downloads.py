"""A table of the page as a CSV file of numbers: "4.5% (0.9% to 12.5%)" becomes 0.045, 0.009 and 0.125."""

import io
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple
from urllib.parse import quote

from reportgen.render.grid import Cell, Grid
from reportgen.spreadsheet import write_csv
from reportgen.wording import ABSENT

# A code such as 007 is no number.
# Longer runs of digits, or exponents, would overflow. They are codes, such as the hash 12e45678.
_NUMBER = r"[−+-]?(?:0|[1-9]\d{0,2}(?:,\d{3}){1,9}|[1-9]\d{0,29})(?:\.\d+)?(?:e(?:[−-]\d{1,3}|\+?1?\d?\d))?%?"
_ESTIMATE = re.compile(rf"([<>]?)({_NUMBER})(?: \(({_NUMBER}) to ({_NUMBER})\))?(?: (.*))?")
# What the macros `row` and `estimate` leave in a cell: its numbers before they were rounded.
EXACT = re.compile(r"<!--exact ([^>]*)-->")


class _Read(NamedTuple):
    value: float | None = None
    lower: float | None = None
    upper: float | None = None
    note: str | None = None


def csv_uri(table: Grid) -> str:
    columns = [part for of in zip(table.headers, table.columns, strict=True) for part in _split(*of)]
    write_csv(file := io.StringIO(), [name for name, _ in columns], [cells for _, cells in columns])
    return "data:text/csv;charset=utf-8," + quote(file.getvalue(), safe=",", errors="backslashreplace")


def _split(header: Cell, cells: list[Cell]) -> Iterator[tuple[str, list[Any]]]:
    """A column of text as it is, and one of numbers as values, interval ends and any words beside them."""
    read = [_read(cell) for cell in cells]
    has_intervals = any(of.lower is not None for of in read)
    if not any(of.value is not None for of in read) or not (header.is_right_aligned or has_intervals):
        yield header.text, [cell.text for cell in cells]
        return
    yield header.text, [of.value for of in read]
    for part in _Read._fields[1:]:
        if any(getattr(of, part) is not None for of in read):
            yield f"{header.text} ({part})", [getattr(of, part) for of in read]


def _read(cell: Cell) -> _Read:
    found = _ESTIMATE.fullmatch(cell.text)
    if found is None:
        return _Read(note=None if cell.text in ("", ABSENT) else cell.text)
    bound, *shown, note = found.groups()
    marker = EXACT.search(cell.markup)
    exact = [float(text) for text in marker[1].split()] if marker else []
    if bound:
        return _Read(exact[0], note=note) if len(exact) == 1 else _Read(note=cell.text)
    value, lower, upper = (
        _number(text, exact[at : at + 1]) if text else None for at, text in enumerate(shown)
    )
    return _Read(value, lower, upper, note)


def _number(text: str, exact: list[float]) -> float:
    """The number as it is shown; or an `exact` one, if that rounds to it."""
    number = Decimal(text.replace("−", "-").replace(",", "").removesuffix("%"))
    number = number.scaleb(-2) if text.endswith("%") else number
    last_digit = 10.0 ** int(number.as_tuple().exponent)
    value = next((of for of in exact if abs(of - float(number)) <= 0.51 * last_digit), float(number))
    return int(value) if value.is_integer() and abs(value) < 1e15 else value
