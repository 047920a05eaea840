"""The attributes that the config names, alone and in pairs, with each row's group."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from itertools import combinations, product

import numpy as np

from reportgen.methods.fairness import JOIN, NYC_SMALL_SHARE, Options
from reportgen.methods.fairness.levels import unknown_levels
from reportgen.plugin import Audit
from reportgen.stats.bands import Bands, hides_a_group, named_bands
from reportgen.stats.blank_bands import completed_bands


@dataclass(frozen=True, eq=False)
class Attribute:
    """A column's groups, or those of two columns together."""

    columns: tuple[str, ...]
    bands: Bands
    # For each column, which of its own levels say that the value is not known.
    unknown_by_column: tuple[np.ndarray, ...]
    # Which bands lie within the groups of `compare_with`. None where it names none for these columns.
    named: np.ndarray | None
    # Whether sizeable groups were merged for want of room, so that one may be worse off than any shown.
    merged: bool
    options: Options
    # Whether New York City's rule (6 RCNY 5-300 and 5-301) defines the impact ratios.
    follows_nyc: bool

    @property
    def name(self) -> str:
        return JOIN.join(self.columns)

    @cached_property
    def unknown(self) -> np.ndarray:
        """Which bands hold rows whose group is not known."""
        return reduce(np.logical_or.outer, self.unknown_by_column).ravel()

    @property
    def excluded(self) -> np.ndarray:
        """Which bands are counted but not compared."""
        return self.unknown & self.excludes_unknown

    @property
    def excludes_unknown(self) -> bool:
        return self.follows_nyc if self.options.exclude_unknown is None else self.options.exclude_unknown

    @cached_property
    def min_rows(self) -> int:
        """A group with fewer rows is small."""
        if not self.follows_nyc:
            return self.options.min_rows
        known_rows = self.bands.totals()[~self.unknown].sum()
        return min(self.options.min_rows, max(math.ceil(NYC_SMALL_SHARE * known_rows), 1))

    def crossed(self, other: "Attribute") -> "Attribute":
        names = [f"{one} {JOIN} {two}" for one, two in product(self.bands.names, other.bands.names)]
        first, second = (~part.unknown if part.named is None else part.named for part in (self, other))
        return replace(
            self,
            columns=self.columns + other.columns,
            bands=Bands(self.bands.codes * len(other.bands.names) + other.bands.codes, names),
            unknown_by_column=self.unknown_by_column + other.unknown_by_column,
            named=None if self.named is None and other.named is None else np.outer(first, second).ravel(),
            merged=self.merged or other.merged,
        )


def read_attributes(
    audit: Audit, options: Options, rows: np.ndarray
) -> tuple[list[Attribute], list[Attribute]]:
    """The single attributes and their intersections, for the rows at these positions."""
    single = [_attribute(audit, name, rows, options) for name in dict.fromkeys(options.groups)]
    crossed = [one.crossed(other) for one, other in combinations(single, 2)] if options.intersections else []
    return single, crossed


def completed(attribute: Attribute, audit: Audit, rows: np.ndarray) -> Attribute:
    """The attribute with the groups that a completion gives its blank rows, if the data is a completion."""
    if (bands := completed_bands(audit.data, attribute.name, rows, attribute.bands)) is None:
        return attribute
    # The rows that remain blank are the least telling ones, so they are no fair sample of any group.
    options = attribute.options.model_copy(update={"exclude_unknown": True})
    return replace(attribute, bands=bands, options=options)


def _attribute(audit: Audit, name: str, rows: np.ndarray, options: Options) -> Attribute:
    bands = named_bands(audit, name, rows, options.bands.get(name))
    named = np.array([level == options.compare_with.get(name) for level in bands.names])
    return Attribute(
        columns=(name,),
        bands=bands,
        unknown_by_column=(np.array(unknown_levels(bands.names)) & ~named,),
        named=named if name in options.compare_with else None,
        merged=hides_a_group(audit.data.column(name).take(rows), bands, options.min_rows),
        options=options,
        follows_nyc="nyc_local_law_144" in audit.config.report.frameworks,
    )
