"""Models of glum, and XGBoost's categorical and DART models, predict in an audit as they do by themselves."""

import json
from types import SimpleNamespace

import glum
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.metrics import brier_score_loss
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import reportgen
from reportgen.engine.trees.from_xgboost import read_xgboost
from tests.models.helpers import dumped, refusal


def policies(rows=400):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "power": rng.normal(size=rows),
            # The levels are in an order that a CSV file does not keep.
            "area": pd.Categorical(rng.choice(["c", "a", "b"], rows), ["c", "a", "b"]),
            "doors": pd.Categorical(rng.integers(3, 6, rows)),
        }
    )
    return table, pd.Series(rng.poisson(np.exp(0.3 * table.power + (table.area == "a"))), name="claims")


INPUTS, CLAIMS = policies()


def audited(path, target=CLAIMS, inputs=INPUTS, methods=("performance",), **model):
    inputs.assign(claims=target, note="n").iloc[:, ::-1].to_csv(path.parent / "data.csv", index=False)
    config = {
        "model": {"path": path, **model},
        "data": {"path": path.parent / "data.csv", "target": "claims"},
        "methods": {name: {} for name in methods},
        "compute": {"jobs": 1},
        "output": {"formats": [], "dir": path.parent / "reports"},
    }
    return reportgen.run(config)


def assert_predicts(report, predictions):
    expected = np.abs(predictions - CLAIMS).mean()
    assert report.metrics["performance.mae"].value == pytest.approx(expected, rel=1e-6)


def glm(**settings):
    return glum.GeneralizedLinearRegressor(**{"family": "poisson", "drop_first": True} | settings)


@pytest.mark.parametrize(
    "model",
    [
        glm(),
        glm(drop_first=False, alpha=0.01),
        glm(formula="np.exp(power) + C(area) + doors"),
        make_pipeline(
            make_column_transformer(
                (StandardScaler(), ["power"]), remainder="passthrough", verbose_feature_names_out=False
            ).set_output(transform="pandas"),
            glm(),
        ),
    ],
)
def test_a_glum_model_with_categories(model, tmp_path):
    report = audited(dumped(model.fit(INPUTS, CLAIMS), tmp_path), methods=("performance", "pdp"))
    assert_predicts(report, model.predict(INPUTS))
    kinds = report.tables["data.features"].set_index("feature")["kind"].to_dict()
    assert kinds == {"power": "numeric", "area": "categorical", "doors": "categorical"}
    assert (report.model["link"], report.crashed) == ("log", [])


def test_a_binomial_glum_model_is_a_classifier(tmp_path):
    claimed = (CLAIMS > 0).astype(int)
    model = glm(family="binomial").fit(INPUTS, claimed)
    report = audited(dumped(model, tmp_path), claimed)
    expected = brier_score_loss(claimed, model.predict(INPUTS))
    assert report.metrics["performance.brier"].value == pytest.approx(expected)


def test_a_level_that_a_glum_model_never_saw_is_named(tmp_path):
    path = dumped(glm().fit(INPUTS, CLAIMS), tmp_path)
    inputs = INPUTS.assign(area=INPUTS.area.cat.rename_categories({"b": "new"}))
    assert 'the value "new" in the column "area"' in refusal(audited, path, inputs=inputs)


@pytest.mark.filterwarnings("ignore:.*is deprecated")
@pytest.mark.parametrize("saved", ["model.json", "model.joblib"])
@pytest.mark.parametrize("settings", [{}, {"booster": "dart", "rate_drop": 0.5}], ids=["plain", "dart"])
def test_the_first_rounds_of_a_categorical_xgboost_model(settings, saved, tmp_path):
    model = xgboost.XGBRegressor(n_estimators=8, enable_categorical=True, n_jobs=1, **settings)
    dumped(model.fit(INPUTS, CLAIMS), tmp_path)
    model.save_model(tmp_path / "model.json")
    report = audited(tmp_path / saved, rounds=5)
    assert_predicts(report, model.predict(INPUTS, iteration_range=(0, 5)))
    assert report.provenance["engine"]["way"] == "tree_walk"


@pytest.mark.filterwarnings("ignore:.*is deprecated")
def test_the_weights_of_dart_are_read_from_where_xgboost_3_4_keeps_them():
    model = xgboost.XGBRegressor(n_estimators=8, booster="dart", rate_drop=0.5, max_depth=1, n_jobs=1)
    booster = model.fit(INPUTS[["power"]], CLAIMS).get_booster()
    saved = json.loads(booster.save_raw("json"))
    boosting = saved["learner"]["gradient_booster"]
    if boosting["name"] == "dart":
        trees = boosting["gbtree"]["model"] | {"weight_drop": boosting["weight_drop"]}
        saved["learner"]["gradient_booster"] = {"name": "gbtree", "model": trees}
    ensemble = read_xgboost(SimpleNamespace(save_raw=lambda _: json.dumps(saved))).ensemble
    # Each tree has one split, so a very low value reaches every left leaf.
    leaves = ensemble.nodes.value[ensemble.nodes.starts[:-1] + 1].sum(axis=0)
    assert ensemble.raw(leaves) == pytest.approx(model.predict(pd.DataFrame({"power": [-99.0]})), rel=1e-5)
