import hashlib
from importlib import import_module

import catboost
import lightgbm
import numpy as np
import pytest
import xgboost
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge

from tests.models.helpers import FEATURES, NUMBERS, encoded, loans, opened, predictions, refusal

TABLE = loans()
X = TABLE[FEATURES]
pytestmark = pytest.mark.filterwarnings("ignore:::mlflow")


@pytest.fixture(autouse=True)
def _away_from_the_checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(flavour, model, folder, sample=None, **options):
    signature = False if sample is None else import_module("mlflow.models").infer_signature(sample)
    save = import_module(f"mlflow.{flavour}").save_model
    save(model, str(folder / "model"), signature=signature, pip_requirements=[], **options)
    return folder / "model"


@pytest.mark.parametrize(
    "options",
    [
        {"serialization_format": "cloudpickle"},
        {"serialization_format": "skops", "skops_trusted_types": ["sklearn.tree._tree.Tree"]},
    ],
)
def test_a_classifier_gives_probabilities_and_not_mlflows_labels(options, tmp_path):
    model = encoded(RandomForestClassifier(3)).fit(X, TABLE.risk)
    inputs = opened(saved("sklearn", model, tmp_path, X, **options), TABLE, "risk")
    assert (inputs.model.description["format"], inputs.model.classes) == ("MLflow", ("bad", "good"))
    np.testing.assert_allclose(predictions(inputs), model.predict_proba(X)[:, 1])


def test_a_signature_names_the_columns_of_a_model_fitted_on_an_array(tmp_path):
    model = Ridge().fit(X[NUMBERS].to_numpy(), TABLE.amount)
    inputs = opened(saved("sklearn", model, tmp_path, X[NUMBERS]), TABLE, "amount")
    np.testing.assert_allclose(predictions(inputs), model.predict(X[NUMBERS].to_numpy()))


@pytest.mark.parametrize(
    ("flavour", "model", "options"),
    [
        ("xgboost", xgboost.XGBClassifier(n_estimators=3, n_jobs=1), {}),
        ("lightgbm", lightgbm.LGBMClassifier(n_estimators=3, n_jobs=1, verbose=-1), {}),
    ],
)
def test_a_booster_flavour(flavour, model, options, tmp_path):
    model.fit(X[NUMBERS], TABLE.repaid)
    inputs = opened(saved(flavour, model, tmp_path, X[NUMBERS], **options), TABLE, "repaid")
    np.testing.assert_allclose(predictions(inputs), model.predict_proba(X[NUMBERS])[:, 1], rtol=1e-6)


def test_a_python_model_gets_the_types_of_its_signature(tmp_path):
    pyfunc = import_module("mlflow.pyfunc")

    class Scorecard(pyfunc.PythonModel):
        def predict(self, context, model_input):
            return model_input.age * 2.0 + (model_input.region == "007")

    table = TABLE[TABLE.region == "007"].astype({"age": "int32"})
    signature = import_module("mlflow.models").infer_signature(table[["age", "region"]])
    pyfunc.save_model(
        str(tmp_path / "model"), python_model=Scorecard(), signature=signature, pip_requirements=[]
    )
    np.testing.assert_allclose(predictions(opened(tmp_path / "model", table, "amount")), table.age * 2 + 1)


def test_the_pin_covers_every_file_in_the_folder(tmp_path):
    folder = saved("sklearn", Ridge().fit(X[NUMBERS], TABLE.amount), tmp_path)
    files = sorted(folder.iterdir())
    listed = "".join(f"{hashlib.sha256(file.read_bytes()).hexdigest()}  {file.name}\n" for file in files)
    pin = hashlib.sha256(listed.encode()).hexdigest()
    assert opened(folder, TABLE, "amount", sha256=pin).model.description["sha256"] == pin
    (folder / "extra.py").write_text("")
    assert "so it was not loaded" in refusal(opened, folder, TABLE, "amount", sha256=pin)


def test_a_signature_still_names_the_columns_once_catboost_has_shown_its_spelling(tmp_path):
    rows = TABLE[["age"]].assign(code=7 + TABLE.repaid)
    model = catboost.CatBoostRegressor(5, cat_features=[1], verbose=0, allow_writing_files=False)
    model.fit(rows.to_numpy(), TABLE.amount)
    path = saved("catboost", model, tmp_path, rows.astype({"code": str}))
    inputs = opened(path, TABLE.assign(code="00" + rows.code.astype(str)), "amount")
    np.testing.assert_allclose(predictions(inputs), model.predict(rows.to_numpy()))


@pytest.mark.parametrize(("target", "labels"), [("repaid", [0, 1]), ("risk", ["bad", "good"])])
def test_a_python_model_that_returns_labels_gives_no_probabilities(target, labels, tmp_path):
    pyfunc = import_module("mlflow.pyfunc")

    class Rule(pyfunc.PythonModel):
        def predict(self, context, model_input):
            return np.where(model_input.age > 40, labels[1], labels[0])

    pyfunc.save_model(str(tmp_path / "model"), python_model=Rule(), pip_requirements=[])
    inputs = opened(tmp_path / "model", TABLE, target)
    assert inputs.model.gives_labels and not inputs.model.gives_probabilities
    assert (predictions(inputs) == (TABLE.age > 40)).all()
