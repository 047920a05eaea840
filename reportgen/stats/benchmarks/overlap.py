"""Keeping a benchmark from being scored on the rows, or the people, that it was fitted on."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.stats.clusters import Clusters, clusters_at, shuffled_units
from reportgen.stats.context import Context

# Shared rows are simply left out of the fit, up to this share of it. Beyond it, the fit is cross-fitted.
MOST_LEFT_OUT = 0.25
FOLDS = 3
_MIXER = np.uint64(0x9E3779B97F4A7C15)

# For one way in which rows can be the same, a code for each audited row and each fitted row. -1 is a blank.
Key = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True, eq=False)
class Separation:
    """The audited rows in folds, and for each fold the reference's rows that may be fitted on."""

    # By `Dataset.row`, so that it serves any sample of the audited rows.
    folds: pd.Series
    usable: list[np.ndarray]
    # The share of the audited rows that the reference's sample has too.
    shared: float
    # The fitted rows that belong together, and so must lie on one side of a split.
    units: Clusters

    def fold_of(self, rows: np.ndarray) -> np.ndarray:
        return np.asarray(self.folds.reindex(rows, fill_value=0))


@dataclass(frozen=True, eq=False)
class Overlap:
    """Which of the fitted rows are audited rows too, or are of the same people."""

    keys: list[Key]
    fitted_rows: int
    # As in `Separation`.
    shared: float
    units: Clusters

    @classmethod
    def of(cls, audit: Context, reference: Dataset, fitted: np.ndarray, names: list[str]) -> Self:
        """`fitted` are the positions of the reference's sample, and `names` the inputs."""
        data, roles = audit.data.with_unscored or audit.data, audit.config.data
        named = [_named_key(data, reference, fitted, name) for name in (roles.cluster, roles.id) if name]
        inputs, are_copies, are_fine = _identical_rows(
            data, reference, fitted, names, audit.rng("benchmark copies")
        )
        keys = [key for key in named if key is not None]
        units = clusters_at(reference.cluster, fitted)
        if units is None:
            repeating = (key[1] for key in (*keys, *[inputs] * are_fine) if key[1].min() >= 0)
            units = min(repeating, key=lambda codes: len(np.unique(codes)), default=None)
        keys += [inputs] * are_copies
        shared = _any([_among(ours, theirs) for ours, theirs in keys], len(data))
        return cls(keys, len(fitted), float(shared.mean()), units)

    def unseen_by(self, audited: np.ndarray | slice = slice(None)) -> np.ndarray:
        """Which fitted rows match none of these audited rows."""
        return ~_any([_among(theirs, ours[audited]) for ours, theirs in self.keys], self.fitted_rows)


def separate(audit: Context, overlap: Overlap) -> Separation:
    data = audit.data.with_unscored or audit.data
    fold = np.zeros(len(data), dtype=np.intp)
    if overlap.unseen_by().mean() < 1 - MOST_LEFT_OUT:
        widest = max(overlap.keys, key=lambda key: _among(*key).sum())[0]
        fold = shuffled_units(len(data), widest, audit.rng("benchmark folds")) % FOLDS
    usable = [overlap.unseen_by(fold == number) for number in range(fold.max() + 1)]
    return Separation(pd.Series(fold, data.row), usable, overlap.shared, overlap.units)


def _among(codes: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.asarray(np.isin(codes, others) & (codes >= 0))


def _any(masks: list[np.ndarray], rows: int) -> np.ndarray:
    return np.asarray(np.any([np.zeros(rows, dtype=bool), *masks], axis=0))


def _named_key(data: Dataset, reference: Dataset, fitted: np.ndarray, name: str) -> Key | None:
    """An id or a cluster. None if the reference lacks it, or if each file merely numbers its own rows."""
    if name not in reference.frame and name not in reference.others:
        return None
    ours, theirs = data.column(name), reference.column(name)
    if _numbers_rows(ours, data) and _numbers_rows(theirs, reference):
        return None
    codes = _common_codes(ours, theirs.take(fitted))
    return codes[: len(data)], codes[len(data) :]


def _numbers_rows(column: pd.Series, data: Dataset) -> bool:
    if column.dtype.kind not in "iuf":
        return False
    beyond = column.to_numpy(dtype=float, na_value=np.nan) - data.row
    return bool((beyond == 0).all() or (beyond == 1).all())


def _common_codes(ours: pd.Series, theirs: pd.Series) -> np.ndarray:
    """Codes for the cells of one column and then the other. One of them may hold its numbers as text."""
    sides = [ours, theirs]
    if len({side.dtype.kind in "iuf" for side in sides}) > 1:
        sides = [pd.to_numeric(side.astype(object), errors="coerce") for side in sides]
    return np.asarray(pd.factorize(pd.concat(sides, ignore_index=True))[0])


def _identical_rows(
    data: Dataset, reference: Dataset, fitted: np.ndarray, names: list[str], rng: np.random.Generator
) -> tuple[Key, bool, bool]:
    """The key of rows with equal inputs; whether more are shared than coincidence explains; and whether the
    inputs are so fine that no two rows are equal by chance.

    The key leaves the outcome out, since dropping rows by their outcome would bias the fit.
    """
    audited = len(data)
    whole, shuffled = np.zeros(audited + len(fitted), dtype=np.uint64), np.zeros(len(fitted), dtype=np.uint64)
    for name in names:
        if data.features[name].is_numeric:
            hashes = _hashes(np.r_[data.numbers(name), reference.numbers(name)[fitted]])
        else:
            hashes = pd.util.hash_array(_common_codes(data.frame[name], reference.frame[name].take(fitted)))
        whole, shuffled = whole * _MIXER + hashes, shuffled * _MIXER + rng.permutation(hashes[audited:])
    codes = pd.factorize(whole)[0]
    are_fine = _repeated(shuffled) < 0.001 and len(np.unique(codes[audited:])) > len(fitted) / 10
    assert data.target is not None and reference.target is not None
    with_outcome = pd.Series(whole * _MIXER + _hashes(np.r_[data.target, reference.target[fitted]]))
    found = with_outcome.iloc[data.labelled].isin(with_outcome.iloc[audited:]).mean()
    # A new row equals one of the reference about as often as the reference's own rows equal each other.
    expected = 0.0 if are_fine else _repeated(with_outcome.to_numpy()[audited:])
    error = np.sqrt(expected * (1 - expected) * (1 / len(data.labelled) + 2 / len(fitted)))
    return (codes[:audited], codes[audited:]), bool(found > expected + 4 * error + 0.01 * expected), are_fine


def _hashes(numbers: np.ndarray) -> np.ndarray:
    """In single precision, in which one of the files may have been written."""
    with np.errstate(over="ignore"):
        narrow = np.where(np.isnan(numbers), np.nan, numbers + 0.0).astype(np.float32)
    return np.asarray(pd.util.hash_array(narrow))


def _repeated(hashes: np.ndarray) -> float:
    return float(pd.Series(hashes).duplicated(keep=False).mean())
