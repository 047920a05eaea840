"""From a report to one self-contained HTML page."""

import json
import logging
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, is_dataclass
from functools import cache, cached_property, partial
from typing import Any, cast

import numpy as np
import pandas as pd

from reportgen.contract.declaration import View, imported
from reportgen.contract.placement import OTHERS, placed
from reportgen.contract.registry import Registry, built_in, registry_of
from reportgen.errors import TimedOut
from reportgen.progress import Progress
from reportgen.render import fonts
from reportgen.render import plain as plain_section
from reportgen.render.drawing import drawing_all
from reportgen.render.picture import FULL_WIDTH, Drawing, Picture
from reportgen.render.run_facts import feature_names, shown_findings
from reportgen.render.templating import check_syntax, filled, finished
from reportgen.results import Report, records
from reportgen.system.deadline import in_time

logger = logging.getLogger(__name__)

# The sections that belong to no method, each with the one that it follows.
_FRAME = {"summary": None, "policy": "summary", "model": "policy"}
_FRAME |= {"limits": OTHERS, "frameworks": "limits", "provenance": "frameworks"}
FRAME = [
    View(name, f"reportgen.render.sections.{name}:build", (), after=after) for name, after in _FRAME.items()
]


@dataclass(frozen=True)
class Page:
    html: str
    # What could not be drawn. The page says so in its place.
    failures: tuple[str, ...] = ()


def sections(report: Report) -> list[View]:
    """In the order of a reviewer's questions. A method with no view of ours gets the plain one."""
    views = [*FRAME, *built_in().declared(View)]
    shown = {source for view in views for source in view.sources}
    views += [
        View(name, partial(plain_section.build, name=name), after=report.plugins.get(name, {}).get("after"))
        for name in report.results
        if name not in shown
    ]
    return list(placed(views).values())


def section_views(report: Report) -> tuple[dict[str, Any], list[str]]:
    """What each section shows, and the names of those that crashed. A section with nothing is left out."""
    views, crashed = {}, [name for name, stored in report.plugins.items() if stored.get("crashed")]
    for section in sections(report):
        if section.sources and not any(report.ok(source) for source in section.sources):
            continue
        try:
            view = imported(section.build)(report)
        except Exception:
            logger.exception("The section %s could not be laid out.", section.name)
            crashed.append(section.name)
            continue
        if view is not None:
            views[section.name] = view
    return views, crashed


def store_plugin_views(report: Report, registry: Registry) -> None:
    """Keep each plug-in's section in the report, drawn, so that the run redraws without the plug-in."""
    for name, stored in report.plugins.items():
        if report.ok(name) and (view := registry.views.get(name)):
            try:
                stored |= in_time(partial(_drawn_view, view, report), f"the section {name}")
            except TimedOut as stop:
                logger.error("%s", stop)
                stored["crashed"] = True
            except (Exception, SystemExit):
                logger.exception("The section %s could not be laid out.", name)
                stored["crashed"] = True


def _drawn_view(view: View, report: Report) -> dict[str, Any]:
    """All that a run stores of a plug-in's section. What results.json cannot hold raises here."""
    draft = Draft("", {"view": imported(view.build)(report)}, report)
    if not isinstance(built := draft.context["view"], dict | None):
        raise TypeError(f"A view must return a dict or None, and returned a {type(built).__name__}")
    with draft.drawing(Progress(), jobs=1) as drawings:
        for stand_in, image in draft.images.items():
            image |= drawings().get(stand_in) or {"src": None}
        crashed = len(drawings()) < len(draft.images)
    check_syntax(view.name, view.template or "")
    headlines = list(map(asdict, imported(view.headlines)(report))) if view.headlines else []
    stored = {
        "view": built,
        "template": view.template,
        "after": view.after,
        "crashed": crashed,
        "headlines": headlines,
    }
    json.dumps(stored, allow_nan=False)
    return stored


