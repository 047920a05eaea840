"""Putting levels that have no order next to those whose rows are most alike."""

import numpy as np
from scipy.spatial.distance import cdist

from reportgen.plugin import Audit, Dataset
from reportgen.stats.coding import Coded, coded


def similarity_order(audit: Audit, data: Dataset, name: str, levels: np.ndarray) -> np.ndarray:
    """`levels` (positions among the feature's values) along the first coordinate of classical scaling.

    The distance between two levels sums, over the other features, half the absolute difference in level
    shares, or the largest gap between the two distribution functions at 100 quantiles.
    """
    column = coded(audit, data, name)
    level_of_value = np.full(len(column.values), len(levels))
    level_of_value[levels] = np.arange(len(levels))
    level = level_of_value[column.codes]
    distance = np.zeros((len(levels), len(levels)))
    for other in sorted(set(data.features) - {name}):
        other_column = coded(audit, data, other)
        band = audit.shared(("ordering bands", data, other), lambda: _bands(other_column))  # noqa: B023
        width = int(band.max()) + 1
        cells = level * width + band[other_column.codes]
        table = np.bincount(cells, data.weight, (len(levels) + 1) * width).reshape(-1, width)[:-1]
        shares = table / table.sum(axis=1, keepdims=True)
        if other_column.feature.is_numeric:
            distance += cdist(shares.cumsum(axis=1), shares.cumsum(axis=1), "chebyshev")
        else:
            distance += cdist(shares, shares, "cityblock") / 2
    return np.asarray(levels[_along_first_coordinate(distance, column.counts[levels])])


def _bands(column: Coded) -> np.ndarray:
    """For each distinct value its level, or the number of quantiles below it; "missing" is above them all."""
    if not column.feature.is_numeric or column.present == 0:
        return np.arange(len(column.values))
    values = column.numbers.repeat(column.counts[: column.present])
    quantiles = np.quantile(values, np.linspace(0, 1, 100))
    return np.append(np.searchsorted(quantiles, column.numbers), len(quantiles))


def _along_first_coordinate(distance: np.ndarray, counts: np.ndarray) -> np.ndarray:
    squared = distance**2
    centred = squared - squared.mean(axis=0) - squared.mean(axis=1)[:, None] + squared.mean()
    spreads, coordinates = np.linalg.eigh(-centred / 2)
    if spreads[-1] < 1e-12:
        return np.arange(len(distance))
    coordinate = coordinates[:, -1].round(9)
    # An eigenvector's sign is arbitrary, so the end with the rarer level is put first.
    forward, backward = (np.argsort(sign * coordinate, kind="stable") for sign in (1, -1))
    return min(forward, backward, key=lambda order: (counts[order[0]], order[0]))
