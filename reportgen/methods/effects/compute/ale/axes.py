"""A feature cut up for ALE: its points, the steps between them, and the cell in which each row lies."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.methods.effects.compute.ale.ordering import similarity_order
from reportgen.plugin import Audit, Dataset, Feature
from reportgen.stats.coding import Coded, coded
from reportgen.stats.grids import MOST_PAIR_LEVELS, leading_levels, numeric_points, spread


@dataclass(frozen=True, eq=False)
class AleAxis:
    """For a number the points are bin edges, and the cells are the bins between them, one for each step.

    For a category the points and the cells are both the levels, and a row takes the step down to the
    level before its own and the step up to the next. In a pair, a number with few values is cut likewise.
    """

    feature: Feature
    points: pd.Series
    # Each row's cell, or -1 for a row with a missing number or a level that is left out.
    cell: np.ndarray
    # A number's missing value, as a series of one, where some rows have it.
    missing: pd.Series | None = None
    respread: bool = False
    # Whether the cells are bins between the points, and not the points themselves.
    is_binned: bool = False

    @property
    def name(self) -> str:
        return self.feature.name

    @property
    def steps(self) -> int:
        return max(len(self.points) - 1, 0)

    @property
    def cells(self) -> int:
        return max(self.steps, 1) if self.is_binned else len(self.points)

    @property
    def points_with_missing(self) -> pd.Series:
        points = self.points if self.missing is None else pd.concat([self.points, self.missing])
        return points.reset_index(drop=True).rename(self.name)

    @property
    def has_curve(self) -> bool:
        return len(self.points_with_missing) > 1

    @property
    def moves(self) -> np.ndarray:
        """The steps that a row measures, counted from its cell."""
        return np.array([0] if self.is_binned else [-1, 0], dtype=np.int32)

    def reach(self) -> np.ndarray:
        """The consecutive points at which each row is tried: (rows, 2) edges, or (rows, 3) levels."""
        return np.asarray(np.clip(self.cell[:, None] + np.append(self.moves, np.int32(1)), 0, self.steps))

    def step_of(self) -> np.ndarray:
        """(cells, moves, steps): 1 where that move of a row in that cell measures that step."""
        steps = np.arange(self.cells)[:, None] + self.moves
        return np.asarray(steps[:, :, None] == np.arange(self.steps), dtype=float)

    def cell_values(self) -> np.ndarray:
        """(cells, points): takes a function at the points to its value in each cell."""
        identity = np.eye(len(self.points))
        return (identity[1:] + identity[:-1]) / 2 if self.is_binned and self.steps else identity

    def step_positions(self) -> np.ndarray:
        """Where each step lies, on a scale of which the whole axis is 1."""
        if not self.is_binned:
            return np.arange(self.steps) / self.steps
        edges = self.points.to_numpy(dtype=float)
        return np.asarray((edges[1:] + edges[:-1]) / 2 / np.ptp(edges))


def axis_for(audit: Audit, data: Dataset, name: str, bins: int, most_levels: int) -> AleAxis:
    column = coded(audit, data, name)
    if column.feature.is_numeric:
        return _numeric_axis(audit, column, bins)
    levels = leading_levels(audit, column, most_levels)
    if not column.feature.ordered and len(levels) > 2:
        levels = similarity_order(audit, data, name, levels)
    return _level_axis(column, levels)


def pair_axis(audit: Audit, data: Dataset, name: str, bins: int) -> AleAxis:
    """A number with few values gets a cell for each, since the mean over a bin would cancel its two ends."""
    column = coded(audit, data, name)
    if column.feature.is_numeric and column.present <= min(bins + 1, MOST_PAIR_LEVELS):
        levels = leading_levels(audit, column, len(column.values))
        return _level_axis(column, levels[levels < column.present])
    return axis_for(audit, data, name, bins, MOST_PAIR_LEVELS)


def _level_axis(column: Coded, levels: np.ndarray) -> AleAxis:
    cell_of_level = np.full(len(column.values), -1, dtype=np.int32)
    cell_of_level[levels] = np.arange(len(levels))
    return AleAxis(
        column.feature, column.values.take(levels).rename(column.feature.name), cell_of_level[column.codes]
    )


def _numeric_axis(audit: Audit, column: Coded, bins: int) -> AleAxis:
    positions, respread = _edge_positions(column.counts[: column.present], bins)
    edges = numeric_points(audit, column, positions)

    def bin_of_values(edges: pd.Series) -> np.ndarray:
        """Bins are closed on the right, and the minimum joins the first."""
        return np.searchsorted(edges.to_numpy(dtype=float)[1:-1], column.numbers, side="left")

    if len(edges) > 2:
        # Edges that were rounded for privacy can enclose no row.
        edges = edges.take(np.r_[0, np.unique(bin_of_values(edges)) + 1])
    cell = np.append(bin_of_values(edges), -1).astype(np.int32)[column.codes]
    missing = column.values.iloc[-1:] if column.has_missing else None
    return AleAxis(column.feature, edges.rename(column.feature.name), cell, missing, respread, is_binned=True)


def _edge_positions(counts: np.ndarray, bins: int) -> tuple[np.ndarray, bool]:
    """The minimum, then the values of rank ⌈n·k/K⌉, as positions among the distinct values.

    Where ties leave under half the bins, the lost edges are spread over the other values.
    """
    if len(counts) == 0:
        return np.empty(0, dtype=np.intp), False
    ranks = -(-int(counts.sum()) * np.arange(1, bins + 1) // bins)
    positions = np.unique(np.r_[0, np.searchsorted(counts.cumsum(), ranks)])
    if 2 * (len(positions) - 1) >= bins or len(positions) == len(counts):
        return positions, False
    if len(counts) <= bins + 1:
        return np.arange(len(counts)), True
    return np.union1d(positions, spread(counts, bins + 3 - len(positions))), True
