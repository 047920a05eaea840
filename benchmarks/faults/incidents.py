"""Incidents whose cause is known, and the finding codes that count as naming each cause.

Nothing here consults reportgen: scikit-learn chooses the columns, and measures the harm.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.random import Generator

from benchmarks.faults import planting
from benchmarks.faults.cases import WELL_FITTED, Case, learners
from benchmarks.faults.datasets import DataSet

# An incident is real if undoing it removes this share of the held-out loss.
HARMFUL = 0.03
RANKS = {"the third input": 2, "the second input": 1, "the first input": 0}
WRONG_LEVEL = ("biased_predictions", "miscalibrated", "wrong_coverage")


class Dropped(Exception):
    """The planting makes no incident of this kind here. The argument says why."""


@dataclass(frozen=True)
class Incident:
    plant: planting.Plant
    # The first finding must have one of these codes.
    codes: tuple[str, ...]
    unit: str
    strengths: tuple[Any, ...]
    applies: Callable[[DataSet], bool] = lambda data_set: True
    # The one family in which it can happen, if there is only one.
    family: str | None = None
    # Whether the cause can be seen only by calling the model, and so not in recorded scores.
    needs_model: bool = False
    # A harmless change must be reported, and nothing may be serious.
    is_harmless: bool = False


INCIDENTS: dict[str, Incident] = {}


def incident(codes: tuple[str, ...], unit: str, *strengths: Any, **more: Any) -> Callable[[Any], None]:
    def register(plant: planting.Plant) -> None:
        INCIDENTS[plant.__name__] = Incident(plant, codes, unit, strengths, **more)

    return register


def _if_harmful(harmed: Case, unharmed: Case, loss: float | None = None) -> Case:
    harm = 1 - unharmed.loss / (harmed.loss if loss is None else loss)
    if harm < HARMFUL:
        raise Dropped("harmless")
    return replace(harmed, harm=harm)


def _numbers(case: Case) -> list[str]:
    """The numeric inputs with five values or more, the most important first."""
    numbers = case.train.select_dtypes("number")
    return [name for name in case.ranked_inputs if name in numbers and numbers[name].nunique() >= 5]


def _at(names: list[str], rank: int) -> str:
    if rank >= len(names):
        raise Dropped("no suitable input")
    return names[rank]


def _usual(column: pd.Series) -> Any:
    if pd.api.types.is_numeric_dtype(column):
        return column.quantile(0.5, interpolation="nearest")
    return column.mode()[0]


def _position(case: Case, name: str, values: pd.Series) -> pd.Series:
    """Each value's mid-rank in the reference, from 0 to 1. Levels are ordered by their mean outcome."""
    column = case.train[name]
    if not pd.api.types.is_numeric_dtype(column):
        means = case.train.groupby(name)["y"].mean()
        column, values = column.map(means), values.astype(object).map(means)
    ranks = (column.rank() - 0.5).groupby(column).first() / column.count()
    return pd.Series(np.interp(values.astype(float), ranks.index, ranks), values.index)


def _recoded(case: Case, name: str, levels: list[Any]) -> Case:
    """The model fitted again, with one input cut into bands of about equal size."""

    def bands(rows: pd.DataFrame) -> np.ndarray:
        band = _position(case, name, rows[name]).fillna(0.5) * len(levels)
        return np.array(levels)[band.astype(int)]

    return case.with_column(name, bands).fitted()


def _is_monotone(case: Case, name: str) -> bool:
    """Whether the partial dependence, of the last class if there are classes, runs one way."""
    grid = case.train[name].quantile(np.linspace(0.05, 0.95, 10), interpolation="nearest").unique()
    rows = case.test[:200]
    swept = case.predict(pd.concat([rows.assign(**{name: value}) for value in grid]))
    steps = np.diff(swept.reshape(len(grid), len(rows), -1)[:, :, -1].mean(axis=1))
    return bool(abs(steps.sum()) > 0.7 * np.abs(steps).sum())


def _unrelated(case: Case, chosen: np.ndarray, rng: Generator) -> Case:
    """The chosen audited rows get one another's outcomes."""
    y = case.test["y"].to_numpy().copy()
    y[chosen] = rng.permutation(y[chosen])
    return replace(case, test=case.test.assign(y=y))


@incident(("input_ignored",), "{}", *RANKS, needs_model=True)
def ignored_in_serving(case: Case, rank: str, rng: Generator) -> Case:
    name = case.ranked_inputs[RANKS[rank]]
    usual = _usual(case.train[name])
    return _if_harmful(case.served(name, lambda column: usual), case)


@incident(("constant_features", "feature_drift"), "{}", *RANKS)
def constant_in_file(case: Case, rank: str, rng: Generator) -> Case:
    name = case.ranked_inputs[RANKS[rank]]
    return _if_harmful(case.with_audited({name: _usual(case.train[name])}), case)


