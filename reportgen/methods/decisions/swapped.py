"""Who is in the swap sets: their groups, and the features that set the two sets apart."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from reportgen.methods.decisions.tables import SwapFeature, SwapGroup
from reportgen.plugin import ANONYMOUS_ROWS, Audit
from reportgen.stats.bands import OTHER, Bands, banded, named_bands
from reportgen.stats.clusters import clusters_at
from reportgen.stats.estimates import TAIL, differ, mean, share
from reportgen.stats.swaps import Swaps

BANDS, MOST_LEVELS, MOST_FEATURES = 5, 20, 3
# The features are compared on at most this many of the swapped rows.
MOST_ROWS = 20_000
# The least difference between a band's shares of the two sets that is worth naming.
NOTABLE_GAP = 0.1


def swap_groups(audit: Audit, swaps: Swaps, notes: list[str]) -> Iterator[SwapGroup]:
    fairness: Any = audit.config.chosen_methods.get("fairness")
    everyone, moved, groups = swaps.everyone, 1.0 * swaps.by_challenger - swaps.by_model, []
    for attribute in fairness.groups if fairness else ():
        bands = named_bands(audit, attribute, swaps.positions, fairness.bands.get(attribute))
        fewest, members = max(fairness.min_rows, ANONYMOUS_ROWS), bands.members()
        groups += [(attribute, name, rows) for name, rows in members.items() if len(rows) >= fewest]
        if min(map(len, members.values())) < fewest:
            notes.append(
                f"The swap sets by {audit.label(attribute)} leave out groups of under "
                f"{audit.config.unit.count(fewest)}."
            )
    for attribute, name, rows in groups:
        change = mean(moved[rows], everyone.weight[rows], cluster=clusters_at(everyone.cluster, rows))
        lower, upper = change.limits(TAIL / len(groups))
        yield SwapGroup(
            attribute=attribute,
            group=name,
            rows=len(rows),
            swapped_in=int((moved[rows] > 0).sum()),
            swapped_out=int((moved[rows] < 0).sum()),
            change=change.metric(),
            beyond_chance=bool(lower > 0 or upper < 0),
        )


def swap_features(audit: Audit, swaps: Swaps) -> list[SwapFeature]:
    """For the few features that differ most, the band that does. The test allows for every band tried."""
    swapped = np.flatnonzero(swaps.by_model != swaps.by_challenger)
    swapped = np.sort(audit.rng("swap sets").permutation(swapped)[:MOST_ROWS])
    is_in, rows = swaps.by_challenger[swapped], swaps.everyone.take(swapped)
    if min(is_in.sum(), (~is_in).sum()) < ANONYMOUS_ROWS:
        return []
    sides = rows.weight * is_in, rows.weight * ~is_in
    signed, tried, leading = sides[0] / sides[0].sum() - sides[1] / sides[1].sum(), 0, []
    for feature in audit.features(None):
        column = audit.data.frame[feature.name].take(swaps.positions[swapped])
        bands = banded(column, feature, bands=BANDS, most_levels=MOST_LEVELS)
        sizes, gaps = bands.totals(), bands.totals(signed)
        spans = [
            (abs(gaps[first : last + 1].sum()), feature.name, name, bands, first, last)
            for name, first, last in _spans(bands)
            if ANONYMOUS_ROWS <= sizes[first : last + 1].sum() <= len(rows) - ANONYMOUS_ROWS
        ]
        tried += len(spans)
        leading += [max(spans, key=lambda span: round(span[0], 9))] if spans else []
    found: list[SwapFeature] = []
    for gap, name, band, bands, first, last in sorted(leading, key=lambda span: -span[0]):
        if gap < NOTABLE_GAP or len(found) == MOST_FEATURES:
            break
        within = (bands.codes >= first) & (bands.codes <= last)
        of_in, of_out = (share(within, weight, rows.cluster) for weight in sides)
        if differ(of_in, of_out, TAIL / tried):
            found.append(
                SwapFeature(feature=name, band=band, swapped_in=of_in.value, swapped_out=of_out.value)
            )
    return found


def _spans(bands: Bands) -> Iterator[tuple[str, int, int]]:
    """Each level, or the values from each cut upwards: its name, and its first and last band."""
    ranges = 0 if bands.ranges is None else len(bands.ranges.edges) + 1
    if bands.ranges is not None:
        for first in range(1, ranges):
            yield bands.ranges.name(first, ranges - 1), first, ranges - 1
    for at, name in list(enumerate(bands.names))[ranges:]:
        if name != OTHER:
            yield name, at, at
