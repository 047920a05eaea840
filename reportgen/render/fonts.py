"""Finding an installed font for every letter of a report."""

import unicodedata
from base64 import b64encode
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from reportgen.resources import shipped_folder

FAMILY = "Source Sans 3"
FILES = {400: "SourceSans3-Regular", 600: "SourceSans3-Semibold"}
_TYPOGRAPHY = frozenset("–—‘’“”…−€")


@dataclass(frozen=True)
class Coverage:
    """The font files that fill the gaps in our own font, and the letters that no font has."""

    fallbacks: tuple[str, ...] = ()
    undrawable: str = ""


def font_file(weight: int, suffix: str) -> Path:
    return shipped_folder("templates") / "fonts" / f"{FILES[weight]}.{suffix}"


def font_faces(*, embedded: bool) -> str:
    """The CSS that declares our font: with its compressed files embedded, or by the plain files' paths."""

    def address(weight: int) -> str:
        if embedded:
            return "data:font/woff2;base64," + b64encode(font_file(weight, "woff2").read_bytes()).decode()
        return font_file(weight, "ttf").absolute().as_uri()

    rule = '@font-face {{ font-family: "Report Sans"; font-weight: {}; src: url("{}"); }}'
    return "\n".join(rule.format(weight, address(weight)) for weight in FILES)


def text_width(text: str, *, bold: bool = False) -> float:
    """In ems. A letter of another script gets a whole one."""
    return sum(map(_letter_widths(600 if bold else 400), text))


@cache
def _letter_widths(weight: int) -> Callable[[str], float]:
    from PIL import ImageFont

    font = ImageFont.truetype(font_file(weight, "ttf"), 1000, layout_engine=ImageFont.Layout.BASIC)

    @cache
    def width(letter: str) -> float:
        return font.getlength(letter) / 1000 if letter < "\u0530" or "\u2000" < letter < "\u2300" else 1.0

    return width


def coverage(text: str) -> Coverage:
    letters = {letter for letter in set(text) - _TYPOGRAPHY if letter > "\u017f"}
    return _coverage(frozenset(letter for letter in letters if unicodedata.category(letter) != "Cf"))


@cache
def _coverage(letters: frozenset[str]) -> Coverage:
    wanted = set(letters) - _letters_in(str(font_file(400, "ttf")), letters) if letters else set()
    if not wanted:
        return Coverage()
    # Asked afresh, because matplotlib's own list misses the fonts installed since it was cached.
    from matplotlib.font_manager import findSystemFonts

    fallbacks = []
    for path in sorted(findSystemFonts(), key=_preference):
        if found := _letters_in(path, wanted):
            fallbacks.append(path)
            wanted -= found
        if not wanted:
            break
    return Coverage(tuple(fallbacks), "".join(sorted(wanted)))


def _preference(path: str) -> tuple[bool, bool, int, str]:
    name = Path(path).stem.lower()
    styled = any(word in name for word in ("bold", "italic", "oblique", "light", "thin", "black", "mono"))
    return styled, "sans" not in name, len(name), path


def _letters_in(path: str, letters: Collection[str]) -> set[str]:
    from matplotlib.ft2font import FT2Font

    try:
        font = FT2Font(path)
    except (OSError, RuntimeError):
        return set()
    # Colour emoji fonts hold bitmaps, which matplotlib cannot draw.
    return {letter for letter in letters if font.get_char_index(ord(letter))} if font.scalable else set()


@cache
def use_in_figures(fallbacks: tuple[str, ...]) -> list[str]:
    """Make the fonts known to matplotlib, and return their family names in order of preference."""
    from matplotlib.font_manager import fontManager, get_font

    for path in (*(str(font_file(weight, "ttf")) for weight in FILES), *fallbacks):
        fontManager.addfont(path)
    return [FAMILY, *(get_font(path).family_name for path in fallbacks)]
