"""The accumulated local effect of one feature."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from reportgen.methods.effects.compute.ale.axes import AleAxis
from reportgen.methods.effects.compute.sweeps import CLUSTER_GROUPS, RunningMean
from reportgen.plugin import Request
from reportgen.stats import tidy
from reportgen.stats.clusters import Clusters, clusters_at, group_sums
from reportgen.stats.intervals import Z

# Each step's effective rows; the steps' covariance (outputs, steps, steps); the variance of the curve's mean.
Errors = tuple[np.ndarray, np.ndarray, np.ndarray]


def cell_sums(cell: np.ndarray, values: np.ndarray, cells: int) -> np.ndarray:
    """`values` (rows, ...) summed by cell: (cells, ...). Rows in cell -1 are left out."""
    return group_sums(values, cell + 1, cells + 1)[1:]


class FirstOrderAle:
    """Each step is the weighted mean change in the prediction, over the rows that lie beside it.

    The curve is the steps' running sum, less its mean over the rows. In the subscripts below, c is a cell,
    m and n a row's moves, s and t steps, p a point, g a group of clusters and o an output.
    """

    def __init__(self, axis: AleAxis, weight: np.ndarray, outputs: int, groups: Clusters) -> None:
        self.axis, self.weight, self.groups = axis, weight, groups
        self.step_of = axis.step_of()
        shape = (axis.cells, self.step_of.shape[1], outputs)
        self.counts, self.mass, self.squared_mass = cell_sums(
            axis.cell, np.column_stack([np.ones(len(weight)), weight, weight**2]), axis.cells
        ).T
        # For each cell: Σ w·change, then Σ w²·change and Σ w²·change·change, from which the variance comes.
        self.changes, self.doubly_weighted = np.zeros(shape), np.zeros(shape)
        self.products = np.zeros((*shape[:2], *shape[1:]))
        self.to_missing = RunningMean()
        self.changes_by_group = np.zeros((0 if groups is None else CLUSTER_GROUPS, *shape))

    def request(self) -> Request:
        picks = self.axis.reach()
        if self.axis.missing is not None:
            picks = np.column_stack([picks, np.full(len(picks), len(self.axis.points), dtype=picks.dtype)])
        return Request(self.axis.points_with_missing.to_frame(), picks)

    def add(self, rows: slice, predictions: np.ndarray) -> None:
        cell, weight = self.axis.cell[rows], self.weight[rows]
        if self.axis.missing is not None:
            predictions, blank = predictions[:, :-1], predictions[:, -1]
            self.to_missing.add(
                blank - predictions.mean(axis=1), weight * (cell >= 0), clusters_at(self.groups, rows)
            )
        weighted = np.diff(predictions, axis=1) * weight[:, None, None]
        self.changes += cell_sums(cell, weighted, self.axis.cells)
        self.doubly_weighted += cell_sums(cell, weighted * weight[:, None, None], self.axis.cells)
        self.products += cell_sums(cell, weighted[:, :, None] * weighted[:, None], self.axis.cells)
        if self.groups is not None:
            self.changes_by_group += self._by_group(weighted, rows)

    def columns(self, outputs: Sequence[str]) -> tidy.Columns:
        axis = self.axis
        step_mass = np.einsum("cms,c->s", self.step_of, self.mass)
        step = np.einsum("cms,cmo->so", self.step_of, self.changes) / step_mass[:, None]
        cell_share = self.mass / self.mass.sum()
        point_share = cell_share @ axis.cell_values()
        running_sum = np.tri(len(axis.points), axis.steps, k=-1)
        to_curve = running_sum - point_share @ running_sum
        effect = np.einsum("ps,so->po", to_curve, step)

        in_cells = axis.cell_values() @ effect
        errors = self._row_errors if self.groups is None else self._cluster_errors
        step_rows, covariance, mean_variance = errors(step, step_mass, in_cells)
        # The mean that is subtracted is itself estimated from the rows.
        variance = mean_variance + ((to_curve @ covariance) * to_curve).sum(axis=2).T
        quantile = np.where(step_rows > 1.5, stdtrit(np.maximum(step_rows - 1, 1), 0.975), np.nan)
        step_margin = quantile[:, None] * np.sqrt(np.maximum(np.einsum("oss->so", covariance), 0))

        no_step = np.full((1, len(outputs)), np.nan)
        margin = Z * np.sqrt(np.maximum(variance, 0))
        step, step_margin = np.r_[no_step, step], np.r_[no_step, step_margin]
        # A bin's count stands at its upper edge.
        counts = np.r_[np.zeros(len(axis.points) - axis.cells), self.counts]
        if axis.missing is not None:
            effect = np.r_[effect, self.to_missing.mean[None]]
            margin = np.r_[margin, self.to_missing.margin[None]]
            step, step_margin = np.r_[step, no_step], np.r_[step_margin, no_step]
            present = self.mass.sum() / self.weight.sum()
            counts = np.r_[counts, (axis.cell < 0).sum()]
            point_share = np.r_[point_share * present, 1 - present]
        values = tidy.reported(axis.feature, axis.points_with_missing)
        return tidy.by_output(
            outputs,
            {"feature": axis.name, "value": values, "count": counts.astype(int), "share": point_share},
            tidy.with_bounds("estimate", effect, margin) | tidy.with_bounds("step", step, step_margin),
        )

    def _by_group(self, values: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        """`values` (rows, ...) summed as (groups, cells, ...)."""
        assert self.groups is not None
        cell, cells = self.axis.cell[rows], self.axis.cells
        sums = cell_sums(
            np.where(cell < 0, -1, self.groups[rows] * cells + cell), values, CLUSTER_GROUPS * cells
        )
        return sums.reshape(CLUSTER_GROUPS, cells, *values.shape[1:])

    def _cluster_errors(self, step: np.ndarray, step_mass: np.ndarray, in_cells: np.ndarray) -> Errors:
        mass = self._by_group(self.weight)
        by_step = mass @ self.step_of.sum(axis=1)
        step_rows = step_mass**2 / np.square(by_step).sum(axis=0)
        sums = np.einsum("cms,gcmo->gso", self.step_of, self.changes_by_group, optimize=True)
        influence = (sums - by_step[:, :, None] * step) * (_unbiased(step_rows) / step_mass)[:, None]
        mean_variance = np.square(mass @ in_cells).sum(axis=0) / self.mass.sum() ** 2
        return step_rows, np.einsum("gso,gto->ost", influence, influence), mean_variance

    def _row_errors(self, step: np.ndarray, step_mass: np.ndarray, in_cells: np.ndarray) -> Errors:
        """Neighbouring steps share a level's rows, so they covary."""
        step_rows = step_mass**2 / np.einsum("cms,c->s", self.step_of, self.squared_mass)
        centre = np.einsum("cms,so->cmo", self.step_of, step)
        cross = self.doubly_weighted[:, :, None] * centre[:, None]
        scatter = self.products - cross - cross.transpose(0, 2, 1, 3)
        scatter += self.squared_mass[:, None, None, None] * centre[:, :, None] * centre[:, None]
        scaled = self.step_of * _unbiased(step_rows) / step_mass
        spread_out = np.einsum("cmno,cnt->ocmt", scatter, scaled)
        moves = scaled.shape[0] * scaled.shape[1]
        covariance = scaled.reshape(moves, -1).T @ spread_out.reshape(len(spread_out), moves, -1)
        return step_rows, covariance, self.squared_mass @ in_cells**2 / self.mass.sum() ** 2


def _unbiased(rows: np.ndarray) -> np.ndarray:
    return np.asarray(np.sqrt(rows / np.maximum(rows - 1, 0.5)))
