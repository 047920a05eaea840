"""What the panels of series and the heat maps have in common: a plotting area with labels around it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from reportgen.contract.table import Table
from reportgen.render.figures.legend import Entry
from reportgen.render.figures.scales import Ticks
from reportgen.render.figures.shapes import LINE_HEIGHT, Box, Label, Shape, fitted, text_height, text_width
from reportgen.render.figures.style import MUTED

# Between a plotting area and its labels.
PAD = 0.06
# Past this many rows, a long name is shortened rather than wrapped.
MOST_WRAPPED_ROWS = 16


@dataclass(frozen=True, eq=False)
class Placed:
    """Some of a panel's numbers, with the point at which each is drawn: an array (rows, series, 2)."""

    # A chart is laid out twice, and its numbers are tabulated once.
    tabulate: Callable[[], Table]
    points: np.ndarray
    # What tells it from the panel's other tables.
    name: str = ""
    is_grid: bool = False


class Frame(ABC):
    """A panel that is being laid out. The layout asks for its margins, and then gives it a `Box`."""

    title: str
    remark: str = ""
    bottom_title: str
    width: float
    # The names down its side, if that is how it runs, and their labels once `label_rows` has fitted them.
    rows: Sequence[str] = ()
    row_labels: Sequence[str] = ()
    bold_rows: Collection[int] = ()
    row_height: float
    entries: Sequence[Entry] = ()

    def label_rows(self, room: float) -> None:
        self.row_labels = fitted(
            self.rows, room, 2 if len(self.rows) <= MOST_WRAPPED_ROWS else 1, bold=bool(self.bold_rows)
        )
        if any("\n" in label for label in self.row_labels):
            self.row_height = max(self.row_height, 2 * LINE_HEIGHT + 0.01)

    @abstractmethod
    def margins(self, height: float) -> tuple[float, float]:
        """The room that it needs to the left and to the right of a plotting area of about this height."""

    @abstractmethod
    def foot(self, width: float) -> float:
        """The room that it needs between a plotting area of this width and the title under it."""

    @abstractmethod
    def shapes(self, box: Box, cell: Box) -> Iterator[Shape]:
        """All that is drawn in and around the plotting area `box`, but the titles. `cell` has margins."""

    @abstractmethod
    def numbers(self, box: Box) -> list[Placed]:
        """The values that `shapes` drew."""


def side_margin(labels: Sequence[str], title: str, *, bold: bool = False) -> float:
    widest = max((text_width(label, bold=bold) for label in labels), default=0)
    return 0.02 + widest + PAD + text_height(title) + PAD * bool(title)


def side_title(title: str, x: float, box: Box) -> Label:
    return Label(title, x + 0.01, (box.top + box.bottom) / 2, "left", colour=MUTED, upright=True)


def bottom_labels(ticks: Ticks, box: Box, cell: Box) -> Iterator[Label]:
    """Labels under the plotting area. One that would stick out of the cell is left out."""
    for place, text in ticks:
        x, half = box.left + place * box.width, text_width(text) / 2
        if cell.left <= x - half and x + half <= cell.right + 0.02:
            yield Label(text, x, box.bottom + PAD, down="top")
