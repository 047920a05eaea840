"""A figure as templates and stored runs have it: its pictures, and its numbers with their places."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from reportgen.contract.chart import FULL_WIDTH, Chart, Picture, Tree
from reportgen.contract.table import Table
from reportgen.render.figures import layout, tree
from reportgen.render.figures.shapes import Sheet

DOTS_PER_INCH = 190


@dataclass(frozen=True)
class Numbers:
    """Some of a figure's values. Coordinates are thousandths of the page's picture, then of the phone's."""

    title: str
    table: Table
    # For each row and each column but the first: x and y in both pictures, or nothing.
    places: list[list[str]]
    # The left, top, right and bottom of their panel in both pictures.
    panel: str = ""
    panel_title: str = ""
    is_grid: bool = False


@dataclass(frozen=True)
class Drawing:
    """Each `src` is a PNG file as a data URI, or a stand-in such as "picture:3" until that is painted."""

    src: str | None
    pixels: tuple[int, int]
    phone_src: str | None
    # The width in inches of what a phone shows.
    phone_width: float
    numbers: list[Numbers]
    evidence: tuple[str, ...] = ()

    @property
    def percent(self) -> float:
        """Its width, as a percentage of the text's."""
        return round(100 * self.pixels[0] / DOTS_PER_INCH / FULL_WIDTH, 1)


def pixels(source: Sheet | Picture) -> tuple[int, int]:
    return round(source.width * DOTS_PER_INCH), round(source.height * DOTS_PER_INCH)


def drawing(figure: Chart | Tree | Picture, stand_in: Callable[[Sheet | Picture], str]) -> Drawing:
    """Lay a figure out. `stand_in` takes each picture that is to be painted, and names it."""
    if isinstance(figure, Picture):
        stated = [Numbers("", figure.numbers, [])] if figure.numbers else []
        return Drawing(stand_in(figure), pixels(figure), None, figure.width, stated, figure.evidence)
    if isinstance(figure, Tree):
        page, phone = tree.for_a_page(figure), tree.for_a_phone(figure)
    else:
        page = layout.for_a_page(figure)
        phone = layout.for_a_phone(figure) if figure.width > layout.PHONE_WIDTH + 0.5 else page
    numbers = []
    for (title, cell, tables), (_, phone_cell, phone_tables) in zip(page.panels, phone.panels, strict=True):
        corners = [
            _thousandths(np.reshape(box, (2, 2)), laid.sheet)
            for box, laid in ((cell, page), (phone_cell, phone))
        ]
        for wide, narrow in zip(tables, phone_tables, strict=True):
            points = np.dstack(
                [_thousandths(wide.points, page.sheet), _thousandths(narrow.points, phone.sheet)]
            )
            places = [[_written(point) for point in row] for row in points.tolist()]
            is_ambiguous = len(tables) > 1 or (not title and len(page.panels) > 1)
            name = ": ".join(filter(None, [title, wide.name * is_ambiguous]))
            numbers.append(
                Numbers(
                    name, wide.tabulate(), places, _written(np.ravel(corners).tolist()), title, wide.is_grid
                )
            )
    src, phone_src = stand_in(page.sheet), None if phone is page else stand_in(phone.sheet)
    return Drawing(src, pixels(page.sheet), phone_src, phone.sheet.width, numbers, figure.evidence)


def _thousandths(points: np.ndarray, sheet: Sheet) -> np.ndarray:
    return 1000 * points / (sheet.width, sheet.height)


def _written(coordinates: list[float]) -> str:
    return "" if np.isnan(sum(coordinates)) else " ".join(f"{part:.0f}" for part in coordinates)
