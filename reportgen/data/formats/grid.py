"""Finding the table among rows of cells, as a text file or a sheet holds them."""

import re
from array import array
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from statistics import median_low
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.formats.pieces import joined, packed
from reportgen.data.table import ColumnSelection, RawTable, header_names, is_unnamed
from reportgen.limits import MAX_HEADER_ROW
from reportgen.wording import plural

Row = Sequence[Any]

CELLS_AT_ONCE = 200_000
_SEPARATORS = ",;|"
_ROW_COUNT = re.compile(r"\(\d+ rows?( affected)?\)")


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def top_rows(rows: Iterator[Row], table: RawTable) -> list[Row]:
    """As many rows as it takes to find the header and to see the shape of those below it."""
    return list(islice(rows, (table.options.header_row or MAX_HEADER_ROW) + MAX_HEADER_ROW))


def find_header(top: list[Row], table: RawTable) -> tuple[int, int]:
    """The header's position among the top rows, and how many of the wanted names it has.

    It is the first row with the most of those names, and, among equals, as wide as the table.
    """
    if not top:
        return 0, 0
    extents = [
        max((place + 1 for place, cell in enumerate(row) if not is_blank(cell)), default=0) for row in top
    ]
    usual = median_low([extent for extent in extents if extent] or [0])
    given = table.options.header_row
    candidates = [min(given, len(top)) - 1] if given else range(min(len(top), MAX_HEADER_ROW))
    matches = {position: _matches(top[position], table.wanted) for position in candidates}
    best = max(candidates, key=lambda position: (matches[position], extents[position] >= usual))
    return best, matches[best]


def _matches(row: Row, wanted: ColumnSelection) -> int:
    return len({name for name in header_names(row) if wanted.names_column(name) and not is_unnamed(name)})


def read_grid(
    top: list[Row],
    rest: Iterator[Row],
    table: RawTable,
    *,
    text: bool,
    watch: Callable[[int], None] | None = None,
) -> None:
    """Fill `table`. In a `text` file every cell is a string and every row has all its fields.

    `watch` is told how many cells have been read, after each batch.
    """
    if all(is_blank(cell) for row in top for cell in row):
        raise table.error("is empty. Export it again.")
    start, _ = find_header(top, table)
    if any(not is_blank(cell) for row in top[:start] for cell in row):
        table.tidying.note(f"The column names are in row {start + 1}; the lines above them were skipped.")
    table.spaced = text and len(top[start]) > 1 and all(cell.startswith(" ") for cell in top[start][1:])
    header = header_names([cell.lstrip(" ") for cell in top[start]] if text else top[start])
    chosen = table.choose(header)
    body = _Body(table, top[start], text)
    rows = body.rows(chain(top[start + 1 :], rest), start + 2)
    pieces: dict[str, list[pd.Series]] = {name: [] for name in chosen}
    for cells in _batches(rows, len(header)) if chosen else ():
        table.check_size(len(body.numbers) * len(chosen))
        if watch:
            watch(len(body.numbers) * len(chosen))
        table.last_label = None if header[0] in chosen else cells[-1, 0]
        for name, place in chosen.items():
            column = cells[:, place]
            # A column that repeats another's name is read in the same way, and adds nothing to the notes.
            noting = table if name == header[place] else table.unrecorded()
            piece = packed(column, header[place], noting) if text else pd.Series(column.copy(), dtype=object)
            pieces[name].append(piece)
    table.columns = {name: joined(pieces.pop(name)) for name in chosen}
    table.row_numbers = body.numbers


def _batches(rows: Iterator[Row], width: int) -> Iterator[np.ndarray]:
    # Flattened at once: lists kept alive set the garbage collector going, which doubles the time.
    while cells := list(chain.from_iterable(islice(rows, CELLS_AT_ONCE // width + 1))):
        yield np.fromiter(cells, dtype=object, count=len(cells)).reshape(-1, width)


class _Body:
    """The rows below the header that hold data."""

    def __init__(self, table: RawTable, header: Row, text: bool) -> None:
        self.table, self.header, self.text = table, list(header), text
        self.named = max((place + 1 for place, cell in enumerate(header) if not is_blank(cell)), default=0)
        self.numbers = array("q")
        self.skipped: Counter[str] = Counter()

    def rows(self, below: Iterator[Row], first_number: int) -> Iterator[Row]:
        """Each as wide as the header."""
        width, next_number = len(self.header), 0
        for number, row in enumerate(below, first_number):
            # Most rows are told from the odd ones by their length and first cell, which is quick.
            lead = row[0] if row else None
            odd = is_blank(lead) or lead == self.header[0] or (self.text and str(lead)[0] in "(,;|")
            if odd or number != next_number or len(row) != width:
                if filler := self._filler(row, after_gap=0 < next_number < number):
                    self.skipped[filler] += 1
                    continue
                row = self._fitted(row, number)
            next_number = number + 1
            self.numbers.append(number)
            yield row
        for what, amount in self.skipped.items():
            self.table.tidying.note(f"Skipped in the file: {plural(amount, what)}.")

    def _filler(self, row: Row, after_gap: bool) -> str | None:
        """What a row is, if it is not data."""
        filled = [cell for cell in row if not is_blank(cell)]
        # A file saved twice, with two separators, pads its empty rows with both.
        has_gaps = len(filled) < max(len(row), self.named)
        if not filled or (has_gaps and not "".join(map(str, filled)).strip(_SEPARATORS + " \t")):
            # In a file of one column, a missing value is written as an empty field in quotes.
            return None if self.text and self.named == 1 and row == [""] else "empty row"
        if list(row) == self.header:
            return "repeated header"
        if self.named > 1 and not self.numbers and not any(str(cell).strip("-+ ") for cell in filled):
            return "ruled line"
        if self.named > 2 and after_gap and len(filled) == 1 and re.search(r"[^\W\d]", str(filled[0])):
            return "footnote"
        if self.text and len(filled) == 1 and _ROW_COUNT.fullmatch(filled[0].strip()):
            return "footnote"
        return None

    def _fitted(self, row: Row, number: int) -> Row:
        width = len(self.header)
        if self.text and (len(row) < self.named or not all(map(is_blank, row[width:]))):
            raise self.table.error(
                f"has {plural(len(row), 'field')} in row {number}, and {width} in its header. "
                "The file may be cut short, or a value may hold the separator without quotes around it. "
                f"Correct that row, or set {self.table.key}.separator or {self.table.key}.header_row."
            )
        return [*row[:width], *[""] * (width - len(row))]
