"""The tree walk against each library's own predict."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble, tree
from sklearn.compose import make_column_transformer
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder

from reportgen.engine import Request
from reportgen.engine.trees import walk
from tests.engine.cases import (
    LEVELS,
    NUMBERS,
    answers,
    assert_answers_as_the_model,
    engine_for,
    gate,
    naive,
    random_table,
    target_for,
)

SINGLE = 1e-5
FEW = {"n_estimators": 8, "random_state": 0}
XGB = FEW | {"n_jobs": 1, "enable_categorical": True, "max_cat_to_onehot": 5}
LGB = FEW | {"n_jobs": 1, "verbose": -1, "min_child_samples": 3, "min_data_per_group": 3, "cat_smooth": 1}
HIST = {"max_iter": 8, "min_samples_leaf": 3}

PIPELINE_ENDS = [
    ("regression", tree.DecisionTreeRegressor(random_state=0)),
    ("multiclass", tree.DecisionTreeClassifier(max_leaf_nodes=30, random_state=0)),
    ("binary", tree.ExtraTreeClassifier(random_state=0)),
    ("regression", ensemble.RandomForestRegressor(**FEW)),
    ("binary", ensemble.RandomForestClassifier(**FEW, class_weight="balanced")),
    ("multiclass", ensemble.ExtraTreesClassifier(**FEW)),
    ("regression", ensemble.GradientBoostingRegressor(**FEW, loss="huber")),
    ("regression", ensemble.GradientBoostingRegressor(**FEW, init="zero")),
    ("binary", ensemble.GradientBoostingClassifier(**FEW, loss="exponential")),
    ("binary", ensemble.GradientBoostingClassifier(n_iter_no_change=1, learning_rate=0.9, random_state=0)),
    ("multiclass", ensemble.GradientBoostingClassifier(**FEW)),
    ("regression", xgboost.XGBRegressor(**XGB)),
    ("binary", lightgbm.LGBMClassifier(**LGB)),
]
WITH_OWN_CATEGORIES = [
    ("regression", ensemble.HistGradientBoostingRegressor(**HIST)),
    ("regression", ensemble.HistGradientBoostingRegressor(**HIST, loss="poisson")),
    (
        "binary",
        ensemble.HistGradientBoostingClassifier(early_stopping=True, n_iter_no_change=1, random_state=0),
    ),
    ("multiclass", ensemble.HistGradientBoostingClassifier(**HIST)),
    ("regression", xgboost.XGBRegressor(**XGB, missing=0)),
    ("regression", xgboost.XGBRegressor(**XGB, objective="reg:tweedie")),
    ("regression", xgboost.XGBRegressor(**XGB, objective="count:poisson")),
    ("regression", xgboost.XGBRegressor(**XGB, booster="dart", rate_drop=0.5)),
    ("regression", xgboost.XGBRegressor(**XGB, gamma=1, grow_policy="lossguide", max_depth=0)),
    ("regression", xgboost.XGBRFRegressor(**XGB)),
    ("binary", xgboost.XGBClassifier(**XGB, scale_pos_weight=3)),
    ("multiclass", xgboost.XGBClassifier(**XGB, num_parallel_tree=2, subsample=0.7)),
    ("multiclass", xgboost.XGBClassifier(**XGB, objective="multi:softmax")),
    ("regression", lightgbm.LGBMRegressor(**LGB)),
    ("regression", lightgbm.LGBMRegressor(**LGB, zero_as_missing=True)),
    ("regression", lightgbm.LGBMRegressor(**LGB, use_missing=False)),
    ("regression", lightgbm.LGBMRegressor(**LGB, objective="tweedie")),
    ("regression", lightgbm.LGBMRegressor(**LGB, min_split_gain=1e9)),
    ("binary", lightgbm.LGBMClassifier(**LGB, sigmoid=0.7)),
    ("binary", lightgbm.LGBMClassifier(**LGB, boosting_type="rf", subsample=0.6, subsample_freq=1)),
    ("multiclass", lightgbm.LGBMClassifier(**LGB)),
]


def numbered(cases):
    return [
        pytest.param(seed, task, estimator, id=f"{seed}-{type(estimator).__name__}")
        for seed, (task, estimator) in enumerate(cases)
    ]


def tolerance_of(estimator):
    return SINGLE if type(estimator).__module__.startswith("xgboost") else 1e-11


def with_categories(seed, **options):
    frame, signal = random_table(seed, **options)
    return frame.astype(dict.fromkeys(LEVELS, "category")), signal


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize(("seed", "task", "estimator"), numbered(PIPELINE_ENDS))
def test_trees_at_the_end_of_a_pipeline(seed, task, estimator, is_sparse):
    takes_missing = "Boosting" not in type(estimator).__name__ and not is_sparse
    frame, signal = random_table(seed, missing=takes_missing)
    encode = make_column_transformer(
        (OneHotEncoder(), LEVELS), remainder="passthrough", sparse_threshold=float(is_sparse)
    )
    pipeline = make_pipeline(encode, estimator).fit(frame, target_for(task, signal))
    assert_answers_as_the_model(*gate(pipeline, frame), "tree_walk", tolerance=tolerance_of(estimator))


@pytest.mark.parametrize(("seed", "task", "estimator"), numbered(WITH_OWN_CATEGORIES))
def test_bare_boosters_with_categories_and_missing_values(seed, task, estimator):
    frame, signal = with_categories(seed)
    estimator.fit(frame, target_for(task, signal))
    assert_answers_as_the_model(*gate(estimator, frame), "tree_walk", tolerance=tolerance_of(estimator))


@pytest.mark.parametrize(
    "estimator",
    [
        ensemble.RandomForestRegressor(**FEW),
        ensemble.HistGradientBoostingRegressor(**HIST),
        xgboost.XGBRegressor(**XGB),
        lightgbm.LGBMRegressor(**LGB),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_values_on_and_beside_every_threshold_and_blanks_never_seen(estimator):
    frame, signal = random_table(1, missing=False)
    frame = frame[NUMBERS].astype(float)
    model, frame = gate(estimator.fit(frame, signal), frame)
    with engine_for(model, frame) as engine:
        nodes = engine.selection.backend.solver.ensemble.nodes
    requests = []
    for column, name in enumerate(frame):
        exact = np.unique(nodes.threshold[(nodes.column == column) & (nodes.left >= 0)])[:120]
        single = exact.astype(np.float32)
        beside = [
            np.nextafter(at, at.dtype.type(side)) for at in (exact, single) for side in (-np.inf, np.inf)
        ]
        values = np.concatenate([exact, single, *beside, [0.0, -0.0, 1e-40, np.nan]])
        requests.append(Request(pd.DataFrame({name: values})))
        requests.append(Request(pd.DataFrame({name: values, frame.columns[column - 1]: values[::-1]})))
    tolerance = tolerance_of(estimator)
    assert_answers_as_the_model(model, frame, "tree_walk", requests=requests, rows=8, tolerance=tolerance)


@pytest.mark.parametrize("is_native", [False, True])
def test_xgboost_stops_at_its_best_round(is_native):
    frame, signal = with_categories(2)
    wrapper = xgboost.XGBRegressor(**XGB | {"n_estimators": 99}, early_stopping_rounds=3, learning_rate=1)
    wrapper.fit(frame[:200], signal[:200], eval_set=[(frame[200:], signal[200:])], verbose=False)
    booster = wrapper.get_booster()
    assert booster.best_iteration + 1 < booster.num_boosted_rounds()
    assert_answers_as_the_model(
        *gate(booster if is_native else wrapper, frame), "tree_walk", tolerance=SINGLE
    )


def test_lightgbm_stops_at_its_best_round():
    frame, signal = with_categories(2)
    options = {"learning_rate": 1, "verbose": -1, "num_threads": 1, "early_stopping_round": 3}
    training = lightgbm.Dataset(frame[:200], signal[:200])
    held_out = training.create_valid(frame[200:], signal[200:])
    booster = lightgbm.train(options, training, valid_sets=[held_out], keep_training_booster=True)
    assert 0 < booster.best_iteration < booster.num_trees()
    assert_answers_as_the_model(*gate(booster, frame), "tree_walk")


@pytest.mark.parametrize(
    "estimator", [ensemble.HistGradientBoostingRegressor(**HIST), lightgbm.LGBMRegressor(**LGB)]
)
def test_a_level_that_the_model_never_saw(estimator):
    frame, signal = with_categories(3)
    estimator.fit(frame, signal)
    frame["town"] = frame.town.cat.add_categories("new")
    frame.loc[::3, "town"] = "new"
    assert_answers_as_the_model(*gate(estimator, frame), "tree_walk")


def test_categories_named_by_position_after_an_ordinal_encoder():
    frame, signal = random_table(4)
    encode = make_column_transformer(("passthrough", NUMBERS), (OrdinalEncoder(), LEVELS))
    boosting = ensemble.HistGradientBoostingClassifier(**HIST, categorical_features=[3, 4])
    pipeline = make_pipeline(encode, boosting).fit(frame, target_for("binary", signal))
    assert_answers_as_the_model(*gate(pipeline, frame, positive_class="0"), "tree_walk")


def test_a_model_fitted_on_a_bare_array():
    frame, signal = random_table(5)
    forest = ensemble.RandomForestRegressor(**FEW).fit(frame[NUMBERS].to_numpy(), signal)
    assert_answers_as_the_model(*gate(forest, frame[NUMBERS]), "tree_walk")


def test_features_with_too_many_cells_and_small_tasks(monkeypatch):
    monkeypatch.setattr(walk, "MOST_CELLS", 70)
    monkeypatch.setattr(walk, "FORKED_ROWS", 7)
    monkeypatch.setattr(walk, "FORKED_SUMS", 400)
    monkeypatch.setattr(walk, "TASK_SUMS", 50)
    monkeypatch.setattr("reportgen.engine.encoder.SPAN_CELLS", 40)
    frame, signal = random_table(6)
    forest = ensemble.ExtraTreesClassifier(**FEW).fit(frame[NUMBERS], target_for("multiclass", signal))
    assert_answers_as_the_model(*gate(forest, frame[NUMBERS]), "tree_walk")


@pytest.mark.parametrize("names", [["whole", "gappy"], ["colour", "town"], ["smooth", "town"]])
def test_features_that_fork_together(names, monkeypatch):
    """Their cells fill several lanes, and reach a leaf in many runs."""
    frame, signal = with_categories(8)
    model, frame = gate(ensemble.HistGradientBoostingRegressor(**HIST).fit(frame, signal), frame)
    picks = np.random.default_rng(0).integers(len(frame), size=(25, 15))
    with engine_for(model, frame) as engine:
        assert engine.describe()["way"] == "tree_walk"
        monkeypatch.delattr(walk.TreeSolver, "sums")
        (found,) = answers(engine, frame[:25], [Request(frame[names], picks)])
    np.testing.assert_allclose(found, naive(model, frame[:25], Request(frame[names], picks)), atol=1e-11)


def test_partial_dependence_equals_scikit_learn_on_a_grid_of_200():
    frame, signal = random_table(7, missing=False)
    frame = frame[NUMBERS].astype(float)
    forest = ensemble.GradientBoostingClassifier(**FEW, max_depth=7).fit(frame, target_for("binary", signal))
    expected = partial_dependence(forest, frame, ["smooth"], method="brute", grid_resolution=200, kind="both")
    grid = Request(pd.DataFrame({"smooth": expected.grid_values[0]}))
    with engine_for(*gate(forest, frame)) as engine:
        (curves,) = answers(engine, frame, [grid])
        assert engine.describe()["way"] == "tree_walk"
    np.testing.assert_allclose(curves[..., 0], expected.individual[0], rtol=0, atol=1e-12)


def test_an_ignored_feature_changes_no_digit():
    frame, signal = random_table(8)
    frame = frame[NUMBERS].assign(idle=0.0)
    booster = xgboost.XGBRegressor(**XGB).fit(frame, signal)
    frame["idle"] = np.arange(len(frame), dtype=float)
    with engine_for(*gate(booster, frame)) as engine:
        own, altered = answers(engine, frame, [Request(pd.DataFrame(index=[0])), Request(frame[["idle"]])])
    assert (altered == own).all()


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (ensemble.GradientBoostingRegressor(**FEW, init=LinearRegression()), "starts from another model"),
        (xgboost.XGBRegressor(booster="gblinear", n_jobs=1), "its booster is linear"),
        (lightgbm.LGBMRegressor(**LGB, linear_tree=True), "its leaves hold linear models"),
        (lightgbm.LGBMRegressor(**LGB, reg_sqrt=True), "regression sqrt has no known link"),
        (
            type("Forest", (ensemble.RandomForestRegressor,), {})(**FEW),
            "Forest is not a supported tree model",
        ),
    ],
)
def test_what_cannot_be_walked_falls_back_and_says_why(estimator, cause):
    frame, signal = random_table(9, missing=False)
    model, frame = gate(estimator.fit(frame[NUMBERS], signal), frame[NUMBERS])
    assert cause in assert_answers_as_the_model(model, frame, "generic", tolerance=SINGLE)["reason"]
