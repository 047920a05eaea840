"""One column in the reference beside the same column now."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from reportgen.data.dataset import Feature
from reportgen.limits import ANONYMOUS_ROWS
from reportgen.methods.drift.statistics import Histogram, chi_square, kolmogorov_smirnov, psi
from reportgen.methods.shared.bands import (
    MISSING,
    OTHER,
    Bands,
    cut,
    has_few_values,
    levels,
    numbers,
    pooled,
    round_edges,
)
from reportgen.methods.shared.estimates import columns, mean
from reportgen.results import Metric

# The χ² law, on which the test and PSI's interval rest, needs about this many rows expected in each band.
FEWEST_EXPECTED = 5
ROWS_PER_BAND = 20
LISTED_BANDS = 50


@dataclass(frozen=True, eq=False)
class Sample:
    column: pd.Series
    weight: np.ndarray

    def __len__(self) -> int:
        return len(self.weight)

    def ascending(self) -> Self:
        """A numeric sample in order, with missing values last."""
        values = numbers(self.column)
        if self.weight.min() == self.weight.max():
            return type(self)(pd.Series(np.sort(values)), self.weight)
        order = np.argsort(values)
        return type(self)(pd.Series(values[order]), self.weight[order])

    def present(self) -> tuple[np.ndarray, np.ndarray]:
        """The numbers and weights of an ascending sample, up to its missing values."""
        rows = self.column.count()
        return numbers(self.column)[:rows], self.weight[:rows]


class Comparison:
    def __init__(self, feature: Feature, reference: Sample, current: Sample, bins: int) -> None:
        if feature.is_numeric:
            reference, current = reference.ascending(), current.ascending()
        self.feature, self.reference, self.current = feature, reference, current
        smaller = min(len(reference), len(current))
        both = pd.concat([reference.column, current.column], ignore_index=True)
        if feature.is_numeric and not has_few_values(both):
            # A reference of few values gives no cuts among the values that have appeared since.
            source = both if has_few_values(reference.column) else reference.column
            self.bands = cut(
                numbers(both), round_edges(numbers(source), min(bins, max(smaller // ROWS_PER_BAND, 2)))
            )
            bands = self.bands
        else:
            self.bands = levels(both, order=feature.levels)
            rare = self.bands.totals() * smaller / len(both) < FEWEST_EXPECTED
            bands = pooled(self.bands, rare) if rare.any() else self.bands
        occupied = np.flatnonzero(bands.totals())
        self.names = [bands.names[band] for band in occupied]
        self.before, self.after = (side.take(occupied) for side in self._histograms(bands))
        self.psi: Metric = psi(self.before, self.after)

    def summary(self, strict_tail: float) -> dict[str, object]:
        """The PSI, the test that suits the column's kind, and the means of a number.

        The χ² test of the bands sees changes in spread and in missing values, to which the other is dull.
        """
        row: dict[str, object] = {"kind": self.feature.kind, **columns("psi", self.psi)}
        if self.feature.is_numeric:
            before, after = self.reference.present(), self.current.present()
            test, (statistic, p_value) = "kolmogorov_smirnov", kolmogorov_smirnov(*before, *after)
            means = [_mean(*side) for side in (before, after)]
        else:
            test, (statistic, p_value) = "chi_square", chi_square(self.before, self.after)
            means = [np.nan, np.nan]
        real = p_value < strict_tail or chi_square(self.before, self.after)[1] < strict_tail
        row |= {"test": test, "statistic": statistic, "p_value": p_value, "beyond_chance": real}
        return row | {"reference_mean": means[0], "current_mean": means[1]}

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
            Histogram.of(before, self.reference.weight, len(bands.names)),
            Histogram.of(after, self.current.weight, len(bands.names)),
        )


def _mean(values: np.ndarray, weight: np.ndarray) -> float:
    """Blank where so few values are present that it would be an individual's."""
    finite = np.isfinite(values)
    return mean(values[finite], weight[finite]).value if finite.sum() >= ANONYMOUS_ROWS else np.nan
