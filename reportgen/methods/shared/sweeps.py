"""Every row's prediction along each feature's grid, reduced as it arrives. PDP and ICE share this work."""

import numpy as np
import pandas as pd

from reportgen.catalogue.declaration import Rows
from reportgen.data.dataset import Dataset
from reportgen.engine import Request
from reportgen.methods.audit import Audit
from reportgen.methods.shared.coding import coded
from reportgen.methods.shared.grids import grid, point_shares
from reportgen.methods.shared.intervals import margin

# A change this small, relative to the predictions, is a model's own rounding between batches.
ROUNDING = 1e-12


class RunningMean:
    """The weighted mean over rows of blocks (rows, ...), with its 95% margin and the rows' variance."""

    def __init__(self) -> None:
        self._origin: np.ndarray | None = None
        self._weights = np.zeros(2)
        self._sums = self._squares = np.zeros((2, 1))

    def add(self, block: np.ndarray, weight: np.ndarray) -> None:
        if self._origin is None:
            # Sums of squares about a typical row keep their digits, however large the predictions are.
            self._origin = block[0].copy()
        shifted = (block - self._origin).reshape(len(block), -1)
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
        return margin(self._scatter(1) / total**2, total**2 / squared)

    def _scatter(self, power: int) -> np.ndarray:
        mean = self._sums[0] / self._weights[0]
        scatter = self._squares[power] - 2 * mean * self._sums[power] + mean**2 * self._weights[power]
        return self._shaped(np.maximum(scatter, 0))

    def _shaped(self, flat: np.ndarray) -> np.ndarray:
        return flat if self._origin is None else flat.reshape(self._origin.shape)


class Sweep:
    """One feature's curves, in summary. Arrays have the shape (points, outputs)."""

    def __init__(self, points: pd.Series, shares: np.ndarray, kept_rows: np.ndarray) -> None:
        self.points, self.shares = points, shares
        self.curve, self.steps = RunningMean(), RunningMean()
        # Each row's curve less its own mean over the data, which leaves only its shape.
        self.shape = RunningMean()
        self._largest_change: np.ndarray | float = 0.0
        self._kept_rows = kept_rows
        self._kept: list[np.ndarray] = []

    def add(self, rows: slice, predictions: np.ndarray, weight: np.ndarray) -> None:
        shape = predictions - np.einsum("rpo,p->ro", predictions, self.shares)[:, None]
        self.curve.add(predictions, weight)
        self.steps.add(np.diff(predictions, axis=1), weight)
        self.shape.add(shape, weight)
        # Reductions over a short last axis are slow, so the points go first.
        by_point = np.ascontiguousarray(predictions.transpose(1, 0, 2))
        self._largest_change = np.maximum(self._largest_change, np.ptp(by_point, axis=0).max(axis=0))
        self._kept.append(predictions[self._kept_rows[rows]])

    @property
    def largest_change(self) -> np.ndarray:
        """For each output, the most that any one row's prediction moves along the grid."""
        noise = ROUNDING * np.abs(self.curve.mean).max()
        return np.where(self._largest_change > noise, self._largest_change, 0.0)

    @property
    def kept(self) -> np.ndarray:
        """The whole curves of the rows that ICE shows: (rows, points, outputs)."""
        return np.concatenate(self._kept)


def shown_rows(audit: Audit, data: Dataset) -> np.ndarray:
    """Which of `data`'s rows have their curves kept."""
    ice = audit.config.chosen_methods.get("ice")
    if ice is None:
        return np.zeros(len(data), dtype=bool)
    return np.isin(data.row, audit.sample(ice.curves).row)  # type: ignore[attr-defined]


def sweeps(audit: Audit, names: list[str], size: int, rows: Rows) -> dict[str, Sweep]:
    """The sweep of each named feature that takes at least two values."""
    data, everyone = audit.sample(rows), audit.sample("all")
    done: dict[str, Sweep | None] = audit.shared(("sweeps", data, size), dict)
    kept_rows = shown_rows(audit, data)
    new: dict[str, Sweep | None] = {}
    for name in (name for name in names if name not in done):
        points = grid(audit, name, size)
        column = coded(audit, everyone, name)
        varies = len(points) > 1
        new[name] = (
            Sweep(points, point_shares(column, points, everyone.weight), kept_rows) if varies else None
        )
    pending = [sweep for sweep in new.values() if sweep is not None]
    for block in audit.ask(data, [Request(sweep.points.to_frame()) for sweep in pending]):
        pending[block.request].add(block.rows, block.predictions, data.weight[block.rows])
    done.update(new)
    return {name: sweep for name in names if (sweep := done[name]) is not None}
