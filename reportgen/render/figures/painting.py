"""Painting a laid-out chart, or a picture, as a PNG file."""

import base64
import io
import logging
import threading
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.figure import Figure
from matplotlib.markers import MarkerStyle
from matplotlib.text import Text
from matplotlib.transforms import Affine2D, Bbox, IdentityTransform, TransformedBbox
from PIL import Image

from reportgen.contract.chart import Picture
from reportgen.render.figures.drawing import DOTS_PER_INCH, pixels
from reportgen.render.figures.shapes import Areas, Label, Lines, Markers, Shape, Sheet
from reportgen.render.figures.style import COLOURS, GREY, INK, MUTED
from reportgen.render.fonts import use_in_figures

# A fallback font rarely has our exact weights, and matplotlib would say so for every title.
logging.getLogger("matplotlib.font_manager").addFilter(lambda record: "font weight" not in str(record.msg))

# matplotlib's settings are global, and a dead worker's picture is drawn by the thread that fed it.
_ONE_AT_A_TIME = threading.Lock()

# Most of these are for pictures, so that they look like the charts.
SETTINGS: dict[Any, Any] = {
    "font.size": 8,
    "text.color": INK,
    # Users' text stays text: "$" starts no mathematics.
    "text.parse_math": False,
    "text.hinting": "no_hinting",
    "axes.prop_cycle": f"cycler(color={list(COLOURS)})",
    "axes.edgecolor": GREY,
    "axes.linewidth": 0.6,
    "axes.labelcolor": MUTED,
    "axes.titlesize": 8.5,
    "axes.titleweight": 600,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "hatch.linewidth": 0.4,
    "legend.frameon": False,
    **{f"{axis}tick.color": GREY for axis in "xy"},
    **{f"{axis}tick.labelcolor": INK for axis in "xy"},
}


@contextmanager
def painted(source: Sheet | Picture, fallback_fonts: Sequence[str] = ()) -> Iterator[Figure]:
    """The finished figure, in our style whatever the user's own matplotlib settings are."""
    settings = SETTINGS | {"font.family": use_in_figures(tuple(fallback_fonts))}
    with _ONE_AT_A_TIME, matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        # The report has a finding for letters that no font has.
        warnings.filterwarnings("ignore", message="Glyph .* missing from font")
        width, height = (side / DOTS_PER_INCH + 1e-9 for side in pixels(source))
        figure = Figure((width, height), dpi=DOTS_PER_INCH)
        canvas = FigureCanvasAgg(figure)
        if isinstance(source, Picture):
            figure.set_layout_engine("constrained")
            source.draw(figure, *source.arguments)
        else:
            _add_shapes(figure, source.shapes)
        canvas.draw()
        yield figure


def _add_shapes(figure: Figure, shapes: Sequence[Shape]) -> None:
    """Without axes, which would take most of the time and are laid out already."""
    inches = Affine2D().scale(DOTS_PER_INCH, -DOTS_PER_INCH).translate(0, figure.bbox.height)
    for shape in shapes:
        if (artist := _artist(shape, inches)) is None:
            continue
        artist.set_transform(IdentityTransform() if isinstance(shape, Markers) else inches)
        artist.set_zorder(0)
        if not isinstance(shape, Label) and shape.clip is not None:
            left, top, right, bottom = shape.clip
            artist.set_clip_box(TransformedBbox(Bbox.from_extents(left, bottom, right, top), inches))
        figure.add_artist(artist)


def _artist(shape: Shape, inches: Affine2D) -> Artist | None:
    if isinstance(shape, Label):
        font: dict[str, Any] = {
            "size": shape.size,
            "weight": 600 if shape.bold else 400,
            "color": shape.colour,
        }
        place: dict[str, Any] = {"ha": shape.across, "va": shape.down, "rotation": 90 * shape.upright}
        return Text(shape.x, shape.y, shape.text, linespacing=0.95, **font, **place) if shape.text else None
    if isinstance(shape, Lines):
        stroke: dict[str, Any] = {
            "colors": shape.colour,
            "linewidths": shape.width,
            "linestyles": [shape.dash],
        }
        return LineCollection(list(shape.paths), alpha=shape.opacity, **stroke)
    if isinstance(shape, Areas):
        if shape.hatched:
            return PolyCollection(
                shape.polygons, facecolors="none", edgecolors=shape.colours, hatch="//////", linewidths=0
            )
        # Smoothed edges would leave a seam between neighbouring cells.
        return PolyCollection(
            shape.polygons,
            facecolors=shape.colours,
            alpha=shape.opacity,
            linewidths=0,
            antialiaseds=shape.opacity < 1,
        )
    if not len(shape.points):
        return None
    marker = MarkerStyle(shape.marker)
    return PathCollection(
        [marker.get_path().transformed(marker.get_transform())],
        sizes=[shape.size**2],
        offsets=inches.transform(shape.points),
        facecolors="white" if shape.hollow else shape.colour,
        edgecolors=shape.colour,
        linewidths=0.7,
        alpha=shape.opacity,
    )


def png_uri(source: Sheet | Picture, fallback_fonts: Sequence[str]) -> str:
    """With a palette, which makes a PNG a third of the size. Shades that stand for values get a finer one."""
    with painted(source, fallback_fonts) as figure:
        image = Image.frombuffer("RGBA", pixels(source), figure.canvas.buffer_rgba())  # type: ignore[attr-defined]
    is_fine = isinstance(source, Sheet) and source.shaded
    indexed = image.convert("RGB").quantize(
        method=Image.Quantize.MAXCOVERAGE if is_fine else Image.Quantize.FASTOCTREE
    )
    # The background shares its entry with the palest edges, and would come out faintly grey.
    palette = np.reshape(indexed.getpalette() or [], (-1, 3))
    palette[palette.min(axis=1) >= 252] = 255
    indexed.putpalette(palette.astype(np.uint8).tobytes())
    # Figures are mostly runs of one colour. Looking for nothing else takes a third of the time.
    indexed.save(file := io.BytesIO(), "PNG", compress_type=zlib.Z_RLE)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()
