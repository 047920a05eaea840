"""`model.offset` gives a model's fitted values, and an offset that nobody names is never ruled out."""

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from scipy.special import expit
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import PoissonRegressor
from statsmodels.discrete.truncated_model import TruncatedLFPoisson

from reportgen.audit.inputs import open_inputs
from reportgen.config.loading import load_config
from tests.models.helpers import assumption, predictions, ran, refusal
from tests.support import finding

RNG, ROWS = np.random.default_rng(0), 1500
X = pd.DataFrame({"a": RNG.normal(size=ROWS), "b": RNG.normal(size=ROWS)})
YEARS, TARIFF = RNG.uniform(0.1, 1, ROWS).round(2), RNG.normal(-1, 0.3, ROWS)
BASE = np.log(YEARS) + TARIFF
CLAIMS, BAD = RNG.poisson(np.exp(BASE + X.a / 2)), RNG.binomial(1, expit(BASE + X.a))
TABLE = X.assign(years=YEARS, tariff=TARIFF, base=BASE, claims=CLAIMS, bad=BAD)
POISSON, LIGHT = sm.families.Poisson(), {"n_estimators": 20, "num_leaves": 4, "n_jobs": 1, "verbose": -1}
CAT = {"iterations": 20, "depth": 2, "verbose": 0, "thread_count": 1, "allow_writing_files": False}
RULE = {"id": "offset", "no_finding": "offset_left_out"}
LEVEL = {"id": "level", "metric": "performance.actual_over_expected", "min": 0.001, "max": 1000}


def array_glm():
    fitted = sm.GLM(CLAIMS, sm.add_constant(X.to_numpy()), POISSON, offset=BASE).fit()
    return fitted, fitted.fittedvalues


def formula_glm():
    fitted = smf.glm("claims ~ a + b", TABLE, family=POISSON, offset=BASE).fit()
    return fitted, fitted.fittedvalues


def light(offset=BASE):
    fitted = lightgbm.LGBMRegressor(objective="poisson", **LIGHT).fit(X, CLAIMS, init_score=offset)
    return fitted, np.exp(fitted.predict(X, raw_score=True) + offset)


def cat():
    pool = catboost.Pool(X, CLAIMS, baseline=BASE)
    fitted = catboost.CatBoostRegressor(loss_function="Poisson", **CAT).fit(pool)
    return fitted, fitted.predict(pool)


def extreme():
    fitted = xgboost.XGBRegressor(objective="count:poisson", n_estimators=20, max_depth=2, n_jobs=1)
    return fitted.fit(X, CLAIMS, base_margin=BASE), fitted.predict(X, base_margin=BASE)


def glum_glm():
    glum = pytest.importorskip("glum")
    fitted = glum.GeneralizedLinearRegressor(family="poisson", alpha=0).fit(X, CLAIMS, offset=BASE)
    return fitted, fitted.predict(X, offset=BASE)


def zero_inflated():
    fitted = sm.ZeroInflatedPoisson(CLAIMS, sm.add_constant(X), offset=BASE).fit(disp=0, skip_hessian=True)
    return fitted, fitted.predict()


def function():
    return lambda rows: np.exp(rows.a / 2 + rows["base"]), np.exp(X.a / 2 + BASE)


def light_classifier():
    fitted = lightgbm.LGBMClassifier(sigmoid=0.7, **LIGHT).fit(X, BAD, init_score=BASE)
    return fitted, expit(0.7 * (fitted.predict(X, raw_score=True) + BASE))


def extreme_classifier():
    fitted = xgboost.XGBClassifier(n_estimators=10, max_depth=2, n_jobs=1).fit(X, BAD, base_margin=BASE)
    return fitted, fitted.predict_proba(X, base_margin=BASE)[:, 1]


def cat_classifier():
    pool = catboost.Pool(X, BAD, baseline=BASE)
    fitted = catboost.CatBoostClassifier(**CAT).fit(pool)
    return fitted, fitted.predict_proba(pool)[:, 1]


def probit():
    fitted = sm.Probit(BAD, sm.add_constant(X), offset=BASE).fit(disp=0)
    return fitted, fitted.predict()


