"""From a report to one self-contained HTML page."""

import logging
from collections.abc import Mapping
from functools import partial
from typing import Any

from reportgen.archive.retrospect import RECENT
from reportgen.contract.declaration import View, imported
from reportgen.contract.placement import placed
from reportgen.contract.registry import registry_of
from reportgen.kinds import KINDS
from reportgen.progress import Progress
from reportgen.render import plugin_sections
from reportgen.render.depth import is_wanted
from reportgen.render.draft import Draft, Page
from reportgen.render.section_order import built_in_sections
from reportgen.render.sections import monitoring
from reportgen.results import Report

logger = logging.getLogger(__name__)


def sections(report: Report) -> list[View]:
    """In the order of a reviewer's questions. A method with no view of ours gets the plain one."""
    views = built_in_sections()
    shown = {source for view in views for source in view.sources}
    views += [
        View(name, partial(plugin_sections.build, name=name), after=report.plugins.get(name, {}).get("after"))
        for name in report.results
        if name not in shown
    ]
    usual, leading = placed(views), KINDS[report.config["report"]["kind"]].leading
    first = ("summary", "policy", "issues", *leading) if leading else ()
    return list(({name: usual[name] for name in first if name in usual} | usual).values())


def section_views(report: Report) -> tuple[dict[str, Any], list[str]]:
    """What each section shows, and the names of those that crashed. A section with nothing is left out."""
    views, crashed = {}, [name for name, stored in report.plugins.items() if stored.get("crashed")]
    for section in sections(report):
        if section.sources and not any(report.ok(source) for source in section.sources):
            continue
        if not is_wanted(section, report):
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


def page_context(report: Report) -> dict[str, Any]:
    """The `views`, and the template that is their `frame`. A digest prints only what the config adds."""
    views, crashed = section_views(report)
    context: dict[str, Any] = {"frame": "report.html.j2", "views": views, "crashed_sections": crashed}
    if RECENT in report.provenance and {"summary", "limits"} <= views.keys():
        printed = {name: views.pop(name) for name in (*report.plugins, "frameworks") if name in views}
        context |= {"frame": "monitoring.html.j2", "printed": printed, "digest": monitoring.build(report)}
    return context


def report_draft(report: Report) -> Draft:
    context = page_context(report)
    return Draft(context["frame"], context | {"report": _report_context(report)}, report)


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
    context = {**context, "report": report and _report_context(report)}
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
        "features": report.features,
        "evidence": evidence,
        "findings": report.findings,
        "checks": report.checks,
        "assumptions": report.assumptions,
        "verdicts": report.verdicts,
        "verdict": report.verdict,
        "crashed": report.crashed,
        "logo": report.branding.get("logo"),
    }
