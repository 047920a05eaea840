"""The logo, templates, authored text and clause maps: stored, so that a run redraws from results.json."""

import base64
from pathlib import Path
from typing import Any

from reportgen import frameworks
from reportgen.authored.reading import read_texts
from reportgen.config.schema import Config
from reportgen.errors import Problem, suggestion
from reportgen.extras import import_extra
from reportgen.limits import MAX_LOGO_BYTES
from reportgen.render.stale_templates import stale_templates
from reportgen.render.templating import COPY_AFRESH, check_syntax, shipped_templates

_TEMPLATE_SUFFIXES = (".j2", ".css")


def read_branding(config: Config) -> dict[str, Any]:
    problems: list[Problem] = []
    branding: dict[str, Any] = {"frameworks": frameworks.maps(config.report.frameworks)}
    for key, read in (("logo", _logo), ("templates", _templates), ("word_styles", _word_styles)):
        path = getattr(config.report, key)
        try:
            branding[key] = None if path is None else read(path)
        except OSError as error:
            problems.append(Problem(("report", key), f"Cannot read {path}: {error.strerror}."))
        except ValueError as error:
            problems.append(Problem(("report", key), str(error)))
    branding["text"], mistakes = read_texts(config, (branding.get("templates") or {}).values())
    if problems := problems + mistakes:
        raise config.error(problems)
    return branding


def _logo(path: Path) -> str:
    if path.stat().st_size > MAX_LOGO_BYTES:
        raise ValueError(f"{path} is over the limit of {MAX_LOGO_BYTES:,} bytes. Save a smaller copy.")
    media_type = _svg_type(path) if path.suffix.lower() == ".svg" else _raster_type(path)
    return f"data:{media_type};base64,{base64.b64encode(path.read_bytes()).decode()}"


def _word_styles(path: Path) -> str:
    import_extra("docx", "docx", "Reading report.word_styles")
    from reportgen.render.word.blank import house_styles

    return base64.b64encode(house_styles(path)).decode()


def _svg_type(path: Path) -> str:
    from xml.etree import ElementTree

    try:
        elements = list(ElementTree.parse(path).iter())
    except ElementTree.ParseError as error:
        raise ValueError(f"{path} is not a readable SVG file: {error}.") from error
    for element in elements:
        links = [value for name, value in element.attrib.items() if name.endswith("href")]
        if outside := [link for link in links if not link.startswith(("#", "data:"))]:
            raise ValueError(f"{path} refers to {outside[0]}, which a report may not fetch. Embed it.")
    return "image/svg+xml"


def _raster_type(path: Path) -> str:
    from PIL import Image

    try:
        with Image.open(path, formats=["PNG", "JPEG"]) as image:
            image.load()
            return "image/png" if image.format == "PNG" else "image/jpeg"
    except (OSError, Image.DecompressionBombError) as error:
        raise ValueError(f"{path} is not a readable PNG, JPEG or SVG file.") from error


def _templates(folder: Path) -> dict[str, str]:
    next(folder.iterdir(), None)  # Raises where there is no such folder, which rglob would not.
    files = (path for path in sorted(folder.rglob("*")) if path.suffix in _TEMPLATE_SUFFIXES)
    texts = {}
    for path in files:
        name = path.relative_to(folder).as_posix()
        try:
            texts[name] = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError as error:
            raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
        check_syntax(name, texts[name])
    if stale := stale_templates(texts):
        reasons = " ".join(f"{name} {reason}." for name, reason in stale.items())
        raise ValueError(f"{reasons} {COPY_AFRESH}")
    built_in = shipped_templates()
    for name in texts:
        if name not in built_in and not any(name in text for text in texts.values()):
            raise ValueError(
                f'"{name}" overrides no built-in template, and none of yours includes it.'
                + suggestion(name, built_in)
            )
    return texts
