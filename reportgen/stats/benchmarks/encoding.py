"""Inputs of any kind as numbers: bins for the booster, and standardised terms for the linear model."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset, Feature
from reportgen.stats.benchmarks.samples import MOST_INPUTS
from reportgen.stats.clusters import group_sums
from reportgen.stats.coding import code
from reportgen.stats.date_columns import holds_dates

MOST_BINS = 250
# A rarer level is pooled with the other rare and unseen ones.
FEWEST_LEVEL_ROWS = 5
# The linear model has about this many terms for levels, at most.
MOST_LEVEL_TERMS = 300
# The square of a larger number could overflow.
LARGEST = 1e100
BANDS = 12
SCREENING_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class Quantity:
    """A number or a date. A blank counts as the mean, and has a term of its own if the reference has any."""

    name: str
    is_date: bool
    edges: np.ndarray
    # The linear model sees nothing beyond these, so that an infinite or absurd value cannot dominate it.
    limits: tuple[float, float]
    centre: float
    spread: float
    has_blanks: bool

    @classmethod
    def of(cls, name: str, numbers: np.ndarray, is_date: bool) -> Self:
        finite = numbers[np.isfinite(numbers)].clip(-LARGEST, LARGEST)
        finite = finite if len(finite) else np.zeros(1)
        edges = np.unique(finite)
        if len(edges) > MOST_BINS:
            edges = np.unique(np.quantile(finite, np.linspace(0, 1, MOST_BINS), method="nearest"))
        low, high = np.quantile(finite, [0.01, 0.99], method="nearest")
        low, high = (low, high) if low < high else (edges[0], edges[-1])
        limits = 2 * low - high, 2 * high - low
        kept = finite.clip(*limits)
        middles = edges[:-1] / 2 + edges[1:] / 2
        has_blanks = 0 < np.isnan(numbers).sum() < len(numbers)
        return cls(name, is_date, middles, limits, kept.mean(), kept.std() or np.inf, bool(has_blanks))

    def read(self, column: pd.Series) -> np.ndarray:
        return _seconds(column) if self.is_date else column.to_numpy(dtype=float, na_value=np.nan)

    def bins(self, numbers: np.ndarray) -> np.ndarray:
        # Not NaN, since scikit-learn fails on a part of the rows in which a column is all blank.
        blank = -1 if self.has_blanks else np.searchsorted(self.edges, self.centre)
        return np.where(np.isnan(numbers), blank, np.searchsorted(self.edges, numbers))

    def terms(self, numbers: np.ndarray, most_levels: int) -> np.ndarray:
        # Two standard deviations put a number on the scale of a level's 0 and 1 (Gelman 2008).
        slope = np.nan_to_num((numbers.clip(*self.limits) - self.centre) / (2 * self.spread))
        return np.column_stack([slope, np.isnan(numbers)] if self.has_blanks else [slope])

    def bands(self, numbers: np.ndarray) -> np.ndarray:
        """A few groups of rows, by which to judge the input's effect."""
        bins = np.searchsorted(self.edges, numbers) * BANDS // (len(self.edges) + 1)
        return np.where(np.isnan(numbers), BANDS, bins)


@dataclass(frozen=True, eq=False)
class Category:
    """An input with levels, the commonest first. A blank is a level. One more code stands for all others."""

    name: str
    levels: dict[str | None, int]

    @classmethod
    def of(cls, name: str, column: pd.Series) -> Self:
        codes, names = _named_levels(column)
        counts = np.bincount(codes, minlength=len(names))
        common = [at for at in np.argsort(-counts, kind="stable") if counts[at] >= FEWEST_LEVEL_ROWS]
        kept = dict.fromkeys(names[at] for at in common[:MOST_BINS])
        return cls(name, {level: rank for rank, level in enumerate(kept)})

    def read(self, column: pd.Series) -> np.ndarray:
        codes, names = _named_levels(column)
        return np.array([self.levels.get(name, len(self.levels)) for name in names], dtype=np.intp)[codes]

    def bins(self, codes: np.ndarray) -> np.ndarray:
        return codes

    def terms(self, codes: np.ndarray, most_levels: int) -> np.ndarray:
        return np.asarray(codes[:, None] == np.arange(min(len(self.levels), most_levels)))

    def bands(self, codes: np.ndarray) -> np.ndarray:
        return np.minimum(codes, 4 * BANDS)


