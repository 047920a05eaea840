"""The additive surrogate: a shape for each feature and a few pairs, on the link's scale.

It is fitted by backfitting (Hastie and Tibshirani 1990), with a linear term that keeps correlated features
from slowing it. Each shape is smoothed as far as its own steps stand out from the residual (Schall 1991).
"""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from threadpoolctl import threadpool_limits

from reportgen.methods.surrogate.linear import COLLINEAR
from reportgen.plugin import Audit
from reportgen.stats import tidy
from reportgen.stats.clusters import group_sums
from reportgen.stats.coding import Coded
from reportgen.stats.grids import MOST_LEVELS, leading_levels, numeric_points, spread
from reportgen.stats.link_scale import LinkScale, most_additive, possible_links

KNOTS = (3, 100)
SWEEPS = 12
MOST_PAIRS = 5
PAIR_CANDIDATES = 20
PAIR_BANDS = (10, 32)
# A pair joins if it takes this share of the variance, beyond what its cells would take by chance.
LEAST_GAIN = 0.003


@dataclass(frozen=True)
class Additive:
    """Imitations are (rows, outputs), on the scale of the explanations."""

    link: LinkScale
    imitation: np.ndarray
    without_pairs: np.ndarray
    shapes: pd.DataFrame
    terms: pd.DataFrame


class _Term:
    """A penalised least-squares fit to a sparse basis (rows, coefficients)."""

    def __init__(self, basis: csr_array, penalty: np.ndarray, weight: np.ndarray, outputs: int) -> None:
        self.basis, self.penalty = basis, penalty
        self.weighted = csr_array(basis.multiply(weight[:, None]).T)
        self.gram = (self.weighted @ basis).toarray()
        self.coefficients = np.zeros((basis.shape[1], outputs))
        self._smooth_by(1.0)

    def _smooth_by(self, smoothing: float) -> None:
        self.inverse = np.linalg.inv(self.gram + smoothing * self.penalty + 1e-6 * np.eye(len(self.gram)))

    def tune(self, noise: float) -> None:
        roughness = (
            np.sum(self.coefficients * (self.penalty @ self.coefficients)) / self.coefficients.shape[1]
        )
        freedom = np.sum(self.inverse * self.gram)
        self._smooth_by(float(np.clip(noise * freedom / max(roughness, 1e-30), 1e-3, 1e6)))

    def refit(self, residual: np.ndarray) -> None:
        """Take what it can from `residual`, in place."""
        fitted = self.inverse @ (self.weighted @ residual + self.gram @ self.coefficients)
        residual -= self.basis @ (fitted - self.coefficients)
        self.coefficients = fitted

    @property
    def values(self) -> np.ndarray:
        return np.asarray(self.basis @ self.coefficients)


