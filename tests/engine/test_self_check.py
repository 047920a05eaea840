"""A shortcut that is wrong only on altered rows must be caught, and the numbers must still be right."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer, OneHotEncoder
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from reportgen.engine import Request, preprocessing
from reportgen.engine.trees import from_sklearn, from_xgboost, readers, walk
from tests.engine.cases import (
    LEVELS,
    NUMBERS,
    answers,
    assert_answers_as_the_model,
    engine_for,
    gate,
    random_table,
)

CAUGHT = "its results differed from the model's own predictions"


@pytest.fixture
def forest():
    frame, signal = random_table(0)
    encode = make_column_transformer((OneHotEncoder(sparse_output=False), LEVELS), remainder="passthrough")
    return gate(make_pipeline(encode, RandomForestRegressor(4, random_state=0)).fit(frame, signal), frame)


def test_a_passed_check_is_recorded(forest):
    with engine_for(*forest) as engine:
        check = engine.describe()["check"]
    assert check["predictions"] > 1000
    assert check["difference"] <= check["allowed"] < 1e-9


def test_a_step_wrongly_taken_to_treat_each_column_alone(monkeypatch):
    monkeypatch.setitem(preprocessing.RULES, "sklearn.Normalizer", lambda step, owners: owners)
    frame, signal = random_table(0, missing=False)
    pipeline = make_pipeline(Normalizer(), SVR()).fit(frame[NUMBERS], signal)
    assert CAUGHT in assert_answers_as_the_model(*gate(pipeline, frame[NUMBERS]), "generic")["reason"]


def test_columns_given_to_the_wrong_feature(monkeypatch, forest):
    def reversed_owners(step, owners):
        return owners.repeat(step._n_features_outs)[::-1]

    monkeypatch.setitem(preprocessing.RULES, "sklearn.OneHotEncoder", reversed_owners)
    assert CAUGHT in assert_answers_as_the_model(*forest, "generic")["reason"]


def test_a_walk_that_is_wrong_in_one_cell(monkeypatch, forest):
    right = walk.TreeSolver._curves

    def wrong(self, matrix, cells):
        curves = right(self, matrix, cells)
        curves[-1] += int(1e-6 / self.ensemble.unit)
        return curves

    monkeypatch.setattr(walk.TreeSolver, "_curves", wrong)
    assert CAUGHT in assert_answers_as_the_model(*forest, "encode_once")["reason"]


def test_the_wrong_side_of_a_threshold(monkeypatch):
    right = from_xgboost._tree

    def at_most_for_below(stored, weight, score):
        return right(stored, weight, score)._replace(threshold=np.float32(stored["split_conditions"]))

    monkeypatch.setattr(from_xgboost, "_tree", at_most_for_below)
    frame, signal = random_table(0)
    booster = XGBRegressor(n_estimators=3, n_jobs=1).fit(frame[NUMBERS], signal)
    assert CAUGHT in assert_answers_as_the_model(*gate(booster, frame[NUMBERS]), "generic")["reason"]


@pytest.mark.parametrize(("rare", "is_held"), [(0.0, False), (np.nan, False), (0.125, True)])
def test_a_walk_that_misreads_a_zero_a_blank_or_one_row_of_six_thousand(monkeypatch, rare, is_held):
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=6000)})
    frame.loc[4321, "x"] = rare if is_held else 1
    fitted = DecisionTreeRegressor(max_depth=3).fit(frame, frame.x)

    def misread(table):
        return np.where(np.isclose(table, rare, 0, 0, equal_nan=True), -50, np.float32(table)).astype(float)

    monkeypatch.setattr(from_sklearn, "_rounded_to_single", misread)
    with engine_for(*gate(fitted, frame)) as engine:
        assert CAUGHT in engine.describe()["reason"]


def test_a_zero_that_the_data_lacks_and_the_model_refuses_costs_no_shortcut():
    frame = pd.DataFrame({"x": np.arange(1.0, 30), "z": 2.0})
    fitted = make_pipeline(FunctionTransformer(np.log), SVR()).fit(frame, frame.x)
    assert_answers_as_the_model(*gate(fitted, frame), "encode_once")


def test_lightgbm_trained_on_with_another_meaning_of_zero():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(3000, 2)), columns=["x", "z"])
    frame.loc[:5, "x"], frame.loc[6:300, "x"] = 0, np.nan
    target, booster = frame.x.fillna(5) + frame.z, None
    for zero_as_missing in (False, True):
        settings = {"zero_as_missing": zero_as_missing, "verbose": -1, "num_threads": 1}
        booster = lightgbm.train(settings, lightgbm.Dataset(frame, target), 5, init_model=booster)
    with engine_for(*gate(booster, frame)) as engine:
        (found,) = answers(engine, frame, [Request(pd.DataFrame({"x": [0.0]}))])
    np.testing.assert_allclose(found.ravel(), booster.predict(frame.assign(x=0.0)), rtol=1e-12)


def test_a_reader_that_breaks_quotes_no_data(monkeypatch, forest):
    monkeypatch.setitem(readers.READERS, "sklearn.RandomForestRegressor", lambda forest: {}["Ann Smith"])
    reason = assert_answers_as_the_model(*forest, "encode_once")["reason"]
    assert reason.endswith("Direct tree evaluation was abandoned after a KeyError.")


def test_a_single_row_and_a_single_column():
    frame = pd.DataFrame({"x": np.arange(20.0)})
    model, frame = gate(RandomForestRegressor(2).fit(frame, frame.x), frame)
    with engine_for(model, frame.iloc[:1]) as engine:
        assert engine.describe()["way"] == "tree_walk"
