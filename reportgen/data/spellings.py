"""The forms in which one input can be given to a model that does not say what it expects.

"written" is each cell as the source holds it, "pandas" is what pandas makes of the file, and "tidied" is
what `typed_column` gives. `spelling_trial` chooses among them.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import timedelta, timezone
from typing import Any

import numpy as np
import pandas as pd

from reportgen.config.data import Spelling
from reportgen.data.casting import cast
from reportgen.data.cells import PANDAS_MISSING, Cells, is_missing_word
from reportgen.data.columns import is_declared
from reportgen.data.dataset import level_name
from reportgen.data.dates import looks_like_date, utc_offset
from reportgen.data.expectations import ExpectedColumn
from reportgen.data.numbers import has_leading_zero
from reportgen.data.table import RawTable
from reportgen.errors import DataError

# The column's values at some positions. It is a function because most forms are only ever sampled.
Form = Callable[[np.ndarray], pd.Series]

_NONSENSE = "no such value"
_OTHER_ZONE = timezone(timedelta(hours=5, minutes=45))


@dataclass(frozen=True, eq=False)
class Spellings:
    """One input's forms. Those that are alike are equal, and "tidied" is absent where tidying failed."""

    forms: dict[Spelling, Form]
    # The rows in which the forms differ, and the first row of each distinct cell among them.
    disputed: np.ndarray
    distinct: np.ndarray
    # What the cells seem to be: "number", "date" or "text".
    kind: str
    # The written form with nonsense in place of its doubtful cells: a model that answers it alike does
    # not know those cells.
    nonsense: Form | None = None
    # The same instants in another time zone: a model that answers them alike ignores the clock's time.
    other_zone: Form | None = None
    # Why tidying failed and, among numbers, the written form with nonsense in place of what is not one.
    error: DataError | None = None
    without_strays: Form | None = None


def spellings_of(
    table: RawTable, header: str, expected: ExpectedColumn, tidied: pd.Series | DataError
) -> Spellings | None:
    """An input's forms; None where it has only one, or where the model says which it needs."""
    stored, table = table.columns[header], table.unrecorded()
    if expected.levels or expected.kind in ("number", "boolean") or is_declared(table, header, expected.kind):
        return None
    if stored.dtype.kind != "O":
        commas = header in table.decimal_commas and isinstance(tidied, pd.Series)
        return _with_commas(tidied) if commas else None
    cells = Cells(table, header)
    if isinstance(tidied, DataError):
        return None if expected.kind == "date" else _of_cells(cells, expected, None, tidied)
    if expected.kind == "date" or (tidied.dtype.kind == "M" and table.facts["format"] != "DataFrame"):
        return _with_offsets(cells, tidied)
    return _of_cells(cells, expected, tidied, None)


def _with_commas(numbers: pd.Series) -> Spellings:
    """The reader keeps no texts of a long column of plain decimals, so they are spelled out again."""

    def written(rows: np.ndarray) -> pd.Series:
        return numbers.take(rows).map(lambda n: str(level_name(n)).replace(".", ","), na_action="ignore")

    def nonsense(rows: np.ndarray) -> pd.Series:
        return written(rows).mask(numbers.take(rows) % 1 > 0, _NONSENSE)

    present = np.flatnonzero(numbers.notna())
    forms: dict[Spelling, Form] = {"tidied": numbers.take, "pandas": numbers.take, "written": written}
    return Spellings(forms, present, present[:1], "number", nonsense)


def _with_offsets(cells: Cells, utc: pd.Series) -> Spellings | None:
    """Times by their own clocks. A column has one time zone, so times with several offsets get none."""
    minutes = cells.spread([utc_offset(value) for value in cells.values]).where(utc.notna())
    moved = np.flatnonzero(minutes.fillna(0) != 0)
    if not len(moved):
        return None
    other_zone = None
    if utc.dt.tz is not None and minutes.nunique() == 1:
        local = utc.dt.tz_convert(timezone(timedelta(minutes=int(minutes.max()))))
    else:
        clock = utc.dt.tz_localize(None)
        local = (clock + pd.to_timedelta(minutes.fillna(0), unit="min")).astype(clock.dtype)
        other_zone = None if utc.dt.tz is None else utc.dt.tz_convert(_OTHER_ZONE).take
    forms: dict[Spelling, Form] = {"tidied": utc.take, "pandas": local.take, "written": local.take}
    return Spellings(forms, moved, moved[:1], "date", other_zone=other_zone)


