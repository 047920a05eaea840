"""The shapes that a correction can take along one column: a linear spline, or a value for each level."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from reportgen.plugin import ANONYMOUS_ROWS, Feature
from reportgen.plugin.wording import decimals_for
from reportgen.stats.bands import (
    MISSING,
    Bands,
    Ranges,
    banded,
    edge_text,
    has_few_values,
    numbers,
    quantile_bands,
    round_edges,
)
from reportgen.stats.corrections import linear_spline

# A spline has a knot at each of these many quantiles of either tail too, where a curve often bends most.
TAIL_BANDS = 40


@dataclass(frozen=True, eq=False)
class Shape:
    """A column's `basis` (rows, terms). Each term has a name, and a knot if it is a spline's."""

    basis: np.ndarray
    names: list[str]
    knots: list[float | None]


def column_bands(column: pd.Series, feature: Feature, bands: int) -> Bands:
    """Ranges or levels. The levels of a handful of rows share one band."""
    if column.dtype.kind == "M":
        return period_bands(_naive(column), bands)
    found = banded(column, feature, bands=bands, most_levels=3 * bands)
    if found.ranges:
        return found
    return found.pooled((found.totals() < ANONYMOUS_ROWS) & [name != MISSING for name in found.names])


def column_shape(column: pd.Series, feature: Feature, bands: Bands) -> Shape:
    if column.dtype.kind == "M":
        return date_shape(_naive(column), bands)
    if not feature.is_numeric or has_few_values(column):
        return _levels(bands, np.arange(len(bands.names)))
    values = numbers(column)
    tails = round_edges(values, TAIL_BANDS) if len(bands.names) > 6 else np.empty(0)
    return _spline(values, np.r_[tails[:1], bands.ranges.edges if bands.ranges else (), tails[-1:]], bands)


class _Periods(Ranges):
    """Cuts in days since 1970, named as dates."""

    def name(self, first: int, last: int) -> str:
        start, end = (None, *self.edges)[first], (*self.edges, None)[last]
        parts = {"on or after": start, "before": end}
        return (
            " and ".join(f"{word} {_date(day)}" for word, day in parts.items() if day is not None)
            or "any date"
        )


def _date(day: float) -> str:
    return str(np.datetime64(int(np.ceil(day)), "D"))


def _naive(dates: pd.Series) -> np.ndarray:
    return np.asarray(dates.dt.tz_localize(None))


def _days(dates: np.ndarray) -> np.ndarray:
    return np.asarray(np.floor((dates - np.datetime64(0, "D")) / np.timedelta64(1, "D")))


def period_bands(dates: np.ndarray, bands: int) -> Bands:
    """Periods of about equal size, of which a search may join neighbours."""
    found = quantile_bands(_days(dates), bands)
    assert found.ranges is not None
    periods = _Periods(found.ranges.edges, True)
    names = [periods.name(band, band) for band in range(len(periods.edges) + 1)]
    return Bands(found.codes, names + found.names[len(names) :], periods)


def date_shape(dates: np.ndarray, bands: Bands) -> Shape:
    shape = _spline(_days(dates), np.array(bands.ranges.edges if bands.ranges else ()), bands)
    return replace(shape, names=[MISSING if knot is None else _date(knot) for knot in shape.knots])


def _levels(bands: Bands, chosen: np.ndarray) -> Shape:
    chosen = chosen[bands.totals()[chosen] >= ANONYMOUS_ROWS]
    names = [bands.names[position] for position in chosen]
    return Shape(1.0 * (bands.codes[:, None] == chosen), names, [None] * len(names))


def _spline(values: np.ndarray, inner: np.ndarray, bands: Bands) -> Shape:
    """The outer knots leave out the rows at each end, so that they give nobody's value away."""
    known = np.sort(values[np.isfinite(values)])
    low, high = known[[ANONYMOUS_ROWS - 1, -ANONYMOUS_ROWS]] if len(known) >= 2 * ANONYMOUS_ROWS else (0, 0)
    step = 10.0 ** -decimals_for(high - low or 1, 2)
    knots = np.unique(np.r_[np.ceil(low / step - 1) * step, inner, np.floor(high / step + 1) * step])
    knots = np.unique([float(f"{knot:.15g}") for knot in knots])
    blank = _levels(bands, np.flatnonzero([name == MISSING for name in bands.names]))
    return Shape(
        np.c_[linear_spline(values, knots), blank.basis],
        [*(edge_text(knot) for knot in knots.tolist()), *blank.names],
        [*knots.tolist(), *blank.knots],
    )
