"""How wide a table's columns need to be, from the widths of our font's letters.

WeasyPrint would lay each cell out three times to learn this, and a phone cannot ask without a script.
"""

from functools import cache

import numpy as np
from PIL import ImageFont

from reportgen.render.fonts import font_file
from reportgen.render.grid import Cell, Grid

# In ems of a table's text: the width of paper and of a phone, a cell's padding, and the room for a word that
# is long enough to be broken.
PAPER = 56.0
PHONE = 26.0
PADDING = 1.1
LONG_WORD = 14.0


def paper_shares(table: Grid) -> list[float] | None:
    """Each column's share of the page's width, as automatic layout gives it; None if they cannot fit."""
    least, most = _limits(table, numbers_wrap=False)
    if least.sum() > PAPER or "width:" in table.markup:
        return None
    widths = (
        most if most.sum() <= PAPER else least + (most - least) * (PAPER - least.sum()) / (most - least).sum()
    )
    return list(widths / widths.sum())


def fits_a_phone(table: Grid) -> bool:
    """Whether its columns can stand side by side, with each interval under its value and prose readable."""
    least, most = _limits(table, numbers_wrap=True)
    return bool(np.maximum(least - 0.4, np.minimum(most / 5, 13)).sum() <= PHONE)


def _limits(table: Grid, *, numbers_wrap: bool) -> tuple[np.ndarray, np.ndarray]:
    """For each column, the width of what cannot be broken, and that of its longest line."""
    columns = ([header, *cells] for header, cells in zip(table.headers, table.columns, strict=True))
    limits = [np.max([_cell(cell, numbers_wrap) for cell in cells], axis=0) for cells in columns]
    least, most = np.transpose(limits) + PADDING
    return least, most


def _cell(cell: Cell, numbers_wrap: bool) -> tuple[float, float]:
    is_whole = cell.is_right_aligned and "scope" not in cell.attributes
    if "interval" in cell.markup and (numbers_wrap or not is_whole):
        head, bracket, interval = cell.text.rpartition("(")
        unbroken = [*head.split(), bracket + interval]
    elif is_whole or cell.markup.startswith('<span class="badge'):
        unbroken = cell.lines
    else:
        unbroken = cell.text.split()
    badges = 0.6 * cell.markup.count('class="badge')
    least = max(map(_width, unbroken), default=0)
    if "overflow-wrap" in cell.attributes and not is_whole:
        least = min(least, LONG_WORD)
    return least + badges, max(map(_width, cell.lines), default=0) + badges


def _width(text: str) -> float:
    return sum(map(_letter_width, text))


@cache
def _letter_width(letter: str) -> float:
    """In the heavier weight, to be safe. A letter of another script gets a whole em."""
    return _font().getlength(letter) / 100 if letter < "\u0530" or "\u2000" < letter < "\u2300" else 1.0


@cache
def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_file(600, "ttf"), 100, layout_engine=ImageFont.Layout.BASIC)
