"""The surrogate tree, as nodes and as rules in the user's own names and units."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeRegressor

from reportgen.limits import ANONYMOUS_ROWS
from reportgen.methods.audit import Audit
from reportgen.methods.shared import tidy
from reportgen.methods.shared.coding import Coded
from reportgen.wording import decimals_for, listing, value_text

MOST_ORDERINGS = 10


def fit_tree(
    audit: Audit, columns: list[Coded], imitated: np.ndarray, weight: np.ndarray, depth: int
) -> tuple[np.ndarray, dict[str, pd.DataFrame]]:
    """The imitation (rows, outputs), and the tables `nodes` and `rules`."""
    rankings = [(column, rank) for column in columns for rank in _rankings(column, imitated, weight)]
    design = np.column_stack([rank[column.codes] for column, rank in rankings]).astype(np.float32)
    used = weight > 0
    smallest_leaf = max(ANONYMOUS_ROWS, int(used.sum()) // 200)
    tree = DecisionTreeRegressor(
        max_depth=depth, min_samples_leaf=smallest_leaf, min_impurity_decrease=1e-10, random_state=0
    )
    # Standardised, so that the least gain worth a split means the same in any unit.
    centre, scale = imitated.mean(axis=0), imitated.std(axis=0).max()
    tree.fit(design[used], (imitated[used] - centre) / scale, sample_weight=weight[used])
    estimates = centre + scale * tree.tree_.value[:, :, 0]

    nodes = pd.DataFrame(_nodes(audit, tree.tree_, rankings, 0, None, {}))
    nodes["share"] = tree.tree_.weighted_n_node_samples[nodes["node"]] / weight.sum()
    labels = {name: cells.to_numpy() for name, cells in nodes.items()}
    table = pd.DataFrame(tidy.by_output(audit.model.outputs, labels, {"estimate": estimates[nodes["node"]]}))
    rules = table.loc[table["feature"].isna(), ["node", "rule", "share", "output", "estimate"]]
    return estimates[tree.apply(design)], {"nodes": table.drop(columns="rule"), "rules": rules}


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
    allowed: dict[Coded, np.ndarray],
) -> Iterator[dict[str, Any]]:
    """A node and those below it. `allowed` marks the values that reach it, for each feature asked about."""
    leaf = tree.children_left[node] < 0
    column, rank = rankings[max(tree.feature[node], 0)]
    rule = (
        f"{audit.label(asked.feature.name)} is {_describe(audit, asked, on)}" for asked, on in allowed.items()
    )
    yield {
        "node": node,
        "parent": -1 if parent is None else parent[0],
        "answer": None if parent is None else _describe(audit, parent[1], allowed[parent[1]]),
        "feature": None if leaf else column.feature.name,
        "rule": "; ".join(rule) or "Every row",
    }
    if leaf:
        return
    goes_left = np.where(np.isnan(rank), bool(tree.missing_go_to_left[node]), rank <= tree.threshold[node])
    for child, side in ((tree.children_left[node], goes_left), (tree.children_right[node], ~goes_left)):
        narrowed = allowed | {column: side & allowed.get(column, True)}
        yield from _nodes(audit, tree, rankings, int(child), (node, column), narrowed)


def _describe(audit: Audit, column: Coded, allowed: np.ndarray) -> str:
    """The allowed values in words: "up to 6", "over 6 and up to 20", "Jan or Feb", "not Dec"."""
    if not column.feature.is_numeric:
        return _describe_levels(audit, column, allowed)
    positions = np.flatnonzero(allowed[: column.present])
    or_missing = column.has_missing and allowed[-1]
    if len(positions) == 0:
        return "missing"
    limits = []
    if (
        len(positions) == 1
        and column.counts[positions[0]] >= ANONYMOUS_ROWS
        and not (column.numbers % 1).any()
    ):
        return value_text(column.numbers[positions[0]], 17) + (", or missing" if or_missing else "")
    if positions[0] > 0:
        limits.append(f"over {_cut_after(column, positions[0] - 1)}")
    if positions[-1] < column.present - 1:
        limits.append(f"up to {_cut_after(column, positions[-1])}")
    return (" and ".join(limits) or "not missing") + (", or missing" if or_missing else "")


def _describe_levels(audit: Audit, column: Coded, allowed: np.ndarray) -> str:
    def named(chosen: np.ndarray) -> str:
        common = chosen & ((column.counts >= ANONYMOUS_ROWS) | audit.config.output.include_rows)
        names = [value_text(name) for name in tidy.reported(column.feature, column.values[common])]
        return listing([*names, *["a rare level"] * bool((chosen & ~common).any())], 30, "or")

    return named(allowed) if allowed.sum() <= (~allowed).sum() + 1 else f"not {named(~allowed)}"


def _cut_after(column: Coded, position: int) -> str:
    """The shortest number that parts the value at `position` from the next."""
    low, high = column.numbers[position : position + 2]
    for digits in range(1, 18):
        decimals = decimals_for(max(abs(low), abs(high)), digits)
        unit = 10.0**-decimals
        for steps in (math.floor(low / unit), math.floor(low / unit) + 1):
            if low <= (cut := round(steps * unit, decimals)) < high:
                return value_text(cut, digits + 1)
    return repr(float(low))
