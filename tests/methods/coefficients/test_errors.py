"""Standard errors equal statsmodels' and glum's, or are withheld with the reason."""

import copy

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from glum import GeneralizedLinearRegressor
from sklearn.compose import TransformedTargetRegressor
from sklearn.linear_model import GammaRegressor, LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, OneHotEncoder, StandardScaler
from statsmodels.stats.outliers_influence import variance_inflation_factor

from tests.methods.coefficients.loans import audited, facts, loans, pipeline, terms, unpenalised

pytestmark = pytest.mark.filterwarnings("ignore:cov_type not fully supported")

RNG = np.random.default_rng(0)
LOANS = loans(800).assign(
    w=RNG.integers(1, 5, 800), branch=np.arange(800) // 8, years=RNG.uniform(0.2, 1, 800)
)
LOANS["income"] /= 1e4
COUNTS = LOANS.assign(y=RNG.negative_binomial(4, 4 / (4 + LOANS["years"] * np.exp(1 - 0.02 * LOANS["age"]))))
AMOUNTS = LOANS.assign(y=RNG.gamma(3, np.exp(0.02 * LOANS["age"])))
CLASSES = LOANS.assign(y=LOANS["y"] + (LOANS.index % 3 == 0))
NUMBERS, FORMULA = ["age", "income"], "y ~ age + np.log(income) + C(region)"
CLUSTERED = {"cov_type": "cluster", "cov_kwds": {"groups": LOANS["branch"]}}


def assert_same(table, expected):
    own = slice(len(table))
    np.testing.assert_allclose(table["estimate"], np.asarray(expected.params)[own], rtol=1e-4)
    np.testing.assert_allclose(table["std_error"], np.asarray(expected.bse)[own], rtol=1e-4)
    np.testing.assert_allclose(table["p_value"], np.asarray(expected.pvalues)[own], rtol=1e-2)
    np.testing.assert_allclose(table[["lower", "upper"]], np.asarray(expected.conf_int())[own], atol=1e-4)


def without_data(results):
    _ = results.bse
    results.remove_data()
    return results


OWN = {
    "wls": (lambda: smf.wls(FORMULA, AMOUNTS, weights=AMOUNTS["w"]).fit(), AMOUNTS, {}),
    "hc3": (lambda: smf.ols("y ~ I(age / 10) * region", AMOUNTS).fit(cov_type="HC3"), AMOUNTS, {}),
    "probit": (lambda: smf.probit(FORMULA, LOANS).fit(disp=0, **CLUSTERED), LOANS, {"cluster": "branch"}),
    "matrix": (
        lambda: without_data(sm.Logit(LOANS["y"], sm.add_constant(LOANS[NUMBERS])).fit(disp=0)),
        LOANS,
        {},
    ),
    "no constant": (lambda: sm.OLS(AMOUNTS["y"], AMOUNTS[NUMBERS]).fit(), AMOUNTS, {}),
    "quantile": (lambda: smf.quantreg(FORMULA, AMOUNTS).fit(q=0.8), AMOUNTS, {}),
    "exposure": (
        lambda: smf.negativebinomial(FORMULA, COUNTS, exposure=COUNTS["years"]).fit(disp=0, maxiter=200),
        COUNTS,
        {"exposure": "years"},
    ),
}


@pytest.mark.parametrize("name", OWN)
def test_statsmodels_keeps_its_own_names_and_numbers(name):
    fit, frame, data = OWN[name]
    table = terms(audited(model := fit(), frame, data=data))
    own = [name for name in model.params.index if name != "alpha"]
    assert sorted(table.index) == sorted(own)
    assert_same(table.loc[own], model)


def test_vif_and_the_joint_test_are_statsmodels():
    model = smf.ols("y ~ age + I(age**2) + income + region", AMOUNTS).fit()
    report = audited(model, AMOUNTS[:300])
    expected = [variance_inflation_factor(model.model.exog, column) for column in range(1, 6)]
    np.testing.assert_allclose(terms(report).loc[model.params.index[1:], "vif"], expected)
    assert report.metrics["coefficients.max_vif"].value == pytest.approx(max(expected))
    joint = model.f_test("region[T.north] = 0, region[T.south] = 0").pvalue
    assert report.metrics["coefficients.p_value.region"].value == pytest.approx(joint)
    assert "coefficients" not in {found.section for found in report.findings}


def test_an_offset_and_several_classes():
    frame = LOANS.assign(shift=LOANS["years"] - 0.5)
    model = smf.glm("y ~ age", frame, family=sm.families.Binomial(), offset=frame["shift"]).fit()
    table = terms(audited(model, frame, model={"offset": "shift", "positive_class": "0"}))
    np.testing.assert_allclose(table[["estimate", "std_error"]], np.c_[-model.params, model.bse])
    model = smf.mnlogit("y ~ age + income", CLASSES).fit(disp=0)
    table = terms(audited(model, CLASSES))
    assert table["output"].tolist() == ["1"] * 3 + ["2"] * 3
    np.testing.assert_allclose(table["p_value"], model.pvalues.to_numpy().T.ravel())


