"""Encoding once against the whole pipeline's own predict, and the three ways against each other."""

import numpy as np
import pytest
from sklearn import linear_model, preprocessing
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import SVC, SVR, LinearSVC

from reportgen.engine.trees.readers import READERS
from tests.engine.cases import LEVELS, NUMBERS, assert_answers_as_the_model, gate, random_table, target_for

pytestmark = pytest.mark.filterwarnings("ignore:::sklearn")


def number_steps():
    return [
        "passthrough",
        preprocessing.StandardScaler(copy=False),
        preprocessing.RobustScaler(),
        preprocessing.MinMaxScaler(clip=True),
        preprocessing.PowerTransformer(),
        preprocessing.QuantileTransformer(n_quantiles=20),
        preprocessing.KBinsDiscretizer(4, strategy="uniform"),
        preprocessing.KBinsDiscretizer(6, strategy="uniform", encode="ordinal"),
        preprocessing.SplineTransformer(),
        preprocessing.FunctionTransformer(np.arcsinh),
        make_union(preprocessing.Binarizer(), preprocessing.MaxAbsScaler()),
        SelectKBest(f_regression, k=2),
    ]


def level_steps():
    return [
        preprocessing.OneHotEncoder(),
        preprocessing.OneHotEncoder(drop="first", sparse_output=False),
        preprocessing.OneHotEncoder(max_categories=6, handle_unknown="infrequent_if_exist"),
        preprocessing.OrdinalEncoder(encoded_missing_value=-1),
        preprocessing.TargetEncoder(),
        make_pipeline(SimpleImputer(strategy="most_frequent"), preprocessing.OneHotEncoder(drop="if_binary")),
    ]


def preprocessor(seed):
    numbers = make_pipeline(SimpleImputer(add_indicator=seed % 3 == 0), number_steps()[seed % 12])
    return make_column_transformer(
        (level_steps()[seed % 6], LEVELS),
        (numbers, NUMBERS),
        (MissingIndicator(), ["gappy"]),
        ("drop", ["whole"]),
        sparse_threshold=seed // 6 % 2,
    )


@pytest.mark.parametrize("seed", range(12))
def test_the_three_ways_agree_on_random_pipelines(seed, monkeypatch):
    frame, signal = random_table(seed)
    forest = (RandomForestRegressor, ExtraTreesRegressor)[seed % 2](4, random_state=seed)
    pipeline = make_pipeline(make_pipeline(preprocessor(seed)), "passthrough", make_pipeline(forest))
    model, frame = gate(pipeline.fit(frame, signal), frame)
    assert_answers_as_the_model(model, frame, "tree_walk", rows=10)
    assert_answers_as_the_model(model, frame, "generic", rows=10, engine="generic")
    monkeypatch.delitem(READERS, f"sklearn.{type(forest).__name__}")
    assert_answers_as_the_model(model, frame, "encode_once", rows=10)


ENDS = [
    ("regression", linear_model.Ridge(), True),
    ("regression", linear_model.PoissonRegressor(), True),
    ("binary", linear_model.LogisticRegression(), True),
    ("binary", LinearSVC(), True),
    ("multiclass", linear_model.LogisticRegression(), True),
    ("regression", MLPRegressor(hidden_layer_sizes=(6, 3), activation="tanh", max_iter=5), True),
    ("binary", MLPClassifier(5, max_iter=5), True),
    ("multiclass", MLPClassifier(5, activation="logistic", max_iter=5), True),
    ("regression", SVR(), False),
    ("multiclass", SVC(), False),
    ("binary", linear_model.SGDClassifier(loss="log_loss"), False),
    ("multiclass", MLPClassifier(19, max_iter=5), True),
    ("regression", MLPRegressor(hidden_layer_sizes=(6, 3), max_iter=5), True),
]


@pytest.mark.parametrize("seed", range(len(ENDS)))
def test_any_final_estimator(seed):
    task, estimator, has_layers = ENDS[seed]
    frame, signal = random_table(seed)
    pipeline = make_pipeline(preprocessor(seed), estimator).fit(frame, target_for(task, signal))
    described = assert_answers_as_the_model(*gate(pipeline, frame), "encode_once", tolerance=1e-10)
    assert ("first linear step" in described["reason"]) == has_layers


@pytest.mark.parametrize("final", [HistGradientBoostingRegressor(max_iter=5), None])
def test_steps_that_give_frames(final):
    frame, signal = random_table(0)
    frame["town"] = frame.town.astype("category")
    encode = make_column_transformer(
        (preprocessing.OneHotEncoder(sparse_output=False), ["colour"]),
        (SimpleImputer(), NUMBERS),
        remainder="passthrough" if final else "drop",
    ).set_output(transform="pandas")
    pipeline = make_pipeline(encode, final or SVR()).fit(frame, signal)
    assert_answers_as_the_model(*gate(pipeline, frame), "tree_walk" if final else "encode_once")


def test_a_column_that_was_empty_at_fit():
    frame, signal = random_table(1)
    frame = frame[NUMBERS].assign(whole=np.nan)
    pipeline = make_pipeline(SimpleImputer(add_indicator=True), SVR()).fit(frame, signal)
    assert_answers_as_the_model(*gate(pipeline, frame), "encode_once")


class Blending(preprocessing.StandardScaler):
    def transform(self, X):
        return super().transform(X).cumsum(axis=1)


MIXERS = [
    PCA(2),
    preprocessing.PolynomialFeatures(),
    preprocessing.Normalizer(),
    preprocessing.FunctionTransformer(lambda table: table * table[:, :1]),
    Blending(),
]


@pytest.mark.parametrize("mixer", MIXERS, ids=lambda mixer: type(mixer).__name__)
def test_steps_that_mix_columns_end_the_shortcut(mixer):
    frame, signal = random_table(2)
    forest = RandomForestRegressor(3, random_state=0)
    after = make_pipeline(SimpleImputer(), mixer, forest).fit(frame[NUMBERS], signal)
    described = assert_answers_as_the_model(*gate(after, frame[NUMBERS]), "encode_once", rows=8)
    assert type(mixer).__name__ in described["reason"]

    inside = make_column_transformer((make_pipeline(SimpleImputer(), mixer), NUMBERS))
    within = make_pipeline(inside, forest).fit(frame[NUMBERS], signal)
    described = assert_answers_as_the_model(*gate(within, frame[NUMBERS]), "generic", rows=8)
    assert "not known to treat columns separately" in described["reason"]
