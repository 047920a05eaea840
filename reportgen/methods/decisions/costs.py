"""The cut-off of lowest cost, and what it would save on rows that did not choose it."""

from collections.abc import Iterator

import numpy as np

from reportgen.methods.decisions import Costs
from reportgen.methods.decisions.grid import roundest
from reportgen.plugin import ANONYMOUS_ROWS, Audit, Dataset, Metric, NotApplicable, Problem
from reportgen.stats.bands import numbers
from reportgen.stats.clusters import shuffled_units
from reportgen.stats.cutoffs import converted
from reportgen.stats.scores import Scored

FOLDS = 10
# Scores this close, as a share of their size, are equal but for the order in which their points were added.
SAME_SCORE = 1e-12


def cost_problems(costs: Costs, data: Dataset) -> Iterator[Problem]:
    for key, name in costs:
        if not isinstance(name, str):
            continue
        path = ("methods", "decisions", "costs", key)
        if (column := data.column(name)).dtype.kind not in "iuf":
            yield Problem(path, f'"{name}" does not hold numbers, so it cannot be a cost.')
        elif (wrong := (data.weight > 0) & ~(np.isfinite(values := numbers(column)) & (values >= 0))).any():
            yield Problem(
                path, f"{data.cell(name, int(wrong.argmax()))}: a cost must be a number, 0 or more."
            )


def error_costs(audit: Audit, costs: Costs) -> np.ndarray:
    """What it costs to decide each row of the data wrongly."""
    data = audit.data
    if next(cost_problems(costs, data), None):
        raise NotApplicable(f"Some {audit.config.unit.many} have no usable cost.")
    false_positive, false_negative = (
        numbers(data.column(cost)) if isinstance(cost, str) else cost
        for cost in (costs.false_positive, costs.false_negative)
    )
    return np.where(data.target == audit.model.positive, false_negative, false_positive)


class CostCurve:
    """The cost at every distinct score, from one sort of the rows that have an outcome."""

    def __init__(self, scored: Scored, costs: np.ndarray) -> None:
        self.scored, self.costs = scored, costs
        distinct, place = np.unique(scored.predictions[:, 0], return_inverse=True)
        is_new = np.r_[True, np.diff(distinct) > SAME_SCORE * np.abs(distinct[1:])]
        self.scores, self.rank = distinct[is_new], (is_new.cumsum() - 1)[place]
        self.is_positive = scored.target == scored.model.positive
        # What the cost rises by when the cut-off moves above a row.
        self.steps = scored.weight * np.where(self.is_positive, costs, -costs)
        self.totals = np.bincount(self.rank, self.steps)

    def best(self, audit: Audit) -> float | str:
        """A round cut-off of lowest cost, in the terms of `model.threshold`. If it is cheapest to decide all
        alike, for whom to choose the positive class: "everyone" or "no one"."""
        if (at := _cheapest(self.totals)) in (0, len(self.scores)):
            return "no one" if at else "everyone"
        below, above = self.scores[at - 1 : at + 1]
        low, high = np.sort(converted(audit, [below + (above - below) / 100, above]))
        rounded = roundest(low, high)
        return rounded if below < converted(audit, rounded) <= above else float(converted(audit, above))

    def saving(self, rng: np.random.Generator) -> Metric:
        """Against the model's own decisions. Each fold of the clusters is cut where the others cost least."""
        scored = self.scored
        units = shuffled_units(len(scored), scored.cluster, rng)
        if units.max() + 1 < FOLDS or min(self.is_positive.sum(), (~self.is_positive).sum()) < ANONYMOUS_ROWS:
            return Metric(None)
        chosen, folds = np.empty(len(scored), dtype=bool), units % FOLDS
        for fold in range(FOLDS):
            held = np.flatnonzero(folds == fold)
            at = _cheapest(self.totals - np.bincount(self.rank[held], self.steps[held], len(self.scores)))
            chosen[held] = self.rank[held] >= at
        saved = 1.0 * (scored.chosen != scored.target) - (chosen != self.is_positive)
        return scored.mean(saved * self.costs).metric()


def _cheapest(steps: np.ndarray) -> int:
    """How many of the distinct scores lie below the cheapest cut-off. Of equals, it takes the middle one."""
    costs = np.r_[0, steps.cumsum()]
    equals = np.flatnonzero(costs <= costs.min() + 1e-12 * np.abs(steps).sum())
    return int(equals[len(equals) // 2])
