"""The key to a chart's series."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from reportgen.render.figures.shapes import Areas, Box, Label, Lines, Markers, Shape, fitted, text_width
from reportgen.render.figures.style import Pen

SAMPLE_WIDTH = 0.22
LINE_PITCH = 0.16
LONGEST_NAME = 2.6


class Entry(NamedTuple):
    name: str
    mark: str
    pen: Pen


def legend(entries: Sequence[Entry], box: Box, *, bold: bool = False) -> tuple[list[Shape], float]:
    """The entries from the upper left of `box`, on as many lines as its width needs, and their height."""
    names = fitted([entry.name for entry in entries], min(LONGEST_NAME, box.width - 0.3), bold=bold)
    shapes: list[Shape] = []
    x, lines = box.left, 1
    for entry, name in zip(entries, names, strict=True):
        width = SAMPLE_WIDTH + 0.04 + text_width(name, bold=bold)
        if x + width > box.right and x > box.left:
            x, lines = box.left, lines + 1
        y = box.top + (lines - 0.5) * LINE_PITCH
        shapes += [*_sample(entry, x, y), Label(name, x + SAMPLE_WIDTH + 0.04, y, "left", bold=bold)]
        x += width + 0.1
    return shapes, lines * LINE_PITCH * bool(entries)


def _sample(entry: Entry, x: float, y: float) -> Iterator[Shape]:
    colour, dash, marker = entry.pen
    if entry.mark in ("bars", "band"):
        yield Areas([Box(x, y - 0.04, x + SAMPLE_WIDTH, y + 0.04).corners], colour)
    if entry.mark in ("line", "steps", "connected"):
        yield Lines([[(x, y), (x + SAMPLE_WIDTH, y)]], colour, 1.3, dash)
    if entry.mark in ("points", "connected"):
        yield Markers(np.array([[x + SAMPLE_WIDTH / 2, y]]), colour, marker)
