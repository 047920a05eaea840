"""What a laid-out chart consists of. All lengths are inches from the upper left, and sizes are points."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

import numpy as np

from reportgen import wording
from reportgen.render import fonts
from reportgen.render.figures.style import INK

TICK_SIZE = 7.5
TITLE_SIZE = 8.5
LINE_HEIGHT = 0.125


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    @property
    def corners(self) -> list[tuple[float, float]]:
        left, top, right, bottom = self
        return [(left, top), (right, top), (right, bottom), (left, bottom)]


@dataclass(frozen=True)
class Label:
    text: str
    x: float
    y: float
    across: Literal["left", "center", "right"] = "center"
    down: Literal["top", "center", "bottom"] = "center"
    colour: str = INK
    size: float = TICK_SIZE
    bold: bool = False
    upright: bool = False


@dataclass(frozen=True, eq=False)
class Lines:
    paths: Any
    colour: str
    width: float = 0.6
    dash: Any = "-"
    opacity: float = 1
    clip: Box | None = None


@dataclass(frozen=True, eq=False)
class Areas:
    polygons: Any
    colours: Any
    opacity: float = 1
    hatched: bool = False
    clip: Box | None = None


@dataclass(frozen=True, eq=False)
class Markers:
    points: np.ndarray
    # One for all the points, or one for each.
    colour: str | Sequence[str]
    marker: str = "o"
    size: float = 3.6
    hollow: bool = False
    opacity: float = 1
    clip: Box | None = None


Shape = Label | Lines | Areas | Markers


@dataclass(eq=False)
class Sheet:
    """A whole picture. Later shapes are drawn over earlier ones."""

    width: float
    height: float = 0
    shapes: list[Shape] = field(default_factory=list)
    # Whether shades stand for values, and so must not be merged to save space.
    shaded: bool = False


def text_width(text: str, size: float = TICK_SIZE, *, bold: bool = False) -> float:
    """The width of the longest line."""
    return max(fonts.text_width(line, bold=bold) for line in text.split("\n")) * size / 72


def text_height(text: str) -> float:
    return LINE_HEIGHT * len(text.splitlines())


def fitted(
    texts: Sequence[Any], room: float, lines: int = 1, size: float = TICK_SIZE, *, bold: bool = False
) -> list[str]:
    """Users' texts, wrapped and shortened until they fit this width, and still told apart."""
    letters = max(int(room * 72 / size / 0.4), 4)
    while True:
        shortened = wording.all_shortened(texts, letters, lines)
        widest = max((text_width(text, size, bold=bold) for text in shortened), default=0)
        if widest <= room or letters <= 4:
            return shortened
        letters -= 1 + letters // 25


def fitted_title(title: str, room: float, size: float = TICK_SIZE, *, bold: bool = False) -> str:
    return title and fitted([title], room, 2, size, bold=bold)[0]
