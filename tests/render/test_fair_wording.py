"""Sentences that would be true of the numbers and still mislead."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LinearRegression

from reportgen.methods.backtest import view as backtest
from reportgen.render.html import report_draft
from tests.render.test_frame import page_one, words
from tests.support import audit


def section(report, name):
    return words(
        report_draft(report).filled.html.partition(f'<section id="{name}"')[2].partition("</section>")[0]
    )


def predicting_one(frame):
    settings = {"model": {"task": "regression"}, "data": {"target": "y"}}
    return audit(lambda rows: np.ones(len(rows)), frame, {"backtest": {}}, **settings)


def test_page_one_says_where_the_model_is_too_low_and_where_too_high():
    frame = pd.DataFrame({"area": np.repeat(["a", "b", "c"], 1000)})
    frame["y"] = np.concatenate([np.resize(pattern, 1000) for pattern in ([1, 2], [0, 2], [0, 1])])
    report = predicting_one(frame)
    opening = words(page_one(report))
    assert "underpredicted for “a” (1,500 against 1,000 expected), and overpredicted" in opening
    assert "overpredicted for “c” (500 against 1,000 expected)." in opening


def test_a_large_band_is_not_both_the_low_and_the_high_one():
    frame = pd.DataFrame({"area": ["large"] * 4000 + ["small"] * 40})
    frame["y"] = np.r_[np.resize([0, 2], 4000), np.resize([0, 0, 2, 2, 2], 40)]
    report = predicting_one(frame)
    (row,) = backtest.build(report).bands.extremes.rows
    assert (row.cells[1].text, row.cells[3].text) == ("large", "small")


@pytest.mark.parametrize("threshold", [None, 0.1])
def test_a_rare_event_is_not_judged_by_accuracy_or_by_a_cut_off_that_nobody_chose(threshold):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=500)})
    frame["y"] = (rng.random(500) < expit(frame["x"] - 3)).astype(int)
    settings = {"model": {"threshold": threshold}, "data": {"target": "y"}}
    report = audit(lambda rows: expit(rows["x"] - 3), frame, {"performance": {}}, **settings)
    # Only the warning about the default threshold may mention accuracy.
    assert not re.search("(?i)accuracy(?!, precision and recall use)", section(report, "performance"))
    chosen = [f"{(expit(frame['x'] - 3) >= threshold).mean():.1%}"] if threshold else []
    assert re.findall(r"predicts “1” for ([\d.]+%)", section(report, "data")) == chosen


def test_a_refused_probe_is_not_counted_as_passed_and_a_scenario_is_spelt_out():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 2)), columns=["a", "b"])
    model = LinearRegression().fit(frame, frame.sum(axis=1))
    scenarios = {"slump": {"a": {"times": 0.9, "plus": -2}, "b": {"set": 1}}}
    text = section(audit(model, frame, {"robustness": {"scenarios": scenarios}}), "robustness")
    assert "missing" not in text.partition("no test found a fault")[0]
    assert "The model refuses a missing value in a and b." in text
    assert "“slump” takes a × 0.9 − 2 and b to “1”." in text


def test_page_one_names_what_could_not_be_measured():
    report = audit(lambda rows: rows["x"] / 3, pd.DataFrame({"x": range(20)}), {"pdp": {}, "drift": {}})
    assert "Not measured: Drift." in words(page_one(report))
