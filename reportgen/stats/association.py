"""Cramér's V of two coded columns, with its interval."""

from dataclasses import dataclass

import numpy as np

from reportgen.results import Metric
from reportgen.stats.clusters import Clusters
from reportgen.stats.divergence import divergence_limits
from reportgen.stats.intervals import TAIL, design_effect, effective_rows


@dataclass(frozen=True)
class Association:
    """Pearson's φ² = χ² / n of a contingency table, with its delta-method variance."""

    phi_squared: float
    variance: float
    shape: tuple[int, ...]
    rows: float

    def cramers_v(self, tail: float = TAIL) -> Metric:
        """√(φ² / (the shorter side − 1)), from 0 for no relation to 1 where one determines the other."""
        if min(self.shape) < 2:
            return Metric(0, 0, 0)
        freedom = (self.shape[0] - 1) * (self.shape[1] - 1)
        limits = divergence_limits(self.phi_squared, self.variance, freedom, self.rows, tail)
        return Metric(*np.sqrt(np.minimum(np.r_[self.phi_squared, limits] / (min(self.shape) - 1), 1)))


def associate(
    first: np.ndarray, second: np.ndarray, weight: np.ndarray, cluster: Clusters = None
) -> Association:
    """`first` and `second` are codes; all are (rows,)."""
    shape = (first.max() + 1, second.max() + 1)
    cell, share = first * shape[1] + second, weight / weight.sum()
    joint, squares = (np.bincount(cell, w, shape[0] * shape[1]).reshape(shape) for w in (share, share**2))
    used = joint.any(axis=1), joint.any(axis=0)
    occupied = np.ix_(*used)
    joint, squares = joint[occupied], squares[occupied]
    down, across = joint.sum(axis=1, keepdims=True), joint.sum(axis=0, keepdims=True)
    lift = joint / down / across
    terms = joint * lift
    slope = 2 * lift - terms.sum(axis=1, keepdims=True) / down - terms.sum(axis=0, keepdims=True) / across
    variance = float((squares * slope**2).sum())
    effect = 1.0
    if cluster is not None:
        slopes = slope[(used[0].cumsum() - 1)[first], (used[1].cumsum() - 1)[second]]
        effect = design_effect(share * (slopes - share @ slopes), cluster)
    rows = effective_rows(weight) / effect
    return Association(max(float(terms.sum()) - 1, 0), variance * effect, joint.shape, rows)
