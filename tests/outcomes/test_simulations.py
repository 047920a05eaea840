"""The simulations of docs/evidence.md, with fewer runs."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression

from tests.outcomes import simulations
from tests.support import audit

RUNS = 100


@pytest.mark.parametrize("scenario", simulations.SCENARIOS, ids=lambda scenario: scenario.__name__)
def test_intervals_cover_the_truth_90_to_99_times_in_100(scenario):
    covered = simulations.coverage(scenario, rows=600, runs=RUNS)
    assert 0.9 <= np.mean(list(covered.values())) <= 0.99, covered
    # One metric's share of so few runs is itself noisy.
    assert min(covered.values()) >= binom.ppf(0.001, RUNS, 0.95) / RUNS, covered


@pytest.mark.parametrize(
    "simulate",
    [simulations.drift_false_alarms, simulations.parity_false_alarms, simulations.segment_false_alarms],
)
def test_unchanged_data_raises_an_alarm_in_under_5_runs_in_100(simulate):
    assert max(simulate(rows=300, runs=60).values()) < 0.05


def applicants(seed, *, shift=0.0, income_gap=0.0, proxy=0.0, rows=1000):
    rng = np.random.default_rng(seed)
    female = rng.random(rows) < 0.5
    frame = pd.DataFrame(
        {
            "income": rng.normal(size=rows) - income_gap * female,
            "debt": rng.normal(size=rows) + shift,
            "hobby": np.where(np.where(rng.random(rows) < proxy, female, rng.random(rows) < 0.5), 1, 0),
            "sex": np.where(female, "female", "male"),
        }
    )
    return frame.assign(repaid=(rng.random(rows) < expit(2 * frame["income"] - frame["debt"])).astype(int))


def review(tmp_path, *, shift=0.0, **planted):
    train = applicants(0, **planted)
    train.to_csv(tmp_path / "train.csv", index=False)
    model = LogisticRegression().fit(train[["income", "debt", "hobby"]], train["repaid"])
    methods = {"performance": {}, "segments": {}, "fairness": {"groups": ["sex"], "favourable": 1}, "drift": {}}
    policy = [
        {"id": "stable", "metric": "drift.psi.*", "max": 0.25},
        {"id": "parity", "metric": "fairness.impact_ratio.sex", "min": 0.8},
        {"id": "no-proxy", "metric": "fairness.proxy_strength.sex", "max": 0.3},
    ]
    data = {"target": "repaid", "reference": str(tmp_path / "train.csv")}
    report = audit(model, applicants(1, shift=shift, **planted), methods, data=data, policy=policy)
    page_one = {found.code: found.message for found in report.findings[:5] if found.severity != "note"}
    return page_one, [verdict.id for verdict in report.verdicts if verdict.outcome == "fail"]


def test_with_nothing_planted_page_one_is_clear(tmp_path):
    assert review(tmp_path) == ({}, [])


@pytest.mark.parametrize(
    ("planted", "code", "named", "rule"),
    [
        ({"shift": 0.8}, "feature_drift", "debt", "stable"),
        ({"income_gap": 0.6}, "unequal_selection", "female", "parity"),
        ({"proxy": 0.6}, "proxy_features", "hobby", "no-proxy"),
    ],
)
def test_a_planted_fault_fails_its_rule_and_reaches_page_one(tmp_path, planted, code, named, rule):
    page_one, failed = review(tmp_path, **planted)
    assert named in page_one[code]
    assert failed == [rule]
