"""Every row's prediction along each feature's grid, reduced as it arrives. PDP, ICE and regions share it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.plugin import Audit, Dataset, Request, Rows
from reportgen.stats.clusters import Clusters, clusters_at, group_sums, shuffled_units
from reportgen.stats.coding import coded
from reportgen.stats.grids import grid, point_shares
from reportgen.stats.intervals import effective_rows, margin
from reportgen.stats.tolerances import ROUNDING

CLUSTER_GROUPS = 256
# The most points of whole curves that are held for the regions, and the bounds on their rows.
MOST_HELD = 12_000_000
HELD_ROWS = (200, 5000)
DEFAULT_GRID = 50


def cluster_groups(audit: Audit, data: Dataset) -> Clusters:
    """The clusters, dealt into so few groups that running sums for each stay small."""
    if data.cluster is None:
        return None
    return shuffled_units(len(data), data.cluster, audit.rng("cluster groups")) % CLUSTER_GROUPS


class RunningMean:
    """The weighted mean over rows of blocks (rows, ...), with its 95% margin and the rows' variance."""

    def __init__(self) -> None:
        self._origin: np.ndarray | None = None
        self._weights = np.zeros(2)
        self._sums = self._squares = np.zeros((2, 1))
        # For each of the `cluster_groups`, if there are any: its weight, then its weighted sums.
        self._by_group: np.ndarray | None = None

    def add(self, block: np.ndarray, weight: np.ndarray, group: Clusters) -> None:
        if self._origin is None:
            # Sums of squares about a typical row keep their digits, however large the predictions are.
            self._origin = block[0].copy()
        shifted = (block - self._origin).reshape(len(block), -1)
        if group is not None:
            terms = np.column_stack([weight, shifted * weight[:, None]])
            by_group = group_sums(terms, group, CLUSTER_GROUPS)
            self._by_group = by_group if self._by_group is None else self._by_group + by_group
        powers = np.stack([weight, weight**2])
        self._weights = self._weights + powers.sum(axis=1)
        # einsum, since a matrix product may round equal columns differently.
        if (weight == weight[0]).all():
            sums = powers[:, :1] * np.einsum("rv->v", shifted)
            squares = powers[:, :1] * np.einsum("rv,rv->v", shifted, shifted)
        else:
            sums = np.einsum("pr,rv->pv", powers, shifted)
            squares = np.einsum("pr,rv->pv", powers, np.square(shifted, out=shifted))
        self._sums, self._squares = self._sums + sums, self._squares + squares

    @property
    def mean(self) -> np.ndarray:
        return np.asarray(self._origin + self._shaped(self._sums[0] / self._weights[0]))

    @property
    def variance(self) -> np.ndarray:
        return self._scatter(0) / self._weights[0]

    @property
    def margin(self) -> np.ndarray:
        total, squared = self._weights
        if self._by_group is None:
            return margin(self._scatter(1) / total**2, total**2 / squared)
        mass, sums = self._by_group[:, 0], self._by_group[:, 1:]
        influence = (sums - np.outer(mass, self._sums[0] / total)) / total
        return margin(self._shaped(np.square(influence).sum(axis=0)), effective_rows(mass))

    def _scatter(self, power: int) -> np.ndarray:
        mean = self._sums[0] / self._weights[0]
        scatter = self._squares[power] - 2 * mean * self._sums[power] + mean**2 * self._weights[power]
        return self._shaped(np.maximum(scatter, 0))

    def _shaped(self, flat: np.ndarray) -> np.ndarray:
        return flat if self._origin is None else flat.reshape(self._origin.shape)


