"""Rows and ids that occur twice, within the data or between it and the reference."""

from collections.abc import Iterable, Iterator
from functools import reduce

import numpy as np
import pandas as pd

from reportgen.audit.context import Audit
from reportgen.data.dataset import Dataset, level_name
from reportgen.methods.profile.tables import Repeats, SharedIds

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_PAIRS_COMPARED = 5_000


def repeated_rows(audit: Audit) -> pd.DataFrame:
    """For "duplicate_rows" and "shared_rows": how many there are, and how many coincidence would give.

    Rows of a few coarse features are often equal by chance. `by_chance` repeats the count with every
    column shuffled by itself. Columns that go together match more often than that, so `expected` counts
    the near misses, equal in all but the finest column, which coincidence brings and copying does not. For
    shared rows it goes by how many of the reference's own rows match another.
    """
    data, reference, rng = audit.data, audit.reference, audit.rng("repeats")
    own = [*(column for _, column in data.others.items()), data.target, data.exposure, data.timestamp]
    columns = [*(data.frame[name] for name in sorted(data.features)), *own]
    if audit.model.recorded:
        columns.append(audit.predictions()[:, 0])
    hashes = [_hashes(pd.Series(column)) for column in columns if column is not None]
    finest = max(hashes, key=lambda column: len(pd.unique(column[:20_000])))
    variants = hashes, map(rng.permutation, hashes), (column * (column is not finest) for column in hashes)
    repeated, shuffled_repeats, but_one = (len(data) - len(pd.unique(_combined(each))) for each in variants)
    counts = [("duplicate_rows", repeated, shuffled_repeats, but_one - repeated)]
    if reference is not None and data.features:
        ours, theirs = zip(*_shared_columns(data, reference), strict=True)
        known = pd.Series(_combined(theirs))
        whole, shuffled = _combined(ours), _combined(map(rng.permutation, ours))
        shared, by_chance = (int(pd.Series(rows).isin(known).sum()) for rows in (whole, shuffled))
        counts.append(("shared_rows", shared, by_chance, known.duplicated(keep=False).mean() * len(data)))
    return pd.DataFrame(counts, columns=list(Repeats.__annotations__))


def shared_ids(audit: Audit) -> pd.DataFrame:
    """For `data.id` and `data.cluster`, where the reference has them: the rows whose value it has too."""
    data, reference, config = audit.data, audit.reference, audit.config.data
    found = []
    for name in dict.fromkeys((config.cluster, config.id)):
        if name is None or reference is None or not (name in reference.frame or name in reference.others):
            continue
        ours, theirs = data.column(name), reference.column(name)
        if not (_is_number(ours) and _is_number(theirs)):
            ours, theirs = (_texts(side) for side in (ours, theirs))
            ours, theirs = _padded_alike(ours, theirs)
        shared = ours.notna() & ours.isin(theirs)
        counters = name != config.cluster and _counts_rows(ours) and _counts_rows(theirs)
        row_numbers = counters and not _same_subjects(data, reference, name)
        found.append(SharedIds(column=name, rows=int(shared.sum()), row_numbers=row_numbers))
    return pd.DataFrame(found, columns=list(SharedIds.__annotations__))


def _is_number(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf"


def _texts(column: pd.Series) -> pd.Series:
    return column if pd.api.types.is_string_dtype(column) else column.astype(object).map(level_name)


def _padded_alike(ours: pd.Series, theirs: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Without leading zeros, if only one side has any: a spreadsheet strips them."""
    bare = [side.astype("string").str.replace(r"^0+(?=\d+$)", "", regex=True) for side in (ours, theirs)]
    padded = [(now != side.astype("string")).any() for now, side in zip(bare, (ours, theirs), strict=True)]
    return (ours, theirs) if padded[0] == padded[1] else (bare[0], bare[1])


def _counts_rows(ids: pd.Series) -> bool:
    return _is_number(ids) and ids.min() in (0, 1) and bool((ids.diff().iloc[1:] == 1).all())


def _same_subjects(data: Dataset, reference: Dataset, id_column: str) -> bool:
    """Whether, in some feature, rows of equal number agree far more often than rows paired at random."""
    shift = int(data.column(id_column).iloc[0] - reference.column(id_column).iloc[0])
    first = max(-shift, 0)
    rows = np.arange(first, min(len(data), len(reference) - shift, _PAIRS_COMPARED))
    if len(rows) < 2:
        return False
    agreement = (
        (ours[rows] == theirs[rows + shift]).mean() - (ours[rows] == np.roll(theirs[rows + shift], 1)).mean()
        for ours, theirs in _shared_columns(data, reference, but=id_column)
    )
    return max(agreement, default=0) >= 0.25


def _shared_columns(
    data: Dataset, reference: Dataset, but: str | None = None
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The hashes of each feature and the target in the two samples, at the precision of the coarser file."""
    for name in sorted(set(data.features) - {but}):
        if data.features[name].is_numeric:
            yield _at_one_precision(data.numbers(name), reference.numbers(name))
        else:
            yield _hashes(data.frame[name]), _hashes(reference.frame[name])
    if data.target is not None and reference.target is not None and len(data.labelled):
        yield _at_one_precision(data.target, reference.target)


def _at_one_precision(ours: np.ndarray, theirs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    with np.errstate(over="ignore"):
        narrow = ours.astype(np.float32), theirs.astype(np.float32)
    if any(np.array_equal(*pair, equal_nan=True) for pair in zip((ours, theirs), narrow, strict=True)):
        ours, theirs = narrow
    return _hashes(pd.Series(ours)), _hashes(pd.Series(theirs))


def _hashes(column: pd.Series) -> np.ndarray:
    """A 64-bit hash of each cell. A level has the same one whatever type its column has."""
    if (isinstance(column.dtype, pd.CategoricalDtype) and _is_number(column.cat.categories)) or (
        column.dtype.kind in "iub" and not column.astype(float).abs().max() > 2**53
    ):
        column = column.astype(float)
    return np.asarray(pd.util.hash_pandas_object(column, index=False).to_numpy())


def _combined(columns: Iterable[np.ndarray]) -> np.ndarray:
    """A hash of each row, from those of its cells."""
    return reduce(lambda whole, hashes: whole * _MIXER + hashes, columns)
