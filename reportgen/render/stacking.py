"""Rearranging a drawn figure for a phone: its panels are cut out of the image, and set one under another."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from PIL import Image

from reportgen.render.artists import has_same_rows
from reportgen.render.figure_tables import is_colour_bar
from reportgen.render.picture import DOTS_PER_INCH, PHONE_WIDTH

WIDEST = PHONE_WIDTH * DOTS_PER_INCH
# In pixels.
GAP = 16


@dataclass(eq=False)
class Piece:
    """A part of the figure in pixels from its lower left, with the axes that are drawn in it."""

    box: Bbox
    axes: tuple[Axes, ...] = ()

    @property
    def width(self) -> float:
        return float(self.box.width)


@dataclass(frozen=True)
class Stacked:
    image: Image.Image
    # For each axes: the upper left of its piece, in the figure and in this image.
    corners: dict[Axes, tuple[tuple[float, float], tuple[int, int]]]

    def placing(self, axes: Axes, pixels: np.ndarray) -> np.ndarray:
        before, after = self.corners[axes]
        return np.asarray(1000 * ((pixels - before) * (1, -1) + after) / self.image.size)


def stacked(figure: Figure, image: Image.Image) -> Stacked | None:
    """The figure's palette `image` with its panels stacked, or None if none stands beside another."""
    shown = [axes for axes in figure.axes if axes.get_visible() and (axes.axison or axes.has_data())]
    rows = _grouped(shown, lambda axes: -axes.bbox.intervaly[::-1])
    columns = [_grouped(row, lambda axes: axes.bbox.intervalx) for row in rows]
    if all(sum(not is_colour_bar(panel[0]) for panel in row) < 2 for row in columns):
        return None
    # Legends and labels that belong to the whole figure lie above or below its panels.
    around = [of.get_window_extent() for of in (*figure.legends, *figure.texts)]
    above, below = ([box for box in around if (box.y0 > figure.bbox.height / 2) == high] for high in (1, 0))
    lines = [
        *([piece] for box in above for piece in _wrapped(box, image)),
        *(line for row in columns for line in _filled(_pieces(row))),
        *([piece] for box in below for piece in _wrapped(box, image)),
    ]
    return _pasted(lines, image)


def _grouped(panels: list[Axes], span: Callable[[Axes], np.ndarray]) -> list[list[Axes]]:
    """The axes in order, with those whose spans overlap together."""
    groups: list[list[Axes]] = []
    for axes in sorted(panels, key=lambda axes: span(axes)[0]):
        if groups and span(axes)[0] < max(span(other)[1] for other in groups[-1]) - 1:
            groups[-1].append(axes)
        else:
            groups.append([axes])
    return groups


def _pieces(row: list[list[Axes]]) -> list[Piece]:
    """A row's panels with their labels and colour bars, all of one height so that they still line up."""
    panels: list[list[Axes]] = []
    for panel in row:
        if panels and is_colour_bar(panel[0]):
            panels[-1] += panel
        else:
            panels.append(panel)
    boxes = [Bbox.union([_extent(axes) for axes in panel]) for panel in panels]
    whole = Bbox.union(boxes)
    return [
        Piece(Bbox.from_extents(box.x0, whole.y0, box.x1, whole.y1), tuple(panel))
        for box, panel in zip(boxes, panels, strict=True)
    ]


def _extent(axes: Axes) -> Bbox:
    beside = [*axes.texts, *axes.child_axes, *filter(None, [axes.get_legend()])]
    return (axes.get_tightbbox(bbox_extra_artists=beside) or axes.bbox).padded(2)


def _filled(pieces: list[Piece]) -> Iterator[list[Piece]]:
    """Lines of as many panels as fit. One that relied on the first panel's row labels starts with them."""
    first, line = pieces[0], [pieces[0]]
    labels = Piece(Bbox.from_extents(first.box.x0, first.box.y0, first.axes[0].bbox.x0 - 2, first.box.y1))
    for piece in pieces[1:]:
        if sum(of.width + GAP for of in line) + piece.width <= WIDEST:
            line.append(piece)
            continue
        yield line
        axes = piece.axes[0]
        unlabelled = not any(label.get_text() for label in axes.get_yticklabels())
        line = [labels, piece] if unlabelled and has_same_rows(axes, first.axes[0]) else [piece]
    yield line


def _wrapped(box: Bbox, image: Image.Image) -> list[Piece]:
    """A legend or a long label, cut at its widest gaps until each part fits."""
    if box.width <= WIDEST:
        return [Piece(box)]
    inked = np.flatnonzero(np.asarray(_cut(image, box).convert("L")).min(axis=0) < 250)
    middles, gaps = (inked[1:] + inked[:-1]) / 2, np.diff(inked)
    if not len(gaps):
        return [Piece(box)]
    cut = box.x0 + middles[np.argmax(gaps * (1 - np.abs(middles / box.width - 0.5)))]
    halves = (
        Bbox.from_extents(left, box.y0, right, box.y1) for left, right in ((box.x0, cut), (cut, box.x1))
    )
    return [piece for half in halves for piece in _wrapped(half, image)]


def _cut(image: Image.Image, box: Bbox) -> Image.Image:
    edges = np.clip([box.x0, image.height - box.y1, box.x1, image.height - box.y0], 0, image.size * 2)
    return image.crop(tuple(edges.round()))


def _pasted(lines: list[list[Piece]], image: Image.Image) -> Stacked:
    widths = [round(sum(piece.width + GAP for piece in line)) - GAP for line in lines]
    heights = [round(line[0].box.height) + GAP for line in lines]
    palette = image.getpalette() or []
    white = int(np.reshape(palette, (-1, 3)).sum(axis=1).argmax())
    sheet, top = Image.new("P", (max(widths), sum(heights) - GAP), white), 0
    sheet.putpalette(palette)
    corners: dict[Axes, tuple[tuple[float, float], tuple[int, int]]] = {}
    for line, height in zip(lines, heights, strict=True):
        left = 0
        for piece in line:
            sheet.paste(_cut(image, piece.box), (left, top))
            start = max(piece.box.x0, 0), min(piece.box.y1, image.height)
            corners |= dict.fromkeys(piece.axes, (start, (left, top)))
            left += round(piece.width) + GAP
        top += height
    return Stacked(sheet, corners)