class Sweep:
    """One feature's curves, in summary. Arrays have the shape (points, outputs)."""

    def __init__(self, points: pd.Series, shares: np.ndarray, data: Dataset, kept_rows: np.ndarray) -> None:
        self.points, self.shares = points, shares
        self.curve, self.steps = RunningMean(), RunningMean()
        # Each row's curve less its own mean over the data, which leaves only its shape.
        self.shape = RunningMean()
        self._largest_change: np.ndarray | float = 0.0
        self._is_kept = np.isin(data.row, kept_rows)
        self._kept_rows = data.row[self._is_kept]
        self._kept: list[np.ndarray] = []

    def add(self, rows: slice, predictions: np.ndarray, weight: np.ndarray, group: Clusters) -> None:
        shape = predictions - np.einsum("rpo,p->ro", predictions, self.shares)[:, None]
        self.curve.add(predictions, weight, group)
        self.steps.add(np.diff(predictions, axis=1), weight, group)
        self.shape.add(shape, weight, group)
        # Reductions over a short last axis are slow, so the points go first.
        by_point = np.ascontiguousarray(predictions.transpose(1, 0, 2))
        self._largest_change = np.maximum(self._largest_change, np.ptp(by_point, axis=0).max(axis=0))
        self._kept.append(predictions[self._is_kept[rows]])

    @property
    def largest_change(self) -> np.ndarray:
        """For each output, the most that any one row's prediction moves along the grid."""
        noise = ROUNDING * np.abs(self.curve.mean).max()
        return np.where(self._largest_change > noise, self._largest_change, 0.0)

    def curves_of(self, rows: np.ndarray) -> np.ndarray:
        """The whole curves of the rows with these numbers, which must be kept: (rows, points, outputs)."""
        return np.concatenate(self._kept)[np.isin(self._kept_rows, rows)]


@dataclass(frozen=True)
class RegionPlan:
    """The sweeps that the regions read: those of ICE, or else of the PDP, so that nothing is asked twice."""

    features: list[str]
    grid: int
    rows: int
    # Those of the swept rows whose whole curves are held.
    held: Dataset


def region_plan(audit: Audit) -> RegionPlan | None:
    methods: dict[str, Any] = audit.config.chosen_methods
    if "regions" not in methods:
        return None
    source = methods.get("ice") or methods.get("pdp")
    names = methods["regions"].features or (source and source.features)
    features = [feature.name for feature in audit.features(names)]
    size = source.grid if source else DEFAULT_GRID
    rows = len(audit.sample(source.rows if source else audit.scaled(HELD_ROWS[1])))
    if "ice" in methods:
        rows = max(rows, len(audit.sample(methods["ice"].curves)))
    affordable = MOST_HELD // (max(len(features), 1) * size * len(audit.model.outputs))
    return RegionPlan(features, size, rows, audit.sample(min(rows, int(np.clip(affordable, *HELD_ROWS)))))


def sweeps(audit: Audit, names: list[str], size: int, rows: Rows) -> dict[str, Sweep]:
    """The sweep of each named feature that takes at least two values."""
    data, everyone = audit.sample(rows), audit.sample("all")
    done: dict[str, Sweep] = audit.shared(("sweeps", data, size), dict)
    ice: Any = audit.config.chosen_methods.get("ice")
    shown = audit.sample(ice.curves).row if ice else data.row[:0]
    # Whole curves are kept of the rows that ICE shows, and of those that the regions read.
    kept_rows = {}
    if (plan := region_plan(audit)) and (plan.grid, plan.rows) == (size, len(data)):
        kept_rows = dict.fromkeys(plan.features, np.union1d(shown, plan.held.row))
    new = {}
    for name in names:
        if name not in done and len(points := grid(audit, name, size)) > 1:
            shares = point_shares(coded(audit, everyone, name), points, everyone.weight)
            new[name] = Sweep(points, shares, data, kept_rows.get(name, shown))
    groups = cluster_groups(audit, data)
    pending = list(new.values())
    for block in audit.ask(data, [Request(sweep.points.to_frame()) for sweep in pending]):
        weight, group = data.weight[block.rows], clusters_at(groups, block.rows)
        pending[block.request].add(block.rows, block.predictions, weight, group)
    done.update(new)
    return {name: done[name] for name in names if name in done}
