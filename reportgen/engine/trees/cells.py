"""Sorting a feature's candidate values into cells: sets of values that no split tells apart."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from reportgen.engine.compiled import LANE
from reportgen.engine.trees.ensemble import Nodes


class FeatureCells(NamedTuple):
    columns: np.ndarray
    # (cells, columns): one candidate for each cell, sorted so that a split cuts them into few runs.
    values: np.ndarray
    # Each candidate's cell.
    of_candidate: np.ndarray


class Cells(NamedTuple):
    """Several features' cells end to end, for the kernel."""

    # (features + 1,)
    starts: np.ndarray
    # (columns,): the feature that each column belongs to, or -1 for one that stays as it is.
    feature: np.ndarray
    # (columns, most cells of a feature)
    values: np.ndarray


def sort_into_cells(nodes: Nodes, columns: np.ndarray, candidates: np.ndarray) -> FeatureCells:
    """`candidates` is (candidates, columns)."""
    keys = candidates.T
    if len(candidates) > LANE:
        keys = np.array([_ranks(nodes, *pair) for pair in zip(columns, keys, strict=True)]).reshape(
            keys.shape
        )
    order = np.lexsort(keys[::-1]) if len(columns) else np.arange(len(candidates))
    ordered = np.nan_to_num(keys[:, order], nan=np.inf, posinf=np.finfo(float).max)
    is_first = np.append(True, (ordered[:, 1:] != ordered[:, :-1]).any(axis=0))
    of_candidate = np.empty(len(candidates), dtype=np.int32)
    of_candidate[order] = is_first.cumsum() - 1
    return FeatureCells(columns, candidates[order[is_first]], of_candidate)


def _ranks(nodes: Nodes, column: int, values: np.ndarray) -> np.ndarray:
    """How many of the column's thresholds lie below each value. Categories and NaN stay as they are."""
    splits = np.flatnonzero((nodes.column == column) & (nodes.left >= 0))
    if (nodes.word_starts[splits + 1] > nodes.word_starts[splits]).any():
        return values
    return np.where(np.isnan(values), np.nan, np.unique(nodes.threshold[splits]).searchsorted(values))


def line_up(features: Sequence[FeatureCells], columns: int) -> Cells:
    counts = [len(cells.values) for cells in features]
    feature, values = np.full(columns, -1, dtype=np.int32), np.zeros((columns, max(counts)))
    for position, cells in enumerate(features):
        feature[cells.columns] = position
        values[cells.columns, : len(cells.values)] = cells.values.T
    return Cells(np.cumsum([0, *counts]), feature, values)
