"""What a page holds, as its templates declare it: numbered sections, tables and figures."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from markupsafe import Markup

from reportgen.contract.number_format import NumberFormat
from reportgen.contract.table import Cell, Column, Row, Table
from reportgen.render import table_html
from reportgen.render.column_widths import Widths
from reportgen.render.downloads import csv_uri
from reportgen.render.excerpts import Exhibit, excerpts
from reportgen.render.figures.drawing import Drawing, Numbers
from reportgen.results import Metric
from reportgen.wording import interval_texts

# A longer curve is thinned on the page. Its CSV file is whole.
MOST_LISTED = 120


class Rounded(str):
    """A number as a filter wrote it. It keeps its exact value, for the CSV file of a template's table."""

    exact: Cell


class RoundedHtml(Rounded, Markup):
    """The same for an estimate with its interval."""


@dataclass(frozen=True)
class Listed:
    """A table of the page, with the name and the caption under which a reader finds it."""

    name: str
    caption: str
    table: Table

    @cached_property
    def _widths(self) -> Widths:
        return Widths(self.table)

    @property
    def paper_shares(self) -> list[float]:
        return self._widths.paper_shares()

    @property
    def fits_a_phone(self) -> bool:
        return self._widths.fit_a_phone()

    @property
    def sort_orders(self) -> list[str]:
        return table_html.sort_orders(self.table)

    @property
    def csv_uri(self) -> str:
        return csv_uri(self.table)

    @property
    def file_name(self) -> str:
        return "-".join(re.findall(r"\w+", self.name.lower()))[:80] + ".csv"


class Outline:
    """Numbers the sections, figures and tables as templates declare them, and remembers them."""

    def __init__(self, file_address: Callable[[str], str]) -> None:
        self.sections: list[dict[str, str]] = []
        self.tables: list[Listed] = []
        self.file_address = file_address
        # Whether the appendix of supporting tables is being written, and the parts of it that the PDF has.
        self.is_supporting = False
        self.supporting: list[str] = []
        self._counts: Counter[str] = Counter()
        self._screen_depth = 0
        self._exhibits: list[Exhibit] = []
        # What the table that is being written holds: a view's `Table`, or rows of the template's own.
        self._stated: Table | None = None
        self._own_rows: list[Row] = []

    def next(self, kind: str) -> int | str:
        """What is only on the screen is numbered S1, S2..., so that the PDF's numbers have no gaps."""
        self._counts["S" * bool(self._screen_depth) + kind] += 1
        return self.latest(kind)

    def latest(self, kind: str) -> int | str:
        prefix = "S" if self._screen_depth else ""
        return f"S{self._counts[prefix + kind]}" if prefix else self._counts[kind]

    def on_screen(self, step: int) -> str:
        self._screen_depth += step
        return ""

    def add(self, anchor: str, title: str, kind: str = "section") -> str:
        position = self.next("section" if self._screen_depth else kind)
        is_lettered = kind == "appendix" and isinstance(position, int)
        number = chr(ord("A") + int(position) - 1) if is_lettered else str(position)
        self.sections.append({"id": anchor, "title": title, "number": number, "kind": kind})
        return number

    def set_supporting(self, is_supporting: bool) -> str:
        self.is_supporting = is_supporting
        return ""

    def add_supporting(self, anchor: str) -> str:
        self.supporting += [] if self._screen_depth else [anchor]
        return ""

    def exhibit(self, value: Table | Drawing, caption: str, alt: str | None) -> str:
        self._exhibits += [Exhibit(value, caption, alt)] if self._screen_depth else []
        return ""

    def excerpts(self, citations: Sequence[Sequence[str]], inches: float) -> list[tuple[Exhibit, list[str]]]:
        """Of the tables and figures that only the screen has so far, the cited ones that fit this height."""
        return excerpts(self._exhibits, citations, inches)

    def rows(self, table: Table) -> Markup:
        """The rows of a view's table, which is now the one being written."""
        self._stated = table
        return table_html.rows_html(table, self.file_address)

    def own_row(self, cells: Sequence[Any], total: bool) -> str:
        self._own_rows.append(Row(tuple(map(_own_cell, cells)), total=total))
        return ""

    def close_table(
        self, name: str, caption: str, headers: Sequence[str] = (), length: int = 0
    ) -> Listed | None:
        """The table of `length` rows that was being written. None if some of it was written as bare HTML."""
        table, rows, self._stated, self._own_rows = self._stated, self._own_rows, None, []
        if (
            table is None
            and rows
            and len(rows) == length
            and all(len(row.cells) == len(headers) for row in rows)
        ):
            table = Table([Column(_words(header)) for header in headers], rows)
        if table is None:
            return None
        self.tables.append(Listed(name, _words(caption), table))
        return self.tables[-1]

    def figure_table(self, name: str, caption: str, numbers: Numbers) -> tuple[Listed, Listed, Markup]:
        """Some of a figure's numbers: all of them, those that the page lists, and the rows of that list."""
        self.tables.append(whole := Listed(name, _words(caption), numbers.table))
        kept = np.unique(np.linspace(0, len(whole.table) - 1, MOST_LISTED).round().astype(int))
        table = replace(whole.table, rows=[whole.table.rows[index] for index in kept])
        places = [numbers.places[index] for index in kept] if numbers.places else ()
        return whole, replace(whole, table=table), table_html.rows_html(table, self.file_address, places)


def keeping_exact(write: Callable[..., str]) -> Callable[..., str]:
    """A filter that writes a number."""

    def filtered(value: Any, *arguments: Any, **options: Any) -> str:
        text = Rounded(write(value, *arguments, **options))
        text.exact = Cell(Metric(value), shown_as=str(text))
        return text

    return filtered


def estimate(metric: Mapping[str, Any], percent: bool = False, signed: bool = False) -> Markup:
    parts = metric["value"], metric["lower"], metric["upper"]
    html = RoundedHtml(table_html.estimate_html(*interval_texts(parts, percent, signed)))
    html.exact = Cell(Metric(*parts), format=NumberFormat("percent" if percent else "number", signed=signed))
    return html


def _own_cell(content: Any) -> Cell:
    if hasattr(content, "exact"):
        return content.exact
    return Cell.of(content if isinstance(content, int | float) else _words(content))


def _words(content: Any) -> str:
    return content.striptags() if isinstance(content, Markup) else str(content)
