"""A grid of shaded cells. Every key gets an equal cell, so a long tail hides nothing."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from reportgen.contract.chart import Grid, Values
from reportgen.contract.table import Cell, Column, Row, Table
from reportgen.render.figures.frame import PAD, Frame, Placed, bottom_labels, side_margin, side_title
from reportgen.render.figures.scales import (
    NumberScale,
    Ticks,
    axis_title,
    floats,
    key_texts,
    range_texts,
    thinned,
)
from reportgen.render.figures.shapes import (
    LINE_HEIGHT,
    Areas,
    Box,
    Label,
    Shape,
    fitted,
    fitted_title,
    text_height,
    text_width,
)
from reportgen.render.figures.style import DIVERGING, GREY, INK, SEQUENTIAL, shades

BAR_WIDTH = 0.08
BAR_STEPS = 40
LONGEST_UPRIGHT_LABEL = 1.1


class GridFrame(Frame):
    def __init__(self, grid: Grid) -> None:
        self.grid, self.title, self.width, self.bottom_title = (
            grid,
            grid.title,
            grid.width,
            grid.columns.title,
        )
        self.cells = floats(grid.cells)
        self.rows = () if _are_numbers(grid.row_keys) else key_texts(grid.row_keys)
        self.row_height = 0.2 if grid.labelled else 0.135
        reach = float(np.nanmax(np.abs(self.cells), initial=0))
        centred = replace(grid.values, includes=(-reach, reach)) if grid.values.format.signed else grid.values
        self.scale = NumberScale(centred, [self.cells], margin=0)
        self.colours = DIVERGING if grid.values.format.signed else SEQUENTIAL

    def margins(self, height: float) -> tuple[float, float]:
        ticks = (
            [] if self.rows else thinned(_ticks(self.grid.row_keys, len(self.cells)), height, upright=True)
        )
        is_labelled = bool(ticks or self.row_labels)
        self._side_ticks, self._bar_ticks = ticks, self.scale.ticks(height, upright=True)
        self._side_title = fitted_title(self.grid.rows.title, height + 0.3) if is_labelled else ""
        self._bar_title = fitted_title(axis_title(self.grid.values), height + 0.3)
        self._bar_margin = (
            BAR_WIDTH + PAD + side_margin([text for _, text in self._bar_ticks], self._bar_title)
        )
        left = side_margin([*self.row_labels, *(text for _, text in ticks)], self._side_title)
        return left, 0.1 if self.grid.labelled else self._bar_margin + 0.1

    def _bottom_ticks(self, width: float) -> tuple[Ticks, bool]:
        """The labels of the columns, and whether they must stand upright."""
        ticks = _ticks(self.grid.column_keys, self.cells.shape[1])
        if _are_numbers(self.grid.column_keys):
            return thinned(ticks, width), False
        places, names = zip(*ticks, strict=True)
        room = width / len(names) - 0.04
        upright = any(text_width(word) > room for name in names for word in name.split())
        labels = fitted(names, LONGEST_UPRIGHT_LABEL) if upright else fitted(names, room, 3)
        ticks = list(zip(places, labels, strict=True))
        return (thinned(ticks, 1.15 * width, upright=True) if upright else ticks), upright

    def foot(self, width: float) -> float:
        ticks, upright = self._bottom_ticks(width)
        return PAD + max(
            [LINE_HEIGHT, *((text_width if upright else text_height)(text) for _, text in ticks)]
        )

    def _boxes(self, box: Box) -> Iterator[tuple[float, Box]]:
        """Each cell's value and box, row by row. Names run down the side, and numbers run up it."""
        across = np.linspace(box.left, box.right, self.cells.shape[1] + 1)
        down = np.linspace(box.top, box.bottom, len(self.cells) + 1)[:: 1 if self.rows else -1]
        for (row, column), value in np.ndenumerate(self.cells):
            yield value, Box(*map(float, (across[column], down[row], across[column + 1], down[row + 1])))

    def shapes(self, box: Box, cell: Box) -> Iterator[Shape]:
        known = [(value, own) for value, own in self._boxes(box) if not np.isnan(value)]
        fractions = self.scale([value for value, _ in known])
        yield Areas([box.corners], GREY, hatched=True)
        yield Areas([own.corners for _, own in known], shades(self.colours, fractions))
        if self.grid.labelled:
            for (value, own), fraction in zip(known, fractions, strict=True):
                text = self.grid.values.format.text(value) if value else ""
                x, y = np.mean(own.corners, axis=0)
                yield Label(text, x, y, colour="white" if fraction > 0.5 else INK)
        else:
            yield from self._colour_bar(box)
        rows = [(1 - (row + 0.5) / len(self.rows), text) for row, text in enumerate(self.row_labels)]
        for place, text in (*rows, *self._side_ticks):
            yield Label(text, box.left - PAD, box.bottom - place * box.height, "right")
        yield side_title(self._side_title, cell.left, box)
        ticks, upright = self._bottom_ticks(box.width)
        if upright:
            yield from (
                Label(text, box.left + place * box.width, box.bottom + PAD, down="top", upright=True)
                for place, text in ticks
            )
        else:
            yield from bottom_labels(ticks, box, cell)

    def _colour_bar(self, box: Box) -> Iterator[Shape]:
        left, right = box.right + PAD, box.right + PAD + BAR_WIDTH
        steps = [
            Box(left, low, right, high).corners
            for low, high in pairwise(np.linspace(box.bottom, box.top, BAR_STEPS + 1))
        ]
        yield Areas(steps, shades(self.colours, (np.arange(BAR_STEPS) + 0.5) / BAR_STEPS))
        for place, text in self._bar_ticks:
            yield Label(text, right + 0.04, box.bottom - place * box.height, "left")
        yield side_title(self._bar_title, box.right + self._bar_margin - text_height(self._bar_title), box)

    def numbers(self, box: Box) -> list[Placed]:
        # A missing cell is drawn nowhere.
        centres = np.array([np.mean(own.corners, axis=0) + 0 * value for value, own in self._boxes(box)])
        return [Placed(self._table, centres.reshape(*self.cells.shape, 2), is_grid=True)]

    def _table(self) -> Table:
        grid, style = self.grid, self.grid.values.format.fitted_to(self.cells.ravel())
        down, across = (
            _cell_names(keys, count)
            for keys, count in zip((grid.row_keys, grid.column_keys), self.cells.shape, strict=True)
        )
        columns = [
            Column(
                f"{grid.columns.title}: {name}" if grid.columns.title else name,
                format=style,
                unit=grid.values.title,
            )
            for name in across
        ]
        rows = [
            Row(tuple(map(Cell.of, (name, *values)))) for name, values in zip(down, self.cells, strict=True)
        ]
        return Table([Column(grid.rows.title or "Name", ordered=True), *columns], rows)


def _are_numbers(keys: Values) -> bool:
    return not any(isinstance(key, str) for key in keys)


def _ticks(keys: Values, cells: int) -> Ticks:
    """Keys stand at the middles of their cells or, where there is one more of them, at the edges."""
    offset = 0.5 if len(keys) == cells else 0
    return [((position + offset) / cells, text) for position, text in enumerate(key_texts(keys))]


def _cell_names(keys: Values, cells: int) -> list[str]:
    return key_texts(keys) if len(keys) == cells else range_texts(keys)
