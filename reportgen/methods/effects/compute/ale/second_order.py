"""The accumulated local effect of a pair of features, beyond that of each alone."""

import numpy as np

from reportgen.methods.effects.compute.ale.axes import AleAxis
from reportgen.plugin import Request
from reportgen.stats.clusters import group_sums
from reportgen.stats.grids import product


class SecondOrderAle:
    """Mean second differences, summed along both axes, less both main effects and the mean.

    In the subscripts below, c and d are the two axes' cells, m and n a row's moves, s and t steps, p and q
    points, and o an output.
    """

    def __init__(self, first: AleAxis, second: AleAxis, weight: np.ndarray, outputs: int) -> None:
        self.first, self.second, self.weight = first, second, weight
        self.mesh = product(first.points, second.points)
        self.shape = (first.cells, second.cells)
        placed = (first.cell >= 0) & (second.cell >= 0)
        self.cell = np.where(placed, first.cell * second.cells + second.cell, -1)
        self.moves = (len(first.moves), len(second.moves))
        self.changes = np.zeros((*self.shape, *self.moves, outputs))

    def request(self) -> Request:
        corners = self.first.reach()[:, :, None] * len(self.second.points) + self.second.reach()[:, None, :]
        return Request(self.mesh, corners.reshape(len(corners), -1))

    def add(self, rows: slice, predictions: np.ndarray) -> None:
        corners = predictions.reshape(len(predictions), self.moves[0] + 1, self.moves[1] + 1, -1)
        second_differences = np.diff(np.diff(corners, axis=1), axis=2)
        self.changes += self._by_cell(second_differences * self.weight[rows, None, None, None], rows)

    def counts(self) -> np.ndarray:
        """The rows in each cell, at the cell's upper corner; NaN along a number's lowest edge."""
        counts = np.full((len(self.first.points), len(self.second.points)), np.nan)
        counts[-self.shape[0] :, -self.shape[1] :] = self._by_cell(np.ones(len(self.cell)))
        return counts.ravel()

    def effect(self) -> np.ndarray:
        """(points of the mesh, outputs)."""
        mass = self._by_cell(self.weight)
        first_steps, second_steps = self.first.step_of(), self.second.step_of()
        totals = np.einsum("cms,dnt,cdmno->sto", first_steps, second_steps, self.changes, optimize=True)
        step_mass = np.einsum("cms,dnt,cd->st", first_steps, second_steps, mass, optimize=True)
        summed = np.pad(
            self._filled(totals, step_mass).cumsum(axis=0).cumsum(axis=1), ((1, 0), (1, 0), (0, 0))
        )
        pure = (
            summed
            - _main_effect(summed, mass, self.first, self.second)[:, None]
            - _main_effect(summed.transpose(1, 0, 2), mass.T, self.second, self.first)[None]
        )
        point_mass = self.first.cell_values().T @ mass @ self.second.cell_values()
        centred = pure - np.einsum("pq,pqo->o", point_mass, pure) / mass.sum()
        return np.asarray(centred.reshape(len(self.mesh), -1))

    def _by_cell(self, values: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        # The rows in cell -1 are left out.
        sums = group_sums(values, self.cell[rows] + 1, self.shape[0] * self.shape[1] + 1)[1:]
        return sums.reshape(*self.shape, *values.shape[1:])

    def _filled(self, totals: np.ndarray, mass: np.ndarray) -> np.ndarray:
        """Each step's mean. An empty one copies the nearest that has rows, or the mean of those equally
        near."""
        occupied = mass > 0
        means = totals / np.where(occupied, mass, 1)[:, :, None]
        across, down = np.meshgrid(self.first.step_positions(), self.second.step_positions(), indexing="ij")
        for empty in map(tuple, np.argwhere(~occupied)):
            distance = np.hypot(across - across[empty], down - down[empty])
            nearest = occupied & (distance <= distance[occupied].min() * (1 + 1e-9))
            means[empty] = means[nearest].mean(axis=0)
        return np.asarray(means)


def _main_effect(summed: np.ndarray, mass: np.ndarray, axis: AleAxis, other: AleAxis) -> np.ndarray:
    """The first-order ALE of the surface `summed` (points, other's points, outputs) along `axis`."""
    changes = np.einsum("sqo,dq->sdo", np.diff(summed, axis=0), other.cell_values())
    weight = np.einsum("cms,cd->sd", axis.step_of(), mass)
    total = weight.sum(axis=1, keepdims=True)
    steps = np.einsum("sd,sdo->so", weight / np.where(total > 0, total, 1), changes)
    return np.pad(steps.cumsum(axis=0), ((1, 0), (0, 0)))
