"""Interaction strength: H² of Friedman and Popescu (2008), "Predictive learning via rule ensembles", §8.1.

With every function centred and taken at the observed rows, and means weighted:

    feature j   H² = mean((f − PD_j − PD_−j)²) / mean(f²)
    pair j, k   H² = mean((PD_jk − PD_j − PD_k)²) / mean(PD_jk²)

`strength` is the root of the numerator. Intervals come from a jackknife that leaves out one group of rows
at a time; it only reweights the same predictions, so arrays here have a first axis of replicates, of which
the first is the whole sample. Everything is measured on the explanations' scale, and again on the link's.
"""

import math
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from reportgen.methods.interaction import Options, pair_name
from reportgen.methods.interaction.tables import FeatureInteraction, PairInteraction
from reportgen.plugin import Audit, Dataset, Metric, NotApplicable, Request, Result, frames
from reportgen.stats.clusters import shuffled_units
from reportgen.stats.interaction_screen import chosen_pairs, interaction_link
from reportgen.stats.link_scale import LinkScale

AUTO_PAIRS = 6
JACKKNIFE_GROUPS = 20
MOST_ROWS = 200
FEWEST_ROWS = 30
PREDICTION_BUDGET = 1_500_000
# A residual this small beside the predictions is the rounding of their sums.
ROUNDING = 1e-12

Names = tuple[str, ...]


class _Dependence:
    """What one ICE matrix yields at the observed rows on one scale, each (replicates or 1, rows, outputs)."""

    def __init__(self, link: LinkScale, shares: np.ndarray, own_value: np.ndarray, outputs: int) -> None:
        self.link, self.shares, self.own_value = link, shares, own_value
        self.value_shares = np.array([np.bincount(own_value, share) for share in shares])
        self.prediction = np.empty((1, len(own_value), outputs))
        self.on_the_rest = np.empty((*shares.shape, outputs))
        self._by_value = np.zeros((*self.value_shares.shape, outputs))

    def add(self, rows: slice, predictions: np.ndarray) -> None:
        ice = self.link.apply(predictions)
        self.prediction[0, rows] = ice[np.arange(len(ice)), self.own_value[rows]]
        self.on_the_rest[:, rows] = np.tensordot(self.value_shares, ice, axes=(1, 1))
        self._by_value += np.tensordot(self.shares[:, rows], ice, axes=1)

    @property
    def on_these(self) -> np.ndarray:
        return self._by_value[:, self.own_value]


