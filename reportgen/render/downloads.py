"""A `Table` as columns of plain values, for CSV files and the workbook. Nothing is rounded or rescaled."""

import io
from collections.abc import Iterator
from typing import Any
from urllib.parse import quote

from reportgen.contract.number_format import NumberFormat
from reportgen.contract.table import Cell, Column, Table
from reportgen.spreadsheet import write_csv

_UNITS = {"percent": "fraction", "points": "difference of fractions"}


def csv_uri(table: Table) -> str:
    """The byte-order mark tells Excel that the file is UTF-8."""
    columns = plain_columns(table)
    write_csv(file := io.StringIO(), [name for name, _ in columns], [cells for _, cells in columns])
    return "data:text/csv;charset=utf-8," + quote(
        "\ufeff" + file.getvalue(), safe=",", errors="backslashreplace"
    )


def plain_columns(table: Table) -> list[tuple[str, list[Any]]]:
    """A column of numbers is followed by the ends of its intervals, and by any units and words of its own."""
    return [
        part
        for position, column in enumerate(table.columns)
        for part in _split(column, [row.cells[position] for row in table.rows], table.is_numeric(position))
    ]


def _split(column: Column, cells: list[Cell], is_numeric: bool) -> Iterator[tuple[str, list[Any]]]:
    if not is_numeric:
        texts, notes = zip(*map(_text_and_note, cells), strict=True) if cells else ((), ())
        yield column.heading, list(texts)
        if any(notes):
            yield f"{column.title} (note)", list(notes)
        return
    units = [
        _unit(cell.format or column.format) if _part(cell, "value") is not None else None for cell in cells
    ]
    is_mixed = len(set(units) - {None}) > 1
    unit = ", ".join(filter(None, [column.unit, "" if is_mixed else _unit(column.format)]))
    yield f"{column.title} ({unit})" if unit else column.title, [_part(cell, "value") for cell in cells]
    beside: dict[str, list[Any]] = {
        "lower": [_part(cell, "lower") for cell in cells],
        "upper": [_part(cell, "upper") for cell in cells],
        "unit": [unit or None for unit in units] if is_mixed or not _unit(column.format) else [],
        "note": [cell.text or None for cell in cells],
    }
    for name, values in beside.items():
        if any(value is not None for value in values):
            yield f"{column.title} ({name})", values


def _text_and_note(cell: Cell) -> tuple[str, str]:
    """A name, apart from any muted words and badges that follow it."""
    if cell.words[1:] and all(part.is_badge or part.style == "muted" for part in cell.words[1:]):
        return cell.words[0].text, Cell(words=cell.words[1:]).text
    return cell.text, ""


def _unit(style: NumberFormat) -> str:
    return _UNITS.get(style.kind, "")


def _part(cell: Cell, name: str) -> float | None:
    number = getattr(cell.number, name, None)
    return int(number) if number is not None and number.is_integer() and abs(number) < 1e15 else number
