"""Laying one feature's curves from two runs over each other, whatever their grids."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Overlay:
    """Two curves at the values that both runs cover, each centred there. Arrays have shape (values,)."""

    values: list[Any]
    # Sums to 1.
    weight: np.ndarray
    before: np.ndarray
    now: np.ndarray
    # The half-widths of the 95% intervals.
    before_margin: np.ndarray
    now_margin: np.ndarray
    # How far the gap between the curves could be wrong because a curve is read between its points.
    slack: np.ndarray

    def typical(self, heights: np.ndarray) -> float:
        """The weighted root mean square."""
        return float(np.sqrt(self.weight @ heights**2))


def overlay(
    before: pd.DataFrame,
    now: pd.DataFrame,
    *,
    numeric: bool,
    level_shares: Mapping[Any, float],
    own_grid: bool,
) -> Overlay | None:
    """Tables of value, estimate, lower and upper. None where they share fewer than two values.

    Levels are weighted by their share of today's rows. Numeric grids follow the data's quantiles already,
    so their points weigh alike. "Missing" counts as a level in either case. With `own_grid` the curves are
    read at the later run's points alone, so that no value of the earlier run's data is copied.
    """
    old, new = _points(before), _points(now)
    levels = [value for value in new if value in old and (not numeric or value is None)]
    grid = _shared_grid(old, new) if numeric else []
    if own_grid:
        grid = [value for value in grid if value in new]
    weight = np.array([1 / len(grid) for _ in grid] + [level_shares.get(level, 0.0) for level in levels])
    if np.count_nonzero(weight) < 2:
        return None
    weight /= weight.sum()
    then, current = (
        np.vstack([_read_at(points, grid), *([*points[level], 0.0] for level in levels)])
        for points in (old, new)
    )
    return Overlay(
        values=[*grid, *levels],
        weight=weight,
        before=then[:, 0] - weight @ then[:, 0],
        now=current[:, 0] - weight @ current[:, 0],
        before_margin=then[:, 1],
        now_margin=current[:, 1],
        slack=then[:, 2] + current[:, 2],
    )


Points = dict[Any, tuple[float, float]]


def _points(curve: pd.DataFrame) -> Points:
    """Each value's estimate and margin. A point too thin to have an interval gets the widest of the rest."""
    estimate, lower, upper = (curve[name].to_numpy(dtype=float) for name in ("estimate", "lower", "upper"))
    # A partial dependence's interval is mostly that of its overall level, which centring takes away.
    margin = curve["shape_margin"].to_numpy(dtype=float) if "shape_margin" in curve else (upper - lower) / 2
    margin = np.nan_to_num(margin, nan=np.nanmax(margin, initial=0))
    points = zip(curve["value"], estimate, margin, strict=True)
    return {None if pd.isna(value) else value: (y, m) for value, y, m in points if np.isfinite(y)}


def _numbers(points: Points) -> list[Any]:
    return sorted(value for value in points if value is not None)


def _shared_grid(old: Points, new: Points) -> list[Any]:
    first, second = _numbers(old), _numbers(new)
    if not first or not second:
        return []
    low, high = max(first[0], second[0]), min(first[-1], second[-1])
    return sorted(value for value in {*first, *second} if low <= value <= high)


def _read_at(points: Points, grid: list[Any]) -> np.ndarray:
    """Estimate, margin and slack, of shape (grid, 3).

    Between two points a tree model may step anywhere, so the slack there is the distance to the farther.
    """
    if not grid:
        return np.empty((0, 3))
    known = _numbers(points)
    x, at = np.array(known, dtype=float), np.array(grid, dtype=float)
    estimate, margin = np.array([points[value] for value in known]).T
    line = np.interp(at, x, estimate)
    left, right = estimate[np.searchsorted(x, at, side="right") - 1], estimate[np.searchsorted(x, at)]
    slack = np.maximum(np.abs(line - left), np.abs(line - right))
    return np.column_stack([line, np.interp(at, x, margin), slack])
