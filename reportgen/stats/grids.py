"""The values at which a feature is tried."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from reportgen.limits import ANONYMOUS_ROWS
from reportgen.stats.bands import fewest_rows_shown
from reportgen.stats.coding import Coded, coded
from reportgen.stats.context import Context
from reportgen.wording import count, listing, plural

MOST_LEVELS = 200
MOST_PAIR_LEVELS = 20


def spread(counts: np.ndarray, size: int) -> np.ndarray:
    """The positions of at most `size` of the distinct values, spread by quantile from first to last.

    No value may weigh more than one step, so a dominant one counts once and the others are covered too.
    """
    if len(counts) <= size:
        return np.arange(len(counts))
    steps = size - 1
    heaviest = np.sort(counts[1:])[::-1][:steps]
    # The step's weight if the heaviest 0, 1, 2... values each take one step alone.
    candidates = (counts[1:].sum() - heaviest.cumsum() + heaviest) / (steps - np.arange(steps))
    step = candidates[np.argmax(heaviest <= candidates)]
    reached = np.minimum(counts[1:], step).cumsum()
    inner = np.searchsorted(reached, step * (np.arange(1, steps) - 1e-9)) + 1
    return np.unique(np.r_[0, inner, len(counts) - 1])


def numeric_points(audit: Context, column: Coded, positions: np.ndarray) -> pd.Series:
    """The distinct values at `positions`; under `output.include_rows: false`, none that is one row's own.

    The few rows at each end are then left outside, and rare values are rounded. The nearest finite value
    stands in for an infinite one.
    """
    if not column.finite.all():
        finite = np.flatnonzero(column.finite)
        positions = np.unique(positions.clip(finite[0], finite[-1])) if len(finite) else positions[:0]
    points = column.values.take(positions).reset_index(drop=True)
    counts = column.counts[: column.present] * column.finite
    if audit.config.output.include_rows or (counts[positions] >= ANONYMOUS_ROWS).all():
        return points
    numbers, below = column.numbers, counts.cumsum()
    if below[-1] < 2 * ANONYMOUS_ROWS:
        return points.iloc[:0]
    low, high = numbers[np.searchsorted(below, [ANONYMOUS_ROWS, below[-1] - ANONYMOUS_ROWS + 1])]
    if low == high:
        return pd.Series([low]).astype(points.dtype)
    decimals = -int(np.floor(np.log10((high - low) / 20)))
    if points.dtype.kind in "iu":
        decimals = min(decimals, 0)
    unit = 10.0**-decimals
    rounded = np.clip(numbers[positions], np.ceil(low / unit) * unit, np.floor(high / unit) * unit)
    safe = np.where(counts[positions] >= ANONYMOUS_ROWS, numbers[positions], rounded.round(decimals))
    return pd.Series(np.unique(safe)).astype(points.dtype)


def leading_levels(audit: Context, column: Coded, most: int) -> np.ndarray:
    """The positions of the commonest levels, in order. Without rows in the report, rare ones stay out."""
    commonest = np.argsort(-column.counts, kind="stable")[:most]
    return np.sort(commonest[column.counts[commonest] >= fewest_rows_shown(audit)])


def grid(audit: Context, name: str, size: int, most_levels: int = MOST_LEVELS) -> pd.Series:
    """Ascending numbers or levels in the feature's own dtype, then "missing" if any row is.

    They come from all the rows, so a sample's size does not move them.
    """
    column = coded(audit, audit.sample("all"), name)
    if not column.feature.is_numeric:
        points = column.values.take(leading_levels(audit, column, most_levels))
    else:
        points = numeric_points(audit, column, spread(column.counts[: column.present], size))
        if column.has_missing:
            points = pd.concat([points, column.values.iloc[-1:]])
    return points.reset_index(drop=True).rename(name)


def nearest_points(column: Coded, points: pd.Series) -> np.ndarray:
    """For each distinct value, the position of the nearest point; -1 for a level that is not among them."""
    if not column.feature.is_numeric:
        position = {column.feature.reported(level): at for at, level in enumerate(points)}
        return np.array([position.get(column.feature.reported(level), -1) for level in column.values])
    numbers = points.dropna().to_numpy(dtype=float)
    nearest = np.searchsorted((numbers[1:] + numbers[:-1]) / 2, column.numbers)
    return np.append(nearest, len(points) - 1) if column.has_missing else nearest


def point_shares(column: Coded, points: pd.Series, weight: np.ndarray) -> np.ndarray:
    """The share of the rows' weight that lies nearest to each point."""
    by_value = np.bincount(column.codes, weight, minlength=len(column.values))
    totals = np.bincount(nearest_points(column, points) + 1, by_value, len(points) + 1)[1:]
    return np.asarray(totals / (totals.sum() or 1))


def coverage_notes(audit: Context, names: Sequence[str], points: Mapping[str, pd.Series]) -> list[str]:
    """What a reader must know of the features that have no curve, or only part of one."""
    notes, constant = [], []
    for name in names:
        column, tried = coded(audit, audit.sample("all"), name), points.get(name, ())
        if len(column.values) == 1:
            constant.append(audit.label(name))
        elif len(tried) < 2:
            notes.append(f"{audit.label(name)} varies in too few of the rows used to have a curve.")
        elif not column.feature.is_numeric and len(tried) < len(column.values):
            notes.append(
                f"{audit.label(name)} has {count(len(column.values))} levels, "
                f"of which the {count(len(tried))} commonest were tried."
            )
        elif column.feature.is_numeric and not column.finite.all():
            rows = plural(column.counts[: column.present][~column.finite].sum(), "row")
            notes.append(
                f"{audit.label(name)} is infinite in {rows}. Its curve covers the finite values only."
            )
    if constant:
        ending = (
            "are constant in this data, so they have"
            if constant[1:]
            else "is constant in this data, so it has"
        )
        notes.insert(0, f"{listing(constant, most=8)} {ending} no curve.")
    return notes


def product(first: pd.Series, second: pd.Series) -> pd.DataFrame:
    """Every pairing of two named series' values, with the second varying fastest."""
    left, right = np.divmod(np.arange(len(first) * len(second)), len(second))
    return pd.concat(
        [first.take(left).reset_index(drop=True), second.take(right).reset_index(drop=True)], axis=1
    )
