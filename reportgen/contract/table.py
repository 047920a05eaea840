"""A table as a view states it. Every document, file and control that shows it is derived from this value."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any, Literal, Self, cast

import pandas as pd

from reportgen.contract.number_format import NUMBER, NumberFormat
from reportgen.results import Measured, Metric, Outcome, Report, Severity, records

Style = Literal["plain", "strong", "muted", "code", "markdown"] | Outcome | Severity
# A field's name, the names of an estimate's three fields, or a function of the record.
Source = str | tuple[str, str, str] | Callable[[Any], Any]


@dataclass(frozen=True)
class Text:
    """Words in a cell. A rule's outcome or a finding's severity as the `style` makes them a badge.

    They link to the first of the places in `link` that the page has, or to the file at `path`, in which
    `link` may name an anchor. A link without words reads "See Table 3." or the like, and a `numbered` one is
    followed by its section's number.
    """

    text: str
    style: Style = "plain"
    link: tuple[str, ...] = ()
    path: str = ""
    new_line: bool = False
    numbered: bool = False

    @property
    def spacing(self) -> str:
        """What parts it from the words before it."""
        return "" if self.text in (",", ";", ".") else " "

    @property
    def is_badge(self) -> bool:
        return self.style not in ("plain", "strong", "muted", "code", "markdown")

    @classmethod
    def badge(cls, outcome: str) -> Self:
        """A verdict, or a rule's outcome, as a badge in its own words."""
        style = "note" if outcome == "not_judged" else outcome
        return cls(outcome.replace("_", " ").capitalize(), cast(Style, style))

    @classmethod
    def feature(cls, report: Report, name: str) -> Self:
        """A feature's label, which links to its panel."""
        return cls(report.label(name), link=feature_places(name))


@dataclass(frozen=True)
class Cell:
    """A number or an estimate, words, or a number followed by words. Build one with `Cell.of`."""

    number: Metric | None = None
    words: tuple[Text, ...] = ()
    # In place of its column's format, and of the number as that would write it.
    format: NumberFormat | None = None
    shown_as: str | None = None
    # What it sorts by, if not by its number or its words.
    sort_key: float | None = None
    # Whether the number is set in bold.
    strong: bool = False

    @classmethod
    def of(cls, *parts: Any, **options: Any) -> "Cell":
        """A cell from any texts and at most one number or estimate. None alone is a missing number."""
        if len(parts) == 1 and isinstance(parts[0], Cell):
            return parts[0]
        if len(parts) == 1 and isinstance(parts[0], list):
            return cls.of(*parts[0] or [""], **options)
        number, words = None, []
        for part in parts:
            if isinstance(part, Metric | Measured):
                number = Metric(part.value, part.lower, part.upper)
            elif isinstance(part, Real) and not isinstance(part, bool):
                number = Metric(float(part))
            elif part is None and len(parts) == 1:
                number = Metric(None)
            elif part is not None and part != "":
                words.append(part if isinstance(part, Text) else Text(str(part)))
        return cls(number, tuple(words), **options)

    @classmethod
    def p_value(cls, value: float | None) -> "Cell":
        """To three decimals, or as "<0.001"."""
        is_tiny = value is not None and value < 0.001
        return cls(Metric(value), format=NumberFormat(decimals=3), shown_as="<0.001" if is_tiny else None)

    def number_texts(self, column: "Column") -> tuple[str, str]:
        """Its number and that number's interval, as they are written. Either may be empty."""
        if self.number is None or self.shown_as is not None:
            return self.shown_as or "", ""
        style = self.format or column.format
        value, interval = style.texts(self.number)
        # The column's heading does not name this cell's unit.
        names_unit = (
            style.kind == "points" and column.format.kind != "points" and self.number.value is not None
        )
        return f"{value} points" if names_unit else value, interval

    @property
    def text(self) -> str:
        """Its words on one line."""
        return "".join(part.spacing + part.text for part in self.words).strip()


@dataclass(frozen=True)
class Column:
    """A table's column. `source` picks each cell from a record; a name brings NAME_lower and NAME_upper too.

    `unit` is written after the title. An `ordered` column, such as of bands, sorts as its rows are given.
    """

    title: str
    source: Source | None = None
    format: NumberFormat = NUMBER
    unit: str = ""
    ordered: bool = False

    @classmethod
    def feature(cls, report: Report, field: str = "feature", title: str = "Feature") -> Self:
        """The features that this field names, by their labels."""
        return cls(title, lambda record: Text.feature(report, record[field]))

    @property
    def heading(self) -> str:
        unit = ", ".join(filter(None, [self.unit, "percentage points" * (self.format.kind == "points")]))
        return f"{self.title} ({unit})" if unit else self.title

    def cell(self, record: Any) -> Cell:
        if callable(self.source):
            return Cell.of(self.source(record))
        names = estimate_fields(self.source or self.title, record)
        return Cell.of(record[names[0]] if len(names) == 1 else Metric(*(record[name] for name in names)))


@dataclass(frozen=True)
class Row:
    """A table's row, and the metrics, findings or features that it is evidence for. A `total` stays last."""

    cells: tuple[Cell, ...]
    evidence: tuple[str, ...] = ()
    total: bool = False

    @classmethod
    def of(cls, *cells: Any, evidence: Iterable[str] = (), total: bool = False) -> Self:
        """A row from whatever `Cell.of` takes, with a list for a cell of several parts."""
        return cls(tuple(map(Cell.of, cells)), tuple(evidence), total)


@dataclass(frozen=True)
class Table:
    """Columns and rows. Links to the stored tables, metrics or findings in `evidence` lead here."""

    columns: Sequence[Column]
    rows: Sequence[Row]
    evidence: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if any(len(row.cells) != len(self.columns) for row in self.rows):
            raise ValueError(f"Each row of this table needs {len(self.columns)} cells, one for each column")
        # Without their sources, the columns are plain data that a run can store.
        object.__setattr__(self, "columns", [replace(column, source=None) for column in self.columns])

    def __len__(self) -> int:
        return len(self.rows)

    @classmethod
    def of(
        cls,
        source: pd.DataFrame | Iterable[Any],
        *columns: Column | None,
        evidence: Iterable[str] = (),
        row_evidence: Callable[[Any], Iterable[str]] = lambda record: (),
    ) -> Self:
        """A row for each record of `source`. A column that is None is left out."""
        kept = [column for column in columns if column is not None]
        if isinstance(source, pd.DataFrame):
            dates = source.select_dtypes(["datetime", "datetimetz"])
            source = records(source.assign(**{name: dates[name].astype("string") for name in dates}))
        rows = [
            Row(tuple(column.cell(record) for column in kept), tuple(row_evidence(record)))
            for record in source
        ]
        return cls(kept, rows, tuple(evidence))

    def is_numeric(self, position: int) -> bool:
        """Whether the column at this position holds numbers. A blank among words is no missing number."""
        cells = [row.cells[position] for row in self.rows]
        numbers = [cell.number.value for cell in cells if cell.number is not None]
        return any(number is not None for number in numbers) or (
            bool(numbers) and not any(cell.words for cell in cells)
        )


def estimate_fields(source: str | tuple[str, str, str], record: Mapping[str, Any] | Any) -> tuple[str, ...]:
    """The field that `source` names, followed by the ends of its interval where the record has them."""
    if not isinstance(source, str):
        return source
    ends = (f"{source}_lower", f"{source}_upper")
    return (source, *ends) if ends[0] in record else (source,)


def feature_places(name: str) -> tuple[str, ...]:
    """Where a link to a feature leads: its panel, or else its row in the table of features."""
    return f"feature {name}", f"data.features.{name}"
