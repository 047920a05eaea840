"""A figure that a section asks for, to be drawn later and perhaps in another process."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypedDict

# The text's width on the page, in inches. Figures are shown at their drawn size, so type sizes match.
FULL_WIDTH = 6.7
# The widest that a phone shows with its text about 10 pixels high.
PHONE_WIDTH = 3.9
DOTS_PER_INCH = 190


@dataclass(frozen=True, eq=False)
class Picture:
    """`draw(figure, *arguments)` on a figure of this size. `draw` is a module-level function."""

    draw: Callable[..., None]
    arguments: tuple[Any, ...]
    height: float
    width: float = FULL_WIDTH

    @property
    def pixels(self) -> tuple[int, int]:
        return round(self.width * DOTS_PER_INCH), round(self.height * DOTS_PER_INCH)


class Drawing(TypedDict):
    """A drawn picture as plain data, which a run can store. Each `src` is a PNG file as a data URI."""

    src: str
    pixels: tuple[int, int]
    # The same for a phone, where it can be rearranged; and the width in inches of what a phone shows.
    phone_src: str | None
    phone_width: float
    # Its numbers. See `figure_tables`.
    tables: list[dict[str, Any]]


def picture(draw: Callable[..., None], *arguments: Any, height: float, width: float = FULL_WIDTH) -> Picture:
    """A figure of this size in inches, which `draw(figure, *arguments)` will draw with matplotlib."""
    return Picture(draw, arguments, height, width)
