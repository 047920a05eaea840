"""Where the config leaves a meaning open, the outcomes choose a reading, or the run asks for one."""

import pickle

import numpy as np
import pandas as pd
import pytest
import xgboost
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from reportgen.models.readings import UnsettledMeaning
from reportgen.wording import number
from tests.models.helpers import assumption, ran, refusal
from tests.support import finding

RNG, ROWS = np.random.default_rng(1), 3000
X = pd.DataFrame({"a": RNG.normal(size=ROWS), "b": RNG.normal(size=ROWS)})
YEARS, RATE = RNG.uniform(0.2, 1, ROWS).round(2), np.exp(X.a / 2 - 1)
CLAIMS = RNG.poisson(YEARS * RATE)
POLICIES = X.assign(years=YEARS, claims=CLAIMS)
EXPOSED = {"target": "claims", "exposure": "years"}
RATIO = "performance.actual_over_expected"
LEVEL = [{"id": "level", "metric": RATIO, "min": 0.8, "max": 1.25}]


def booster(objective, **options):
    return xgboost.XGBRegressor(objective=objective, n_estimators=30, max_depth=2, n_jobs=1, **options)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("by_margin", [False, True])
def test_xgboost_goes_by_the_one_reading_that_fits(seed, by_margin, tmp_path):
    cost = np.random.default_rng(seed).gamma(CLAIMS, 1000)
    model = booster("reg:tweedie", subsample=0.8, random_state=seed, learning_rate=0.5)
    if by_margin:
        expected = model.fit(X, cost, base_margin=np.log(YEARS)).predict(X, base_margin=np.log(YEARS))
    else:
        expected = model.fit(X, cost / YEARS, sample_weight=YEARS).predict(X) * YEARS
    report = ran(model, POLICIES.assign(claims=cost), tmp_path, {}, EXPOSED, policy=LEVEL)
    assert report.metrics[RATIO].value == pytest.approx(cost.sum() / expected.sum(), rel=1e-5)
    assert assumption(report, "model.base_margin").readings == (by_margin,)
    assert (report.verdicts[0].outcome, finding(report, "base_margin_assumed").severity) == ("pass", "note")
    assert report.config["model"]["base_margin"] is None


def test_xgboost_is_not_excused_by_a_reading_that_happens_to_fit(tmp_path):
    model = booster("count:poisson").fit(X, CLAIMS / YEARS, sample_weight=YEARS)
    worse = POLICIES.assign(claims=CLAIMS / np.average(CLAIMS / YEARS, weights=YEARS))
    report = ran(model, worse, tmp_path, {}, EXPOSED, policy=LEVEL)
    assert report.verdicts[0].outcome == "not_run" and "model.base_margin" in report.verdicts[0].message
    assert finding(report, "base_margin_assumed").severity == "caution"
    # Its fit to the reference shows how it was fitted.
    POLICIES.to_csv(tmp_path / "train.csv", index=False)
    report = ran(model, worse, tmp_path, {}, EXPOSED | {"reference": tmp_path / "train.csv"}, policy=LEVEL)
    assert report.metrics[RATIO].value > 2 and report.verdicts[0].outcome != "pass"
    far = POLICIES.assign(claims=CLAIMS * 30)
    assert "Set model.base_margin" in refusal(ran, model, far, tmp_path, {}, EXPOSED)


@pytest.mark.parametrize("whose", ["model", "challenger"])
def test_a_recorded_total_is_not_multiplied_again(whose, tmp_path):
    table = POLICIES.assign(rate=RATE, total=RATE * YEARS)

    def run(**source):
        sections = {"model": {"column": "rate"}, whose: {"column": "total", **source}}
        return ran(None, table, tmp_path, sections.pop("model"), EXPOSED, **sections)

    with pytest.raises(UnsettledMeaning, match=f"Set {whose}.returns") as raised:
        run()
    as_totals, as_rates = (CLAIMS.sum() / (table.total * units).sum() for units in (1, YEARS))
    assert f"{number(as_rates)} as rates" in str(raised.value) and f"{number(as_totals)} as totals" in str(
        raised.value
    )
    settings = pickle.loads(pickle.dumps(raised.value)).settings
    assert run(**settings).metrics[RATIO].value == pytest.approx(as_totals)


def test_rates_that_are_too_low_are_blamed_though_they_would_fit_as_totals(tmp_path):
    table = POLICIES.assign(rate=RATE * YEARS.mean())
    assert CLAIMS.sum() / table.rate.sum() == pytest.approx(1, abs=0.1)
    report = ran(None, table, tmp_path, {"column": "rate"}, EXPOSED, policy=LEVEL)
    assert report.verdicts[0].outcome == "fail" and finding(report, "assumption_open") is None


