"""On each public table, a model fitted as a user would fit it goes through init and run with no edit."""

import json

import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from sklearn import metrics
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from typer.testing import CliRunner

from reportgen.cli import app
from tests.models.helpers import dumped
from tests.support import shared_file


def one_hot(estimator, *before):
    texts = make_pipeline(*before, OneHotEncoder(handle_unknown="ignore"))
    steps = make_column_transformer(
        (texts, make_column_selector(dtype_exclude="number")), remainder=StandardScaler()
    )
    return make_pipeline(steps, estimator)


def pickled(model, rows, target, folder):
    model.fit(rows, target)
    return dumped(model, folder), getattr(model, "predict_proba", model.predict)(rows)


def bike(table, folder):
    return pickled(
        one_hot(RandomForestRegressor(10, max_depth=6)), table.drop(columns="cnt"), table.cnt, folder
    )


def hour(table, folder):
    rows = table.drop(columns=["instant", "dteday", "casual", "registered", "cnt"])
    rows = rows.astype(dict.fromkeys(["season", "weathersit", "weekday"], "category"))
    model = xgboost.XGBRegressor(
        n_estimators=10, objective="count:poisson", enable_categorical=True, n_jobs=1
    )
    model.fit(rows, table.cnt).save_model(folder / "model.ubj")
    return folder / "model.ubj", model.predict(rows)


def adult(table, folder):
    table = table.replace("?", np.nan)
    model = one_hot(LogisticRegression(max_iter=300), SimpleImputer(strategy="most_frequent"))
    return pickled(model, table.drop(columns="income"), table.income, folder)


def adult_with_question_marks(table, folder):
    rows = table.drop(columns="income")
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), "category"))
    return pickled(HistGradientBoostingClassifier(max_iter=10), rows, table.income, folder)


def credit(table, folder):
    terms = " + ".join(table.columns.drop("credit_risk"))
    results = smf.glm(f"credit_risk ~ {terms}", table, family=sm.families.Binomial()).fit()
    results.save(folder / "model.pkl")
    return folder / "model.pkl", np.column_stack([results.predict(), 1 - results.predict()])


def wine(table, folder):
    model = lightgbm.LGBMClassifier(n_estimators=5, num_leaves=8, verbose=-1, n_jobs=1)
    model.fit(table.drop(columns="quality"), table.quality).booster_.save_model(folder / "model.txt")
    return folder / "model.txt", model.predict_proba(table.drop(columns="quality"))


def reference_scores(truth, predicted):
    if predicted.ndim == 1:
        return {
            "rmse": metrics.root_mean_squared_error(truth, predicted.astype(float)),
            "mae": metrics.mean_absolute_error(truth, predicted.astype(float)),
            "r2": metrics.r2_score(truth, predicted.astype(float)),
        }
    scores = predicted[:, 1] if predicted.shape[1] == 2 else predicted
    return {
        "roc_auc": metrics.roc_auc_score(truth, scores, multi_class="ovr"),
        "log_loss": metrics.log_loss(truth, predicted),
        "accuracy": metrics.accuracy_score(truth, np.unique(truth)[predicted.argmax(axis=1)]),
    }


@pytest.mark.parametrize(
    ("name", "target", "fit"),
    [
        ("bike.csv", "cnt", bike),
        ("hour.csv", "cnt", hour),
        ("adult.csv", "income", adult),
        ("adult_test.csv", "income", adult_with_question_marks),
        ("south_german_credit.csv", "credit_risk", credit),
        ("winequality-red.csv", "quality", wine),
    ],
)
def test_the_metrics_are_scikit_learns(name, target, fit, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.read_csv(shared_file(name), sep=";" if "wine" in name else ",")
    model, predicted = fit(table, tmp_path)
    for arguments in (
        ["init", "--model", str(model), "--data", str(shared_file(name)), "--target", target],
        ["run", "audit.yaml", "--set", "output.formats=[]", "--set", "methods={performance: {}}"],
    ):
        result = CliRunner().invoke(app, arguments)
        assert result.exit_code == 0, result.output
    found = json.loads((tmp_path / "reports/latest/results.json").read_text())["results"]["performance"][
        "metrics"
    ]
    for metric, expected in reference_scores(table[target], predicted).items():
        assert found[metric]["value"] == pytest.approx(expected, rel=1e-9), metric