class _Fit:
    def __init__(self, audit: Audit, columns: list[Coded], target: np.ndarray, weight: np.ndarray) -> None:
        self.columns, self.target = columns, target
        self.weight = weight / weight[weight > 0].mean()
        knots = int(np.clip((weight > 0).sum() // (3 * len(columns)), *KNOTS))
        self.points = [_points(audit, column, knots) for column in columns]
        self.shapes = [
            _Term(*_basis(column, points), self.weight, target.shape[1])
            for column, points in zip(columns, self.points, strict=True)
        ]
        self.pairs: dict[tuple[int, int], _Term] = {}
        # The linear term has a column for each feature, zero for a category, and then one of ones.
        self.lines = np.column_stack([*map(_line, columns), np.ones(len(weight))])
        gram = self.lines.T @ (self.lines * self.weight[:, None])
        self._line_inverse = np.linalg.pinv(gram, COLLINEAR**2, hermitian=True)
        self.slopes = np.zeros((len(gram), target.shape[1]))
        self.residual = target.copy()
        self._backfit(SWEEPS)

    def variance(self, values: np.ndarray) -> float:
        centred = values - np.average(values, axis=0, weights=self.weight)
        return float(np.average(np.square(centred).mean(axis=1), weights=self.weight))

    def main_effect(self, at: int) -> np.ndarray:
        return np.asarray(self.shapes[at].values + np.outer(self.lines[:, at], self.slopes[at]))

    def _backfit(self, sweeps: int) -> None:
        terms = [*self.shapes, *self.pairs.values()]
        for sweep in range(sweeps):
            step = self._line_inverse @ (self.lines.T @ (self.residual * self.weight[:, None]))
            self.slopes += step
            self.residual -= self.lines @ step
            for term in terms:
                term.refit(self.residual)
            if sweep in (2, 5):
                noise = self.variance(self.residual)
                for term in terms:
                    term.tune(noise)

    def add_pairs(self) -> None:
        # A feature that acts only with others has no main effect, but it shows in the size of the residuals.
        bands = [
            column.pooled(PAIR_BANDS[column.present <= PAIR_BANDS[1] or not column.feature.is_numeric])[
                column.codes
            ]
            for column in self.columns
        ]
        sizes = np.abs(self.residual) - np.average(np.abs(self.residual), axis=0, weights=self.weight)
        promise = np.array(
            [(self.variance(self.main_effect(at)), self._gain(band, sizes)) for at, band in enumerate(bands)]
        )
        ranks = np.argsort(np.argsort(-promise, axis=0, kind="stable"), axis=0).min(axis=1)
        candidates = list(
            combinations(sorted(np.argsort(ranks, kind="stable")[:PAIR_CANDIDATES].tolist()), 2)
        )

        def cells(pair: tuple[int, int]) -> np.ndarray:
            return np.asarray(bands[pair[0]] * (bands[pair[1]].max() + 1) + bands[pair[1]])

        while candidates and len(self.pairs) < MOST_PAIRS:
            gains = [self._gain(cells(pair), self.residual) for pair in candidates]
            if max(gains) < LEAST_GAIN * self.variance(self.target):
                break
            pair = candidates.pop(int(np.argmax(gains)))
            cell = np.unique(cells(pair), return_inverse=True)[1]
            self.pairs[pair] = _Term(
                _indicators(cell, cell.max() + 1), np.eye(cell.max() + 1), self.weight, self.target.shape[1]
            )
            self.pairs[pair].refit(self.residual)
        if self.pairs:
            self._backfit(SWEEPS)

    def _gain(self, cell: np.ndarray, values: np.ndarray) -> float:
        """The variance of centred `values` that lies between the cells, less twice that of chance."""
        mass = np.bincount(cell, self.weight)
        sums = np.column_stack([group_sums(output * self.weight, cell, len(mass)) for output in values.T])
        between = (np.square(sums[mass > 0]).mean(axis=1) / mass[mass > 0]).sum() / mass.sum()
        whole = self.weight @ np.square(values).mean(axis=1) / mass.sum()
        cells, rows = (mass > 0).sum(), (self.weight > 0).sum()
        return float(between - 2 * cells * (whole - between) / (rows - cells)) if rows > 2 * cells else 0.0


def fit_additive(audit: Audit, columns: list[Coded], imitated: np.ndarray, weight: np.ndarray) -> Additive:
    # One thread, so that the last digits do not depend on the number of cores.
    with threadpool_limits(1):
        fits = {
            link: _Fit(audit, columns, link.apply(imitated), _unsaturated(link, imitated, weight))
            for link in possible_links(audit)
        }
        link = most_additive(
            {link: fit.variance(fit.residual) / (fit.variance(fit.target) or 1) for link, fit in fits.items()}
        )
        fit = fits[link]
        without_pairs = link.invert(fit.target - fit.residual)
        fit.add_pairs()
    names = [column.feature.name for column in columns]
    sizes = [(name, None, fit.variance(fit.main_effect(at)) ** 0.5) for at, name in enumerate(names)]
    pairs = [(names[a], names[b], fit.variance(term.values) ** 0.5) for (a, b), term in fit.pairs.items()]
    terms = pd.DataFrame([*sizes, *pairs], columns=["feature_1", "feature_2", "strength"])
    shapes = tidy.stacked(
        (_shape(audit, fit, at) for at in range(len(names))), "feature output value estimate"
    )
    ranked = terms.sort_values("strength", ascending=False, kind="stable", ignore_index=True)
    return Additive(link, link.invert(fit.target - fit.residual), without_pairs, shapes, ranked)


def _unsaturated(link: LinkScale, imitated: np.ndarray, weight: np.ndarray) -> np.ndarray:
    kept = weight * ~link.saturated(imitated)
    return np.asarray(kept if kept.sum() > 0.9 * weight.sum() else weight)


def _points(audit: Audit, column: Coded, knots: int) -> pd.Series:
    """A number's knots, or the levels that get a coefficient of their own."""
    if column.feature.is_numeric:
        return numeric_points(audit, column, spread(column.counts[: column.present], knots))
    return column.values.take(leading_levels(audit, column, MOST_LEVELS))


def _indicators(code: np.ndarray, codes: int) -> csr_array:
    return csr_array((np.ones(len(code)), code, np.arange(len(code) + 1)), shape=(len(code), codes))


def _basis(column: Coded, points: pd.Series) -> tuple[csr_array, np.ndarray]:
    """The basis and its penalty. The last coefficient is for a missing number, or for the other levels."""
    size = len(points) + 1
    if not column.feature.is_numeric:
        code = np.full(len(column.values), size - 1)
        code[points.index] = np.arange(size - 1)
        return _indicators(code[column.codes], size), np.eye(size)
    knots = points.to_numpy(dtype=float)
    place = np.interp(column.numbers, knots, np.arange(len(knots))) if len(knots) else 0 * column.numbers
    place = np.append(place, size - 1)[column.codes]
    below, above = (_indicators(end(place).astype(int), size) for end in (np.floor, np.ceil))
    steps = np.diff(np.eye(size)[:-1], axis=0)
    part = (place % 1)[:, None]
    return csr_array(below.multiply(1 - part) + above.multiply(part)), steps.T @ steps


def _line(column: Coded) -> np.ndarray:
    if not column.feature.is_numeric:
        return np.zeros(len(column.codes))
    return np.asarray(np.append(_standardised(column, column.numbers), 0)[column.codes])


def _standardised(column: Coded, numbers: np.ndarray) -> np.ndarray:
    return np.asarray((numbers - np.median(column.numbers)) / (np.ptp(column.numbers) or 1))


def _shape(audit: Audit, fit: _Fit, at: int) -> tidy.Columns:
    """A feature's shape at its points, less its mean over the rows."""
    column, points, heights = fit.columns[at], fit.points[at], fit.shapes[at].coefficients.copy()
    values = tidy.reported(column.feature, points)
    if column.feature.is_numeric:
        heights[:-1] += np.outer(_standardised(column, points.to_numpy(dtype=float)), fit.slopes[at])
        values = np.append(values, np.full(int(column.has_missing), None))
    centred = heights[: len(values)] - np.average(fit.main_effect(at), axis=0, weights=fit.weight)
    return tidy.by_output(
        audit.model.outputs, {"feature": column.feature.name, "value": values}, {"estimate": centred}
    )
