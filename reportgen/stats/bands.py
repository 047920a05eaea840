"""Binning: cutting a column into bands that a reader can name, which are ranges, periods or levels."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset, Feature, level_name
from reportgen.errors import Problem, suggestion
from reportgen.limits import ANONYMOUS_ROWS
from reportgen.stats.context import Context
from reportgen.wording import decimals_for, distinct_texts, quoted, value_text

MISSING = value_text(None)
OTHER = "(other levels)"
FEW_VALUES = 10
NAMED_BANDS = 4
MOST_NAMED_LEVELS = 50
# Whole numbers of this many values or fewer are taken for codes, unless the column's name says otherwise.
MOST_CODES = 30
_AMOUNT_WORDS = (
    "age year yr month day hour hr tenure term duration income salary amount count num score size children"
)
_CODE_WORDS = (
    "code id ethnicity ethnic race religion nationality country region state branch zip postcode language"
)


@dataclass(frozen=True)
class Ranges:
    """The cuts in a numeric column. Each belongs to the band above it or, with `closed_above`, below it."""

    edges: tuple[float, ...]
    whole_numbers: bool
    closed_above: bool = False

    def name(self, first: int, last: int) -> str:
        """The bands from `first` to `last` together, in words."""
        low, high = (None, *self.edges)[first], (*self.edges, None)[last]
        if low is None:
            if high is None:
                return "any value"
            return f"{edge_text(high)} or less" if self.closed_above else f"under {edge_text(high)}"
        if high is None:
            return f"over {edge_text(low)}" if self.closed_above else f"{edge_text(low)} or more"
        if self.closed_above:
            return f"over {edge_text(low)} up to {edge_text(high)}"
        if not self.whole_numbers:
            return f"{edge_text(low)} to under {edge_text(high)}"
        return edge_text(low) if high == low + 1 else f"{edge_text(low)} to {edge_text(high - 1)}"


def edge_text(edge: float) -> str:
    """A cut with all its digits, so that a reader can tell on which side a value lies."""
    return value_text(edge, len(Decimal(repr(edge)).normalize().as_tuple().digits))


@dataclass(frozen=True, eq=False)
class Bands:
    """Each row's band, as a position in `names`. Missing values, if any, are in the last."""

    codes: np.ndarray
    names: list[str]
    ranges: Ranges | None = None

    def totals(self, weight: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.codes, weight, minlength=len(self.names))

    def members(self) -> dict[str, np.ndarray]:
        """The positions of the rows in each band that has any."""
        parts = np.split(np.argsort(self.codes, kind="stable"), self.totals().cumsum()[:-1])
        return {name: part for name, part in zip(self.names, parts, strict=True) if len(part)}

    def pooled(self, rare: np.ndarray) -> "Bands":
        """The same bands, with any that are marked `rare` merged into the band of other levels."""
        if not rare.any():
            return self
        rare = rare | [name == OTHER for name in self.names]
        names = [name for name, merged in zip(self.names, rare, strict=True) if not merged]
        at = len(names) - (names[-1:] == [MISSING])
        position = (~rare).cumsum() - 1
        position = np.where(rare, at, position + (position >= at))
        return Bands(position[self.codes], [*names[:at], OTHER, *names[at:]])


def round_edges(values: np.ndarray, bands: int) -> np.ndarray:
    """Cuts near the quantiles, rounded as far as keeps the bands about even. A band includes its lower cut.

    A value that fills a band by itself gets one, and the other bands are spread over the other values.
    No band is of so few rows that its cut or its mean would be an individual's.
    """
    distinct, counts = np.unique(values[np.isfinite(values)], return_counts=True)
    if len(distinct) <= bands:
        return _without_thin_bands(distinct[1:][counts[1:] >= ANONYMOUS_ROWS], distinct, counts)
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
    edges = np.unique([_roundest(*span) for span in zip(low, distinct[starts], high, strict=True)])
    return _without_thin_bands(edges, distinct, counts)


def _without_thin_bands(edges: np.ndarray, distinct: np.ndarray, counts: np.ndarray) -> np.ndarray:
    kept, taken = [], 0
    for edge, below in zip(edges, np.r_[0, counts.cumsum()][np.searchsorted(distinct, edges)], strict=True):
        if min(below - taken, counts.sum() - below) >= ANONYMOUS_ROWS:
            kept.append(edge)
            taken = below
    return np.array(kept, dtype=float)


