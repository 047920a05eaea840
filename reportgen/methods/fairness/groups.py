"""An attribute's groups, and which of them can be compared."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from reportgen.limits import ANONYMOUS_ROWS
from reportgen.methods.fairness import Options
from reportgen.methods.fairness.outcomes import Figure, Outcomes
from reportgen.methods.fairness.tables import Spelling
from reportgen.methods.registry import JOIN
from reportgen.stats.bands import MISSING, Bands

_UNKNOWN = re.compile(
    r"\?|u|na|missing|unknown|un(declared|disclosed|specified|reported)|refused"
    r"|not(known|declared|disclosed|specified|stated|given|provided|reported|available)"
    r"|declined?(to\w+)?|(prefers?|preferred|choose|chose)notto\w+|noanswer"
)


@dataclass(frozen=True, eq=False)
class Attribute:
    """A column's groups, or those of two together."""

    columns: tuple[str, ...]
    bands: Bands
    # For each band: whether it is of rows whose attribute is not known, and that are not to be compared.
    unknown: np.ndarray
    compare_with: str | None
    # Whether sizeable groups were merged for want of room, so that one may be worse off than any shown.
    merged: bool

    @property
    def name(self) -> str:
        return JOIN.join(self.columns)

    def crossed(self, other: "Attribute") -> "Attribute":
        names = [f"{one} {JOIN} {two}" for one, two in product(self.bands.names, other.bands.names)]
        return Attribute(
            self.columns + other.columns,
            Bands(self.bands.codes * len(other.bands.names) + other.bands.codes, names),
            np.logical_or.outer(self.unknown, other.unknown).ravel(),
            self.compare_with and other.compare_with and f"{self.compare_with} {JOIN} {other.compare_with}",
            self.merged or other.merged,
        )


@dataclass(frozen=True)
class Group:
    name: str
    rows: np.ndarray
    small: bool
    unknown: bool
    figures: dict[str, Figure]


def groups_of(attribute: Attribute, outcomes: Outcomes, min_rows: int, fewest_shown: int) -> list[Group]:
    unknown = dict(zip(attribute.bands.names, attribute.unknown.tolist(), strict=True))
    return [
        Group(name, rows, len(rows) < min_rows, unknown[name], outcomes.figures(rows, fewest_shown))
        for name, rows in attribute.bands.members().items()
        if len(rows) >= fewest_shown
    ]


def compared_groups(groups: list[Group], options: Options) -> tuple[list[Group], list[Group]]:
    """The groups that set a ratio or gap; and with them, the small ones that can widen its interval.

    Small groups set it only where there are no two others. A handful of rows can show nothing either way.
    """
    known = [group for group in groups if not group.unknown]
    large = [group for group in known if not group.small]
    if options.exclude_small:
        return large, large
    counted = [group for group in known if len(group.rows) >= min(ANONYMOUS_ROWS, options.min_rows)]
    return (large if len(large) >= 2 else counted), counted


def unknown_levels(levels: list[str]) -> list[bool]:
    """Which levels say that the attribute is not known. Among two-letter codes, "NA" is one of them."""
    codes = [level for level in levels if re.fullmatch("[A-Z]{2}", level)]
    return [
        not (level in codes and len(codes) > 1)
        and (level == MISSING or bool(_UNKNOWN.fullmatch(_letters(level) or level.strip())))
        for level in levels
    ]


def spellings(attribute: Attribute, fewest_shown: int) -> Iterator[Spelling]:
    bands, commonest = attribute.bands, dict[str, int]()
    sizes = bands.totals()
    for at in np.argsort(-sizes, kind="stable") if bands.ranges is None else ():
        name = bands.names[at]
        usual = commonest.setdefault(_letters(name) or name, at)
        if usual != at and sizes[usual] >= fewest_shown:
            variant = name if sizes[at] >= fewest_shown else None
            yield Spelling(
                attribute=attribute.name, group=bands.names[usual], variant=variant, count=int(sizes[at])
            )


def _letters(level: str) -> str:
    """A level without its case, accents, spaces and punctuation. Signs and numbers are left as they are."""
    if re.search(r"\d|[-+]$", level):
        return "".join(level.casefold().split())
    return re.sub(r"[\s_.,/'’\u0300-\u036f-]+", "", unicodedata.normalize("NFKD", level.casefold()))
