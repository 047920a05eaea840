"""Outcomes that were joined to the wrong rows, and flat slopes that have other reasons."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from tests.support import audit, finding

METHODS = {"performance": {}, "backtest": {}, "diagnosis": {}}


def predict(rows):
    return 10 + 2 * rows["a"] - rows["b"]


def sample(seed, rows=2000, noise=1.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 2)), columns=["a", "b"])
    frame["day"] = pd.Timestamp("2022-01-01") + pd.to_timedelta(np.arange(rows) * 720 // rows, "D")
    return frame.assign(y=predict(frame) + noise * rng.normal(size=rows))


def shuffled(frame, chosen):
    outcomes = frame["y"].to_numpy().copy()
    outcomes[chosen] = np.random.default_rng(0).permutation(outcomes[chosen])
    return frame.assign(y=outcomes)


def reviewed(frame, methods=METHODS, **data):
    data = {"target": "y", "features": ["a", "b"]} | data
    return audit(predict, frame, methods, model={"task": "regression"}, data=data)


def test_all_the_outcomes_are_suspect_where_the_references_follow_the_inputs(tmp_path):
    sample(0).to_csv(tmp_path / "reference.csv", index=False)
    report = reviewed(shuffled(sample(1), np.ones(2000, dtype=bool)), reference=tmp_path / "reference.csv")
    assert (report.findings[0].code, report.findings[0].severity) == ("suspect_outcomes", "serious")
    assert not any(found.gain for found in report.findings)


@pytest.mark.parametrize(("is_sudden", "cause"), [(True, "suspect_outcomes"), (False, "performance_decay")])
def test_a_break_in_time_is_told_from_a_steady_decay(is_sudden, cause):
    progress = np.linspace(0, 1, 2000)
    chosen = progress > 0.75 if is_sudden else np.random.default_rng(2).random(2000) < progress
    report = reviewed(shuffled(sample(1), chosen), timestamp="day")
    assert (finding(report, "suspect_outcomes") is not None) == is_sudden
    assert report.findings[0].code == cause


def test_a_wrong_join_in_part_of_a_period_is_found():
    frame = sample(1, rows=6000)
    frame = shuffled(frame, ((frame["day"] >= "2023-01-01") & (frame["b"] > 0)).to_numpy())
    assert finding(reviewed(frame, timestamp="day"), "suspect_outcomes")


@pytest.mark.parametrize(("rows", "seed"), [(8000, 1), (20_000, 0)])
def test_an_input_that_stops_mattering_is_not_taken_for_a_wrong_join(rows, seed):
    def probability(frame):
        return expit(-1.5 + 1.3 * frame["a"] - 1.2 * frame["b"] - 0.4 * frame["c"])

    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    frame["day"] = pd.Timestamp("2022-01-01") + pd.to_timedelta(np.arange(rows) * 22 // rows, "D")
    frame["y"] = 1 * (
        rng.random(rows) < probability(frame.assign(a=frame["a"] * (frame["day"] < "2022-01-10")))
    )
    data = {"target": "y", "features": ["a", "b", "c"], "timestamp": "day"}
    assert finding(audit(probability, frame, {"diagnosis": {}}, data=data), "suspect_outcomes") is None


def test_a_band_of_the_outcome_itself_is_not_suspect():
    frame = sample(1, noise=2.5)
    frame["price_band"] = pd.qcut(frame["y"], 5, labels=list("ABCDE")).astype(str)
    report = reviewed(frame, METHODS | {"segments": {"columns": ["price_band"]}})
    assert finding(report, "suspect_outcomes") is None


def test_a_model_that_refuses_shuffled_rows_is_still_diagnosed():
    frame = sample(1)
    known = set(zip(frame["a"], frame["b"], strict=True))

    def strict(rows):
        if len(rows) == len(frame) and not known.issuperset(zip(rows["a"], rows["b"], strict=True)):
            raise ValueError("No such row")
        return 10 + 2 * rows["a"] + rows["b"]

    data = {"target": "y", "features": ["a", "b"]}
    report = audit(strict, frame, {"diagnosis": {}}, model={"task": "regression"}, data=data)
    assert (report.findings[0].code, list(report.findings[0].subjects)) == ("wrong_sign", ["b"])


@pytest.mark.parametrize("is_new", [True, False])
def test_a_segment_in_which_the_model_always_failed_is_not_suspect(is_new, tmp_path):
    def spoilt(frame):
        is_high = (frame["a"] > 0.7).to_numpy()
        noise = np.random.default_rng(3).normal(13, 2, len(frame))
        return frame.assign(y=frame["y"].mask(is_high, noise))

    (sample(0) if is_new else spoilt(sample(0))).to_csv(tmp_path / "reference.csv", index=False)
    report = reviewed(spoilt(sample(1)), reference=tmp_path / "reference.csv")
    assert (finding(report, "suspect_outcomes") is not None) == is_new


@pytest.mark.parametrize("code", ["input_ignored", "wrong_sign"])
def test_a_faulty_input_leads_where_its_effect_is_a_factor(code):
    frame = sample(1).assign(b=lambda rows: 1.0 * (rows["b"] > 0))

    def mean(rows):
        return np.exp(0.8 * rows["a"]) * (1 + rows["b"])

    def served(rows):
        return mean(rows.assign(b=0.0 if code == "input_ignored" else 1 - rows["b"]))

    frame["y"] = mean(frame) + np.random.default_rng(4).normal(0, 0.3, len(frame))
    data, methods = {"target": "y", "features": ["a", "b"]}, METHODS | {"segments": {}}
    report = audit(served, frame, methods, model={"task": "regression"}, data=data)
    assert (report.findings[0].code, list(report.findings[0].subjects)) == (code, ["b"])
