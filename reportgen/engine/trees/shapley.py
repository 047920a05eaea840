"""Exact interventional Shapley values of a tree ensemble, by original feature.

Take a leaf of value v, an explained row x and a background row b. Let A be the features in which b would
miss the leaf, and C those in which x would. If they overlap, no mixture of x and b gets there. Otherwise
exactly the coalitions that hold A and none of C do, and the Shapley values of that game are

    +v · (|A| − 1)! |C|! / (|A| + |C|)!  for each feature of A,
    −v · |A|! (|C| − 1)! / (|A| + |C|)!  for each feature of C

(Lundberg and others, 2020, "From local explanations to global understanding with explainable AI for
trees"). Rows with the same misses share the work, so a shallow leaf costs rows + background, not their
product.
"""

from math import comb
from typing import NamedTuple

import numpy as np

from reportgen.engine.compiled.shapley import credit_leaves
from reportgen.engine.trees.ensemble import Ensemble

# One bit for each feature on a path.
MOST_PLAYERS = 64


class Game(NamedTuple):
    # The feature behind each column.
    owners: np.ndarray
    # The background's weights, which add up to 1.
    weight: np.ndarray
    # [a, c] = (a − 1)! c! / (a + c)!
    shares: np.ndarray


class Workspace(NamedTuple):
    """The kernel's working memory."""

    # (depth, 2): a node, and the number of features on the way to it.
    stack: np.ndarray
    misses: np.ndarray
    # The feature behind each bit.
    path: np.ndarray
    buckets: np.ndarray
    # A leaf's distinct patterns of misses in the background, and their weights.
    background: np.ndarray
    weight: np.ndarray
    # Those among the explained rows, and their shares of the leaf for each bit.
    explained: np.ndarray
    shares: np.ndarray
    has_share: np.ndarray
    # (2, rows): the rows with a share, and their patterns.
    reached: np.ndarray


def raw_shapley(
    ensemble: Ensemble,
    depth: int,
    rows: np.ndarray,
    background: np.ndarray,
    weight: np.ndarray,
    owners: np.ndarray,
    features: int,
) -> np.ndarray:
    """(rows, features, scores) on the raw scale. `rows` and `background` are encoded, (rows, columns)."""
    count, others, players = len(rows), len(background), range(min(depth, MOST_PLAYERS) + 1)
    shares = np.array([[1 / (a * comb(a + c, c)) if a else 0.0 for c in players] for a in players])
    space = Workspace(
        stack=np.empty((depth + 2, 2), dtype=np.int64),
        misses=np.empty((depth + 2, count + others), dtype=np.uint64),
        path=np.empty(len(players), dtype=np.int64),
        buckets=np.zeros(256, dtype=np.uint32),
        background=np.empty(others, dtype=np.uint64),
        weight=np.empty(others),
        explained=np.empty(count, dtype=np.uint64),
        shares=np.empty((count, len(players))),
        has_share=np.empty(count, dtype=np.uint8),
        reached=np.empty((2, count), dtype=np.uint32),
    )
    matrix = np.ascontiguousarray(np.concatenate([rows, background]).T)
    credit = np.zeros((features, len(ensemble.offset), count))
    game = Game(np.ascontiguousarray(owners, dtype=np.int64), weight / weight.sum(), shares)
    credit_leaves(ensemble.nodes, matrix, game, space, credit)
    return np.asarray(credit.transpose(2, 0, 1) * (ensemble.unit / ensemble.divisor))
