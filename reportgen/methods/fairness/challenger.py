"""The challenger's measures of fairness, and the model's lead over it on the same rows."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csc_array
from scipy.special import stdtrit

from reportgen.methods.fairness import COMPARISONS, ODDS, tables
from reportgen.methods.fairness.comparisons import Comparer
from reportgen.methods.fairness.groups import Group, groups_of
from reportgen.methods.fairness.outcomes import Outcomes
from reportgen.plugin import Metric, frames
from reportgen.stats.clusters import clusters_at
from reportgen.stats.estimates import TAIL
from reportgen.stats.intervals import effective_rows, metric_change
from reportgen.stats.result_builder import ResultBuilder

# Each of the model's pairs of groups is set against each of the challenger's. With more groups than this, the
# interval ignores the pairing, and so is wider.
MOST_PAIRED = 25
_NOT_SHARES = ("calibration", "mae", "mean_error")


@dataclass(frozen=True)
class Cell:
    """One measure of one group by one model, with each covered row's influence on it."""

    rows: np.ndarray
    influence: np.ndarray
    # The variance that one more decision of either kind would add. A rate of 0 or 1 has no other, and nor has
    # the difference between two models that happen to agree on every row (as in Bonett and Price 2012).
    least_variance: float
    units: float


def rival_comparer(comparer: Comparer, rival: Outcomes, fewest: int) -> Comparer:
    """The same groups and rules, with the challenger's decisions."""
    return replace(comparer, groups=groups_of(comparer.attribute, rival, fewest), outcomes=rival)


def group_columns(rival: Comparer) -> dict[str, dict[str, Metric]]:
    """What the challenger adds to each group's row in the table of groups."""
    ratios = rival.impact_ratios()
    return {
        group.name: {
            "challenger_selection_rate": group.figures["selection_rate"].estimate.metric(),
            "challenger_impact_ratio": ratios[group.name][0] if group.name in ratios else Metric(None),
        }
        for group in rival.groups
        if "selection_rate" in group.figures
    }


def compare(comparers: list[Comparer], rivals: list[Comparer], result: ResultBuilder) -> None:
    """Add the challenger's metrics and their table to a result that has the model's."""
    stored = [row for own, rival in zip(comparers, rivals, strict=True) for row in _rows(own, rival, result)]
    result.tables |= frames({tables.Challenger: stored})
    result.options["selected_shares"] = [
        float(np.average(outcomes.selected, weights=outcomes.scored.weight))
        for outcomes in (comparers[0].outcomes, rivals[0].outcomes)
        if outcomes.selected is not None
    ]


def _rows(own: Comparer, rival: Comparer, result: ResultBuilder) -> Iterator[dict[str, Any]]:
    theirs = ResultBuilder()
    list(rival.comparisons(theirs))
    for name, estimate in theirs.metrics.items():
        metric, counts = name.partition(".")[0], theirs.counts[name]
        result.add(f"challenger.{name}", estimate, counts)
        lead, ours = Metric(None), result.metrics.get(name)
        if ours is not None and ours.value is None:
            result.add(f"over_challenger.{name}", lead, result.counts[name])
        elif ours is not None and estimate.value is None:
            result.add(f"over_challenger.{name}", lead, counts)
        elif ours is not None:
            lead = _lead(metric, own, rival, ours, estimate)
            result.add(f"over_challenger.{name}", lead, own.outcomes.unit.count(len(own.outcomes.scored)))
        pairs = _pairs(rival, metric) if estimate.value is not None else []
        _, low, high = min(pairs, key=lambda pair: _parity(metric, *pair), default=(None, None, None))
        yield {
            "attribute": own.attribute.name,
            "metric": metric,
            "estimate": estimate,
            "low_group": low and low.name,
            "high_group": high and high.name,
            "lead": lead,
        }


def _pairs(comparer: Comparer, metric: str) -> list[tuple[str, Group, Group]]:
    """Each measure, lower group and higher group that could set the metric. Of many groups, the extremes."""
    if metric == "equalized_odds_gap":
        return [pair for part in ODDS for pair in _pairs(comparer, part)]
    measure, base = COMPARISONS[metric], comparer.base(metric)
    named = [group for group in comparer.groups if group.name == base]
    others = [group for group in comparer.compared[0] if group.name != base and _has(group, measure)]
    if len(others) > MOST_PAIRED:
        others = [choose(others, key=lambda group: _value(group, measure)) for choose in (min, max)]
    if not named:
        pairs = list(permutations(others, 2))
    else:
        pairs = [(group, named[0]) for group in others]
        pairs += [] if metric == "impact_ratio" else [(named[0], group) for group in others]
    is_ratio = metric.endswith("_ratio")
    return [(measure, low, high) for low, high in pairs if not is_ratio or _value(high, measure) > 0]


