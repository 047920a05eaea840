"""Cut-offs on a score: the counts and rates at each, and who is accepted at a given acceptance rate."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from reportgen.results import Metric
from reportgen.stats.context import Context
from reportgen.stats.estimates import Estimate, Range
from reportgen.stats.scores import Scored

# The kinds of outcome.
NEGATIVE, POSITIVE, UNKNOWN = range(3)


def is_reversed(audit: Context) -> bool:
    """Whether the config's thresholds choose the positive class at or below them."""
    return audit.model.recorded and audit.config.model.positive_when == "low"


def converted(audit: Context, values: Any) -> np.ndarray:
    """Values in the terms of `model.threshold` as predictions, or predictions in those terms."""
    values, recording = np.asarray(values, dtype=float), audit.model.recording
    return recording.oriented(values) if recording and is_reversed(audit) else values


class Cuts:
    """The rows on each side of some thresholds, at or above which the positive class is chosen.

    The rows are summed once into cells, by outcome and by the band between two thresholds. Every figure is a
    ratio of sums of cells, and takes its variance from the cells' cross-products over the clusters. So a
    further threshold costs no further pass over the rows. A set of cells is a vector of ones and zeros.
    """

    def __init__(self, rows: Scored, thresholds: Any, costs: np.ndarray | None = None) -> None:
        """`costs` holds what it costs to decide each row wrongly."""
        self.rows, self.costs, self.thresholds = rows, costs, np.unique(thresholds)
        outcome = np.where(np.isnan(rows.target), UNKNOWN, rows.target == rows.model.positive)
        self.cell = 3 * self.thresholds.searchsorted(rows.predictions[:, 0], side="right") + outcome
        self.band, self.outcome = np.divmod(np.arange(3 * len(self.thresholds) + 3), 3)
        self.counts, self.weights, self.squares = map(self._sums, (None, rows.weight, rows.weight**2))
        self.positive, self.negative = self.outcome == POSITIVE, self.outcome == NEGATIVE
        self.known, self.everyone = self.outcome != UNKNOWN, self.band >= 0

    def chosen(self, threshold: float) -> np.ndarray:
        """The cells at or above one of the thresholds."""
        return np.asarray(self.band > self.thresholds.searchsorted(threshold))

    def count(self, cells: np.ndarray) -> int:
        return int(self.counts @ cells)

    def rate(self, hits: np.ndarray, among: np.ndarray) -> float:
        """The weighted share of `hits` among some cells; NaN where those are empty."""
        total = self.weights @ among
        return float(self.weights @ (hits & among) / total) if total else np.nan

    def share(self, hits: np.ndarray, among: np.ndarray) -> Estimate:
        """`rate`, with its sampling error."""
        value = self.rate(hits, among)
        return self._estimate(value, (hits - value) * among, among, "share")

    def mean_cost(self, wrong: np.ndarray) -> Estimate:
        """The cost of deciding these cells wrongly, for each row with an outcome."""
        wrong = wrong & self.known
        value = self._cost_sums @ wrong / (self.weights @ self.known)
        return self._estimate(value, np.r_[-value * self.known, wrong], self.known, "positive")

    def net_share(self, gained: np.ndarray, lost: np.ndarray, exchange: float) -> Metric:
        """One share of the rows with an outcome, minus `exchange` times another.

        The interval is recovered from those of the two shares and their correlation (Zou and Donner's MOVER),
        so that it also holds where one of them has few rows or none.
        """
        first, second = (self.share(cells, self.known) for cells in (gained, lost))
        own, other = ((cells - self.rate(cells, self.known)) * self.known for cells in (gained, lost))
        spread = np.sqrt(max(self._product(own, own) * self._product(other, other), 0))
        correlation = np.clip(self._product(own, other) / spread, -1, 1) if spread else 0.0
        up = np.abs(np.subtract(first.limits(), first.value))
        down = exchange * np.abs(np.subtract(second.limits(), second.value))[::-1]
        below, above = np.sqrt(np.maximum(up**2 + down**2 - 2 * correlation * up * down, 0))
        value = first.value - exchange * second.value
        return Metric(value, value - below, value + above)

    def _sums(self, values: np.ndarray | None) -> np.ndarray:
        return np.bincount(self.cell, values, len(self.band))

    @cached_property
    def _cost_sums(self) -> np.ndarray:
        assert self.costs is not None
        return self._sums(self.rows.weight * self.costs)

    @cached_property
    def _products(self) -> np.ndarray:
        """Over the clusters, the sums of products of the cells' weights and, after those, of their costs."""
        rows, size = self.rows, len(self.band)
        unit = np.arange(len(rows)) if rows.cluster is None else pd.factorize(rows.cluster)[0]
        layers = [rows.weight] if self.costs is None else [rows.weight, rows.weight * self.costs]
        columns = np.concatenate([self.cell + size * at for at in range(len(layers))])
        shape = (int(unit.max(initial=0)) + 1, size * len(layers))
        sums = csr_array((np.concatenate(layers), (np.tile(unit, len(layers)), columns)), shape=shape)
        return np.asarray((sums.T @ sums).toarray())

    def _product(self, first: np.ndarray, second: np.ndarray) -> float:
        return float(first @ self._products[: len(first), : len(second)] @ second)

    def _estimate(self, value: float, deviations: np.ndarray, among: np.ndarray, range: Range) -> Estimate:
        """What `estimates.mean` would give from the rows, with their influences gathered into one."""
        if not (total := self.weights @ among):
            return Estimate(np.nan, np.zeros(1), range, 0)
        error = np.sqrt(max(self._product(deviations, deviations), 0)) / total
        kish = total**2 / (self.squares @ among)
        excess = 1 - kish / self.count(among)
        cluster = None if self.rows.cluster is None and range == "share" else np.zeros(1, dtype=int)
        units = total**2 / self._product(among, among)
        return Estimate(value, np.array([error]), range, units, cluster, excess / kish**2 * (excess > 1e-9))


def accept_safest(risk: np.ndarray, other: np.ndarray, weight: np.ndarray, share: float) -> np.ndarray:
    """Which rows are accepted: those of lowest `risk`, up to `share` of the weight.

    `other` is the risk by the model that this one is compared with. It breaks ties, so that a tie alone
    changes no decision. Rows that both models tie on are taken in a fixed random order, since the order of
    a file may follow the outcome or a group.
    """
    order = np.lexsort((np.random.default_rng(0).permutation(len(risk)), other, risk))
    accepted = np.empty(len(risk), dtype=bool)
    accepted[order] = weight[order].cumsum() - weight[order] / 2 < share * weight.sum()
    return accepted
