"""A column is spared by the findings only where it is proven that the model does not use it."""

import lightgbm
import numpy as np
import onnxruntime
import pandas as pd
import pytest
import skl2onnx
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.compose import make_column_transformer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import reportgen

BLAME = {"target_leak", "likely_id", "sensitive_input"}
SPARE = ["instant", "sex", "recovered"]


def applicants(rows=600, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"income": rng.normal(50, 10, rows), "debt": rng.normal(size=rows)})
    default = (rng.random(rows) < risk(table)).astype(int)
    return table.assign(
        instant=np.arange(rows) + seed * rows,
        sex=rng.choice(["F", "M"], rows),
        recovered=default * rng.uniform(100, 900, rows),
        default=default,
    )


def risk(frame):
    return expit(frame["debt"] - (frame["income"] - 50) / 10)


class Scorecard(BaseEstimator):
    """Like optbinning's: it names no inputs, and needs the column of a variable that it did not select."""

    def fit(self, frame, outcome):
        self.estimator_ = LogisticRegression().fit(self._binned(frame), outcome)
        return self

    def _binned(self, frame):
        variables = frame[["income", "debt", "sex"]]
        return np.column_stack([np.digitize(variables.income, [40, 50, 60]), variables.debt > 0])

    def predict_proba(self, frame):
        return self.estimator_.predict_proba(self._binned(frame))


def audited(model, table, data=None, **config):
    config = {"methods": {"performance": {}}, "compute": {"jobs": 1}, "output": {"formats": []}} | config
    return reportgen.run({"data": {"target": "default", **(data or {})}, **config}, model=model, data=table)


def codes(report):
    return {finding.code for finding in report.findings}


TABLE = applicants()
NUMBERS = TABLE.assign(sex=(TABLE.sex == "F").astype(int))


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("model", [risk, Scorecard().fit(TABLE, TABLE.default)])
def test_columns_that_are_never_read_are_not_blamed(model):
    report = audited(model, TABLE)
    assert report.model["unused_columns"] == SPARE
    assert not codes(report) & BLAME


def test_the_same_columns_are_blamed_once_they_are_read():
    def model(frame):
        return risk(frame) * 0.9 + 1e-6 * (frame.instant + frame.recovered + (frame.sex == "F"))

    assert codes(audited(model, TABLE)) >= BLAME


@pytest.mark.parametrize(
    "model",
    [
        DecisionTreeClassifier(max_depth=2),
        lightgbm.LGBMClassifier(n_estimators=2, num_leaves=3, n_jobs=1, verbose=-1),
        make_pipeline(SelectKBest(k=2), KNeighborsClassifier()),
    ],
)
def test_columns_that_reach_no_split_are_not_blamed(model):
    table = NUMBERS.drop(columns="recovered")
    report = audited(model.fit(table.drop(columns="default"), table.default), table)
    assert report.model["unused_columns"] == ["instant", "sex"]
    assert not codes(report) & BLAME


def test_a_coefficient_of_zero():
    inputs = NUMBERS[["income", "sex"]]
    model = Lasso(0.2).fit(inputs, NUMBERS.default)
    assert list(model.coef_ == 0) == [False, True]
    assert audited(model, inputs.assign(default=NUMBERS.default)).model["unused_columns"] == ["sex"]


def in_one_row(frame):
    rare = frame[frame.income == TABLE.income[377]]
    return (rare.sex == "F").astype(float).reindex(frame.index, fill_value=0.0)


def in_spite_of_errors(frame):
    try:
        return frame.sex.astype(float)
    except (TypeError, ValueError):
        return 0


@pytest.mark.parametrize(
    "effect",
    [
        in_one_row,
        in_spite_of_errors,
        lambda frame: (frame.sex == "F") & (frame.income > 1000),
        lambda frame: (frame.sex == "F") & (frame.instant < 0),
        lambda frame: frame.sex.isna(),
        lambda frame: pd.get_dummies(frame).reindex(columns=["sex_female"], fill_value=0).sex_female,
        lambda frame: frame.sex.map({"female": 1}).fillna(0),
    ],
)
def test_a_column_that_is_read_stays_an_input_though_no_prediction_shows_it(effect):
    report = audited(lambda frame: 0.5 * risk(frame) + 0.4 * effect(frame), TABLE)
    assert "sex" not in report.model.get("unused_columns", ())
    assert "sensitive_input" in codes(report)


def test_a_split_that_no_audited_row_reaches_keeps_its_column():
    inputs = NUMBERS[["income", "sex"]]
    model = DecisionTreeRegressor().fit(inputs, (inputs.income > 65) * (1.0 + inputs.sex))
    report = audited(model, NUMBERS.loc[inputs.income < 60, ["income", "sex", "default"]])
    assert "sensitive_input" in codes(report)


def test_a_stuck_number_that_is_picked_by_its_type_stays_an_input():
    table = TABLE[["debt", "default"]].assign(arrears=0.0)
    report = audited(lambda frame: expit(frame.select_dtypes("number").sum(axis=1)), table)
    assert "unused_columns" not in report.model


def test_a_function_around_onnx_runtime_survives_the_proof():
    table = TABLE[["debt", "sex", "default"]].assign(sex="F")
    inputs = table[["debt", "sex"]].astype({"debt": "float32", "sex": object})
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["sex"]), remainder="passthrough"
    )
    exported = skl2onnx.to_onnx(make_pipeline(encode, Lasso(0.01)).fit(inputs, table.default), inputs)
    session = onnxruntime.InferenceSession(exported.SerializeToString())

    def model(frame):
        feed = {"debt": frame[["debt"]].to_numpy("float32"), "sex": frame[["sex"]].to_numpy(object)}
        return expit(session.run(None, feed)[0])

    assert "unused_columns" not in audited(model, table).model


def test_an_unused_rule_still_tests_the_column():
    def model(frame):
        return 0.5 * risk(frame) + 0.4 * ((frame.sex == "F") & (frame.income > 60))

    policy = [{"id": name, "unused": name} for name in ("sex", "recovered")]
    report = audited(model, TABLE, methods={"pdp": {}}, policy=policy)
    assert [verdict.outcome for verdict in report.verdicts] == ["fail", "pass"]


@pytest.mark.parametrize(("column", "severity"), [("recovered", "note"), ("debt", "caution")])
def test_faults_in_the_data_of_an_unused_column_are_only_notes(column, severity):
    TABLE.to_csv("reference.csv", index=False)
    table = applicants(seed=1).assign(instant=TABLE.instant)
    table[column] = table[column].mask(table.index % 4 == 0).mask(table.index % 4 == 1, -999)
    data = {"reference": {"path": "reference.csv"}}
    report = audited(lambda frame: risk(frame).fillna(0.5), table, data, methods={"drift": {}})
    severities = {finding.code: finding.severity for finding in report.findings}
    assert (severities["suspect_values"], severities["missing_drift"]) == (severity, severity)
    assert severities["feature_drift"] == ("note" if severity == "note" else "serious")
