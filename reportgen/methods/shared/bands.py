"""Cutting a column into bands or levels that a reader can name."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset, level_name
from reportgen.wording import decimals_for, distinct_texts, value_text

MISSING = value_text(None)
OTHER = "(other levels)"
# Under `output.include_rows: false`, a figure about fewer rows than this is an individual's.
ANONYMOUS_ROWS = 5


@dataclass(frozen=True, eq=False)
class Bands:
    """Each row's band, as a position in `names`. Missing values, if any, are in the last."""

    codes: np.ndarray
    names: list[str]
    # Where numbers were cut into ranges, the lowest value of each band but the first.
    edges: np.ndarray | None = None

    def totals(self, weight: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.codes, weight, minlength=len(self.names))

    def members(self) -> dict[str, np.ndarray]:
        """The positions of the rows in each band that has any."""
        parts = np.split(np.argsort(self.codes, kind="stable"), self.totals().cumsum()[:-1])
        return {name: part for name, part in zip(self.names, parts, strict=True) if len(part)}


def round_edges(values: np.ndarray, bands: int) -> np.ndarray:
    """Cuts near the quantiles, rounded as far as keeps the bands about even. A band includes its lower cut.

    A value that fills a band by itself gets one, and the other bands are spread over the other values.
    """
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(distinct) <= bands:
        return distinct[1:]
    heavy = np.flatnonzero(counts >= counts.sum() / bands)
    light = counts.copy()
    light[heavy] = 0
    shares = np.linspace(0, 1, max(bands - len(heavy), 2) + 1)[1:-1]
    starts = np.unique(np.r_[np.searchsorted(light.cumsum(), shares * light.sum()) + 1, heavy, heavy + 1])
    starts = starts[(starts > 0) & (starts < len(distinct))]
    below = np.r_[0, counts.cumsum()]
    slack = np.minimum(np.diff(below[np.r_[0, starts]]), np.diff(below[np.r_[starts, len(distinct)]])) / 8
    # Any cut above `low` and up to `high` moves no more rows than the slack to another band.
    low = distinct[np.searchsorted(below, below[starts] - slack) - 1]
    high = distinct[np.searchsorted(below, below[starts] + slack, side="right") - 1]
    return np.unique([_roundest(*span) for span in zip(low, distinct[starts], high, strict=True)])


def _roundest(low: float, near: float, high: float) -> float:
    for digits in range(1, 16):
        if low < (rounded := round(float(near), decimals_for(near, digits))) <= high:
            return rounded
    return near


def range_name(low: str | None, high: str | None) -> str:
    if low is None:
        return "any value" if high is None else f"under {high}"
    return f"{low} and over" if high is None else f"{low} to under {high}"


def edge_texts(edges: np.ndarray) -> list[str | None]:
    """The cuts in full, between a None for each open end."""
    return [None, *distinct_texts(edges.tolist(), digits=12), None]


def cut(values: np.ndarray, edges: Sequence[float] | np.ndarray) -> Bands:
    cuts = np.asarray(edges, dtype=float)
    names = [range_name(low, high) for low, high in pairwise(edge_texts(cuts))]
    missing = np.isnan(values)
    codes = np.where(missing, len(names), np.searchsorted(cuts, values, side="right"))
    return Bands(codes, [*names, MISSING] if missing.any() else names, cuts)


def levels(column: pd.Series, most: int | None = None) -> Bands:
    """A band for each level, in the column's own order. Past `most` levels, the rarest share one."""
    codes, found = pd.factorize(column)
    if (isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.ordered) or column.dtype.kind in "iuf":
        found_in_order = found.sort_values()
    else:
        found_in_order = sorted(found, key=str)
    # 1 and "1" in one column are the same level to a reader.
    position = {name: at for at, name in enumerate(dict.fromkeys(map(level_name, found_in_order)))}
    names = [str(name) for name in position]
    recoded = np.array([*(position[level_name(level)] for level in found), len(names)])[codes]
    bands = Bands(recoded, [*names, MISSING] if (codes < 0).any() else names)
    if most is None or len(names) <= most:
        return bands
    rare = np.zeros(len(bands.names), dtype=bool)
    rare[np.argsort(-bands.totals()[: len(names)], kind="stable")[most - 1 :]] = True
    return pooled(bands, rare)


def pooled(bands: Bands, rare: np.ndarray) -> Bands:
    """The same bands, with those marked `rare` merged into one."""
    names = [name for name, merged in zip(bands.names, rare, strict=True) if not merged]
    at = len(names) - (names[-1:] == [MISSING])
    position = (~rare).cumsum() - 1
    position = np.where(rare, at, position + (position >= at))
    return Bands(position[bands.codes], [*names[:at], OTHER, *names[at:]])


def is_numeric(data: Dataset, name: str, categorical: Sequence[str]) -> bool:
    if name in data.features:
        return data.features[name].is_numeric
    return data.column(name).dtype.kind in "iuf" and name not in categorical


def banded(column: pd.Series, *, numeric: bool, bands: int, most_levels: int) -> Bands:
    """Levels, or ranges for a number with over ten values."""
    if not numeric or (column.head(1000).nunique() <= 10 and column.nunique() <= 10):
        return levels(column, most_levels)
    values = column.to_numpy(dtype=float, na_value=np.nan)
    return cut(values, round_edges(values, bands))
