"""CSV and TSV.

The standard library splits the fields, because pandas pads a short row and, when it reads only some columns,
ignores the excess of a long one: either would shift or lose values without a word.
"""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from reportgen.data.formats.grid import Row, find_header, read_grid, top_rows
from reportgen.data.formats.text import count_lines, open_text
from reportgen.data.table import RawTable, trimmed
from reportgen.data.tidying import Tidying
from reportgen.errors import DataError
from reportgen.limits import MAX_CELLS, MAX_HEADER_ROW
from reportgen.wording import quoted

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "vertical bars"}


def read(path: Path, table: RawTable) -> None:
    try:
        _read(path, table, table.options.encoding)
    except UnicodeDecodeError:
        if table.facts["encoding"] != "utf-8" or table.options.encoding:
            raise
        _read(path, table, "windows-1252")
        _confirm_windows_encoding(table)


class _SpaceBeforeQuote(Exception):
    """The file has `a, "b,c"`, which is two fields only to a reader that drops the spaces before each."""


def _read(path: Path, table: RawTable, encoding: str | None, *, skip_spaces: bool = False) -> None:
    with open_text(path, table, encoding) as text:
        top = list(islice(text, (table.options.header_row or 0) + 2 * MAX_HEADER_ROW))
        separator = table.options.separator or max(SEPARATORS, key=lambda s: _separator_score(top, s, table))
        lines = _watched(chain(top, text), table, None if skip_spaces else separator)
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=skip_spaces, strict=True)
        counted = False

        def foresee_size(cells: int) -> None:
            """Counting lines is far quicker than reading them, so a file past the limit is refused early."""
            nonlocal counted
            if not counted and cells > MAX_CELLS // 500:
                counted, per_line = True, cells / reader.line_num
                table.check_size(int(per_line * count_lines(path, most=int(MAX_CELLS / per_line) + 1)))

        try:
            read_grid(top_rows(reader, table), reader, table, text=True, watch=foresee_size)
        except _SpaceBeforeQuote:
            table.tidying, table.decimal_commas = Tidying(table.tidying.quotes_values), set()
            _read(path, table, encoding, skip_spaces=True)
            return
        except csv.Error as error:
            if "field limit" in str(error):
                raise _overlong_field(path, table, encoding, separator) from None
            raise table.error(
                f"has a quotation mark that is misplaced or never closed, at or before line "
                f"{reader.line_num} ({error}). Correct it, or export the file again."
            ) from None
    if separator != ",":
        table.tidying.note(f"The fields are separated by {SEPARATORS.get(separator, quoted(separator))}.")
    # Semicolons are what a spreadsheet writes where the comma is the decimal mark.
    table.usual_decimal = None if separator == ";" else "."


def _separator_score(lines: list[str], separator: str, table: RawTable) -> tuple[int, int, int]:
    """How well a separator does: the wanted names that it finds, and the rows as wide as their header."""
    top: list[Row] = []
    with suppress(csv.Error):
        top.extend(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    position, matches = find_header(top, table)
    width = len(top[position]) if top else 0
    return matches, sum(len(row) == width > 1 for row in top), width


def _watched(lines: Iterable[str], table: RawTable, separator: str | None) -> Iterator[str]:
    """The lines. One with no end is the only sign of a file that is cut short within its last field."""
    line = ""
    for line in lines:
        if separator and ' "' in line and _fields(line, separator, True) != _fields(line, separator, False):
            raise _SpaceBeforeQuote
        yield line
    if line.strip() and not line.endswith(("\n", "\r")):
        table.tidying.note(
            "The file has no final line break. If the export was truncated, its last value may be incomplete."
        )


def _fields(text: str, separator: str, skip_spaces: bool = True) -> list[str]:
    fields = next(csv.reader([text], delimiter=separator, skipinitialspace=skip_spaces), [])
    return [field.strip() for field in fields]


def _overlong_field(path: Path, table: RawTable, encoding: str | None, separator: str) -> DataError:
    """The library does not say where the field is, so the file is read once more, as far as that row."""
    record: list[str] = []

    def kept(lines: Iterable[str]) -> Iterator[str]:
        for line in lines:
            record.append(line)
            yield line

    rows: list[Row] = []
    number, limit, place = 1, csv.field_size_limit(), 0
    with open_text(path, table, encoding) as lines, suppress(csv.Error):
        for row in csv.reader(kept(lines), delimiter=separator, skipinitialspace=True):
            rows += [row] if number <= (table.options.header_row or MAX_HEADER_ROW) else []
            number += 1
            record.clear()
    text = "".join(record)
    with suppress(csv.Error):
        for end in range(limit // 2, len(text), limit // 2):
            place = len(_fields(text[:end], separator)) - 1
    header = rows[find_header(rows, table)[0]] if rows else []
    column = f'"{trimmed(header[place])}"' if place < len(header) else place + 1
    return DataError(
        f"{table.name}, row {number}, column {column}: the field is longer than the limit of {limit:,} "
        "characters. Close its quotation mark if that is open; or export the file without this column."
    )


def _confirm_windows_encoding(table: RawTable) -> None:
    """Any bytes can be read as Windows-1252, so only names and levels that are known show it to be right."""
    levels = table.wanted.levels
    accented = [
        (name, text)
        for name, column in table.columns.items()
        for text in (name, *column.unique())
        if isinstance(text, str) and not trimmed(text).isascii()
    ]
    unknown = [(n, t) for n, t in accented if trimmed(t) not in levels and not table.wanted.names_column(t)]
    western = all(level == level.encode("cp1252", "replace").decode("cp1252") for level in levels)
    if western and any(trimmed(text) in levels for _, text in accented):
        unknown = []
    elif len(unknown) < len(accented):
        # Tábor is the same in Central Europe's code page, and so says nothing of Plzeň.
        unknown = [(n, t) for n, t in unknown if t != t.encode("cp1252").decode("cp1250", "replace")]
    if unknown:
        name, text = unknown[0]
        raise table.cell_error(
            name,
            int((table.columns[name] == text).argmax()),
            f"the file is not UTF-8, and does not say what it is. If {table.shown(text)} looks right "
            f"here, set {table.key}.encoding: windows-1252. If not, name the encoding that it was saved in.",
        )
    table.tidying.note("The file is not UTF-8, and was read as Windows-1252.")