@incident(("wrong_sign",), "{}", *RANKS)
def swapped_codes(case: Case, rank: str, rng: Generator) -> Case:
    """The model is fitted with one input as yes or no, and is served the two codes the other way round."""
    name = case.ranked_inputs[RANKS[rank]]
    case = _recoded(case, name, [0, 1])
    return _if_harmful(case.served(name, lambda column: 1 - column.astype(float)), case)


@incident(("wrong_sign",), "{} with a monotone effect", *RANKS)
def reversed_effect(case: Case, rank: str, rng: Generator) -> Case:
    name = _at([name for name in _numbers(case)[:6] if _is_monotone(case, name)], RANKS[rank])
    ordered = np.sort(case.train[name].dropna())

    def mirrored(column: pd.Series) -> np.ndarray:
        return np.interp(1 - _position(case, name, column), np.linspace(0, 1, len(ordered)), ordered)

    return _if_harmful(case.served(name, mirrored), case)


@incident(("misspecified_effect", "biased_segment"), "a curve of {} SD", 0.25, 0.4, 0.6, family="linear")
def straight_line(case: Case, size: float, rng: Generator) -> Case:
    """The outcomes of both samples are given a rise and fall, and a linear model is fitted to them."""
    name = _at(_numbers(case), 0)

    def curve(rows: pd.DataFrame) -> pd.Series:
        # Over evenly spread positions, this has a mean of 0 and a standard deviation of 1.
        return (1 / 3 - (2 * _position(case, name, rows[name]).fillna(0.5) - 1) ** 2) * 45**0.5 / 2

    def curved(rows: pd.DataFrame) -> pd.DataFrame:
        effect = planting.on_link_scale(case, size) * curve(rows)
        if case.data_set.has_exposure:
            return rows.assign(y=rng.binomial(rows["y"], np.exp(effect - effect.max())))
        if case.data_set.task == "regression":
            return rows.assign(y=rows["y"] + case.train["y"].std() * (effect + 2.25 * size))
        # Keeping rows at these rates adds the effect to the last class's log-odds.
        is_last = rows["y"] == case.train["y"].max()
        return rows[rng.random(len(rows)) < np.exp(np.where(is_last, effect, -effect))]

    straight = replace(case, train=curved(case.train), test=curved(case.test), blamed=(name,)).fitted()
    return _if_harmful(straight, straight.with_column("curve", curve, is_input=True))


@incident(("benchmark_better",), "stopped after {} rounds", 20, 12, 5)
def undertrained_booster(case: Case, rounds: int, rng: Generator) -> Case:
    """Only the harm that recalibration leaves is counted, since the rest is rightly called miscalibration."""
    booster = learners(case.data_set, len(case.train))["booster"]
    booster.set_params(max_iter=rounds, max_depth=2, early_stopping=False)
    stopped = replace(case, family="booster").fitted(booster)
    outputs = stopped.predict(case.test).reshape(len(case.test), -1)
    is_logged = case.data_set.task != "regression" or case.data_set.has_exposure
    links = pd.DataFrame(np.log(outputs) if is_logged else outputs).add_prefix("output ")
    rows = case.test.assign(**links)
    return _if_harmful(stopped, case, Case(case.data_set, "linear", rows, rows, tuple(links)).fitted().loss)


@incident(("suspect_outcomes",), "a source with {:.0%} of the rows", 0.1, 0.2, 0.4)
def wrong_join(case: Case, share: float, rng: Generator) -> Case:
    shares = [share, *[(1 - share) / 3] * 3]
    sources = ["broker", "branch", "phone", "web"]
    case = case.with_column("source", lambda rows: rng.choice(sources, len(rows), p=shares), is_input=True)
    return _if_harmful(_unrelated(case, (case.test["source"] == "broker").to_numpy(), rng), case)


@incident(WRONG_LEVEL, "a weight of {}", 2.5, 5, 10, applies=lambda data_set: data_set.task != "regression")
def class_weights(case: Case, weight: float, rng: Generator) -> Case:
    is_rarest = case.train["y"] == case.train["y"].value_counts().idxmin()
    return _if_harmful(case.fitted(weights=np.where(is_rarest, weight, 1.0)), case)


@incident(WRONG_LEVEL, "times {}", 0.8, 0.65, 0.5, applies=lambda data_set: data_set.task == "regression")
def stale_level(case: Case, times: float, rng: Generator) -> Case:
    return _if_harmful(replace(case, model=lambda rows: times * case.predict(rows)), case)


