"""A figure that a section asks for, to be drawn later and perhaps in another process."""

from typing import Any, TypedDict

from reportgen.contract.chart import FULL_WIDTH as FULL_WIDTH
from reportgen.contract.chart import Picture as Picture
from reportgen.contract.chart import picture as picture

# The widest that a phone shows with its text about 10 pixels high.
PHONE_WIDTH = 3.9
DOTS_PER_INCH = 190


class Drawing(TypedDict):
    """A drawn picture as plain data, which a run can store. Each `src` is a PNG file as a data URI."""

    src: str
    pixels: tuple[int, int]
    # The same for a phone, where it can be rearranged; and the width in inches of what a phone shows.
    phone_src: str | None
    phone_width: float
    # Its numbers. See `figure_tables`.
    tables: list[dict[str, Any]]


def pixels(picture: Picture) -> tuple[int, int]:
    return round(picture.width * DOTS_PER_INCH), round(picture.height * DOTS_PER_INCH)
