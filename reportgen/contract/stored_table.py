"""How a stored table is declared, written and read back. Its rows are a TypedDict, which mypy can check."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, NotRequired, TypedDict, TypeVar, cast, get_args, get_origin

import pandas as pd

from reportgen.errors import NotApplicable
from reportgen.results import Measured, Metric, Report, records

Row = TypeVar("Row", bound=Mapping[str, Any])


@dataclass(frozen=True)
class StoredTable:
    """A declared table. One that holds `individuals`' values is dropped by `output.include_rows: false`.

    A field of type `Metric` or `Measured` is an estimate with its interval. It is stored as the columns NAME,
    NAME_lower and NAME_upper; `Annotated[Metric, "lower", "upper"]` gives the last two other names.
    """

    name: str
    row: Any
    individuals: bool

    @cached_property
    def estimates(self) -> dict[str, tuple[type, tuple[str, ...]]]:
        """For each field that is an estimate, its type and its three columns."""
        found = {}
        for name, hint in self.row.__annotations__.items():
            declared = get_args(hint)[0] if get_origin(hint) is NotRequired else hint
            kind, *ends = get_args(declared) if get_origin(declared) is Annotated else (declared,)
            if kind in (Metric, Measured):
                found[name] = kind, (name, *(ends or (f"{name}_lower", f"{name}_upper")))
        return found

    def columns(self, fields: Iterable[str] | None = None) -> list[str]:
        """The stored columns of these fields, or of all of them."""
        names = self.row.__annotations__ if fields is None else fields
        return [column for name in names for column in self.estimates.get(name, (None, (name,)))[1]]

    def flattened(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """A row as it is stored, with each estimate in three cells."""
        cells = dict(row)
        for name, (_, columns) in self.estimates.items():
            if isinstance(estimate := cells.get(name), Metric | Measured):
                cells.update(zip(columns, (estimate.value, estimate.lower, estimate.upper), strict=True))
        return cells

    def gathered(self, cells: dict[str, Any]) -> dict[str, Any]:
        """A stored row with each estimate as one value."""
        for name, (kind, columns) in self.estimates.items():
            if name in cells:
                cells[name] = kind(*(cells.pop(column, None) for column in columns))
        return cells

    def mismatches(self, found: pd.DataFrame) -> list[str]:
        """The columns that a computed table has and should not, or lacks."""
        extra = [f"the undeclared column {name}" for name in found if name not in self.columns()]
        required = self.columns(sorted(self.row.__required_keys__))
        return extra + [f"no column {name}" for name in required if name not in found and not found.empty]


def table(name: str, *, individuals: bool = False) -> Callable[[type[Row]], type[Row]]:
    """Declare a TypedDict to be a row of the table `name`, which is "METHOD.TABLE".

    A field of type `Metric` is an estimate, and is stored as NAME, NAME_lower and NAME_upper.
    """

    def declare(row: type[Row]) -> type[Row]:
        cast(Any, row).__table__ = StoredTable(name, row, individuals)
        return row

    return declare


def frame(report: Report, row: type[Row]) -> pd.DataFrame:
    """A table of the run, as it is stored. Without it, a check that asks for it counts as not checked."""
    name = cast(Any, row).__table__.name
    if (found := report.tables.get(name)) is None:
        raise NotApplicable(f"This run has no table {name}.")
    return found


def rows(report: Report, row: type[Row], *, optional: bool = False) -> list[Row]:
    """A table's rows as plain values, with None for a missing one. An `optional` table may be absent."""
    declared = cast(Any, row).__table__
    if optional and declared.name not in report.tables:
        return []
    return [declared.gathered(cells) for cells in records(frame(report, row))]


def frames(found: Mapping[Any, Iterable[Mapping[str, Any]]]) -> dict[str, pd.DataFrame]:
    """A result's `tables`, from each declared kind of row and the rows of that kind.

    A field that is not required, and that no row has, gets no column.
    """
    tables = {}
    for row, given in found.items():
        declared, cells = row.__table__, [row.__table__.flattened(one) for one in given]
        fields = [
            name
            for name in row.__annotations__
            if name in row.__required_keys__ or any(name in one for one in cells)
        ]
        tables[declared.name.partition(".")[2]] = pd.DataFrame(cells, columns=declared.columns(fields))
    return tables


class Counts(TypedDict):
    """The numbers of rows behind a metric, in words."""

    metric: str
    counts: str
