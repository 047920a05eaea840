"""The Jinja environment.

A stored run carries its owner's templates, and opening a run must not run code. So templates are
sandboxed, and are given plain data and pure formatting functions only.
"""

import base64
import hashlib
import logging
import re
import traceback
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from types import SimpleNamespace
from typing import Any

from jinja2 import (
    ChoiceLoader,
    FileSystemBytecodeCache,
    FileSystemLoader,
    FunctionLoader,
    PrefixLoader,
    StrictUndefined,
    TemplateSyntaxError,
)
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup

from reportgen import wording
from reportgen.authored.reading import anchor
from reportgen.contract.registry import built_in, metric_label
from reportgen.contract.table import feature_places
from reportgen.render import fonts, links
from reportgen.render.authored import Placement
from reportgen.render.comments import comment_html
from reportgen.render.depth import brief_sections
from reportgen.render.excerpts import clipped
from reportgen.render.markdown import markdown
from reportgen.render.outline import Listed, Outline, estimate, keeping_exact
from reportgen.render.stale_templates import stale_templates
from reportgen.render.table_html import alignment, has_long_word
from reportgen.resources import shipped_folder
from reportgen.results import Report
from reportgen.results.override import override_text, overrides_note
from reportgen.results.problem_text import symptoms_opening
from reportgen.unit import ROWS

logger = logging.getLogger(__name__)

COPY_AFRESH = (
    "A template that was copied from an earlier release must be copied afresh, with your changes made again."
)
_REPLACED = """
<p class="small">The run's own template {} was written for an earlier release of reportgen, so the built-in
one is shown above.</p>"""
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_STYLED = ("base.html.j2", "macros.html.j2")
_NUMBERS = ("number", "fixed", "count", "percent")
_WORDING = ("about", "value_text", "listing", "plural", "quoted", "interval_texts")


@dataclass(frozen=True)
class Filled:
    html: str
    # Every table of the page, and every figure's numbers.
    tables: list[Listed]


def shipped_templates() -> list[str]:
    names = FileSystemLoader(shipped_folder("templates")).list_templates()
    return [name for name in names if not name.startswith("fonts/")]


def check_syntax(name: str, text: str) -> None:
    try:
        _environment(None, {}).compile(text)
    except TemplateSyntaxError as error:
        raise ValueError(f"{name}, line {error.lineno}: {error.message}") from error


def filled(name: str, context: Mapping[str, Any], report: Report | None = None) -> Filled:
    """Fill a template. `context` is plain data, and is seen by every macro and included file too.

    With a `report`, that run's labels and its own and its plug-ins' templates apply. Where another release
    stored a template that does not work in this one, the built-in template stands in for it.
    """
    own = dict((report and report.branding.get("templates")) or {})
    replaced = set(stale_templates(own))
    is_foreign = replaced or (
        own and report and report.provenance["versions"]["reportgen"] != version("reportgen")
    )
    while True:
        templates = _plugin_templates(report) | own | {stale: _stand_in(stale) for stale in replaced}
        try:
            page = _filled(name, context, report, templates)
            break
        except Exception as error:
            in_use = own.keys() - replaced
            faulty = [
                frame.filename
                for frame in traceback.extract_tb(error.__traceback__)
                if frame.filename in in_use
            ]
            if faulty and not is_foreign:
                error.add_note(f"This arose in, or below, your template {faulty[-1]}. {COPY_AFRESH}")
            if not (is_foreign and in_use):
                raise
            replaced.update(faulty[-1:] or in_use)
    if replaced:
        logger.warning(
            "Built-in templates replace the run's own %s, written for an earlier release.",
            wording.listing(sorted(replaced)),
        )
    return page


def _stand_in(name: str) -> str:
    if name not in shipped_templates():
        return ""
    text = (shipped_folder("templates") / name).read_text(encoding="utf-8")
    return text + _REPLACED.format(name) if name.startswith(("sections/", "appendices/")) else text


def _filled(
    name: str, context: Mapping[str, Any], report: Report | None, templates: Mapping[str, str]
) -> Filled:
    html, outline = _rendered(name, context, report, templates)
    if report and report.authored and "views" in context:
        html, outline = _rendered(name, context, report, templates, Placement(report, html, outline))
    return Filled(links.resolved(_CONTROL_CHARACTERS.sub(" ", html)), outline.tables)


