"""Audits of each task that fail on their whole evidence, with a measure of how much each row tells against
the model."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

ROWS = 1500
TODAY = pd.Timestamp("2026-06-30")


@dataclass
class Failing:
    predict: object
    frame: pd.DataFrame
    rule: dict
    methods: dict
    # The higher, the more the row counts against the model.
    harm: np.ndarray
    model: dict = field(default_factory=dict)
    data: dict = field(default_factory=dict)
    compute: dict = field(default_factory=dict)
    # The columns that the rule goes by, besides the model's inputs.
    evidence: tuple = ("y",)

    def config(self):
        return {
            "model": self.model,
            "data": {"target": "y", "features": ["a", "b"], "id": "case", "timestamp": "day"} | self.data,
            "methods": self.methods,
            "policy": [{"id": "rule", **self.rule}],
            "compute": {"jobs": 1} | self.compute,
            "output": {"formats": []},
        }


def _rows(rng):
    frame = pd.DataFrame({"a": rng.normal(size=ROWS), "b": rng.normal(size=ROWS), "case": np.arange(ROWS)})
    return frame.assign(day=TODAY - pd.to_timedelta(rng.integers(0, 360, ROWS), "D"))


def _risk(rows):
    return expit(1.5 * rows["a"] - 2.5)


def _loans(rng, truth):
    frame = _rows(rng)
    frame["y"] = np.where(rng.random(ROWS) < truth(frame), "default", "current")
    model = {"task": "binary", "classes": ["current", "default"], "favourable": "current"}
    return frame, model, 1.0 * (frame["y"] == "default").to_numpy()


def level(rng):
    frame, model, events = _loans(rng, lambda rows: expit(1.5 * rows["a"] - 1.6))
    rule = {"metric": "performance.actual_over_expected", "max": 1.3}
    return Failing(_risk, frame, rule, {"performance": {}}, events, model)


def ranking(rng):
    frame, model, events = _loans(rng, lambda rows: expit(0.7 * rows["a"] - 1))
    harm = (2 * events - 1) * -frame["a"].to_numpy()
    return Failing(
        _risk, frame, {"metric": "performance.roc_auc", "min": 0.73}, {"performance": {}}, harm, model
    )


def calibration_finding(rng):
    failing = level(rng)
    failing.rule = {"no_finding": "miscalibrated"}
    return failing


def grades(rng):
    frame, model, events = _loans(rng, lambda rows: np.where(rows["a"] < 0, 0.12, _risk(rows)))
    frame["grade"] = np.select([frame["a"] < 0, frame["a"] < 1], ["A", "B"], "C")
    methods = {"backtest": {"grade": "grade"}}
    harm = events * (frame["grade"] == "A").to_numpy()
    rule = {"metric": "backtest.red_grades", "max": 0}
    return Failing(_risk, frame, rule, methods, harm, model, evidence=("y", "grade"))


def latest_period(rng):
    def truth(rows):
        return expit(1.5 * rows["a"] - 2.5 + 1.6 * (rows["day"] >= "2026-04-01"))

    frame, model, events = _loans(rng, truth)
    harm = events * (frame["day"] >= "2026-04-01").to_numpy()
    rule = {"metric": "backtest.latest_period_ratio", "max": 1.6}
    return Failing(
        _risk, frame, rule, {"backtest": {"period": "quarter"}}, harm, model, evidence=("y", "day")
    )


def parity(rng):
    frame, model, _ = _loans(rng, _risk)
    frame["sex"] = np.where(rng.random(ROWS) < expit(frame["a"]), "F", "M")
    harm = 1.0 * ((frame["sex"] == "F") & (_risk(frame) >= 0.1)).to_numpy()
    rule, methods = (
        {"metric": "fairness.impact_ratio.sex", "min": 0.7},
        {"groups": ["sex"], "compare_with": {"sex": "M"}},
    )
    return Failing(
        _risk, frame, rule, {"fairness": methods}, harm, model | {"threshold": 0.1}, evidence=("sex",)
    )


def amounts(rng):
    frame = _rows(rng)
    error = rng.standard_t(5, ROWS)
    frame["y"] = 10 + 2 * frame["a"] + error
    rule = {"metric": "performance.rmse", "max": 1.1}
    return Failing(lambda rows: 10 + 2 * rows["a"], frame, rule, {"performance": {}}, np.abs(error))


def counts(rng):
    frame = _rows(rng).assign(years=rng.uniform(0.2, 1, ROWS))
    frame["y"] = rng.poisson(1.6 * frame["years"] * np.exp(0.4 * frame["a"] - 1))
    rule = {"metric": "performance.actual_over_expected", "max": 1.3}
    return Failing(
        lambda rows: np.exp(0.4 * rows["a"] - 1),
        frame,
        rule,
        {"performance": {}},
        frame["y"].to_numpy(dtype=float),
        data={"exposure": "years"},
    )


def three_classes(rng):
    def predict(rows):
        return softmax(2 * np.c_[rows["a"], rows["b"], np.zeros(len(rows))], axis=1)

    frame = _rows(rng)
    drawn = (rng.random(ROWS)[:, None] > predict(frame).cumsum(axis=1)).sum(axis=1)
    frame["y"] = np.array(["x", "y", "z"])[drawn]
    harm = 1.0 * (drawn != predict(frame).argmax(axis=1))
    rule, model = {"metric": "performance.accuracy", "min": 0.78}, {"classes": ["x", "y", "z"]}
    return Failing(predict, frame, rule, {"performance": {}}, harm, model)


def hidden_effect(rng):
    frame = _rows(rng).assign(b=rng.integers(0, 2, ROWS))
    frame["y"] = frame["a"] + rng.normal(size=ROWS)

    def predict(rows):
        return rows["a"] + 0.4 * rows["b"] * (rows["a"] > 2.2)

    return Failing(predict, frame, {"unused": "b"}, {"pdp": {}}, 1.0 * (frame["a"] > 2.2).to_numpy())


FAILING = (
    level,
    ranking,
    calibration_finding,
    grades,
    latest_period,
    parity,
    amounts,
    counts,
    three_classes,
    hidden_effect,
)
