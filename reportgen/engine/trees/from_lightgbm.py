"""Reading LightGBM's boosters and their scikit-learn wrappers, from the text that it saves."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.backend import Unsupported
from reportgen.engine.tables import Table, to_floats
from reportgen.engine.trees.ensemble import ParsedTrees, Tree, assemble
from reportgen.models.formats.lightgbm import objective
from reportgen.models.links import ScoreLink

# The losses whose raw scores have a link, though the predictions do not add up on one scale.
SCORE_LINKS: dict[str, ScoreLink] = {"custom": "identity", "multiclassova": "logit", "multiclass": "softmax"}
# The bits of a split's decision_type, and the kinds of missing value that its next two bits hold.
CATEGORICAL, DEFAULT_LEFT = 1, 2
NOTHING_IS_MISSING, ZERO_IS_MISSING, NAN_IS_MISSING = 0, 1, 2
# LightGBM reads anything this small as zero.
TINY = float(np.float32(1e-35))


def read_lightgbm(estimator: Any) -> ParsedTrees:
    booster = getattr(estimator, "booster_", estimator)
    # The text stops at the best round, as predict does.
    text = booster.model_to_string().partition("\nend of trees")[0]
    head, *stored = (
        dict(line.partition("=")[::2] for line in part.splitlines()) for part in text.split("\nTree=")
    )
    loss, *words = head.get("objective", "custom").split()
    settings = dict(word.partition(":")[::2] for word in words)
    if (link := SCORE_LINKS.get(loss) or objective(booster).link) is None:
        raise Unsupported(f"its objective {head['objective']} has no known link")
    if any(tree.get("is_linear") == "1" for tree in stored):
        raise Unsupported("its leaves hold linear models")

    scores, factor = int(head["num_tree_per_iteration"]), float(settings.get("sigmoid", 1))
    trees = [_tree(tree, factor, index % scores) for index, tree in enumerate(stored)]
    divisor = len(trees) // scores if "average_output" in head else 1
    zero_is_missing, zero_is_a_number = np.zeros((2, int(head["max_feature_idx"]) + 1), dtype=bool)
    for tree in stored:
        kinds, columns = _numbers(tree, "decision_type", int), _numbers(tree, "split_feature", int)
        is_numeric = kinds & CATEGORICAL == 0
        zero_is_missing[columns[is_numeric & (kinds >> 2 == ZERO_IS_MISSING)]] = True
        zero_is_a_number[columns[is_numeric & (kinds >> 2 == NAN_IS_MISSING)]] = True
    # Splits that know nothing missing send a blank the way of zero, so they fit either reading.
    if (zero_is_missing & zero_is_a_number).any():
        raise Unsupported("some of its trees take a zero for a missing value, and others do not")
    to_matrix = partial(_to_matrix, levels=booster.pandas_categorical, zero_is_missing=zero_is_missing)
    return ParsedTrees(assemble(trees, np.zeros(scores), link, divisor), to_matrix)


def _numbers(stored: dict[str, str], key: str, dtype: type) -> np.ndarray:
    return np.array(stored.get(key, "").split(), dtype=dtype)


def _tree(stored: dict[str, str], factor: float, score: int) -> Tree:
    """LightGBM numbers splits and leaves apart, a leaf as ~index. Here the leaves follow the splits."""
    leaves = _numbers(stored, "leaf_value", float) * factor
    kinds, threshold = _numbers(stored, "decision_type", int), _numbers(stored, "threshold", float)
    is_categorical = kinds & CATEGORICAL > 0
    missing_left = np.where(kinds >> 2 == NOTHING_IS_MISSING, threshold >= 0, kinds & DEFAULT_LEFT > 0)
    ends, words = _numbers(stored, "cat_boundaries", int), _numbers(stored, "cat_threshold", np.uint32)

    def with_leaves(splits: np.ndarray) -> np.ndarray:
        return np.concatenate([splits, np.full(len(leaves), -1)])

    def children(key: str) -> np.ndarray:
        child = _numbers(stored, key, int)
        return with_leaves(np.where(child < 0, len(kinds) + ~child, child))

    return Tree(
        children("left_child"),
        children("right_child"),
        with_leaves(_numbers(stored, "split_feature", int)),
        with_leaves(threshold),
        with_leaves(missing_left & ~is_categorical),
        np.concatenate([np.zeros(len(kinds)), leaves])[:, None],
        score,
        {
            int(node): words[ends[int(threshold[node])] : ends[int(threshold[node]) + 1]]
            for node in np.flatnonzero(is_categorical)
        },
    )


def _to_matrix(table: Table, levels: list[list[Any]] | None, zero_is_missing: np.ndarray) -> np.ndarray:
    if isinstance(table, pd.DataFrame):
        table = table.copy()
        for index, (name, column) in enumerate(table.select_dtypes("category").items()):
            codes = (column.cat.set_categories(levels[index]) if levels else column).cat.codes
            table[name] = codes.where(codes >= 0)
    elif isinstance(table, np.ndarray) and table.dtype != float:
        table = table.astype(np.float32)
    matrix = to_floats(table)
    return np.where(np.abs(matrix) <= TINY, np.where(zero_is_missing, np.nan, 0), matrix)
