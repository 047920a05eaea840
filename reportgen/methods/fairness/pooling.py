"""Which pairs of groups can be compared within strata, and the lowest of their pooled ratios."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

from reportgen.methods.fairness import FOUR_FIFTHS
from reportgen.methods.fairness.comparisons import Comparer
from reportgen.methods.fairness.controls import Strata
from reportgen.methods.fairness.groups import Group
from reportgen.plugin import Metric
from reportgen.plugin.wording import percent, quoted
from reportgen.stats.clusters import clusters_at
from reportgen.stats.estimates import TAIL
from reportgen.stats.strata import RiskRatio, Stratified, overlap, pooled_ratio

# With less `overlap` than this, the controls all but tell two groups apart, or leave most rows alone.
# With less than the second, they are so close a proxy that they can stand in for the attribute.
LEAST_OVERLAP, AMPLE_OVERLAP = 0.2, 0.4
# A ratio that leaves out more of the smaller group than this says too little of that group.
MOST_LEFT_OUT = 0.5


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
        few, many = quoted(smaller.name), quoted(larger.name)
        if self.obstacle:
            return self.obstacle
        if (share := self.compared if is_smaller else self.base_compared) < MOST_LEFT_OUT:
            return f"only {percent(share)} of {few} share a stratum with {many}"
        return f"the controls largely tell {few} from {many}" if self.overlap < AMPLE_OVERLAP else None


@dataclass(frozen=True, eq=False)
class Adjuster:
    """One attribute's groups, by the rules of its plain impact ratio, within strata."""

    comparer: Comparer
    strata: Strata
    # Why the controls are unfit for any attribute; and why, short of that, they could hide a disparity.
    unfit: str | None
    doubt: str | None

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

    @cached_property
    def usable(self) -> list[Pair]:
        """Those of `setting` whose ratio means something. Unfit controls give false reassurance, so a ratio
        that is surely under four fifths stands even with them."""
        return [
            pair
            for pair in self.setting
            if pair.ratio.bottom > 0 and (not (self.unfit or pair.obstacle) or self.upper(pair) < FOUR_FIFTHS)
        ]

    def lowest(self) -> tuple[Pair | None, Metric, str | None]:
        """The pair with the lowest ratio; the metric; and why that has no value, or a lower limit of 0."""
        usable = self.usable
        if not usable:
            obstacle = next(filter(None, (pair.obstacle for pair in self.setting)), None)
            cause = "nobody in the named group is selected in the strata that it shares"
            return None, Metric(None), self.unfit or obstacle or cause
        lowest = min(usable, key=lambda pair: pair.ratio.value)
        # As in the plain ratio, what the rows of an unknown group may hide is for blanks.py to find.
        known = [pair for pair in self.pairs if pair.is_known] or self.pairs
        doubts = filter(None, (pair.doubt for pair in known))
        doubt = self.unfit or self.doubt or next(doubts, None) or self.comparer.hidden_groups()
        floors = [pair.ratio.limits()[0] for pair in known if pair.ratio.bottom > 0]
        upper = min(self.upper(pair) for pair in usable)
        upper = upper if self.comparer.base("impact_ratio") else min(upper, 1)
        value = lowest.ratio.value
        return lowest, Metric(value, 0 if doubt else min([value, *floors]), upper), doubt
