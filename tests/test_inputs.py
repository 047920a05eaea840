"""The model and the data together, and the challenger, which must answer the model's question."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from reportgen.audit.inputs import open_inputs
from reportgen.config.loading import load_config
from tests.models.helpers import (
    FEATURES,
    NUMBERS,
    dumped,
    encoded,
    in_memory,
    loans,
    opened,
    predictions,
    refusal,
)
from tests.support import audit

TABLE = loans().assign(grade=lambda table: table.band.map({0: "a", 1: "b", 2: "c"}))
X = TABLE[NUMBERS]


def challenged(target, rival, folder, model=None, **challenger):
    config = {
        "model": model or {},
        "challenger": {"path": dumped(rival, folder), **challenger},
        "data": {"target": target},
    }
    champion = LogisticRegression().fit(X, TABLE[target])
    return open_inputs(load_config(config), model=champion, data=TABLE).challenger


def test_it_takes_its_own_columns_and_the_models_positive_class(tmp_path):
    rival = encoded(LogisticRegression()).fit(TABLE[FEATURES], TABLE.risk)
    _, answers = challenged("risk", rival, tmp_path, {"positive_class": "bad"})
    np.testing.assert_allclose(answers, rival.predict_proba(TABLE[FEATURES])[:, [0]])


def test_classes_in_another_order_are_put_in_the_models(tmp_path):
    rival = LogisticRegression().fit(X, 2 - TABLE.band)
    model, answers = challenged("grade", rival, tmp_path, classes=["c", "b", "a"])
    assert model.classes == ("a", "b", "c")
    np.testing.assert_allclose(answers, rival.predict_proba(X)[:, ::-1])
    rival = LogisticRegression().fit(X, 1 - TABLE.repaid)
    model, answers = challenged("risk", rival, tmp_path, classes=["good", "bad"])
    np.testing.assert_allclose(answers, rival.predict_proba(X)[:, [0]])
    np.testing.assert_array_equal(model.decide(answers), 1 - rival.predict(X))


@pytest.mark.parametrize(
    ("rival", "words"),
    [
        (Ridge().fit(X, TABLE.amount), "predicts bad and good, but the challenger an amount"),
        (LogisticRegression().fit(X, TABLE.grade), "but the challenger a, b and c"),
        (LogisticRegression().fit(X, TABLE.repaid), "List them in challenger.classes"),
    ],
)
def test_one_that_predicts_something_else_is_refused(rival, words, tmp_path):
    assert words in refusal(challenged, "risk", rival, tmp_path)


def test_a_level_that_the_model_never_saw_is_counted_or_refused_by_name():
    later = TABLE.assign(region=TABLE.region.mask(TABLE.index < 12, "moon"))
    tolerant = encoded(Ridge(), handle_unknown="ignore").fit(TABLE[FEATURES], TABLE.amount)
    assert audit(tolerant, later, {}).metrics["data.unseen.region"].value == pytest.approx(12 / 240)
    said = refusal(in_memory, encoded(Ridge()).fit(TABLE[FEATURES], TABLE.amount), later)
    assert '"moon"' in said and '"region"' in said


def test_lightgbm_gets_swapped_columns_by_name(tmp_path):
    model = lightgbm.LGBMRegressor(n_estimators=5, verbose=-1, n_jobs=1).fit(X, TABLE.amount)
    model.booster_.save_model(tmp_path / "model.txt")
    assert not np.allclose(model.booster_.predict(X[NUMBERS[::-1]]), model.predict(X))
    inputs = opened(tmp_path / "model.txt", TABLE, "amount")
    np.testing.assert_allclose(predictions(inputs), model.predict(X))


def test_a_far_value_ends_both_curves_and_has_its_share_of_the_density():
    frame = pd.DataFrame({"x": [*range(1, 121), 467]})
    tables = audit(lambda rows: 2.0 * rows.x, frame, {"pdp": {}, "ale": {}}).tables
    for curve in (tables["pdp.curves"], tables["ale.curves"]):
        assert (curve.value.iloc[0], curve.value.iloc[-1]) == (1, 467)
        np.testing.assert_allclose(np.diff(curve.estimate), 2 * np.diff(curve.value.astype(float)))
    bins = tables["data.distribution"]
    assert bins.share[bins.lower_edge > 120].sum() == pytest.approx(1 / 121)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_odd_names_and_levels_reach_the_results_as_typed(suffix, tmp_path):
    effects = {"A$$": 1, "<b>x": 2, "_other": 4, "=1+1": 8}
    table = pd.DataFrame({"年龄": [*effects] * 5, "âge": np.arange(20) // 4})
    steps = make_column_transformer((OneHotEncoder(), ["年龄"]), remainder="passthrough")
    model = make_pipeline(steps, LinearRegression()).fit(table, table["年龄"].map(effects))
    path = tmp_path / f"data.{suffix}"
    options = {"orient": "records", "lines": True} if suffix == "jsonl" else {"index": False}
    getattr(table, f"to_{suffix.removesuffix('l')}")(path, **options)
    curves = audit(model, None, {"pdp": {"pairs": []}}, data={"path": path}).tables["pdp.curves"]
    assert set(curves.feature) == {"年龄", "âge"}
    assert curves[curves.feature == "年龄"].set_index("value").estimate.to_dict() == pytest.approx(effects)
