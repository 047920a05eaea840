"""An attribute's groups, and which of them can be compared."""

from dataclasses import dataclass

import numpy as np

from reportgen.methods.fairness.attributes import Attribute
from reportgen.methods.fairness.levels import unknown_levels
from reportgen.methods.fairness.outcomes import Figure, Outcomes
from reportgen.plugin import ANONYMOUS_ROWS, Audit
from reportgen.stats.bands import OTHER, column_groups

# A group that should have this many rows has none by chance less than once in 20,000 samples.
EXPECTED_ROWS = 10
# The groups that are too small to count alone count together from this many rows.
FEWEST_POOLED = 20


@dataclass(frozen=True)
class Group:
    name: str
    rows: np.ndarray
    small: bool
    # Whether it holds the rows whose attribute is not known; and whether it is left out for that.
    unknown: bool
    excluded: bool
    # Whether it lies within the group that `compare_with` names.
    named: bool
    figures: dict[str, Figure]


def groups_of(attribute: Attribute, outcomes: Outcomes, fewest_shown: int) -> list[Group]:
    position = {name: at for at, name in enumerate(attribute.bands.names)}
    return [
        Group(
            name,
            rows,
            small=len(rows) < attribute.min_rows,
            unknown=bool(attribute.unknown[position[name]]),
            excluded=bool(attribute.excluded[position[name]]),
            named=attribute.named is not None and bool(attribute.named[position[name]]),
            figures=outcomes.figures(rows, fewest_shown),
        )
        for name, rows in attribute.bands.members().items()
        if len(rows) >= fewest_shown
    ]


def compared_groups(groups: list[Group], attribute: Attribute) -> tuple[list[Group], list[Group]]:
    """The groups that set a ratio or gap; and with them, the small ones that can widen its interval.

    Small groups set it only where there are no two others. A handful of rows can show nothing either way.
    """
    included = [group for group in groups if not group.excluded]
    large = [group for group in included if not group.small]
    if attribute.options.exclude_small:
        return large, large
    counted = [group for group in included if len(group.rows) >= min(ANONYMOUS_ROWS, attribute.min_rows)]
    return (large if len(large) >= 2 else counted), counted


def pooled_group(attribute: Attribute, outcomes: Outcomes) -> list[Group]:
    """The known groups of a handful of rows as one, if they have enough rows together. Like a small group, it
    can only widen an interval."""
    fewest = min(ANONYMOUS_ROWS, attribute.min_rows)
    tiny = (attribute.bands.totals() < fewest) & ~attribute.unknown
    rows = np.flatnonzero(tiny[attribute.bands.codes])
    if attribute.options.exclude_small or len(rows) < FEWEST_POOLED:
        return []
    name = f"groups of under {outcomes.unit.count(fewest)} together"
    figures = outcomes.figures(rows, ANONYMOUS_ROWS)
    return [Group(name, rows, small=True, unknown=False, excluded=False, named=False, figures=figures)]


def named_group(groups: list[Group]) -> str | None:
    """The group of `compare_with`. An intersection may hold several parts of it: then the most selected
    part or, without selection rates, the largest."""

    def rank(group: Group) -> tuple[bool, float, int]:
        rate = group.figures.get("selection_rate")
        return not group.small, rate.estimate.value if rate and not group.small else 0, len(group.rows)

    parts = [group for group in groups if group.named]
    return max(parts, key=rank).name if parts else None


def absent_group(audit: Audit, attribute: Attribute) -> str | None:
    """The largest group of the reference data that should be in the audited rows too, and is not."""
    reference, bands, name = audit.reference, attribute.bands, attribute.name
    if reference is None or bands.ranges or OTHER in bands.names:
        return None
    if name not in reference.frame and name not in reference.others:
        return None
    theirs = column_groups(reference, name, np.arange(len(reference)), None, [name])
    fewest = max(EXPECTED_ROWS * len(reference) / len(bands.codes), EXPECTED_ROWS)
    levels = zip(theirs.names, theirs.totals(), unknown_levels(theirs.names), strict=True)
    absent = {
        level: size
        for level, size, unknown in levels
        if size >= fewest and not unknown and level not in (*bands.names, OTHER)
    }
    return max(absent, key=absent.__getitem__) if absent and not theirs.ranges else None
