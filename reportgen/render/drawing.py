"""Turning pictures into PNG files, on all the cores."""

import base64
import io
import logging
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial

import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from reportgen.progress import Progress
from reportgen.render.fonts import use_in_figures
from reportgen.render.picture import Picture
from reportgen.render.style import DOTS_PER_INCH, SETTINGS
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
    image.save(file, "PNG", compress_level=3)
    return "data:image/png;base64," + base64.b64encode(file.getvalue()).decode()


def draw_all(
    pictures: Sequence[Picture], fallback_fonts: Sequence[str], jobs: int | None, progress: Progress
) -> list[str | None]:
    """Each picture as a data URI, or None for one whose drawing crashed."""
    uris: list[str | None] = [None] * len(pictures)
    waiting = deque(enumerate(pictures))

    def draw_some(draw: Callable[..., str]) -> Iterator[None]:
        with suppress(IndexError):
            while True:
                position, picture = waiting.popleft()
                try:
                    uris[position] = draw(picture, fallback_fonts)
                except Exception:
                    logger.exception("The figure %s could not be drawn.", picture.draw.__qualname__)
                yield

    # A thread feeds each worker, and this one draws too. Each takes the next picture when it is free.
    with ThreadPoolExecutor(MOST_WORKERS) as feeders:
        for _ in range(worker_count(jobs)):
            feeders.submit(list, draw_some(partial(in_a_worker, jobs, data_uri)))
        try:
            for _ in draw_some(data_uri):
                progress.advanced(len(pictures) - len(waiting), len(pictures))
        finally:
            waiting.clear()
    return uris
