"""Rows that occur twice, within the data or between it and the reference."""

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.methods.audit import Audit

_MIXER = np.uint64(0x9E3779B97F4A7C15)


def repeated_rows(audit: Audit) -> pd.DataFrame:
    """For "duplicate_rows" and "shared_rows": how many there are, and how many coincidence would give.

    Rows of a few coarse features are often equal by chance. `by_chance` repeats the count with every
    column shuffled by itself. `expected` is how many fresh rows would match the reference, judging by how
    many of its own rows match another.
    """
    data, reference, rng = audit.data, audit.reference, audit.rng("repeats")
    whole, shuffled = _fingerprints(data, rng, with_target=True, with_others=True)
    counts = [("duplicate_rows", _duplicates(whole), _duplicates(shuffled), np.nan)]
    if reference is not None:
        with_target = data.target is not None and reference.target is not None
        whole, shuffled = _fingerprints(data, rng, with_target=with_target)
        known = pd.Series(_fingerprints(reference, rng, with_target=with_target)[0])
        shared, by_chance = (int(pd.Series(rows).isin(known).sum()) for rows in (whole, shuffled))
        counts.append(("shared_rows", shared, by_chance, known.duplicated(keep=False).mean() * len(data)))
    return pd.DataFrame(counts, columns=["measure", "rows", "by_chance", "expected"])


def _duplicates(fingerprints: np.ndarray) -> int:
    return len(fingerprints) - len(pd.unique(fingerprints))


def _fingerprints(
    data: Dataset, rng: np.random.Generator, *, with_target: bool, with_others: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """A 64-bit hash of each row, and of rows made by shuffling each column."""
    columns = [
        pd.Series(data.numbers(name)) if feature.is_numeric else data.frame[name]
        for name, feature in sorted(data.features.items())
    ]
    columns += [column for _, column in data.others.items()] if with_others else []
    columns += [pd.Series(data.target)] if with_target and data.target is not None else []
    whole, shuffled = np.zeros((2, len(data)), dtype=np.uint64)
    for column in columns:
        hashes = pd.util.hash_pandas_object(column, index=False).to_numpy()
        whole, shuffled = whole * _MIXER + hashes, shuffled * _MIXER + rng.permutation(hashes)
    return whole, shuffled
