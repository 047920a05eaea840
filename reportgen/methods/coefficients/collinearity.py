"""Variance inflation factors, and terms that are exact combinations of others."""

from collections.abc import Mapping

import numpy as np
from scipy.linalg import block_diag

# An eigenvalue of a correlation matrix under this is 0.
SINGULAR = 1e-11


def standardised(matrix: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Columns with a mean of 0 and a variance of 1. A constant one becomes 0."""
    share = weight / weight.sum()
    centred = matrix - share @ matrix
    spread = np.sqrt(np.einsum("i,ij,ij->j", share, centred, centred))
    varies = spread > 1e-12 * np.abs(share @ matrix) + 1e-300
    centred *= np.where(varies, 1 / np.where(varies, spread, 1), 0)
    return np.asarray(centred)


def gram(matrix: np.ndarray, weight: np.ndarray) -> np.ndarray:
    scaled = matrix * np.sqrt(weight)[:, None]
    return np.asarray(scaled.T @ scaled)


def inverted(products: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A generalised inverse of a matrix of cross-products, and which columns it leaves undetermined."""
    size = np.sqrt(np.where(np.diag(products) > 0, np.diag(products), 1))
    values, vectors = np.linalg.eigh(products / np.outer(size, size))
    kept = values > SINGULAR
    inverse = (vectors[:, kept] / values[kept]) @ vectors[:, kept].T / np.outer(size, size)
    return inverse, (vectors[:, ~kept] ** 2).sum(axis=1) > 1e-8


def inflation(correlation: np.ndarray) -> np.ndarray:
    """Each column's VIF, or NaN where it is infinite."""
    inverse, is_collinear = inverted(correlation)
    return np.where(is_collinear, np.nan, np.maximum(np.diag(inverse), 1))


def explained_shares(correlation: np.ndarray, groups: Mapping[str, list[int]]) -> dict[str, float]:
    """Each group's largest squared canonical correlation with the others. For one column, 1 − 1/VIF.

    Unlike a term's VIF, this depends neither on a category's base level nor on how a curve is written.
    """
    bases = {}
    for name, columns in groups.items():
        values, vectors = np.linalg.eigh(correlation[np.ix_(columns, columns)])
        if (kept := values > SINGULAR).any():
            bases[name] = vectors[:, kept] / np.sqrt(values[kept])
    if not bases:
        return {}
    order, basis = np.concatenate([groups[name] for name in bases]), block_diag(*bases.values())
    values, vectors = np.linalg.eigh(basis.T @ correlation[np.ix_(order, order)] @ basis)
    roots = vectors / np.sqrt(np.maximum(values, SINGULAR))
    blocks = np.split(roots, np.cumsum([own.shape[1] for own in bases.values()])[:-1])
    return {
        name: max(1 - 1 / float(np.linalg.eigvalsh(block @ block.T)[-1]), 0.0)
        for name, block in zip(bases, blocks, strict=True)
    }
