"""One column in the reference beside the same column now."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from reportgen.methods.drift.statistics import kolmogorov_smirnov, sparse_shift
from reportgen.plugin import ANONYMOUS_ROWS, Feature, Metric
from reportgen.plugin.wording import count, percent
from reportgen.stats.bands import (
    MISSING,
    OTHER,
    Bands,
    cut,
    date_bands,
    has_few_values,
    levels,
    numbers,
    round_edges,
)
from reportgen.stats.clusters import Clusters, clusters_at
from reportgen.stats.estimates import mean
from reportgen.stats.extremes import STRICT_TAIL
from reportgen.stats.histogram import Histogram, chi_square, combined_rows, psi
from reportgen.stats.intervals import design_effect, effective_rows, wilson

# The χ² law, on which the test and PSI's interval rest, needs about this many rows expected in each band.
FEWEST_EXPECTED = 5
ROWS_PER_BAND = 20
LISTED_BANDS = 50
# The share of rows that may move within a band, or be alone in their level, before the bands are distrusted.
MOST_HIDDEN = 0.2
MOST_ALONE = 1 / 3
# Numbers that agree this closely are one value, stored in 32 bits on one side or printed shorter.
SAME_NUMBER = 1e-6
# A value that this share of the reference has is an ordinary heap. Less is enough at a floor or a cap.
HEAP, HEAP_AT_A_LIMIT = 0.1, 0.01


@dataclass(frozen=True, eq=False)
class Sample:
    column: pd.Series
    weight: np.ndarray
    cluster: Clusters = None

    def __len__(self) -> int:
        return len(self.weight)

    @property
    def units(self) -> int:
        """The clusters, or else the rows."""
        return len(self) if self.cluster is None else len(pd.unique(self.cluster))

    def as_numbers(self) -> Self:
        return replace(self, column=pd.Series(numbers(self.column)))

    def ascending(self) -> Self:
        """A numeric sample in order, with missing values last."""
        values = numbers(self.column)
        if self.cluster is None and self.weight.min() == self.weight.max():
            return type(self)(pd.Series(np.sort(values)), self.weight)
        order = np.argsort(values)
        return type(self)(pd.Series(values[order]), self.weight[order], clusters_at(self.cluster, order))

    def present(self) -> tuple[np.ndarray, np.ndarray]:
        """The numbers and weights of an ascending sample, up to its missing values."""
        rows = self.column.count()
        return numbers(self.column)[:rows], self.weight[:rows]

    def independent_rows(self) -> float:
        """How many independent rows would place an ascending sample's distribution as well."""
        values, weight = self.present()
        if self.cluster is None:
            return effective_rows(weight)
        rank = pd.Series(values).rank().to_numpy()
        terms = weight * (rank - np.average(rank, weights=weight))
        return effective_rows(weight) / design_effect(terms, self.cluster[: len(values)])

    def matched_to(self, other: Self) -> Self:
        """With each number that all but equals one of `other` replaced by that."""
        values, known = numbers(self.column), np.unique(numbers(other.column))
        if not len(known := known[np.isfinite(known)]):
            return self
        nearest = known[np.searchsorted(known[:-1] / 2 + known[1:] / 2, values)]
        # A column that varies only in its last digits keeps them.
        most = 1000 * SAME_NUMBER * (known[-1] - known[0]) or np.inf
        allowed = np.minimum(SAME_NUMBER * np.maximum(np.abs(values), np.median(np.abs(known))), most)
        same = np.isfinite(values) & (np.abs(values - nearest) <= allowed)
        return replace(self, column=pd.Series(np.where(same, nearest, values)))