def cloglog_on_texts():
    family = sm.families.Binomial(sm.families.links.CLogLog())
    # With an outcome of two texts, a formula predicts the first.
    fitted = smf.glm("bad ~ a + b", TABLE.assign(bad=BAD.astype(str)), family=family, offset=BASE).fit()
    return fitted, 1 - fitted.fittedvalues


def classifying_function():
    return lambda rows: expit(rows.a), expit(X.a + BASE)


COUNTS = [array_glm, formula_glm, light, cat, extreme, glum_glm, zero_inflated, function]
CLASSIFIERS = [
    light_classifier,
    extreme_classifier,
    cat_classifier,
    probit,
    cloglog_on_texts,
    classifying_function,
]


def opened(estimator, data, table=TABLE, **sections):
    config = load_config({"data": {"features": ["a", "b"], **data}, **sections})
    return open_inputs(config, model=estimator, data=table)


@pytest.mark.parametrize("fit", COUNTS)
def test_the_offset_gives_the_fitted_counts(fit):
    estimator, fitted = fit()
    for exposure, units in ((None, 1), ("years", YEARS)):
        inputs = opened(estimator, {"target": "claims", "exposure": exposure}, model={"offset": "base"})
        np.testing.assert_allclose(predictions(inputs) * units, fitted, rtol=1e-5)
        assert inputs.data.explained == ("a", "b")
        assert not any(each.in_doubt for each in inputs.model.assumptions)


@pytest.mark.parametrize("fit", CLASSIFIERS)
@pytest.mark.parametrize("positive", [0, 1])
def test_the_offset_gives_the_fitted_probabilities(fit, positive):
    estimator, fitted = fit()
    inputs = opened(estimator, {"target": "bad"}, model={"offset": "base", "positive_class": positive})
    np.testing.assert_allclose(predictions(inputs), fitted if positive else 1 - fitted, atol=1e-6)


def test_an_offset_beside_an_exposure():
    fitted = smf.glm("claims ~ a + b", TABLE, family=POISSON, offset=TARIFF, exposure=YEARS).fit()
    for column in ("tariff", "base"):
        inputs = opened(fitted, {"target": "claims", "exposure": "years"}, model={"offset": column})
        np.testing.assert_allclose(predictions(inputs) * YEARS, fitted.fittedvalues)
    without = opened(fitted, {"target": "claims"}, model={"offset": "tariff"})
    assert assumption(without.model, "model.offset").in_doubt


def test_every_method_explains_the_features_and_not_the_offset(tmp_path):
    estimator, fitted = light()
    TABLE.head(300).to_csv(tmp_path / "train.csv", index=False)
    data = {"target": "claims", "exposure": "years", "reference": tmp_path / "train.csv"}
    report = ran(estimator, TABLE.tail(300), tmp_path, {"offset": "base"}, data, methods={"others": True})
    assert not report.crashed
    ratio = report.metrics["performance.actual_over_expected"].value
    assert ratio == pytest.approx(CLAIMS[-300:].sum() / fitted[-300:].sum())
    for name, table in report.tables.items():
        if not name.startswith("data."):
            assert not {"base", "years"} & set(table.filter(regex=r"^feature(_\d)?$").to_numpy().ravel()), (
                name
            )
    curve = report.tables["pdp.curves"].query("feature == 'a'").iloc[0]
    rates = np.exp(estimator.predict(X.assign(a=float(curve["value"])), raw_score=True) + TARIFF)
    assert curve["estimate"] == pytest.approx(rates[-300:].mean())


def test_a_challenger_has_its_own_offset(tmp_path):
    rival, fitted = light()
    rival.booster_.save_model(tmp_path / "rival.txt")
    challenger = {"path": tmp_path / "rival.txt", "offset": "base"}
    champion = PoissonRegressor().fit(X, CLAIMS / YEARS)
    inputs = opened(champion, {"target": "claims", "exposure": "years"}, challenger=challenger)
    np.testing.assert_allclose(inputs.challenger[1][:, 0] * YEARS, fitted)
    assert assumption(inputs.challenger[0], "challenger.offset").source == "stated"
    assert list(inputs.data.frame) == ["a", "b"]


