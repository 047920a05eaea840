"""Which inputs carry the gap between two groups in the model's own scores.

An additive model of the scores splits the gap in their means among the inputs (Oaxaca 1973; Blinder 1973).
It needs no call to the model, so it serves recorded scores too.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr
from scipy.special import ndtri

from reportgen.stats.benchmarks.encoding import Category, Encoding, Input

# Ridge penalties, in rows' worth of evidence. A step costs more than a slope, so that it only bends the line.
STEP_PENALTY, SLOPE_PENALTY = 3.0, 0.1
# An input that carries less of the gap is not tried.
SMALLEST_SHARE = 0.05


@dataclass(frozen=True)
class Gap:
    """How far one group's mean score is behind another's, in standard deviations of the scores."""

    by_input: dict[str, float]
    # What remains between rows with equal inputs, and its standard error. The score may use the group itself.
    unexplained: float
    error: float

    @property
    def shares(self) -> dict[str | None, float]:
        """What widens the gap, largest first, with its share of all that does. None is the unexplained."""
        parts: dict[str | None, float] = {**self.by_input, None: self.unexplained}  # type: ignore[dict-item]
        total = sum(max(part, 0) for part in parts.values())
        ordered = sorted(parts, key=lambda name: -parts[name])
        return {name: parts[name] / total for name in ordered if parts[name] > SMALLEST_SHARE * total}


class Decomposer:
    """Splits a gap in any scores of these rows. `values` are their inputs, as the encoding reads them."""

    def __init__(self, encoding: Encoding, values: list[np.ndarray], weight: np.ndarray) -> None:
        self.weight, inputs = weight / weight.mean(), zip(encoding.inputs, values, strict=True)
        self.blocks = {each.name: _terms(each, column) for each, column in inputs}

    def gap(self, score: np.ndarray, low: np.ndarray, high: np.ndarray) -> Gap:
        """Of the rows at `low` behind those at `high`. Each group has a term of its own, so that a proxy is
        not blamed for what the score does to the group itself."""
        member = np.zeros(len(score), dtype=np.intp)
        member[low], member[high] = 1, 2
        blocks, root = [*self.blocks.values(), _steps(member)], np.sqrt(self.weight)
        design, target = sparse.hstack(blocks, format="csr"), _normal_scores(score, self.weight)
        fitted = lsqr(design.multiply(root[:, None]).tocsr(), root * target, damp=1)[0]
        contrast = np.zeros(len(score))
        for rows, sign in ((low, -1), (high, 1)):
            contrast[rows] = sign * self.weight[rows] / self.weight[rows].sum()
        ends = np.cumsum([block.shape[1] for block in blocks])[:-1]
        *parts, unexplained = (float(part.sum()) for part in np.split((contrast @ design) * fitted, ends))
        error = float(np.linalg.norm(contrast * (target - design @ fitted)))
        return Gap(dict(zip(self.blocks, parts, strict=True)), unexplained, error)


def _normal_scores(score: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The same for probabilities, log-odds and points, since only the order counts."""
    rank = np.unique(score, return_inverse=True)[1]
    shares = np.bincount(rank, weight) / weight.sum()
    return np.asarray(ndtri((shares.cumsum() - shares / 2).clip(1e-6, 1 - 1e-6))[rank])


def _terms(learnt: Input, column: np.ndarray) -> sparse.csr_array:
    if isinstance(learnt, Category):
        return _steps(column)
    slope = sparse.csr_array(learnt.terms(column, 0) / np.sqrt(SLOPE_PENALTY))
    return sparse.hstack([slope, _steps(learnt.bands(column))], format="csr")


def _steps(codes: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((np.full(len(codes), STEP_PENALTY**-0.5), (np.arange(len(codes)), codes)))
