"""The surrogate tree, as nodes and as rules in the user's own names and units."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

from reportgen.methods.surrogate import MAX_SURROGATE_DEPTH
from reportgen.plugin import ANONYMOUS_ROWS, Audit
from reportgen.stats import tidy
from reportgen.stats.coding import Coded
from reportgen.stats.rules import Conditions, describe_values, narrowed, rule_text

MOST_ORDERINGS = 10


class TreeSurrogates:
    """Regression trees on the features' ranks. Imitations are (rows, outputs)."""

    def __init__(self, columns: list[Coded], imitated: np.ndarray, weight: np.ndarray) -> None:
        self.imitated, self.weight = imitated, weight
        self.rankings = [(column, rank) for column in columns for rank in _rankings(column, imitated, weight)]
        self.design = np.stack(
            [rank[column.codes] for column, rank in self.rankings], axis=1, dtype=np.float32
        )

    def fit(self, depth: int) -> tuple[DecisionTreeRegressor, np.ndarray]:
        """The tree, and each node's estimates."""
        used = self.weight > 0
        smallest_leaf = max(ANONYMOUS_ROWS, int(used.sum()) // 200)
        tree = DecisionTreeRegressor(
            max_depth=depth, min_samples_leaf=smallest_leaf, min_impurity_decrease=1e-10, random_state=0
        )
        # Standardised, so that the least gain worth a split means the same in any unit.
        centre, scale = self.imitated.mean(axis=0), self.imitated.std(axis=0).max()
        tree.fit(self.design[used], (self.imitated[used] - centre) / scale, sample_weight=self.weight[used])
        return tree, centre + scale * tree.tree_.value[:, :, 0]

    def by_depth(self) -> Iterator[tuple[int, int, np.ndarray]]:
        """Each depth with its leaves and its imitation. A shallow tree is the top of a deep one."""
        tree, estimates = self.fit(MAX_SURROGATE_DEPTH)
        paths = tree.decision_path(self.design)
        for depth in range(1, tree.get_depth() + 1):
            reached = paths.indices[np.minimum(paths.indptr[:-1] + depth, paths.indptr[1:] - 1)]
            yield depth, len(np.unique(reached)), estimates[reached]


def fit_tree(audit: Audit, trees: TreeSurrogates, depth: int) -> tuple[np.ndarray, dict[str, pd.DataFrame]]:
    """The imitation, and the tables `nodes` and `rules`."""
    tree, estimates = trees.fit(depth)
    nodes = pd.DataFrame(_nodes(audit, tree.tree_, trees.rankings, 0, None, {}))
    nodes["share"] = tree.tree_.weighted_n_node_samples[nodes["node"]] / trees.weight.sum()
    labels = {name: cells.to_numpy() for name, cells in nodes.items()}
    table = pd.DataFrame(tidy.by_output(audit.model.outputs, labels, {"estimate": estimates[nodes["node"]]}))
    rules = table.loc[table["feature"].isna(), ["node", "rule", "share", "output", "estimate"]]
    return estimates[tree.apply(trees.design)], {"nodes": table.drop(columns="rule"), "rules": rules}


def _rankings(column: Coded, imitated: np.ndarray, weight: np.ndarray) -> list[np.ndarray]:
    """Ranks for the feature's distinct values, on which the tree splits.

    Numbers go in as ranks, so no digit is lost to the tree's float32. Levels are ranked by their mean
    prediction for each output, so that one split can part any set of low levels from the high ones.
    """
    if column.feature.is_numeric or column.feature.ordered:
        return [np.append(np.arange(column.present, dtype=float), [np.nan] * column.has_missing)]
    mass = np.bincount(column.codes, weight)
    rankings = []
    for output in imitated.T[:MOST_ORDERINGS]:
        deviations = np.bincount(column.codes, weight * (output - np.average(output, weights=weight)))
        rankings.append(np.argsort(np.argsort(deviations / np.where(mass > 0, mass, 1), kind="stable")) * 1.0)
    return rankings


def _nodes(
    audit: Audit,
    tree: Any,
    rankings: list[tuple[Coded, np.ndarray]],
    node: int,
    parent: tuple[int, Coded] | None,
    allowed: Conditions,
) -> Iterator[dict[str, Any]]:
    """A node and those below it. `allowed` marks the values that reach it, for each feature asked about."""
    leaf = tree.children_left[node] < 0
    column, rank = rankings[max(tree.feature[node], 0)]
    yield {
        "node": node,
        "parent": -1 if parent is None else parent[0],
        "answer": None if parent is None else describe_values(audit, parent[1], allowed[parent[1]]),
        "feature": None if leaf else column.feature.name,
        "rule": rule_text(audit, allowed),
    }
    if leaf:
        return
    goes_left = np.where(np.isnan(rank), bool(tree.missing_go_to_left[node]), rank <= tree.threshold[node])
    for child, side in ((tree.children_left[node], goes_left), (tree.children_right[node], ~goes_left)):
        yield from _nodes(audit, tree, rankings, int(child), (node, column), narrowed(allowed, column, side))
