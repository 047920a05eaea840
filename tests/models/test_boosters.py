import json

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.calibration import CalibratedClassifierCV

from tests.models.helpers import (
    FEATURES,
    NUMBERS,
    audited,
    dumped,
    encoded,
    findings,
    in_memory,
    loans,
    opened,
    predictions,
    refusal,
)

TABLE = loans()
# Not the order in which the levels would be sorted.
X = TABLE[FEATURES].assign(region=pd.Categorical(TABLE.region, ["west", "007", "NA"]))


def xgb(kind, **options):
    return kind(**{"n_estimators": 8, "enable_categorical": True, "n_jobs": 1} | options)


def lgb(kind, **options):
    return kind(**{"n_estimators": 8, "verbose": -1, "n_jobs": 1, "min_data_per_group": 5} | options)


def cat(kind, **options):
    quiet = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    return kind(**{"iterations": 8, "depth": 3, "cat_features": ["region"]} | quiet | options)


def own(model, rows=X):
    if not hasattr(model, "predict_proba"):
        return model.predict(rows)
    probabilities = model.predict_proba(rows)
    return probabilities[:, 1] if probabilities.shape[1] == 2 else probabilities


def saved(model, folder, suffix):
    path = folder / f"model.{suffix}"
    if suffix == "joblib":
        return dumped(model, folder)
    if suffix == "pkl":
        booster = model.booster_ if hasattr(model, "booster_") else model.get_booster()
        return dumped(booster, folder, path.name)
    getattr(model, "booster_", model).save_model(str(path))
    return path


XGBOOST = {
    "squared": (xgb(xgboost.XGBRegressor), "amount"),
    "poisson": (xgb(xgboost.XGBRegressor, objective="count:poisson"), "claims"),
    "tweedie": (xgb(xgboost.XGBRegressor, objective="reg:tweedie"), "claims"),
    "dart": (xgb(xgboost.XGBRegressor, booster="dart"), "amount"),
    "binary": (xgb(xgboost.XGBClassifier), "repaid"),
    "softprob": (xgb(xgboost.XGBClassifier), "band"),
    "softmax": (xgb(xgboost.XGBClassifier, objective="multi:softmax"), "band"),
}
LIGHTGBM = {
    "squared": (lgb(lightgbm.LGBMRegressor), "amount"),
    "poisson": (lgb(lightgbm.LGBMRegressor, objective="poisson"), "claims"),
    "tweedie": (lgb(lightgbm.LGBMRegressor, objective="tweedie"), "claims"),
    "binary": (lgb(lightgbm.LGBMClassifier), "repaid"),
    "multiclass": (lgb(lightgbm.LGBMClassifier), "band"),
}
CATBOOST = {
    "squared": (cat(catboost.CatBoostRegressor), "amount"),
    "poisson": (cat(catboost.CatBoostRegressor, loss_function="Poisson"), "claims"),
    "tweedie": (cat(catboost.CatBoostRegressor, loss_function="Tweedie:variance_power=1.5"), "claims"),
    "binary": (cat(catboost.CatBoostClassifier), "risk"),
    "multiclass": (cat(catboost.CatBoostClassifier), "band"),
}
TASKS = {"amount": "regression", "claims": "regression", "band": "multiclass"}


@pytest.mark.parametrize(
    ("model", "target", "suffixes"),
    [
        pytest.param(*case, suffixes, id=f"{suffixes[0]}-{name}")
        for cases, suffixes in [
            (XGBOOST, ["json", "ubj", "joblib", "pkl"]),
            (LIGHTGBM, ["txt", "joblib", "pkl"]),
            (CATBOOST, ["cbm", "joblib"]),
        ]
        for name, case in cases.items()
    ],
)
def test_each_form_of_a_booster_predicts_as_its_wrapper_does(model, target, suffixes, tmp_path):
    model.fit(X, TABLE[target])
    for suffix in suffixes:
        inputs = opened(saved(model, tmp_path, suffix), TABLE, target)
        assert inputs.model.task == TASKS.get(target, "binary")
        assert list(inputs.data.frame) == FEATURES
        np.testing.assert_allclose(predictions(inputs), own(model), rtol=1e-6, err_msg=suffix)