def _roundest(low: float, near: float, high: float) -> float:
    for digits in range(1, 16):
        if low < (rounded := round(float(near), decimals_for(near, digits))) <= high:
            return rounded
    return near


def cut(values: np.ndarray, edges: Sequence[float] | np.ndarray) -> Bands:
    cuts, missing = np.asarray(edges, dtype=float), np.isnan(values)
    whole = all(np.array_equal(part, np.floor(part), equal_nan=True) for part in (cuts, values))
    ranges = Ranges(tuple(cuts.tolist()), whole)
    names = [ranges.name(band, band) for band in range(len(cuts) + 1)]
    codes = np.where(missing, len(names), np.searchsorted(cuts, values, side="right"))
    return Bands(codes, [*names, MISSING] if missing.any() else names, ranges)


def quantile_bands(values: np.ndarray, bands: int) -> Bands:
    """Ranges of about equal size, cut at round numbers."""
    return cut(values, round_edges(values, bands))


def date_bands(dates: pd.Series, bands: int) -> Bands:
    """Periods of about equal size, each named by its first day."""
    days = numbers((dates.dt.tz_localize(None) - pd.Timestamp(0)).dt.days)
    found = cut(days, edges := round_edges(days, bands))
    starts = [str(np.datetime64(int(np.ceil(edge)), "D")) for edge in edges]
    names = [f"before {starts[0]}" if starts else "any date", *(f"from {start}" for start in starts)]
    return Bands(found.codes, names + found.names[len(names) :])


def level_names(column: pd.Series) -> pd.Categorical:
    """Each row's level as text. 1 and "1" in one column are the same level to a reader."""
    codes, values = pd.factorize(column)
    recoded, names = pd.factorize(pd.Index([level_name(value) for value in values], dtype=object))
    return pd.Categorical.from_codes(np.r_[recoded, -1][codes], names)


def in_order(found: pd.Categorical, order: list[str]) -> Bands:
    """A band for each level of `order`, and a last one, even if it is empty, for any other level or none."""
    codes = found.set_categories(order).codes.astype(np.intp)
    return Bands(np.where(codes < 0, len(order), codes), [*order, MISSING])


_RANGE_NAME = re.compile(
    r"(?i)(?:(under|below|less than|up to|<=?|≤)|(over|above|more than|>=?|≥))?"
    r"\s*[$£€]?(\d+(?:,\d{3})*(?:\.\d+)?)"
)


def _start_of_range(name: str) -> tuple[float, int]:
    """Sorts levels that name ranges, so that "under 25" comes before "25-44", and that before "100+"."""
    below, above, number = _RANGE_NAME.findall(name)[0]
    return float(number.replace(",", "")), bool(above) - bool(below)


def levels(column: pd.Series, most: int | None = None, order: Sequence[object] | None = None) -> Bands:
    """A band for each level, sorted or in the `order` given. Past `most` levels, the rarest share one."""
    found, rank = level_names(column), {level_name(level): at for at, level in enumerate(order or ())}
    by_value = sorted(found.categories, key=float if column.dtype.kind in "iuf" else str)
    ordered = sorted(by_value, key=lambda name: rank.get(name, len(rank)))
    if ordered == sorted(ordered) and all(map(_RANGE_NAME.match, ordered)):
        ordered.sort(key=_start_of_range)
    names = [quoted(name) if name in (MISSING, OTHER) else name for name in ordered]
    if column.dtype.kind == "f" and not all(float(name).is_integer() for name in ordered):
        names = distinct_texts([float(name) for name in ordered], digits=4)
    bands = Bands(in_order(found, ordered).codes, [*names, MISSING] if found.isna().any() else names)
    if most is None or len(names) <= most:
        return bands
    rare = np.zeros(len(bands.names), dtype=bool)
    rare[np.argsort(-bands.totals()[: len(names)], kind="stable")[most - 1 :]] = True
    return bands.pooled(rare)