@incident(("biased_segment",), "amounts times {}, or odds times its cube", 0.71, 0.5, 0.33)
def mispriced_pair(case: Case, times: float, rng: Generator) -> Case:
    """The top thirds of the two most important inputs. A wrong price does harm, whatever the loss."""
    names = tuple(case.ranked_inputs[:2])

    def is_in_pair(rows: pd.DataFrame) -> pd.Series:
        return (_position(case, names[0], rows[names[0]]) > 2 / 3) & (
            _position(case, names[1], rows[names[1]]) > 2 / 3
        )

    if is_in_pair(case.test).mean() < 0.05:
        raise Dropped("no suitable input")
    if case.data_set.task != "regression":
        return _if_harmful(case.shifted(lambda rows: 3 * np.log(times) * is_in_pair(rows), *names), case)
    return replace(
        case, model=lambda rows: case.predict(rows) * np.where(is_in_pair(rows), times, 1), blamed=names
    )


@incident(("risky_missing",), "a blank moves predictions by {} SD", 1.5, 2.2, 3, needs_model=True)
def risky_blank(case: Case, size: float, rng: Generator) -> Case:
    """A blank raises an amount, or all but rules the last class out. No row has one, so no loss shows it."""
    name = _at([name for name in _numbers(case) if case.train[name].notna().all()], 0)
    shift = planting.on_link_scale(case, size) * (1 if case.data_set.task == "regression" else -1)
    return case.shifted(lambda rows: shift * rows[name].isna(), name)


@incident(("feature_drift",), "{:.0%} of the lower half kept", 0.3, 0.15, 0.05, is_harmless=True)
def harmless_mix(case: Case, kept: float, rng: Generator) -> Case:
    """Rows are chosen by the most important input alone, and the model must still be well fitted on them."""
    name = case.ranked_inputs[0]
    is_high = _position(case, name, case.test[name]) > 0.5
    case = replace(case, test=case.test[is_high | (rng.random(len(is_high)) < kept)], blamed=(name,))
    others = (case.fitted(learner) for learner in learners(case.data_set, len(case.train)).values())
    if case.loss > WELL_FITTED * min(other.loss for other in others):
        raise Dropped("not well fitted")
    return case


@incident(("suspect_values", "feature_drift"), "times {}", 1.609, 2.54, 100)
def changed_unit(case: Case, times: float, rng: Generator) -> Case:
    name = _at(_numbers(case), 0)
    return _if_harmful(case.with_audited({name: times * case.test[name]}), case)


@incident(("suspect_values",), "-999 in {:.0%} of the rows", 0.03, 0.1, 0.3)
def code_for_missing(case: Case, share: float, rng: Generator) -> Case:
    column = case.test[name := _at(_numbers(case), 0)]
    return _if_harmful(case.with_audited({name: column.mask(rng.random(len(column)) < share, -999)}), case)


@incident(("missing_drift",), "blank in {:.0%} of the rows", 0.2, 0.5, 0.9)
def blank_feed(case: Case, share: float, rng: Generator) -> Case:
    column = case.test[name := _at(_numbers(case), 0)]
    return _if_harmful(case.with_audited({name: column.mask(rng.random(len(column)) < share)}), case)


@incident(("feature_drift",), "{} and the next", *RANKS)
def swapped_columns(case: Case, rank: str, rng: Generator) -> Case:
    first, second = (_at(_numbers(case), RANKS[rank] + step) for step in (0, 1))
    return _if_harmful(case.with_audited({first: case.test[second], second: case.test[first]}), case)


@incident(("new_levels", "unseen_levels"), "{} of four levels", 1, 2, 4)
def respelt_level(case: Case, count: int, rng: Generator) -> Case:
    name, levels = case.ranked_inputs[0], ["low", "medium", "high", "very high"]
    case = _recoded(case, name, levels)
    respelt = case.test[name].replace({level: level.upper() for level in levels[-count:]})
    return _if_harmful(case.with_audited({name: respelt}), case)


@incident(("performance_decay",), "{:.0%} of outcomes unrelated by the end", 0.4, 0.7, 1.0)
def gradual_decay(case: Case, share: float, rng: Generator) -> Case:
    """The model holds for eight months, and then fades over sixteen."""
    days = rng.integers(0, 720, len(case.test))
    faded = _unrelated(case, rng.random(len(days)) < share * (days - 240) / 480, rng)
    test = faded.test.assign(scored=pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D"))
    return _if_harmful(replace(case, test=test, data_keys={"timestamp": "scored"}), case)


def _is_plain(data_set: DataSet) -> bool:
    return data_set.is_plain


@incident(("overfit",), "{}, fully grown", *planting.KINDS["overfit"][1], applies=_is_plain)
def overfitted_trees(case: Case, learner: str, rng: Generator) -> Case:
    return _if_harmful(planting.overfit(replace(case, family="forest"), learner, rng), case)


@incident(("target_leak",), "{}", *planting.KINDS["target_leak"][1], applies=_is_plain)
def leak(case: Case, form: str, rng: Generator) -> Case:
    """A leak lowers the held-out loss, and is a fault all the same."""
    return planting.target_leak(case, form, rng)