class Comparison:
    """`psi` has no value where the bands could not show a shift; `counts` then says why."""

    def __init__(self, feature: Feature, reference: Sample, current: Sample, bins: int) -> None:
        if feature.is_numeric:
            reference, current = reference.ascending(), current.ascending()
        if reference.column.dtype.kind == current.column.dtype.kind == "f":
            reference = reference.as_numbers()
            current = current.matched_to(reference)
        self.feature, self.reference, self.current = feature, reference, current
        self.counts = f"{count(len(current))} values against {count(len(reference))} in the reference data"
        smaller = min(reference.units, current.units)
        both = pd.concat([reference.column, current.column], ignore_index=True)
        bins = min(bins, max(smaller // ROWS_PER_BAND, 2))
        rare = np.zeros(0, dtype=bool)
        if feature.is_numeric and not has_few_values(both):
            self.bands = bands = self._ranges(both, bins)
        else:
            self.bands = levels(both, order=feature.levels)
            rare = self.bands.totals() * smaller / len(both) < FEWEST_EXPECTED
            bands = self.bands.pooled(rare)
            if rare.sum() > bins and both.dtype.kind == "M":
                bands, rare = date_bands(both, bins), rare[:0]
        occupied = np.flatnonzero(bands.totals())
        self.names = [bands.names[band] for band in occupied]
        self.before, self.after = (side.take(occupied) for side in self._histograms(bands))
        self.psi: Metric = psi(self.before, self.after)
        self._rare_p_value = 1.0
        if rare.sum() > 1:
            self._add_rare_levels(rare[self.bands.codes])
        elif sum(name != MISSING for name in self.names) == 1 and both.nunique() > 1:
            self._unmeasurable("there are too few values to cut into bands")

    def _ranges(self, both: pd.Series, bins: int) -> Bands:
        """Cut by the reference; by both samples too, where its cuts would miss most of what has moved."""
        values = numbers(both)
        # A reference of few values gives no cuts among the values that have appeared since.
        source = values if has_few_values(self.reference.column) else values[: len(self.reference)]
        bands = cut(values, edges := round_edges(source, bins))
        gap, p_value = self._kolmogorov_smirnov
        if gap > MOST_HIDDEN and p_value < STRICT_TAIL:
            before, after = (side.shares[: len(edges) + 1] for side in self._histograms(bands))
            if gap - np.abs((before / before.sum() - after / after.sum()).cumsum()).max() > MOST_HIDDEN:
                return cut(values, np.union1d(edges, round_edges(values, bins)))
        return bands

    def _add_rare_levels(self, rows: np.ndarray) -> None:
        """Add what has moved among the levels that share a band. Short of proof, it widens the interval."""
        sides = self.reference, self.current
        is_current = np.repeat([False, True], list(map(len, sides)))
        share = np.concatenate([side.weight / side.weight.sum() for side in sides])
        weight = share * np.where(is_current, len(self.current), len(self.reference))
        own = [np.arange(len(side)) if side.cluster is None else side.cluster for side in sides]
        unit = 2 * np.concatenate(own).astype(np.int64) + is_current
        shift = sparse_shift(self.bands.codes[rows], is_current[rows], weight[rows], unit[rows])
        held, self._rare_p_value = share[rows].sum() / 2, shift.p_value
        value, lower, upper = (part or 0.0 for part in (self.psi.value, self.psi.lower, self.psi.upper))
        if shift.p_value < STRICT_TAIL / 10:
            self.psi = Metric(
                value + held * shift.value, lower + held * shift.lower, upper + held * shift.upper
            )
        elif (alone := share[rows][shift.alone].sum() / 2) > MOST_ALONE and lower < 0.25:
            self._unmeasurable(f"{percent(alone)} of the values are categories that occur only once")
        else:
            self.psi = Metric(value, lower, value + np.hypot(upper - value, held * shift.upper))

    def _unmeasurable(self, cause: str) -> None:
        self.psi, self.counts = Metric(None), cause

    @cached_property
    def _kolmogorov_smirnov(self) -> tuple[float, float]:
        sides = self.reference, self.current
        if not all(side.column.count() for side in sides):
            return np.nan, np.nan
        rows = combined_rows(*(side.independent_rows() for side in sides))
        return kolmogorov_smirnov(*self.reference.present(), *self.current.present(), rows)

    def summary(self, strict_tail: float) -> dict[str, Any]:
        """The PSI, the test that suits the column's kind, and the means of a number.

        The χ² test of the bands sees changes in spread and in missing values, to which the other is dull.
        """
        row: dict[str, Any] = {"kind": self.feature.kind, "psi": self.psi}
        by_bands = chi_square(self.before, self.after)
        if self.feature.is_numeric:
            test, (statistic, p_value) = "kolmogorov_smirnov", self._kolmogorov_smirnov
            means = [_mean(*side.present()) for side in (self.reference, self.current)]
        else:
            test, (statistic, p_value), means = "chi_square", by_bands, [np.nan, np.nan]
        if self._rare_p_value < min(p_value, STRICT_TAIL / 10):
            test, statistic, p_value = "rare_levels", np.nan, self._rare_p_value
        real = p_value < strict_tail or by_bands[1] < strict_tail
        row |= {"test": test, "statistic": statistic, "p_value": p_value, "beyond_chance": real}
        return row | {"reference_mean": means[0], "current_mean": means[1]}

    def is_stuck(self, strict_tail: float) -> bool:
        """Every row now has one value, which the reference's variety makes all but impossible."""
        now = self.current.column
        if now.head(100).nunique(dropna=False) > 1 or now.nunique(dropna=False) > 1:
            return False
        before = self.reference.column
        same = before.isna() if pd.isna(now.iloc[0]) else before.astype(object) == now.iloc[0]
        varied = (
            self.reference.weight[~same.to_numpy(dtype=bool, na_value=False)].sum()
            / self.reference.weight.sum()
        )
        rows = combined_rows(self.before.rows, self.after.rows)
        return before.nunique(dropna=False) > 1 and bool((1 - min(varied, 1)) ** rows < strict_tail)

    def distribution(self) -> pd.DataFrame:
        """The shares in each band. Of very many levels, those that moved least are merged."""
        table = pd.DataFrame(
            {"band": self.names, "reference": self.before.shares, "current": self.after.shares}
        )
        if len(table) <= LISTED_BANDS + 1:
            return table
        moved = (table["current"] - table["reference"]).abs().rank(ascending=False, method="first")
        listed = table["band"].where(moved < LISTED_BANDS, OTHER)
        return table.groupby(listed, sort=False)[["reference", "current"]].sum().reset_index()

    def new_levels(self) -> tuple[np.ndarray, pd.DataFrame, float]:
        """Which current rows hold a level that the reference lacks; those levels; and the share expected.

        Even unchanged data brings new levels, in about the share of reference rows that are the only one of
        their level (Good 1953).
        """
        before, after = self._histograms(self.bands)
        named = np.array(self.bands.names) != MISSING
        new = (before.counts == 0) & named
        table = pd.DataFrame({"level": self.bands.names, "count": after.counts, "share": after.shares})[new]
        expected = float(before.shares[(before.counts == 1) & named].sum())
        return new[self.bands.codes[len(self.reference) :]], table, expected

    def _histograms(self, bands: Bands) -> tuple[Histogram, Histogram]:
        before, after = np.split(bands.codes, [len(self.reference)])
        return (
            Histogram.of(before, self.reference.weight, len(bands.names), self.reference.cluster),
            Histogram.of(after, self.current.weight, len(bands.names), self.current.cluster),
        )


def heaped_rows(reference: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The rows at a number's commonest value, if it has surely become a heap that the reference lacks."""
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    heaped = values == (distinct[counts.argmax()] if len(distinct) else np.nan)
    if heaped.any() and not has_few_values(pd.Series(reference)):
        value = distinct[counts.argmax()]
        before = np.isclose(reference, value, rtol=SAME_NUMBER, atol=0).mean()
        is_limit = value in (np.nanmin(reference), np.nanmax(reference))
        # An honest shift raises the share of the neighbouring values too.
        second = np.sort(counts)[-2] / len(values) if len(counts) > 1 else 0
        least = wilson(heaped.mean(), len(values), STRICT_TAIL)[0]
        if before < (HEAP_AT_A_LIMIT if is_limit else HEAP) and least > max(HEAP / 2, 3 * before, 2 * second):
            return np.asarray(heaped)
    return np.zeros(len(values), dtype=bool)


def _mean(values: np.ndarray, weight: np.ndarray) -> float:
    """Blank where so few values are present that it would be an individual's."""
    finite = np.isfinite(values)
    return mean(values[finite], weight[finite]).value if finite.sum() >= ANONYMOUS_ROWS else np.nan
