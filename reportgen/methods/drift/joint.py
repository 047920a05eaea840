"""Whether columns that each look as before still go together as they did."""

from collections.abc import Iterator
from dataclasses import astuple, dataclass

import numpy as np
import pandas as pd

from reportgen.methods.drift import JOINT_AUC
from reportgen.methods.drift.comparison import Sample
from reportgen.methods.drift.tables import Carrier, Pair
from reportgen.plugin import Audit, Dataset, Feature, Measured, Metric
from reportgen.stats.association import associate
from reportgen.stats.clusters import clusters_at, held_out
from reportgen.stats.coding import code
from reportgen.stats.estimates import TAIL, change, mean
from reportgen.stats.extremes import STRICT_TAIL
from reportgen.stats.separation import affordable_rows, independent_units, separate

FEWEST_ROWS = 50
MOST_BANDS, MOST_LEVELS, ROWS_PER_CELL = 6, 12, 8
# Every band is crossed with every other, so a wide table gets coarser ones.
MOST_BANDS_IN_ALL = 1_500
PAIRS_CONFIRMED = 5
LEAST_CORRELATION_MOVE = 0.1


@dataclass(frozen=True, eq=False)
class Stacked:
    """Rows of the reference, followed by audited ones."""

    frame: pd.DataFrame
    features: list[Feature]
    is_current: np.ndarray
    weight: np.ndarray
    cluster: np.ndarray | None


def stacked(audit: Audit, reference: Dataset, features: list[Feature]) -> Stacked | None:
    """As many rows of each sample as can be afforded; None where either has too few."""
    each = affordable_rows(len(features)) // 2
    sides = audit.sample(each, of=reference), audit.sample(each)
    if min(map(len, sides)) < FEWEST_ROWS:
        return None
    columns = {}
    for feature in features:
        before, after = (Sample(side.frame[feature.name], side.weight) for side in sides)
        if feature.is_numeric:
            before = before.as_numbers()
            after = after.as_numbers().matched_to(before)
        columns[feature.name] = pd.concat([before.column, after.column], ignore_index=True)
    is_current = np.repeat([False, True], list(map(len, sides)))
    own = [_clusters(audit, side) for side in sides]
    cluster = None
    if any(codes is not None for codes in own):
        filled = [
            np.arange(len(side)) if codes is None else codes for side, codes in zip(sides, own, strict=True)
        ]
        cluster = 2 * np.concatenate(filled).astype(np.int64) + is_current
    weight = np.concatenate([side.weight / side.weight.mean() for side in sides])
    return Stacked(pd.DataFrame(columns), features, is_current, weight, cluster)


def _clusters(audit: Audit, side: Dataset) -> np.ndarray | None:
    """The clusters or else an id that repeats, as a forest would tell the samples apart by who is in them."""
    name = audit.config.data.id
    if side.cluster is None and name in side.others and side.others[name].dropna().duplicated().any():
        return np.asarray(pd.factorize(side.others[name], use_na_sentinel=False)[0])
    return side.cluster


def classifier_test(both: Stacked, rng: np.random.Generator) -> tuple[Metric, list[Carrier]]:
    """A held-out forest's ROC AUC in telling the samples apart and, where that is drift, its columns."""
    found = separate(both.frame, both.features, both.is_current.astype(int), both.weight, both.cluster, rng)
    if found is None:
        return Metric(None), []
    auc = found.aucs()[1]
    moved = bool(auc.value >= JOINT_AUC and auc.limits(STRICT_TAIL / 5)[0] > (0.5 + JOINT_AUC) / 2)
    falls = found.carriers(1, rng) if moved else {}
    return auc.metric(), [Carrier(feature=name, auc_fall=fall) for name, fall in falls.items()]


