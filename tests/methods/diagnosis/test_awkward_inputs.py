"""Awkward models and data give a result or a clear reason, and a section that can be drawn."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from reportgen.methods.diagnosis.tables import Gain
from reportgen.plugin import rows
from reportgen.render.html import report_draft
from tests.methods.diagnosis.simulated import (
    FEATURES,
    KINDS,
    cases,
    diagnosed,
    predictions,
    raised,
    true_score,
)
from tests.support import audit, finding

ROWS = 600


def assert_measured(report):
    assert report.results["diagnosis"].status == "ok"
    assert all(row["gain"].value is not None and row["gain"].value <= 1 for row in rows(report, Gain))
    draft = report_draft(report)
    assert '<section id="diagnosis"' in draft.filled.html
    assert not draft.failures


def gain(report, remedy):
    return next(row["gain"] for row in rows(report, Gain) if row["remedy"] == remedy)


@pytest.mark.parametrize("kind", KINDS)
def test_constant_predictions_ignore_the_inputs(kind):
    report = diagnosed(kind, cases(kind, 0, ROWS), lambda data: np.zeros(len(data)))
    assert_measured(report)
    assert list(raised(report)) == ["input_ignored"]
    assert "a" in raised(report)["input_ignored"]


@pytest.mark.parametrize(
    ("kind", "reason"), [("regression", "no loss to remove"), ("binary", "only the class")]
)
def test_a_perfect_model_has_nothing_to_correct(kind, reason):
    data = cases(kind, 0, ROWS)
    if kind == "regression":
        report = diagnosed(kind, data.assign(y=10 + true_score(data)))
    else:
        report = diagnosed(kind, data.assign(y=1 * (data["a"] > 0)), lambda data: 1e4 * np.sign(data["a"]))
    assert report.results["diagnosis"].status == "not_applicable"
    assert reason in report.results["diagnosis"].notes[0]


@pytest.mark.parametrize("kind", KINDS)
def test_the_level_is_corrected_even_where_no_feature_varies(kind):
    data = cases(kind, 0, ROWS, lambda data: np.full(len(data), 1.0)).assign(a=0.0, b=np.nan, kind="v")
    report = diagnosed(kind, data, lambda data: data["a"])
    assert_measured(report)
    assert gain(report, "level").lower > 0
    assert raised(report) == {}


def odd_columns(data):
    rng = np.random.default_rng(1)
    noise, is_blank = rng.normal(size=len(data)), rng.random(len(data)) < 0.2
    return {
        "blank": np.nan,
        "blank_text": pd.Series([None] * len(data), dtype=object),
        "infinite": np.where(noise > 1.5, np.inf, np.where(noise < -1.5, -np.inf, noise)),
        "only_infinite": np.where(noise > 0, np.inf, -np.inf),
        "offset": 1e9 + noise,
        "vast": 1e30 * noise,
        "tiny": 1e-30 * noise,
        "date": data["day"].mask(is_blank),
        "zoned": data["day"].dt.tz_localize("UTC"),
        "flag": noise > 0,
        "nullable_flag": pd.Series(noise > 0, dtype="boolean").mask(is_blank),
        "nullable_count": pd.Series(rng.integers(0, 50, len(data)), dtype="Int64").mask(is_blank),
        "nullable_text": data["source"].astype("string").mask(is_blank),
        "category": pd.Categorical(data["source"].mask(is_blank), ["branch", "web", "broker", "absent"]),
    }


@pytest.mark.parametrize("kind", ["regression", "binary", "multiclass"])
def test_odd_columns_hide_no_fault_and_raise_none(kind):
    data = cases(kind, 0, 1500)
    columns = odd_columns(data)
    report = diagnosed(
        kind,
        data.assign(**columns),
        lambda data: true_score(data) + 1.4 * data["b"],
        data={"features": [*FEATURES, *columns]},
    )
    assert_measured(report)
    assert raised(report) == {"wrong_sign": ["b"]}


@pytest.mark.parametrize(
    "name",
    ["infinite", "offset", "vast", "tiny", "date", "flag", "nullable_flag", "nullable_count", "category"],
)
def test_an_ignored_input_of_an_odd_type_is_named(name):
    data = cases("regression", 0, ROWS)
    column = pd.Series(odd_columns(data)[name])
    is_high = (column.astype(object).rank(pct=True, method="dense") > 0.5).to_numpy()
    data = data.assign(odd=column, y=data["y"] + 3 * is_high)
    report = diagnosed("regression", data, data={"features": [*FEATURES, "odd"]})
    assert_measured(report)
    assert raised(report) == {"input_ignored": ["odd"]}


@pytest.mark.parametrize(("offset", "scale"), [(1e9, 1), (0, 1e9), (0, 1e-9)])
def test_the_outcomes_origin_and_unit_change_nothing(offset, scale):
    data = cases("regression", 0, ROWS)

    def report_in(offset, scale):
        return diagnosed(
            "regression",
            data.assign(y=offset + scale * data["y"]),
            lambda data: offset + scale * (10 + true_score(data) + 1.4 * data["b"]) - 10,
        )

    plain, moved = report_in(0, 1), report_in(offset, scale)
    assert_measured(moved)
    assert raised(moved) == raised(plain) == {"wrong_sign": ["b"]}
    assert gain(moved, "feature").value == pytest.approx(gain(plain, "feature").value, abs=1e-3)


def test_a_feature_that_is_also_the_timestamp_is_corrected_once():
    data = cases("binary", 0, 1500, lambda data: true_score(data) + 2 * (data["day"].dt.year - 2020.5))
    report = diagnosed("binary", data, data={"features": [*FEATURES, "day"], "timestamp": "day"})
    assert_measured(report)
    (row,) = (row for row in rows(report, Gain) if (row["remedy"], row["feature"]) == ("feature", "day"))
    assert row["gain"].value > 0.05


@pytest.mark.parametrize("kind", ["binary", "multiclass", "counts"])
def test_predictions_of_exactly_zero_or_one_blame_no_input(kind):
    def score(data):
        extreme = np.where(true_score(data) < -2, -1e4, np.where(kind == "counts", true_score(data), 1e4))
        return np.where(true_score(data).abs() > 2, extreme, true_score(data))

    data = cases(kind, 0, 1500)
    assert (predictions(kind, score(data)) == 0).any()
    report = diagnosed(kind, data, score)
    assert_measured(report)
    assert gain(report, "recalibration").lower > 0
    assert [
        found.message
        for found in report.findings
        if found.section == "diagnosis" and found.severity != "note"
    ] == []


def test_a_class_that_never_occurs_calls_for_a_new_level():
    data = cases("multiclass", 0, 1500).query("y != 2")
    report = diagnosed("multiclass", data)
    assert_measured(report)
    assert gain(report, "level").lower > 0.2
    assert raised(report) == {}


def test_twenty_classes():
    rng, data = np.random.default_rng(0), cases("regression", 0, 1500)
    loadings = rng.normal(size=(2, 20))
    chances = softmax(data[["a", "b"]].to_numpy() @ loadings, axis=1)
    data["y"] = (rng.random(len(data))[:, None] > chances.cumsum(axis=1)).sum(axis=1)
    report = audit(
        lambda data: softmax(data[["a"]].to_numpy() @ loadings[:1], axis=1),
        data,
        {"diagnosis": {}},
        model={"task": "multiclass", "classes": list(range(20))},
        data={"target": "y", "features": FEATURES},
    )
    assert_measured(report)
    assert raised(report) == {"input_ignored": ["b"]}


def test_the_culprit_is_found_among_two_hundred_features():
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(ROWS, 200))).add_prefix("x")
    data = cases("regression", 0, ROWS).join(noise)
    data = data.assign(y=data["y"] + data["x150"], recorded=10 + true_score(data))
    report = diagnosed(
        "regression", data, None, model={"column": "recorded"}, data={"features": [*FEATURES, *noise]}
    )
    assert_measured(report)
    assert raised(report) == {"input_ignored": ["x150"]}


@pytest.mark.parametrize("share", [0.05, 0.2, 0.999])
@pytest.mark.parametrize("kind", ["regression", "binary"])
def test_one_dominant_weight_raises_nothing(kind, share):
    weight = np.r_[share / (1 - share) * (ROWS - 1), np.ones(ROWS - 1)]
    report = diagnosed(kind, cases(kind, 0, ROWS).assign(w=weight), data={"weight": "w"})
    assert report.results["diagnosis"].status == ("not_applicable" if share > 0.5 else "ok")
    assert raised(report) == {}


def test_too_few_rows_get_a_reason():
    result = diagnosed("binary", cases("binary", 0, 40)).results["diagnosis"]
    assert result.status == "not_applicable"
    assert "50 rows" in result.notes[0]


def test_the_generic_engine_gives_the_same_diagnosis():
    data = cases("binary", 0, 1500)
    usual, generic = (
        diagnosed("binary", data, lambda data: data["a"], compute={"jobs": 1} | engine)
        for engine in ({}, {"engine": "generic"})
    )
    assert rows(generic, Gain) == rows(usual, Gain)
    assert finding(generic, "input_ignored").message == finding(usual, "input_ignored").message


@pytest.mark.parametrize("seed", range(3))
def test_one_stray_value_does_not_hide_an_ignored_input(seed):
    data = cases("regression", seed, 1000)
    data["flag"] = 1 * (data["source"] == "web")
    data["y"] += 3 * data["flag"]
    data.loc[0, "flag"] = 9
    report = diagnosed("regression", data, data={"features": [*FEATURES, "flag"]})
    assert raised(report) == {"input_ignored": ["flag"]}
