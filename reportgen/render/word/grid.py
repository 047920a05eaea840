"""Where a table's cells lie, and how wide its columns are."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from cssselect2 import ElementWrapper

from reportgen.render.column_widths import LONG_WORD
from reportgen.render.fonts import text_width
from reportgen.render.word.elements import POINT, Element
from reportgen.render.word.styles import AFTER_NUMBER, CELL_MARGIN, TABLE_POINTS

# Word opens no table that has more.
MOST_COLUMNS = 63
# The most that a column of labels takes of a table's width.
LABELS_SHARE = 0.3
MOST_LINES = 25


@dataclass(frozen=True)
class Place:
    """A cell of Word's table. One that continues the cell above, or fills a short row, has no `nodes`."""

    nodes: tuple[ElementWrapper, ...]
    column: int
    span: int = 1
    # "restart" where a cell spans rows, and "continue" beneath it.
    merge: str | None = None


def places(rows: Sequence[Sequence[ElementWrapper]]) -> list[list[Place]]:
    """The rows, all of one width. Cells past Word's last column share that column."""
    grid: list[dict[int, Place]] = [{} for _ in rows]
    for index, cells in enumerate(rows):
        row, column, last = grid[index], 0, 0
        for cell in cells:
            while column in row:
                column += row[column].span
            if column >= MOST_COLUMNS:
                row[last] = replace(row[last], nodes=(*row[last].nodes, cell))
                continue
            free = min((taken for taken in row if taken > column), default=MOST_COLUMNS) - column
            span, below = min(_span(cell, "colspan"), free), grid[index + 1 : index + _span(cell, "rowspan")]
            row[column], last = Place((cell,), column, span, "restart" if below else None), column
            for other in below:
                other[column] = Place((), column, span, "continue")
    width = max((place.column + place.span for row in grid for place in row.values()), default=0)
    for row in grid:
        covered = {place.column + step for place in row.values() for step in range(place.span)}
        row |= {column: Place((), column) for column in range(width) if column not in covered}
    return [[row[column] for column in sorted(row)] for row in grid]


def _span(cell: ElementWrapper, name: str) -> int:
    found = re.match(r"\s*([0-9]{1,5})", cell.etree_element.get(name, ""))
    return max(int(found[1]), 1) if found else 1


def column_widths(grid: Sequence[Sequence[Place]], kind: str, room: int) -> list[int]:
    """Widths in twips. The room goes first to whole words, then to numbers, lines of cells, and headers."""
    count = sum(place.span for place in grid[0])
    needs = np.zeros((4, count))
    for place in (place for row in grid for place in row if place.nodes):
        columns = slice(place.column, place.column + place.span)
        needs[:, columns] = np.maximum(
            needs[:, columns], np.array(_needs(place.nodes[0]))[:, None] / place.span
        )
    needs = needs * TABLE_POINTS * POINT + 2 * CELL_MARGIN + POINT
    widths = needs[0] if needs[0].sum() > room else needs[-1]
    for less, more in pairwise(needs):
        if less.sum() <= room < more.sum():
            widths = less + (more - less) * (room - less.sum()) / (more - less).sum()
    if kind == "equal":
        widths = np.ones(count)
    elif kind == "labels" and count == 2:
        labels = min(needs[-1, 0] * 1.25, LABELS_SHARE * room)
        widths = np.array([labels, room - labels])
    return [int(width) for width in widths * room / widths.sum()]


def _needs(cell: ElementWrapper) -> list[float]:
    """In ems: what the cell needs at each of those four steps."""
    lines = [" ".join(line.split()) for line in _text(cell.etree_element).split("\0")]
    line = max(text_width(line, bold=True) for line in lines)
    words = (text_width(word, bold=True) for line in lines for word in line.split())
    word = min(max(words, default=0.0), LONG_WORD) + 0.5 * any(
        "badge" in each.classes for each in cell.iter_subtree()
    )
    line = max(line, word)
    if cell.local_name == "th":
        needs = [word, word, word, line]
    elif cell.classes & {"r", "whole"} and "wraps" not in cell.classes:
        needs = [word, line, line, line]
    else:
        needs = [word, max(word, min(line, LONG_WORD / 2)), line, line]
    follows_number = "l" in cell.classes and cell.previous is not None and "r" in cell.previous.classes
    return [need + follows_number * AFTER_NUMBER / TABLE_POINTS for need in needs]


def _text(element: Element) -> str:
    """With a null character at each line break."""
    if not isinstance(element.tag, str):
        return ""
    own = "\0" if element.tag.endswith(("}br", "}p", "}li", "}div")) else ""
    return own + (element.text or "") + "".join(_text(child) + (child.tail or "") for child in element)


def may_fill_a_page(place: Place, widths: Sequence[int]) -> bool:
    """Whether the cell has more than `MOST_LINES`, at half an em for each letter."""
    letters = sum(widths[place.column : place.column + place.span]) / (TABLE_POINTS * POINT / 2) or 1
    lines = (line for node in place.nodes for line in _text(node.etree_element).split("\0"))
    return sum(1 + len(line) // letters for line in lines) > MOST_LINES
