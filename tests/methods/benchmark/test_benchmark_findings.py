"""What the report says of the benchmarks, and the remedies that they supply."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

import reportgen
from reportgen.methods.benchmark import view
from reportgen.methods.benchmark.checks import severity_of
from reportgen.methods.benchmark.comparison import Comparison
from reportgen.results import Metric
from tests.support import audit, finding

INPUTS = ["a", "b", "c", "d"]
METHODS = {name: {} for name in ("performance", "backtest", "segments", "diagnosis", "benchmark")}


def table(seed, truth, noise=1.0, size=2000):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(size, 4)), columns=INPUTS)
    return frame.assign(y=frame.eval(truth) + rng.normal(0, noise, size))


def reviewed(tmp_path, estimator, truth, **sizes):
    (train := table(1, truth, **sizes)).to_csv(tmp_path / "train.csv", index=False)
    data = {"target": "y", "reference": tmp_path / "train.csv"}
    return audit(estimator.fit(train[INPUTS], train["y"]), table(0, truth, **sizes), METHODS, data=data)


def test_a_booster_that_was_stopped_early_leads_with_the_benchmark(tmp_path):
    stopped = HistGradientBoostingRegressor(max_iter=12)
    report = reviewed(tmp_path, stopped, "3 * a + 2 * a * b + c * d + sin(2 * c)", noise=0.5, size=5000)
    first = report.findings[0]
    assert (first.code, first.remedy, first.gain) == (
        "benchmark_better",
        "refit",
        report.metrics["benchmark.gain"],
    )
    assert "gradient boosting" in first.advice
    assert [found.code for found in report.findings[1:] if found.severity != "note" and not found.cause] == []
    assert (view.build(report).better, view.build(report).simple_suffices) == ("yes", "no")


def test_overfitting_is_the_cause_where_a_simpler_model_does_better(tmp_path):
    report = reviewed(tmp_path, DecisionTreeRegressor(random_state=0), "a + b / 2")
    first = report.findings[0]
    assert (first.code, first.remedy, finding(report, "benchmark_better").cause) == (
        "overfit",
        "regularisation",
        "overfit",
    )
    # A fully grown tree repeats one other row's noise, which doubles its squared error.
    assert first.gain.lower < 0.5 + 0.02 and first.gain.upper > 0.5 and "linear" in first.advice


def test_no_refit_is_advised_for_overfitting_where_no_benchmark_does_better(tmp_path):
    (train := table(1, "a")).to_csv(tmp_path / "train.csv", index=False)
    by_heart = dict(zip(train["a"], train["y"], strict=True))
    data = {"target": "y", "features": INPUTS, "reference": tmp_path / "train.csv"}

    def predict(rows):
        return rows["a"].map(by_heart).fillna(rows["a"] + np.sin(9 * rows["b"]) / 12)

    report = audit(predict, table(0, "a"), METHODS, data=data)
    overfit = finding(report, "overfit")
    assert overfit.remedy is None and overfit.advice.startswith("Neither")
    assert (view.build(report).better, view.build(report).simple_suffices) == ("no", "yes")


def test_no_benchmark_is_a_remedy_where_the_audited_outcomes_follow_no_input(tmp_path):
    (train := table(1, "a / 2", size=600)).to_csv(tmp_path / "train.csv", index=False)
    tree = DecisionTreeRegressor(random_state=0).fit(train[INPUTS], train["y"])
    data = {"target": "y", "reference": tmp_path / "train.csv"}
    report = audit(tree, table(0, "0 * a", size=600), METHODS, data=data)
    assert report.metrics["benchmark.gain"].lower > 0.2
    assert (finding(report, "benchmark_better").severity, finding(report, "overfit").remedy) == ("note", None)


def test_a_linear_model_is_not_asked_whether_a_linear_one_would_do(tmp_path):
    built = view.build(reviewed(tmp_path, LinearRegression(), "a + b"))
    assert (built.better, built.simple_suffices) == ("no", None)


def test_few_rows_answer_neither_question(tmp_path):
    table(1, "a", size=500).to_csv(tmp_path / "train.csv", index=False)
    data = {"target": "y", "features": INPUTS, "reference": tmp_path / "train.csv"}
    report = audit(
        lambda rows: rows["a"] + np.sin(9 * rows["b"]) / 2, table(3, "a", size=25), METHODS, data=data
    )
    assert view.build(report).better == "unknown"
    assert {check.code: check.status for check in report.checks}["benchmark_better"] == "inconclusive"


def test_recorded_points_are_compared_and_mended_on_their_own_scale(tmp_path):
    for seed, name in enumerate(("rows", "train")):
        frame = table(seed, "2 * a * b + c", noise=0, size=3000)
        frame["y"] = 1 * (np.random.default_rng(seed + 5).random(3000) < expit(frame["y"]))
        frame.assign(points=(600 + 30 * frame["c"]).round()).to_csv(tmp_path / f"{name}.csv", index=False)
    report = reportgen.run(
        {
            "model": {"column": "points", "task": "binary", "returns": "scores"},
            "data": {"path": tmp_path / "rows.csv", "reference": tmp_path / "train.csv", "target": "y"},
            "methods": {"performance": {}, "benchmark": {"reference_rows": 2000}},
            "output": {"dir": tmp_path / "runs", "formats": ["html"]},
            "compute": {"jobs": 1},
        }
    )
    assert not report.crashed and report.results["benchmark"].options["inputs"] == INPUTS
    assert finding(report, "benchmark_better").remedy == "refit"
    section = re.search(
        r'<section id="benchmark".*?</section>', report.html_path.read_text("utf-8"), re.DOTALL
    )[0]
    section = " ".join(section.split())
    assert "A gradient boosting model, fitted as a benchmark, clearly outperforms the model" in section
    assert "all three were calibrated" in section and "does not list the model’s inputs" in section
    assert "The reference data has 3,000 rows with an outcome, and benchmarks fitted on them all" in section


@pytest.mark.parametrize(
    ("skill", "gain", "lower", "expected"),
    [
        (0.30, 0.02, 0.01, None),
        (0.30, 0.30, -0.01, None),
        (0.30, 0.06, 0.05, "note"),
        (0.30, 0.12, 0.02, "note"),
        (0.30, 0.12, 0.08, "caution"),
        (0.30, 0.70, 0.60, "serious"),
        # Claim frequencies: a quarter of the benchmark's skill is missed, and then three fifths.
        (0.03, 0.01, 0.008, "note"),
        (0.02, 0.03, 0.02, "caution"),
        # Next to no loss is left to remove.
        (0.9999, 0.90, 0.80, "note"),
    ],
)
def test_a_lead_is_judged_by_the_loss_and_by_the_skill(skill, gain, lower, expected):
    models = {
        "model": {"skill": Metric(skill)},
        "booster": {"skill": Metric(1 - (1 - skill) * (1 - gain), 0.01)},
    }
    comparison = Comparison(models, "booster", Metric(gain, lower, 2 * gain - lower), {"inputs_known": True})
    assert severity_of(comparison) == expected
    assert severity_of(replace(comparison, facts={"inputs_known": False})) != "serious"
