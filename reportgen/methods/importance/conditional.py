"""Shuffling a feature among like rows (Molnar, König, Bischl and Casalicchio 2023).

Rows are alike if they share a leaf of a tree that predicts the feature from the others, and from its linear
fit on them. Each half of the rows is put into the leaves of the other half's tree, so that no leaf is narrow
merely by chance.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from sklearn.tree import DecisionTreeRegressor

from reportgen.methods.importance.linear_fits import linear_fits
from reportgen.plugin import Audit, Dataset
from reportgen.stats.clusters import clusters_at, group_sums, held_out
from reportgen.stats.coding import Coded, coded
from reportgen.stats.dependence import associations
from reportgen.stats.intervals import effective_rows

MOST_FITTED = 5000
LEAF_ROWS = (5, 30)
RANGES = 256
LEVELS = 12
# The others tell something of a feature if the held-out correlation is this high, and beyond chance.
WEAKEST = 0.1


def like_rows(audit: Audit, data: Dataset, names: list[str], leaf_rows: int | None) -> dict[str, np.ndarray]:
    """For each feature of which the others tell something, a code for each row's leaf."""
    half = held_out(len(data), data.cluster, 0.5, audit.rng("conditional importance"))
    if not names or half.all() or not half.any():
        return {}
    columns = [coded(audit, data, name) for name in names]
    by_side = [linear_fits(data, fitted) for fitted in (~half, half)]
    fits = [[side.get(name, []) for side in by_side] for name in names]
    others = [[coded(audit, data, other) for other, _ in associations(audit)[name]] for name in names]
    with ThreadPoolExecutor(audit.engine.jobs) as threads:
        leaves = threads.map(partial(_leaves, data, half, leaf_rows), columns, others, fits)
        return {name: leaf for name, leaf in zip(names, leaves, strict=True) if leaf is not None}


def _leaves(
    data: Dataset,
    half: np.ndarray,
    leaf_rows: int | None,
    column: Coded,
    others: list[Coded],
    fits: list[list[np.ndarray]],
) -> np.ndarray | None:
    if not others or len(column.values) < 2:
        return None
    target = _target(column)
    smallest = leaf_rows or int(np.clip(len(data) // 100, *LEAF_ROWS))
    leaf, predicted = np.empty(len(data), dtype=np.intp), np.empty_like(target)
    for side, placed in enumerate((half, ~half)):
        fitted = np.flatnonzero(~placed)
        fitted = fitted[:: -(-len(fitted) // MOST_FITTED)]
        design = np.column_stack([*(_predictor(other, target, fitted) for other in others), *fits[side]])
        tree = DecisionTreeRegressor(min_samples_leaf=smallest, random_state=0)
        tree.fit(design[fitted], target[fitted], sample_weight=data.weight[fitted] / data.weight.mean())
        nodes = tree.apply(design[placed])
        leaf[placed], predicted[placed] = 2 * nodes + side, tree.tree_.value[nodes, :, 0]
        rows = effective_rows(data.weight[placed], clusters_at(data.cluster, placed))
        if side == 0 and not _tells(predicted[placed], target[placed], rows):
            return None
    return leaf


def _target(column: Coded) -> np.ndarray:
    """(rows, terms): a number's rank and whether it is missing, or an indicator for each common level."""
    if not column.feature.is_numeric:
        level = column.pooled(LEVELS)[column.codes]
        return np.asarray(level[:, None] == np.arange(level.max() + 1), dtype=float)
    counts = column.counts[: column.present]
    rank = np.append((counts.cumsum() - counts / 2) / counts.sum(), 0.5)[column.codes]
    return np.column_stack([rank, *[column.codes == column.present] * column.has_missing])


def _predictor(column: Coded, target: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """A number's range, or a level's place along the direction in which the levels' targets differ most."""
    band = column.pooled(RANGES)[column.codes]
    if column.feature.is_numeric:
        return band.astype(np.float32)
    counts = np.maximum(np.bincount(band[fitted], minlength=band.max() + 1), 1)[:, None]
    sums = group_sums(target[fitted] - target[fitted].mean(axis=0), band[fitted], len(counts))
    direction = np.linalg.svd(sums / np.sqrt(counts), full_matrices=False)[2][0]
    place = (sums / counts @ direction * np.sign(direction[np.abs(direction).argmax()])).round(9)
    return np.argsort(np.argsort(place, kind="stable")).astype(np.float32)[band]


def _tells(predicted: np.ndarray, target: np.ndarray, rows: float) -> bool:
    first, second = (part - part.mean(axis=0) for part in (predicted, target))
    scale = np.sqrt(np.square(first).sum() * np.square(second).sum())
    chance = 3 / np.sqrt(rows)
    return bool((first * second).sum() > max(WEAKEST, chance) * scale > 0)


def donors_within(leaf: np.ndarray, weight: np.ndarray, repeats: int, rng: np.random.Generator) -> np.ndarray:
    """(rows, repeats): the row of the same leaf whose value each row takes.

    A leaf's rows stand in a ring in random order, each as wide as its weight, and take the value opposite.
    With equal weights that is a permutation in which no row keeps its own, unless it is alone.
    """
    mass, counts = np.bincount(leaf, weight), np.bincount(leaf)
    start, last = mass.cumsum() - mass, counts.cumsum() - 1
    picks = np.empty((len(leaf), repeats), dtype=np.int32)
    for repeat in range(repeats):
        order = np.lexsort((rng.random(len(leaf)), leaf))
        own, reached = leaf[order], weight[order].cumsum()
        # A quarter of the way into its own stretch, so that the point opposite is on no boundary.
        opposite = (reached - 0.75 * weight[order] - start[own] + mass[own] / 2) % mass[own] + start[own]
        found = np.clip(np.searchsorted(reached, opposite), last[own] - counts[own] + 1, last[own])
        picks[order, repeat] = order[found]
    return picks
