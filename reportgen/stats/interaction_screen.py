"""A cheap screen for the features that matter and the pairs that `pairs: auto` stands for.

Rows are matched in couples (a, b) that swap the values of one feature, or of two. With a|S for row a
holding b's values of the features S:

    change      d_j(a) = f(a|j) − f(a)
    j with any  E[(d_j(a) + d_j(b))²] / 4
    j with k    E[D(a)·D(b)] / 4,  where D(a) = f(a|jk) − f(a|j) − f(a|k) + f(a)

The last two are pick-freeze estimates of Sobol's interaction variances. For independent features they
equal the numerators of H², at a cost that grows with the rows and not with their square. They are not
normalised, so two features that hardly matter cannot rank high. Pairs are judged on the link's scale.
"""

import math
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.engine import Request
from reportgen.stats.context import Context
from reportgen.stats.intervals import mean_and_margin
from reportgen.stats.link_scale import LinkScale, most_additive, possible_links

MOST_SWAPS = 1000
FEWEST_SWAPS = 200
PREDICTION_BUDGET = 150_000
MOST_ROUNDS = 8
CANDIDATES = 10
# An interaction smaller than this share of the predictions' standard deviation is not worth a figure.
NEGLIGIBLE = 0.01


@dataclass(frozen=True)
class _Swaps:
    rows: Dataset
    # (rows, rounds): each row's partner, whose partner it is in turn.
    partner: np.ndarray
    # (rows, 1, outputs)
    unaltered: np.ndarray

    def predictions(self, audit: Context, swapped: list[list[str]]) -> np.ndarray:
        """f(a|S) for each set of features S: (sets, rows, rounds, outputs)."""
        predictions = np.empty((len(swapped), *self.partner.shape, self.unaltered.shape[-1]))
        requests = [Request(self.rows.frame[names], self.partner) for names in swapped]
        for block in audit.ask(self.rows, requests):
            predictions[block.request, block.rows] = block.predictions
        return predictions

    def change(self, predictions: np.ndarray, link: LinkScale) -> np.ndarray:
        """f(a|S) − f(a) on a link's scale; NaN where either is saturated."""
        lost = link.saturated(predictions) | link.saturated(self.unaltered)
        return np.where(lost[..., None], np.nan, link.apply(predictions) - link.apply(self.unaltered))

    def variance(self, link: LinkScale) -> float:
        """That of the predictions."""
        return self.mean(self.change(self.of_partner(self.unaltered), link) ** 2 / 2)[0]

    def with_any(self, change: np.ndarray) -> float:
        return self.mean((change + self.of_partner(change)) ** 2 / 4)[0]

    def of_partner(self, values: np.ndarray) -> np.ndarray:
        return np.take_along_axis(values, self.partner[..., None], axis=0)

    def mean(self, values: np.ndarray) -> tuple[float, float]:
        """The mean over couples of (rows, rounds, outputs) values, with its margin."""
        weight = self.rows.weight[:, None] * self.rows.weight[self.partner]
        once = np.arange(len(self.rows))[:, None] < self.partner
        once &= ~np.isnan(values).any(axis=-1)
        if not once.any():
            return 0.0, 0.0
        mean, margin = mean_and_margin(values.mean(axis=-1)[once], weight[once])
        return float(mean), float(margin)


def chosen_pairs(
    audit: Context, pairs: list[tuple[str, str]] | str, features: list[str], most: int = 3, *, shared: int = 2
) -> list[tuple[str, str]]:
    """The pairs that are named; for "auto", the strongest that have `shared` of their two in `features`."""
    if not isinstance(pairs, str):
        return list(dict.fromkeys(pairs))
    ranked = audit.shared("strongest_pairs", lambda: _rank_pairs(audit)) if len(features) >= shared else []
    return [pair for pair in ranked if len(set(pair) & set(features)) >= shared][:most]


def interaction_link(audit: Context) -> LinkScale:
    """The scale on which interactions are measured: the model's link, or else the most additive."""
    links = possible_links(audit)
    if len(links) == 1 or len(audit.sample(2)) < 2:
        return links[0]
    swaps, single = _single_swaps(audit)
    joint = {
        link: sum(swaps.with_any(swaps.change(each, link)) for each in single.values()) for link in links
    }
    return most_additive({link: joint[link] / (swaps.variance(link) or 1) for link in links})


def features_by_effect(audit: Context) -> list[str]:
    """The features, first those whose swapping moves predictions most."""
    if len(audit.sample(2)) < 2:
        return list(audit.data.features)
    swaps, single = _single_swaps(audit)
    return sorted(single, key=lambda name: -swaps.mean((single[name] - swaps.unaltered) ** 2)[0])


def _single_swaps(audit: Context) -> tuple[_Swaps, dict[str, np.ndarray]]:
    def swap_each() -> tuple[_Swaps, dict[str, np.ndarray]]:
        names = list(audit.data.features)
        wanted = audit.scaled(min(max(PREDICTION_BUDGET // len(names), FEWEST_SWAPS), MOST_SWAPS))
        rows = audit.sample(wanted)
        partner = _couples(len(rows), min(math.ceil(wanted / len(rows)), MOST_ROUNDS), audit.rng("pairs"))
        # Asked in the same way as the swaps, so that an ignored feature changes exactly nothing.
        unaltered = [block.predictions for block in audit.ask(rows, [Request(pd.DataFrame(index=[0]))])]
        swaps = _Swaps(rows, partner, np.concatenate(unaltered))
        return swaps, dict(zip(names, swaps.predictions(audit, [[name] for name in names]), strict=True))

    return audit.shared("single_swaps", swap_each)


def _couples(rows: int, rounds: int, rng: np.random.Generator) -> np.ndarray:
    partner = np.empty((rows, rounds), dtype=np.intp)
    for column in partner.T:
        shuffled = rng.permutation(rows)
        column[shuffled] = shuffled[::-1]
    return partner


def _rank_pairs(audit: Context) -> list[tuple[str, str]]:
    """The pairs that really interact, strongest first, each in the order of the data's columns."""
    if len(audit.data.explained) < 2 or len(audit.sample(2)) < 2:
        return []
    swaps, predictions = _single_swaps(audit)
    link = interaction_link(audit)
    single = {name: swaps.change(swapped, link) for name, swapped in predictions.items()}
    floor = NEGLIGIBLE**2 * swaps.variance(link)

    with_any = {name: swaps.with_any(single[name]) for name in audit.data.explained}
    leading = sorted(with_any, key=lambda name: -with_any[name])[:CANDIDATES]
    pairs = list(combinations([name for name in single if name in leading and with_any[name] > floor], 2))

    strength = {}
    for pair, both in zip(pairs, swaps.predictions(audit, [list(pair) for pair in pairs]), strict=True):
        joint = swaps.change(both, link) - single[pair[0]] - single[pair[1]]
        variance, margin = swaps.mean(joint * swaps.of_partner(joint) / 4)
        if variance > floor and variance > margin:
            strength[pair] = variance
    return sorted(strength, key=lambda pair: -strength[pair])
