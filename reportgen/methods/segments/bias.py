"""The segments, of one or two columns, in which outcomes differ from what the model expects."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from scipy.special import ndtri

from reportgen.plugin import Metric
from reportgen.stats.clusters import held_out
from reportgen.stats.estimates import TAIL, Estimate
from reportgen.stats.scores import Scored
from reportgen.stats.search import SMALLEST_SHARE, Match, Objective, Search, Segment

MOST_SEARCHED_ROWS, MOST_SEARCHED_CLASSES = 20_000, 3
LARGEST_SHARE = 0.8
ROUNDS = 2
# In standard errors: what a second condition must add, as there are far more pairs to get lucky with.
SECOND_CONDITION_GAIN = 0.75
# The chance that any segment of a true model is confirmed.
FALSE_ALARMS = 0.01
# A bias matters from this share of the outcome's standard deviation or, if it is by this factor, of its mean.
OF_SPREAD, OF_MEAN, FACTOR = 0.3, 0.3, 1.5
# Any fitted model is somewhat off in a small corner, so a segment under this share needs a larger bias.
SIZEABLE_SHARE = 0.15
MOST_OVERLAP = 0.5
# A quantile that was fitted well is off in some segments by more than a mean is, so it needs a larger factor.
QUANTILE_FACTOR = 2.0
# An amount matters from this factor, however small the gap is beside the spread of all the amounts.
AMOUNT_FACTOR = 1.25
# A prediction counts as at least this share of their mean, since a ratio to nearly nothing is mostly noise.
LEAST_AMOUNT = 0.05


@dataclass(frozen=True, eq=False)
class Output:
    """One of the model's outputs, beside what happened. For a quantile, what happens is a breach."""

    scored: Scored
    at: int
    # 1 to look only for outcomes above what is expected, and -1 only for those below. Ties with a predicted
    # quantile then count against finding them.
    side: int = 0
    # Where `scored` holds outcomes and predictions over each row's prediction: the amounts themselves.
    amounts: Scored | None = None

    @cached_property
    def actual(self) -> np.ndarray:
        actual = self.scored.experience(self.at).actual
        return actual + self.scored.breaches.tied if self.side < 0 else actual

    @cached_property
    def expected(self) -> np.ndarray:
        return self.scored.experience(self.at).expected

    @property
    def of_events(self) -> bool:
        return bool(self.scored.model.classes) or self.scored.model.quantile is not None

    @cached_property
    def residual(self) -> np.ndarray:
        return np.asarray(self.actual - self.expected)

    @cached_property
    def noise(self) -> np.ndarray:
        """The variance of each row's outcome, were the model true: larger where more is expected."""
        if self.of_events:
            shape = self.expected * (1 - self.expected)
        else:
            shape = (
                np.maximum(self.expected, 0) if self.scored.has_expectations else np.ones(len(self.actual))
            )
        shape = shape + (shape.mean() / 5 or 1)
        return np.asarray(shape * self._average(self.residual**2) / self._average(shape))

    @cached_property
    def overall_bias(self) -> float:
        """The residual that a wrong overall level explains, per unit of `noise`."""
        return self._average(self.residual) / (self._average(self.noise) or 1)

    @cached_property
    def least_gaps(self) -> tuple[float, float]:
        """The mean residual that matters; and the smaller one that does if it is by a `FACTOR`."""
        if self.scored.model.quantile is not None:
            allowed = float(self.expected[0])
            return OF_SPREAD * np.sqrt(allowed * (1 - allowed)), allowed / QUANTILE_FACTOR
        level = self._average(self.actual)
        by_spread = OF_SPREAD * np.sqrt(self._average((self.actual - level) ** 2))
        if not self.scored.has_expectations:
            return by_spread, by_spread
        return by_spread, min(
            by_spread, OF_MEAN * (min(level, 1 - level) if self.scored.model.classes else level)
        )

    def gap(self, rows: np.ndarray, *, beyond_overall: bool = False) -> Estimate:
        """Actual minus expected. Rows with no surprises show too little variance, and get that of `noise`."""
        part, noise = self.scored.take(rows), self.noise[rows]
        seen = part.mean(self.residual[rows] - beyond_overall * self.overall_bias * noise)
        implied = Estimate(seen.value, part.weight / part.weight.sum() * np.sqrt(noise), "real", seen.rows)
        return max(seen, implied, key=lambda estimate: estimate.variance)

    def _average(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.scored.weight))


@dataclass(frozen=True, eq=False)
class Candidate:
    """A segment found in one half of the rows, with its rows in the other."""

    segment: Segment
    output: Output
    sign: int
    rows: np.ndarray


