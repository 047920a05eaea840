"""Finding the table among rows of cells, as a text file or a sheet holds them."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from statistics import median_low
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from reportgen.data.table import Table, Wanted, header_names, is_unnamed, underscored
from reportgen.limits import MAX_HEADER_ROW
from reportgen.wording import plural

Row = Sequence[Any]

CELLS_AT_ONCE = 200_000
_TOTALS = {"Total", "TOTAL", "total", "Totals", "Total:", "Grand Total", "Grand total", "Sum"}
# A decimal that can be read in one way only, which 1.234 cannot.
_MEASUREMENT = re.compile(r"-?\d+\.(\d{1,2}|\d{4,})(e[-+]?\d+)?")


def is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def top_rows(rows: Iterator[Row], table: Table) -> list[Row]:
    """As many rows as it takes to find the header and to see the shape of those below it."""
    return list(islice(rows, (table.options.header_row or MAX_HEADER_ROW) + MAX_HEADER_ROW))


def find_header(top: list[Row], table: Table) -> tuple[int, int]:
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


def _matches(row: Row, wanted: Wanted) -> int:
    return len({name for name in header_names(row) if not is_unnamed(name) and wanted.names_column(name)})


def read_grid(top: list[Row], rest: Iterator[Row], table: Table, *, text: bool) -> None:
    """Fill `table`. In a `text` file every cell is a string and every row has all its fields."""
    if all(is_blank(cell) for row in top for cell in row):
        raise table.error("is empty. Export it again.")
    start, _ = find_header(top, table)
    if any(not is_blank(cell) for row in top[:start] for cell in row):
        table.tidying.note(f"The column names are in row {start + 1}; what stands above them was skipped.")
    header = header_names(top[start])
    chosen = table.choose(header)
    body = _Body(table, top[start], text)
    rows = body.rows(chain(top[start + 1 :], rest), start + 2)
    pieces: dict[str, list[pd.Series]] = {name: [] for name in chosen}
    while chosen and (batch := list(islice(rows, CELLS_AT_ONCE // len(header) + 1))):
        table.check_size(len(body.numbers) * len(chosen))
        cells = np.array(batch, dtype=object)
        for name, place in chosen.items():
            column = cells[:, place]
            pieces[name].append(
                _packed(column, name, table) if text else pd.Series(column.copy(), dtype=object)
            )
    table.columns = {name: joined(pieces.pop(name)) for name in chosen}
    table.row_numbers = body.numbers


class _Body:
    """The rows below the header that hold data."""

    def __init__(self, table: Table, header: Row, text: bool) -> None:
        self.table, self.header, self.text = table, list(header), text
        self.named = max((place + 1 for place, cell in enumerate(header) if not is_blank(cell)), default=0)
        self.numbers = array("q")
        self.skipped: Counter[str] = Counter()

    def rows(self, below: Iterator[Row], first_number: int) -> Iterator[Row]:
        width, held, totals = len(self.header), None, 0
        for number, row in enumerate(below, first_number):
            # Most rows are told from the odd ones by their length and first cell, which is quick.
            lead = row[0] if row else None
            if len(row) != width or is_blank(lead) or lead == self.header[0]:
                if (fitted := self._odd_row(row, number)) is None:
                    continue
                row = fitted
            if held is not None:
                yield held
            held = row
            self.numbers.append(number)
            totals += lead in _TOTALS
        if held is not None and totals == 1 and held[0] in _TOTALS:
            self.table.tidying.note(f"Row {self.numbers.pop()}, the last, holds totals and was left out.")
        elif held is not None:
            yield held
        for what, amount in self.skipped.items():
            self.table.tidying.note(f"Left out: {plural(amount, what)}.")

    def _odd_row(self, row: Row, number: int) -> Row | None:
        width = len(self.header)
        # In a file of one column, a missing value is written as an empty field in quotes.
        if all(map(is_blank, row)) and not (self.text and width == 1 and row == [""]):
            self.skipped["empty row"] += 1
            return None
        if list(row) == self.header:
            self.skipped["repeated header"] += 1
            return None
        if self.text and (len(row) < self.named or not all(map(is_blank, row[width:]))):
            raise self.table.error(
                f"has {plural(len(row), 'field')} in row {number}, and {width} in its header. "
                "The file may be cut short, or a value may hold the separator without quotes round it. "
                f"Mend that row, or set {self.table.key}.separator or {self.table.key}.header_row."
            )
        return [*row[:width], *[""] * (width - len(row))]


def _packed(cells: np.ndarray, name: str, table: Table) -> pd.Series:
    """Texts in little memory: as floats where they are plainly measurements, else each text once."""
    codes, texts = pd.factorize(cells)
    varied = len(texts) > max(len(cells) // 4, 20) and all(
        map(_MEASUREMENT.fullmatch, filter(None, texts[:5]))
    )
    if varied and underscored(name) not in table.wanted.verbatim and table.options.decimal != ",":
        with suppress(ValueError):
            return pd.Series(np.where(cells == "", "nan", cells).astype(float))
    return pd.Series(pd.Categorical.from_codes(codes, pd.Index(texts, dtype=object), validate=False))


def joined(pieces: list[pd.Series]) -> pd.Series:
    """A column from its pieces, with no value changed to suit another piece's type."""
    if not pieces:
        return pd.Series([], dtype=object)
    if all(piece.dtype == "category" for piece in pieces):
        return pd.Series(union_categoricals(pieces))
    if len({str(piece.dtype) for piece in pieces}) > 1:
        pieces = [piece.astype(object) for piece in pieces]
    return pd.concat(pieces, ignore_index=True)