def grouping_feature(data: Dataset, name: str, column: pd.Series, categorical: Sequence[str]) -> Feature:
    """How to read a column that names groups, whether or not the model takes it. Codes count as levels."""
    numeric = column.dtype.kind in "iuf" and name not in categorical
    feature = data.features.get(name) or Feature(name, "numeric" if numeric else "categorical")
    return (
        replace(feature, kind="categorical") if feature.is_numeric and _holds_codes(column, name) else feature
    )


def name_words(name: str) -> list[str]:
    """The words of a column's name, in lower case: `maritalStatus_2` gives marital and status."""
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def numbers(column: pd.Series) -> np.ndarray:
    """A column as floats. A 32-bit float becomes the decimal that it stands for: 2.3 and not 2.29999995."""
    values = np.asarray(column.to_numpy(dtype=float, na_value=np.nan))
    if column.dtype.kind != "f" or getattr(column.dtype, "itemsize", 8) != 4:
        return values
    with np.errstate(all="ignore"):
        scale = 10 ** (6 - np.floor(np.log10(np.abs(values))))
        decimal = np.round(values * scale) / scale
    return np.where((scale >= 1) & (decimal.astype(np.float32) == values), decimal, values)


def has_few_values(column: pd.Series) -> bool:
    # The head settles most long columns without a pass over them.
    return column.head(1_000).nunique() <= FEW_VALUES and column.nunique() <= FEW_VALUES


def banded(column: pd.Series, feature: Feature, *, bands: int, most_levels: int | None = None) -> Bands:
    """Levels or, for a number with many values, ranges."""
    if not feature.is_numeric or has_few_values(column):
        return levels(column, most_levels, feature.levels)
    return quantile_bands(numbers(column), bands)


def _holds_codes(column: pd.Series, name: str) -> bool:
    """Whether a numeric column's values name groups. A range of codes would hide each among the others."""
    values = numbers(column.drop_duplicates().dropna())
    words = {word.removesuffix("s") for word in name_words(name)}
    if (values != np.floor(values)).any() or words & set(_AMOUNT_WORDS.split()):
        return False
    return len(values) <= MOST_CODES or bool(words & set(_CODE_WORDS.split()))


def named_bands(audit: Context, name: str, rows: np.ndarray, edges: Sequence[float] | None) -> Bands:
    """The groups of a column that the config names, for these rows: at the user's `edges`, or by default."""
    return column_groups(audit.data, name, rows, edges, audit.config.data.categorical)


def column_groups(
    data: Dataset, name: str, rows: np.ndarray, edges: Sequence[float] | None, categorical: Sequence[str]
) -> Bands:
    """`named_bands`, before there is an audit."""
    column = without_spaces(data.column(name).take(rows))
    if edges:
        return cut(numbers(column), sorted(set(edges)))
    feature = grouping_feature(data, name, column, categorical)
    return banded(column, feature, bands=NAMED_BANDS, most_levels=MOST_NAMED_LEVELS)


def without_spaces(column: pd.Series) -> pd.Series:
    """A text of nothing but spaces is a blank. Sources with types of their own are not trimmed on reading."""
    if column.dtype.kind in "iufbMm":
        return column
    spaces = [value for value in column.unique() if isinstance(value, str) and not value.strip()]
    return column.mask(column.isin(spaces)) if spaces else column


def hides_a_group(column: pd.Series, bands: Bands, min_rows: int) -> bool:
    """Whether a level of `min_rows` rows or more was merged with others, for want of room."""
    if OTHER not in bands.names:
        return False
    return bool(column[bands.codes == bands.names.index(OTHER)].value_counts().max() >= min_rows)


def band_problems(
    method: str, named: Sequence[str], bands: Iterable[str], data: Dataset
) -> Iterator[Problem]:
    for name in bands:
        key = ("methods", method, "bands", name)
        if name not in named:
            yield Problem(key, f'"{name}" is not a column that {method} is given.{suggestion(name, named)}')
        elif data.column(name).dtype.kind not in "iuf":
            yield Problem(key, f'"{name}" does not hold numbers, so it cannot be cut into bands.')


def fewest_rows_shown(audit: Context) -> int:
    return 1 if audit.config.output.include_rows else ANONYMOUS_ROWS