def _relative(scored: Scored) -> Output | None:
    """Amounts as multiples of their predictions, so that a cheap segment counts as much as a dear one.

    None for outcomes that can be negative; that are mostly zero, and so are judged as counts; or that vary
    so little that any gap of `AMOUNT_FACTOR` is large beside their spread.
    """
    if scored.model.classes or not scored.has_expectations or (scored.target == 0).mean() > 0.5:
        return None
    if scored.target.std() < 0.1 * scored.target.mean():
        return None
    predicted = scored.predictions[:, 0]
    unit = np.maximum(predicted, LEAST_AMOUNT * scored.mean(predicted).value)
    ratios = {"target": scored.target / unit, "predictions": (predicted / unit)[:, None]}
    return Output(replace(scored, exposure=None, **ratios), 0, amounts=scored)


def could_show_a_gross_bias(scored: Scored) -> bool:
    """Whether a quarter of the rows, wrong by three times what matters, would be confirmed."""
    output = Output(scored, int(np.argmax(scored.weight @ scored.observed)))
    error = np.sqrt(8 * output.gap(np.arange(len(scored))).variance)
    return bool(3 * output.least_gaps[1] > -ndtri(FALSE_ALARMS / 4) * error)


def biased_segments(
    search: Search, scored: Scored, min_rows: int, rng: np.random.Generator
) -> list[tuple[Segment, dict[str, Any]]]:
    """Search each half of the rows and confirm on the other. The segments that hold up, worst first."""
    outputs = [Output(scored, at) for at in range(scored.predictions.shape[1])]
    if scored.model.quantile is not None and scored.breaches.tied.any():
        outputs = [Output(scored, 0, side) for side in (1, -1)]
    # Each scale has a search of its own, since the surest bias on one may be too small to matter.
    scales = [outputs, [relative]] if (relative := _relative(scored)) else [outputs]
    first, candidates = held_out(len(scored), scored.cluster, 0.5, rng), []
    for half, scale in product((first, ~first), scales):
        seen, unseen = np.flatnonzero(half)[:MOST_SEARCHED_ROWS], np.flatnonzero(~half)
        for segment, output, sign in _search(search, scale, seen, min_rows / 2) if len(seen) else ():
            if len(rows := unseen[search.holds(segment, unseen)]) >= max(min_rows / 3, 5):
                candidates.append(Candidate(segment, output, sign, rows))
    everyone = np.arange(len(scored))

    def strength(candidate: Candidate) -> float:
        gap = candidate.output.gap(np.flatnonzero(search.holds(candidate.segment, everyone)))
        return float(
            abs(gap.value) / (np.sqrt(gap.variance) or 1) - SECOND_CONDITION_GAIN * len(candidate.segment)
        )

    def matters(candidate: Candidate) -> bool:
        rows = np.flatnonzero(search.holds(candidate.segment, everyone))
        share = scored.weight[rows].sum() / scored.weight.sum()
        times = np.sqrt(max(SIZEABLE_SHARE / share, 1))
        return all(_is_large(candidate, part, times, surely=True) for part in (candidate.rows, rows))

    confirmed = {
        candidate: matters(candidate)
        for candidate in candidates
        if _is_real(candidate, FALSE_ALARMS / len(candidates)) and _is_large(candidate, candidate.rows, 1)
    }
    found, covered = [], np.zeros(len(scored), dtype=bool)
    for candidate in sorted(confirmed, key=lambda each: (confirmed[each], strength(each)), reverse=True):
        inside = search.holds(candidate.segment, everyone)
        if (inside & covered).sum() <= MOST_OVERLAP * min(inside.sum(), covered.sum()):
            covered |= inside
            found.append((candidate.segment, _describe(candidate, inside) | {"large": confirmed[candidate]}))
    return found


def _at_least(candidate: Candidate, gap: Estimate, tail: float = 2 * TAIL) -> float:
    return min(candidate.sign * limit for limit in gap.limits(tail))


def _is_real(candidate: Candidate, tail: float) -> bool:
    """Whether the bias is beyond chance, and more than the model's overall one."""
    whole, own = (candidate.output.gap(candidate.rows, beyond_overall=beyond) for beyond in (False, True))
    return _at_least(candidate, whole, tail) > 0 and _at_least(candidate, own) > 0


def _is_large(candidate: Candidate, rows: np.ndarray, times: float, *, surely: bool = False) -> bool:
    """Whether the bias in these rows is `times` what matters, and at its lower limit half of that.

    On few rows any bias that is confirmed looks large, so `surely` asks for two thirds, and a sure factor.
    """
    output = candidate.output
    gap, (by_spread, by_factor) = output.gap(rows), output.least_gaps
    actual = float(np.average(output.actual[rows], weights=output.scored.weight[rows]))
    expected, at_least = actual - gap.value, _at_least(candidate, gap)
    levels = np.array([expected + candidate.sign * at_least if surely else actual, expected])
    if output.scored.model.classes and np.mean(output.actual) > 0.5:
        levels = 1 - levels
    if output.amounts is not None:
        if not _is_off_by_a_factor(output.amounts, rows, candidate.sign):
            return False
        least = max(times * by_spread, expected * (1 - 1 / AMOUNT_FACTOR))
    elif output.scored.model.quantile is None:
        least = times * (by_factor if levels.max() >= FACTOR * levels.min() else by_spread)
    else:
        # Too few breaches only waste a margin, and too many are what a quantile is meant to prevent.
        least = times * (by_spread if candidate.sign > 0 else by_factor)
    return bool(candidate.sign * gap.value >= least and at_least >= least * (2 / 3 if surely else 1 / 2))