@pytest.mark.parametrize(
    ("data", "options"),
    [({}, {}), ({"weight": "w"}, {"cov_type": "HC0"}), ({"weight": "w", "cluster": "branch"}, CLUSTERED)],
)
@pytest.mark.parametrize(
    ("model", "frame", "family"),
    [
        (unpenalised(), LOANS, sm.families.Binomial()),
        (
            GammaRegressor(alpha=0, solver="newton-cholesky", tol=1e-10),
            AMOUNTS,
            sm.families.Gamma(sm.families.links.Log()),
        ),
    ],
)
def test_computed_errors_equal_statsmodels(model, frame, family, data, options, tmp_path):
    weight = frame["w"] if data else None
    model = copy.deepcopy(model).fit(frame[NUMBERS], frame["y"], sample_weight=weight)
    expected = sm.GLM(frame["y"], sm.add_constant(frame[NUMBERS]), family, var_weights=weight).fit(**options)
    assert_same(terms(audited(model, frame[:400], tmp_path, frame, data=data)), expected)


def test_least_squares_on_a_logarithm_and_rates_with_an_exposure(tmp_path):
    model = TransformedTargetRegressor(LinearRegression(), func=np.log, inverse_func=np.exp)
    report = audited(model.fit(AMOUNTS[NUMBERS], AMOUNTS["y"]), AMOUNTS, tmp_path, AMOUNTS)
    assert_same(terms(report), smf.ols("np.log(y) ~ age + income", AMOUNTS).fit())
    model = PoissonRegressor(alpha=0, solver="newton-cholesky", tol=1e-10)
    model.fit(COUNTS[NUMBERS], COUNTS["y"] / COUNTS["years"], sample_weight=COUNTS["years"])
    report = audited(model, COUNTS, tmp_path, COUNTS, data={"exposure": "years"})
    assert_same(terms(report), smf.poisson("y ~ age + income", COUNTS, exposure=COUNTS["years"]).fit(disp=0))


def test_errors_that_ignore_the_clusters_are_replaced_or_withheld(tmp_path):
    model = smf.logit("y ~ age + income", LOANS).fit(disp=0)
    report = audited(model, LOANS, tmp_path, LOANS, data={"cluster": "branch"})
    assert_same(terms(report), smf.logit("y ~ age + income", LOANS).fit(disp=0, **CLUSTERED))
    report = audited(model, LOANS, data={"cluster": "branch"})
    assert terms(report)["p_value"].isna().all() and "ignore data.cluster" in facts(report)["no_errors"]


@pytest.mark.parametrize("formula", [None, "y ~ age + region"])
def test_glum_gives_its_stored_errors(formula):
    frame = COUNTS.astype({"region": "category"})
    model = GeneralizedLinearRegressor(family="poisson", drop_first=True, formula=formula)
    inputs = (frame,) if formula else (frame[["age", "region"]], frame["y"])
    expected = model.fit(*inputs, store_covariance_matrix=True).coef_table()
    table = terms(audited(model, frame))
    np.testing.assert_allclose(
        table[["estimate", "std_error", "lower"]], expected[["coef", "se", "ci_lower"]]
    )
    assert table["base"].dropna().tolist() == ["east"] * 2


@pytest.mark.parametrize(
    ("final", "encoder", "reference", "reason"),
    [
        (LogisticRegression(), {"drop": "first"}, LOANS, "a penalty (C = 1)"),
        (LogisticRegression(C=np.inf, class_weight="balanced"), {"drop": "first"}, LOANS, "class weights"),
        (LogisticRegression(C=np.inf), {}, LOANS, "exact combinations"),
        (LogisticRegression(C=np.inf), {"drop": "first"}, None, "no reference"),
        (LogisticRegression(C=np.inf), {"drop": "first"}, LOANS[:400], "not the best fit"),
    ],
)
def test_errors_that_would_not_be_valid_are_withheld(final, encoder, reference, reason, tmp_path):
    model = pipeline(LOANS, (StandardScaler(), NUMBERS), (OneHotEncoder(**encoder), ["region"]), final=final)
    report = audited(model, LOANS, tmp_path, reference)
    table = terms(report)
    assert reason in facts(report)["no_errors"]
    assert table[["lower", "upper", "p_value", "ratio_lower"]].isna().all(axis=None)
    assert table["vif"][1:].isna().tolist() == [False] * 2 + [not encoder] * (len(table) - 3)
    assert "coefficients" not in {found.section for found in report.findings}


def test_a_regularised_statsmodels_fit_has_no_errors():
    for model in (
        smf.ols(FORMULA, LOANS).fit_regularized(alpha=0.01, maxiter=3),
        smf.logit(FORMULA, LOANS).fit_regularized(alpha=1, disp=0),
    ):
        assert facts(audited(model, LOANS))["no_errors"] == "the model was fitted with a penalty"


def test_a_default_solver_and_whole_points_still_prove_the_reference(tmp_path):
    frame = loans(2500)
    bins = KBinsDiscretizer(5, encode="ordinal", strategy="uniform")
    branches = (
        (make_pipeline(bins, OneHotEncoder(drop="first")), ["age"]),
        (OneHotEncoder(drop="first"), ["region"]),
    )
    model = pipeline(frame, *branches, final=LogisticRegression(C=np.inf))
    assert facts(audited(model, frame[:300], tmp_path, frame))["errors"]
    point = np.log(2) / 20
    model[-1].coef_, model[-1].intercept_ = (
        (part / point).round() * point for part in (model[-1].coef_, model[-1].intercept_)
    )
    assert facts(audited(model, frame[:300], tmp_path, frame))["errors"]
    assert not facts(audited(model, frame[:300], tmp_path, loans(2500, seed=1)))["errors"]


def test_a_reference_whose_rows_are_all_repeated_gives_no_errors(tmp_path):
    model = pipeline(LOANS, (StandardScaler(), NUMBERS))
    report = audited(model, LOANS, tmp_path, LOANS.loc[LOANS.index.repeat(3)])
    assert "more than once" in facts(report)["no_errors"] and terms(report)["p_value"].isna().all()