@pytest.mark.parametrize(
    ("fit", "data", "is_known"),
    [
        (array_glm, {"target": "claims", "exposure": "years"}, True),
        (formula_glm, {"target": "claims", "exposure": "years"}, True),
        (light, {"target": "claims", "exposure": "years"}, True),
        (light_classifier, {"target": "bad"}, True),
        (cat, {"target": "claims", "exposure": "years"}, False),
        (extreme_classifier, {"target": "bad"}, False),
    ],
)
def test_an_offset_that_nobody_names_is_never_ruled_out(fit, data, is_known, tmp_path):
    report = ran(fit()[0], TABLE, tmp_path, {}, data | {"features": ["a", "b"]}, policy=[RULE, LEVEL])
    outcomes = [verdict.outcome for verdict in report.verdicts]
    assert outcomes == (["fail", "not_run"] if is_known else ["not_run", "pass"])


def test_models_whose_only_offset_is_the_exposure_stay_quiet(tmp_path):
    data = {"target": "claims", "exposure": "years", "features": ["a", "b"]}
    rates = lightgbm.LGBMRegressor(objective="poisson", **LIGHT).fit(X, CLAIMS / YEARS, sample_weight=YEARS)
    glm = sm.GLM(CLAIMS, sm.add_constant(X), POISSON, offset=np.log(YEARS)).fit()
    boosted = lightgbm.LGBMRegressor(objective="poisson", learning_rate=0.5, **LIGHT)
    boosted.fit(X, CLAIMS, init_score=np.log(YEARS))
    for estimator, rows, source, outcome in (
        (rates, TABLE, {}, "pass"),
        (glm, TABLE, {}, "pass"),
        (glm, TABLE.head(500), {}, "not_run"),
        (boosted, TABLE, {}, "not_run"),
        (boosted, TABLE, {"offset": "none"}, "pass"),
    ):
        report = ran(estimator, rows, tmp_path, source, data, policy=[RULE, LEVEL])
        assert [verdict.outcome for verdict in report.verdicts] == [outcome, "pass"]
        assert finding(report, "assumption_open") is None


@pytest.mark.parametrize("options", [{}, {"subsample": 0.5, "subsample_freq": 1}, {"scale_pos_weight": 3}])
def test_classes_of_equal_size_are_not_taken_for_an_offset(options):
    even = (X.a > X.a.median()) * 1
    inputs = opened(lightgbm.LGBMClassifier(**LIGHT, **options).fit(X, even), {})
    assert not assumption(inputs.model, "model.offset").in_doubt


def test_a_truncated_count_is_refused_and_the_advice_works():
    rows = TABLE[CLAIMS > 0].reset_index(drop=True)
    fitted = TruncatedLFPoisson(rows.claims, rows[["a", "b"]], exposure=rows.years.to_numpy()).fit(disp=0)
    data = {"target": "claims", "exposure": "years"}
    assert "model.callable" in refusal(opened, fitted, data, rows)
    assert "model.callable" in refusal(opened, fitted, {"target": "claims"}, rows, model={"offset": "base"})

    def predict(frame):
        return fitted.predict(frame[["a", "b"]], exposure=frame["years"].to_numpy())

    inputs = opened(predict, data, rows, model={"returns": "totals"})
    np.testing.assert_allclose(predictions(inputs) * rows.years, fitted.predict())


@pytest.mark.parametrize(
    ("estimator", "target", "source", "words"),
    [
        (lambda rows: rows.a, "claims", {"offset": "base"}, "on which scale"),
        (RandomForestClassifier(2).fit(X, BAD), "bad", {"offset": "base"}, "on which scale"),
        (None, "claims", {"offset": "base", "column": "years"}, "recorded predictions"),
        (lambda rows: rows.a, "claims", {"offset": "bse"}, '"bse" is not a column'),
    ],
)
def test_an_offset_that_cannot_be_applied_is_refused(estimator, target, source, words):
    assert words in refusal(opened, estimator, {"target": target}, model=source)


def test_a_blank_offset_is_named():
    table = TABLE.assign(base=np.r_[BASE[:-1], np.nan])
    assert '"base"' in refusal(
        opened, formula_glm()[0], {"target": "claims"}, table, model={"offset": "base"}
    )
