"""An attribute's impact ratio on a part of the rows, and how it changes from the model to a candidate."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from reportgen.methods.fairness.comparisons import Comparer
from reportgen.methods.fairness.groups import Group
from reportgen.methods.fairness.outcomes import Figure
from reportgen.plugin import ANONYMOUS_ROWS, Metric
from reportgen.stats.clusters import clusters_at
from reportgen.stats.estimates import TAIL, Estimate, share
from reportgen.stats.result_builder import ResultBuilder

# The positions of two groups: the one whose rate is divided, and the one whose rate it is divided by.
Pair = tuple[int, int]


@dataclass(frozen=True, eq=False)
class Rates:
    """The selection rates of the groups that set the ratio. `influence` is (independent units, groups)."""

    values: np.ndarray
    influence: np.ndarray
    rows: np.ndarray


@dataclass(frozen=True, eq=False)
class _Remeasured(Comparer):
    """A comparer that is given the figures of its pooled group too."""

    given_pooled: list[Group]

    @cached_property
    def pooled(self) -> list[Group]:
        return self.given_pooled


class Ratios:
    """The groups, their base and which of them are small stay as they are on all the rows, so that the ratio
    means what the model's does. `accepted` is always a value from 0 to 1 for each row of the part."""

    def __init__(self, comparer: Comparer, part: np.ndarray) -> None:
        scored, base = comparer.outcomes.scored, comparer.base("impact_ratio")
        self.comparer, self.weight, self.cluster = (
            comparer,
            scored.weight[part],
            clusters_at(scored.cluster, part),
        )
        self._unit = np.arange(len(part)) if self.cluster is None else pd.factorize(self.cluster)[0]
        self.members = {
            group.name: np.flatnonzero(np.isin(part, group.rows))
            for group in comparer.groups + comparer.pooled
        }
        self.names = list(
            dict.fromkeys([*filter(None, [base]), *(group.name for group in comparer.compared[0])])
        )
        self._has_base, groups = base is not None, range(len(self.names))
        self.pairs = [(low, 0) for low in groups[1:]] if base else list(permutations(groups, 2))
        self._tries = len(self.pairs) if base else len(self.pairs) // 2

    @property
    def is_measurable(self) -> bool:
        return bool(self.pairs) and all(len(self.members[name]) >= ANONYMOUS_ROWS for name in self.names)

    def impact_ratio(self, accepted: np.ndarray) -> Metric:
        def remeasured(groups: list[Group]) -> list[Group]:
            return [
                replace(group, figures={"selection_rate": Figure(self._rate(accepted, group.name), "")})
                for group in groups
            ]

        whole, result = self.comparer, ResultBuilder()
        groups, pooled = remeasured(whole.groups), remeasured(whole.pooled)
        next(_Remeasured(whole.attribute, groups, whole.outcomes, TAIL, pooled).comparisons(result), None)
        return result.metrics[f"impact_ratio.{whole.attribute.name}"]

    def rates(self, accepted: np.ndarray) -> Rates:
        rates = {name: self._rate(accepted, name) for name in self.names}
        influence = [
            np.bincount(self._unit[self.members[name]], rate.influence, self._unit.max() + 1)
            for name, rate in rates.items()
        ]
        values, rows = np.array([(rate.value, rate.rows) for rate in rates.values()]).T
        return Rates(values, np.column_stack(influence), rows)

    def furthest_apart(self, rates: Rates) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the two groups that make up the ratio."""
        low, high = self._lowest_pair(rates)
        return self.members[self.names[low]], self.members[self.names[high]]

    def gain(self, before: Rates, after: Rates) -> Metric:
        """The change in the impact ratio, whichever groups then make it up."""
        return _change(before, after, self.pairs, TAIL, self._tries)

    def pair_gain(self, before: Rates, after: Rates, tail: float) -> Metric:
        """The change in the ratio of the two groups that made it up before."""
        return _change(before, after, [self._lowest_pair(before)], tail, self._tries)

    def group_changes(self, before: Rates, after: Rates, tail: float) -> Iterator[tuple[str, Metric]]:
        """How each group's own ratio changes, which is taken as at most 1. A named base is set against the
        most selected group, so that it too can be seen to fall behind."""
        for at, name in enumerate(self.names):
            bases = (0, at) if self._has_base and at else range(len(self.names))
            yield name, _change(before, after, [(at, base) for base in bases], tail, len(bases) - 1)

    def _lowest_pair(self, rates: Rates) -> Pair:
        return min(self.pairs, key=lambda pair: rates.values[pair[0]] / (rates.values[pair[1]] + 1e-12))

    def _rate(self, accepted: np.ndarray, name: str) -> Estimate:
        rows = self.members[name]
        return share(accepted[rows], self.weight[rows], clusters_at(self.cluster, rows))


def _change(before: Rates, after: Rates, pairs: list[Pair], tail: float, tries: int) -> Metric:
    """The lowest ratio of these pairs `after`, minus the lowest `before`, by the delta method.

    For the lower limit, every pair must improve on some earlier pair, which may be any of `tries`
    (Bonferroni). The upper limit is the mirror image.
    """
    groups = len(before.values)
    values, rows = np.r_[before.values, after.values], np.r_[before.rows, after.rows]
    influence = np.c_[before.influence, after.influence]
    # One more changed decision in each group, so that a small group with few changes keeps some doubt.
    covariance = influence.T @ influence + np.diag(1 / rows**2)
    old, old_slopes = _ratios(values, np.array(pairs))
    new, new_slopes = _ratios(values, np.array(pairs) + groups)
    if not (len(old) and len(new)):
        return Metric(None)

    def margins(slopes: np.ndarray) -> np.ndarray:
        error = np.sqrt(((slopes @ covariance) * slopes).sum(axis=1))
        freedom = np.maximum(np.where(slopes != 0, rows, len(influence)).min(axis=1) - 1, 1)
        return np.asarray(-stdtrit(freedom, tail / tries) * error)

    lower = new - old.min() - margins(new_slopes - old_slopes[old.argmin()])
    upper = new.min() - old + margins(new_slopes[new.argmin()] - old_slopes)
    if len(old) == len(new) == len(pairs):
        # A pair's own change bounds it too, and is far more precise where the lowest pair is in doubt.
        own = margins(new_slopes - old_slopes)
        lower, upper = np.maximum(lower, new - old - own), np.minimum(upper, new - old + own)
    return Metric(new.min() - old.min(), lower.min(), upper.max())


def _ratios(values: np.ndarray, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The ratios that exist, and their derivatives by the values.

    A ratio above 1 matters only if it could be the lowest, so its derivative is taken nearer to that.
    """
    top, bottom = pairs[values[pairs[:, 1]] > 0].T
    ratios, each = values[top] / values[bottom], np.arange(len(top))
    slopes = np.zeros((len(top), len(values)))
    slopes[each, top] = 1 / values[bottom]
    slopes[each, bottom] -= np.minimum(ratios, max(ratios.min(initial=np.inf), 1)) / values[bottom]
    return ratios, slopes
