"""The simulations of docs/evidence.md, with fewer runs."""

import html

import numpy as np
import pytest
from scipy.stats import binom
from sklearn.linear_model import LogisticRegression

from reportgen.progress import Progress
from reportgen.render.html import report_page
from tests.methods import simulations
from tests.support import audit, finding

RUNS = 100

pytestmark = pytest.mark.simulation


@pytest.fixture
def no_forests(monkeypatch):
    """These simulations read nothing from the held-out forests, which would take most of their time."""
    for module in ("drift.joint", "fairness.proxies"):
        monkeypatch.setattr(f"reportgen.methods.{module}.separate", lambda *_: None)


@pytest.mark.parametrize("scenario", simulations.SCENARIOS, ids=lambda scenario: scenario.__name__)
def test_intervals_cover_the_truth_90_to_99_times_in_100(scenario, no_forests):
    # Where groups are too small to tell which is the worst, its interval is wider than it need be.
    rows = 3000 if scenario is simulations.segments else 600
    covered = simulations.coverage(scenario, rows, RUNS)
    assert 0.9 <= np.mean(list(covered.values())) <= 0.99, covered
    # One metric's share of so few runs is itself noisy.
    assert min(covered.values()) >= binom.ppf(0.001, RUNS, 0.95) / RUNS, covered


@pytest.mark.parametrize(
    "simulate",
    [simulations.drift_false_alarms, simulations.parity_false_alarms, simulations.segment_false_alarms],
)
def test_unchanged_data_raises_an_alarm_in_under_5_runs_in_100(simulate):
    assert max(simulate(rows=300, runs=60).values()) < 0.05


def test_planted_faults_are_caught_in_nearly_every_run(no_forests):
    assert min(simulations.planted_faults(rows=1000, runs=20).values()) >= 0.9


def review(tmp_path, *, shift=0.0, **planted):
    train = simulations.applicants(np.random.default_rng(0), 1000, **planted)
    train.to_csv(tmp_path / "train.csv", index=False)
    model = LogisticRegression().fit(train[["income", "debt", "hobby"]], train["y"])
    methods = {
        "performance": {},
        "segments": {},
        "fairness": {"groups": ["sex"], "favourable": 1},
        "drift": {},
    }
    policy = [
        {"id": "stable", "metric": "drift.psi.*", "max": 0.25},
        {"id": "parity", "metric": "fairness.impact_ratio.sex", "min": 0.8},
        {"id": "no-proxy", "metric": "fairness.proxy_strength.sex", "max": 0.3},
    ]
    data = {"target": "y", "reference": str(tmp_path / "train.csv")}
    audited = simulations.applicants(np.random.default_rng(1), 1000, shift=shift, **planted)
    report = audit(model, audited, methods, data=data, policy=policy)
    return report, [verdict.id for verdict in report.verdicts if verdict.outcome == "fail"]


def test_with_nothing_planted_nothing_alarms(tmp_path):
    report, failed = review(tmp_path)
    assert failed == [found.code for found in report.findings if found.severity != "note"] == []


@pytest.mark.parametrize(
    ("planted", "code", "named", "rule"),
    [
        ({"shift": 0.8}, "feature_drift", "debt", "stable"),
        ({"income_gap": 0.6}, "unequal_selection", "female", "parity"),
        ({"proxy": 0.6}, "proxy_features", "hobby", "no-proxy"),
    ],
)
def test_a_planted_fault_fails_its_rule_and_reaches_page_one(tmp_path, planted, code, named, rule):
    report, failed = review(tmp_path, **planted)
    page_one = html.unescape(
        report_page(report, Progress(), jobs=1).html.partition('<section id="policy"')[0]
    )
    assert named in finding(report, code).message
    assert finding(report, code).message in page_one
    assert next(verdict.message for verdict in report.verdicts if verdict.id == rule) in page_one
    assert failed == [rule]