Input = Quantity | Category


@dataclass(frozen=True, eq=False)
class Encoding:
    """The inputs of the benchmarks, as learnt from the reference. `values` are what `read` gives."""

    inputs: list[Input]

    def read(self, data: Dataset, positions: np.ndarray) -> list[np.ndarray]:
        return [each.read(data.frame[each.name].take(positions)) for each in self.inputs]

    @property
    def is_categorical(self) -> list[bool]:
        return [isinstance(each, Category) for each in self.inputs]

    def bins(self, values: list[np.ndarray]) -> np.ndarray:
        columns = [each.bins(column) for each, column in zip(self.inputs, values, strict=True)]
        return np.array(columns, dtype=float).T

    def terms(self, values: list[np.ndarray]) -> np.ndarray:
        sizes = np.array([len(each.levels) for each in self.inputs if isinstance(each, Category)])
        most = next(
            cap for cap in range(MOST_BINS, 0, -1) if np.minimum(sizes, cap).sum() <= MOST_LEVEL_TERMS
        )
        blocks = [each.terms(column, most) for each, column in zip(self.inputs, values, strict=True)]
        return np.concatenate(blocks, axis=1, dtype=float)


def learn_encoding(
    reference: Dataset, positions: np.ndarray, names: list[str], observed: np.ndarray
) -> tuple[Encoding, int]:
    """The encoding of the inputs that vary, and how many of them were left out for being too many."""
    inputs = [_learn(reference.features[name], reference.frame[name].take(positions)) for name in names]
    inputs = [each for each in inputs if _varies(each)]
    if len(inputs) <= MOST_INPUTS:
        return Encoding(inputs), 0
    step = -(-len(positions) // SCREENING_ROWS)
    values, outcomes = Encoding(inputs).read(reference, positions[::step]), observed[::step]
    strength = [
        _association(each.bands(column), outcomes) for each, column in zip(inputs, values, strict=True)
    ]
    strongest = np.sort(np.argsort(strength, kind="stable")[-MOST_INPUTS:])
    return Encoding([inputs[at] for at in strongest]), len(inputs) - MOST_INPUTS


def _learn(feature: Feature, column: pd.Series) -> Input:
    if feature.is_numeric:
        return Quantity.of(feature.name, column.to_numpy(dtype=float, na_value=np.nan), is_date=False)
    if column.dtype.kind in "Mm" or holds_dates(code(feature, column.iloc[:: -(-len(column) // 200)])):
        seconds = _seconds(column)
        if np.isfinite(seconds).sum() > 0.9 * column.count():
            return Quantity.of(feature.name, seconds, is_date=True)
    return Category.of(feature.name, column)


def _varies(learnt: Input) -> bool:
    if isinstance(learnt, Category):
        return len(learnt.levels) > 0
    return len(learnt.edges) > 0 or learnt.has_blanks


def _association(bands: np.ndarray, outcomes: np.ndarray) -> float:
    """The outcomes' sum of squares between the bands, less what chance would give."""
    centred, sizes = outcomes - outcomes.mean(axis=0), np.bincount(bands)
    between = (group_sums(centred, bands, len(sizes)) ** 2).sum(axis=1) / np.maximum(sizes, 1)
    return float(between.sum() - (np.count_nonzero(sizes) - 1) * centred.var(axis=0).sum())


def _named_levels(column: pd.Series) -> tuple[np.ndarray, list[str | None]]:
    codes, found = pd.factorize(column, use_na_sentinel=False)
    return codes, [Dataset.level_name(level) for level in found]


def _seconds(column: pd.Series) -> np.ndarray:
    """Dates, their ISO texts or durations as numbers, with NaN for anything else."""
    if column.dtype.kind != "m":
        given = column if column.dtype.kind == "M" else column.astype(object)
        dates = pd.to_datetime(given, errors="coerce", utc=True, format="ISO8601")
        column = dates - pd.Timestamp(0, tz="UTC").as_unit("s")
    return np.asarray(column.dt.total_seconds().to_numpy(dtype=float, na_value=np.nan))
