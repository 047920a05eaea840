"""One form for the trees of every library."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reportgen.engine.backend import DOUBLE_TOLERANCE, Unsupported
from reportgen.engine.tables import Table
from reportgen.models.links import ScoreLink


class Tree(NamedTuple):
    """One tree as a reader gives it. Arrays run over its nodes, and node 0 is the root."""

    # The children; `left` is negative at a leaf.
    left: np.ndarray
    right: np.ndarray
    column: np.ndarray
    # A number goes left where it is at most this.
    threshold: np.ndarray
    missing_left: np.ndarray
    # (nodes, width); it counts at the leaves.
    value: np.ndarray
    # The first of the raw scores that the tree adds to.
    score: int = 0
    # For each node that splits on categories, the codes that go left, as bits of 32-bit words.
    categories: dict[int, np.ndarray] | None = None


class Nodes(NamedTuple):
    """All the trees end to end, for the kernels. Children count from their own tree's start."""

    # (trees + 1,)
    starts: np.ndarray
    # (trees,)
    score: np.ndarray
    left: np.ndarray
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    # (nodes, width), in whole units. Sums of integers are exact in any order, so a feature that changes
    # no leaf changes no digit.
    value: np.ndarray
    # (nodes + 1,): each node's stretch of `words`, which is empty unless it splits on categories.
    word_starts: np.ndarray
    words: np.ndarray


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Predictions are link(offset + Σ leaves · unit / divisor)."""

    nodes: Nodes
    unit: float
    divisor: float
    # (scores,)
    offset: np.ndarray
    link: ScoreLink

    @property
    def largest(self) -> int:
        """The most nodes in one tree."""
        return int(np.diff(self.nodes.starts).max())

    @cached_property
    def depth(self) -> int:
        """The most splits on the way to a leaf."""
        nodes, depth = self.nodes, 0
        roots = level = nodes.starts[:-1]
        while (is_split := nodes.left[level] >= 0).any():
            roots, level = np.tile(roots[is_split], 2), level[is_split]
            level = roots + np.concatenate([nodes.left[level], nodes.right[level]])
            depth += 1
        return depth

    def of_trees(self, trees: slice) -> "Ensemble":
        """A view that holds only these trees."""
        starts, score = self.nodes.starts[trees.start : trees.stop + 1], self.nodes.score[trees]
        return replace(self, nodes=self.nodes._replace(starts=starts, score=score))

    def raw(self, sums: np.ndarray) -> np.ndarray:
        """Raw scores for sums of leaves, both (..., scores)."""
        return np.asarray(sums / (self.divisor / self.unit) + self.offset)


@dataclass(frozen=True, eq=False)
class ParsedTrees:
    ensemble: Ensemble
    # From the estimator's input to the floats that its splits compare, column by column.
    to_matrix: Callable[[Table], np.ndarray]
    # The input column behind each column of that matrix, where they differ.
    order: np.ndarray | None = None
    tolerance: float = DOUBLE_TOLERANCE


def assemble(trees: Sequence[Tree], offset: np.ndarray, link: ScoreLink, divisor: float = 1) -> Ensemble:
    def joined(field: str, dtype: type) -> np.ndarray:
        return np.concatenate([getattr(tree, field) for tree in trees], dtype=dtype, casting="unsafe")

    starts = np.cumsum([0, *(len(tree.left) for tree in trees)])
    left = joined("left", np.int32)
    value = np.where((left < 0)[:, None], joined("value", float), 0)
    reach = np.maximum.reduceat(np.abs(value).max(axis=1), starts[:-1]).sum()
    if not np.isfinite(reach):
        raise Unsupported("some of its leaves are not finite")
    # A power of two, with room in 63 bits for the differences between any two sums.
    unit = 2.0 ** (np.frexp(reach)[1] - 60)

    word_counts = np.zeros(len(left) + 1, dtype=np.int64)
    words = [np.empty(0, dtype=np.uint32)]
    for start, tree in zip(starts, trees, strict=False):
        for node, own in sorted((tree.categories or {}).items()):
            word_counts[start + node + 1] = len(own)
            words.append(own)
    nodes = Nodes(
        starts,
        np.array([tree.score for tree in trees], dtype=np.int64),
        left,
        joined("right", np.int32),
        joined("column", np.int32),
        joined("threshold", float),
        joined("missing_left", np.uint8),
        np.rint(value / unit).astype(np.int64),
        word_counts.cumsum(),
        np.concatenate(words, dtype=np.uint32),
    )
    return Ensemble(nodes, float(unit), divisor, np.asarray(offset, dtype=float).ravel(), link)
