"""Which inputs carry the gap between two groups in the model's own scores.

An additive model of the scores splits the gap in their means among the inputs (Oaxaca 1973; Blinder 1973).
It needs no call to the model, so it serves recorded scores too.
"""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr
from scipy.special import ndtri

from reportgen.stats.benchmarks.encoding import Category, Encoding, Input

# Ridge penalties, in rows' worth of evidence. A step costs more than a slope, so that it only bends the line.
STEP_PENALTY, SLOPE_PENALTY = 3.0, 0.1
# An input that carries less of the gap is not tried.
SMALLEST_SHARE = 0.05


def additive_effects(
    encoding: Encoding, values: list[np.ndarray], score: np.ndarray, weight: np.ndarray
) -> dict[str, np.ndarray]:
    """Each input's part in each row's score.

    What a protected input does to the scores falls to its proxies, as it would in a refit without it.
    """
    blocks = [_terms(each, column) for each, column in zip(encoding.inputs, values, strict=True)]
    design = sparse.hstack(blocks, format="csr")
    root = np.sqrt(weight / weight.mean())
    fitted = lsqr(design.multiply(root[:, None]).tocsr(), root * _normal_scores(score, weight), damp=1)[0]
    starts = np.cumsum([0, *(block.shape[1] for block in blocks)])
    return {
        each.name: block @ fitted[start : start + block.shape[1]]
        for each, block, start in zip(encoding.inputs, blocks, starts, strict=False)
    }


def gap_shares(
    effects: dict[str, np.ndarray], weight: np.ndarray, low: np.ndarray, high: np.ndarray
) -> dict[str, float]:
    """The inputs that put the rows at `low` behind those at `high`, largest first, with their shares."""
    gaps = {
        name: np.average(effect[high], weights=weight[high]) - np.average(effect[low], weights=weight[low])
        for name, effect in effects.items()
    }
    total = sum(max(gap, 0) for gap in gaps.values())
    leading = (
        name for name in sorted(gaps, key=lambda name: -gaps[name]) if gaps[name] > SMALLEST_SHARE * total
    )
    return {name: float(gaps[name] / total) for name in leading}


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
