"""A model's inputs are the user's own columns: none that it drops, and none that get_dummies made."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import VotingRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from tests.models.helpers import (
    FEATURES,
    NUMBERS,
    audited,
    dumped,
    findings,
    in_memory,
    loans,
    opened,
    predictions,
    refusal,
)

TABLE = loans()
WIDE = TABLE[NUMBERS].assign(
    id=np.arange(len(TABLE)), sex=np.resize(["f", "m"], len(TABLE)), leak=TABLE.repaid
)
WIDE = WIDE[["id", "yearly income", "sex", "age", "leak"]]


def scaling(columns, estimator):
    return make_pipeline(make_column_transformer((StandardScaler(), columns)), estimator)


@pytest.mark.parametrize("features", [None, list(WIDE)])
@pytest.mark.parametrize("columns", [NUMBERS, [1, 3]])
def test_dropped_columns_are_not_inputs(columns, features):
    model = scaling(columns, LogisticRegression()).fit(WIDE, TABLE.repaid)
    methods = {"performance": {}, "fairness": {"groups": ["sex"]}}
    report = audited(model, WIDE.assign(y=TABLE.repaid), "y", methods, data={"features": features})
    assert not findings(report).keys() & {"likely_id", "attribute_is_input", "target_leak"}
    assert list(report.tables["data.features"].feature) == NUMBERS
    assert report.model["unused_columns"] == ["id", "sex", "leak"]
    assert report.metrics["performance.accuracy"].value == pytest.approx(model.score(WIDE, TABLE.repaid))


def test_a_column_dropped_from_an_array(tmp_path):
    rows = WIDE.drop(columns="sex")
    model = scaling([1, 2], Ridge()).fit(rows.to_numpy(), TABLE.amount)
    inputs = opened(dumped(model, tmp_path), rows, None, data={"features": list(rows)})
    assert list(inputs.data.frame) == NUMBERS
    np.testing.assert_allclose(predictions(inputs), model.predict(rows.to_numpy()))


def test_a_column_that_any_member_reads_is_an_input():
    members = [(name, scaling([name], Ridge())) for name in NUMBERS]
    model = VotingRegressor(members).fit(WIDE, TABLE.amount)
    inputs = in_memory(model, WIDE)
    assert list(inputs.data.frame) == NUMBERS
    np.testing.assert_allclose(predictions(inputs), model.predict(WIDE))


def test_a_rule_on_a_dropped_column_is_still_judged():
    model = scaling(NUMBERS, Ridge()).fit(WIDE, TABLE.amount)
    policy = [{"id": "blind", "metric": "importance.ratio.sex", "max": 1.001}]
    report = audited(model, WIDE.assign(y=TABLE.amount), "y", ["importance"], policy=policy)
    assert (report.metrics["importance.ratio.sex"].value, report.verdict) == (1, "pass")


@pytest.mark.parametrize("options", [{}, {"drop_first": True}, {"dummy_na": True}])
@pytest.mark.parametrize(
    "model",
    [
        Ridge(),
        xgboost.XGBRegressor(n_estimators=5, n_jobs=1),
        lightgbm.LGBMRegressor(n_estimators=5, n_jobs=1, verbose=-1),
    ],
)
def test_dummies_are_audited_by_their_original_columns(model, options, tmp_path):
    table = TABLE.assign(
        region=TABLE.region.replace({"west": "far west", "NA": "north"}).mask(TABLE.age > 65)
    )
    dummies = pd.get_dummies(table[[*FEATURES, "band"]], columns=["region", "band"], **options)
    inputs = opened(dumped(model.fit(dummies, table.amount), tmp_path), table, "amount")
    kinds = {name: feature.kind for name, feature in inputs.data.features.items()}
    assert kinds == dict.fromkeys(NUMBERS, "numeric") | dict.fromkeys(["region", "band"], "categorical")
    assert inputs.model.expectations.columns[2].levels == ("007", "far west", "north")
    np.testing.assert_allclose(predictions(inputs), model.predict(dummies))


@pytest.mark.parametrize("name", ["age_squared", "age_20"])
@pytest.mark.parametrize("takes_age", [True, False])
def test_a_derived_column_is_not_taken_for_a_dummy(name, takes_age):
    rows = TABLE[NUMBERS[: 1 + takes_age]].assign(**{name: TABLE.age**2})
    assert "lacks 1 column" in refusal(in_memory, Ridge().fit(rows, TABLE.amount), TABLE, "amount")
