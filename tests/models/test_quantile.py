"""A regression's quantile comes from its objective, or from the config."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import xgboost
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, QuantileRegressor, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import reportgen
from tests.models.helpers import in_memory, refusal

RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.normal(size=120), "b": RNG.normal(size=120)})
Y = np.exp(X.a / 2 + RNG.normal(size=120) / 2)
TABLE = X.assign(y=Y)
LIGHT = {"n_estimators": 2, "n_jobs": 1, "verbose": -1}
CAT = {"iterations": 2, "verbose": 0, "thread_count": 1, "allow_writing_files": False}


def linear():
    return QuantileRegressor(quantile=0.8, alpha=0)


def extreme():
    return xgboost.XGBRegressor(objective="reg:quantileerror", quantile_alpha=0.8, n_estimators=2, n_jobs=1)


def light():
    return lightgbm.LGBMRegressor(objective="quantile", alpha=0.8, **LIGHT)


def cat():
    return catboost.CatBoostRegressor(loss_function="Quantile:alpha=0.8", **CAT)


def settled(model, **source):
    opened = in_memory(model, TABLE, "y", **source).model
    (assumption,) = (each for each in opened.assumptions if each.key == "model.quantile")
    return opened.quantile, assumption.source, assumption.in_doubt


@pytest.mark.parametrize(
    "fit",
    [
        lambda: make_pipeline(StandardScaler(), linear()).fit(X, Y),
        lambda: GridSearchCV(linear(), {"alpha": [0]}, cv=2).fit(X, Y),
        lambda: TransformedTargetRegressor(linear(), func=np.log, inverse_func=np.exp).fit(X, Y),
        lambda: GradientBoostingRegressor(loss="quantile", alpha=0.8, n_estimators=2).fit(X, Y),
        lambda: HistGradientBoostingRegressor("quantile", quantile=0.8, max_iter=2).fit(X, Y),
        lambda: extreme().fit(X, Y),
        lambda: make_pipeline(StandardScaler(), light()).fit(X, Y),
        lambda: make_pipeline(StandardScaler(), cat()).fit(X, Y),
        lambda: smf.quantreg("y ~ a + b", TABLE).fit(q=0.8),
    ],
)
def test_the_objective_proves_the_quantile(fit):
    assert settled(fit()) == (0.8, "proven", False)


@pytest.mark.parametrize(("make", "name"), [(extreme, "m.ubj"), (light, "m.txt"), (cat, "m.cbm")])
def test_a_saved_booster_keeps_its_quantile(make, name, tmp_path):
    fitted = make().fit(X, Y)
    getattr(fitted, "booster_", fitted).save_model(str(tmp_path / name))
    config = {"model": {"path": tmp_path / name}, "data": {"target": "y"}, "methods": {}}
    report = reportgen.run(config | {"output": {"formats": [], "dir": tmp_path / "out"}}, data=TABLE)
    assert report.model["quantile"] == 0.8


def test_what_states_no_quantile_predicts_the_mean():
    assert settled(Ridge().fit(X, Y)) == (None, "proven", False)
    assert settled(lambda rows: rows.a) == (None, "open", False)
    assert settled(lambda rows: rows.a, quantile=0.9) == (0.9, "stated", False)


def test_absolute_error_estimates_the_median_and_may_stand_for_the_mean():
    model = HistGradientBoostingRegressor("absolute_error", max_iter=2).fit(X, Y)
    assert settled(model) == (0.5, "proven", False)
    assert settled(model, quantile="mean") == (None, "stated", False)


@pytest.mark.parametrize(
    ("model", "stated", "words"),
    [(linear(), 0.9, "the 0.8 quantile"), (linear(), "mean", "the 0.8 quantile"), (Ridge(), 0.9, "the mean")],
)
def test_the_config_cannot_contradict_the_model(model, stated, words):
    message = refusal(settled, model.fit(X, Y), quantile=stated)
    assert f"model.quantile is {stated}" in message and words in message


def test_a_classifier_has_no_quantile():
    model = LogisticRegression().fit(X, Y > 1)
    assert "only to a regression" in refusal(in_memory, model, X, quantile=0.9)
    assert "model.quantile" not in {each.key for each in in_memory(model, X).model.assumptions}
