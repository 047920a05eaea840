"""A feature's distinct values, and which of them each row holds."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset, Feature
from reportgen.stats.context import Context


@dataclass(frozen=True, eq=False)
class Coded:
    feature: Feature
    # The distinct values in order, in the column's own dtype; "missing", if any row is, comes last.
    values: pd.Series
    # Each row's position in `values`.
    codes: np.ndarray
    has_missing: bool

    @property
    def present(self) -> int:
        """The number of distinct values that are not missing."""
        return len(self.values) - self.has_missing

    @cached_property
    def counts(self) -> np.ndarray:
        return np.bincount(self.codes, minlength=len(self.values))

    @cached_property
    def numbers(self) -> np.ndarray:
        """A numeric feature's distinct values as ascending floats, without "missing".

        All are finite: an infinite value is placed a tenth of the others' range beyond them.
        """
        numbers = np.asarray(self.values.iloc[: self.present].to_numpy(dtype=float))
        if self.finite.all():
            return numbers
        low, high = numbers[self.finite][[0, -1]] if self.finite.any() else (0, 0)
        # The half keeps it from passing for one of a column's whole numbers.
        beyond = (high - low) / 10 if (numbers[self.finite] % 1).any() else (high - low) // 10 + 0.5
        beyond = beyond or abs(high) / 10
        return np.asarray(np.clip(numbers, low - beyond, high + beyond))

    @cached_property
    def finite(self) -> np.ndarray:
        """Which of a numeric feature's distinct values, without "missing", are finite."""
        return np.asarray(np.isfinite(self.values.iloc[: self.present].to_numpy(dtype=float)))

    def pooled(self, groups: int) -> np.ndarray:
        """A group for each distinct value: ranges of about equal size, or the commonest levels and the rest.

        "Missing" has a group of its own, beyond the `groups`.
        """
        counts = self.counts[: self.present]
        if self.present <= groups:
            group = np.arange(self.present)
        elif self.feature.is_numeric:
            group = equal_ranges(counts, groups)
        else:
            group = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), groups - 1)
        return np.append(group, group.max(initial=-1) + 1) if self.has_missing else group


def equal_ranges(sizes: np.ndarray, ranges: int) -> np.ndarray:
    """For ascending values of these sizes, each one's range from 0. A large one can leave fewer ranges."""
    middles = (sizes.cumsum() - sizes / 2) / sizes.sum()
    return np.unique(np.minimum(middles * ranges, ranges - 1).astype(int), return_inverse=True)[1]


def coded(audit: Context, data: Dataset, name: str) -> Coded:
    return audit.shared(("coded", data, name), lambda: code(data.features[name], data.frame[name]))


def code(feature: Feature, column: pd.Series) -> Coded:
    found_codes, found = pd.factorize(column)
    order = _order(feature, found)
    # A missing value has the code -1, which picks the last entry.
    position = np.append(np.argsort(order), len(order)).astype(np.int32)
    codes = position[found_codes]
    has_missing = bool((found_codes < 0).any())
    holder = np.empty(len(order) + has_missing, dtype=np.intp)
    holder[codes] = np.arange(len(codes))
    return Coded(feature, column.take(holder).reset_index(drop=True), codes, has_missing)


def _order(feature: Feature, found: pd.Index) -> np.ndarray:
    if feature.levels is not None:
        rank = {level: at for at, level in enumerate(feature.levels)}
        keys = [(rank.get(level, len(rank)), str(level)) for level in found]
        return np.array(sorted(range(len(found)), key=keys.__getitem__), dtype=np.intp)
    return np.asarray((found.map(str) if found.dtype == object else found).argsort())
