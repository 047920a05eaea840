"""Reports in which each check on the model and the run finds its fault."""

import tempfile
from datetime import date
from pathlib import Path
from unittest.mock import patch

import joblib
import numpy as np
import pandas as pd
import statsmodels.api as sm
import xgboost
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression, Ridge
from statsmodels.miscmodels.ordinal_model import OrderedModel

from reportgen.audit.evaluation import evaluate
from reportgen.config.loading import load_config
from reportgen.progress import Progress
from reportgen.review.findings import find
from tests.support import audit

RNG = np.random.default_rng(0)
X = pd.DataFrame({"a": RNG.normal(size=200), "b": RNG.normal(size=200)})
AMOUNT = X.a + RNG.normal(size=200) / 2
TARGETS = {"regression": AMOUNT, "binary": (AMOUNT > 0) * 1, "multiclass": np.digitize(AMOUNT, [-0.5, 0.5])}


class Contrary(LogisticRegression):
    def predict(self, rows):
        return self.predict_proba(rows).argmin(axis=1)


def faulty(task):
    y = TARGETS[task]
    table = X.assign(y=y)

    def run(estimator, methods=None, rows=table, data=None, **sections):
        return audit(estimator, rows, methods or {}, data={"target": "y", **(data or {})}, **sections)

    yield crashing_and_random(task, table)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.joblib"
        with patch("sklearn.base.__version__", "1.0.0"):
            joblib.dump((Ridge if task == "regression" else LogisticRegression)().fit(X.to_numpy(), y), path)
        yield run(None, model={"path": path})
    kind = xgboost.XGBRegressor if task == "regression" else xgboost.XGBClassifier
    booster = kind(n_estimators=3, n_jobs=1).fit(X, y).get_booster()
    booster.set_attr(best_iteration="0")
    yield run(booster)
    if task == "multiclass":
        yield run(OrderedModel(y, X, offset=X.b.to_numpy()).fit(method="bfgs", disp=0))
    else:
        family = sm.families.Binomial() if task == "binary" else None
        yield run(sm.GLM(y, X, family, offset=X.b).fit())
    if task == "regression":
        yield run(sm.MixedLM(y, X[["b"]], groups=TARGETS["multiclass"]).fit())
        counts = xgboost.XGBRegressor(objective="count:poisson", n_estimators=2, n_jobs=1).fit(X, y.abs())
        yield run(counts, rows=X.assign(y=y.abs(), years=1.0), data={"exposure": "years"})
        return
    yield run(Contrary().fit(X, y))
    yield run(
        lambda rows: np.digitize(rows.a, [0] if task == "binary" else [-1, 1]), model={"returns": "labels"}
    )
    if task == "binary":
        mixed = sm.BinomialBayesMixedGLM(y, X, np.eye(2)[np.arange(200) % 2], np.zeros(2, int))
        yield run(mixed.fit_vb())
        backwards = {"column": "points", "positive_when": "high"}
        yield run(None, {"performance": {}}, table.assign(points=600 - 50 * X.a), model=backwards)


def crashing_and_random(task, table):
    noise = np.random.default_rng(1)

    def predict(rows):
        if len(rows) > len(table):
            raise MemoryError
        drawn = noise.normal(size=(len(rows), {"regression": 1, "binary": 2, "multiclass": 3}[task]))
        return drawn if task == "regression" else softmax(drawn, axis=1)

    config = load_config({"data": {"target": "y"}, "methods": {"pdp": {}}, "compute": {"jobs": 1}})
    report = evaluate(config, Progress(), as_of=date.today(), model=predict, data=table)
    report.findings = find(report)
    return report
