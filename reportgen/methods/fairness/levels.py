"""What the names of an attribute's levels tell: that a value is unknown, or another's misspelling."""

import re
import unicodedata
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from reportgen.methods.fairness.tables import Spelling
from reportgen.plugin.wording import value_text

if TYPE_CHECKING:
    from reportgen.stats.bands import Bands

_UNKNOWN = re.compile(
    r"\?|u|na|missing|unknown|un(declared|disclosed|specified|reported)|refused"
    r"|not(known|declared|disclosed|specified|stated|given|provided|reported|available)"
    r"|declined?(to\w+)?|(prefers?|preferred|choose|chose)notto\w+|noanswer"
)


def unknown_levels(levels: list[str]) -> list[bool]:
    """Which levels say that the attribute is not known. Among two-letter codes, "NA" is one of them."""
    codes = [level for level in levels if re.fullmatch("[A-Z]{2}", level)]
    return [
        not (level in codes and len(codes) > 1)
        and (level == value_text(None) or bool(_UNKNOWN.fullmatch(_letters(level) or level.strip())))
        for level in levels
    ]


def spellings(attribute: str, bands: "Bands", fewest_shown: int) -> Iterator[Spelling]:
    sizes, commonest = bands.totals(), dict[str, int]()
    for at in np.argsort(-sizes, kind="stable") if bands.ranges is None else ():
        name = bands.names[at]
        usual = commonest.setdefault(_letters(name) or name, at)
        if usual != at and sizes[usual] >= fewest_shown:
            variant = name if sizes[at] >= fewest_shown else None
            yield Spelling(
                attribute=attribute, group=bands.names[usual], variant=variant, count=int(sizes[at])
            )


def _letters(level: str) -> str:
    """A level without its case, accents, spaces and punctuation. Signs and numbers are left as they are."""
    if re.search(r"\d|[-+]$", level):
        return "".join(level.casefold().split())
    return re.sub(r"[\s_.,/'’\u0300-\u036f-]+", "", unicodedata.normalize("NFKD", level.casefold()))
