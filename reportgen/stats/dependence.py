"""How far features move together, and how many made-up rows are therefore unlike any real one."""

import numpy as np
import pandas as pd

from reportgen.stats.coding import Coded, coded
from reportgen.stats.context import Context
from reportgen.stats.grids import nearest_points
from reportgen.stats.intervals import effective_rows

ROWS = 5000
PARTNERS = 3
MOST_ASSOCIATED = 12
# Features this closely associated can stand in for one another.
CLOSE_ASSOCIATION = 0.8
_WEAKEST_PARTNER = 0.3
_LEVELS = 24


def partners(audit: Context) -> dict[str, list[tuple[str, float]]]:
    """For each feature, the few that are clearly associated with it, strongest first."""
    return {
        name: [partner for partner in closest[:PARTNERS] if partner[1] >= _WEAKEST_PARTNER]
        for name, closest in associations(audit).items()
    }


def associations(audit: Context) -> dict[str, list[tuple[str, float]]]:
    """For each feature, the `MOST_ASSOCIATED` others, strongest first.

    The association runs from 0 to 1. It is Spearman's |ρ| for two numbers, the correlation ratio of the
    ranks for a number and a category, and Cramér's V for two categories. All three are the root of the sum
    of squared correlations between the features' standardised columns, over the smaller feature's degrees
    of freedom; what chance alone would give is taken off first (Bergsma 2013).
    """
    return audit.shared("associations", lambda: _associations(audit))


def _associations(audit: Context) -> dict[str, list[tuple[str, float]]]:
    if not audit.data.features:
        return {}
    data = audit.sample(ROWS)
    share = data.weight / data.weight.sum()
    # Sorted, so that the order of the columns breaks no tie.
    names = sorted(data.features)
    blocks = [_standardised(coded(audit, data, name), share) for name in names]
    everything = np.concatenate(blocks)
    starts = np.cumsum([0, *map(len, blocks[:-1])])
    freedom = np.array([max(len(block) - 1, 1) for block in blocks])
    chance = 1 / max(effective_rows(data.weight, data.cluster) - 1, 1)
    found = {}
    for at, name in enumerate(names):
        squared = np.add.reduceat(np.square(blocks[at] @ everything.T).sum(axis=0), starts)
        ceiling = np.minimum(freedom, freedom[at])
        by_chance = freedom * freedom[at] * chance
        excess = np.maximum(squared - by_chance, 0) / np.maximum(ceiling - by_chance, ceiling / 2)
        # Rounded, as a threaded matrix product differs in its last digits with the number of cores.
        association = np.sqrt(np.minimum(excess, 1)).round(6)
        closest = np.argsort(-association, kind="stable")
        found[name] = [(names[i], float(association[i])) for i in closest[closest != at][:MOST_ASSOCIATED]]
    return found


def _standardised(column: Coded, share: np.ndarray) -> np.ndarray:
    """Centred columns, scaled by each row's root weight: (1, rows) of ranks, or (levels, rows)."""
    if column.feature.is_numeric:
        mass = np.bincount(column.codes, share)[: column.present]
        # A missing value sits at the mean rank, where it adds nothing.
        rank = np.append(mass.cumsum() - mass / 2 - mass.sum() / 2, 0)[column.codes]
        return (rank * np.sqrt(share) / (np.sqrt(share @ rank**2) or 1))[None]
    group = column.pooled(_LEVELS)[column.codes]
    mass = np.bincount(group, share)[:, None]
    return np.asarray(((group == np.arange(len(mass))[:, None]) - mass) * np.sqrt(share) / np.sqrt(mass))


def correlated_groups(audit: Context) -> list[list[str]]:
    """The sets of features that are linked by close associations."""
    group_of: dict[str, frozenset[str]] = {}
    for name, close in partners(audit).items():
        for other in (other for other, association in close if association >= CLOSE_ASSOCIATION):
            merged = group_of.get(name, frozenset([name])) | group_of.get(other, frozenset([other]))
            group_of |= dict.fromkeys(merged, merged)
    return sorted(map(sorted, set(group_of.values())))


def unrealistic_share(audit: Context, name: str, *, evenly: bool = False) -> float:
    """The share of rows that are unlike any real one, once `name` is given another row's value.

    With `evenly`, levels are tried equally often, as a partial dependence curve tries them.
    """
    by_band, mass, _ = _unrealistic_by_band(audit, name)
    even = evenly and not audit.data.features[name].is_numeric
    return float(by_band.mean() if even else by_band @ mass)


def unrealistic_at(audit: Context, name: str, points: pd.Series) -> np.ndarray:
    """The same share where every row is given each of `points`; NaN at a level that the sample lacks."""
    by_band, _, band = _unrealistic_by_band(audit, name)
    column = coded(audit, audit.sample(ROWS), name)
    nearest = nearest_points(column, points) + 1
    totals, rows = (
        np.bincount(nearest, column.counts * term, len(points) + 1)[1:] for term in (by_band[band], 1)
    )
    return np.asarray(totals / np.where(rows > 0, rows, np.nan))


def _unrealistic_by_band(audit: Context, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each band of the feature its unrealistic share and its weight, and each distinct value's band.

    The feature and each of its partners are cut into bands. A pair of bands is unrealistic where
    independence would put at least five rows in it, and the data has under a twentieth of that.
    """
    data = audit.sample(ROWS)
    share, rows = data.weight / data.weight.sum(), effective_rows(data.weight, data.cluster)
    ranges = int(np.clip(np.sqrt(rows / 8), 2, 10))

    def bands(feature: str) -> tuple[np.ndarray, np.ndarray]:
        column = coded(audit, data, feature)
        of_value = column.pooled(ranges if column.feature.is_numeric else _LEVELS)
        return of_value, of_value[column.codes]

    band_of_value, own = bands(name)
    own_mass = np.bincount(own, share)
    strange = np.zeros((len(data), len(own_mass)), dtype=bool)
    for partner, _ in audit.shared("partners", lambda: partners(audit))[name]:
        other = bands(partner)[1]
        expected = np.outer(np.bincount(other, share), own_mass)
        observed = np.bincount(other * len(own_mass) + own, share, expected.size).reshape(expected.shape)
        strange |= ((expected * rows >= 5) & (observed < expected / 20))[other]
    return np.einsum("r,rb->b", share, strange), own_mass, band_of_value
