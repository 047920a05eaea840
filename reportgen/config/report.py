"""The `report` section."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from reportgen import frameworks
from reportgen.config.paths import ConfigPath
from reportgen.contract.section import Name, Section
from reportgen.errors import suggestion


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


class ReportConfig(Section):
    """How the document looks."""

    organisation: Name | None = None
    """Named at the head of page one."""
    logo: ConfigPath | None = None
    """A PNG, JPEG or SVG file for the head of page one."""
    accent: Annotated[str, BeforeValidator(_hex_colour)] = "#1f4e79"
    """The colour of headings and rules. A pale one is darkened where it carries text."""
    paper: Annotated[Literal["a4", "letter"], BeforeValidator(lambda size: str(size).lower())] = "a4"
    """The PDF's page size."""
    panels: int = Field(16, ge=1, le=200)
    """The most features to draw; the rest are tabulated."""
    templates: ConfigPath | None = None
    """A folder whose files override the built-in templates of the same name."""
    frameworks: list[Annotated[str, AfterValidator(_known_framework)]] = []
    """Regulations whose clauses an appendix maps to this report's evidence."""
