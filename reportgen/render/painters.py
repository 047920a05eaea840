"""Painting a page's pictures on all the cores."""

import logging
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import cache, partial

from reportgen.contract.chart import Picture
from reportgen.progress import Progress
from reportgen.render.figures.shapes import Sheet
from reportgen.render.workers import MOST_WORKERS, in_a_worker, worker_count

logger = logging.getLogger(__name__)


@contextmanager
def painting_all(
    sources: Mapping[str, Sheet | Picture],
    fallback_fonts: Sequence[str],
    jobs: int | None,
    progress: Progress,
) -> Iterator[Callable[[], dict[str, str]]]:
    """Set the workers painting, and give a function that helps them finish and returns the data URIs.

    A picture whose painting crashed is left out.
    """
    painted: dict[str, str] = {}
    waiting = deque(sources.items())

    def paint_some(paint: Callable[..., str]) -> Iterator[None]:
        with suppress(IndexError):
            while True:
                name, source = waiting.popleft()
                try:
                    painted[name] = paint(source, fallback_fonts)
                except Exception:
                    logger.exception("A figure could not be drawn.")
                yield

    @cache
    def finish() -> dict[str, str]:
        for _ in paint_some(_paint):
            progress.advanced(len(sources) - len(waiting), len(sources))
        feeders.shutdown()
        return painted

    # A thread feeds each worker, and takes the next picture when that is free.
    with ThreadPoolExecutor(MOST_WORKERS) as feeders:
        for _ in range(worker_count(jobs)):
            feeders.submit(list, paint_some(partial(in_a_worker, jobs, _paint)))
        try:
            yield finish
        finally:
            waiting.clear()


def _paint(source: Sheet | Picture, fallback_fonts: Sequence[str]) -> str:
    # Imported here, so that a page without figures loads no matplotlib.
    from reportgen.render.figures.painting import png_uri

    return png_uri(source, fallback_fonts)