def _of_cells(
    cells: Cells, expected: ExpectedColumn, column: pd.Series | None, error: DataError | None
) -> Spellings | None:
    first = np.unique(cells.codes, return_index=True)[1]
    tidied = None if column is None else [None if pd.isna(v) else v for v in column.take(first).tolist()]
    numeric = column is not None and column.dtype.kind in "iuf"
    written = _written(cells, expected, tidied if numeric else None)
    read, parsed = _as_pandas_reads(cells, expected, written)
    if parsed and tidied is None:
        return None
    if tidied is not None and numeric and (parsed or _states_its_decimal_mark(cells)):
        written, read = written if parsed else read, tidied
    # 2.50 is the number that it spells, but 007 may be a code.
    if parsed and read == tidied and cells.table.facts["format"] == "CSV":
        written = written if any(map(has_leading_zero, written)) else read
    if written == read == tidied:
        return None

    made: list[tuple[list[Any] | None, Form]] = [] if column is None else [(tidied, column.take)]

    def form(values: list[Any]) -> Form:
        if not any(values == known for known, _ in made):
            made.append((values, cast(cells.spread(values), expected, cells.table, cells.header).take))
        return next(function for known, function in made if values == known)

    forms: dict[Spelling, Form] = {} if column is None else {"tidied": column.take}
    forms |= {"pandas": form(read), "written": form(written)}

    def nonsense(doubtful: Iterable[bool]) -> Form:
        pairs = zip(written, doubtful, strict=True)
        return form([_NONSENSE if doubt and cell is not None else cell for cell, doubt in pairs])

    rival = (tidied or read) if read == written else read
    differs = np.array([not a == b == c for a, b, c in zip(written, read, tidied or read, strict=True)])
    respelled = [level_name(a) != level_name(b) for a, b in zip(written, rival, strict=True)]
    probe = nonsense(respelled if any(respelled) else differs)
    dated = bool(cells.meant) and all(map(looks_like_date, cells.meant))
    kind = "date" if dated else "number" if numeric or error else "text"
    if error is None:
        return Spellings(forms, np.flatnonzero(differs[cells.codes]), first[differs], kind, probe)
    unparsed = pd.to_numeric(pd.Series(read, dtype=object), errors="coerce").isna()
    strays = None if dated else nonsense(unparsed)
    return Spellings(
        forms, np.arange(len(cells.codes)), first, kind, probe, error=error, without_strays=strays
    )


def _written(cells: Cells, expected: ExpectedColumn, numbers: list[Any] | None) -> list[Any]:
    """Each distinct cell as it stands, unless it is empty or listed in `data.missing`."""
    table = cells.table
    spreadsheet = table.facts["format"] in ("CSV", "Excel")
    written: list[Any] = []
    for place, cell in enumerate(cells.originals):
        value = cells.values[place]
        # A code such as -999 is blanked only once it is a number.
        no_number = numbers is not None and numbers[place] is None
        listed = place in cells.blanked or (no_number and bool(value) and not is_missing_word(value))
        if listed or cell is None or (spreadsheet and cell == ""):
            written.append(None)
        elif not isinstance(cell, str) and (expected.kind == "text" or table.facts["format"] == "CSV"):
            text = str(level_name(cell))
            written.append(text.replace(".", ",") if cells.header in table.decimal_commas else text)
        else:
            written.append(cell)
    return written


def _as_pandas_reads(cells: Cells, expected: ExpectedColumn, written: list[Any]) -> tuple[list[Any], bool]:
    """What pandas makes of the distinct cells, and whether it makes them numbers or booleans."""
    table, read = cells.table, written
    if table.facts["format"] not in ("CSV", "Excel", "JSON Lines"):
        return read, False
    if table.spaced:
        read = [cell.lstrip(" ") if isinstance(cell, str) else cell for cell in read]
    if table.facts["format"] != "JSON Lines":
        read = [None if cell in PANDAS_MISSING else cell for cell in read]
    if expected.kind == "text" or any(isinstance(cell, str) and cell.isspace() for cell in read):
        return read, False
    if all(str(cell).lower() in ("true", "false") for cell in read if cell is not None):
        return [None if cell is None else str(cell).lower() == "true" for cell in read], True
    try:
        numbers = pd.to_numeric(pd.Series(read, dtype=object))
    except (ValueError, TypeError, OverflowError):
        return read, False
    return [None if pd.isna(number) else number for number in numbers.tolist()], True


def _states_its_decimal_mark(cells: Cells) -> bool:
    """Whoever reads such a file with pandas tells it the mark, as they tell it the separator."""
    return bool(cells.table.options.decimal) or cells.header in cells.table.decimal_commas