def test_an_early_stopped_booster_stops_at_its_best_round(tmp_path):
    held_out = [(X[150:], TABLE.amount[150:])]
    first = xgb(xgboost.XGBRegressor, n_estimators=60, learning_rate=0.9, early_stopping_rounds=5)
    first.fit(X[:150], TABLE.amount[:150], eval_set=held_out, verbose=False)
    assert first.best_iteration + 1 < first.get_booster().num_boosted_rounds()
    second = lgb(lightgbm.LGBMRegressor, n_estimators=60, learning_rate=0.9, early_stopping_round=5)
    second.fit(X[:150], TABLE.amount[:150], eval_X=X[150:], eval_y=TABLE.amount[150:])
    assert second.best_iteration_ < 60
    for model, suffix in [(first, "ubj"), (first, "pkl"), (second, "txt"), (second, "pkl")]:
        inputs = opened(saved(model, tmp_path, suffix), TABLE, "amount")
        np.testing.assert_allclose(predictions(inputs), model.predict(X), rtol=1e-6)


@pytest.mark.parametrize(
    ("model", "suffix"),
    [
        (xgb(xgboost.XGBRegressor), "json"),
        (xgboost.XGBRegressor(booster="gblinear", n_estimators=5, n_jobs=1), "json"),
        (lgb(lightgbm.LGBMRegressor), "txt"),
        (cat(catboost.CatBoostRegressor, cat_features=None), "cbm"),
    ],
)
def test_a_booster_fitted_on_an_array_takes_columns_by_position(model, suffix, tmp_path):
    rows = X[NUMBERS].to_numpy()
    model.fit(rows, TABLE.amount)
    for form in (suffix, "joblib"):
        inputs = opened(saved(model, tmp_path, form), TABLE, "amount", data={"features": NUMBERS})
        np.testing.assert_allclose(predictions(inputs), model.predict(rows), rtol=1e-6)


