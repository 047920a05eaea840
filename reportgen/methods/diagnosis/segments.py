"""A segment that needs a level and a slope of its own, and one whose outcomes follow nothing at all."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from reportgen.methods.diagnosis.inputs import Inputs, is_real, slopes_on
from reportgen.methods.diagnosis.ladder import Correction, Form
from reportgen.methods.diagnosis.shapes import Shape, column_bands, period_bands
from reportgen.plugin import ANONYMOUS_ROWS, Metric
from reportgen.stats.bands import Bands, grouping_feature, quantile_bands
from reportgen.stats.corrections import standardised
from reportgen.stats.intervals import Z
from reportgen.stats.losses import share_removed
from reportgen.stats.search import SMALLEST_SHARE, Objective, Search, Segment

FEWEST_ROWS = 30
MOST_SEARCHED_CLASSES = 2
# A second condition must raise the score by this factor, and by this much more than chance.
SECOND_CONDITION_FACTOR, SECOND_CONDITION_SCORE = 1.2, 10
# Outcomes follow the predictions no longer where their slope is under this share of that in the other rows,
# and is surely under half of it.
NO_SLOPE = 0.2
# In standard errors: how much flatter the slope must be on rows that the search did not see.
CONFIRMED = 3
# A refit helps where it gains this share of what the model gains in the other rows.
HELPS = 0.2
FIGURE_BANDS = 5


class Segments:
    """The search for segments of the inputs, of the other columns that the config names, and of the dates."""

    def __init__(self, inputs: Inputs) -> None:
        self.inputs, self.ladder = inputs, inputs.ladder
        self.fewest = max(FEWEST_ROWS, SMALLEST_SHARE * len(self.ladder))

    def _search(self, others: dict[str, Bands]) -> Search:
        bands = {name: self.inputs.bands[name] for name in self.inputs.shapes if name in self.inputs.bands}
        return Search(bands | others, {name for name in bands if self.inputs.features[name].is_numeric})

    def _other_columns(self) -> dict[str, Bands]:
        data, config = self.ladder.data, self.ladder.audit.config.data
        found = {
            name: column_bands(
                column, grouping_feature(data, name, column, config.categorical), self.ladder.bands
            )
            for name, column in ((str(name), data.others[name]) for name in data.others)
            if name not in (config.id, config.cluster, config.target, config.timestamp)
        }
        if data.timestamp is not None and config.timestamp not in data.features:
            found[str(config.timestamp)] = period_bands(data.timestamp, self.ladder.bands)
        return found

    def _objectives(self, score: Callable[..., np.ndarray]) -> list[Objective]:
        """For each output, a `score` of a segment's level and slope statistics."""
        (slopes, curvature), objectives = self.ladder.residuals, []
        for first, second, link in zip(
            slopes.T, curvature.T, standardised(self.ladder.link)[0].T, strict=True
        ):
            variance = second * ((first**2).sum() / (second.sum() or 1) or 1)
            terms = (first, first * link, variance, variance * link, variance * link**2)
            objectives.append(Objective(terms, _of_statistics(score, variance.mean() or 1), self.fewest))
        return objectives

    def _best(self, search: Search, training: np.ndarray, score: Callable[..., np.ndarray]) -> Segment | None:
        """The segment with the highest score on the `training` rows."""
        rows, objectives = np.flatnonzero(training), self._objectives(score)
        singles = [search.best_conditions(rows, objective) for objective in objectives]
        best = [max(found, key=lambda match: match.score) for found in singles]
        leading = sorted(range(len(best)), key=lambda output: -best[output].score)[:MOST_SEARCHED_CLASSES]
        match = best[leading[0]]
        needed = SECOND_CONDITION_FACTOR * max(match.score, 0) + SECOND_CONDITION_SCORE
        for output in leading:
            if (pair := search.best_pair(rows, objectives[output], singles[output])) and pair.score > needed:
                match, needed = pair, pair.score
        return match.segment if np.isfinite(match.score) else None

    def _holds(self, search: Search, segment: Segment | None) -> np.ndarray:
        everyone = np.arange(len(self.ladder))
        return np.zeros(len(everyone), dtype=bool) if segment is None else search.holds(segment, everyone)

    def _named(self, segment: Segment, inside: np.ndarray) -> dict[str, Any]:
        return {
            "segment": " and ".join(
                f"{self.ladder.audit.label(part.column)} is {part.text}" for part in segment
            ),
            "feature": segment[0].column,
            "feature_2": segment[1].column if segment[1:] else None,
            "share": self.ladder.data.weight @ inside / self.ladder.data.weight.sum(),
        }

    def correction(self) -> tuple[dict[str, Any], Correction] | None:
        """The best segment of the inputs, and its correction. Each fold has a search of its own."""
        search = self._search({})

        def form(segment: Segment | None) -> Form:
            inside = self._holds(search, segment)
            name = self._named(segment, inside)["segment"] if segment else ""
            return Form(shape=Shape(1.0 * inside[:, None], [name], [None]), varying_slope=True)

        def best(training: np.ndarray) -> Segment | None:
            return self._best(search, training, lambda level, slope: level**2 + slope**2)

        if not search.conditions or (segment := best(np.ones(len(self.ladder), dtype=bool))) is None:
            return None
        correction = self.ladder.correct(form(segment), refit=lambda training: form(best(training)))
        return self._named(segment, self._holds(search, segment)), correction

    def suspect(self) -> tuple[dict[str, Any], np.ndarray] | None:
        """A row of the table `suspects`, and a mask of the segment's rows."""
        ladder, search = self.ladder, self._search(self._other_columns())

        def flattest(training: np.ndarray) -> Segment | None:
            return self._best(search, training, lambda level, slope: np.where(slope > 0, slope**2, -np.inf))

        segment = flattest(np.ones(len(ladder), dtype=bool)) if search.conditions else None
        if segment is None or not (slopes := self._flat_slopes(inside := self._holds(search, segment))):
            return None
        # The search was free to find bad luck, so it is confirmed on rows that each search did not see.
        unseen = np.zeros(len(ladder), dtype=bool)
        for fold in np.unique(ladder.folds):
            unseen |= self._holds(search, flattest(ladder.folds != fold)) & (ladder.folds == fold)
        statistic = max(
            objective.score(unseen.sum(), *(term @ unseen for term in objective.terms))
            for objective in self._objectives(lambda level, slope: slope)
        )
        if statistic < CONFIRMED or not self._flat_slopes(unseen) or self._refit_helps(inside):
            return None
        gain = share_removed(ladder.loss.mean(ladder.losses), ladder.loss.mean(ladder.losses, among=~inside))
        return self._named(segment, inside) | {
            "slope": slopes[0],
            "slope_elsewhere": slopes[1],
            "gain": gain,
        }, inside

    def _flat_slopes(self, inside: np.ndarray) -> list[Metric]:
        """The outcomes' slopes on the predictions, inside and outside, if only the former is flat."""
        if min(inside.sum(), (~inside).sum()) < FEWEST_ROWS:
            return []
        fits = [
            slopes_on(self.ladder, [self.ladder.link], np.flatnonzero(rows))[0] for rows in (inside, ~inside)
        ]
        (own, own_error), (other, other_error) = fits
        is_flat = abs(own) <= max(NO_SLOPE * other, Z * own_error) and abs(own) + Z * own_error < other / 2
        if not is_flat or other < 2 * Z * other_error:
            return []
        return [Metric(slope, slope - Z * error, slope + Z * error) for slope, error in fits]

    def _refit_helps(self, inside: np.ndarray) -> bool:
        """Whether any input tells the segment's outcomes apart, as it would if only the model were wrong."""
        ladder, rows = self.ladder, np.flatnonzero(inside)
        part = ladder.without_model(rows)
        naive, own = (ladder.loss.mean(losses, ~inside) for losses in (ladder.naive_losses, ladder.losses))
        elsewhere = share_removed(naive, own)
        inputs = Inputs(part, list(self.inputs.features.values()))
        gains = (part.further(part.correct(Form(shape=inputs.shapes[name]))) for name in inputs.tried[:3])
        return any(is_real(gain) and (gain.value or 0) > HELPS * (elsewhere.value or 0) for gain in gains)

    def suspect_bands(self, inside: np.ndarray) -> Iterator[dict[str, Any]]:
        """The rows of the table `suspect_bands`, for the output whose predictions vary most."""
        ladder = self.ladder
        output = int(ladder.predictions.std(axis=0).argmax())
        predicted, bands = (
            ladder.predictions[:, output],
            quantile_bands(ladder.predictions[:, output], FIGURE_BANDS),
        )
        for is_inside in (True, False):
            for members in bands.members().values():
                if len(rows := members[inside[members] == is_inside]) >= ANONYMOUS_ROWS:
                    yield {
                        "output": ladder.audit.model.outputs[output],
                        "inside": is_inside,
                        "count": len(rows),
                        "predicted": np.average(predicted[rows], weights=ladder.loss.weight[rows]),
                        "observed": ladder.loss.take(rows).outcome(output),
                    }


def _of_statistics(score: Callable[..., np.ndarray], one_row: float) -> Callable[..., np.ndarray]:
    """A score of the sums, from one of the score statistics for a segment's level and slope.

    The statistics are in standard errors, and are positive where the model's level or slope is too high.
    """

    def of_sums(count: np.ndarray, *sums: np.ndarray) -> np.ndarray:
        residual, moment, information, first, second = sums
        centre = first / (information + one_row)
        slope = (moment - centre * residual) / np.sqrt(np.maximum(second - centre * first, 0) + one_row)
        # Rounded, so that the order of summing breaks no tie.
        return np.round(score(residual / np.sqrt(information + one_row), slope), 7)

    return of_sums
