"""Turning pictures into PNG files with their numbers, on all the cores."""

import base64
import io
import logging
import threading
import warnings
import zlib
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial

import matplotlib.style
import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from PIL import Image

from reportgen.progress import Progress
from reportgen.render.figure_tables import as_drawn, columns_in, figure_tables
from reportgen.render.fonts import use_in_figures
from reportgen.render.picture import DOTS_PER_INCH, PHONE_WIDTH, Drawing, Picture, pixels
from reportgen.render.stacking import stacked
from reportgen.render.style import SETTINGS
from reportgen.render.workers import MOST_WORKERS, in_a_worker, worker_count

logger = logging.getLogger(__name__)
# A fallback font rarely has our exact weights, and matplotlib would say so for every title.
logging.getLogger("matplotlib.font_manager").addFilter(lambda record: "font weight" not in str(record.msg))


# matplotlib's settings are global, and a dead worker's picture is drawn by the thread that fed it.
_ONE_AT_A_TIME = threading.Lock()


@contextmanager
def drawn(picture: Picture, fallback_fonts: Sequence[str] = ()) -> Iterator[Figure]:
    """The finished figure, in our style whatever the user's own matplotlib settings are."""
    settings = SETTINGS | {"font.family": use_in_figures(tuple(fallback_fonts))}
    with _ONE_AT_A_TIME, matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        # The report has a finding for letters that no font has.
        warnings.filterwarnings("ignore", message="Glyph .* missing from font")
        inches = [side / DOTS_PER_INCH + 1e-9 for side in pixels(picture)]
        figure = Figure((inches[0], inches[1]), dpi=DOTS_PER_INCH, layout="constrained")
        canvas = FigureCanvasAgg(figure)
        picture.draw(figure, *picture.arguments)
        if picture.width <= PHONE_WIDTH:
            for text in (*figure.texts, *(axes.xaxis.label for axes in figure.axes)):
                text.set_wrap(True)
        canvas.draw()
        yield figure


def draw(picture: Picture, fallback_fonts: Sequence[str]) -> Drawing:
    """The picture for a page and for a phone, and its numbers."""
    with drawn(picture, fallback_fonts) as figure:
        shaded = any(isinstance(of, QuadMesh) for axes in figure.axes for of in axes.collections)
        image, columns = _image(figure, shaded), columns_in(figure)
        places = [column.places(as_drawn) for column in columns]
        too_wide = picture.width > PHONE_WIDTH + 0.5
        stack = stacked(figure, image) if too_wide else None
        # The texts of a grid or a diagram would run into each other.
        can_shrink = not shaded and all(axes.axison for axes in figure.axes)
    phone, on_phone = None, places
    if stack is not None:
        phone, on_phone = stack.image, [column.places(stack.placing) for column in columns]
    elif too_wide and can_shrink:
        # Taller, for labels that now take two lines.
        with drawn(
            replace(picture, width=PHONE_WIDTH, height=1.3 * picture.height), fallback_fonts
        ) as figure:
            again = [column.places(as_drawn) for column in columns_in(figure)]
            if list(map(len, again)) == list(map(len, places)):
                phone, on_phone = _image(figure, shaded), again
    return {
        "src": _data_uri(image),
        "pixels": image.size,
        "phone_src": None if phone is None else _data_uri(phone),
        "phone_width": round((phone or image).width / DOTS_PER_INCH, 2),
        "tables": figure_tables(columns, [np.hstack(both) for both in zip(places, on_phone, strict=True)]),
    }


def _image(figure: Figure, shaded: bool) -> Image.Image:
    """With a palette, which makes a PNG a third of the size. Shades that stand for values get a finer one."""
    pixels = figure.canvas.buffer_rgba()  # type: ignore[attr-defined]
    image = Image.frombuffer("RGBA", figure.canvas.get_width_height(), pixels)
    method = Image.Quantize.MAXCOVERAGE if shaded else Image.Quantize.FASTOCTREE
    indexed = image.convert("RGB").quantize(method=method)
    # The background shares its entry with the palest edges, and would come out faintly grey.
    palette = np.reshape(indexed.getpalette() or [], (-1, 3))
    palette[palette.min(axis=1) >= 252] = 255
    indexed.putpalette(palette.astype(np.uint8).tobytes())
    return indexed


def _data_uri(image: Image.Image) -> str:
    # Figures are mostly runs of one colour. Looking for nothing else takes a third of the time.
    image.save(file := io.BytesIO(), "PNG", compress_type=zlib.Z_RLE)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


@contextmanager
def drawing_all(
    pictures: Sequence[Picture], fallback_fonts: Sequence[str], jobs: int | None, progress: Progress
) -> Iterator[Callable[[], list[Drawing | None]]]:
    """Set the workers drawing, and give a function that helps them finish and returns the drawings.

    A picture whose drawing crashed gives None.
    """
    drawings: list[Drawing | None] = [None] * len(pictures)
    waiting = deque(enumerate(pictures))

    def draw_some(draw_one: Callable[..., Drawing]) -> Iterator[None]:
        with suppress(IndexError):
            while True:
                position, picture = waiting.popleft()
                try:
                    drawings[position] = draw_one(picture, fallback_fonts)
                except Exception:
                    logger.exception("The figure %s could not be drawn.", picture.draw.__qualname__)
                yield

    def finish() -> list[Drawing | None]:
        for _ in draw_some(draw):
            progress.advanced(len(pictures) - len(waiting), len(pictures))
        feeders.shutdown()
        return drawings

    # A thread feeds each worker, and takes the next picture when that is free.
    with ThreadPoolExecutor(MOST_WORKERS) as feeders:
        for _ in range(worker_count(jobs)):
            feeders.submit(list, draw_some(partial(in_a_worker, jobs, draw)))
        try:
            yield finish
        finally:
            waiting.clear()
