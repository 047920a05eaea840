"""A small table of loans, and the ways in which the tests open a model on it."""

import os
import pickle
import tempfile

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import reportgen
from reportgen.audit.inputs import open_inputs
from reportgen.config.loading import load_config
from reportgen.errors import ReportgenError
from tests.support import audit

# These libraries would otherwise report their use to their makers.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

NUMBERS = ["yearly income", "age"]
FEATURES = [*NUMBERS, "region"]


def loans(rows=240, seed=0):
    """Three features, and a target for each task. "NA" is a region."""
    rng = np.random.default_rng(seed)
    income, age = rng.normal(size=rows).round(3), rng.integers(18, 70, rows)
    region = rng.choice(["NA", "007", "west"], rows)
    amount = 2 * income + age / 20 + 2 * (region == "NA") + rng.normal(size=rows)
    return pd.DataFrame(
        {
            "yearly income": income,
            "age": age,
            "region": region,
            "amount": amount,
            "claims": rng.poisson(np.exp(amount / 4)),
            "repaid": (amount > 3).astype(int),
            "risk": np.where(amount > 3, "good", "bad"),
            "band": np.digitize(amount, [2, 4]),
        }
    )


def encoded(estimator, **encoder):
    steps = (StandardScaler(), NUMBERS), (OneHotEncoder(**encoder), ["region"])
    return make_pipeline(make_column_transformer(*steps), estimator)


def dumped(model, folder, name="model.joblib"):
    joblib.dump(model, folder / name)
    return folder / name


def opened(path, table, target, /, data=None, **model):
    """The inputs, from the model's file and from `table` saved as a CSV with its columns reversed."""
    table[table.columns[::-1]].to_csv(path.parent / "data.csv", index=False)
    rows = {"path": path.parent / "data.csv", "target": target, **(data or {})}
    return open_inputs(load_config({"model": {"path": path, **model}, "data": rows}))


def in_memory(estimator, table, target=None, /, **model):
    config = load_config({"model": model, "data": {"target": target}})
    return open_inputs(config, model=estimator, data=table)


def predictions(inputs):
    return inputs.model.predict(inputs.data.frame).squeeze()


def refusal(call, /, *arguments, **options):
    with pytest.raises(ReportgenError) as raised:
        call(*arguments, **options)
    return str(raised.value)


def every_format(folder, rows, amounts):
    """A small regression saved in each kind of file."""
    import catboost
    import lightgbm
    import skl2onnx
    import skops.io
    import xgboost

    ridge = Ridge().fit(rows, amounts)
    dumped(ridge, folder)
    (folder / "model.pkl").write_bytes(pickle.dumps(ridge))
    skops.io.dump(ridge, folder / "model.skops")
    (folder / "model.onnx").write_bytes(skl2onnx.to_onnx(ridge, rows.to_numpy(float)).SerializeToString())
    for suffix in ("json", "ubj"):
        xgboost.XGBRegressor(n_estimators=3, n_jobs=1).fit(rows, amounts).save_model(
            folder / f"model.{suffix}"
        )
    light = lightgbm.LGBMRegressor(n_estimators=3, n_jobs=1, verbose=-1).fit(rows, amounts)
    light.booster_.save_model(folder / "model.txt")
    cat = catboost.CatBoostRegressor(3, verbose=0, thread_count=1, allow_writing_files=False)
    cat.fit(rows, amounts).save_model(str(folder / "model.cbm"))
    return sorted(folder.glob("model.*"))


def audited(estimator, table, target, /, methods=("performance",), data=None, **sections):
    """A reviewed report, with nothing written."""
    chosen = methods if isinstance(methods, dict | None) else {name: {} for name in methods}
    return audit(estimator, table, chosen, data={"target": target, **(data or {})}, **sections)


def findings(report):
    return {finding.code: finding for finding in report.findings}


def ran(estimator, table, folder, model, data, **sections):
    """A run through the public entry point, which measures performance and draws nothing."""
    output = {"formats": [], "dir": tempfile.mkdtemp(dir=folder)}
    config = {"methods": {"performance": {}}, "compute": {"jobs": 1}, "output": output, **sections}
    return reportgen.run(config | {"model": model, "data": data}, model=estimator, data=table)


def assumption(holder, key):
    """One of the assumptions of a model or a report."""
    (found,) = (each for each in holder.assumptions if each.key == key)
    return found
