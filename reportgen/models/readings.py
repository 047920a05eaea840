"""Choosing between the readings of a model's predictions by the outcomes, where the config states none."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.assumptions import Assumption, Value
from reportgen.data.dataset import Dataset
from reportgen.errors import ModelError
from reportgen.models.model import Model
from reportgen.wording import number

# An A/E ratio within this factor of 1, or within noise of that, is no evidence against a reading.
CLOSE = 1.15
_MOST_ROWS = 20_000
# In standard errors: how well the outcomes must follow one reading's exposure, and how badly the other's.
_AGREES, _DISAGREES = 2, 4
# A real rate often falls a little as the exposure grows: by up to this share of the way to the other reading.
_LEEWAY = 0.25


class UnsettledMeaning(ModelError):
    """The run cannot go on until the config says what the predictions mean. It quotes no row."""

    def __init__(self, settings: dict[str, Value], basis: str, advice: str) -> None:
        super().__init__(f"{basis} {advice}", without_values=f"{basis} {advice}")
        # The keys of the model's section, with the values that fit best.
        self.settings = settings
        self.basis = basis


@dataclass(frozen=True)
class Level:
    """Actual over expected, with two standard errors of its logarithm."""

    ratio: float
    margin: float

    @property
    def factor(self) -> float:
        """The factor by which the predictions are off, in either direction."""
        return max(self.ratio, 1 / self.ratio)

    def is_beyond(self, factor: float) -> bool:
        """Whether the predictions are off by more than this factor, allowing for noise."""
        return bool(np.log(self.factor) - self.margin > np.log(factor))


@dataclass(frozen=True)
class Outcomes:
    """Rows with a known outcome, and the model's predictions for them under the reading in use."""

    # Such as "the reference data".
    name: str
    # An amount, or 1 for the positive class.
    actual: np.ndarray
    predicted: np.ndarray
    # Ones where the config names no exposure.
    exposure: np.ndarray
    weight: np.ndarray
    cluster: np.ndarray

    def level(self, predicted: np.ndarray) -> Level | None:
        """The level of these predictions for the same rows. None unless both totals are positive."""
        actual, expected = self.weight * self.actual, self.weight * self.exposure * predicted
        if not (actual.sum() > 0 and expected.sum() > 0):
            return None
        influence = np.bincount(self.cluster, actual / actual.sum() - expected / expected.sum())
        return Level(float(actual.sum() / expected.sum()), 2 * float(np.linalg.norm(influence)))

    def follows(self, predicted: np.ndarray, other: np.ndarray) -> bool:
        """Whether the outcomes rise with the exposure as these rates imply, and clearly not as `other` do.

        Each is a quasi-Poisson score test for a further power of the exposure. The level is left free, so a
        model's bias has no say in the answer.
        """
        (gap, error), (other_gap, other_error) = self._exposure_gap(predicted), self._exposure_gap(other)
        side = np.sign(other_gap - gap)
        agrees = -side * gap <= max(_AGREES * error, _LEEWAY * abs(other_gap - gap))
        return bool(agrees and side * other_gap > max(_DISAGREES * other_error, -side * gap, 1e-9))

    def _exposure_gap(self, predicted: np.ndarray) -> tuple[float, float]:
        """The mean log exposure of the actual outcomes minus that of the expected, and its standard error."""
        actual, expected = self.weight * self.actual, self.weight * self.exposure * predicted
        if not (actual.sum() > 0 and expected.sum() > 0):
            return np.nan, np.nan
        logs, share = np.log(self.exposure), expected / expected.sum()
        terms = (actual / actual.sum() - share) * (logs - share @ logs)
        return float(terms.sum()), float(np.linalg.norm(np.bincount(self.cluster, terms)))