def _has(group: Group, measure: str) -> bool:
    return measure in group.figures and not np.isnan(_value(group, measure))


def _value(group: Group, measure: str) -> float:
    return group.figures[measure].estimate.value


def _parity(metric: str, measure: str, low: Group, high: Group) -> float:
    """A pair's ratio, or minus its gap: either way, the metric goes by the lowest, and higher is better."""
    one, other = _value(low, measure), _value(high, measure)
    return one / other if metric.endswith("_ratio") else one - other


def _lead(metric: str, own: Comparer, rival: Comparer, ours: Metric, theirs: Metric) -> Metric:
    """The model's lowest parity minus the challenger's, which may be that of another pair of groups.

    The lower limit must hold for each pair that could be the model's lowest, against the one of the
    challenger's that favours the model most (with Bonferroni's correction for that choice). The upper limit
    is its mirror image. Where both lowest pairs are clear, this is the delta method's paired interval.
    """
    unpaired = metric_change(theirs, ours) if metric.endswith("_ratio") else metric_change(ours, theirs)
    if len(own.compared[0]) > MOST_PAIRED or unpaired.value is None:
        return unpaired
    sides = [(comparer, _pairs(comparer, metric)) for comparer in (own, rival)]
    cells = {
        (side, measure, name): _cell(comparer.outcomes, group, measure)
        for side, (comparer, pairs) in enumerate(sides)
        for (measure, name), group in {(m, each.name): each for m, *two in pairs for each in two}.items()
    }
    covariance, place = (
        _covariance(list(cells.values()), own.outcomes),
        {key: at for at, key in enumerate(cells)},
    )
    freedom = max(min(cell.units for cell in cells.values()) - 1, 1)
    candidates = []
    for side, (_, pairs) in enumerate(sides):
        values, slopes = (
            np.array([_parity(metric, *pair) for pair in pairs]),
            np.zeros((len(pairs), len(cells))),
        )
        for at, (measure, low, high) in enumerate(pairs):
            # A ratio far above the lowest is judged at the value that would make it the lowest (Fieller).
            ratio = np.array([1, -min(values[at], max(values.min(), 1))]) / (_value(high, measure) or 1)
            columns = [place[side, measure, group.name] for group in (low, high)]
            slopes[at, columns] = ratio if metric.endswith("_ratio") else (1, -1)
        variance = ((slopes @ covariance) * slopes).sum(axis=1)
        margin = -stdtrit(freedom, TAIL) * np.sqrt(np.maximum(variance, 0))
        kept = values - margin <= (values + margin).min()
        candidates.append((values[kept], slopes[kept], variance[kept]))
    (values, slopes, variance), (rival_values, rival_slopes, rival_variance) = candidates
    leads = values[:, None] - rival_values
    error = np.sqrt(
        np.maximum(variance[:, None] + rival_variance - 2 * slopes @ covariance @ rival_slopes.T, 0)
    )
    lower = (leads + stdtrit(freedom, TAIL / len(rival_values)) * error).max(axis=1).min()
    upper = (leads - stdtrit(freedom, TAIL / len(values)) * error).min(axis=0).max()
    return Metric(unpaired.value, min(lower, unpaired.value), max(upper, unpaired.value))


def _cell(outcomes: Outcomes, group: Group, measure: str) -> Cell:
    scored, values = outcomes.scored, outcomes.row_values[measure]
    rows = group.rows[~np.isnan(values[group.rows])]
    share = scored.weight[rows] / scored.weight[rows].sum()
    units = effective_rows(share, clusters_at(scored.cluster, rows))
    influence = share * (values[rows] - share @ values[rows]) * np.sqrt(units / max(units - 1, 1))
    return Cell(rows, influence, 0 if measure in _NOT_SHARES else units**-2, units)


def _covariance(cells: list[Cell], outcomes: Outcomes) -> np.ndarray:
    """(cells, cells), from the influences summed within each cluster."""
    cluster, rows = outcomes.scored.cluster, np.concatenate([cell.rows for cell in cells])
    units = rows if cluster is None else pd.factorize(cluster[rows])[0]
    columns = np.repeat(np.arange(len(cells)), [len(cell.rows) for cell in cells])
    sums = csc_array((np.concatenate([cell.influence for cell in cells]), (units, columns)))
    return np.asarray((sums.T @ sums).toarray() + np.diag([cell.least_variance for cell in cells]))