def test_totals_that_are_too_high_do_not_pass_as_rates(tmp_path):
    table = POLICIES.assign(total=RATE * YEARS * 1.5)
    report = ran(None, table, tmp_path, {"column": "total"}, EXPOSED, policy=LEVEL)
    assert report.metrics[RATIO].value == pytest.approx(1, abs=0.1)
    assert report.verdicts[0].outcome == "not_run" and "model.returns" in report.verdicts[0].message


@pytest.mark.parametrize("values", [RATE, RATE * YEARS])
def test_without_outcomes_a_column_may_hold_rates_or_totals(values, tmp_path):
    report = ran(None, X.assign(years=YEARS, p=values), tmp_path, {"column": "p"}, {"exposure": "years"})
    assert assumption(report, "model.returns").readings == ("rates", "totals")


def test_a_model_that_takes_the_exposure_is_read_by_its_level_if_its_growth_is_unclear(tmp_path):
    def predict(rows):
        return 0.8 * np.exp(rows.a / 2 - 1) * rows.years**0.6

    report = ran(predict, POLICIES, tmp_path, {}, EXPOSED)
    assert report.metrics[RATIO].value == pytest.approx(CLAIMS.sum() / predict(POLICIES).sum())
    assert assumption(report, "model.returns").source == "open"


BAD = RNG.binomial(1, expit(X.a + X.b / 2 - 2))
SCORECARD = LogisticRegression().fit(X, BAD)
CHANCE = SCORECARD.predict_proba(X)[:, 1]
POINTS = 487 - 28.85 * logit(CHANCE)
BY_PARTS = (-28.85 * SCORECARD.coef_ * X).round().sum(axis=1) + 540


def test_probabilities_of_the_other_class_stop_the_run_but_useless_ones_are_blamed(tmp_path):
    source, data = {"column": "p"}, {"target": "bad"}
    assert "model.positive_when" in refusal(
        ran, None, X.assign(p=1 - CHANCE, bad=BAD), tmp_path, source, data
    )
    backwards = ran(None, X.assign(p=expit(-X.a - 2), bad=BAD), tmp_path, source, data)
    assert finding(backwards, "score_reversed").severity == "serious"


@pytest.mark.parametrize(
    ("values", "target", "readings"),
    [(POINTS, None, ("high", "low")), (1000 - POINTS, "bad", ("high",)), (CHANCE, None, ("high",))],
)
def test_points_may_run_either_way_until_outcomes_show_which(values, target, readings, tmp_path):
    table = X.assign(score=values, bad=BAD)
    report = ran(None, table, tmp_path, {"column": "score", "task": "binary"}, {"target": target})
    assert assumption(report, "model.positive_when").readings == readings


def reconciled(points, tmp_path, **source):
    table = X.assign(points=points, bad=BAD)
    return ran(SCORECARD, table, tmp_path, {"column": "points", **source}, {"target": "bad"})


@pytest.mark.parametrize(
    ("points", "end", "gap"),
    [
        (POINTS, "low", 1e-6),
        (POINTS.round(), "low", 0.6),
        (POINTS.round(), None, 0.6),
        (BY_PARTS, "low", 1.1),
        ((100 * CHANCE).round(1), "high", 0.06),
    ],
)
def test_a_models_own_points_are_reconciled_on_their_scale(points, end, gap, tmp_path):
    report = reconciled(points, tmp_path, positive_when=end)
    assert {check.code: check.status for check in report.checks}["recorded_differs"] == "not_found"
    assert report.metrics["performance.recorded_gap"].value < gap


def test_points_that_are_not_the_models_are_found(tmp_path):
    overridden = reconciled(POINTS.round() + 20 * (X.index % 10 == 0), tmp_path, positive_when="low")
    assert overridden.tables["performance.reconciliation"]["differing"].item() == ROWS / 10
    assert overridden.metrics["performance.recorded_gap"].value == pytest.approx(20.5, abs=0.1)
    for points, end in (((POINTS + 12 * X.b).round(), "low"), (POINTS.round(), "high")):
        assert (
            finding(reconciled(points, tmp_path, positive_when=end), "recorded_differs").severity == "serious"
        )


def test_decisions_without_a_target_are_not_taken_for_amounts(tmp_path):
    table = X.assign(hired=BAD)
    message = refusal(ran, None, table, tmp_path, {"column": "hired"}, {})
    assert "model.task" in message and "model.returns" in message
    advised = ran(None, table, tmp_path, {"column": "hired", "task": "binary", "returns": "labels"}, {})
    assert advised.model["returns"] == "labels"
    assert (
        "model.task" in finding(ran(lambda rows: rows.a > 0, X, tmp_path, {}, {}), "assumption_open").message
    )
