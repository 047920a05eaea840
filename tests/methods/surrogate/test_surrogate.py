import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

from tests.methods.tables import mixed_frame
from tests.support import audit, finding


def test_a_tree_is_recovered_in_the_users_own_terms():
    def model(rows):
        return np.where(rows["count"] <= 6, 0, np.where(rows["colour"] == "red", 30, 20))

    report = audit(model, mixed_frame(600), {"surrogate": {}}, data={"labels": {"count": "Visits"}})
    rules = report.tables["surrogate.rules"]
    assert dict(zip(rules["rule"], rules["estimate"], strict=True)) == pytest.approx(
        {
            "Visits is up to 6": 0,
            "Visits is over 6; colour is blue or green": 20,
            "Visits is over 6; colour is red": 30,
        },
        abs=1e-9,
    )
    assert report.metrics["surrogate.tree_r2"].value == pytest.approx(1)
    assert rules["share"].sum() == pytest.approx(1)


def test_thresholds_part_values_that_float32_cannot():
    frame = pd.DataFrame({"x": [*(1e8 + np.arange(100) / 100), *[np.nan] * 20]})
    report = audit(lambda rows: (rows["x"] > 1e8 + 0.305) * 5.0, frame, {"surrogate": {"holdout": 0}})
    assert report.tables["surrogate.rules"]["rule"].tolist() == [
        "x is up to 100,000,000.3, or missing",
        "x is over 100,000,000.3",
    ]


def test_a_linear_model_is_recovered_in_its_own_units():
    frame = mixed_frame(300).assign(colour=["blue", "blue", "red"] * 100)

    def model(rows):
        return 7 + 3 * rows["x"] - 0.5 * rows["count"] + 4 * (rows["colour"] == "red")

    table = audit(model, frame, {"surrogate": {}}).tables["surrogate.coefficients"].fillna({"feature": ""})
    found = dict(zip(table["feature"], table["coefficient"], strict=True))
    assert found == pytest.approx({"": 7, "x": 3, "count": -0.5, "colour": 4, "flag": 0}, abs=1e-9)
    assert table.query("feature == 'colour'")[["value", "value_base"]].to_numpy().tolist() == [
        ["red", "blue"]
    ]


def test_weighted_fidelity_equals_scikit_learns():
    frame = mixed_frame(400)[["x", "count"]]
    weight = np.random.default_rng(0).integers(1, 9, 400)
    predictions = np.sin(frame["x"]) * frame["count"]
    report = audit(
        lambda rows: np.sin(rows["x"]) * rows["count"],
        frame.assign(w=weight),
        {"surrogate": {"holdout": 0}},
        data={"weight": "w"},
    )
    for kind, peer in (
        ("tree", DecisionTreeRegressor(max_depth=3, min_samples_leaf=5)),
        ("linear", LinearRegression()),
    ):
        expected = peer.fit(frame, predictions, weight).score(frame, predictions, weight)
        assert report.metrics[f"surrogate.{kind}_r2"].value == pytest.approx(expected)


def test_fidelity_is_measured_on_rows_held_out():
    # Predictions that look like noise can be memorised, but not foretold.
    report = audit(lambda rows: np.sin(rows["x"] * 1e4), mixed_frame(300), {"surrogate": {"max_depth": 8}})
    assert report.metrics["surrogate.tree_r2"].value < 0
    assert finding(report, "surrogate_poor")


def test_agreement_shows_a_class_that_the_surrogate_misses():
    # One split finds the 10% of rows declined for a, and misses the 4.5% declined for b alone.
    grid = np.arange(2000)
    frame = pd.DataFrame({"a": grid % 10, "b": grid // 100})

    def model(rows):
        return np.where((rows["a"] == 0) | (rows["b"] == 0), 0.1, 0.9)

    methods = {"surrogate": {"max_depth": 1, "holdout": 0}}
    report = audit(model, frame, methods, model={"classes": ["decline", "accept"]})
    assert report.metrics["surrogate.tree_agreement.accept"].value == 1
    assert report.metrics["surrogate.tree_agreement.decline"].value == pytest.approx(200 / 290)


def test_a_heavy_rare_level_is_not_the_base_of_the_others():
    frame = pd.DataFrame({"kind": ["a"] * 30 + ["b"] * 20 + ["private"], "w": [1] * 50 + [100]})
    report = audit(
        lambda rows: rows["kind"].map({"a": 1, "b": 3, "private": 10}).astype(float),
        frame,
        {"surrogate": {"holdout": 0}},
        data={"weight": "w"},
        output={"include_rows": False},
    )
    table = report.tables["surrogate.coefficients"]
    assert "private" not in table.to_csv()
    assert table["term"].tolist() == ["intercept", "level", "other_levels"]
    np.testing.assert_allclose(table["coefficient"], [1, 2, 9])


def test_a_rounded_copy_of_a_feature_gets_no_huge_coefficient():
    x = np.random.default_rng(0).normal(size=500)
    frame = pd.DataFrame({"x": x, "copy": x.round(4)})
    report = audit(lambda rows: np.abs(rows["x"]) + 2 * rows["x"], frame, {"surrogate": {"holdout": 0}})
    slopes = report.tables["surrogate.coefficients"].query("term == 'slope'")["coefficient"]
    np.testing.assert_allclose(slopes, np.polyfit(x, np.abs(x) + 2 * x, 1)[0] / 2, rtol=1e-3)
