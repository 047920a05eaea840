"""The impact ratio within the strata of the `controls`: pooled, and for each stratum."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from reportgen.methods.fairness import FOUR_FIFTHS, Options, tables
from reportgen.methods.fairness.comparisons import Comparer
from reportgen.methods.fairness.controls import Strata, protected_controls, read_strata, why_unfit
from reportgen.methods.fairness.groups import Group
from reportgen.methods.fairness.strata import stratum_rows
from reportgen.plugin import Audit, Metric, frames
from reportgen.plugin.wording import percent, quoted
from reportgen.stats.bands import fewest_rows_shown
from reportgen.stats.clusters import clusters_at
from reportgen.stats.estimates import TAIL
from reportgen.stats.result_builder import ResultBuilder
from reportgen.stats.strata import RiskRatio, Stratified, explained_share, overlap, pooled_ratio

# With less `overlap` than this, the controls all but tell two groups apart, or leave most rows alone.
LEAST_OVERLAP = 0.2
# A ratio that leaves out more of the smaller group than this says too little of that group.
MOST_LEFT_OUT = 0.5
# Every pair of groups is compared, which only an intersection can make too costly.
MOST_GROUPS = 60


@dataclass(frozen=True, eq=False)
class Pair:
    """One group's selection rate over another's, within strata."""

    group: Group
    base: Group
    ratio: RiskRatio
    overlap: float
    # The share of each group that lies in strata which have both.
    compared: float
    base_compared: float

    @property
    def is_known(self) -> bool:
        return not (self.group.unknown or self.base.unknown)

    @property
    def obstacle(self) -> str | None:
        """Why its ratio says nothing of the two groups."""
        names = f"{quoted(self.group.name)} and {quoted(self.base.name)}"
        if self.overlap == 0:
            return f"no stratum has both {names}"
        if self.overlap < LEAST_OVERLAP:
            return f"{names} seldom share a stratum, so the controls are too fine or all but tell them apart"
        if self.ratio.top == self.ratio.bottom == 0:
            return f"nobody is selected in the strata that have both {names}"
        return None

    @property
    def doubt(self) -> str | None:
        """Why a disparity between the two groups could go unseen."""
        is_smaller = len(self.group.rows) <= len(self.base.rows)
        smaller, larger = (self.group, self.base) if is_smaller else (self.base, self.group)
        if self.obstacle or (share := self.compared if is_smaller else self.base_compared) >= MOST_LEFT_OUT:
            return self.obstacle
        return f"only {percent(share)} of {quoted(smaller.name)} share a stratum with {quoted(larger.name)}"


@dataclass(frozen=True, eq=False)
class Adjuster:
    """One attribute's groups, by the rules of its plain impact ratio, within strata."""

    comparer: Comparer
    strata: Strata
    # Why the controls are unfit for any attribute.
    unfit: str | None

    @cached_property
    def groups(self) -> list[Group]:
        comparer, base = self.comparer, self.comparer.base("impact_ratio")
        named = [group for group in comparer.groups if group.name == base]
        return list({group.name: group for group in comparer.compared[1] + comparer.pooled + named}.values())

    @cached_property
    def pairs(self) -> list[Pair]:
        """Each group against the named one, or else against each other one."""
        scored, selected = self.comparer.outcomes.scored, self.comparer.outcomes.selected
        assert selected is not None
        parts = [
            Stratified.of(
                self.strata.codes[rows := group.rows],
                len(self.strata),
                selected[rows],
                scored.weight[rows],
                clusters_at(scored.cluster, rows),
            )
            for group in self.groups
        ]
        base, pairs = self.comparer.base("impact_ratio"), []
        for (one, first), (other, second) in combinations(zip(self.groups, parts, strict=True), 2):
            if base in (None, one.name, other.name):
                ratio, left = pooled_ratio(first, second), overlap(first, second)
                shares = first.share_beside(second), second.share_beside(first)
                pairs += [Pair(one, other, ratio, left, *shares)]
                pairs += [Pair(other, one, ratio.inverse, left, *shares[::-1])]
        return [pair for pair in pairs if base in (None, pair.base.name)]

    @cached_property
    def setting(self) -> list[Pair]:
        """The pairs that can set the ratio. The others can only lower its lower limit."""
        names = {self.comparer.base("impact_ratio"), *(group.name for group in self.comparer.compared[0])}
        return [pair for pair in self.pairs if {pair.group.name, pair.base.name} <= names]

    def upper(self, pair: Pair, tail: float = TAIL) -> float:
        """A pair's upper limit, which allows for any pair being the lowest by chance."""
        if self.comparer.base("impact_ratio") is None:
            return pair.ratio.limits(tail / (len(self.setting) / 2))[1]
        return pair.ratio.limits(tail / len(self.setting) / sum(group.named for group in self.groups))[1]

    def differs(self, pair: Pair) -> bool:
        """Whether a pair's ratio differs from 1 beyond chance. Against a named group, it may be above 1."""
        inverse = replace(pair, ratio=pair.ratio.inverse)
        return any(self.upper(each, self.comparer.strict_tail) < 1 for each in (pair, inverse))

    def lowest(self) -> tuple[Pair | None, Metric, str | None]:
        """The pair with the lowest ratio; the metric; and why that has no value, or a lower limit of 0.

        Unfit controls can only hide a disparity, so a ratio that is surely under four fifths still stands.
        """
        usable = [
            pair
            for pair in self.setting
            if pair.ratio.bottom > 0 and (not (self.unfit or pair.obstacle) or self.upper(pair) < FOUR_FIFTHS)
        ]
        if not usable:
            obstacle = next(filter(None, (pair.obstacle for pair in self.setting)), None)
            cause = "nobody in the named group is selected in the strata that it shares"
            return None, Metric(None), self.unfit or obstacle or cause
        lowest = min(usable, key=lambda pair: pair.ratio.value)
        # As in the plain ratio, what the rows of an unknown group may hide is for blanks.py to find.
        known = [pair for pair in self.pairs if pair.is_known] or self.pairs
        doubts = [pair.doubt for pair in (*self.setting, *self.pairs) if pair in known and pair.doubt]
        doubt = self.unfit or next(iter(doubts), None) or self.comparer.hidden_groups()
        floors = [pair.ratio.limits()[0] for pair in known if pair.ratio.bottom > 0]
        upper = min(self.upper(pair) for pair in usable)
        upper = upper if self.comparer.base("impact_ratio") else min(upper, 1)
        value = lowest.ratio.value
        return lowest, Metric(value, 0 if doubt else min([value, *floors]), upper), doubt


