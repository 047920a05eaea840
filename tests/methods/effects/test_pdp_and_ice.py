import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, RandomForestClassifier
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from tests.methods.tables import curve, mixed_frame
from tests.support import audit

CATEGORIES = ["colour", "flag"]


def pipeline(estimator):
    encode = make_column_transformer((OneHotEncoder(), CATEGORIES), remainder="passthrough")
    return make_pipeline(encode, estimator)


def fitted(task):
    frame = mixed_frame(150).astype({"count": float})
    signal = frame["x"] * (frame["colour"] == "red") + frame["count"] / 5 + frame["flag"]
    estimator, target = {
        "regression": (GradientBoostingRegressor(n_estimators=20, random_state=0), signal),
        "binary": (LogisticRegression(), np.where(signal > signal.median(), "good", "bad")),
        "multiclass": (RandomForestClassifier(10, random_state=0), pd.qcut(signal, 3, ["a", "b", "c"])),
    }[task]
    return pipeline(estimator).fit(frame, target), frame


def brute(model, frame, values, **options):
    return partial_dependence(
        model,
        frame,
        list(values),
        custom_values=values,
        categorical_features=CATEGORIES,
        method="brute",
        **options,
    )


def typed(name, values):
    return [value == "True" for value in values] if name == "flag" else list(values)


@pytest.mark.parametrize("engine", ["auto", "generic"])
@pytest.mark.parametrize("task", ["regression", "binary", "multiclass"])
def test_curves_equal_scikit_learns_brute_method(task, engine):
    model, frame = fitted(task)
    methods = {"pdp": {"grid": 7, "pairs": []}, "ice": {"grid": 7, "curves": "all"}}
    report = audit(model, frame, methods, compute={"engine": engine})
    for name in frame:
        for position, output in enumerate(report.model["outputs"]):
            pdp, ice = (curve(report, method, name, output) for method in ("pdp", "ice"))
            expected = brute(model, frame, {name: typed(name, pdp["value"])}, kind="both")
            np.testing.assert_allclose(pdp["estimate"], expected["average"][position], atol=1e-9, rtol=0)
            lines = ice["estimate"].to_numpy().reshape(len(frame), -1)
            np.testing.assert_allclose(lines, expected["individual"][position], atol=1e-9, rtol=0)
            np.testing.assert_allclose(ice["centred"], (lines - lines[:, :1]).ravel(), atol=1e-12)
            assert ice["row"].unique().tolist() == list(range(len(frame)))


@pytest.mark.parametrize("pair", [("x", "count"), ("colour", "x"), ("colour", "flag")])
def test_surfaces_equal_scikit_learns_brute_method(pair):
    model, frame = fitted("multiclass")
    report = audit(model, frame, {"pdp": {"grid": 4, "features": [], "pairs": [pair]}})
    surface = report.tables["pdp.surfaces"]
    values = {name: typed(name, surface[f"value_{side}"].unique()) for side, name in enumerate(pair, start=1)}
    expected = brute(model, frame, values)["average"]
    np.testing.assert_allclose(surface["estimate"], expected.ravel(), atol=1e-9, rtol=0)
    assert surface["output"].unique().tolist() == ["a", "b", "c"]


def test_class_curves_differ_and_sum_to_one():
    report = audit(*fitted("multiclass"), {"pdp": {"features": ["x"], "pairs": []}})
    by_class = report.tables["pdp.curves"].pivot(index="value", columns="output", values="estimate")
    np.testing.assert_allclose(by_class.sum(axis=1), 1)
    assert not np.allclose(by_class["a"], by_class["c"])


def test_the_named_positive_class_is_explained():
    model, frame = fitted("binary")
    methods = {"pdp": {"features": ["x"], "pairs": []}}
    good = curve(audit(model, frame, methods), "pdp", "x", "good")
    bad = curve(audit(model, frame, methods, model={"positive_class": "bad"}), "pdp", "x", "bad")
    np.testing.assert_allclose(good["estimate"] + bad["estimate"], 1)


def test_on_the_log_odds_scale_a_logistic_models_slope_is_its_coefficient():
    model, frame = fitted("binary")
    methods = {"pdp": {"features": ["x"], "pairs": []}}
    pdp = curve(audit(model, frame, methods, model={"scale": "log_odds"}), "pdp", "x")
    np.testing.assert_allclose(
        np.diff(pdp["estimate"]) / np.diff(pdp["value"].astype(float)), model[-1].coef_[0, -2]
    )


