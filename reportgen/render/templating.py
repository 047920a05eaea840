"""The Jinja environment.

A stored run carries its owner's templates, and opening a run must not run code. So templates are
sandboxed, and are given plain data and pure formatting functions only.
"""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from types import SimpleNamespace
from typing import Any

from jinja2 import (
    ChoiceLoader,
    DictLoader,
    FileSystemBytecodeCache,
    FileSystemLoader,
    PrefixLoader,
    StrictUndefined,
    TemplateSyntaxError,
)
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup

from reportgen import wording
from reportgen.contract.registry import built_in, metric_label
from reportgen.render import fonts, links
from reportgen.render.column_widths import paper_shares
from reportgen.render.grid import Grid, each_table
from reportgen.render.picture import Drawing
from reportgen.render.run_facts import feature_names
from reportgen.render.screen import for_a_screen
from reportgen.resources import shipped_folder
from reportgen.results import Report

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_CELL = re.compile(r"<td([^>]*)>(.*?)</td>", re.DOTALL)
_LONGEST_WHOLE_WORD = 32
_STYLED = ("base.html.j2", "macros.html.j2")
_NUMBERS = ("number", "fixed", "count", "percent")
_WORDING = ("about", "value_text", "listing", "plural", "quoted", "interval_texts")


class Outline:
    """Numbers the sections, figures and tables as templates declare them, and remembers the sections."""

    def __init__(self) -> None:
        self.sections: list[dict[str, str]] = []
        self._counts: Counter[str] = Counter()
        self._screen_depth = 0

    def next(self, kind: str) -> int | str:
        """What is only on the screen is numbered S1, S2..., so that the PDF's numbers have no gaps."""
        prefix = "S" if self._screen_depth else ""
        self._counts[prefix + kind] += 1
        return f"S{self._counts[prefix + kind]}" if prefix else self._counts[kind]

    def on_screen(self, step: int) -> str:
        self._screen_depth += step
        return ""

    def add(self, anchor: str, title: str, kind: str = "section") -> str:
        self._counts[kind] += 1
        position = self._counts[kind]
        number = chr(ord("A") + position - 1) if kind == "appendix" else str(position)
        self.sections.append({"id": anchor, "title": title, "number": number, "kind": kind})
        return number


class _Rounded(str):
    """A number as it is shown, which remembers its `exact` value for the table's CSV file."""

    exact: float


def _remembering(write: Callable[..., str]) -> Callable[..., str]:
    def filtered(value: Any, *arguments: Any, **options: Any) -> str:
        text = _Rounded(write(value, *arguments, **options))
        if value is not None:
            text.exact = float(value)
        return text

    return filtered


def shipped_templates() -> list[str]:
    names = FileSystemLoader(shipped_folder("templates")).list_templates()
    return [name for name in names if not name.startswith("fonts/")]


def check_syntax(name: str, text: str) -> None:
    try:
        _environment(None).compile(text)
    except TemplateSyntaxError as error:
        raise ValueError(f"{name}, line {error.lineno}: {error.message}") from error


def render_template(name: str, context: Mapping[str, Any], report: Report | None = None) -> str:
    """A finished page that has no pictures to draw."""
    return finished(filled(name, context, report), {})


def filled(name: str, context: Mapping[str, Any], report: Report | None = None) -> str:
    """Fill a template. `context` is plain data, and is seen by every macro and included file too.

    With a `report`, that run's labels and its own and its plug-ins' templates apply.
    """
    environment = _environment(report)
    environment.globals.update(context, outline=Outline())
    environment.globals["ui"] = _macros(environment)
    html = _CELL.sub(_breakable, _CONTROL_CHARACTERS.sub(" ", environment.get_template(name).render()))
    if report is None:
        return links.resolved(html)
    # The widths are reckoned for our own type and spacing.
    if not any(name.endswith(".css") or name in _STYLED for name in _stored_templates(report)):
        html = each_table(html, _with_widths)
    features = feature_names(report)
    return links.resolved(links.with_feature_links(html, {name: report.label(name) for name in features}))


def finished(draft: str, drawings: Mapping[str, Drawing]) -> str:
    """A filled template with its pictures, and all that it has on a screen."""
    return for_a_screen(draft, drawings, _environment(None).get_template("controls.html.j2").module)


def _with_widths(table: Grid) -> str:
    if (shares := paper_shares(table)) is None:
        return table.element()
    columns = "".join(f'<col style="width: {share:.1%}">' for share in shares)
    return table.element(" data-fixed", f"<colgroup>{columns}</colgroup>")


def _macros(environment: ImmutableSandboxedEnvironment) -> SimpleNamespace:
    """The user's macros, and ours for any that their file lacks."""
    modules = (environment.get_template(name).module for name in ("shipped/macros.html.j2", "macros.html.j2"))
    return SimpleNamespace(**{name: macro for module in modules for name, macro in vars(module).items()})


def _breakable(cell: re.Match[str]) -> str:
    """A cell with a very long word may break it anywhere, or it would push the next cell off the page."""
    words = re.sub(r"<[^>]*>", " ", cell[2]).split()
    long = max(map(len, words), default=0) > _LONGEST_WHOLE_WORD
    return f'<td{cell[1]} style="overflow-wrap: anywhere">{cell[2]}</td>' if long else cell[0]


def _stored_templates(report: Report) -> dict[str, str]:
    plain = '{% include "sections/plain.html.j2" %}'
    sections = {
        f"sections/{name}.html.j2": of.get("template") or plain for name, of in report.plugins.items()
    }
    return sections | (report.branding.get("templates") or {})


def _environment(report: Report | None) -> ImmutableSandboxedEnvironment:
    overrides = _stored_templates(report) if report else {}
    shipped = FileSystemLoader(shipped_folder("templates"))
    environment = ImmutableSandboxedEnvironment(
        loader=ChoiceLoader([DictLoader(overrides), shipped, PrefixLoader({"shipped": shipped})]),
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
        **{name: _remembering(getattr(wording, name)) for name in _NUMBERS},
        label=report.label if report else str,
        class_name=report.class_name if report else lambda value: value,
        encoded=links.encoded,
        feature_places=links.feature_places,
        finding_places=links.finding_places,
        metric_places=links.metric_places,
        sha256=lambda text: base64.b64encode(hashlib.sha256(text.encode()).digest()).decode(),
        cell_text=lambda cell: wording.number(cell) if cell is None or isinstance(cell, float) else str(cell),
        metric_label=partial(metric_label, report) if report else built_in().metric_label,
        readable=_readable_on_white,
        css_string=_css_string,
    )
    environment.globals["font_faces"] = Markup(fonts.font_faces(embedded=True))
    return environment


def _css_string(text: str) -> Markup:
    """A quoted CSS string in which nothing can end the string or the style element."""
    return Markup('"{}"').format(re.sub(r"[^\w .:,-]", lambda found: f"\\{ord(found[0]):06x} ", text))


def _readable_on_white(colour: str) -> str:
    """The colour, darkened until it has a contrast of 5.5 with white (WCAG 2 asks for 4.5)."""
    channels = [value / 255 for value in bytes.fromhex(colour.removeprefix("#"))]
    while 1.05 / (_luminance(channels) + 0.05) < 5.5:
        channels = [value * 0.95 for value in channels]
    return "#" + bytes(round(value * 255) for value in channels).hex()


def _luminance(channels: list[float]) -> float:
    linear = (value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in channels)
    return float(sum(share * value for share, value in zip((0.2126, 0.7152, 0.0722), linear, strict=True)))
