"""Summing and splitting rows by whole clusters.

A `cluster` is an integer code for each row, as in `Dataset.cluster`. With None, each row is its own.
"""

import numpy as np
import pandas as pd
from scipy.sparse import csc_array

Clusters = np.ndarray | None


def group_sums(values: np.ndarray, codes: np.ndarray, groups: int) -> np.ndarray:
    """Sums of `values` (rows, ...) by a code from 0, as (groups, ...)."""
    if values.ndim == 1:
        return np.bincount(codes, values, groups)
    rows = len(codes)
    members = csc_array((np.ones(rows), codes, np.arange(rows + 1)), shape=(groups, rows))
    flat = values.reshape(rows, int(np.prod(values.shape[1:])))
    return np.asarray(members @ flat).reshape(groups, *values.shape[1:])


def cluster_sums(values: np.ndarray, cluster: Clusters) -> np.ndarray:
    """`values` (rows, ...) summed within each cluster that occurs. These sums are independent."""
    if cluster is None:
        return values
    codes, found = pd.factorize(cluster)
    return group_sums(values, codes, len(found))


def clusters_at(cluster: Clusters, rows: np.ndarray | slice) -> Clusters:
    """The clusters of some of the rows."""
    return None if cluster is None else cluster[rows]


def shuffled_units(rows: int, cluster: Clusters, rng: np.random.Generator) -> np.ndarray:
    """A random rank from 0 for each row, which the rows of a cluster share. `% k` gives k folds."""
    if cluster is None:
        return rng.permutation(rows)
    codes, found = pd.factorize(cluster)
    return rng.permutation(len(found))[codes]


def held_out(rows: int, cluster: Clusters, share: float, rng: np.random.Generator) -> np.ndarray:
    """A mask of a random `share` of the clusters, so that none lies on both sides of a split."""
    ranks = shuffled_units(rows, cluster, rng)
    return np.asarray(ranks < round(share * (int(ranks.max(initial=-1)) + 1)))
