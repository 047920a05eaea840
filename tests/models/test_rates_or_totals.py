"""Only the outcomes, with the level left free, tell a column of rates from one of totals."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.stats import poisson
from sklearn.linear_model import PoissonRegressor

from reportgen.models.readings import Outcomes
from reportgen.wording import number
from tests.models.helpers import assumption, ran, refusal
from tests.support import finding

RNG, ROWS = np.random.default_rng(0), 4000
X = pd.DataFrame({"a": RNG.normal(size=ROWS), "b": RNG.normal(size=ROWS)})
RATE = np.exp(X.a / 2 - 0.7)
# Risky policies lapse early, so that their totals do not rise with the exposure.
YEARS = np.exp(-0.9 - 0.45 * X.a + RNG.normal(0, 0.2, ROWS)).clip(0.05, 1).round(3)
CLAIMS = RNG.poisson(RATE * YEARS)
POLICIES = X.assign(years=YEARS, claims=CLAIMS)
EXPOSED = {"target": "claims", "exposure": "years"}
RATIO = "performance.actual_over_expected"
LEVEL = [{"id": "level", "metric": RATIO, "min": 0.8, "max": 1.25}]


def recorded(table, tmp_path, data=EXPOSED, policy=LEVEL, **source):
    return ran(None, table, tmp_path, {"column": "p", **source}, data, policy=policy)


def test_totals_that_do_not_rise_with_the_exposure_are_not_taken_for_rates(tmp_path):
    totals = RATE * YEARS
    message = refusal(recorded, POLICIES.assign(p=totals), tmp_path)
    assert f"{number(CLAIMS.sum() / (totals * YEARS).sum())} as rates" in message
    assert f"{number(CLAIMS.sum() / totals.sum())} as totals" in message
    overpriced = recorded(POLICIES.assign(p=totals * totals.sum() / (totals * YEARS).sum()), tmp_path)
    assert overpriced.metrics[RATIO].value == pytest.approx(1, abs=0.1)
    assert overpriced.verdicts[0].outcome == "not_run" and "model.returns" in overpriced.verdicts[0].message


def test_sound_rates_pass_only_where_the_outcomes_settle_it(tmp_path):
    report = recorded(POLICIES.assign(p=RATE), tmp_path)
    assert report.verdicts[0].outcome == "pass" and finding(report, "assumption_open") is None
    level = X.assign(years=0.5, claims=np.random.default_rng(1).poisson(RATE / 2), p=RATE)
    assert recorded(level, tmp_path).verdicts[0].outcome == "not_run"


@pytest.mark.parametrize("rows", [30, 300, ROWS])
def test_chance_does_not_bear_out_the_wrong_reading(rows):
    rng, rate, years = np.random.default_rng(2), RATE.to_numpy()[:rows], YEARS.to_numpy()[:rows]
    right = 0
    for _ in range(200):
        amounts = rng.gamma(rng.poisson(rate * years), 500)
        sample = Outcomes("", amounts, rate, years, np.ones(rows), np.arange(rows))
        for wrong in (rate * years, rate / years):
            assert not sample.follows(wrong, rate)
            right += sample.follows(rate, wrong)
    assert rows < ROWS or right > 380


@pytest.mark.parametrize("bias", [1, 0.45, 1.6])
@pytest.mark.parametrize("includes", [True, False])
def test_an_offset_is_read_as_the_outcomes_follow_it(includes, bias, tmp_path):
    # The offset that includes the exposure does not rise with it, and the other does.
    rng = np.random.default_rng(3)
    offset = np.log(RATE * YEARS) if includes else 0.9 * np.log(YEARS) + rng.normal(1, 0.3, ROWS)
    whole = offset if includes else offset + np.log(YEARS)
    model = lightgbm.LGBMRegressor(objective="poisson", n_estimators=3, num_leaves=2, n_jobs=1, verbose=-1)
    model.fit(X, rng.poisson(np.exp(whole)), init_score=whole)
    expected = model.predict(X) * np.exp(whole)
    table = POLICIES.assign(o=offset, claims=rng.poisson(expected * bias))
    report = ran(model, table, tmp_path, {"offset": "o"}, EXPOSED, policy=LEVEL)
    assert report.metrics[RATIO].value == pytest.approx(table.claims.sum() / expected.sum())
    assert report.verdicts[0].outcome == ("pass" if bias == 1 else "fail")
    assert bias == 1 or "model.returns" in finding(report, "biased_predictions").message


def test_an_offset_that_the_outcomes_do_not_settle_keeps_both_readings(tmp_path):
    table = X.assign(years=0.5, o=np.log(RATE / 2), claims=np.random.default_rng(1).poisson(RATE / 2))
    report = ran(lambda rows: 1 + 0 * rows.a, table, tmp_path, {"offset": "o"}, EXPOSED, policy=LEVEL)
    assert assumption(report, "model.returns").readings == ("rates", "totals")
    assert report.verdicts[0].outcome == "not_run"


def test_a_quantile_recorded_as_a_total_keeps_its_ties(tmp_path):
    table = POLICIES.assign(p=poisson.ppf(0.9, RATE * YEARS))
    assert (table.p / YEARS * YEARS != table.p).any()
    policy = [{"id": "covers", "no_finding": "wrong_coverage"}]
    stated = recorded(table, tmp_path, policy=policy, quantile=0.9, returns="totals")
    assert stated.metrics["performance.coverage"].value == pytest.approx((table.p >= CLAIMS).mean())
    (verdict,) = recorded(table, tmp_path, policy=policy, quantile=0.9).verdicts
    assert verdict.outcome == "not_run" and "model.returns" in verdict.message


def test_the_advice_on_totals_without_the_exposure_can_be_followed(tmp_path):
    model = PoissonRegressor(alpha=0).fit(X, CLAIMS / YEARS, sample_weight=YEARS)
    table = POLICIES.assign(p=model.predict(X) * YEARS)
    message = refusal(ran, model, table, tmp_path, {"column": "p", "returns": "totals"}, EXPOSED)
    assert "remove model.returns" in message and "data.features" not in message
    report = ran(model, table, tmp_path, {"column": "p"}, EXPOSED, policy=LEVEL)
    assert report.verdicts[0].outcome == "pass" and finding(report, "recorded_differs") is None


def test_a_target_that_is_already_a_rate(tmp_path):
    def rate(rows):
        return np.exp(rows.a / 2 - 0.7)

    table = POLICIES.assign(claims=(CLAIMS / YEARS).round(4))
    assert "data.weight" in refusal(ran, rate, table, tmp_path, {}, EXPOSED)
    advised = ran(rate, table, tmp_path, {}, {"target": "claims", "weight": "years"})
    assert advised.metrics[RATIO].value == pytest.approx(CLAIMS.sum() / (RATE * YEARS).sum(), rel=1e-3)
    # Amounts give no whole numbers, so only the finding can say so; and it does not for a true bias.
    amounts = np.random.default_rng(4).gamma(4 * CLAIMS, 0.25)
    for target, is_rate in ((amounts / YEARS, True), (2 * amounts, False)):
        report = ran(rate, POLICIES.assign(claims=target), tmp_path, {}, EXPOSED)
        assert ("not a rate" in finding(report, "biased_predictions").message) == is_rate
    # Cents times a sum insured in hundreds are whole numbers too.
    insured = POLICIES.assign(claims=amounts.round(2), years=100 * np.ceil(10 * YEARS))
    assert RATIO in ran(rate, insured, tmp_path, {}, EXPOSED).metrics


def test_a_wrong_level_names_the_base_margin_that_may_be_missing(tmp_path):
    model = xgboost.XGBRegressor(objective="count:poisson", n_estimators=20, max_depth=2, n_jobs=1)
    model.fit(X, CLAIMS, base_margin=np.log(YEARS))
    for source, is_named in (({}, True), ({"offset": "none"}, False)):
        message = finding(ran(model, POLICIES, tmp_path, source, {"target": "claims"}), "biased_predictions")
        assert ("data.exposure or model.offset" in message.message) == is_named
