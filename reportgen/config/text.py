"""The `report.text` key."""

import re
from os import PathLike
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from reportgen.contract.section import Name, Section
from reportgen.errors import suggestion
from reportgen.limits import MAX_TEXT_FILES, MAX_TEXT_TITLE


def slug(name: str) -> str:
    """A section's name without regard to case or punctuation: "Sign off" gives "sign-off"."""
    return "-".join(re.findall(r"[^\W_]+", name.casefold()))


class TextFile(Section):
    """A Markdown file, and its place in the report. A bare path is short for `path`."""

    path: str = Field(min_length=1)
    """The file, by its path from the config's folder. It must be inside that folder."""
    title: Annotated[Name, Field(min_length=1, max_length=MAX_TEXT_TITLE)] | None = None
    """The heading. Default: the heading with which the file starts, or else the section's name."""
    after: Name | None = None
    """Makes it a section of its own, after the section of this name."""


def _long_form(given: Any) -> Any:
    if isinstance(given, str | PathLike):
        return {"path": str(given)}
    if not isinstance(given, dict):
        raise ValueError("Give the path of one Markdown file, such as scope.md")
    for key in given:
        if key not in TextFile.model_fields:
            hint = suggestion(str(key), TextFile.model_fields) or " The keys here are path, title and after"
            raise ValueError(f'Unknown key "{key}".{hint}')
    return given


def _distinct_names(files: dict[str, TextFile]) -> dict[str, TextFile]:
    seen: dict[str, str] = {}
    for name in files:
        if not slug(name) or len(name) > MAX_TEXT_TITLE or not name.isprintable():
            raise ValueError(f"A section's name is a word or a few, of up to {MAX_TEXT_TITLE} letters")
        if seen.setdefault(slug(name), name) != name:
            raise ValueError(f'"{seen[slug(name)]}" and "{name}" name the same section. Keep one')
    return files


TextFiles = Annotated[
    dict[Name, Annotated[TextFile, BeforeValidator(_long_form, json_schema_input_type=TextFile | str)]],
    Field(max_length=MAX_TEXT_FILES),
    AfterValidator(_distinct_names),
]
