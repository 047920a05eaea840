"""Which inputs carry an attribute into the model, whether or not it is an input itself."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.methods.audit import Audit
from reportgen.methods.shared.bands import Bands, banded, pooled
from reportgen.methods.shared.divergence import divergence_limits
from reportgen.methods.shared.estimates import TAIL, columns
from reportgen.methods.shared.intervals import effective_rows
from reportgen.results import Metric

ROWS = 100_000
BANDS = 10
# One rare level that happens to meet one rare group would pass for a perfect match.
FEWEST_ROWS = 10
LISTED = 10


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


def associate(first: np.ndarray, second: np.ndarray, weight: np.ndarray) -> Association:
    """`first` and `second` are codes; all three are (rows,)."""
    shape = (first.max() + 1, second.max() + 1)
    cell, share = first * shape[1] + second, weight / weight.sum()
    joint, squares = (np.bincount(cell, w, shape[0] * shape[1]).reshape(shape) for w in (share, share**2))
    occupied = np.ix_(joint.any(axis=1), joint.any(axis=0))
    joint, squares = joint[occupied], squares[occupied]
    down, across = joint.sum(axis=1, keepdims=True), joint.sum(axis=0, keepdims=True)
    lift = joint / down / across
    terms = joint * lift
    slope = 2 * lift - terms.sum(axis=1, keepdims=True) / down - terms.sum(axis=0, keepdims=True) / across
    variance = float((squares * slope**2).sum())
    return Association(max(float(terms.sum()) - 1, 0), variance, joint.shape, effective_rows(weight))


def find_proxies(
    audit: Audit, attributes: dict[str, Bands], rows: np.ndarray
) -> tuple[dict[str, Metric], pd.DataFrame]:
    """Each attribute's strongest tie to another input, and a table of its leading inputs."""
    sample = audit.sample(ROWS)
    sampled = np.searchsorted(audit.data.row[rows], sample.row)
    inputs = {
        name: _without_rare_levels(banded(sample.frame[name], feature, bands=BANDS))
        for name, feature in sample.features.items()
    }
    metrics, table = {}, []
    for attribute, bands in attributes.items():
        groups = bands.codes[sampled]
        kept = np.bincount(groups)[groups] >= FEWEST_ROWS
        ties = {
            name: associate(groups[kept], codes[kept], sample.weight[kept])
            for name, codes in inputs.items()
            if name != attribute and kept.any()
        }
        if not ties:
            continue
        each = {name: tie.cramers_v() for name, tie in ties.items()}
        metrics[f"proxy_strength.{attribute}"] = Metric(
            max(v.value or 0 for v in each.values()),
            max(tie.cramers_v(TAIL / len(ties)).lower or 0 for tie in ties.values()),
            max(v.upper or 0 for v in each.values()),
        )
        leading = sorted(each.items(), key=lambda item: (item[1].lower, item[1].value), reverse=True)[:LISTED]
        table += [{"attribute": attribute, "feature": name, **columns("strength", v)} for name, v in leading]
    names = ["attribute", "feature", "strength", "strength_lower", "strength_upper"]
    return metrics, pd.DataFrame(table, columns=names)


def _without_rare_levels(bands: Bands) -> np.ndarray:
    return pooled(bands, bands.totals() < FEWEST_ROWS).codes
