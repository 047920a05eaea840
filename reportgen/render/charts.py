"""The pieces that figures are made of."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.ticker import Formatter, MaxNLocator, NullFormatter
from numpy.typing import ArrayLike

from reportgen import wording
from reportgen.render.picture import PHONE_WIDTH
from reportgen.render.series import UNREAD, name_rows
from reportgen.render.style import GREY, INK, LIGHT_BLUE, TEXT_SIZE
from reportgen.wording import all_shortened as fit_all
from reportgen.wording import shortened as fit  # noqa

#

ROW_HEIGHT = 0.185
PHONE_LETTERS = 26


def text_width(figure: Figure, text: str) -> float:
    """The width in inches of one line of ordinary figure text."""
    renderer = figure.canvas.get_renderer()  # type: ignore[attr-defined]
    pixels = renderer.get_text_width_height_descent(text, FontProperties(size=TEXT_SIZE), ismath=False)[0]
    return float(pixels / figure.dpi)


class NumberFormatter(Formatter):
    """Ticks with thousands separated, and with as many decimals as tell them apart."""

    def __init__(self, scale: float, suffix: str, signed: bool) -> None:
        self.scale, self.suffix, self.signed = scale, suffix, signed

    def __call__(self, value: float, position: int | None = None) -> str:
        return self.format_ticks([value])[0]

    def format_ticks(self, values: list[float]) -> list[str]:
        return tick_texts(np.asarray(values) * self.scale, self.suffix, signed=self.signed)


def tick_texts(ticks: ArrayLike, suffix: str = "", *, signed: bool = False) -> list[str]:
    """Labels for an axis's round numbers; very large ones are counted in millions or billions."""
    values = np.asarray(ticks, dtype=float)
    largest = np.abs(values).max(initial=0)
    step = np.diff(np.unique(values)).min(initial=largest or 1)
    for size, letter in ((1e9, "bn"), (1e6, "m")):
        if step >= size / 10 and largest >= size:
            values, step, suffix = values / size, step / size, letter + suffix
            break
    decimals = next(
        (d for d in range(15) if np.abs(values.round(d) - values).max(initial=0) < step / 1e3), 15
    )
    texts = [wording.fixed(value, decimals, signed=signed) + suffix for value in values]
    # Four digits go without a separator, because they are so often years.
    return [text.replace(",", "") for text in texts] if largest < 10_000 else texts


def number_axis(
    axis: Axis,
    *,
    ticks: int = 5,
    percent: bool = False,
    points: bool = False,
    signed: bool = False,
    whole: bool = False,
) -> None:
    """Give a numeric axis a few round ticks. Shares can be shown as a `percent`, or as percentage
    `points`."""
    if axis.get_scale() == "linear":
        axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 5, 10], integer=whole))
    axis.set_major_formatter(NumberFormatter(100 if percent or points else 1, "%" if percent else "", signed))
    axis.set_minor_formatter(NullFormatter())


def rows_height(rows: int, margins: float = 0.6) -> float:
    """The height in inches of a chart with one labelled row for each of `rows` things."""
    return margins + ROW_HEIGHT * max(rows, 2)


def _is_for_a_phone(part: Axes | Figure) -> bool:
    return bool(part.figure.bbox.width <= PHONE_WIDTH * part.figure.dpi)


def label_rows(axes: Axes, labels: Sequence[Any], width: int = 34, lines: int = 1) -> None:
    """Label the rows at y = 0, 1, 2... from the top down."""
    name_rows(axes, labels)
    if _is_for_a_phone(axes) and width > PHONE_LETTERS:
        width, lines = PHONE_LETTERS, 2
    axes.set_yticks(range(len(labels)), fit_all(labels, width, lines), linespacing=0.95)
    axes.set_ylim(len(labels) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines["left"].set_visible(False)
    axes.grid(axis="x")


def whiskers(axes: Axes, rows: ArrayLike, lower: ArrayLike, upper: ArrayLike, colour: str = INK) -> None:
    """Horizontal intervals; those with a missing end are left out."""
    axes.hlines(rows, np.asarray(lower, float), np.asarray(upper, float), color=colour, linewidth=0.8)


def bars(
    axes: Axes,
    labels: Sequence[Any],
    values: ArrayLike,
    lower: ArrayLike | None = None,
    upper: ArrayLike | None = None,
    colour: str | Sequence[str] = LIGHT_BLUE,
) -> None:
    """Horizontal bars from zero, first on top, with their intervals."""
    rows = np.arange(len(labels))
    axes.barh(rows, np.asarray(values, float), height=0.62, color=colour)
    if lower is not None and upper is not None:
        whiskers(axes, rows, lower, upper)
    axes.axvline(0, color=GREY, linewidth=0.6)
    label_rows(axes, labels)
    number_axis(axes.xaxis)


def legend(figure: Figure, handles: Sequence[Artist], labels: Sequence[Any], columns: int = 4) -> None:
    """One legend above the whole figure."""
    columns = min(columns, len(handles), 2 if _is_for_a_phone(figure) else columns)
    texts = fit_all(labels, int(figure.get_figwidth() * 17 / columns) - 8)
    # matplotlib drops a label that starts with an underscore, so the texts go in afterwards.
    place = "outside upper left" if figure.get_layout_engine() else "upper left"
    box = figure.legend(handles, ["x"] * len(handles), loc=place, ncols=columns)  # type: ignore[call-overload]
    for entry, text in zip(box.get_texts(), texts, strict=True):
        entry.set_text(text)


def unit_square(axes: Axes, title: str, across: str, up: str, *, diagonal: bool = True) -> None:
    """Axes for one share against another."""
    if diagonal:
        axes.plot([0, 1], [0, 1], color=GREY, linewidth=0.8, gid=UNREAD)
    axes.set(title=title, xlabel=across, ylabel=up, xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    for axis in (axes.xaxis, axes.yaxis):
        number_axis(axis, percent=True, ticks=3)
    axes.grid()