def compute(audit: Audit, options: Options) -> Result:
    features = [feature.name for feature in audit.features(options.features)]
    affordable = math.isqrt(PREDICTION_BUDGET // len(features))
    rows = audit.sample(options.rows or min(max(affordable, FEWEST_ROWS), MOST_ROWS))
    if len(audit.data.features) < 2:
        raise NotApplicable("The model has a single feature, so there is nothing for it to interact with.")
    units = shuffled_units(len(rows), rows.cluster, audit.rng("interaction"))
    if units.max() < 2:
        raise NotApplicable(f"Friedman’s H² needs at least three independent {audit.config.unit.many}.")
    pairs, link = chosen_pairs(audit, options.pairs, features, AUTO_PAIRS, shared=1), interaction_link(audit)
    shares = {LinkScale(): _replicate_shares(rows.weight, units)}
    # A saturated prediction has no value on the link's scale, so its row is left out there.
    lost = link.saturated(audit.on_scale(audit.predictions())[np.isin(audit.data.row, rows.row)])
    enough = len(np.unique(units[~lost] % JACKKNIFE_GROUPS)) > 2
    shares[link] = _replicate_shares(rows.weight * ~(lost & enough), units)
    involved = dict.fromkeys([*features, *(name for pair in pairs for name in pair)])
    found = _dependences(audit, rows, [*((name,) for name in involved), *pairs], shares)

    metrics: dict[str, Metric] = {}
    tables: dict[type, list[dict[str, Any]]] = {FeatureInteraction: [], PairInteraction: []}
    for names in (*((name,) for name in features), *pairs):
        kind, subject = ("pair_", pair_name(*names)) if len(names) == 2 else ("", names[0])
        keys = {"feature_1": names[0], "feature_2": names[-1]} if kind else {"feature": subject}
        by_output: list[dict[str, Any]] = [keys | {"output": output} for output in audit.model.outputs]
        for prefix, scale in (("", LinkScale()), ("link_", link)):
            joint, total = _mean_squares(*_whole_and_parts(found[scale], names), shares[scale])
            h2, strength = _measures(joint, total)
            metrics |= {f"{prefix}{kind}h2.{subject}": h2, f"{prefix}{kind}strength.{subject}": strength}
            for at, row in enumerate(by_output):
                row[f"{prefix}h2"], row[f"{prefix}strength"] = _measures(joint[:, [at]], total[:, [at]])
        tables[PairInteraction if kind else FeatureInteraction] += by_output
    for listed in tables.values():
        listed.sort(key=lambda row: -(row["strength"].value or 0))
    return Result(metrics, frames(tables), options={"rows_used": len(rows), "link": link.name})


def _replicate_shares(weight: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Row weights that sum to 1, (replicates, rows): all the rows, then all but each group of clusters."""
    groups = min(JACKKNIFE_GROUPS, units.max() + 1)
    kept = weight * (units % groups != np.arange(-1, groups)[:, None])
    return np.asarray(kept / kept.sum(axis=1, keepdims=True))


def _dependences(
    audit: Audit, rows: Dataset, subsets: list[Names], shares: dict[LinkScale, np.ndarray]
) -> dict[LinkScale, dict[Names, _Dependence]]:
    """Try each row with each distinct value of each subset, and average the matrix along both axes."""
    requests = []
    found: dict[LinkScale, dict[Names, _Dependence]] = {link: {} for link in shares}
    for names in subsets:
        codes = np.column_stack([pd.factorize(rows.frame[name])[0] for name in names])
        _, first, inverse = np.unique(codes, axis=0, return_index=True, return_inverse=True)
        requests.append(Request(rows.frame[list(names)].take(first).reset_index(drop=True)))
        for link in shares:
            found[link][names] = _Dependence(link, shares[link], inverse.ravel(), len(audit.model.outputs))
    for block in audit.ask(rows, requests):
        for on_scale in found.values():
            on_scale[subsets[block.request]].add(block.rows, block.predictions)
    return found


def _whole_and_parts(found: dict[Names, _Dependence], names: Names) -> tuple[np.ndarray, np.ndarray]:
    """A function, and what it would be without the interaction."""
    own = found[names]
    if len(names) == 1:
        return own.prediction, own.on_these + own.on_the_rest
    return own.on_these, found[names[:1]].on_these + found[names[1:]].on_these


def _mean_squares(whole: np.ndarray, parts: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """H²'s numerator and denominator, each (replicates, outputs)."""

    def variance(values: np.ndarray) -> np.ndarray:
        centred = values - (shares[..., None] * values).sum(axis=1, keepdims=True)
        squares = (shares[..., None] * centred**2).sum(axis=1)
        return np.where(squares > (ROUNDING * np.abs(whole).max()) ** 2, squares, 0.0)

    return variance(whole - parts), variance(whole)


def _measures(joint: np.ndarray, total: np.ndarray) -> tuple[Metric, Metric]:
    """H² and its unnormalised root, pooled over the outputs. Where nothing varies, nothing interacts."""
    joint, total = joint.mean(axis=1), total.mean(axis=1)
    # H is nearer to normal than H², so the interval is made for H and then squared.
    h = _jackknife(np.sqrt(np.divide(joint, total, out=np.zeros_like(joint), where=total > 0)))
    return Metric(*h**2), Metric(*_jackknife(np.sqrt(joint)))


def _jackknife(replicates: np.ndarray) -> np.ndarray:
    """The value and the bounds of something that cannot be negative."""
    value, left_out = replicates[0], replicates[1:]
    freedom = len(left_out) - 1
    margin = stdtrit(freedom, 0.975) * np.sqrt(freedom * left_out.var())
    return np.array([value, max(value - margin, 0), value + margin])