def moved_pairs(both: Stacked, rng: np.random.Generator) -> list[Pair]:
    """The pairs whose association moved most in half of the rows, each measured on the other half; and those
    whose correlation moved."""
    unit = independent_units(both.frame, both.cluster)
    unseen = held_out(len(unit), unit, 0.5, rng)
    searched, confirming = (
        [half & (both.is_current == now) for now in (False, True)] for half in (~unseen, unseen)
    )
    if (fewest := min(map(np.count_nonzero, (*searched, *confirming)))) < FEWEST_ROWS // 3:
        return []
    bands = int(np.clip(np.sqrt(fewest / ROWS_PER_CELL), 2, MOST_BANDS))
    bands = min(bands, max(MOST_BANDS_IN_ALL // len(both.features), 2))
    codes = np.column_stack([_bands(feature, both.frame[feature.name], bands) for feature in both.features])
    sizes = codes.max(axis=0) + 1
    starts = np.r_[0, sizes.cumsum()]
    before, after = (_cells(codes[rows] + starts[:-1], both.weight[rows], starts[-1]) for rows in searched)
    rows_before, rows_after = (int(rows.sum()) for rows in searched)
    # Each cell's share of χ², with what the columns' own shifts would bring taken off.
    moved = (after - _independent(after)) - (before - _independent(before))
    noise = (before + after + _independent(before) + _independent(after)) / 4 + 1 / fewest
    terms = moved**2 / noise / (1 / rows_before + 1 / rows_after)
    statistic = np.add.reduceat(np.add.reduceat(terms, starts[:-1], axis=0), starts[:-1], axis=1)
    freedom = np.outer(sizes - 1, sizes - 1)
    first, second = np.nonzero(np.triu(freedom, 1))
    surprise = ((statistic - freedom) / np.sqrt(np.maximum(freedom, 1)))[first, second].round(6)
    sizes_found: dict[tuple[int, int], tuple[Metric, bool]] = {}
    for at in np.argsort(-surprise, kind="stable")[:PAIRS_CONFIRMED]:
        one, other = first[at], second[at]
        block = np.ix_(np.arange(*starts[one : one + 2]), np.arange(*starts[other : other + 2]))
        lifts = _log_lift(after[block], rows_after) - _log_lift(before[block], rows_before)
        score = lifts[codes[:, one], codes[:, other]]
        means = [mean(score[rows], both.weight[rows], cluster=clusters_at(unit, rows)) for rows in confirming]
        measured, strict = (
            change(means[0], means[1], tail) for tail in (TAIL, STRICT_TAIL / 2 / PAIRS_CONFIRMED)
        )
        sizes_found[one, other] = measured, (strict.lower or 0) > 0
    for numbers, measured in _moved_correlations(both, unit):
        banded, sure = sizes_found.get(numbers, (measured, False))
        if not sure or (banded.value or 0) < (measured.value or 0):
            sizes_found[numbers] = measured, True
    pairs = []
    for (one, other), (measured, sure) in sizes_found.items():
        was, now = (
            _cramers_v(codes[rows][:, [one, other]], both.weight[rows])
            for rows in (~both.is_current, both.is_current)
        )
        pairs.append(
            Pair(
                feature_1=both.features[one].name,
                feature_2=both.features[other].name,
                reference_association=was,
                current_association=now,
                psi=Measured(*(max(part or 0, 0) for part in astuple(measured))),
                beyond_chance=sure,
            )
        )
    return sorted(pairs, key=lambda pair: -pair["psi"].lower)


def _moved_correlations(both: Stacked, unit: np.ndarray) -> Iterator[tuple[tuple[int, int], Metric]]:
    """The pairs of numbers whose rank correlation has surely moved, with the PSI of normal ones that did so.

    One figure needs far fewer rows than a table of bands. All rows are used, with Bonferroni's correction.
    """
    numeric = [at for at, feature in enumerate(both.features) if feature.is_numeric]
    numbers, sides = both.frame.iloc[:, numeric], (~both.is_current, both.is_current)
    scores = [_standard_ranks(numbers[rows], both.weight[rows]) for rows in sides]
    was, now = (
        ((ranks.T * both.weight[rows]) @ ranks / both.weight[rows].sum()).round(10)
        for ranks, rows in zip(scores, sides, strict=True)
    )
    first, second = np.triu_indices(len(numeric), 1)
    moves = np.abs(now - was)[first, second]
    for at in np.argsort(-moves, kind="stable")[
        : min(PAIRS_CONFIRMED, (moves >= LEAST_CORRELATION_MOVE).sum())
    ]:
        pair, means = (first[at], second[at]), []
        for ranks, rows, correlation in zip(scores, sides, (was[pair], now[pair]), strict=True):
            one, other = ranks[:, pair].T
            influence = one * other - correlation * ((one**2 + other**2) / 2 - 1)
            means.append(mean(influence, both.weight[rows], cluster=clusters_at(unit, rows)))
        low, high = sorted(means, key=lambda estimate: estimate.value)
        if (change(low, high, STRICT_TAIL / 2 / len(moves)).lower or 0) > 0:
            ends = np.clip([low.value, high.value], -0.9, 0.9)
            moved = change(low, high)
            per_square = np.ptp(ends / (1 - ends**2)) * np.ptp(ends) / (high.value - low.value) ** 2
            psi = per_square * np.array([moved.value, moved.lower, moved.upper]) ** 2
            yield (numeric[pair[0]], numeric[pair[1]]), Metric(*psi)


def _standard_ranks(numbers: pd.DataFrame, weight: np.ndarray) -> np.ndarray:
    """Each column's ranks with a mean of 0 and a variance of 1. A blank counts as the middle."""
    ranks = numbers.astype(float).rank().to_numpy()
    ranks = np.nan_to_num(ranks - (np.isfinite(ranks).sum(axis=0) + 1) / 2)
    ranks -= np.average(ranks, axis=0, weights=weight)
    return np.asarray(ranks / np.maximum(np.sqrt(np.average(ranks**2, axis=0, weights=weight)), 1e-6))


def _bands(feature: Feature, column: pd.Series, bands: int) -> np.ndarray:
    coded = code(feature, column)
    return np.asarray(coded.pooled(bands if feature.is_numeric else min(2 * bands, MOST_LEVELS))[coded.codes])


def _cells(bands: np.ndarray, weight: np.ndarray, size: int) -> np.ndarray:
    """(size, size): the share of rows in each two bands at once. `bands` is (rows, features)."""
    member = np.zeros((len(bands), size))
    np.put_along_axis(member, bands, np.sqrt(weight / weight.sum())[:, None], axis=1)
    # Rounded, as a threaded matrix product differs in its last digits with the number of cores.
    return np.asarray((member.T @ member).round(10))


def _independent(cells: np.ndarray) -> np.ndarray:
    return np.outer(cells.diagonal(), cells.diagonal())


def _log_lift(table: np.ndarray, rows: int) -> np.ndarray:
    """How much more of the rows each cell has than under independence, drawn to 0 where they are few."""
    expected = np.outer(table.sum(axis=1), table.sum(axis=0))
    return np.asarray(np.log((table * rows + 2) / (expected * rows + 2)))


def _cramers_v(bands: np.ndarray, weight: np.ndarray) -> float:
    return associate(bands[:, 0], bands[:, 1], weight).cramers_v().value or 0.0
