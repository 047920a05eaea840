"""How often each reason is given in the refusals of each group of `fairness`."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.shapley.tables import GroupReason
from reportgen.plugin import ANONYMOUS_ROWS, Audit, Metric
from reportgen.stats.bands import fewest_rows_shown, named_bands
from reportgen.stats.clusters import clusters_at
from reportgen.stats.estimates import Estimate, share
from reportgen.stats.extremes import STRICT_TAIL, widest_gap

# Where refusals are sampled: the groups of an attribute that get a sample, and the least size of one.
MOST_SAMPLED_GROUPS = 8
FEWEST_SAMPLED = 20

# From positions in the audited data to their reasons: the `position`, `rank` and `text` of each.
Reasons = Callable[[np.ndarray], pd.DataFrame]


@dataclass(frozen=True, eq=False)
class Refusals:
    """A group's unfavourable decisions, as positions in the audited data, in a random order."""

    attribute: str
    group: str
    positions: np.ndarray
    # Whether `compare_with` names it.
    named: bool


def group_reasons(audit: Audit, favourable: str, reasons_of: Reasons, most: int | None) -> list[GroupReason]:
    """From at most about `most` refusals: a random sample of the same size in each group that has more."""
    by_attribute = list(_refusals(audit, favourable))
    size = _sample_size(by_attribute, most)
    if size is not None:
        by_attribute = [groups[:MOST_SAMPLED_GROUPS] for groups in by_attribute]
        size = _sample_size(by_attribute, most)
    if not by_attribute:
        return []
    explained = np.unique(np.concatenate([one.positions[:size] for groups in by_attribute for one in groups]))
    given = reasons_of(explained)
    given = given[given["position"].isin(explained)]
    reason, texts = pd.factorize(given["text"], sort=True)
    # (2, refusals, reasons): whether it is the principal reason, and whether it is cited at all.
    has = np.zeros((2, len(explained), len(texts)), dtype=bool)
    at, is_first = np.searchsorted(explained, given["position"]), (given["rank"] == 1).to_numpy()
    has[0, at[is_first], reason[is_first]] = has[1, at, reason] = True
    tail = STRICT_TAIL / len(by_attribute)
    return [
        row
        for groups in by_attribute
        for row in _rows(audit, groups, size, explained, has, list(texts), tail)
    ]


def _refusals(audit: Audit, favourable: str) -> Iterator[list[Refusals]]:
    """For each attribute, the groups with enough refusals: any named one, and then the most refused."""
    fairness: Any = audit.config.chosen_methods["fairness"]
    counted = np.flatnonzero(audit.data.weight > 0)
    is_refused = audit.model.decide(audit.predictions()) != audit.model.classes.index(favourable)
    # One order for all the attributes, so that their samples overlap.
    order = audit.rng("group reasons").permutation(len(is_refused))
    for attribute in dict.fromkeys(fairness.groups):
        groups, named = [], fairness.compare_with.get(attribute)
        for name, rows in (
            named_bands(audit, attribute, counted, fairness.bands.get(attribute)).members().items()
        ):
            refused = counted[rows][is_refused[counted[rows]]]
            if len(refused) >= max(fairness.min_rows, ANONYMOUS_ROWS):
                groups.append(Refusals(attribute, name, refused[np.argsort(order[refused])], name == named))
        if groups:
            yield sorted(groups, key=lambda one: (not one.named, -len(one.positions)))


def _sample_size(by_attribute: list[list[Refusals]], most: int | None) -> int | None:
    """The most refusals of each group that make no more than `most` together. None where all of them do."""
    orders = [one.positions for groups in by_attribute for one in groups]
    if most is None or not orders:
        return None
    places = pd.concat([pd.Series(np.arange(len(order)), order) for order in orders])
    earliest = np.sort(places.groupby(level=0).min().to_numpy())
    return None if len(earliest) <= most else max(int(earliest[most]), FEWEST_SAMPLED)


def _rows(
    audit: Audit,
    groups: list[Refusals],
    size: int | None,
    explained: np.ndarray,
    has: np.ndarray,
    texts: list[str],
    tail: float,
) -> Iterator[GroupReason]:
    """One attribute's rows. `has` says which reasons each of the `explained` refusals has."""
    data, fewest = audit.data, fewest_rows_shown(audit)
    samples = {one.group: one.positions[:size] for one in groups}
    own = {name: has[:, np.searchsorted(explained, rows)] for name, rows in samples.items()}
    counts = {name: flags.sum(axis=1) for name, flags in own.items()}
    # A reason that is cited to a handful of people is not named.
    reasons = np.flatnonzero(np.sum(list(counts.values()), axis=0)[1] >= fewest).tolist()

    def shares(kind: int, reason: int) -> dict[str, Estimate]:
        return {
            name: share(own[name][kind, :, reason], data.weight[rows], clusters_at(data.cluster, rows))
            for name, rows in samples.items()
        }

    principal = {reason: shares(0, reason) for reason in reasons}
    named = groups[0].group if groups[0].named else None
    sides = _furthest_apart(principal, named, tail)
    for reason in reasons:
        cited = shares(1, reason)
        for one in groups:
            name, total = one.group, len(samples[one.group])
            shown = [
                Metric(None) if 0 < min(hits, total - hits) < fewest else estimate[name].metric()
                for hits, estimate in zip(counts[name][:, reason], (principal[reason], cited), strict=True)
            ]
            yield GroupReason(
                attribute=one.attribute,
                group=name,
                refusals=len(one.positions),
                explained=total,
                text=texts[reason],
                first_share=shown[0],
                share=shown[1],
                differs=sides.get((reason, name)),
            )


def _furthest_apart(
    shares: dict[int, dict[str, Estimate]], named: str | None, tail: float
) -> dict[tuple[int, str], str]:
    """The principal reason and the two groups with the firmest difference, if any is beyond chance."""
    given = {reason: own for reason, own in shares.items() if any(one.value for one in own.values())}
    firmest, sides = 0.0, {}
    for reason, own in given.items():
        others = [name for name in own if name != named]
        compared = [own] if named is None else [{named: own[named], name: own[name]} for name in others]
        for groups in compared:
            gap = widest_gap(groups, tail / (len(given) * len(compared)))
            if (gap.metric.lower or 0) > firmest:
                firmest = gap.metric.lower or 0
                sides = {(reason, str(gap.high)): "higher", (reason, str(gap.low)): "lower"}
    return sides
