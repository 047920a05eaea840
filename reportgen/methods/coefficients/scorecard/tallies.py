"""Counts, rates, weights of evidence and the information value, for one set of bins on one sample."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from reportgen.plugin import Dataset, Metric, Model
from reportgen.stats.clusters import cluster_sums, clusters_at
from reportgen.stats.divergence import divergence_limits
from reportgen.stats.experience import Experience
from reportgen.stats.intervals import design_effect, effective_rows, margin


@dataclass(frozen=True, eq=False)
class Sample:
    """The audited rows or the reference. Those without an outcome count towards shares, but not rates."""

    data: Dataset
    is_binary: bool
    # Of the labelled rows. It expects 1 for each unit of exposure, so its ratios are rates or means.
    outcomes: Experience

    @classmethod
    def of(cls, model: Model, data: Dataset) -> Self:
        rows, is_binary = data.labelled, model.task == "binary"
        target = np.empty(0) if data.target is None else data.target[rows]
        outcomes = Experience(
            1.0 * (target == model.positive) if is_binary else target,
            np.ones(len(rows)) if data.exposure is None else data.exposure[rows],
            data.weight[rows],
            clusters_at(data.cluster, rows),
            events=is_binary,
        )
        return cls(data, is_binary, outcomes)

    @cached_property
    def volume(self) -> np.ndarray:
        return self.data.weight if self.data.exposure is None else self.data.weight * self.data.exposure


@dataclass(frozen=True, eq=False)
class Tally:
    """Sums for each bin. Those that a model stores come with no `sample`, and so with no intervals."""

    is_binary: bool
    # Plain numbers of rows.
    count: np.ndarray
    labelled: np.ndarray
    events: np.ndarray
    # Weighted: the exposure of all rows and of the labelled ones, and the sum of the outcomes.
    volume: np.ndarray
    observed: np.ndarray
    actual: np.ndarray
    # With the bin of each labelled row.
    sample: tuple[Sample, np.ndarray] | None = None

    @classmethod
    def of(cls, sample: Sample, codes: np.ndarray, bins: int) -> Self:
        own, outcomes = codes[sample.data.labelled], sample.outcomes
        return cls(
            sample.is_binary,
            np.bincount(codes[sample.data.weight > 0], minlength=bins),
            np.bincount(own, minlength=bins),
            np.bincount(own, outcomes.actual, bins),
            np.bincount(codes, sample.volume, bins),
            np.bincount(own, outcomes.weight * outcomes.expected, bins),
            np.bincount(own, outcomes.weight * outcomes.actual, bins),
            (sample, own),
        )

    @classmethod
    def stored(cls, is_binary: bool, count: np.ndarray, actual: np.ndarray) -> Self:
        return cls(is_binary, count, count, actual, count, count, actual)

    @property
    def shares(self) -> np.ndarray:
        return np.asarray(self.volume / self.volume.sum())

    @cached_property
    def rates(self) -> list[Metric]:
        """Each bin's event rate, or its mean outcome."""
        values = self.actual / np.where(self.observed > 0, self.observed, np.nan)
        if self.sample is None or not self.labelled.any():
            return [Metric(value) for value in values]
        sample, codes = self.sample
        groups = sample.outcomes.by(codes, len(values))
        if sample.outcomes.actual.min() >= 0:
            return [group.metric() for group in groups]
        # The limits for counts and amounts do not suit an outcome that can be negative.
        halves = (margin(group.variance * (1 - 1 / max(group.rows, 1)), group.rows) for group in groups)
        return [
            Metric(value, value - half / size, value + half / size) if size > 0 else Metric(None)
            for value, half, size in zip(values, halves, self.observed, strict=True)
        ]

    @cached_property
    def woe(self) -> np.ndarray:
        """ln(share of non-events / share of events), and NaN where either is 0."""
        woe = np.full(len(self.count), np.nan)
        has_both = (self.events > 0) & (self.events < self.labelled)
        if self.is_binary and has_both.any():
            non_events, events = self._class_shares
            woe[has_both] = np.log(non_events[has_both] / events[has_both])
        return woe

    @property
    def left_out(self) -> float | None:
        """The share of the labelled rows that lie in bins with no weight of evidence."""
        if not self.is_binary or not self.labelled.any():
            return None
        return float(self.observed[np.isnan(self.woe)].sum() / self.observed.sum())

    @cached_property
    def information_value(self) -> Metric:
        """The sum, over the bins with a weight of evidence, of that times the difference in shares."""
        if not (defined := ~np.isnan(self.woe)).any():
            return Metric(None)
        shares, woe = self._class_shares, np.nan_to_num(self.woe)
        value = float((shares[0] - shares[1]) @ woe)
        if self.sample is None:
            return Metric(value)
        outcomes, codes = self.sample[0].outcomes, self.sample[1]
        # The derivatives by each bin's share of the non-events, and of the events.
        slopes = (woe + 1 - np.exp(-woe), 1 - woe - np.exp(woe))
        influence, inverse_rows = np.zeros(len(codes)), 0.0
        for outcome, (slope, share) in enumerate(zip(slopes, shares, strict=True)):
            weight = outcomes.weight * (outcomes.actual == outcome)
            influence += weight / weight.sum() * (slope[codes] - slope @ share)
            inverse_rows += 1 / effective_rows(weight)
        variance = float((cluster_sums(influence, outcomes.cluster) ** 2).sum())
        rows = 1 / inverse_rows / design_effect(influence, outcomes.cluster)
        return Metric(value, *divergence_limits(value, variance, int(defined.sum()) - 1, rows))

    @property
    def _class_shares(self) -> tuple[np.ndarray, np.ndarray]:
        non_events = self.observed - self.actual
        return non_events / non_events.sum(), self.actual / self.actual.sum()

    def cells(self, position: int, fewest: int, prefix: str = "") -> dict[str, Any]:
        """A bin's figures. Those that describe some rows, but under `fewest`, are left out."""
        cells: dict[str, Any] = {}
        if not 0 < self.count[position] < fewest:
            cells |= {"count": int(self.count[position]), "share": self.shares[position]}
        if not 0 < self.labelled[position] < fewest:
            cells["labelled"] = int(self.labelled[position])
            cells["event_rate" if self.is_binary else "mean_outcome"] = self.rates[position]
            if self.is_binary and self.labelled.any():
                cells |= {"events": round(self.events[position]), "woe": self.woe[position]}
        return {prefix + name: value for name, value in cells.items()}