@pytest.mark.parametrize(
    "model",
    [
        encoded(xgb(xgboost.XGBClassifier)),
        encoded(lgb(lightgbm.LGBMClassifier)),
        encoded(cat(catboost.CatBoostClassifier, cat_features=None)),
        CalibratedClassifierCV(lgb(lightgbm.LGBMClassifier), cv=2),
        CalibratedClassifierCV(xgb(xgboost.XGBClassifier), cv=2),
    ],
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_a_booster_inside_a_scikit_learn_object(model, tmp_path):
    inputs = opened(dumped(model.fit(X, TABLE.repaid), tmp_path), TABLE, "repaid")
    np.testing.assert_allclose(predictions(inputs), own(model), rtol=1e-6)


@pytest.mark.parametrize(
    ("model", "suffix"), [(XGBOOST["squared"][0], "json"), (LIGHTGBM["squared"][0], "txt")]
)
def test_categories_keep_their_meaning_when_the_data_has_only_some(model, suffix, tmp_path):
    rows = X.assign(
        small=TABLE.band,
        year=pd.Categorical(2020 + TABLE.band),
        size=pd.Categorical.from_codes(TABLE.claims.clip(0, 3), ["s", "m", "l", "xl"], ordered=True),
        flag=TABLE.age > 40,
        age=TABLE.age.mask(TABLE.age < 22),
    )
    model.fit(rows, TABLE.amount)
    some = (rows.region != "007") & (rows.year != 2020) & (rows["size"] != "m")
    inputs = opened(saved(model, tmp_path, suffix), rows.assign(amount=TABLE.amount)[some], "amount")
    np.testing.assert_allclose(predictions(inputs), model.predict(rows[some]), rtol=1e-6)


def test_lightgbm_is_refused_where_two_columns_could_hold_the_same_ordered_levels(tmp_path):
    rows = pd.DataFrame({"a": TABLE.band, "b": pd.Categorical(TABLE.band + 5, ordered=True)})
    model = lgb(lightgbm.LGBMRegressor).fit(rows, TABLE.amount)
    assert "ordered categories" in refusal(opened, saved(model, tmp_path, "txt"), rows, None)


def test_xgboost_levels_outside_ascii_are_right_or_refused(tmp_path):
    names = {"007": "北京a", "NA": "北京b", "west": "北京c"}
    table = TABLE.assign(region=TABLE.region.map(names).astype("category"))
    model = xgb(xgboost.XGBRegressor).fit(table[FEATURES], table.amount)
    for suffix in ("json", "joblib"):
        path = saved(model, tmp_path, suffix)
        np.testing.assert_allclose(predictions(opened(path, table, "amount")), model.predict(table[FEATURES]))
        assert "region" in refusal(opened, path, table[table.region != "北京a"], "amount")


def test_xgboost_without_its_levels_is_refused(tmp_path):
    path = saved(xgb(xgboost.XGBRegressor).fit(X, TABLE.amount), tmp_path, "json")
    content = json.loads(path.read_text())
    del content["learner"]["gradient_booster"]["model"]["cats"]
    path.write_text(json.dumps(content))
    assert "does not store their categories" in refusal(opened, path, TABLE, "amount")


def test_a_level_that_xgboost_refuses_is_named(tmp_path):
    path = saved(xgb(xgboost.XGBRegressor).fit(X, TABLE.amount), tmp_path, "ubj")
    table = TABLE.assign(region=TABLE.region.mask(TABLE.index == 77, "moon"))
    assert 'the value "moon" in the column "region" (1 row of 240)' in refusal(opened, path, table, "amount")


def test_a_native_file_needs_its_classes_named_and_then_maps_them(tmp_path):
    model = xgb(xgboost.XGBClassifier).fit(X, TABLE.risk == "bad")
    for suffix in ("json", "joblib"):
        path = saved(model, tmp_path, suffix)
        assert "model.classes" in refusal(opened, path, TABLE, "risk")
        inputs = opened(path, TABLE, "risk", classes=["good", "bad"], positive_class="good")
        np.testing.assert_allclose(predictions(inputs), model.predict_proba(X)[:, 0], atol=1e-6)
        assert list(inputs.data.target) == list(TABLE.risk == "bad")


def test_raw_margins_are_scores(tmp_path):
    model = xgb(xgboost.XGBClassifier, objective="binary:logitraw").fit(X, TABLE.repaid)
    inputs = opened(saved(model, tmp_path, "json"), TABLE, "repaid")
    assert not inputs.model.gives_probabilities
    np.testing.assert_allclose(predictions(inputs), model.predict(X, output_margin=True), rtol=1e-6)


def test_catboost_keeps_its_threshold_and_takes_coded_categories(tmp_path):
    rows = TABLE[[*NUMBERS, "claims"]]
    model = cat(catboost.CatBoostClassifier, cat_features=["claims"]).fit(rows, TABLE.risk)
    model.set_probability_threshold(0.7)
    inputs = opened(saved(model, tmp_path, "cbm"), TABLE, "risk")
    assert (inputs.model.threshold, inputs.data.features["claims"].kind) == (0.7, "categorical")
    np.testing.assert_allclose(predictions(inputs), own(model, rows))


def test_lightgbm_predicts_in_silence(tmp_path, capfd):
    model = lightgbm.LGBMRegressor(n_estimators=2, min_data_in_leaf=5, n_jobs=1).fit(X, TABLE.amount)
    lightgbm.LGBMRegressor(n_estimators=1, verbose=1, n_jobs=1).fit(X, TABLE.amount)
    capfd.readouterr()
    opened(dumped(model, tmp_path), TABLE, "amount")
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("fitted", "saved"),
    [
        ([7, 1234], ["007", "01234"]),
        (["007", "120"], ["7", "120"]),
        (["007", "120"], ["007", "120"]),
        ([7, 12], ["7.0", "12.0"]),
        (["7.0", "12.0"], ["7", "12"]),
        ([False, True], ["FALSE", "TRUE"]),
        (["False", "True"], ["FALSE", "TRUE"]),
    ],
)
def test_catboost_gets_its_levels_as_they_were_spelled_at_fit(fitted, saved, tmp_path):
    rows = TABLE[["age"]].assign(code=np.take(fitted, TABLE.repaid))
    model = catboost.CatBoostRegressor(5, cat_features=["code"], verbose=0, allow_writing_files=False)
    model.fit(rows, TABLE.amount).save_model(str(tmp_path / "model.cbm"))
    inputs = opened(tmp_path / "model.cbm", TABLE.assign(code=np.take(saved, TABLE.repaid)), "amount")
    np.testing.assert_allclose(predictions(inputs), model.predict(rows))


