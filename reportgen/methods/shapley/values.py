"""Interventional Shapley values, by original feature.

The worth v(S) of a coalition S, for a row x, is the weighted mean over the background rows b of the
prediction for x's values on S and b's elsewhere. Among p players (Shapley 1953; Lundberg and Lee 2017):

    φ_j = Σ over S without j of  |S|!·(p − |S| − 1)!/p! · (v(S ∪ {j}) − v(S))

which is also j's mean gain over all the orders in which the players could join. Every way of computing it
here adds up to f(x) − v(∅) exactly.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import expit, stdtrit

from reportgen.plugin import Audit, Dataset, Request

REQUESTS_AT_ONCE = 256
# The most contributions held at once.
CELLS = 2_000_000
# A tree's values that miss the prediction by more than this share of its size are not used.
ADDITIVITY = 1e-4
ROUNDING = 1e-14
SINGLE_ROUNDING = 2e-7

# Each player's name, and the columns that it stands for.
Players = dict[str, list[str]]


@dataclass(frozen=True)
class Attribution:
    algorithm: Literal["trees", "additive", "enumeration", "sampling"]
    players: list[str]
    # Both (rows, players, outputs). `margin` is the 95% interval's half-width, for the sampling of orders.
    values: np.ndarray
    margin: np.ndarray
    # Whether the outputs are a multi-class model's raw margins, of which only differences mean anything.
    of_margins: bool = False


def base_value(audit: Audit, background: Dataset) -> np.ndarray:
    """v(∅), for each output."""
    return np.average(audit.on_scale(audit.predictions(background)), axis=0, weights=background.weight)


def single_players(audit: Audit) -> Players:
    """Each input for itself. The exposure and the offset are no features: they keep the row's own value."""
    held = (audit.config.data.exposure, audit.model.offset)
    return {name: [name] for name in audit.data.features if name not in held}


def _of_trees(audit: Audit, rows: Dataset, background: Dataset, log_odds: bool) -> Attribution | None:
    values = audit.engine.tree_shapley(rows.frame, background.frame, background.weight, log_odds=log_odds)
    players = single_players(audit)
    playing = np.array([name in players for name in rows.features])
    if values is None or values[:, ~playing].any():
        return None
    values = values[:, playing]
    return Attribution(
        "trees", list(players), values, np.zeros_like(values), log_odds and values.shape[2] > 1
    )


def from_trees(audit: Audit, rows: Dataset, background: Dataset) -> Attribution | None:
    """On the explanations' scale."""
    log_odds = audit.scale == "log_odds"
    found = (
        None if log_odds and audit.model.task != "binary" else _of_trees(audit, rows, background, log_odds)
    )
    if found is None:
        return None
    # Trees know nothing of the floor under a probability, so their log-odds may run past the report's.
    predictions = audit.on_scale(audit.predictions(rows))
    missed = np.abs(found.values.sum(axis=1) + base_value(audit, background) - predictions).max()
    return found if missed <= ADDITIVITY * np.abs(predictions).max() else None


def in_log_odds(audit: Audit) -> Audit:
    """The same audit, with explanations on the scale of log-odds."""
    model = audit.config.model.model_copy(update={"scale": "log_odds"})
    return replace(audit, config=audit.config.model_copy(update={"model": model}))


def on_log_odds(audit: Audit, rows: Dataset, background: Dataset) -> Attribution | None:
    """Exact values for a classifier that adds up its trees, or a term for each feature, in log-odds."""
    if not audit.model.gives_probabilities or audit.model.link == "identity":
        return None
    found = _of_trees(audit, rows, background, log_odds=True)
    return found or (additive(in_log_odds(audit), rows, background) if audit.model.task == "binary" else None)


def additive(audit: Audit, rows: Dataset, background: Dataset) -> Attribution | None:
    """Without interactions, a feature's value is its own term less that term's mean over the background.

    For a model with one output, on the audit's scale. None unless the terms add up in every row of both.
    """
    if (usual := mean_terms(audit, background)) is None or (own := _terms(audit, rows)) is None:
        return None
    players = single_players(audit)
    values = _gain(own, usual)[:, [name in players for name in audit.data.features]]
    return Attribution("additive", list(players), values, np.zeros_like(values))


def mean_terms(audit: Audit, data: Dataset) -> np.ndarray | None:
    """(inputs, 1): each input's mean term in these rows. None if the model is not additive there."""

    def compute() -> np.ndarray | None:
        total = np.zeros((len(audit.data.features), 1))
        for positions in np.array_split(np.arange(len(data)), math.ceil(len(data) * len(total) / CELLS)):
            if (terms := _terms(audit, data.take(positions))) is None:
                return None
            total += np.tensordot(data.weight[positions], terms, axes=1)
        return np.asarray(total / data.weight.sum())

    return audit.shared(("mean terms", audit.scale, data), compute)


