"""Interaction strength: H² of Friedman and Popescu (2008), "Predictive learning via rule ensembles", §8.1.

With every function centred and taken at the observed rows, and means weighted:

    feature j   H² = mean((f − PD_j − PD_−j)²) / mean(f²)
    pair j, k   H² = mean((PD_jk − PD_j − PD_k)²) / mean(PD_jk²)

`strength` is the root of the numerator. Intervals come from a jackknife that leaves out one group of rows
at a time; it only reweights the same predictions, so arrays here have a first axis of replicates, of which
the first is the whole sample.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from reportgen.catalogue.interaction import Options, pair_name
from reportgen.data.dataset import Dataset
from reportgen.engine import Request
from reportgen.errors import NotApplicable
from reportgen.methods.audit import Audit
from reportgen.methods.shared.pairs import strongest_pairs
from reportgen.results import Metric, Result

AUTO_PAIRS = 6
JACKKNIFE_GROUPS = 20
MOST_ROWS = 200
FEWEST_ROWS = 30
PREDICTION_BUDGET = 1_500_000
# A residual this small beside the predictions is the rounding of their sums.
ROUNDING = 1e-12

Names = tuple[str, ...]
MEASURES = ["h2", "h2_lower", "h2_upper", "strength", "strength_lower", "strength_upper"]


@dataclass(frozen=True)
class _Dependence:
    """What one ICE matrix yields at the observed rows, each (replicates or 1, rows, outputs)."""

    prediction: np.ndarray
    on_these: np.ndarray
    on_the_rest: np.ndarray


def compute(audit: Audit, options: Options) -> Result:
    features = [feature.name for feature in audit.features(options.features)]
    affordable = math.isqrt(PREDICTION_BUDGET // len(features))
    rows = audit.sample(options.rows or min(max(affordable, FEWEST_ROWS), MOST_ROWS))
    if len(audit.data.features) < 2:
        raise NotApplicable("The model has a single input, so there is nothing for it to interact with.")
    if len(rows) < 3:
        raise NotApplicable("Interactions cannot be measured on fewer than three rows.")
    pairs = _pairs(audit, options, features)
    shares = _replicate_shares(rows.weight, audit.rng("interaction"))
    singles = dict.fromkeys([*features, *(name for pair in pairs for name in pair)])
    found = _dependences(audit, rows, [*((name,) for name in singles), *pairs], shares)

    result = Result(options={"rows_used": len(rows)})
    by_feature, by_pair = [], []
    for name in features:
        of = found[name,]
        squares = _mean_squares(of.prediction, of.on_these + of.on_the_rest, shares)
        by_feature += [(name, *cells) for cells in _by_output(audit, *squares)]
        result.metrics[f"h2.{name}"], result.metrics[f"strength.{name}"] = _measures(*squares)
    for pair in pairs:
        separate = found[pair[:1]].on_these + found[pair[1:]].on_these
        squares = _mean_squares(found[pair].on_these, separate, shares)
        by_pair += [(*pair, *cells) for cells in _by_output(audit, *squares)]
        name = pair_name(*pair)
        result.metrics[f"pair_h2.{name}"], result.metrics[f"pair_strength.{name}"] = _measures(*squares)
    result.tables = {
        "features": _strongest_first(by_feature, ["feature"]),
        "pairs": _strongest_first(by_pair, ["feature_1", "feature_2"]),
    }
    return result


def _pairs(audit: Audit, options: Options, features: list[str]) -> list[tuple[str, str]]:
    if options.pairs != "auto":
        return list(dict.fromkeys(options.pairs))
    return [pair for pair in strongest_pairs(audit) if set(pair) & set(features)][:AUTO_PAIRS]


def _replicate_shares(weight: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Row weights that sum to 1, (replicates, rows): all the rows, then all but each group."""
    groups = min(JACKKNIFE_GROUPS, len(weight))
    kept = weight * (rng.permutation(len(weight)) % groups != np.arange(-1, groups)[:, None])
    return np.asarray(kept / kept.sum(axis=1, keepdims=True))


def _dependences(
    audit: Audit, rows: Dataset, subsets: list[Names], shares: np.ndarray
) -> dict[Names, _Dependence]:
    """Try each row with each distinct value of each subset, and average the matrix along both axes."""
    outputs = len(audit.model.outputs)
    requests, own_value, value_shares = [], [], []
    for names in subsets:
        codes = np.column_stack([pd.factorize(rows.frame[name])[0] for name in names])
        _, first, inverse = np.unique(codes, axis=0, return_index=True, return_inverse=True)
        requests.append(Request(rows.frame[list(names)].take(first).reset_index(drop=True)))
        own_value.append(inverse.ravel())
        value_shares.append(np.array([np.bincount(inverse.ravel(), share) for share in shares]))

    prediction = np.empty((len(subsets), 1, len(rows), outputs))
    on_the_rest = np.empty((len(subsets), len(shares), len(rows), outputs))
    by_value = [np.zeros((len(shares), request.variants, outputs)) for request in requests]
    for block in audit.ask(rows, requests):
        at, ice = block.request, block.predictions
        prediction[at, 0, block.rows] = ice[np.arange(len(ice)), own_value[at][block.rows]]
        on_the_rest[at, :, block.rows] = np.tensordot(value_shares[at], ice, axes=(1, 1))
        by_value[at] += np.tensordot(shares[:, block.rows], ice, axes=1)
    return {
        names: _Dependence(prediction[at], by_value[at][:, own_value[at]], on_the_rest[at])
        for at, names in enumerate(subsets)
    }


def _mean_squares(whole: np.ndarray, parts: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """H²'s numerator and denominator, each (replicates, outputs)."""

    def variance(values: np.ndarray) -> np.ndarray:
        centred = values - (shares[..., None] * values).sum(axis=1, keepdims=True)
        squares = (shares[..., None] * centred**2).sum(axis=1)
        return np.where(squares > (ROUNDING * np.abs(whole).max()) ** 2, squares, 0.0)

    return variance(whole - parts), variance(whole)


def _by_output(
    audit: Audit, joint: np.ndarray, total: np.ndarray
) -> Iterator[tuple[str | float | None, ...]]:
    for index, output in enumerate(audit.model.outputs):
        h2, strength = _measures(joint[:, [index]], total[:, [index]])
        yield output, h2.value, h2.lower, h2.upper, strength.value, strength.lower, strength.upper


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


def _strongest_first(cells: list[tuple], names: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(cells, columns=[*names, "output", *MEASURES])
    return table.sort_values("strength", ascending=False, kind="stable", ignore_index=True)
