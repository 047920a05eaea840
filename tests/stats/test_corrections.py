"""The regression that fits a correction, against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression, QuantileRegressor, Ridge
from sklearn.metrics import mean_pinball_loss

from reportgen.stats.corrections import Regression, linear_spline
from reportgen.stats.losses import Loss

ROWS = 1500
LOG = sm.families.links.Log()
FAMILIES = {
    "binomial": ("binomial", 0, sm.families.Binomial()),
    "normal": ("normal", 0, sm.families.Gaussian()),
    "poisson": ("tweedie", 1, sm.families.Poisson()),
    "tweedie": ("tweedie", 1.5, sm.families.Tweedie(LOG, var_power=1.5)),
    "gamma": ("tweedie", 2, sm.families.Gamma(LOG)),
}


def example(name):
    """A design, an offset, outcomes and weights."""
    rng = np.random.default_rng(0)
    design, offset = np.c_[np.ones(ROWS), rng.normal(size=(ROWS, 2))], rng.normal(0, 0.5, ROWS)
    link = offset + design @ [0.3, 0.5, -0.4]
    outcomes = {
        "binomial": 1.0 * (rng.random(ROWS) < expit(link)),
        "normal": link + rng.normal(size=ROWS),
        "poisson": 1.0 * rng.poisson(np.exp(link)),
        "tweedie": rng.gamma(rng.poisson(np.exp(link))),
        "gamma": rng.gamma(2, np.exp(link) / 2),
    }
    return design, offset, outcomes[name], rng.uniform(0.2, 3, ROWS)


def regression(family, parameter, design, offset, outcomes, weight, cluster=None, penalty=1e-9):
    loss = Loss(family, outcomes[:, None], weight, cluster, parameter)
    return Regression(loss, offset[:, None], design[None], np.full(design.shape[1], penalty))


@pytest.mark.parametrize("name", FAMILIES)
def test_weighted_coefficients_equal_those_of_statsmodels(name):
    design, offset, outcomes, weight = rows = example(name)
    *ours, theirs = FAMILIES[name]
    expected = sm.GLM(outcomes, design, theirs, offset=offset, var_weights=weight).fit().params
    assert regression(*ours, *rows).solve()[0] == pytest.approx(expected, abs=1e-3)


def test_rates_weighted_by_exposure_are_fitted_as_counts_with_that_exposure():
    design, offset, _, exposure = example("poisson")
    counts = np.random.default_rng(1).poisson(exposure * np.exp(offset + design[:, 1] / 2))
    expected = sm.GLM(counts, design, sm.families.Poisson(), offset=offset, exposure=exposure).fit().params
    fitted = regression("tweedie", 1, design, offset, counts / exposure, exposure).solve()
    assert fitted[0] == pytest.approx(expected, abs=1e-3)


def test_rows_that_are_held_out_play_no_part():
    design, offset, outcomes, weight = example("binomial")
    kept = np.arange(ROWS) % 5 > 0
    theirs = sm.GLM(
        outcomes[kept], design[kept], sm.families.Binomial(), offset=offset[kept], var_weights=weight[kept]
    )
    fitted = regression("binomial", 0, design, offset, outcomes, weight).solve(kept)
    assert fitted[0] == pytest.approx(theirs.fit().params, abs=1e-3)


@pytest.mark.parametrize("name", FAMILIES)
def test_the_covariance_is_the_sandwich_estimate_by_cluster(name):
    # Copies within a cluster make the estimate by cluster several times that by row.
    design, offset, outcomes, _ = (np.repeat(part[:500], 3, axis=0) for part in example(name))
    cluster, (*ours, theirs) = np.arange(ROWS) // 6, FAMILIES[name]
    # Generalised estimating equations use the expected information, as we do.
    expected = sm.GEE(outcomes, design, cluster, family=theirs, offset=offset).fit().cov_robust
    fit = regression(*ours, design, offset, outcomes, np.ones(ROWS), cluster)
    assert fit.covariance(fit.solve()) == pytest.approx(expected, rel=0.01, abs=1e-5)


def test_the_weighted_covariance_is_that_of_weighted_least_squares():
    design, offset, outcomes, weight = rows = example("normal")
    expected = sm.WLS(outcomes - offset, design, weight).fit(cov_type="HC0").cov_params()
    fit = regression("normal", 0, *rows)
    assert fit.covariance(fit.solve()) == pytest.approx(expected, rel=1e-4)


def test_the_penalty_is_that_of_ridge_regression():
    design, offset, outcomes, weight = rows = example("normal")
    expected = Ridge(500, fit_intercept=False).fit(design, outcomes - offset, weight / weight.mean()).coef_
    assert regression("normal", 0, *rows, penalty=500).solve()[0] == pytest.approx(expected)


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.95])
def test_the_smoothed_quantile_fit_is_as_good_as_the_exact_one(quantile):
    design, offset, outcomes, weight = rows = [part[:600] for part in example("normal")]
    exact = QuantileRegressor(quantile=quantile, alpha=0, fit_intercept=False)
    fits = (
        regression("quantile", quantile, *rows).solve()[0],
        exact.fit(design, outcomes - offset, weight).coef_,
    )
    ours, theirs = (
        mean_pinball_loss(outcomes, offset + design @ fit, sample_weight=weight, alpha=quantile)
        for fit in fits
    )
    assert ours == pytest.approx(theirs, rel=0.003)


def test_several_classes_are_fitted_as_scikit_learn_and_statsmodels_fit_them():
    design, _, _, weight = example("normal")
    rng = np.random.default_rng(1)
    chances = softmax(design @ rng.normal(0, 0.6, (3, 4)), axis=1)
    classes = (rng.random(ROWS)[:, None] > chances.cumsum(axis=1)).sum(axis=1)

    def ours(weight, penalty):
        loss = Loss("multinomial", np.eye(4)[classes], weight)
        return Regression(loss, np.zeros((ROWS, 4)), np.stack([design] * 4), np.full(3, penalty))

    theirs = LogisticRegression(C=1 / 20, fit_intercept=False, tol=1e-8)
    assert ours(weight, 20).solve() == pytest.approx(
        theirs.fit(design, classes, weight / weight.mean()).coef_, abs=1e-3
    )
    # statsmodels measures each class against the first.
    fit, contrasts = ours(np.ones(ROWS), 1e-3), np.kron(np.c_[-np.ones(3), np.eye(3)], np.eye(3))
    errors = np.sqrt(np.diag(contrasts @ fit.covariance(fit.solve()) @ contrasts.T))
    expected = sm.MNLogit(classes, design).fit(disp=0, cov_type="HC0").bse
    assert errors == pytest.approx(expected.T.ravel(), rel=0.01)


def test_a_spline_interpolates_between_its_knots_and_gives_a_blank_nothing():
    basis = linear_spline(np.array([-5, 0.5, 2.5, 9, np.nan]), np.array([0, 1, 3]))
    assert basis @ [10, 20, 60] == pytest.approx([10, 15, 50, 60, 0])
