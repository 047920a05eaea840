"""Turning pictures into PNG files, on all the cores."""

import base64
import io
import logging
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager

import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from reportgen.progress import Progress
from reportgen.render.fonts import use_in_figures
from reportgen.render.picture import Picture
from reportgen.render.style import DOTS_PER_INCH, SETTINGS
from reportgen.render.workers import drawing_workers

logger = logging.getLogger(__name__)
# A fallback font rarely has our exact weights, and matplotlib would say so for every title.
logging.getLogger("matplotlib.font_manager").addFilter(lambda record: "font weight" not in str(record.msg))


@contextmanager
def drawn(picture: Picture, fallback_fonts: Sequence[str] = ()) -> Iterator[Figure]:
    """The finished figure, in our style whatever the user's own matplotlib settings are."""
    settings = SETTINGS | {"font.family": use_in_figures(tuple(fallback_fonts))}
    with matplotlib.style.context(["default", settings]), warnings.catch_warnings():
        # The report has a finding for letters that no font has.
        warnings.filterwarnings("ignore", message="Glyph .* missing from font")
        figure = Figure((picture.width, picture.height), dpi=DOTS_PER_INCH, layout="constrained")
        canvas = FigureCanvasAgg(figure)
        picture.draw(figure, *picture.arguments)
        canvas.draw()
        yield figure


def data_uri(picture: Picture, fallback_fonts: Sequence[str]) -> str:
    with drawn(picture, fallback_fonts) as figure:
        canvas = figure.canvas
        pixels = canvas.buffer_rgba()  # type: ignore[attr-defined]
        image = Image.frombuffer("RGBA", canvas.get_width_height(), pixels).convert("RGB")
    file = io.BytesIO()
    image.save(file, "PNG", compress_level=4)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def draw_all(
    pictures: Sequence[Picture], fallback_fonts: Sequence[str], jobs: int | None, progress: Progress
) -> list[str | None]:
    """Each picture as a data URI, or None for one whose drawing crashed."""
    workers = drawing_workers(jobs)
    offered: list[Future[str] | None] = [
        workers.submit(data_uri, picture, fallback_fonts) if workers else None for picture in pictures
    ]
    uris: list[str | None] = []
    # The workers start at the front and this process at the back, taking what they have not begun.
    for picture, offer in zip(reversed(pictures), reversed(offered), strict=True):
        try:
            ours = offer is None or offer.cancel() or offer.exception() is not None
            uris.append(data_uri(picture, fallback_fonts) if ours or offer is None else offer.result())
        except Exception:
            logger.exception("The figure %s could not be drawn.", picture.draw.__qualname__)
            uris.append(None)
        progress.advanced(len(uris), len(pictures))
    return uris[::-1]
