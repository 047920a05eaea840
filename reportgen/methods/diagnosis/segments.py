"""The search for a segment whose outcomes call for another level or slope than the other rows' do."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from reportgen.methods.diagnosis.inputs import Inputs
from reportgen.methods.diagnosis.ladder import Correction, Form
from reportgen.methods.diagnosis.shapes import Shape
from reportgen.stats.bands import Bands
from reportgen.stats.corrections import standardised
from reportgen.stats.search import SMALLEST_SHARE, Objective, Search, Segment

FEWEST_ROWS = 30
MOST_SEARCHED_CLASSES = 2
# A second condition must raise the score by this factor, and by this much more than chance.
SECOND_CONDITION_FACTOR, SECOND_CONDITION_SCORE = 1.2, 10

# Given the score statistics for segments' levels and slopes, it returns the segments' scores. The statistics
# are in standard errors, and are positive where the model's level or slope is too high.
Score = Callable[[np.ndarray, np.ndarray], np.ndarray]


class SegmentSearch:
    """Segments of one or two conditions on the inputs, and on any `others` of the columns."""

    def __init__(self, inputs: Inputs, score: Score, others: Mapping[str, Bands] | None = None) -> None:
        self.ladder = ladder = inputs.ladder
        bands = {name: found for name, found in inputs.bands.items() if name in inputs.shapes}
        self.search = Search(
            {**bands, **(others or {})}, {name for name in bands if inputs.features[name].is_numeric}
        )
        self.objectives = []
        slopes, curvature = ladder.residuals
        for first, second, link in zip(slopes.T, curvature.T, standardised(ladder.link)[0].T, strict=True):
            variance = second * ((first**2).sum() / (second.sum() or 1) or 1)
            terms = (first, first * link, variance, variance * link, variance * link**2)
            fewest = max(FEWEST_ROWS, SMALLEST_SHARE * len(ladder))
            self.objectives.append(Objective(terms, _of_sums(score, variance.mean() or 1), fewest))

    def best(self, training: np.ndarray | None = None) -> Segment | None:
        """The segment with the highest score on a mask of `training` rows, or on all the rows."""
        if not self.search.conditions:
            return None
        rows = np.arange(len(self.ladder)) if training is None else np.flatnonzero(training)
        singles = [self.search.best_conditions(rows, objective) for objective in self.objectives]
        best = [max(found, key=lambda match: match.score) for found in singles]
        leading = sorted(range(len(best)), key=lambda output: -best[output].score)[:MOST_SEARCHED_CLASSES]
        match = best[leading[0]]
        needed = SECOND_CONDITION_FACTOR * max(match.score, 0) + SECOND_CONDITION_SCORE
        for output in leading:
            pair = self.search.best_pair(rows, self.objectives[output], singles[output])
            if pair and pair.score > needed:
                match, needed = pair, pair.score
        return match.segment if np.isfinite(match.score) else None

    def score(self, inside: np.ndarray) -> float:
        """The highest score that any output gives to a mask of rows."""
        return max(
            float(objective.score(inside.sum(), *(term @ inside for term in objective.terms)))
            for objective in self.objectives
        )

    def holds(self, segment: Segment | None) -> np.ndarray:
        everyone = np.arange(len(self.ladder))
        return (
            np.zeros(len(everyone), dtype=bool) if segment is None else self.search.holds(segment, everyone)
        )

    def described(self, segment: Segment) -> dict[str, Any]:
        """The cells that name a segment in a table."""
        label, weight = self.ladder.audit.label, self.ladder.data.weight
        return {
            "segment": " and ".join(f"{label(part.column)} is {part.text}" for part in segment),
            "feature": segment[0].column,
            "feature_2": segment[1].column if segment[1:] else None,
            "share": weight @ self.holds(segment) / weight.sum(),
        }


def segment_correction(inputs: Inputs) -> tuple[dict[str, Any], Correction] | None:
    """The best segment of the inputs, and its own level and slope. Each fold has a search of its own."""
    search = SegmentSearch(inputs, lambda level, slope: level**2 + slope**2)

    def form(segment: Segment | None) -> Form:
        name = search.described(segment)["segment"] if segment else ""
        return Form(shape=Shape(1.0 * search.holds(segment)[:, None], [name], [None]), varying_slope=True)

    if (segment := search.best()) is None:
        return None
    correction = inputs.ladder.correct(form(segment), refit=lambda training: form(search.best(training)))
    return search.described(segment), correction


def _of_sums(score: Score, one_row: float) -> Callable[..., np.ndarray]:
    """The score as a function of a segment's sums. One row's information is added, as a slight ridge."""

    def of_sums(count: np.ndarray, *sums: np.ndarray) -> np.ndarray:
        residual, moment, information, first, second = sums
        centre = first / (information + one_row)
        slope = (moment - centre * residual) / np.sqrt(np.maximum(second - centre * first, 0) + one_row)
        # Rounded, so that the order of summing breaks no tie.
        return np.round(score(residual / np.sqrt(information + one_row), slope), 7)

    return of_sums