def _is_off_by_a_factor(amounts: Scored, rows: np.ndarray, sign: int) -> bool:
    """Whether these rows' total is off by `AMOUNT_FACTOR`, from what is expected and from other rows."""
    totals = amounts.weight * np.stack([amounts.target, amounts.predictions[:, 0]])
    actual, expected = totals[:, rows].sum(axis=1)
    others = totals.sum(axis=1) - (actual, expected)
    levels = np.array([expected, expected * others[0] / others[1] if others[1] > 0 else expected])
    if sign > 0:
        return bool(actual >= AMOUNT_FACTOR * levels.max())
    return bool(AMOUNT_FACTOR * actual <= levels.min())


def _describe(candidate: Candidate, inside: np.ndarray) -> dict[str, Any]:
    output = Output(candidate.output.amounts, 0) if candidate.output.amounts else candidate.output
    scored, part = output.scored, output.scored.take(candidate.rows)
    per = part.weight.sum() if output.of_events else part.volume.sum()
    ratio = part.experience(output.at).overall().metric() if scored.has_experience else Metric(None)
    return {
        "output": scored.model.outputs[output.at],
        "share": scored.weight[inside].sum() / scored.weight.sum(),
        "count": len(part),
        "actual": part.weight @ output.actual[candidate.rows] / per,
        "expected": part.weight @ output.expected[candidate.rows] / per,
        "ratio": ratio,
    }


def _search(
    search: Search, outputs: list[Output], rows: np.ndarray, min_rows: float
) -> Iterator[tuple[Segment, Output, int]]:
    """In each round the best single condition, and the best pair if it is clearly better.

    Every pair is tried, as a model fitted without an interaction is right about each column alone.
    """
    weight = outputs[0].scored.weight / outputs[0].scored.weight[rows].mean()
    fewest = max(min_rows, SMALLEST_SHARE * len(rows))
    objectives = {
        output: _objective(output, weight, rows, fewest) for output in outputs if output.noise.any()
    }
    for _ in range(ROUNDS):
        singles = {
            output: search.best_conditions(rows, objective) for output, objective in objectives.items()
        }
        highest = {output: max(found, key=lambda match: match.score) for output, found in singles.items()}
        leading = sorted(highest, key=lambda output: -max(highest[output].score, 0))[:MOST_SEARCHED_CLASSES]
        best = [
            (match, output)
            for output in leading
            for match in (highest[output], search.best_pair(rows, objectives[output], singles[output]))
            if match is not None and match.score > 0
        ]
        if not best:
            return
        best.sort(key=lambda found: SECOND_CONDITION_GAIN * (len(found[0].segment) - 1) - found[0].score)
        match, output = best[0]
        segment = _simplest(search, match.segment, output, rows)
        yield segment, output, _sign(match)
        if len(segment) == 2:
            # A lucky pair must not crowd out a single condition, which is less often luck.
            for single, output in [found for found in best if len(found[0].segment) == 1][:1]:
                yield single.segment, output, _sign(single)
        inside = rows[search.holds(segment, rows)]
        for residual, _ in (objective.terms for objective in objectives.values()):
            residual[inside] -= weight[inside] * residual[inside].sum() / weight[inside].sum()


def _objective(output: Output, weight: np.ndarray, rows: np.ndarray, fewest: float) -> Objective:
    """In standard errors, the lesser of a segment's bias and its excess over the overall bias."""
    noise = weight * output.noise
    whole = noise[rows].sum()

    def score(count: np.ndarray, total: np.ndarray, variance: np.ndarray) -> np.ndarray:
        excess = (total - output.overall_bias * variance) / np.sqrt(np.maximum(1 - variance / whole, 0.01))
        allowed = (total * excess > 0) & (total * output.side >= 0) & (count <= LARGEST_SHARE * len(rows))
        # Rounded, so that the order of summing breaks no tie.
        lesser = (np.minimum(np.abs(total), np.abs(excess)) / np.sqrt(variance)).round(9)
        return np.where(allowed, lesser, -np.inf)

    return Objective((weight * output.residual, noise), score, fewest)


def _sign(match: Match) -> int:
    """1 where the segment's outcomes are above what is expected, and -1 where they are below."""
    return int(np.sign(match.sums[0]))


def _simplest(search: Search, segment: Segment, output: Output, rows: np.ndarray) -> Segment:
    """One of two conditions, where the model is plainly wrong in the rest of its rows too."""
    inside = search.holds(segment, rows)
    bias = output.gap(rows[inside]).value
    for condition in segment:
        if len(rest := rows[search.holds((condition,), rows) & ~inside]):
            gap = output.gap(rest)
            if gap.value * bias > bias**2 / 4 and gap.value**2 > 3**2 * gap.variance:
                return (condition,)
    return segment
