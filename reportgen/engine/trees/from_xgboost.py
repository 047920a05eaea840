"""Reading XGBoost's boosters and their scikit-learn wrappers."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pydantic_core
from scipy import sparse
from scipy.special import logit

from reportgen.engine.backend import SINGLE_TOLERANCE, Unsupported
from reportgen.engine.tables import Table, to_floats
from reportgen.engine.trees.ensemble import ParsedTrees, Tree, assemble
from reportgen.models.formats.xgboost import booster_of, objective_named, trees_in
from reportgen.models.links import ScoreLink


def read_xgboost(estimator: Any) -> ParsedTrees:
    # This parser reads megabytes of numbers in under half the time of `json`.
    saved = pydantic_core.from_json(booster_of(estimator).save_raw("json"))
    learner = saved["learner"]
    loss, boosting = learner["objective"]["name"], learner["gradient_booster"]
    if boosting["name"] == "gblinear":
        raise Unsupported("its booster is linear")
    link: ScoreLink | None = "softmax" if loss.startswith("multi:") else objective_named(loss).link
    if link is None:
        raise Unsupported(f"its objective {loss} has no known link")

    stored = trees_in(saved)
    best = learner["attributes"].get("best_iteration")
    count = stored["iteration_indptr"][-1 if best is None else int(best) + 1]
    # XGBoost 3.4 keeps the weights of DART's trees with the trees, and earlier versions beside them.
    dropped = boosting.get("weight_drop") or stored.get("weight_drop")
    weights = np.array(dropped or np.ones(count), dtype=np.float32)
    trees = [_tree(stored["trees"][i], weights[i], stored["tree_info"][i]) for i in range(count)]

    base = np.array(learner["learner_model_param"]["base_score"].strip("[]").split(","), dtype=np.float32)
    offset = {"logit": logit, "log": np.log}.get(link, np.asarray)(base.astype(float))
    offset = np.broadcast_to(offset, max(tree.score for tree in trees) + 1)
    to_matrix = partial(_to_matrix, missing=getattr(estimator, "missing", np.nan))
    return ParsedTrees(assemble(trees, offset, link), to_matrix, tolerance=SINGLE_TOLERANCE)


def _tree(stored: dict[str, Any], weight: float, score: int) -> Tree:
    if int(stored["tree_param"]["size_leaf_vector"]) > 1:
        raise Unsupported("each of its leaves holds several outputs")
    left, right, missing_left, column = (
        np.array(stored[key]) for key in ("left_children", "right_children", "default_left", "split_indices")
    )
    # The text holds just enough digits to give back the single-precision number.
    condition = np.array(stored["split_conditions"], dtype=np.float32).astype(float)
    categories = {}
    for node, start, size in zip(
        stored["categories_nodes"], stored["categories_segments"], stored["categories_sizes"], strict=True
    ):
        codes = np.array(stored["categories"][start : start + size], dtype=int)
        members = np.bincount(codes, minlength=(codes.max(initial=0) // 32 + 1) * 32).astype(bool)
        categories[int(node)] = np.packbits(members, bitorder="little").view("<u4")
    if categories:
        # XGBoost sends the listed categories right, so those nodes are mirrored.
        mirrored = np.array(stored["split_type"]) == 1
        left, right = np.where(mirrored, right, left), np.where(mirrored, left, right)
        missing_left = missing_left ^ mirrored
    # It goes left strictly below the condition.
    threshold = np.nextafter(condition, -np.inf)
    value = condition[:, None] * weight
    return Tree(left, right, column, threshold, missing_left, value, score, categories)


def _to_matrix(table: Table, missing: float) -> np.ndarray:
    if isinstance(table, pd.DataFrame):
        matrix = np.empty(table.shape, dtype=np.float32)
        for position, (_, column) in enumerate(table.items()):
            if isinstance(column.dtype, pd.CategoricalDtype):
                # The data is typed with the model's own categories, in its order.
                column = column.cat.codes.where(column.notna())
            matrix[:, position] = column.to_numpy(dtype=np.float32, na_value=np.nan)
    elif sparse.issparse(table):
        # What a sparse matrix leaves out is missing, not zero.
        entries = table.tocoo()
        matrix = np.full(table.shape, np.nan, dtype=np.float32)
        matrix[entries.row, entries.col] = entries.data
    else:
        matrix = to_floats(table).astype(np.float32)
    return np.where(matrix == np.float32(missing), np.nan, matrix).astype(float)