class Draft:
    """A page before its pictures are drawn. Each has a stand-in, such as "picture:3", as its `src`."""

    def __init__(self, template: str, context: Mapping[str, Any], report: Report | None = None) -> None:
        self.template, self.report = template, report
        # By stand-in: what is yet to be drawn, what a run stored drawn, and what the template sees of either.
        self.pictures: dict[str, Picture] = {}
        self.stored: dict[str, Drawing] = {}
        self.images: dict[str, dict[str, Any]] = {}
        self.context = _plain({**context, "report": report and _report_context(report)}, self._image)

    def _image(self, picture: Picture | Mapping[str, Any]) -> dict[str, Any]:
        stand_in = f"picture:{len(self.images)}"
        if isinstance(picture, Picture):
            self.pictures[stand_in], percent = picture, round(100 * picture.width / FULL_WIDTH, 1)
        else:
            self.stored[stand_in], percent = cast(Drawing, picture), picture["percent"]
        self.images[stand_in] = {"percent": percent, "src": stand_in}
        return self.images[stand_in]

    @cached_property
    def html(self) -> str:
        return filled(self.template, self.context, self.report)

    @cached_property
    def shown(self) -> dict[str, Picture]:
        """The pictures that the template uses. A view also holds some that only a user's template may."""
        if not self.template:
            return self.pictures
        used = set(re.findall(r"picture:\d+", self.html))
        return {stand_in: of for stand_in, of in self.pictures.items() if stand_in in used}

    @contextmanager
    def drawing(self, progress: Progress, jobs: int | None) -> Iterator[Callable[[], dict[str, Drawing]]]:
        """Start to draw, and give a function that waits for the drawings. One that crashed is left out."""
        fallbacks = fonts.coverage(self.report.texts if self.report else str(self.context)).fallbacks
        with drawing_all(list(self.shown.values()), fallbacks, jobs, progress) as finish:
            yield cache(
                lambda: self.stored | {at: of for at, of in zip(self.shown, finish(), strict=True) if of}
            )

    def page(self, drawings: Mapping[str, Drawing]) -> Page:
        undrawn = [stand_in for stand_in in self.shown if stand_in not in drawings]
        for stand_in in undrawn:
            self.images[stand_in]["src"] = None
        html = filled(self.template, self.context, self.report) if undrawn else self.html
        sections = [f"the section {name}" for name in self.context.get("crashed_sections", ())]
        figures = [f"the figure {self.pictures[at].draw.__name__.strip('_')}" for at in undrawn]
        return Page(finished(html, drawings), (*sections, *figures))

    def drawn(self, progress: Progress, jobs: int | None) -> Page:
        with self.drawing(progress, jobs) as drawings:
            return self.page(drawings())


def report_draft(report: Report) -> Draft:
    views, crashed = section_views(report)
    return Draft("report.html.j2", {"views": views, "crashed_sections": crashed}, report)


def report_page(report: Report, progress: Progress, jobs: int | None = None) -> Page:
    return report_draft(report).drawn(progress, jobs)


def render_page(
    template: str,
    context: Mapping[str, Any],
    *,
    report: Report | None = None,
    progress: Progress | None = None,
    jobs: int | None = 1,
) -> Page:
    """Draw the pictures in `context`, and fill a template with it.

    With a `report`, the template also gets `report`, and that run's labels and branding apply.
    """
    return Draft(template, context, report).drawn(progress or Progress(), jobs)


def _report_context(report: Report) -> dict[str, Any]:
    evidence = {
        name: {
            "title": registry_of(report).title(name),
            "status": result.status,
            "options": result.options,
            "metrics": result.metrics,
            "notes": result.notes,
            "omissions": result.omissions,
        }
        for name, result in report.evidence.items()
    }
    return {
        "provenance": report.provenance,
        "config": report.config,
        "model": report.model,
        "features": feature_names(report),
        "evidence": evidence,
        "findings": shown_findings(report),
        "checks": report.checks,
        "assumptions": report.assumptions,
        "verdicts": report.verdicts,
        "verdict": report.verdict,
        "crashed": report.crashed,
        "logo": report.branding.get("logo"),
    }


def _plain(value: Any, to_image: Callable[[Any], Any]) -> Any:
    """The same as nothing but dicts, lists, texts and numbers, which is all that a template may touch."""
    if isinstance(value, Picture) or (isinstance(value, dict) and "phone_src" in value):
        return to_image(value)
    if isinstance(value, pd.DataFrame):
        return records(value)
    if is_dataclass(value) and not isinstance(value, type):
        value = {name: getattr(value, name) for name in value.__dataclass_fields__}
    if isinstance(value, np.ndarray | np.generic | pd.Series):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: _plain(item, to_image) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, to_image) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    raise TypeError(f"A template cannot be given a {type(value).__name__}")
