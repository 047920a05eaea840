"""How a table is declared, and read back. Its rows are a TypedDict, so mypy knows their columns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypedDict, TypeVar, cast

import pandas as pd

from reportgen.errors import NotApplicable
from reportgen.results import Report, records

Row = TypeVar("Row", bound=Mapping[str, Any])


@dataclass(frozen=True)
class Table:
    """A declared table. One that holds `individuals`' values is dropped by `output.include_rows: false`."""

    name: str
    row: Any
    individuals: bool

    def mismatches(self, found: pd.DataFrame) -> list[str]:
        """The columns that a computed table has and should not, or lacks."""
        extra = [f"the undeclared column {name}" for name in found if name not in self.row.__annotations__]
        lacking = [f"no column {name}" for name in sorted(self.row.__required_keys__ - set(found))]
        return extra + ([] if found.empty else lacking)


def table(name: str, *, individuals: bool = False) -> Callable[[type[Row]], type[Row]]:
    """Declare a TypedDict to be a row of the table `name`, which is "METHOD.TABLE"."""

    def declare(row: type[Row]) -> type[Row]:
        cast(Any, row).__table__ = Table(name, row, individuals)
        return row

    return declare


def frame(report: Report, row: type[Row]) -> pd.DataFrame:
    """A table of the run. Without it, a check that asks for it counts as not checked."""
    name = cast(Any, row).__table__.name
    if (found := report.tables.get(name)) is None:
        raise NotApplicable(f"This run has no table {name}.")
    return found


def rows(report: Report, row: type[Row], *, optional: bool = False) -> list[Row]:
    """A table's rows as plain values, with None for a missing one. An `optional` table may be absent."""
    if optional and cast(Any, row).__table__.name not in report.tables:
        return []
    return cast(list[Row], records(frame(report, row)))


def frames(found: Mapping[Any, Sequence[Mapping[str, Any]]]) -> dict[str, pd.DataFrame]:
    """A result's `tables`, from each declared kind of row and the rows of that kind."""
    return {
        row.__table__.name.partition(".")[2]: pd.DataFrame(list(cells), columns=list(row.__annotations__))
        for row, cells in found.items()
    }


class Bounds(TypedDict):
    """A 95% interval."""

    lower: float
    upper: float


class Counts(TypedDict):
    """The numbers of rows behind a metric, in words."""

    metric: str
    counts: str
