"""Shapley values from the trees, on the scale that was asked for, where that is the trees' own."""

import logging
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial, reduce

import numpy as np
import pandas as pd

from reportgen.engine.backend import even_slices
from reportgen.engine.tables import Swap
from reportgen.engine.trees.shapley import MOST_PLAYERS, raw_shapley
from reportgen.engine.trees.walk import TreeWalk
from reportgen.models.model import outputs_of

logger = logging.getLogger(__name__)

TASK_ROWS = 1024
TASK_NUMBERS = 1_000_000
# Fixed, so that the order of the sums does not depend on the cores.
TREE_GROUPS = 16


def tree_shapley(
    walk: TreeWalk,
    frame: pd.DataFrame,
    background: pd.DataFrame,
    weight: np.ndarray,
    *,
    log_odds: bool,
    jobs: int,
    agrees: Callable[[np.ndarray], bool],
) -> np.ndarray | None:
    """(rows, features, outputs). `agrees` tells whether predictions for `frame` are the model's own.

    With `log_odds`, a model of several classes is explained by its margins, which the softmax turns into
    probabilities.
    """
    model, ensemble = walk.solver.model, walk.solver.ensemble
    is_binary = model.task == "binary"
    margin_link = {"binary": "logit", "multiclass": "softmax"}.get(model.task)
    if ensemble.link != (margin_link if log_odds else "identity"):
        return None
    if min(ensemble.depth, frame.shape[1]) > MOST_PLAYERS:
        return None

    others = walk.encoder.encode(background)

    def explain(rows: np.ndarray, trees: slice) -> np.ndarray:
        some = ensemble.of_trees(trees)
        return raw_shapley(some, ensemble.depth, rows, others, weight, walk.encoder.owners, frame.shape[1])

    # Tasks divide the trees before the rows, since the rows of one task share work at every leaf.
    tree_groups = even_slices(
        slice(0, len(ensemble.nodes.score)), -(-len(ensemble.nodes.score) // TREE_GROUPS)
    )
    most_rows = min(TASK_ROWS, TASK_NUMBERS // (frame.shape[1] * len(ensemble.offset)))
    with ThreadPoolExecutor(jobs) as executor:
        values = np.concatenate(
            [
                reduce(np.add, executor.map(partial(explain, table[rows]), tree_groups))
                for _, table in walk.encoder.spans(frame)
                for rows in even_slices(slice(0, len(table)), most_rows)
            ]
        )

    unaltered = Swap(np.empty(0, dtype=np.intp), np.empty((1, 0)), np.zeros((1, 1), dtype=np.intp))
    sums = walk.solver.sums(others.T.copy(), unaltered)[:, 0]
    base = np.average(ensemble.raw(sums), axis=0, weights=weight)
    if not agrees(outputs_of(model, ensemble.link, base + values.sum(axis=1))):
        logger.warning("The trees' Shapley values do not add up to the predictions, and are not used.")
        return None
    # A binary model's last raw score speaks for its last class.
    return values[..., -1:] * (1 if model.positive == 1 else -1) if is_binary else values
