"""The accumulated local effect of one feature."""

from collections.abc import Sequence

import numpy as np
from scipy.special import stdtrit

from reportgen.engine import Request
from reportgen.methods.ale.axes import Axis
from reportgen.methods.shared import tidy
from reportgen.methods.shared.intervals import Z
from reportgen.methods.shared.sweeps import RunningMean


def cell_sums(cell: np.ndarray, values: np.ndarray, cells: int) -> np.ndarray:
    """`values` (rows, ...) summed by cell: (cells, ...). Rows in cell -1 are left out."""
    flat = values.reshape(len(values), -1)
    sums = [np.bincount(cell + 1, column, cells + 1)[1:] for column in flat.T]
    return np.stack(sums, axis=1).reshape(cells, *values.shape[1:])


class Curve:
    """Each step is the weighted mean change in the prediction, over the rows that lie beside it.

    The curve is the steps' running sum, less its mean over the rows. In the subscripts below, c is a cell,
    m and n a row's moves, s and t steps, p a point and o an output.
    """

    def __init__(self, axis: Axis, weight: np.ndarray, outputs: int) -> None:
        self.axis, self.weight = axis, weight
        self.step_of = axis.step_of()
        shape = (axis.cells, self.step_of.shape[1], outputs)
        self.counts, self.mass, self.squared_mass = cell_sums(
            axis.cell, np.column_stack([np.ones(len(weight)), weight, weight**2]), axis.cells
        ).T
        # For each cell: Σ w·change, then Σ w²·change and Σ w²·change·change, from which the variance comes.
        self.changes, self.doubly_weighted = np.zeros(shape), np.zeros(shape)
        self.products = np.zeros((*shape[:2], *shape[1:]))
        self.to_missing = RunningMean()

    def request(self) -> Request:
        picks = self.axis.reach()
        if self.axis.missing is not None:
            picks = np.column_stack([picks, np.full(len(picks), len(self.axis.points), dtype=picks.dtype)])
        return Request(self.axis.points_with_missing.to_frame(), picks)

    def add(self, rows: slice, predictions: np.ndarray) -> None:
        cell, weight = self.axis.cell[rows], self.weight[rows]
        if self.axis.missing is not None:
            predictions, blank = predictions[:, :-1], predictions[:, -1]
            self.to_missing.add(blank - predictions.mean(axis=1), weight * (cell >= 0))
        weighted = np.diff(predictions, axis=1) * weight[:, None, None]
        self.changes += cell_sums(cell, weighted, self.axis.cells)
        self.doubly_weighted += cell_sums(cell, weighted * weight[:, None, None], self.axis.cells)
        self.products += cell_sums(cell, weighted[:, :, None] * weighted[:, None], self.axis.cells)

    def columns(self, outputs: Sequence[str]) -> tidy.Columns:
        axis = self.axis
        step_mass = np.einsum("cms,c->s", self.step_of, self.mass)
        step = np.einsum("cms,cmo->so", self.step_of, self.changes) / step_mass[:, None]
        cell_share = self.mass / self.mass.sum()
        point_share = cell_share @ axis.cell_values()
        running_sum = np.tri(len(axis.points), axis.steps, k=-1)
        to_curve = running_sum - point_share @ running_sum
        effect = np.einsum("ps,so->po", to_curve, step)

        step_rows = step_mass**2 / np.einsum("cms,c->s", self.step_of, self.squared_mass)
        covariance = self._covariance(step, step_mass, step_rows)
        variance = np.stack([((to_curve @ of) * to_curve).sum(axis=1) for of in covariance], axis=1)
        # The mean that is subtracted is itself estimated from the rows.
        variance += self.squared_mass @ (axis.cell_values() @ effect) ** 2 / self.mass.sum() ** 2
        quantile = np.where(step_rows > 1.5, stdtrit(np.maximum(step_rows - 1, 1), 0.975), np.nan)
        step_margin = quantile[:, None] * np.sqrt(np.maximum(np.einsum("oss->so", covariance), 0))

        no_step = np.full((1, len(outputs)), np.nan)
        margin = Z * np.sqrt(np.maximum(variance, 0))
        step, step_margin = np.r_[no_step, step], np.r_[no_step, step_margin]
        # A bin's count stands at its upper edge.
        counts = np.r_[np.zeros(len(axis.points) - axis.cells), self.counts]
        if axis.missing is not None:
            effect, margin = (
                np.r_[effect, self.to_missing.mean[None]],
                np.r_[margin, self.to_missing.margin[None]],
            )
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

    def _covariance(self, step: np.ndarray, step_mass: np.ndarray, step_rows: np.ndarray) -> np.ndarray:
        """The steps' sampling covariance (outputs, steps, steps). Neighbouring steps share a level's rows."""
        centre = np.einsum("cms,so->cmo", self.step_of, step)
        cross = self.doubly_weighted[:, :, None] * centre[:, None]
        scatter = self.products - cross - cross.transpose(0, 2, 1, 3)
        scatter += self.squared_mass[:, None, None, None] * centre[:, :, None] * centre[:, None]
        unbiased = np.sqrt(step_rows / np.maximum(step_rows - 1, 0.5))
        scaled = self.step_of * unbiased / step_mass
        spread_out = np.einsum("cmno,cnt->ocmt", scatter, scaled)
        moves = scaled.shape[0] * scaled.shape[1]
        return np.asarray(scaled.reshape(moves, -1).T @ spread_out.reshape(len(spread_out), moves, -1))
