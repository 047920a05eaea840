"""The `report` section."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from reportgen import frameworks
from reportgen.config.paths import ConfigPath
from reportgen.config.text import TextFiles
from reportgen.contract.section import Name, Section
from reportgen.errors import suggestion
from reportgen.kinds import KindName

_NOUN = re.compile(r"(?=.*[^\W\d_])\w[\w ’'./-]{0,29}")
# The first ending that fits a singular, and what replaces it in the plural.
_PLURALS = {"person$": "people", "sis$": "ses", "(?<=[^aeiou])y$": "ies", "(s|x|z|ch|sh)$": r"\1es", "$": "s"}


def _hex_colour(text: Any) -> str:
    digits = str(text).removeprefix("#").lower()
    if len(digits) not in (3, 6) or set(digits) - set("0123456789abcdef"):
        # Unquoted, the # starts a YAML comment and leaves the key empty.
        raise ValueError('Write a colour in quotes, such as "#1f4e79"')
    return "#" + (digits if len(digits) == 6 else "".join(digit * 2 for digit in digits))


def _known_framework(name: str) -> str:
    if name not in (known := frameworks.names()):
        hint = suggestion(name, known)
        raise ValueError(f'There is no map of "{name}".{hint} The maps are {", ".join(known)}')
    return name


def _both_forms(unit: Any) -> list[str]:
    """A noun's singular and plural. A singular alone gets its regular plural."""
    forms = [unit] if isinstance(unit, str) else unit
    is_valid = isinstance(forms, list | tuple) and len(forms) in (1, 2)
    if not is_valid or not all(isinstance(form, str) and _NOUN.fullmatch(form.strip()) for form in forms):
        raise ValueError(
            "Give a noun of up to 30 letters, such as loan, or both its forms: [child, children]"
        )
    one, *many = (form.strip() for form in forms)
    if many:
        return [one, *many]
    if re.search(r"[^siu]s$", one):
        raise ValueError(f'"{one}" looks like a plural. Give the singular, or both forms: [loan, loans]')
    ending, plural = next(rule for rule in _PLURALS.items() if re.search(rule[0], one))
    return [one, re.sub(ending, plural, one, count=1)]


class ReportConfig(Section):
    """What the document holds, and how it looks."""

    kind: KindName = "full"
    """Sets the default methods, and the order and depth of the sections."""
    unit: Annotated[list[str], BeforeValidator(_both_forms, json_schema_input_type=str | list[str])] = [
        "row",
        "rows",
    ]
    """What one row of the data is called, such as `loan`; or both forms, such as `[child, children]`."""
    # A run stores the texts themselves, so that its config.yaml does not depend on their files.
    text: TextFiles = Field({}, exclude=True)
    """Your own Markdown files, by the name of a section. A name that is no section's makes a new one."""
    organisation: Name | None = None
    """Named at the head of page one."""
    logo: ConfigPath | None = None
    """A PNG, JPEG or SVG file for the head of page one."""
    accent: Annotated[str, BeforeValidator(_hex_colour)] = "#1f4e79"
    """The colour of headings and rules. A pale one is darkened where it carries text."""
    paper: Annotated[Literal["a4", "letter"], BeforeValidator(lambda size: str(size).lower())] = "a4"
    """The page size of the PDF and of the Word file."""
    word_styles: ConfigPath | None = None
    """A .docx or .dotx file whose styles, page set-up, headers and footers the Word file takes."""
    panels: int = Field(16, ge=1, le=200)
    """The most features to draw; the rest are tabulated."""
    templates: ConfigPath | None = None
    """A folder whose files override the built-in templates of the same name."""
    frameworks: list[Annotated[str, AfterValidator(_known_framework)]] = []
    """Regulations whose clauses an appendix maps to this report's evidence."""