def test_intervals_are_t_intervals_over_the_rows():
    frame = mixed_frame(40)
    report = audit(lambda rows: 1e9 + rows["x"] * rows["count"], frame, {"pdp": {"grid": 3, "pairs": []}})
    pdp = curve(report, "pdp", "x")
    margin = stats.t.ppf(0.975, 39) * frame["count"].sem()
    values = pdp["value"].to_numpy(dtype=float)
    np.testing.assert_allclose(pdp["upper"] - pdp["estimate"], np.abs(values) * margin, atol=1e-6)
    np.testing.assert_allclose((pdp["step"] - pdp["step_lower"])[1:], np.diff(values) * margin, atol=1e-6)


def test_a_linear_models_curves_are_parallel_with_its_slopes():
    frame = mixed_frame(60)[["x", "count"]]
    model = LinearRegression().fit(frame, 3 * frame["x"] - 2 * frame["count"])
    report = audit(model, frame, {"pdp": {}, "ice": {}})
    for name, slope in (("x", 3), ("count", -2)):
        pdp = curve(report, "pdp", name)
        np.testing.assert_allclose(np.diff(pdp["estimate"]) / np.diff(pdp["value"].astype(float)), slope)
        assert report.metrics[f"ice.disagreement.{name}"].value == pytest.approx(0, abs=1e-12)
    assert report.tables["pdp.surfaces"].empty


@pytest.mark.parametrize(("rising", "disagreement", "opposed"), [(50, 1, 0), (75, 0.75, 0.25)])
def test_disagreement_of_opposite_slopes_has_a_closed_form(rising, disagreement, opposed):
    # With slopes of +1 and −1 whose mean is m, the average shows m² of a mean square of 1.
    frame = pd.DataFrame({"x": np.linspace(0, 1, 100), "sign": np.where(np.arange(100) < rising, 1, -1)})
    report = audit(lambda rows: rows["x"] * rows["sign"], frame, {"ice": {"features": ["x"]}})
    assert report.metrics["ice.disagreement.x"].value == pytest.approx(disagreement)
    if rising != 50:
        assert report.tables["ice.features"]["opposed"].item() == pytest.approx(opposed)


def test_an_ignored_feature_moves_no_row():
    report = audit(lambda rows: rows["x"] ** 2, mixed_frame(50), {"pdp": {"pairs": []}})
    changes = report.tables["pdp.features"].set_index("feature")["largest_change"]
    assert changes["colour"] == changes["count"] == 0
    assert changes["x"] > 0


@pytest.mark.parametrize(("partner", "share"), [("twin", 0.9), ("independent", 0)])
def test_share_of_unrealistic_rows(partner, share):
    # In ten bands, a shuffled value lands in its twin's band one time in ten.
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.normal(size=2000)})
    frame["b"] = frame["a"] * 2 if partner == "twin" else rng.normal(size=2000)
    report = audit(lambda rows: rows["a"], frame, {"pdp": {"grid": 2, "pairs": []}})
    assert report.metrics["pdp.unrealistic.a"].value == pytest.approx(share)


def test_steps_strength_and_spread_of_a_product_have_closed_forms():
    # Row i's curve is x·z[i], so the average is x·mean(z), and the curves spread by |x|·sd(z).
    frame = pd.DataFrame({"x": [0] * 28 + [1] * 8 + [5] * 4, "z": np.arange(40.0)})
    report = audit(lambda rows: rows["x"] * rows["z"], frame, {"pdp": {"pairs": []}, "ice": {}})
    x, slope, scatter = np.array([0, 1, 5]), frame["z"].mean(), frame["z"].std(ddof=0)
    np.testing.assert_allclose(curve(report, "pdp", "x")["step"], [np.nan, slope, 4 * slope])
    summary = report.tables["pdp.features"].set_index("feature").loc["x"]
    assert summary["range"] == pytest.approx(5 * slope)
    assert summary["strength"] == pytest.approx(slope * frame["x"].std(ddof=0))
    spread = report.tables["ice.spread"].query("feature == 'x'")
    np.testing.assert_allclose(spread["deviation"], x * scatter)
    np.testing.assert_allclose(spread["centred_deviation"], np.abs(x - frame["x"].mean()) * scatter)
