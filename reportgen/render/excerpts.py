"""Keeping a report to a few pages: texts cut to a width, and as much evidence as fits a height."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from reportgen.contract.table import Table
from reportgen.render.column_widths import PAPER, Widths
from reportgen.render.figures.drawing import DOTS_PER_INCH, Drawing
from reportgen.render.fonts import text_width

# The ems that a line of text on paper holds once its words have wrapped, and a small line's height in inches.
LINE = 48
LINE_HEIGHT = 0.15


def clipped(text: object, lines: float = 1) -> str:
    """The start of a text that fits so many lines of the page, however wide its letters are."""
    words, room = " ".join(str(text).split()), lines * LINE
    for position, letter in enumerate(words):
        if (room := room - text_width(letter)) < 0:
            kept = words[:position]
            return (kept.rpartition(" ")[0] if " " in kept[-15:] else kept).rstrip(",;:") + "…"
    return words


@dataclass(frozen=True)
class Exhibit:
    """A table or a figure, as a section showed it."""

    value: Table | Drawing
    caption: str
    alt: str | None

    def shows(self, name: str) -> bool:
        rows = self.value.rows if isinstance(self.value, Table) else ()
        return any(name in part.evidence for part in (self.value, *rows))

    @property
    def inches(self) -> float:
        """Its height on paper, with its caption and margins."""
        lines: float = math.ceil(text_width(Markup(self.caption).striptags()) / (0.9 * PAPER)) + 2
        if isinstance(self.value, Table):
            return LINE_HEIGHT * (lines + Widths(self.value).lines_on_paper())
        return LINE_HEIGHT * lines + self.value.pixels[1] / DOTS_PER_INCH


def excerpts(
    exhibits: Sequence[Exhibit], citations: Iterable[Sequence[str]], inches: float
) -> list[tuple[Exhibit, list[str]]]:
    """For each citation in turn, its most exact exhibit that still fits, with the names that lead there.

    A citation is the names of where its evidence may be, the most exact first.
    """
    chosen: dict[int, list[str]] = {}
    for names in citations:
        showing = (at for name in names for at, exhibit in enumerate(exhibits) if exhibit.shows(name))
        if (
            at := next((at for at in showing if at in chosen or exhibits[at].inches <= inches), None)
        ) is None:
            continue
        inches -= 0 if at in chosen else exhibits[at].inches
        chosen.setdefault(at, []).append(names[0])
    return [(exhibits[at], names) for at, names in chosen.items()]
