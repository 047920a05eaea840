"""Excel workbooks."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import IO, Any

import numpy as np

from reportgen.data.formats.grid import Row, find_header, is_blank, read_grid, top_rows
from reportgen.data.table import RawTable, folded
from reportgen.errors import suggestion
from reportgen.extras import import_extra
from reportgen.limits import MAX_WORKBOOK_BYTES
from reportgen.wording import listing, quoted


def read(path: Path, table: RawTable) -> None:
    openpyxl = import_extra("openpyxl", "excel", f"Reading {table.name}")
    with path.open("rb") as stream, warnings.catch_warnings():
        # Its warnings are about styles and extensions, which hold no values.
        warnings.filterwarnings("ignore", module="openpyxl")
        _check_size(stream, table)
        with closing(openpyxl.load_workbook(stream, read_only=True, data_only=True)) as book:
            sheet = _choose_sheet(book.worksheets, table)
            table.facts["sheet"] = sheet.title
            rows = _rows(sheet)
            read_grid(top_rows(rows, table), rows, table, text=False)
        if any(column.isna().any() for column in table.columns.values()):
            _check_blanks(openpyxl.load_workbook(stream)[sheet.title], table)


def _check_size(stream: IO[bytes], table: RawTable) -> None:
    if sum(part.file_size for part in zipfile.ZipFile(stream).infolist()) > MAX_WORKBOOK_BYTES:
        raise table.error(f"unpacks to more than the limit of {MAX_WORKBOOK_BYTES:,} bytes. Save it as CSV.")


def _rows(sheet: Any) -> Iterator[Row]:
    # Some programs state a sheet's size wrongly, which would cut it short.
    sheet.reset_dimensions()
    for row in sheet.iter_rows():
        yield ["" if cell.value is None and cell.data_type == "str" else cell.value for cell in row]


def _choose_sheet(sheets: list[Any], table: RawTable) -> Any:
    titles = [sheet.title for sheet in sheets]
    if (name := table.options.sheet) is not None:
        for sheet in sheets:
            if folded(sheet.title) == folded(name):
                return sheet
        known = listing(map(quoted, titles), most=10)
        raise table.error(f'has no sheet "{name}", only {known}.{suggestion(name, titles)}')
    fits = {}
    for sheet in sheets:
        top = top_rows(_rows(sheet), table)
        filled = not all(is_blank(cell) for row in top for cell in row)
        fits[sheet] = (filled, find_header(top, table)[1], sheet.sheet_state == "visible")
    best = [sheet for sheet in sheets if fits[sheet] == max(fits.values())]
    if len(best) > 1 and fits[best[0]][0]:
        rivals = listing((quoted(sheet.title) for sheet in best), most=10)
        raise table.error(f"has several sheets that may hold the data: {rivals}. Set {table.key}.sheet.")
    if len(sheets) > 1:
        table.tidying.note(f"Of the workbook's {len(sheets)} sheets, {quoted(best[0].title)} was read.")
    return best[0]


def _check_blanks(sheet: Any, table: RawTable) -> None:
    """Some cells that are stored empty are not empty to someone who opens the workbook."""
    for name, column in table.columns.items():
        place = table.header.index(name) + 1
        for position in np.flatnonzero(column.isna()).tolist():
            cell = sheet.cell(table.row_number(position), place)
            if type(cell).__name__ == "MergedCell":
                problem = "the cell is merged with another. Unmerge them, and give each its value."
            elif cell.data_type == "f":
                problem = "the formula has no stored result. Open the workbook in a spreadsheet and save it."
            else:
                continue
            raise table.cell_error(name, position, problem)
