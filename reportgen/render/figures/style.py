"""The look of every figure. Series differ in dash and marker too, so they survive a grey printer."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from reportgen.contract.chart import Look

INK = "#1c2530"
MUTED = "#5a6572"
GREY = "#a9b2bd"
PALE = "#e4e8ed"
BLUE = "#1f5f9e"
LIGHT_BLUE = "#9dc0e0"
ORANGE = "#d9730d"
DARK_ORANGE = "#8a4200"
PALE_ORANGE = "#fdeed9"

SEQUENTIAL = ("#f4f8fc", LIGHT_BLUE, BLUE, "#0d2b4a")
DIVERGING = ("#a04d00", "#f0b878", "#fafafa", LIGHT_BLUE, BLUE)
LOW_TO_HIGH = ("#f5b35c", "#5b93c7", "#0d2b4a")

# After Okabe and Ito's palette, which the common kinds of colour-blindness can tell apart.
COLOURS = (BLUE, ORANGE, "#009e73", "#b5589a", INK, "#56b4e9")
DASHES = ("-", (0, (4, 1.5)), (0, (1, 1.2)), (0, (5, 1.2, 1, 1.2)), (0, (8, 2)))
MARKERS = ("o", "D", "^", "s", "v", "P", "X")


class Pen(NamedTuple):
    colour: str
    dash: Any = "-"
    marker: str = "o"


HIGHLIGHT = Pen(ORANGE, marker="D")
_NAMED = {"pale": Pen(LIGHT_BLUE), "grey": Pen(GREY, marker="s"), "black": Pen(INK)}


def pen(look: Look | None) -> Pen:
    look = look or 0
    if isinstance(look, str):
        return _NAMED[look]
    return Pen(COLOURS[look % len(COLOURS)], DASHES[look % len(DASHES)], MARKERS[look % len(MARKERS)])


def shades(scale: Sequence[str], fractions: Any) -> list[str]:
    """The colours at these fractions of the way along a colour scale."""
    stops = np.array([list(bytes.fromhex(colour[1:])) for colour in scale])
    channels = [np.interp(fractions, np.linspace(0, 1, len(scale)), channel) for channel in stops.T]
    return ["#" + colour.tobytes().hex() for colour in np.column_stack(channels).round().astype(np.uint8)]
