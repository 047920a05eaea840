"""Calibration by group: whether the same score means the same outcomes in every group."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.methods.fairness.comparisons import Comparer
from reportgen.methods.fairness.groups import Group
from reportgen.methods.fairness.outcomes import Outcomes
from reportgen.methods.fairness.same_score import SameScore, Stratified
from reportgen.methods.fairness.tables import Calibration, Differential, GroupCalibration
from reportgen.plugin import Metric
from reportgen.stats.bands import Bands, cut, round_edges
from reportgen.stats.calibration_line import calibration_line
from reportgen.stats.clusters import clusters_at
from reportgen.stats.estimates import mean
from reportgen.stats.scores import Scored

# The bands of the curve, the ranges that are tested one by one, and the strata within which scores are alike.
BANDS, RANGES, STRATA = 6, 3, 20
QUANTILES = 600
FEWEST_IN_BAND = 10
# Fewer events than this do not move the bands, whose edges would give away their scores.
FEWEST_EVENTS = 20
# The share of the rows on each side of the cut-off that is near it.
NEAR = 0.1
# A material difference in rates, or this share of the rarer outcome's rate or of the mean absolute error.
MATERIAL_POINTS, MATERIAL_SHARE = 0.03, 0.25

# Some of the scores: their kind, any name, and which rows have them.
Place = tuple[str, str | None, np.ndarray]


@dataclass(frozen=True, eq=False)
class Calibrator:
    """What the attributes have in common: the rows with an outcome, and the bands of their scores."""

    outcomes: Outcomes
    # Whether the decisions are made at a cut-off that is known to be the one in use.
    has_cutoff: bool

    def tables(self, comparer: Comparer) -> dict[type, list[Any]]:
        """One attribute's rows of each table. An intersection is only tested, over all scores."""
        tables: dict[type, list[Any]] = {Calibration: [], GroupCalibration: [], Differential: []}
        if not self._applies:
            return tables
        name, is_single = comparer.attribute.name, len(comparer.attribute.columns) == 1
        tables[Differential] += self._differentials(comparer, self._places if is_single else self._places[:1])
        for group in comparer.groups if is_single else ():
            if not group.small and len(rows := self._positions(group)) >= FEWEST_IN_BAND:
                own = {"attribute": name, "group": group.name}
                tables[Calibration] += (own | band for band in self._curve(rows))
                tables[GroupCalibration].append(own | self._summary(self._scored.take(rows)))
        return tables

    @cached_property
    def _applies(self) -> bool:
        model = self._scored.model
        if len(self._scored) == 0 or model.quantile is not None or model.gives_labels:
            return False
        return model.task != "multiclass" or (
            model.gives_probabilities and self.outcomes.favoured_class is not None
        )

    @cached_property
    def _is_labelled(self) -> np.ndarray:
        return np.asarray(~np.isnan(self.outcomes.scored.target))

    @cached_property
    def _scored(self) -> Scored:
        return self.outcomes.scored.take(np.flatnonzero(self._is_labelled))

    @cached_property
    def _labelled_position(self) -> np.ndarray:
        return self._is_labelled.cumsum() - 1

    def _positions(self, group: Group) -> np.ndarray:
        """Those of its rows among the rows with an outcome."""
        return np.asarray(self._labelled_position[self.outcomes.labelled(group.rows)])

    @property
    def _output(self) -> int:
        return self.outcomes.favoured_class or 0 if self._scored.model.task == "multiclass" else 0

    @cached_property
    def _rows(self) -> Stratified:
        """Outcomes and scores for a unit of any exposure. Recorded points are as the data has them."""
        scored, model = self._scored, self._scored.model
        outcome = scored.observed[:, self._output] / (1 if scored.exposure is None else scored.exposure)
        score = scored.predictions[:, self._output] if scored.exposure is None else scored.rates
        if model.recorded and model.recording is not None and model.recording.reversed_as == "negative":
            score = -score
        events = model.task != "regression"
        rows = Stratified(outcome, score, np.zeros(0), scored.volume, scored.cluster, events)
        edges = np.unique(_quantiles(rows, np.arange(1, STRATA) / STRATA))
        return replace(rows, stratum=np.searchsorted(edges, score, side="right"))

    def _bands(self, count: int) -> Bands:
        spread = _quantiles(self._rows, (np.arange(QUANTILES) + 0.5) / QUANTILES)
        return cut(self._rows.score, round_edges(spread, count))

    @cached_property
    def _curve_bands(self) -> Bands:
        return self._bands(BANDS)

    @cached_property
    def _places(self) -> list[Place]:
        places: list[Place] = [("all", None, np.ones(len(self._scored), dtype=bool))]
        if (near := self._near_cutoff()) is not None:
            places.append(("near_cutoff", None, near))
        if len((ranges := self._bands(RANGES)).names) > 1:
            places += [("range", name, ranges.codes == at) for at, name in enumerate(ranges.names)]
        return places

    def _near_cutoff(self) -> np.ndarray | None:
        selected, score, weight = self.outcomes.selected, self._rows.score, self._scored.weight
        if not self.has_cutoff or selected is None:
            return None
        selected = selected[self._is_labelled]
        if selected.all() or not selected.any():
            return None
        is_below = selected == (score[selected].mean() < score[~selected].mean())
        shares = np.clip(np.average(is_below, weights=weight) + np.array([-NEAR, NEAR]), 0, 1)
        low, high = np.quantile(score, shares, weights=weight, method="inverted_cdf")
        return np.asarray((low <= score) & (score <= high))

    @cached_property
    def _limit(self) -> float:
        rows = self._rows
        if not rows.events:
            return MATERIAL_SHARE * float(np.average(np.abs(rows.outcome - rows.score), weights=rows.weight))
        rate = float(np.average(rows.outcome, weights=rows.weight))
        return min(MATERIAL_POINTS, MATERIAL_SHARE * min(rate, 1 - rate))

    def _differentials(self, comparer: Comparer, places: list[Place]) -> Iterator[Differential]:
        """Each group against the named or else the largest one."""
        counted, named = comparer.compared[1], comparer.base("calibration_gap")
        members = {group.name: self._positions(group) for group in comparer.groups}
        names = [group.name for group in counted]
        if not names:
            return
        sizes = {one.name: (not one.unknown, self._scored.weight[members[one.name]].sum()) for one in counted}
        reference = named or max(sizes, key=sizes.__getitem__)
        others = [name for name in names if name != reference]
        pairs = len(others) if named else len(names) * len(others) // 2
        tail = comparer.strict_tail / max(pairs * len(places), 1)
        for scores, band, is_within in places:
            within = {name: rows[is_within[rows]] for name, rows in members.items()}
            found = {
                (name, reference): self._rows.compare(within[name], within[reference]) for name in others
            }
            if named is None and (pair := _furthest_apart(found)):
                found[pair] = self._rows.compare(within[pair[0]], within[pair[1]])
            for (name, base), same in found.items():
                row = Differential(
                    attribute=comparer.attribute.name,
                    group=name,
                    reference=base,
                    scores=scores,
                    band=band,
                    outcome=None,
                    reference_outcome=None,
                    difference=Metric(None),
                    beyond_chance=False,
                    limit=self._limit,
                )
                yield row if same is None else self._filled(row, same, tail)

    def _filled(self, row: Differential, same: SameScore, tail: float) -> Differential:
        lower, upper = same.difference.limits(tail)
        if np.isnan(lower):
            return row
        reach = 1 if self._rows.events else np.inf
        return row | {
            "outcome": same.outcome,
            "reference_outcome": same.reference_outcome,
            "difference": Metric(*np.clip([same.difference.value, *same.difference.limits()], -reach, reach)),
            "beyond_chance": bool(lower > 0 or upper < 0),
        }

    def _curve(self, positions: np.ndarray) -> Iterator[dict[str, Any]]:
        rows, model, bands = self._rows.take(positions), self._scored.model, self._curve_bands
        is_turned = model.task == "binary" and self.outcomes.favoured_class != model.positive
        outcome = 1 - rows.outcome if is_turned else rows.outcome
        score = 1 - rows.score if is_turned and model.gives_probabilities else rows.score
        for at in Bands(bands.codes[positions], bands.names).members().values():
            if len(at) >= FEWEST_IN_BAND:
                weight, cluster = rows.weight[at], clusters_at(rows.cluster, at)
                observed = mean(outcome[at], weight, "share" if rows.events else "real", cluster).metric()
                yield {"count": len(at), "predicted": mean(score[at], weight).value, "observed": observed}

    def _summary(self, part: Scored) -> dict[str, Any]:
        every, ratio, slope = self._scored, Metric(None), Metric(None)
        if every.has_expectations:
            ratio = part.experience(self._output).overall().metric()
        if every.model.task == "regression":
            slope = calibration_line(part, 0, "log" if every.predicts_counts else "identity")[0]
        elif every.model.gives_probabilities:
            slope = calibration_line(part, self._output, "logit")[0]
        return {"count": len(part), "ratio": ratio, "slope": slope}


def _quantiles(rows: Stratified, shares: np.ndarray) -> np.ndarray:
    """Of the score. The rarer of two outcomes makes half the weight, so bands are narrow where it lies."""
    weight = rows.weight / rows.weight.sum()
    if rows.events:
        rarer = weight * (rows.outcome == (weight @ rows.outcome <= 0.5))
        if np.count_nonzero(rarer) >= FEWEST_EVENTS:
            weight = weight + rarer / rarer.sum()
    return np.asarray(np.quantile(rows.score, shares, weights=weight, method="inverted_cdf"))


def _furthest_apart(found: dict[tuple[str, str], SameScore | None]) -> tuple[str, str] | None:
    """The two groups that lie furthest to each side of the reference, by their standard errors."""
    distances = {
        name: same.difference.value / np.sqrt(same.difference.variance)
        for (name, _), same in found.items()
        if same is not None and same.difference.variance > 0
    }
    if not min(distances.values(), default=0) < 0 < max(distances.values(), default=0):
        return None
    return max(distances, key=distances.__getitem__), min(distances, key=distances.__getitem__)