@dataclass(frozen=True, eq=False)
class Evidence:
    """A model with its rows. Nothing is predicted until the outcomes are asked for."""

    model: Model
    data: Dataset
    # The audited rows as this model takes them.
    frame: pd.DataFrame
    # None for a challenger that is called, which is never given the reference's rows.
    reference: Dataset | None = None

    @cached_property
    def outcomes(self) -> Sequence[Outcomes]:
        """Each sample that has outcomes, the most telling first.

        A model is the same on any rows, and drift does not blur its fit to the reference. A recorded column
        may have changed its meaning since then.
        """
        if self.model.quantile is not None:
            return []  # a quantile's total is not meant to match the outcomes' total
        samples = [self._labelled("the audited data", self.data, self.frame)]
        if self.reference is not None:
            earlier = self._labelled("the reference data", self.reference, self.reference.frame)
            samples.insert(len(samples) if self.model.recorded else 0, earlier)
        return [sample for sample in samples if sample is not None]

    def _labelled(self, name: str, data: Dataset, frame: pd.DataFrame) -> Outcomes | None:
        model, rows = self.model, data.labelled
        recorded = model.recorded_predictions(data) if model.recorded else None
        if recorded is not None:
            rows = rows[~np.isnan(recorded[rows, 0])]
        if data.target is None or len(rows) == 0 or (model.recorded and recorded is None):
            return None
        if len(rows) > _MOST_ROWS:
            rows = np.sort(np.random.default_rng(0).choice(rows, _MOST_ROWS, replace=False))
        predicted = (
            model.predict(frame.take(rows).reset_index(drop=True)) if recorded is None else recorded[rows]
        )
        return Outcomes(
            name,
            (data.target[rows] == model.positive) * 1.0 if model.classes else data.target[rows],
            predicted[:, 0],
            np.ones(len(rows)) if data.exposure is None else data.exposure[rows],
            data.weight[rows],
            np.arange(len(rows)) if data.cluster is None else data.cluster[rows],
        )


@dataclass(frozen=True)
class Interpretation:
    """One value of a config key."""

    # Such as "as rates": it follows both "the ratio is 1.45" and "the predictions are treated".
    words: str
    # The predictions under this value.
    predictions: Callable[[Outcomes], np.ndarray]


@dataclass(frozen=True)
class Question:
    """A key that the config leaves open, whose values give predictions at different levels."""

    # With the config's section, such as "model.returns".
    key: str
    subject: str
    readings: Mapping[Value, Interpretation]
    # A sentence on why the question arises, and one that tells the user what to set.
    premise: str
    advice: str
    # The manual's default. Without one, the outcomes must choose.
    documented: Value = None
    # The reading that something besides the level points to. It stays possible whatever its level.
    suggested: Value = None
    # Without a default, the best reading is used if it is off by no more than this factor.
    used_within: float = CLOSE
    # A reading is ruled out if it is off by more than this factor, allowing for noise.
    # Where there is a default, that only decides whether the run stops to ask.
    ruled_out_beyond: float = CLOSE


def answer(question: Question, evidence: Evidence) -> Assumption:
    """The reading to go by, with those that remain possible; or `UnsettledMeaning`."""
    sample, levels = _levels(question, evidence)
    basis = question.premise
    if levels:
        figures = (f"{number(levels[value].ratio)} {each.words}" for value, each in question.readings.items())
        basis += f" In {sample}, the actual-to-expected ratio is {', and '.join(figures)}."
    best = min(levels, key=lambda value: levels[value].factor, default=next(iter(question.readings)))
    ruled_out = {value for value, level in levels.items() if level.is_beyond(question.ruled_out_beyond)}
    possible = set(question.readings) - ruled_out
    used = best if question.documented is None else question.documented
    if question.documented is None:
        must_ask = not levels or levels[best].factor > question.used_within
    else:
        must_ask = used in ruled_out and best != used and (best in possible or best == question.suggested)
        # A level that fits may be a wrong model read in the wrong way, so it settles nothing.
        possible = set() if question.suggested == used else set(question.readings)
    if must_ask:
        raise UnsettledMeaning({question.key.partition(".")[2]: best}, basis, question.advice)
    readings = tuple(value for value in question.readings if value in {used, *possible, question.suggested})
    basis += f" The predictions are treated {question.readings[used].words}."
    return Assumption(question.key, question.subject, used, "open", basis, readings)


def _levels(question: Question, evidence: Evidence) -> tuple[str, dict[Value, Level]]:
    """The first sample in which every reading has a level: its name, and those levels."""
    for sample in evidence.outcomes:
        levels = {value: sample.level(each.predictions(sample)) for value, each in question.readings.items()}
        if all(levels.values()):
            return sample.name, {value: level for value, level in levels.items() if level}
    return "", {}
