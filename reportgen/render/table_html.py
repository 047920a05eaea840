"""A `Table` as the rows of an HTML table."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from markupsafe import Markup, escape

from reportgen.contract.table import Cell, Column, Table, Text
from reportgen.render import links
from reportgen.render.comments import comment_html

# A longer word may be broken anywhere, or it would push the next cell off the page.
LONGEST_WHOLE_WORD = 28
# A date is not broken at its hyphens.
_DATE = re.compile(r"\d{4}-\d\d(-\d\d)?")
_STYLES = {
    "plain": "{}",
    "strong": "<b>{}</b>",
    "code": "<code>{}</code>",
    "muted": '<span class="aside">{}</span>',
}


def alignment(table: Table) -> str:
    """A letter for each column: "r" for numbers, and "l" for text."""
    return "".join("r" if table.is_numeric(position) else "l" for position in range(len(table.columns)))


def rows_html(
    table: Table, file_address: Callable[[str], str], places: Sequence[Sequence[str]] = ()
) -> Markup:
    """`places` says, for each row, where its figure draws each cell but the first."""
    align, lines = alignment(table), []
    for index, row in enumerate(table.rows):
        drawn_at = ["", *places[index]] if places else [""] * len(align)
        cells = "".join(
            _cell(cell, column, side, place, file_address)
            for cell, column, side, place in zip(row.cells, table.columns, align, drawn_at, strict=True)
        )
        opening = '<tr class="total">' if row.total else "<tr>"
        lines.append(f"{links.place(row.evidence)}{opening}{cells}</tr>")
    return Markup("\n".join(lines))


def _cell(cell: Cell, column: Column, side: str, place: str, file_address: Callable[[str], str]) -> str:
    value, interval = cell.number_texts(column)
    html = estimate_html(Markup("<b>{}</b>").format(value) if cell.strong else value, interval)
    for part in cell.words:
        html += (html and ("<br>" if part.new_line else part.spacing)) + _words(part, file_address)
    kinds = (
        side
        + " wraps" * bool(side == "r" and cell.words)
        + " breaks" * has_long_word(cell.text)
        + " whole" * bool(_DATE.fullmatch(cell.text))
    )
    return (
        f'<td class="{kinds}" data-at="{place}">{html}</td>' if place else f'<td class="{kinds}">{html}</td>'
    )


def estimate_html(value: str, interval: str) -> str:
    return str(escape(value)) + (f' <span class="interval">({escape(interval)})</span>' if interval else "")


def has_long_word(text: str) -> bool:
    return max(map(len, text.split()), default=0) > LONGEST_WHOLE_WORD


def _words(part: Text, file_address: Callable[[str], str]) -> str:
    if part.style == "markdown":
        return str(comment_html(part.text))
    html = _STYLES.get(part.style, f'<span class="badge {escape(part.style)}">{{}}</span>').format(
        escape(part.text)
    )
    if part.path:
        address = "#".join([file_address(part.path), *part.link[:1]])
        return f'<a href="{escape(address)}">{html}</a>'
    kind = "numbered" if part.numbered else "in-cell" if part.text else "reference"
    return f'<a class="{kind}" to="{links.encoded(part.link)}">{html}</a>' if part.link else html


def sort_orders(table: Table) -> list[str]:
    """For each column, the rows' positions in ascending order. Rows with nothing to sort by are left out."""
    orders = []
    for position, column in enumerate(table.columns):
        cells = {index: row.cells[position] for index, row in enumerate(table.rows) if not row.total}
        keys: dict[int, Any] = {
            index: _number(cell) for index, cell in cells.items() if _number(cell) is not None
        }
        if column.ordered:
            keys = {index: index for index in cells}
        elif not keys:
            keys = {index: _alphabetical(cell.text) for index, cell in cells.items() if cell.text}
        orders.append(" ".join(map(str, sorted(keys, key=keys.__getitem__))))
    return orders


def _number(cell: Cell) -> float | None:
    return cell.sort_key if cell.sort_key is not None or cell.number is None else cell.number.value


def _alphabetical(text: str) -> list[str]:
    """Without regard to case, and with "B2" before "B10"."""
    return [part.zfill(30) if part.isdecimal() else part for part in re.split(r"(\d+)", text.casefold())]
