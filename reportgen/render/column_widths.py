"""How wide a table's columns need to be, from the widths of our font's letters.

WeasyPrint would lay each cell out three times to learn this, and a phone cannot ask without a script.
"""

import math

import numpy as np

from reportgen.contract.table import Cell, Column, Table
from reportgen.render.fonts import text_width

# In ems of a table's text: the width of paper and of a phone, a cell's padding, and the room for a word that
# is long enough to be broken.
PAPER = 56.0
PHONE = 26.0
PADDING = 1.1
LONG_WORD = 14.0
# The size of muted words and of intervals, and the padding of a badge.
SMALL = 0.92
BADGE = 0.6
# How much more room text takes once it wraps, and a row's padding in lines.
WRAPPING = 1.2
ROW_PADDING = 0.35


class Widths:
    """For each column: what cannot be broken on paper, the same on a phone, and its longest line."""

    def __init__(self, table: Table) -> None:
        self.table = table
        limits = [
            np.max(
                [
                    _limits(cell, column)
                    for cell in (Cell.of(column.heading), *(row.cells[position] for row in table.rows))
                ],
                axis=0,
            )
            for position, column in enumerate(table.columns)
        ]
        self.on_paper, self.on_a_phone, self.longest = np.reshape(limits, (-1, 3)).T + PADDING

    def paper_shares(self) -> list[float]:
        """Each column's share of the page's width, as automatic layout gives it; none if they cannot fit."""
        least, widths = self.on_paper, self.longest
        if least.sum() > PAPER:
            return []
        if widths.sum() > PAPER:
            widths = least + (widths - least) * (PAPER - least.sum()) / (widths - least).sum()
        return list(widths / widths.sum())

    def lines_on_paper(self) -> float:
        """At most how many lines the table takes, with the padding of its rows."""
        if not (shares := self.paper_shares()):
            return math.inf
        columns = self.table.columns

        def lines(cell: Cell, column: Column, share: float) -> int:
            width = text_width(" ".join([*cell.number_texts(column), cell.text]))
            breaks = cell.text.count("\n") + sum(part.new_line for part in cell.words)
            return breaks + max(math.ceil(WRAPPING * width / (PAPER * share)), 1)

        rows = [[Cell.of(column.heading) for column in columns], *(row.cells for row in self.table.rows)]
        return sum(max(map(lines, cells, columns, shares)) + ROW_PADDING for cells in rows)

    def fit_a_phone(self) -> bool:
        """Whether they can stand side by side, with each interval under its value and prose readable."""
        return bool(np.maximum(self.on_a_phone - 0.4, np.minimum(self.longest / 5, 13)).sum() <= PHONE)


def _limits(cell: Cell, column: Column) -> tuple[float, float, float]:
    value, interval = cell.number_texts(column)
    number = [text_width(value, bold=True), SMALL * text_width(f" ({interval})", bold=True) * bool(interval)]
    lines, word = [sum(number)], 0.0
    for part in cell.words:
        size = SMALL if part.style == "muted" else 1
        whole = size * text_width(part.text + " (§12)" * part.numbered, bold=True) + BADGE * part.is_badge
        words = (
            [whole] if part.is_badge else [size * text_width(word, bold=True) for word in part.text.split()]
        )
        word = max([word, *(min(width, LONG_WORD) for width in words)])
        lines += [whole] if part.new_line else [lines.pop() + 0.25 + whole]
    return max(sum(number), word), max(*number, word), max(lines)