def adjust(
    audit: Audit, options: Options, comparers: list[Comparer], rows: np.ndarray, result: ResultBuilder
) -> None:
    """Add the adjusted impact ratios and their tables to a result that has the plain ratios."""
    outcomes = comparers[0].outcomes
    if not options.controls or outcomes.selected is None:
        return
    strata, protected = read_strata(audit, options, rows), protected_controls(audit, options)
    # Credit and insurance law often lets a decision go by age, so that is left to the reviewer.
    barred = (
        f"the control {audit.label(name)} seems to be a protected attribute ({kind})"
        for name, kind in protected.items()
        if kind != "age"
    )
    unfit = next(barred, None) or why_unfit(audit, strata, outcomes, rows)
    stored: dict[type, list[Any]] = {tables.Adjusted: [], tables.Stratum: [], tables.Control: []}
    for comparer in comparers:
        adjuster = Adjuster(comparer, strata, unfit)
        stored[tables.Adjusted].append(summary := _summary(adjuster, result))
        if len(comparer.attribute.columns) == 1:
            stored[tables.Control] += _controls(adjuster, protected)
            if summary["base"] is not None:
                pairs = [pair for pair in adjuster.setting if pair.base.name == summary["base"]]
                pooled = [(pair.group, pair.ratio.value, adjuster.upper(pair)) for pair in pairs]
                stored[tables.Stratum] += stratum_rows(
                    comparer, strata, pairs[0].base, pooled, fewest_rows_shown(audit)
                )
    result.tables |= frames(stored)


def _summary(adjuster: Adjuster, result: ResultBuilder) -> tables.Adjusted:
    """The attribute's row. `result` gets its metric."""
    comparer, strata, plain = (
        adjuster.comparer,
        adjuster.strata,
        f"impact_ratio.{adjuster.comparer.attribute.name}",
    )
    pair, metric, cause = None, Metric(None), None
    if result.metrics[plain].value is None:
        cause = result.counts[plain]
    elif len(adjuster.groups) > MOST_GROUPS:
        cause = f"there are over {MOST_GROUPS} groups"
    else:
        pair, metric, cause = adjuster.lowest()
        # Without a pooled ratio, the strata are still given for the pair that the plain ratio compares.
        pair = pair or min(adjuster.setting, key=_plain_ratio)
    result.add(f"adjusted_{plain}", metric, cause or (_counts(pair) if pair else ""))
    return {
        "attribute": comparer.attribute.name,
        "impact_ratio": metric,
        "group": pair.group.name if pair else None,
        "base": pair.base.name if pair else None,
        "unadjusted": ratio if pair and np.isfinite(ratio := _plain_ratio(pair)) else None,
        "compared_share": pair.compared if pair else None,
        "base_compared_share": pair.base_compared if pair else None,
        "beyond_chance": pair is not None and metric.value is not None and adjuster.differs(pair),
        "cause": cause,
        "strata": len(strata),
        "empty_strata": min(strata.empty, 10**15),
    }


def _plain_ratio(pair: Pair) -> float:
    rate, base_rate = (group.figures["selection_rate"].estimate.value for group in (pair.group, pair.base))
    return rate / base_rate if base_rate else np.inf


def _counts(pair: Pair) -> str:
    sides = (pair.group, pair.compared), (pair.base, pair.base_compared)
    return "; ".join(
        f"{group.name}: {group.figures['selection_rate'].counts}, {percent(share)} of them compared"
        for group, share in sides
    )


def _controls(adjuster: Adjuster, protected: dict[str, str]) -> Iterator[tables.Control]:
    """How well each control tells the known groups apart. The group that it picks out best counts."""
    comparer, weight = adjuster.comparer, adjuster.comparer.outcomes.scored.weight
    groups = [group for group in comparer.compared[0] if not group.unknown]
    rows = np.concatenate([np.empty(0, dtype=np.intp), *(group.rows for group in groups)])
    member = np.repeat(np.arange(len(groups)), [len(group.rows) for group in groups])
    for name, bands in adjuster.strata.controls.items():
        shares = (
            explained_share(1.0 * (member == at), bands.codes[rows], weight[rows])
            for at in range(len(groups))
        )
        yield {
            "attribute": comparer.attribute.name,
            "control": name,
            "banded": bands.ranges is not None,
            "protected": protected.get(name),
            "strength": max(shares, default=0.0) ** 0.5,
        }
