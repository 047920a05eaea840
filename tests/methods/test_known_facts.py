"""Results that Molnar's Interpretable Machine Learning reports for the daily bike rentals."""

import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVR

from tests.methods.tables import curve
from tests.support import audit, shared_table

NUMBERS = ["temp", "hum", "windspeed", "days_since_2011"]
MODELS = {
    "default forest": RandomForestRegressor(random_state=0),
    "smoother forest": RandomForestRegressor(max_features=1 / 3, min_samples_leaf=5, random_state=0),
    "scaled SVR": TransformedTargetRegressor(SVR(), transformer=StandardScaler()),
}


@pytest.fixture(scope="module", params=MODELS)
def report(request):
    frame = shared_table("bike.csv")
    encode = make_column_transformer(
        (StandardScaler(), NUMBERS), remainder=OneHotEncoder(sparse_output=False)
    )
    model = make_pipeline(encode, MODELS[request.param]).fit(frame.drop(columns="cnt"), frame["cnt"])
    methods = {
        "importance": {"loss": "mae", "repeats": 50},
        "pdp": {"features": NUMBERS[:3], "grid": 20, "pairs": []},
        "surrogate": {"max_depth": 2, "holdout": 0},
    }
    return audit(model, frame, methods, data={"target": "cnt"})


def test_temperature_matters_and_holidays_do_not(report):
    assert "temp" in report.tables["importance.features"]["feature"].head(2).tolist()
    assert report.metrics["importance.ratio.holiday"].value < 1.05


def test_rentals_rise_with_warmth_and_fall_with_wind_and_damp(report):
    def change(name, start, end):
        pdp = curve(report, "pdp", name)
        return np.diff(np.interp([start, end], pdp["value"].astype(float), pdp["estimate"])).item()

    assert change("temp", 0, 20) > 1500
    assert change("windspeed", 5, 25) < 0
    assert change("hum", 60, 90) < 0


def test_a_small_tree_splits_first_on_the_trend(report):
    root, left = report.tables["surrogate.nodes"].iloc[:2].itertuples()
    assert root.feature == "days_since_2011"
    assert float(left.answer.removeprefix("up to ")) == pytest.approx(435, abs=10)
    assert 0.75 <= report.metrics["surrogate.tree_r2"].value <= 0.82
