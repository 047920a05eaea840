"""The Jinja environment.

A stored run carries its owner's templates, and opening a run must not run code. So templates are
sandboxed, and are given plain data and pure formatting functions only.
"""

import re
from collections.abc import Callable, Mapping
from typing import Any

from jinja2 import (
    ChoiceLoader,
    DictLoader,
    FileSystemBytecodeCache,
    FileSystemLoader,
    StrictUndefined,
    TemplateSyntaxError,
)
from jinja2.sandbox import ImmutableSandboxedEnvironment
from markupsafe import Markup

from reportgen import catalogue, wording
from reportgen.render import fonts
from reportgen.resources import shipped_folder

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_CELL = re.compile(r"<td([^>]*)>(.*?)</td>", re.DOTALL)
_LONGEST_WHOLE_WORD = 32
_WORDING = (
    "number",
    "about",
    "fixed",
    "count",
    "percent",
    "value_text",
    "listing",
    "plural",
    "quoted",
    "interval_texts",
)


class Outline:
    """Numbers the sections, figures and tables as templates declare them, and remembers the sections."""

    def __init__(self) -> None:
        self.sections: list[dict[str, str]] = []
        self._counts = {"section": 0, "appendix": 0, "figure": 0, "table": 0}

    def next(self, kind: str) -> int:
        self._counts[kind] += 1
        return self._counts[kind]

    def add(self, anchor: str, title: str, kind: str = "section") -> str:
        position = self.next(kind)
        number = chr(ord("A") + position - 1) if kind == "appendix" else str(position)
        self.sections.append({"id": anchor, "title": title, "number": number, "kind": kind})
        return number


def shipped_templates() -> list[str]:
    names = FileSystemLoader(shipped_folder("templates")).list_templates()
    return [name for name in names if not name.startswith("fonts/")]


def check_syntax(name: str, text: str) -> None:
    try:
        _environment({}, str).compile(text)
    except TemplateSyntaxError as error:
        raise ValueError(f"{name}, line {error.lineno}: {error.message}") from error


def render_template(
    name: str,
    context: Mapping[str, Any],
    *,
    overrides: Mapping[str, str] | None = None,
    label: Callable[[str], str] = str,
) -> str:
    """Fill a template. `context` is plain data, and is seen by every macro and included file too."""
    environment = _environment(overrides or {}, label)
    environment.globals.update(context, outline=Outline())
    environment.globals["ui"] = environment.get_template("macros.html.j2").module
    html = _CONTROL_CHARACTERS.sub(" ", environment.get_template(name).render())
    return _CELL.sub(_breakable, html)


def _breakable(cell: re.Match[str]) -> str:
    """A cell with a very long word may break it anywhere, or it would push the next cell off the page."""
    words = re.sub(r"<[^>]*>", " ", cell[2]).split()
    long = max(map(len, words), default=0) > _LONGEST_WHOLE_WORD
    return f'<td{cell[1]} style="overflow-wrap: anywhere">{cell[2]}</td>' if long else cell[0]


def _environment(overrides: Mapping[str, str], label: Callable[[str], str]) -> ImmutableSandboxedEnvironment:
    environment = ImmutableSandboxedEnvironment(
        loader=ChoiceLoader([DictLoader(overrides), FileSystemLoader(shipped_folder("templates"))]),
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
        label=label,
        metric_label=lambda name: catalogue.metric_label(name, label),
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
