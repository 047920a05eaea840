"""Interventional Shapley values, by original feature.

The worth v(S) of a coalition S, for a row x, is the weighted mean over the background rows b of the
prediction for x's values on S and b's elsewhere. Among p players (Shapley 1953; Lundberg and Lee 2017):

    φ_j = Σ over S without j of  |S|!·(p − |S| − 1)!/p! · (v(S ∪ {j}) − v(S))

which is also j's mean gain over all the orders in which the players could join. Every way of computing it
here adds up to f(x) − v(∅) exactly.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from reportgen.data.dataset import Dataset
from reportgen.engine import Block, Request
from reportgen.methods.audit import Audit

REQUESTS_AT_ONCE = 256
# A tree's values that miss the prediction by more than this share of its size are not used.
ADDITIVITY = 1e-4
ROUNDING = 1e-14

# Each player's name, and the columns that it stands for.
Players = dict[str, list[str]]


@dataclass(frozen=True)
class Attribution:
    way: Literal["trees", "enumeration", "sampling"]
    players: list[str]
    # Both (rows, players, outputs). `margin` is the 95% interval's half-width, for the sampling of orders.
    values: np.ndarray
    margin: np.ndarray


def base_value(audit: Audit, background: Dataset) -> np.ndarray:
    """v(∅), for each output."""
    return np.average(audit.on_scale(audit.predictions(background)), axis=0, weights=background.weight)


def from_trees(audit: Audit, rows: Dataset, background: Dataset) -> Attribution | None:
    values = audit.engine.tree_shapley(
        rows.frame, background.frame, background.weight, log_odds=audit.scale == "log_odds"
    )
    if values is None:
        return None
    # Trees know nothing of the floor under a probability, so their log-odds may run past the report's.
    predictions = audit.on_scale(audit.predictions(rows))
    missed = np.abs(values.sum(axis=1) + base_value(audit, background) - predictions).max()
    if missed > ADDITIVITY * np.abs(predictions).max():
        return None
    return Attribution("trees", list(rows.features), values, np.zeros_like(values))


def enumerated(audit: Audit, rows: Dataset, background: Dataset, players: Players) -> Attribution:
    """The formula itself, over all 2^p coalitions."""
    count = len(players)
    coalitions = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)
    worth = _worth(audit, rows, background, players, coalitions)
    share_by_size = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)])
    values = np.empty((len(rows), count, worth.shape[-1]))
    for player, present in enumerate(coalitions.T):
        shares = share_by_size[coalitions[~present].sum(axis=1)]
        values[:, player] = np.tensordot(shares, _gain(worth[present], worth[~present]), axes=1)
    return Attribution("enumeration", list(players), values, np.zeros_like(values))


def sampled(
    audit: Audit, rows: Dataset, background: Dataset, players: Players, orderings: int
) -> Attribution:
    """Mean gains along random orders, each paired with its reverse (Mitchell and others 2022).

    An order and its reverse are exact for any model whose features interact only in pairs. Values are
    linear in the background, so it is dealt into strata that each get orders of their own: many orders
    for the price of two. The spread between a stratum's orders gives the error.
    """
    rng = audit.rng("shapley")
    strata = min(len(background), orderings // 2)
    repeats = orderings // strata
    stratum_of = rng.permutation(len(background)) % strata
    values = np.zeros((len(rows), len(players), len(audit.model.outputs)))
    variance, squares = np.zeros_like(values), np.zeros_like(values)
    for stratum in range(strata):
        part = background.take(np.flatnonzero(stratum_of == stratum))
        places = rng.permuted(np.tile(np.arange(len(players)), (repeats, 1)), axis=1)
        gains = _gains_in_order(
            audit, rows, part, players, np.concatenate([places, len(players) - 1 - places])
        )
        paired = (gains[:repeats] + gains[repeats:]) / 2
        share = part.weight.sum() / background.weight.sum()
        values += share * paired.mean(axis=0)
        own_variance = share**2 * paired.var(axis=0, ddof=1) / repeats
        variance += own_variance
        squares += own_variance**2
    # Satterthwaite's degrees of freedom, since a few strata often hold most of the variance.
    freedom = (repeats - 1) * np.divide(variance**2, squares, out=np.ones_like(values), where=squares > 0)
    margin = stdtrit(freedom, 0.975) * np.sqrt(variance)
    return Attribution("sampling", list(players), values, margin)


def _gains_in_order(
    audit: Audit, rows: Dataset, background: Dataset, players: Players, places: np.ndarray
) -> np.ndarray:
    """What each player adds on joining at its place in each order: (orders, rows, players, outputs)."""
    orders, count = places.shape
    coalitions = places[:, None, :] < np.arange(count + 1)[:, None]
    worth = _worth(audit, rows, background, players, coalitions.reshape(-1, count))
    worth = worth.reshape(orders, count + 1, *worth.shape[1:])
    steps = _gain(worth[:, 1:], worth[:, :-1])
    return np.take_along_axis(steps, places[..., None, None], axis=1).swapaxes(1, 2)


def _worth(
    audit: Audit, rows: Dataset, background: Dataset, players: Players, coalitions: np.ndarray
) -> np.ndarray:
    """v(S) for each row of the mask (coalitions, players): (coalitions, rows, outputs).

    The same mixed rows arise from putting the background's values into the rows, or the rows' into the
    background. A request costs more the more columns it replaces, so each takes the shorter way.
    """
    share = background.weight / background.weight.sum()
    order = [name for names in players.values() for name in names]
    present = coalitions.repeat([len(names) for names in players.values()], axis=1)
    mostly_own = present.mean(axis=1) > 0.5
    worth = np.zeros((len(coalitions), len(rows), len(audit.model.outputs)))
    for at, block in _ask(audit, rows, background.frame[order], ~present, mostly_own):
        worth[at, block.rows] = np.tensordot(block.predictions, share, axes=(1, 0))
    for at, block in _ask(audit, background, rows.frame[order], present, ~mostly_own):
        worth[at] += np.tensordot(share[block.rows], block.predictions, axes=1)
    return worth


def _ask(
    audit: Audit, data: Dataset, donors: pd.DataFrame, replaced: np.ndarray, wanted: np.ndarray
) -> Iterator[tuple[int, Block]]:
    """For each wanted row of the mask `replaced`, every row of `data` with every donor's values there."""
    positions = np.flatnonzero(wanted)
    for start in range(0, len(positions), REQUESTS_AT_ONCE):
        batch = positions[start : start + REQUESTS_AT_ONCE]
        for block in audit.ask(data, [Request(donors.loc[:, replaced[at]]) for at in batch]):
            yield batch[block.request], block


def _gain(after: np.ndarray, before: np.ndarray) -> np.ndarray:
    """The difference without the rounding of sums, so that an ignored feature gets exactly 0."""
    size = max(np.abs(after).max(), np.abs(before).max())
    return np.where(np.abs(after - before) > ROUNDING * size, after - before, 0.0)
