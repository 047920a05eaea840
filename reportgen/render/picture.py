"""A figure that a section asks for, to be drawn later and perhaps in another process."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

# The text's width on the page, in inches. Figures are shown at their drawn size, so type sizes match.
FULL_WIDTH = 6.7


@dataclass(frozen=True, eq=False)
class Picture:
    """`draw(figure, *arguments)` on a figure of this size. `draw` is a module-level function."""

    draw: Callable[..., None]
    arguments: tuple[Any, ...]
    height: float
    width: float = FULL_WIDTH


def picture(draw: Callable[..., None], *arguments: Any, height: float, width: float = FULL_WIDTH) -> Picture:
    return Picture(draw, arguments, height, width)