def _rendered(
    name: str,
    context: Mapping[str, Any],
    report: Report | None,
    templates: Mapping[str, str],
    texts: Placement | None = None,
) -> tuple[str, Outline]:
    address = partial(links.file_address)
    if report and "opinion" in context:
        address = partial(address, run_id=report.provenance["run_id"], superseded=context["opinion"]["files"])
    # A page that spans several records works out its own addresses.
    outline = Outline(str if context.get("paths_are_addresses") else address)
    environment = _environment(report, templates)
    # The widths of columns are reckoned for our own type and spacing.
    is_restyled = any(name.endswith(".css") or name in _STYLED for name in templates)
    environment.globals.update(
        context,
        brief_sections=brief_sections(report) if report else [],
        has_authored_text=texts is not None,
        outline=outline,
        is_restyled=is_restyled,
    )
    # Macros call each other through `ui`, so it exists before they are loaded.
    environment.globals["ui"] = ui = SimpleNamespace()
    vars(ui).update(_macros(environment))
    fill = environment.get_template(name).render
    return texts.page(environment, ui, fill) if texts else fill(), outline


def _macros(environment: ImmutableSandboxedEnvironment) -> dict[str, Any]:
    """The user's macros, and ours for any that their file lacks."""
    modules = (environment.get_template(name).module for name in ("shipped/macros.html.j2", "macros.html.j2"))
    return {name: macro for module in modules for name, macro in vars(module).items()}


def _plugin_templates(report: Report | None) -> dict[str, str]:
    plain = '{% include "sections/plain.html.j2" %}'
    plugins = report.plugins if report else {}
    return {f"sections/{name}.html.j2": stored.get("template") or plain for name, stored in plugins.items()}


def _environment(report: Report | None, templates: Mapping[str, str]) -> ImmutableSandboxedEnvironment:
    # With its name as its file's, a template can be found in a traceback.
    own = FunctionLoader(lambda name: (templates[name], name, None) if name in templates else None)
    shipped = FileSystemLoader(shipped_folder("templates"))
    environment = ImmutableSandboxedEnvironment(
        loader=ChoiceLoader([own, shipped, PrefixLoader({"shipped": shipped})]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
        # In a folder of this user's own under the temporary one, and checked against each template's source.
        bytecode_cache=FileSystemBytecodeCache(pattern="reportgen-%s"),
    )
    environment.filters.update(
        {name: getattr(wording, name) for name in _WORDING},
        **{name: keeping_exact(getattr(wording, name)) for name in _NUMBERS},
        label=report.label if report else str,
        class_name=report.class_name if report else lambda value: value,
        clipped=clipped,
        comment=comment_html,
        override_text=override_text,
        overrides_note=overrides_note,
        encoded=links.encoded,
        feature_places=feature_places,
        finding_places=links.finding_places,
        metric_places=links.metric_places,
        symptoms_opening=symptoms_opening,
        sha256=lambda text: base64.b64encode(hashlib.sha256(text.encode()).digest()).decode(),
        metric_label=partial(metric_label, report) if report else built_in().metric_label,
        markdown=markdown,
        authored_id=anchor,
        alignment=alignment,
        has_long_word=has_long_word,
        readable=readable_on_white,
        css_string=_css_string,
    )
    environment.globals["font_faces"] = Markup(fonts.font_faces(embedded=True))
    environment.globals["written_estimate"] = estimate
    environment.globals["unit"] = report.unit if report else ROWS
    return environment


def _css_string(text: str) -> Markup:
    """A quoted CSS string in which nothing can end the string or the style element."""
    return Markup('"{}"').format(re.sub(r"[^\w .:,-]", lambda found: f"\\{ord(found[0]):06x} ", text))


def readable_on_white(colour: str) -> str:
    """The colour, darkened until it has a contrast of 5.5 with white (WCAG 2 asks for 4.5)."""
    channels = [value / 255 for value in bytes.fromhex(colour.removeprefix("#"))]
    while 1.05 / (_luminance(channels) + 0.05) < 5.5:
        channels = [value * 0.95 for value in channels]
    return "#" + bytes(round(value * 255) for value in channels).hex()


def _luminance(channels: list[float]) -> float:
    linear = (value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in channels)
    return float(sum(share * value for share, value in zip((0.2126, 0.7152, 0.0722), linear, strict=True)))
