"""Tree Shapley values against the formula over all coalitions, and against shap."""

from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from scipy.special import logit
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from reportgen.engine import Request
from reportgen.engine.trees import attribution
from tests.engine.cases import LEVELS, NUMBERS, engine_for, gate, naive, random_table, target_for


def enumerated(model, rows, background, weight, scale):
    def worth(names):
        predictions = naive(model, background, Request(rows[list(names)]))
        return np.average(scale(predictions), axis=0, weights=weight)

    count = rows.shape[1]
    worths = {
        frozenset(names): worth(names) for size in range(count + 1) for names in combinations(rows, size)
    }
    values = [
        sum(
            (worths[others | {name}] - without) / (count * comb(count - 1, len(others)))
            for others, without in worths.items()
            if name not in others
        )
        for name in rows
    ]
    return np.stack(values, axis=1)


def fitted(estimator, task, seed=0, **model):
    frame, signal = random_table(seed)
    encode = make_column_transformer((OneHotEncoder(sparse_output=False), LEVELS), remainder="passthrough")
    return gate(make_pipeline(encode, estimator).fit(frame, target_for(task, signal)), frame, **model)


@pytest.mark.parametrize(
    ("estimator", "task", "log_odds", "settings"),
    [
        (ensemble.RandomForestRegressor(4), "regression", False, {}),
        (ensemble.RandomForestClassifier(4), "binary", False, {"positive_class": "0"}),
        (ensemble.ExtraTreesClassifier(4), "multiclass", False, {}),
        (ensemble.HistGradientBoostingClassifier(max_iter=5), "binary", True, {}),
        (LGBMClassifier(n_estimators=5, verbose=-1, sigmoid=2), "binary", True, {"positive_class": "0"}),
    ],
)
def test_equal_to_enumeration_by_original_feature(estimator, task, log_odds, settings, monkeypatch):
    monkeypatch.setattr(attribution, "TASK_ROWS", 7)
    model, frame = fitted(estimator.set_params(random_state=0), task, **settings)
    rows, background, weight = frame[:20], frame[15:45], np.random.default_rng(0).random(30)
    with engine_for(model, frame, jobs=2) as engine:
        found = engine.tree_shapley(rows, background, weight, log_odds=log_odds)
    expected = enumerated(model, rows, background, weight, logit if log_odds else np.asarray)
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-11)


@pytest.mark.parametrize(
    "estimator",
    [XGBRegressor(n_estimators=20, n_jobs=1), ensemble.ExtraTreesRegressor(5, random_state=0)],
    ids=["shallow", "deep"],
)
def test_equal_to_shap(estimator):
    shap = pytest.importorskip("shap")
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 9, (500, 14)).astype(float)).add_prefix("x")
    estimator.fit(frame, frame.x0 * frame.x1 + frame.sum(axis=1) + rng.normal(size=500))
    explainer = shap.TreeExplainer(estimator, frame[:60], feature_perturbation="interventional")
    with engine_for(*gate(estimator, frame)) as engine:
        found = engine.tree_shapley(frame[50:350], frame[:60], np.ones(60), log_odds=False)
    # shap's interventional walk works in single precision.
    np.testing.assert_allclose(found[..., 0], explainer.shap_values(frame[50:350]), rtol=0, atol=2e-5)


@pytest.mark.parametrize(
    ("estimator", "task", "log_odds"),
    [
        (ensemble.HistGradientBoostingClassifier(max_iter=2), "binary", False),
        (ensemble.HistGradientBoostingClassifier(max_iter=2), "multiclass", False),
        (ensemble.HistGradientBoostingRegressor(max_iter=2, loss="poisson"), "regression", False),
        (ensemble.RandomForestClassifier(2), "binary", True),
    ],
)
def test_none_where_the_scale_is_not_a_sum_of_leaves(estimator, task, log_odds):
    model, frame = fitted(estimator, task)
    with engine_for(model, frame) as engine:
        assert engine.tree_shapley(frame[:5], frame[:9], np.ones(9), log_odds=log_odds) is None


@pytest.mark.parametrize(("estimator", "engine"), [(Ridge(), "auto"), (DecisionTreeRegressor(), "generic")])
def test_none_without_the_tree_walk(estimator, engine):
    frame, signal = random_table(0, missing=False)
    model, frame = gate(estimator.fit(frame[NUMBERS], signal), frame[NUMBERS])
    with engine_for(model, frame, engine=engine) as opened:
        assert opened.tree_shapley(frame[:5], frame[:9], np.ones(9), log_odds=False) is None


@pytest.mark.parametrize("features", [64, 65])
def test_a_path_through_as_many_features_as_there_are_bits(features):
    frame = pd.DataFrame(np.eye(features + 1, features)).add_prefix("x")
    chain = DecisionTreeRegressor().fit(frame, np.append(1.5 ** np.arange(features), 0))
    assert chain.get_depth() == features
    with engine_for(*gate(chain, frame)) as engine:
        found = engine.tree_shapley(frame[:-1], frame[-1:], np.ones(1), log_odds=False)
    if features == 65:
        assert found is None
    else:
        # Each row differs from the background in one feature, which takes all the credit.
        np.testing.assert_allclose(found[..., 0], np.diag(1.5 ** np.arange(features)), atol=1e-6)


def test_values_that_do_not_add_up_are_withheld(monkeypatch, caplog):
    right = attribution.raw_shapley
    monkeypatch.setattr(attribution, "raw_shapley", lambda *arguments: right(*arguments) * 1.001)
    model, frame = fitted(ensemble.RandomForestRegressor(2), "regression")
    with engine_for(model, frame) as engine:
        assert engine.tree_shapley(frame[:5], frame[:9], np.ones(9), log_odds=False) is None
    assert "do not add up" in caplog.text
