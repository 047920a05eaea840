"""From a report to one self-contained HTML page."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass, is_dataclass
from importlib import import_module
from typing import Any

import numpy as np
import pandas as pd

from reportgen import catalogue
from reportgen.progress import Progress
from reportgen.render import fonts
from reportgen.render.drawing import draw_all
from reportgen.render.picture import FULL_WIDTH, Picture
from reportgen.render.templating import render_template
from reportgen.results import Report, records

logger = logging.getLogger(__name__)

# In the order of a reviewer's questions, each with the evidence of which it needs at least one.
SECTIONS: dict[str, tuple[str, ...]] = {
    "summary": (),
    "policy": (),
    "model": (),
    "data": (),
    "performance": ("performance",),
    "segments": ("segments",),
    "importance": ("importance",),
    "effects": ("ale", "pdp", "ice"),
    "interaction": ("interaction",),
    "surfaces": ("ale", "pdp"),
    "surrogate": ("surrogate",),
    "shapley": ("shapley",),
    "fairness": ("fairness",),
    "drift": ("drift",),
    "changes": ("changes",),
    "limits": (),
    "frameworks": (),
    "provenance": (),
}


@dataclass(frozen=True)
class Page:
    html: str
    # What could not be drawn. The page says so in its place.
    failures: tuple[str, ...] = ()


def section_views(report: Report) -> tuple[dict[str, Any], list[str]]:
    """What each section shows, and the names of those that crashed. A section with nothing is left out."""
    views, crashed = {}, []
    for name, needs in SECTIONS.items():
        if needs and not any(report.ok(evidence) for evidence in needs):
            continue
        try:
            view = import_module(f"reportgen.render.sections.{name}").build(report)
        except Exception:
            logger.exception("The section %s could not be laid out.", name)
            crashed.append(name)
            continue
        if view is not None:
            views[name] = view
    return views, crashed


def report_page(report: Report, progress: Progress, jobs: int | None = None) -> Page:
    views, crashed = section_views(report)
    context = {"views": views, "crashed_sections": crashed}
    page = render_page("report.html.j2", context, report=report, progress=progress, jobs=jobs)
    return Page(page.html, (*(f"the section {name}" for name in crashed), *page.failures))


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
    pictures: list[Picture] = []
    images: list[dict[str, Any]] = []

    def to_image(picture: Picture) -> dict[str, Any]:
        pictures.append(picture)
        images.append({"percent": round(100 * picture.width / FULL_WIDTH, 1)})
        return images[-1]

    plain = _plain({**context, "report": report and _report_context(report)}, to_image)
    fallbacks = fonts.coverage(report.texts if report else str(plain)).fallbacks
    for image, uri in zip(images, draw_all(pictures, fallbacks, jobs, progress or Progress()), strict=True):
        image["src"] = uri
    html = render_template(
        template,
        plain,
        overrides=report.branding.get("templates") if report else None,
        label=report.label if report else str,
    )
    undrawn = (picture for picture, image in zip(pictures, images, strict=True) if image["src"] is None)
    return Page(html, tuple(f"the figure {picture.draw.__name__.strip('_')}" for picture in undrawn))


def _report_context(report: Report) -> dict[str, Any]:
    evidence = {
        name: {
            "title": catalogue.EVIDENCE[name].TITLE,
            "status": result.status,
            "options": result.options,
            "metrics": result.metrics,
            "notes": result.notes,
        }
        for name, result in report.evidence.items()
    }
    return {
        "provenance": report.provenance,
        "config": report.config,
        "model": report.model,
        "evidence": evidence,
        "findings": report.findings,
        "verdicts": report.verdicts,
        "verdict": report.verdict,
        "crashed": report.crashed,
        "logo": report.branding.get("logo"),
    }


def _plain(value: Any, to_image: Callable[[Picture], Any]) -> Any:
    """The same as nothing but dicts, lists, texts and numbers, which is all that a template may touch."""
    if isinstance(value, Picture):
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
