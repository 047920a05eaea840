import numpy as np
import pytest
from skl2onnx import to_onnx
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC, LinearSVC

from tests.models.helpers import FEATURES, NUMBERS, encoded, loans, opened, predictions, refusal

TABLE = loans()
X = TABLE[FEATURES].astype({"yearly income": "float32", "age": "float32", "region": object})


def exported(model, sample, folder, **options):
    graph = to_onnx(model, sample[:1], options={type(model[-1]): options} if options else {})
    (folder / "model.onnx").write_bytes(graph.SerializeToString())
    return folder / "model.onnx"


@pytest.mark.parametrize("zipmap", [True, False])
@pytest.mark.parametrize(("target", "classes"), [("risk", ("bad", "good")), ("band", ("0", "1", "2"))])
def test_one_input_for_each_column(zipmap, target, classes, tmp_path):
    model = encoded(LogisticRegression()).fit(X, TABLE[target])
    inputs = opened(exported(model, X, tmp_path, zipmap=zipmap), TABLE, target)
    assert (inputs.model.classes, list(inputs.data.frame)) == (classes, FEATURES)
    assert inputs.model.expectations.columns[2].levels == ("007", "NA", "west")
    expected = model.predict_proba(X)
    np.testing.assert_allclose(
        predictions(inputs), expected[:, 1] if target == "risk" else expected, atol=1e-5
    )


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_one_input_for_all_columns(dtype, tmp_path):
    rows = X[NUMBERS].to_numpy(dtype)
    model = Ridge().fit(rows, TABLE.amount)
    path = exported(model, rows, tmp_path)
    assert "data.features" in refusal(opened, path, TABLE, "amount")
    inputs = opened(path, TABLE, "amount", data={"features": NUMBERS})
    assert inputs.model.task == "regression"
    np.testing.assert_allclose(predictions(inputs), model.predict(rows), atol=1e-5)


def test_a_forest_with_numbered_classes(tmp_path):
    rows = X[NUMBERS].to_numpy()
    model = RandomForestClassifier(5, max_depth=3, random_state=0).fit(rows, TABLE.repaid)
    inputs = opened(exported(model, rows, tmp_path), TABLE, "repaid", data={"features": NUMBERS})
    np.testing.assert_allclose(predictions(inputs), model.predict_proba(rows)[:, 1], atol=1e-5)


@pytest.mark.parametrize("estimator", [LinearSVC(), SVC()])
def test_margins_are_scores_with_the_right_sign(estimator, tmp_path):
    model = encoded(estimator).fit(X, TABLE.risk)
    inputs = opened(exported(model, X, tmp_path, raw_scores=False), TABLE, "risk")
    assert not inputs.model.gives_probabilities
    np.testing.assert_allclose(predictions(inputs), model.decision_function(X), atol=1e-4)


def test_a_fraction_is_not_cut_to_fit_a_whole_number_input(tmp_path):
    rows = X.assign(age=TABLE.age)
    path = exported(Ridge().fit(rows[["age"]], TABLE.amount), rows[["age"]], tmp_path)
    table = TABLE[["age"]].astype(float)
    table.loc[9, "age"] = 30.5
    assert 'the value "30.5" in the column "age"' in refusal(opened, path, table, None)


def test_a_level_that_the_graph_refuses_is_named(tmp_path):
    path = exported(encoded(Ridge()).fit(X, TABLE.amount), X, tmp_path)
    table = TABLE.assign(region=TABLE.region.mask(TABLE.index == 3, "moon"))
    assert 'the value "moon" in the column "region"' in refusal(opened, path, table, "amount")


def test_levels_are_followed_through_an_imputer_and_a_cast(tmp_path):
    rows = X.assign(risk=TABLE.risk.astype(object), band=TABLE.band)
    texts = make_pipeline(SimpleImputer(missing_values="", strategy="most_frequent"), OneHotEncoder())
    steps = make_column_transformer((texts, ["risk", "region"]), (OneHotEncoder(), ["band"]))
    model = make_pipeline(steps, Ridge()).fit(rows, TABLE.amount)
    table = TABLE.assign(risk=TABLE.risk.mask(TABLE.age < 30))
    inputs = opened(exported(model, rows, tmp_path), table, "amount")
    levels = [column.levels for column in inputs.model.expectations.columns]
    assert levels == [None, None, ("007", "NA", "west"), ("bad", "good"), (0, 1, 2)]
    expected = model.predict(rows.assign(risk=table.risk.fillna("").astype(object)))
    np.testing.assert_allclose(predictions(inputs), expected, atol=1e-5)
