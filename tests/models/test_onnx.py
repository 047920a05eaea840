from hashlib import sha256

import numpy as np
import onnx
import pandas as pd
import pytest
from onnxruntime import InferenceSession
from skl2onnx import to_onnx
from skl2onnx.common.data_types import FloatTensorType
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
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
    assert levels == [("007", "NA", "west"), ("bad", "good"), (0, 1, 2)]
    expected = model.predict(rows.assign(risk=table.risk.fillna("").astype(object)))
    np.testing.assert_allclose(predictions(inputs), expected, atol=1e-5)


ROWS = X[NUMBERS].to_numpy()


def opened_on_numbers(path, target, **model):
    return opened(path, TABLE, target, data={"features": NUMBERS}, **model)


@pytest.mark.parametrize("method", ["isotonic", "sigmoid"])
@pytest.mark.parametrize("target", ["repaid", "risk"])
@pytest.mark.parametrize("zipmap", [True, False])
def test_calibrated_margins_are_probabilities(method, target, zipmap, tmp_path):
    model = CalibratedClassifierCV(LinearSVC(), method=method, cv=2).fit(ROWS, TABLE[target])
    path = exported(make_pipeline(model), ROWS, tmp_path, zipmap=zipmap)
    inputs = opened_on_numbers(path, target)
    assert inputs.model.gives_probabilities and inputs.model.classes == tuple(map(str, model.classes_))
    # The converter rounds an isotonic curve to its knots, so the graph itself is the model here.
    (_, own) = InferenceSession(path).run(None, {"X": ROWS})
    np.testing.assert_allclose(predictions(inputs), pd.DataFrame(own).iloc[:, 1], atol=1e-6)
    assert np.abs(predictions(inputs) - model.predict_proba(ROWS)[:, 1]).mean() < 0.02


@pytest.mark.parametrize("labels", [["high", "low", "middle"], [3, 5, 8]])
def test_one_against_the_rest_without_a_zipmap(labels, tmp_path):
    table = TABLE.assign(band=np.array(labels)[TABLE.band])
    model = OneVsRestClassifier(LogisticRegression()).fit(ROWS, table.band)
    path = exported(make_pipeline(model), ROWS, tmp_path, zipmap=False)
    inputs = opened(path, table, "band", data={"features": NUMBERS})
    assert inputs.model.classes == tuple(map(str, labels))
    np.testing.assert_allclose(predictions(inputs), model.predict_proba(ROWS), atol=1e-5)


@pytest.mark.parametrize("rows", [1, 7])
def test_a_fixed_batch(rows, tmp_path):
    model = LogisticRegression().fit(ROWS, TABLE.repaid)
    graph = to_onnx(model, initial_types=[("X", FloatTensorType([rows, 2]))])
    onnx.save(graph, tmp_path / "model.onnx")
    inputs = opened_on_numbers(tmp_path / "model.onnx", "repaid")
    np.testing.assert_allclose(predictions(inputs), model.predict_proba(ROWS)[:, 1], atol=1e-5)


def test_external_weights_are_loaded_and_pinned(tmp_path):
    def save(weights):
        (tmp_path / "weights.bin").unlink(missing_ok=True)
        ends = [onnx.helper.make_tensor_value_info(name, 1, [None, n]) for name, n in (("X", 2), ("y", 1))]
        constant = onnx.numpy_helper.from_array(np.float32(weights)[:, None], "W")
        node = onnx.helper.make_node("MatMul", ["X", "W"], ["y"])
        graph = onnx.helper.make_graph([node], "line", ends[:1], ends[1:], [constant])
        model = onnx.helper.make_model(graph, ir_version=8, opset_imports=[onnx.helper.make_opsetid("", 15)])
        onnx.save(model, path, save_as_external_data=True, location="weights.bin", size_threshold=0)
        return path.read_bytes()

    path = tmp_path / "model.onnx"
    graph = save([2, 0.5])
    lines = "".join(f"{sha256(file.read_bytes()).hexdigest()}\n" for file in (path, tmp_path / "weights.bin"))
    pin = sha256(lines.encode()).hexdigest()
    np.testing.assert_allclose(
        predictions(opened_on_numbers(path, "amount", sha256=pin)), ROWS @ [2, 0.5], atol=1e-5
    )
    assert save([3, 0.5]) == graph
    assert "with the files that it loads" in refusal(opened_on_numbers, path, "amount", sha256=pin)


def test_an_input_that_no_node_reads_is_no_feature(tmp_path):
    model = make_pipeline(make_column_transformer(("passthrough", NUMBERS)), Ridge()).fit(X, TABLE.amount)
    inputs = opened(exported(model, X, tmp_path), TABLE, "amount")
    assert list(inputs.data.features) == NUMBERS
    np.testing.assert_allclose(predictions(inputs), model.predict(X), atol=1e-5)
