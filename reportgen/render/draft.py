"""A filled template whose pictures are yet to be painted, and the finished page."""

import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, is_dataclass, replace
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from reportgen.contract.chart import Chart, Picture, Tree
from reportgen.contract.table import Table
from reportgen.progress import Progress
from reportgen.render import fonts
from reportgen.render.figures.drawing import Drawing, drawing, pixels
from reportgen.render.figures.shapes import Label, Sheet
from reportgen.render.painters import painting_all
from reportgen.render.templating import Filled, filled
from reportgen.results import Measured, Report, records

logger = logging.getLogger(__name__)

_STAND_IN = re.compile(r'(src(?:set)?=")(picture:\d+)"')
_UNDRAWN = Drawing(None, (0, 0), None, 0, [])


@dataclass(frozen=True)
class Page:
    html: str
    # What could not be drawn. The page says so in its place.
    failures: tuple[str, ...] = ()


class Draft:
    """Each picture has a stand-in, such as "picture:3", as its `src`."""

    def __init__(self, template: str, context: Mapping[str, Any], report: Report | None = None) -> None:
        self.template, self.report = template, report
        # By stand-in: what is to be painted, and the data URIs that a run stored.
        self.sources: dict[str, Sheet | Picture] = {}
        self.stored: dict[str, str] = {}
        self.sizes: dict[str, tuple[int, int]] = {}
        self.failures = [f"the section {name}" for name in context.get("crashed_sections", ())]
        self.context = converted(context, self._drawing)

    def _drawing(self, figure: Chart | Tree | Picture | Drawing) -> Drawing:
        if isinstance(figure, Drawing):
            return replace(figure, src=figure.src and self._stand_in(figure.src, figure.pixels))
        try:
            return drawing(figure, lambda source: self._stand_in(source, pixels(source)))
        except Exception:
            logger.exception("A figure could not be laid out.")
            self.failures.append("a figure")
            return _UNDRAWN

    def _stand_in(self, source: Sheet | Picture | str, size: tuple[int, int]) -> str:
        name = f"picture:{len(self.sizes)}"
        self.sizes[name] = size
        if isinstance(source, str):
            self.stored[name] = source
        else:
            self.sources[name] = source
        return name

    @cached_property
    def filled(self) -> Filled:
        return filled(self.template, self.context, self.report)

    @cached_property
    def shown(self) -> dict[str, Sheet | Picture]:
        """The pictures that the template uses. Those for the page come first, as the PDF waits for them."""
        if not self.template:
            return self.sources
        used = sorted(_STAND_IN.findall(self.filled.html), key=lambda found: found[0] != 'src="')
        return {name: self.sources[name] for _, name in used if name in self.sources}

    @contextmanager
    def painting(self, progress: Progress, jobs: int | None) -> Iterator[Callable[[], dict[str, str]]]:
        """Start to paint, and give a function that waits for the data URIs. One that crashed is left out."""
        fallbacks = fonts.coverage(self.report.texts if self.report else self._labels()).fallbacks
        with painting_all(self.shown, fallbacks, jobs, progress) as finish:
            yield lambda: self.stored | finish()

    def _labels(self) -> str:
        sheets = (source for source in self.shown.values() if isinstance(source, Sheet))
        return "".join(shape.text for sheet in sheets for shape in sheet.shapes if isinstance(shape, Label))

    def painted_context(self, painted: Mapping[str, str]) -> dict[str, Any]:
        """The context with data URIs in place of the stand-ins."""

        def finished(figure: Drawing) -> Drawing:
            phone = painted.get(
                figure.phone_src or "", None if figure.phone_src in self.sources else figure.phone_src
            )
            return replace(figure, src=painted.get(figure.src or ""), phone_src=phone)

        return dict(converted(self.context, finished))

    def page(self, painted: Mapping[str, str]) -> Page:
        if self.shown.keys() - painted.keys():
            html = filled(self.template, self.painted_context(painted), self.report).html
            return Page(html, (*self.failures, "a figure"))
        html = _STAND_IN.sub(lambda found: f'{found[1]}{painted.get(found[2], found[2])}"', self.filled.html)
        return Page(html, tuple(self.failures))

    def drawn(self, progress: Progress, jobs: int | None) -> Page:
        with self.painting(progress, jobs) as painted:
            return self.page(painted())


def converted(
    value: Any, figure: Callable[[Any], Any], table: Callable[[Table], Any] = lambda same: same
) -> Any:
    """The same as dicts, lists, texts, numbers, tables and figures, which a template may safely touch."""
    if isinstance(value, Chart | Tree | Picture | Drawing):
        return figure(value)
    if isinstance(value, Table):
        return table(value)
    if isinstance(value, pd.DataFrame):
        return records(value)
    if is_dataclass(value) and not isinstance(value, type):
        value = {name: getattr(value, name) for name in value.__dataclass_fields__}
    if isinstance(value, Measured):
        value = value._asdict()
    if isinstance(value, np.ndarray | np.generic | pd.Series):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: converted(item, figure, table) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [converted(item, figure, table) for item in value]
    if value is None or isinstance(value, str | int | float | date):
        return value
    raise TypeError(f"A template cannot be given a {type(value).__name__}")
