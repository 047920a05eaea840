"""Shuffling sets of features, and the loss that each shuffle adds."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from typing import Self

import numpy as np
import pandas as pd

from reportgen.methods.importance.losses import loss_terms
from reportgen.plugin import Audit, Dataset, Metric, Request
from reportgen.stats.clusters import cluster_sums
from reportgen.stats.estimates import mean
from reportgen.stats.intervals import effective_rows, margin
from reportgen.stats.tolerances import ROUNDING

Members = tuple[str, ...]


def donors(weight: np.ndarray, repeats: int, rng: np.random.Generator) -> np.ndarray:
    """(rows, repeats): the row whose value each row takes.

    With equal weights each repeat is a permutation. Otherwise rows give their values in proportion to
    their weights (systematic resampling), as they would if they were repeated.
    """
    reached = weight.cumsum() / weight.sum() * len(weight)
    picks = np.empty((len(weight), repeats), dtype=np.int32)
    for repeat in range(repeats):
        drawn = np.searchsorted(reached, np.arange(len(weight)) + rng.uniform(1e-6, 1 - 1e-6))
        picks[:, repeat] = rng.permutation(np.minimum(drawn, len(weight) - 1))
    return picks


class Shuffles:
    """The loss before and after shuffling each set of features, with intervals over the rows.

    A row counts twice in the added loss: it takes others' values, and gives its own. Its influence is the
    sum of both parts, as for any U-statistic (Hoeffding 1948). That also counts the shuffles' own noise
    twice, so the surplus is taken off the variance.
    """

    def __init__(self, audit: Audit, data: Dataset, loss: str, repeats: int, sets: Sequence[Members]) -> None:
        self.audit, self.data, self.loss = audit, data, loss
        self.share = data.weight / data.weight.sum()
        self.repeats = repeats
        # The unshuffled rows go the same way as the shuffled ones, so that the engine's rounding cancels.
        unaltered = self._terms([Request(pd.DataFrame(index=[0]))])
        self.before = np.concatenate([terms[:, 0] for _, _, terms in unaltered])
        self.original = mean(self.before, data.weight, "positive", data.cluster)
        self._shuffle(dict.fromkeys(sets, donors(data.weight, repeats, audit.rng("importance"))))

    def with_donors(self, picks: Mapping[Members, np.ndarray], repeats: int) -> Self:
        """The same rows and loss, where each set of features has donors (rows, repeats) of its own."""
        other = copy(self)
        other.repeats = repeats
        other._shuffle(picks)
        return other

    def original_loss(self) -> Metric:
        loss = self.original.metric()
        if self.loss != "rmse":
            return loss
        return Metric(
            *(None if x is None else np.sqrt(max(x, 0)) for x in (loss.value, loss.lower, loss.upper))
        )

    def difference(self, members: Members) -> Metric:
        return self._metric(*self._difference(members))

    def ratio(self, members: Members) -> Metric:
        before = self.original.value
        if before <= 0:
            return Metric(None)
        value, influence, noise = self._difference(members)
        power = 0.5 if self.loss == "rmse" else 1
        scale = before**power
        relative = self.original.influence * power / before
        return self._metric(1 + value / scale, (influence - value * relative) / scale, noise / scale**2)

    def shares(self, names: Sequence[str]) -> dict[str, Metric]:
        """Each feature's part of the loss that the features add one by one; one that adds none has 0."""
        helpful = [name for name in names if self.added[self.position[name,]].mean() > 0]
        total, total_influence = 0.0, np.zeros(len(self.data))
        for name in helpful:
            value, influence, _ = self._difference((name,))
            total, total_influence = total + value, total_influence + influence
        shares = {}
        for name in names if total > 0 else ():
            value, influence, _ = self._difference((name,))
            share = max(value, 0) / total
            metric = self._metric(share, (influence - share * total_influence) / total, 0)
            bounds = (None if x is None else min(max(x, 0), 1) for x in (metric.lower, metric.upper))
            shares[name] = Metric(share, *bounds)
        return shares

    def _difference(self, members: Members) -> tuple[float, np.ndarray, float]:
        """The mean added loss, each row's influence on it, and the variance that is counted twice."""
        at, before = self.position[members], self.original.value
        if np.abs(self.added[at]).max() <= ROUNDING * before:
            return 0.0, np.zeros(len(self.data)), 0.0
        if self.loss != "rmse":
            return float(self.added[at].mean()), self.influence[at], self.noise[at]
        after = np.sqrt(np.maximum(before + self.added[at], 0)).mean()
        own = self.original.influence
        influence = (self.influence[at] + own) / (2 * after) - own / (2 * np.sqrt(before) or 1)
        return float(after - np.sqrt(before)), influence, self.noise[at] / (2 * after) ** 2

    def _metric(self, value: float, influence: np.ndarray, counted_twice: float) -> Metric:
        variance = float(np.square(cluster_sums(influence, self.data.cluster)).sum())
        rows = effective_rows(self.data.weight, self.data.cluster)
        half_width = margin(max(variance - counted_twice, variance / 2), rows)
        return Metric(value, value - float(half_width), value + float(half_width))

    def _shuffle(self, donors_of: Mapping[Members, np.ndarray]) -> None:
        repeats, picks = self.repeats, list(donors_of.values())
        self.position = {members: at for at, members in enumerate(donors_of)}
        self.added = np.zeros((len(picks), repeats))
        self.influence = np.zeros((len(picks), len(self.data)))
        self.noise, cross = np.zeros(len(picks)), np.zeros(len(picks))
        requests = [Request(self.data.frame[list(members)], rows) for members, rows in donors_of.items()]
        for at, rows, terms in self._terms(requests):
            parts = (terms - self.before[rows, None]) * (self.share[rows, None] / repeats)
            taken = np.einsum("rk->r", parts)
            self.added[at] += np.einsum("rk->k", parts) * repeats
            self.influence[at, rows] += taken
            np.add.at(self.influence[at], picks[at][rows].ravel(), parts.ravel())
            self.noise[at] += np.einsum("rk,rk->", parts, parts)
            cross[at] += np.einsum("r,r->", taken, self.share[rows]) / repeats
        # Both sums are centred only now that their means are known.
        for at, centre in enumerate(self.added.mean(axis=1)):
            if at == 0 or picks[at] is not picks[at - 1]:
                given = np.bincount(picks[at].ravel(), self.share.repeat(repeats), len(self.data)) / repeats
            self.influence[at] -= centre * (self.share + given)
            self.noise[at] += centre**2 * np.square(self.share).sum() / repeats - 2 * centre * cross[at]

    def _terms(self, requests: Sequence[Request]) -> Iterator[tuple[int, slice, np.ndarray]]:
        """Losses are measured on the model's own scale, whichever scale the curves use."""
        engine, frame = self.audit.engine, self.data.frame
        if self.loss == "one_minus_auc":
            parts = ((at, slice(None), whole) for at, whole in enumerate(engine.answers(frame, requests)))
        else:
            parts = ((block.request, block.rows, block.predictions) for block in engine.ask(frame, requests))
        for request, rows, predictions in parts:
            yield request, rows, loss_terms(self.loss, self.audit.model, self.data, rows, predictions)