def _terms(audit: Audit, data: Dataset) -> np.ndarray | None:
    """(rows, inputs, 1): what each of a row's values adds when it alone is put into one central row.

    None unless these terms add up to the prediction of every row.
    """
    inputs, every = list(audit.data.features), audit.on_scale(audit.predictions())[:, 0]
    central = np.abs(every - (0 if audit.scale == "log_odds" else np.median(every))).argmin(keepdims=True)
    terms = np.empty((len(data), len(inputs), 1))
    distinct = [audit.distinct_values(data.frame[name]) for name in inputs]
    requests = [
        Request(data.frame[[name]].take(first)) for name, (_, first) in zip(inputs, distinct, strict=True)
    ]
    for block in audit.ask(audit.data.take(central), requests):
        terms[:, block.request] = block.predictions[0, distinct[block.request][0]] - every[central]
    summed, own = every[central] + terms.sum(axis=1), audit.predictions(data)
    if audit.scale == "log_odds":
        adds_up = np.abs(expit(summed) - own) <= ADDITIVITY * np.minimum(own, 1 - own) + SINGLE_ROUNDING
    else:
        adds_up = np.abs(summed - own) <= ADDITIVITY * every.std() + SINGLE_ROUNDING * np.abs(own)
    return terms if adds_up.all() else None


def enumerated(audit: Audit, rows: Dataset, background: Dataset, players: Players) -> Attribution:
    """The formula itself, over all 2^p coalitions."""
    count = len(players)
    coalitions = (np.arange(2**count)[:, None] >> np.arange(count) & 1).astype(bool)
    (worth,) = _worth(audit, rows, [background], players, coalitions[None])
    share_by_size = np.array([1 / (count * math.comb(count - 1, size)) for size in range(count)])
    values = np.empty((len(rows), count, worth.shape[-1]))
    for player, present in enumerate(coalitions.T):
        shares = share_by_size[coalitions[~present].sum(axis=1)]
        values[:, player] = np.tensordot(shares, _gain(worth[present], worth[~present]), axes=1)
    return Attribution("enumeration", list(players), values, np.zeros_like(values))


def sampled(
    audit: Audit,
    rows: Dataset,
    background: Dataset,
    players: Players,
    orderings: int,
    rng: np.random.Generator,
) -> Attribution:
    """Mean gains along random orders, each paired with its reverse (Mitchell and others 2022).

    An order and its reverse are exact for any model whose features interact only in pairs. Values are
    linear in the background, so it is dealt into strata that each get orders of their own: many orders
    for the price of two. The spread between a stratum's orders gives the error.
    """
    strata = min(len(background), orderings // 2)
    repeats = orderings // strata
    stratum_of = rng.permutation(len(background)) % strata
    values = np.zeros((len(rows), len(players), len(audit.model.outputs)))
    variance, squares = np.zeros_like(values), np.zeros_like(values)
    parts = [background.take(np.flatnonzero(stratum_of == stratum)) for stratum in range(strata)]
    places = np.array([rng.permuted(np.tile(np.arange(len(players)), (repeats, 1)), axis=1) for _ in parts])
    places = np.concatenate([places, len(players) - 1 - places], axis=1)
    for part, gains in zip(parts, _gains_in_order(audit, rows, parts, players, places), strict=True):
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
    audit: Audit, rows: Dataset, strata: list[Dataset], players: Players, places: np.ndarray
) -> Iterator[np.ndarray]:
    """For each stratum, what each player adds on joining at its place: (orders, rows, players, outputs)."""
    _, orders, count = places.shape
    coalitions = places[:, :, None, :] < np.arange(count + 1)[:, None]
    worths = _worth(audit, rows, strata, players, coalitions.reshape(len(strata), -1, count))
    for worth, own in zip(worths, places, strict=True):
        worth = worth.reshape(orders, count + 1, *worth.shape[1:])
        steps = _gain(worth[:, 1:], worth[:, :-1])
        yield np.take_along_axis(steps, own[..., None, None], axis=1).swapaxes(1, 2)


def _worth(
    audit: Audit, rows: Dataset, strata: list[Dataset], players: Players, coalitions: np.ndarray
) -> np.ndarray:
    """v(S) for the mask (strata, coalitions, players): (strata, coalitions, rows, outputs).

    Every row takes each background row's values of the players that are not in S.
    """
    columns = np.array([name for names in players.values() for name in names], dtype=object)
    absent = ~coalitions.repeat([len(names) for names in players.values()], axis=2)
    donors = [part.frame[columns] for part in strata]
    shares = [part.weight / part.weight.sum() for part in strata]
    worth = np.empty((*absent.shape[:2], len(rows), len(audit.model.outputs)))
    positions = list(np.ndindex(absent.shape[:2]))
    for start in range(0, len(positions), REQUESTS_AT_ONCE):
        batch = positions[start : start + REQUESTS_AT_ONCE]
        requests = [Request(donors[at[0]], columns=columns[absent[at]].tolist()) for at in batch]
        for block in audit.ask(rows, requests):
            at = batch[block.request]
            worth[at][block.rows] = np.tensordot(block.predictions, shares[at[0]], axes=(1, 0))
    return worth


def _gain(after: np.ndarray, before: np.ndarray) -> np.ndarray:
    """The difference without the rounding of sums, so that an ignored feature gets exactly 0."""
    size = max(np.abs(after).max(), np.abs(before).max())
    return np.where(np.abs(after - before) > ROUNDING * size, after - before, 0.0)
