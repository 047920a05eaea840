"""A model of a quantile is judged by its coverage and its pinball loss."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk
from sklearn.ensemble import GradientBoostingRegressor

from reportgen.methods.performance.headlines import headlines
from reportgen.wording import percentile
from tests.methods.performance.running import alarms, checked, run, value

NINETIETH = {"quantile": 0.9}


def deliveries(rows=2000, quantile=0.9, seed=0):
    """Outcomes whose spread grows with `x`, and their true quantile `p`."""
    rng = np.random.default_rng(seed)
    x, z = rng.uniform(0, 4, rows), rng.normal(size=rows)
    truth = stats.norm(20 + x + z, 1 + x)
    return pd.DataFrame({"x": x, "z": z, "p": truth.ppf(quantile), "y": truth.rvs(random_state=rng)})


def counts(quantile, rows=3000):
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 4, rows)
    truth = stats.poisson(np.exp(x / 2 - 1))
    return pd.DataFrame({"x": x, "p": truth.ppf(quantile), "y": truth.rvs(random_state=rng)})


def test_the_measures_equal_scikit_learns(tmp_path):
    frame = deliveries(600).assign(w=np.random.default_rng(0).integers(1, 4, 600))
    frame["old"] = frame["p"] + 2
    report = run(
        tmp_path,
        frame,
        methods=("performance", "importance"),
        model=NINETIETH,
        data={"weight": "w"},
        challenger={"column": "old"},
    )
    y, p, w = frame["y"], frame["p"], frame["w"]
    own, rival = (sk.mean_pinball_loss(y, of, alpha=0.9, sample_weight=w) for of in (p, frame["old"]))
    constant = min(sk.mean_pinball_loss(y, 0 * y + c, alpha=0.9, sample_weight=w) for c in y.nlargest(100))
    expected = {
        "pinball_loss": own,
        "baseline.pinball_loss": constant,
        "over_challenger.pinball_loss": rival - own,
        "d2_pinball": sk.d2_pinball_score(y.repeat(w), p.repeat(w), alpha=0.9),
        "coverage": np.average(y <= p, weights=w),
        "challenger.coverage": np.average(y <= frame["old"], weights=w),
        "breach_ratio": np.average(y > p, weights=w) / 0.1,
    }
    assert {name: value(report, name) for name in expected} == pytest.approx(expected, rel=1e-4)
    assert report.metrics["importance.loss"].value == pytest.approx(own)


def test_copies_within_a_cluster_leave_the_intervals_as_wide(tmp_path):
    frame = deliveries(400).assign(customer=range(400))
    once = run(tmp_path / "once", frame, model=NINETIETH)
    copied = run(tmp_path / "copied", pd.concat([frame] * 6), model=NINETIETH, data={"cluster": "customer"})
    wilson = stats.binomtest(int((frame["y"] <= frame["p"]).sum()), 400).proportion_ci(method="wilson")
    coverage = once.metrics["performance.coverage"]
    assert (coverage.lower, coverage.upper) == pytest.approx(tuple(wilson))
    for name in ("performance.coverage", "performance.pinball_loss", "performance.breach_ratio"):
        first, second = (of.metrics[name].upper - of.metrics[name].lower for of in (once, copied))
        assert second == pytest.approx(first, rel=0.05)


def test_a_fitted_model_of_the_ninetieth_percentile_gets_no_caution_at_the_defaults(tmp_path):
    train, test = (deliveries(2500, seed=seed).drop(columns="p") for seed in (1, 2))
    train.to_csv(tmp_path / "train.csv", index=False)
    model = GradientBoostingRegressor(loss="quantile", alpha=0.9, n_estimators=60, random_state=0)
    model.fit(train[["x", "z"]], train["y"])
    test = test.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(test.index // 5, "D"))
    test["depot"] = np.where(test["x"] > 2, "far", "near")
    report = run(
        tmp_path / "out",
        test,
        predict=model,
        methods={"others": True, "fairness": {"groups": ["depot"]}},
        data={"reference": str(tmp_path / "train.csv"), "timestamp": "day"},
    )
    # The depot is made from an input, which is rightly found.
    assert set(alarms(report)) <= {"proxy_features"}
    assert checked(report, "wrong_coverage").status == "not_found"
    assert [tile.label for tile in headlines(report)][:2] == ["Coverage", "Pinball loss"]


@pytest.mark.parametrize(
    ("stated", "true", "severity"),
    [(0.9, 0.5, "serious"), (0.9, 0.82, "caution"), (0.9, 0.99, "serious"), (0.1, 0.18, "caution")],
)
def test_a_wrong_coverage_is_found(tmp_path, stated, true, severity):
    frame = deliveries(quantile=true)
    report = run(tmp_path, frame, model={"quantile": stated})
    found = alarms(report)["wrong_coverage"]
    assert found.severity == severity
    assert f"covers {(frame['y'] <= frame['p']).mean():.1%} of the outcomes" in found.message
    assert checked(report, "biased_predictions").status == "not_checked"


def test_the_right_coverage_without_skill_is_found(tmp_path):
    frame = deliveries()
    noise = np.random.default_rng(5).normal(size=len(frame))
    frame["p"] = noise + (frame["y"] - noise).quantile(0.9)
    found = alarms(run(tmp_path, frame, model=NINETIETH))
    assert "wrong_coverage" not in found
    assert found["no_better_than_baseline"].severity == "serious"
    assert "Pinball loss" in found["no_better_than_baseline"].message


def test_a_coverage_that_is_right_only_on_average_is_found(tmp_path):
    frame = deliveries(4000)
    steep = 3 * frame["p"]
    frame["p"] = steep + (frame["y"] - steep).quantile(0.9)
    found = alarms(run(tmp_path, frame, methods=("performance", "segments"), model=NINETIETH))
    assert "wrong_coverage" not in found
    assert "miscalibrated" in found
    assert "share of outcomes above the prediction" in found["biased_segment"].message


@pytest.mark.parametrize(("quantile", "jitter"), [(0.9, 0), (0.9, -0.02), (0.5, 0), (0.25, 0.02)])
def test_ties_with_the_true_quantile_of_a_count_are_no_fault(tmp_path, quantile, jitter):
    frame = counts(quantile).assign(p=lambda rows: rows["p"] + jitter)
    report = run(tmp_path, frame, methods=("performance", "segments"), model={"quantile": quantile})
    covered = (frame["y"] <= frame["p"]).mean()
    assert abs(covered - quantile) > 0.03
    assert value(report, "coverage") == pytest.approx(covered)
    assert value(report, "adjusted_coverage") == pytest.approx(quantile)
    assert alarms(report) == {}


def test_ties_excuse_no_more_than_they_can(tmp_path):
    frame = counts(0.5)
    report = run(tmp_path, frame, model=NINETIETH)
    assert value(report, "adjusted_coverage") == pytest.approx((frame["y"] <= frame["p"]).mean())
    assert "wrong_coverage" in alarms(report)


def test_a_challenger_is_judged_by_the_pinball_loss(tmp_path):
    # The mean has the far lower squared error, and is the worse 90th percentile.
    frame = deliveries().assign(middle=deliveries(quantile=0.5)["p"])
    assert alarms(run(tmp_path / "a", frame, model=NINETIETH, challenger={"column": "middle"})) == {}
    swapped = frame.assign(p=frame["middle"], middle=frame["p"])
    report = run(tmp_path / "b", swapped, model=NINETIETH, challenger={"column": "middle"})
    assert "Pinball loss" in alarms(report)["challenger_better"].message


@pytest.mark.parametrize("by_heart", [True, False])
def test_overfitting_is_told_from_a_level_that_moved(tmp_path, by_heart):
    train, test = deliveries(seed=1), deliveries(seed=2)
    train.assign(p=train["y"] + 0.5 if by_heart else train["p"]).to_csv(tmp_path / "train.csv", index=False)
    test = test.assign(y=test["y"] + (0 if by_heart else 8))
    report = run(tmp_path / "out", test, model=NINETIETH, data={"reference": str(tmp_path / "train.csv")})
    assert ("overfit" in alarms(report)) == by_heart


@pytest.mark.parametrize("real", [True, False])
def test_a_narrow_jump_is_tested_against_the_quantile_of_the_outcomes(tmp_path, real):
    def jump(rows):
        return 6 * rows["x"].between(1.9, 2.2)

    frame = deliveries(3000).drop(columns="p")
    frame["y"] += jump(frame) * real
    report = run(
        tmp_path,
        frame,
        predict=lambda rows: 20 + rows["x"] + rows["z"] + 1.2816 * (1 + rows["x"]) + jump(rows),
        methods=("robustness",),
        model=NINETIETH,
    )
    assert checked(report, "cliff").status == ("not_found" if real else "found")


@pytest.mark.parametrize("real", [True, False])
def test_ripples_are_tested_by_the_pinball_loss(tmp_path, real):
    def ripple(rows):
        return 3 * np.sin(60 * rows["x"])

    frame = deliveries(3000).drop(columns="p")
    frame["y"] += ripple(frame) * real
    report = run(
        tmp_path,
        frame,
        predict=lambda rows: 20 + rows["x"] + rows["z"] + 1.2816 * (1 + rows["x"]) + ripple(rows),
        methods={"robustness": {"rows": "all"}},
        model=NINETIETH,
    )
    supported = report.metrics["robustness.noise_supported"]
    assert supported.value == pytest.approx(1 if real else 0, abs=0.25)
    assert ("fragile" in alarms(report)) != real


@pytest.mark.parametrize("stated", [None, "mean"])
def test_a_bias_names_the_key_unless_the_mean_is_stated(tmp_path, stated):
    frame = deliveries()
    found = alarms(run(tmp_path, frame, model={"quantile": stated}))
    hint = f"set model.quantile: {(frame['y'] <= frame['p']).mean():.0%} of the outcomes"
    for code in ("biased_predictions", "no_better_than_baseline"):
        assert (hint in found[code].message) == (stated is None)


def test_a_rule_on_a_measure_of_the_mean_says_why_it_is_not_run(tmp_path):
    policy = [{"id": "level", "metric": "performance.actual_over_expected", "min": 0.8}]
    (verdict,) = run(tmp_path, deliveries(300), model=NINETIETH, policy=policy).verdicts
    assert verdict.outcome == "not_run"
    assert "predicts the 90th percentile" in verdict.message


def test_percentiles_are_named_as_in_english():
    names = [percentile(of).removesuffix(" percentile") for of in (0.01, 0.12, 0.22, 0.5, 0.93, 0.975)]
    assert names == ["1st", "12th", "22nd", "median", "93rd", "97.5th"]
