"""A run's tables as one Excel workbook."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import astuple
from datetime import datetime
from operator import attrgetter
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from reportgen.contract.registry import metric_label
from reportgen.printable import xml_text
from reportgen.render.downloads import plain_columns
from reportgen.render.outline import Listed
from reportgen.results import Metric, Report
from reportgen.results.encoding import table_columns

# Excel's limits: the rows under a header, and the letters in a sheet's name.
MOST_ROWS = 2**20 - 1
MOST_LETTERS = 31

_RULE_COLUMNS = ("id", "outcome", "blocking", "requirement", "message")
_FINDING_COLUMNS = ("code", "severity", "title", "message", "advice", "cause", "remedy")

Cells = tuple[Sequence[str], Sequence[Sequence[Any]]]


def write_workbook(report: Report, shown: Sequence[Listed], path: Path) -> None:
    """A list of the sheets; the rules, findings and metrics; the stored tables; and the page's own."""
    tables = dict(_tables(report))
    for listed in shown:
        headers, columns = zip(*plain_columns(listed.table), strict=True)
        tables[listed.name] = headers, list(zip(*columns, strict=True))
    sheets, captions = _sheets(tables), {listed.name: listed.caption for listed in shown}
    book = Workbook(write_only=True)
    book.properties.title = xml_text(report.config["title"])
    book.properties.creator = "reportgen"
    book.properties.created = datetime.fromisoformat(report.provenance["created"]).replace(tzinfo=None)
    contents = [
        (title, name, len(rows), report.provenance["run_id"], captions.get(name))
        for title, (name, (_, rows)) in sheets.items()
    ]
    if report.review_warning:
        _add_sheet(book, "Review", ["review"], [[report.review_warning]])
    _add_sheet(book, "Contents", ["sheet", "table", "rows", "run", "caption"], contents)
    for title, (_, table) in sheets.items():
        _add_sheet(book, title, *table)
    book.save(path)


def _tables(report: Report) -> Iterator[tuple[str, Cells]]:
    yield "Rules", (_RULE_COLUMNS, list(map(attrgetter(*_RULE_COLUMNS), report.verdicts)))
    findings = [
        (*attrgetter(*_FINDING_COLUMNS)(finding), *astuple(finding.gain or Metric(None)))
        for finding in report.findings
    ]
    yield "Findings", ([*_FINDING_COLUMNS, "gain", "lower", "upper"], findings)
    metrics = [
        (name, metric_label(report, name), *astuple(metric)) for name, metric in report.metrics.items()
    ]
    yield "Metrics", (["metric", "label", "value", "lower", "upper"], metrics)
    for name, table in report.tables.items():
        columns = table_columns(table)
        yield name, (list(columns), list(zip(*columns.values(), strict=True)))


def _sheets(tables: dict[str, Cells]) -> dict[str, tuple[str, Cells]]:
    """Each table by its sheet's name. One that is too long for a sheet goes on over several."""
    sheets: dict[str, tuple[str, Cells]] = {}
    for name, (headers, rows) in tables.items():
        for start in range(0, max(len(rows), 1), MOST_ROWS):
            title = "".join(letter if letter.isalnum() or letter in ". " else "_" for letter in name)
            if len(title) > MOST_LETTERS or title.lower() in map(str.lower, sheets):
                title = f"{title[: MOST_LETTERS - 5]} {len(sheets) + 1}"
            sheets[title] = name, (headers, rows[start : start + MOST_ROWS])
    return sheets


def _add_sheet(book: Workbook, title: str, headers: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    sheet = book.create_sheet(title)
    sheet.freeze_panes = "A2"
    for position, header in enumerate(headers, 1):
        sheet.column_dimensions[get_column_letter(position)].width = max(
            len(header) + 2, 30 if position == 1 else 16
        )

    def text(value: str, font: Font | None = None) -> Any:
        cell = WriteOnlyCell(sheet, xml_text(value))
        # Left to itself, openpyxl takes "=1+1" for a formula and "#N/A" for an error.
        cell.data_type = "s"
        if font is not None:
            cell.font = font
        return cell

    sheet.append([text(header, Font(bold=True)) for header in headers])
    for row in rows:
        sheet.append([text(cell) if isinstance(cell, str) else cell for cell in row])
