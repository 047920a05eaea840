"""CSV and TSV.

The standard library splits the fields, because pandas pads a short row and, when it reads only some columns,
ignores the excess of a long one: either would shift or lose values without a word.
"""

import csv
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

from reportgen.data.formats.grid import Row, find_header, read_grid, top_rows
from reportgen.data.formats.text import open_text
from reportgen.data.table import Table, trimmed
from reportgen.limits import MAX_HEADER_ROW
from reportgen.wording import quoted

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "vertical bars"}


def read(path: Path, table: Table) -> None:
    try:
        _read(path, table, table.options.encoding)
    except UnicodeDecodeError:
        if table.facts["encoding"] != "utf-8" or table.options.encoding:
            raise
        _read(path, table, "windows-1252")
        _confirm_windows_encoding(table)


def _read(path: Path, table: Table, encoding: str | None) -> None:
    with open_text(path, table, encoding) as text:
        lines = list(islice(text, (table.options.header_row or 0) + 2 * MAX_HEADER_ROW))
        separator = table.options.separator or max(SEPARATORS, key=lambda s: _fit(lines, s, table))
        rows = _rows(_watched(chain(lines, text), table), separator, table)
        read_grid(top_rows(rows, table), rows, table, text=True)
    if separator != ",":
        table.tidying.note(f"The fields are separated by {SEPARATORS.get(separator, quoted(separator))}.")
    # Semicolons are what a spreadsheet writes where the comma is the decimal mark.
    table.usual_decimal = None if separator == ";" else "."


def _fit(lines: list[str], separator: str, table: Table) -> tuple[int, int, int]:
    """How well a separator does: the wanted names that it finds, and the rows as wide as their header."""
    top: list[Row] = list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    position, matches = find_header(top, table)
    width = len(top[position]) if top else 0
    return matches, sum(len(row) == width > 1 for row in top), width


def _watched(lines: Iterable[str], table: Table) -> Iterator[str]:
    """The lines. One with no end is the only sign of a file that is cut short within its last field."""
    line = ""
    for line in lines:
        yield line
    if line.strip() and not line.endswith(("\n", "\r")):
        table.tidying.note("The last row has no line end. If the export was cut short, so is its last value.")


def _rows(lines: Iterable[str], separator: str, table: Table) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    try:
        yield from reader
    except csv.Error as error:
        raise table.error(
            f"has a quotation mark that is misplaced or never closed, at or before line {reader.line_num} "
            f"({error}). Mend it, or export the file again."
        ) from None


def _confirm_windows_encoding(table: Table) -> None:
    """Any bytes can be read as Windows-1252, so only a name or level that is known shows it to be right."""
    if table.wanted.levels is None:
        return
    accented = [
        (name, text)
        for name, column in table.columns.items()
        for text in (name, *column.unique())
        if isinstance(text, str) and not trimmed(text).isascii()
    ]
    if accented and not any(
        trimmed(t) in table.wanted.levels or table.wanted.names_column(t) for _, t in accented
    ):
        name, text = accented[0]
        raise table.cell_error(
            name,
            int((table.columns[name] == text).argmax()),
            f"the file is not UTF-8, and does not say what it is. If {table.shown(text)} is spelled rightly "
            f"here, set {table.key}.encoding: windows-1252. If not, name the encoding that it was saved in.",
        )
    table.tidying.note("The file is not UTF-8, and was read as Windows-1252.")
