"""With an exposure, every kind of model gives the rate for one unit of it. And each model's link."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
import xgboost
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
from sklearn.linear_model import GammaRegressor, LogisticRegression, PoissonRegressor, Ridge, TweedieRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from reportgen.audit.inputs import open_inputs
from reportgen.config.loading import load_config
from tests.models.helpers import in_memory, predictions, refusal
from tests.support import audit, finding

RNG = np.random.default_rng(0)
X = pd.DataFrame({"power": RNG.normal(size=3000), "age": RNG.normal(size=3000)})
YEARS = RNG.uniform(0.1, 1, 3000).round(2)
RATE = np.exp(-1.5 + 0.5 * X.power)
CLAIMS = RNG.poisson(YEARS * RATE)
TABLE = X.assign(years=YEARS, claims=CLAIMS)
BOOST = {"objective": "count:poisson", "n_estimators": 30, "max_depth": 2, "n_jobs": 1}


def exposed(estimator, table=TABLE, features=None, challenger=None, **model):
    data = {"target": "claims", "exposure": "years", "features": features}
    return open_inputs(
        load_config({"model": model, "data": data, "challenger": challenger}), model=estimator, data=table
    )


@pytest.mark.parametrize("given", [{"exposure": YEARS}, {"offset": np.log(YEARS)}])
def test_a_glm(given):
    fitted = smf.glm("claims ~ power + age", TABLE, family=sm.families.Poisson(), **given).fit()
    inputs = exposed(fitted)
    np.testing.assert_allclose(predictions(inputs) * YEARS, fitted.fittedvalues)
    assert not inputs.model.description["omits_offset"]


def test_a_second_offset_is_still_left_out():
    fitted = smf.glm(
        "claims ~ power", TABLE, family=sm.families.Poisson(), exposure=YEARS, offset=X.age / 9
    ).fit()
    assert exposed(fitted).model.description["omits_offset"]


def test_scikit_learn_fitted_on_rates():
    model = PoissonRegressor().fit(X, CLAIMS / YEARS, sample_weight=YEARS)
    np.testing.assert_allclose(predictions(exposed(model)), model.predict(X))


def test_lightgbm_fitted_with_an_initial_score():
    model = lightgbm.LGBMRegressor(objective="poisson", n_estimators=10, n_jobs=1, verbose=-1)
    model.fit(X, CLAIMS, init_score=np.log(YEARS))
    counts = np.exp(model.predict(X, raw_score=True) + np.log(YEARS))
    np.testing.assert_allclose(predictions(exposed(model.booster_)) * YEARS, counts)


@pytest.mark.parametrize("stated", [None, True])
def test_xgboost_fitted_with_a_base_margin(stated):
    model = xgboost.XGBRegressor(**BOOST).fit(X, CLAIMS, base_margin=np.log(YEARS))
    before, counts = model.predict(X), model.predict(X, base_margin=np.log(YEARS))
    for form in (model, model.get_booster(), make_pipeline(model)):
        inputs = exposed(form, base_margin=stated)
        np.testing.assert_allclose(predictions(inputs) * YEARS, counts, rtol=1e-5)
        (assumed,) = (each for each in inputs.model.assumptions if each.key == "model.base_margin")
        assert (assumed.value, assumed.source) == (True, "stated" if stated else "open")
    assert (model.predict(X) == before).all()


@pytest.mark.parametrize("subsample", [1, 0.7])
def test_xgboost_fitted_on_rates(subsample):
    model = xgboost.XGBRegressor(**BOOST, subsample=subsample).fit(X, CLAIMS / YEARS, sample_weight=YEARS)
    np.testing.assert_allclose(predictions(exposed(model)), model.predict(X))
    assert not in_memory(model, X).model.description["omits_offset"]


def test_xgboost_with_no_outcomes_must_be_told():
    model = xgboost.XGBRegressor(**BOOST, base_score=0.5).fit(X, CLAIMS / YEARS, sample_weight=YEARS)
    assert "Set model.base_margin" in refusal(exposed, model, TABLE.assign(claims=np.nan))
    np.testing.assert_allclose(predictions(exposed(model, base_margin=False)), model.predict(X))


def rate(frame):
    return np.exp(-1.5 + 0.5 * frame.power)


@pytest.mark.parametrize("features", [None, ["power", "age", "years"]])
@pytest.mark.parametrize("function", [rate, lambda frame: rate(frame) * frame["years"]])
def test_a_callable_gives_rates_or_totals(function, features):
    # No more than one claim each, so that it might be taken for a classifier; and a row with no exposure.
    table = TABLE.assign(claims=CLAIMS.clip(max=1), years=np.r_[0, YEARS[1:]])
    inputs = exposed(function, table, features)
    np.testing.assert_allclose(predictions(inputs), RATE)
    assert (inputs.model.task, inputs.data.explained) == ("regression", ("power", "age"))


def test_a_model_with_the_exposure_as_a_term_gets_the_real_one():
    fitted = smf.glm("claims ~ power + np.log(years)", TABLE, family=sm.families.Poisson()).fit()
    inputs = exposed(fitted)
    np.testing.assert_allclose(predictions(inputs) * YEARS, fitted.fittedvalues)
    assert inputs.data.explained == ("power",)


def test_what_is_neither_a_rate_nor_a_total_must_be_told():
    def halfway(frame):
        return rate(frame) * np.sqrt(frame.years)

    assert "Set model.returns to rates" in refusal(exposed, halfway)
    np.testing.assert_allclose(predictions(exposed(halfway, returns="rates")), halfway(TABLE))
    np.testing.assert_allclose(predictions(exposed(halfway, returns="totals")), halfway(TABLE) / YEARS)


def test_a_challenger_gives_rates_too(tmp_path):
    (tmp_path / "old.py").write_text("def predict(frame):\n    return 0.2 * frame.years\n")
    _, rates = exposed(rate, challenger={"callable": f"{tmp_path}/old.py:predict"}).challenger
    np.testing.assert_allclose(rates, 0.2)
    table = TABLE.assign(expected=0.3 * YEARS)
    _, rates = exposed(rate, table, challenger={"column": "expected", "returns": "totals"}).challenger
    np.testing.assert_allclose(rates, 0.3)


def test_a_classifier_has_no_exposure():
    table = TABLE.assign(claims=CLAIMS.clip(max=1))
    assert "is a classifier" in refusal(exposed, LogisticRegression().fit(X, table.claims), table)


SMALL, AMOUNT, FLAG = X.head(200), CLAIMS[:200] + 0.5, CLAIMS[:200].clip(max=1)
LIGHT = {"n_estimators": 2, "n_jobs": 1, "verbose": -1}


@pytest.mark.parametrize(
    ("fit", "link"),
    [
        (lambda: Ridge().fit(SMALL, AMOUNT), "identity"),
        (lambda: make_pipeline(StandardScaler(), PoissonRegressor()).fit(SMALL, AMOUNT), "log"),
        (lambda: GammaRegressor().fit(SMALL, AMOUNT), "log"),
        (lambda: TweedieRegressor(power=1.5).fit(SMALL, AMOUNT), "log"),
        (lambda: TweedieRegressor(power=0).fit(SMALL, AMOUNT), "identity"),
        (lambda: HistGradientBoostingRegressor("poisson", max_iter=2).fit(SMALL, AMOUNT), "log"),
        (lambda: TransformedTargetRegressor(func=np.log, inverse_func=np.exp).fit(SMALL, AMOUNT), "log"),
        (lambda: LogisticRegression().fit(SMALL, FLAG), "logit"),
        (lambda: RandomForestClassifier(2).fit(SMALL, FLAG), None),
        (lambda: xgboost.XGBClassifier(n_estimators=2, n_jobs=1).fit(SMALL, FLAG), "logit"),
        (lambda: xgboost.XGBRegressor(**BOOST).fit(SMALL, AMOUNT).get_booster(), "log"),
        (lambda: lightgbm.LGBMRegressor(objective="tweedie", **LIGHT).fit(SMALL, AMOUNT), "log"),
        (lambda: lightgbm.LGBMRegressor(**LIGHT).fit(SMALL, AMOUNT).booster_, "identity"),
        (lambda: sm.OLS(AMOUNT, SMALL).fit(), "identity"),
        (lambda: sm.Logit(FLAG, SMALL).fit(disp=0), "logit"),
        (lambda: sm.Probit(FLAG, SMALL).fit(disp=0), None),
        (lambda: sm.GLM(AMOUNT, SMALL, sm.families.Gamma(sm.families.links.Log())).fit(), "log"),
        (lambda: rate, None),
    ],
)
def test_the_link_is_read_from_the_model(fit, link):
    assert in_memory(fit(), SMALL).model.link == link


@pytest.mark.parametrize("has_blanks", [False, True])
@pytest.mark.parametrize(("more", "severity"), [(0, None), (X.age / 9, "serious"), (np.log(365), "serious")])
def test_an_offset_that_is_more_than_the_exposure_is_serious(more, severity, has_blanks):
    table = TABLE.assign(power=TABLE.power.mask((TABLE.index % 50 == 0) & has_blanks))
    fitted = smf.glm("claims ~ power", table, family=sm.families.Poisson(), offset=np.log(YEARS) + more).fit()
    found = finding(
        audit(fitted, TABLE, {}, data={"target": "claims", "exposure": "years"}), "offset_left_out"
    )
    assert (found and found.severity) == severity


def test_a_formula_saved_without_its_data_is_still_a_model_of_rates():
    fitted = smf.glm("claims ~ power", TABLE, family=sm.families.Poisson(), offset=np.log(YEARS)).fit()
    fitted.remove_data()
    assert not exposed(fitted).model.description["omits_offset"]


def test_the_logarithm_of_the_exposure_as_an_input_is_not_counted_twice():
    table = TABLE.assign(logged=np.log(YEARS))
    totals = smf.glm("claims ~ power + logged", table, family=sm.families.Poisson()).fit()
    assert '"logged", which follows data.exposure' in refusal(exposed, totals, table)
    rates = smf.glm("claims ~ power + logged", table, family=sm.families.Poisson(), exposure=YEARS).fit()
    np.testing.assert_allclose(predictions(exposed(rates, table)) * YEARS, rates.fittedvalues)


@pytest.mark.parametrize(
    ("logged", "differs"),
    [
        (RATE, False),
        (RATE * YEARS, False),
        (RATE.map("{:.3g}".format).astype(float), False),
        (RATE * 1.1, True),
    ],
    ids=["rates", "totals", "three digits", "another model"],
)
def test_a_log_of_rates_or_of_totals_is_reconciled(logged, differs):
    report = audit(
        lambda rows: np.exp(-1.5 + 0.5 * rows.power),
        TABLE.assign(logged=logged),
        {"performance": {}},
        model={"column": "logged"},
        data={"target": "claims", "exposure": "years", "features": ["power"]},
    )
    assert (finding(report, "recorded_differs") is not None) == differs
    assert ("read as totals" in " ".join(report.results["performance"].notes)) == logged.equals(RATE * YEARS)