def test_rounds_past_the_best_are_a_finding_and_a_choice(tmp_path):
    rows = xgboost.DMatrix(X[NUMBERS], TABLE.amount)
    settings = {"eta": 0.6, "nthread": 1}
    split = rows.slice(range(150)), rows.slice(range(150, 240))
    stopped = xgboost.train(
        settings, split[0], 50, evals=[(split[1], "held")], early_stopping_rounds=2, verbose_eval=0
    )
    booster = xgboost.train(settings, rows, 40, xgb_model=stopped)
    booster.save_model(path := tmp_path / "model.json")
    best, held = stopped.best_iteration + 1, booster.num_boosted_rounds()
    found = findings(audited(None, TABLE, "amount", model={"path": path}))["rounds_left_out"]
    assert found.severity == "caution" and f"{best} of its {held} boosting rounds" in found.message
    for stated, rounds in (("all", held), ("best", best), (20, 20)):
        inputs = opened(path, TABLE, "amount", rounds=stated)
        np.testing.assert_allclose(
            predictions(inputs), booster.predict(rows, iteration_range=(0, rounds)), rtol=1e-6
        )
        assert "rounds" not in inputs.model.description
    assert f"has only {held}" in refusal(opened, path, TABLE, "amount", rounds=999)


@pytest.mark.parametrize("suffix", ["txt", "pkl"])
def test_whole_numbers_that_lightgbm_took_as_categories_are_categories(suffix, tmp_path):
    rows = TABLE[[*NUMBERS, "band"]]
    model = lgb(lightgbm.LGBMRegressor).fit(rows, TABLE.amount, categorical_feature=["band"])
    inputs = opened(saved(model, tmp_path, suffix), TABLE, "amount")
    assert [feature.kind for feature in inputs.data.features.values()] == [
        "numeric",
        "numeric",
        "categorical",
    ]
    np.testing.assert_allclose(predictions(inputs), model.predict(rows))


@pytest.mark.filterwarnings("ignore:Cannot compute class probabilities")
@pytest.mark.parametrize("config", [{}, {"returns": "scores"}])
def test_a_custom_loss_gives_scores_and_no_choices_of_its_own(config):
    def logistic(labels, raw):
        chance = 1 / (1 + np.exp(-raw))
        return chance - labels, chance * (1 - chance)

    model = lgb(lightgbm.LGBMClassifier, objective=logistic).fit(X, TABLE.risk)
    inputs = in_memory(model, TABLE, "risk", **config)
    np.testing.assert_allclose(predictions(inputs), model.predict(X, raw_score=True))
    assert not inputs.model.gives_probabilities and not inputs.model.description["own_choice_differs"]


def test_a_wrappers_raw_margin_for_the_first_class_is_its_negative():
    model = xgb(xgboost.XGBClassifier, objective="binary:logitraw").fit(X, TABLE.repaid)
    inputs = in_memory(model, TABLE, "repaid", positive_class=0)
    np.testing.assert_allclose(predictions(inputs), -model.predict(X, output_margin=True))
