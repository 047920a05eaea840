"""Each stratum's own comparison of two groups, and whether the pooled ratio hides it."""

from collections.abc import Iterator

import numpy as np

from reportgen.methods.fairness import FOUR_FIFTHS, MATERIAL_RATIO
from reportgen.methods.fairness.comparisons import Comparer
from reportgen.methods.fairness.controls import Strata
from reportgen.methods.fairness.groups import Group
from reportgen.methods.fairness.outcomes import Outcomes
from reportgen.methods.fairness.tables import Stratum, StratumMark, StratumStatus
from reportgen.plugin import ANONYMOUS_ROWS, Metric
from reportgen.stats.bands import Bands
from reportgen.stats.estimates import Estimate
from reportgen.stats.extremes import ratio_between

MOST_STRATA = 500


def stratum_rows(
    comparer: Comparer, strata: Strata, base: Group, pooled: list[tuple[Group, float, float]], fewest: int
) -> Iterator[Stratum]:
    """A row for each group and each of the largest strata, and for the empty strata where there is room.

    `pooled` has each group with its pooled ratio against the `base`, and that ratio's upper limit.
    """
    sizes, outcomes = np.bincount(strata.codes), comparer.outcomes
    listed = np.sort(np.argsort(-sizes, kind="stable")[:MOST_STRATA])
    listed = listed[sizes[listed] >= ANONYMOUS_ROWS]
    names = [strata.name(strata.bands[at]) for at in listed]
    # The name of an empty stratum could hold a level that only a handful of rows have.
    are_common = all(
        not 0 < size < ANONYMOUS_ROWS for bands in strata.controls.values() for size in bands.totals()
    )
    names += strata.empty_names() if are_common and len(strata) + strata.empty <= MOST_STRATA else []
    position = np.full(len(strata), len(names))
    position[listed] = np.arange(len(listed))

    def cells(group: Group) -> list[tuple[np.ndarray, Estimate | None]]:
        """The group's rows in each stratum, with their selection rate if they are enough to be anonymous."""
        places = [str(at) for at in range(len(names) + 1)]
        members = Bands(position[strata.codes[group.rows]], places).members()
        parts = (group.rows[members.get(place, slice(0))] for place in places[:-1])
        return [
            (rows, outcomes.rate("selection_rate", rows).estimate if len(rows) >= ANONYMOUS_ROWS else None)
            for rows in parts
        ]

    of_base, of_groups = cells(base), [cells(group) for group, _, _ in pooled]
    tested = sum(bool(one[1] and two[1]) for own in of_groups for one, two in zip(own, of_base, strict=True))
    tail, base_covering = comparer.strict_tail / max(tested, 1), _covering(of_base, base, fewest)
    for (group, ratio, upper), own in zip(pooled, of_groups, strict=True):
        covering = _covering(own, group, fewest)
        for at, ((rows, rate), (base_rows, base_rate)) in enumerate(zip(own, of_base, strict=True)):
            mark = _mark(rate, base_rate, ratio, upper, tail) if rate and base_rate else None
            rate, base_rate = None if at == covering else rate, None if at == base_covering else base_rate
            status = _status(len(rows), len(base_rows), rate, base_rate) if at < len(listed) else "empty"
            yield {
                "attribute": comparer.attribute.name,
                "stratum": names[at],
                "group": group.name,
                "base": base.name,
                "count": None if 0 < len(rows) < fewest else len(rows),
                "selected": _selected(outcomes, rows) if rate else None,
                "selection_rate": rate.metric() if rate else Metric(None),
                "base_count": None if 0 < len(base_rows) < fewest else len(base_rows),
                "base_selected": _selected(outcomes, base_rows) if base_rate else None,
                "base_selection_rate": base_rate.metric() if base_rate else Metric(None),
                "impact_ratio": ratio_between(rate, base_rate) if rate and base_rate else Metric(None),
                "status": status,
                "mark": mark,
            }


def _covering(cells: list[tuple[np.ndarray, Estimate | None]], group: Group, fewest: int) -> int | None:
    """The smallest cell with a rate, if the group's total less all such cells would reveal a handful of rows.
    Its rate is withheld too (secondary suppression)."""
    sizes = {at: len(rows) for at, (rows, rate) in enumerate(cells) if rate}
    is_revealing = 0 < len(group.rows) - sum(sizes.values()) < fewest
    return min(sizes, key=sizes.__getitem__, default=None) if is_revealing else None


def _selected(outcomes: Outcomes, rows: np.ndarray) -> int:
    assert outcomes.selected is not None
    return int(outcomes.selected[rows].sum())


def _status(rows: int, base_rows: int, rate: Estimate | None, base_rate: Estimate | None) -> StratumStatus:
    if not rows or not base_rows:
        return "lacks_group"
    if rate is None or base_rate is None:
        return "too_few"
    if not base_rate.value:
        return "base_not_selected" if rate.value else "nobody_selected"
    return "compared"


def _mark(
    rate: Estimate, base_rate: Estimate, pooled: float, upper: float, tail: float
) -> StratumMark | None:
    """What this stratum shows, beyond chance, that the pooled ratio with this `upper` limit does not."""
    is_behind = rate.value < base_rate.value
    own = ratio_between(rate, base_rate, tail) if is_behind else ratio_between(base_rate, rate, tail)
    if own.value is None or own.upper is None:
        return None
    if own.upper < 1 and own.value < MATERIAL_RATIO and (pooled > 1 if is_behind else pooled < 1):
        return "reversed"
    # Where the base is behind both here and in the pooled ratio, the pooled ratio shows that by its inverse.
    is_shown = upper < FOUR_FIFTHS if is_behind else pooled * FOUR_FIFTHS > 1
    return "under_four_fifths" if own.upper < FOUR_FIFTHS and not is_shown else None
