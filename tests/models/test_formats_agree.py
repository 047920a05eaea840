"""One fitted model gives the same explanations from every kind of file that can hold it."""

import pickle
from importlib import import_module

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import skops.io
import xgboost
from skl2onnx import to_onnx
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from tests.models.helpers import FEATURES, dumped, encoded, loans
from tests.support import audit

TABLE = loans(160)[[*FEATURES, "repaid"]]
X = TABLE[FEATURES]
METHODS = {
    "performance": {},
    "pdp": {"grid": 8, "pairs": [["age", "region"]]},
    "ice": {"grid": 8, "curves": 10},
    "ale": {"bins": 5, "pairs": []},
    "importance": {"repeats": 2},
    "shapley": {"rows": 5, "background": 10},
}
COMPARED = {
    "pdp.curves": "estimate",
    "pdp.surfaces": "estimate",
    "ice.curves": "estimate",
    "ale.curves": "estimate",
    "importance.features": "difference",
    "shapley.values": "contribution",
}


def python_files(model, flavour, folder, **options):
    (folder / "model.pkl").write_bytes(pickle.dumps(model))
    save = import_module(f"mlflow.{flavour}").save_model
    save(model, str(folder / "mlflow"), pip_requirements=[], **options)
    return {dumped(model, folder): 1e-12, folder / "model.pkl": 1e-12, folder / "mlflow": 1e-12}


def pipeline(estimator, folder):
    model = encoded(estimator).fit(X, TABLE.repaid)
    skops.io.dump(model, folder / "model.skops")
    sample = X[:1].astype({"yearly income": "float32", "age": "float32", "region": object})
    (folder / "model.onnx").write_bytes(to_onnx(model, sample).SerializeToString())
    files = python_files(model, "sklearn", folder, serialization_format="cloudpickle")
    return model, files | {folder / "model.skops": 1e-12, folder / "model.onnx": 1e-5}


def booster(model, flavour, suffixes, folder, **options):
    model.fit(X.astype({"region": "category"}), TABLE.repaid)
    for suffix in suffixes:
        getattr(model, "booster_", model).save_model(str(folder / f"model.{suffix}"))
    natives = {folder / f"model.{suffix}": 1e-6 for suffix in suffixes}
    return model, dict.fromkeys(python_files(model, flavour, folder, **options), 1e-6) | natives


FAMILIES = {
    "linear": lambda folder: pipeline(LogisticRegression(), folder),
    "trees": lambda folder: pipeline(GradientBoostingClassifier(n_estimators=8, max_depth=2), folder),
    "xgboost": lambda folder: booster(
        xgboost.XGBClassifier(n_estimators=8, enable_categorical=True, n_jobs=1),
        "xgboost",
        ["json", "ubj"],
        folder,
    ),
    "lightgbm": lambda folder: booster(
        lightgbm.LGBMClassifier(n_estimators=8, verbose=-1, n_jobs=1, min_data_per_group=5),
        "lightgbm",
        ["txt"],
        folder,
        serialization_format="cloudpickle",
    ),
    "catboost": lambda folder: booster(
        catboost.CatBoostClassifier(8, cat_features=["region"], verbose=0, allow_writing_files=False),
        "catboost",
        ["cbm"],
        folder,
    ),
}


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.filterwarnings("ignore:::mlflow")
def test_every_format_gives_what_the_models_own_predict_gives(family, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model, files = FAMILIES[family](tmp_path)
    region = pd.CategoricalDtype(sorted(set(X.region)))

    def opaque(frame):
        return model.predict_proba(frame.astype({"region": region}))

    expected = audit(opaque, TABLE, METHODS, data={"target": "repaid"})
    for path, precision in files.items():
        report = audit(None, TABLE, METHODS, data={"target": "repaid"}, model={"path": path})
        for name, column in COMPARED.items():
            found, wanted = report.tables[name], expected.tables[name]
            keys = [key for key in wanted if key.startswith(("feature", "value", "row"))]
            pd.testing.assert_frame_equal(found[keys], wanted[keys], obj=f"{path.name} {name}")
            np.testing.assert_allclose(
                found[column], wanted[column], rtol=0, atol=precision, err_msg=path.name
            )
        if path.suffix in (".json", ".ubj", ".txt"):
            assert report.provenance["engine"]["way"] == "tree_walk"
