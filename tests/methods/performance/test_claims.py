"""Deviances with an exposure, and the cells that remove a metric."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from tests.methods.performance.running import alarms, run, value
from tests.support import finding

RATES = {"model": {"returns": "rates"}, "data": {"exposure": "years"}}


def policies(rows=1500, seed=0):
    """Amounts `y`, some of them zero, whose true rate is `p`."""
    rng = np.random.default_rng(seed)
    x, years = rng.normal(size=rows), rng.uniform(0.05, 1, rows)
    rate = 100 * np.exp(0.7 * x)
    amounts = rng.gamma(rng.poisson(rate * years / 50), 50)
    return pd.DataFrame({"x": x, "p": rate, "years": years, "y": amounts})


@pytest.mark.parametrize(("name", "power"), [("tweedie_deviance", 1.5), ("gamma_deviance", 2)])
def test_deviances_are_of_rates_weighted_by_exposure(tmp_path, name, power):
    frame, earlier = (policies(400, seed).assign(w=1 + np.arange(400) % 3) for seed in (0, 1))
    for rows in (frame, earlier):
        rows["y"] += 1.5 * (power == 2)
        rows["old"] = rows["p"] ** 0.5 * 12
    earlier.to_csv(tmp_path / "train.csv", index=False)
    data = {"exposure": "years", "weight": "w", "reference": str(tmp_path / "train.csv")}
    challenger = {"column": "old", "returns": "rates"}
    report = run(tmp_path / "out", frame, model=RATES["model"], data=data, challenger=challenger)

    def deviance(rows, rate):
        weight = rows["w"] * rows["years"]
        return sk.mean_tweedie_deviance(rows["y"] / rows["years"], rate, sample_weight=weight, power=power)

    own, rival = (deviance(frame, frame[column]) for column in ("p", "old"))
    flat = np.full(400, (frame["w"] @ frame["y"]) / (frame["w"] @ frame["years"]))
    expected = {
        "": own,
        "challenger.": rival,
        "over_challenger.": rival - own,
        "baseline.": deviance(frame, flat),
        "reference.": deviance(earlier, earlier["p"]),
    }
    assert {role: value(report, role + name) for role in expected} == pytest.approx(expected)


def test_the_model_that_is_better_over_long_exposures_wins(tmp_path):
    frame = policies(4000)
    # As totals, short exposures would count for more than they should, and rank the two the other way.
    short = frame["years"] < 0.45
    frame = frame.assign(old=frame["p"] * np.where(short, 2.6, 1), p=frame["p"] * np.where(short, 1, 1.75))
    totals = [
        sk.mean_tweedie_deviance(frame["y"], frame[of] * frame["years"], power=1.5) for of in ("p", "old")
    ]
    assert totals[0] < totals[1]
    report = run(tmp_path, frame, challenger={"column": "old", "returns": "rates"}, **RATES)
    assert value(report, "over_challenger.tweedie_deviance") < 0


@pytest.mark.parametrize("include_rows", [True, False])
def test_each_rule_that_a_negative_claim_stops_names_the_cell(tmp_path, include_rows):
    frame = policies().assign(old=100.0)
    frame.loc[41, "y"] = -7654.0
    metrics = (
        *("performance.actual_over_expected", "performance.tweedie_deviance", "performance.lorenz_gini"),
        *("performance.over_challenger.poisson_deviance", "backtest.highest_ratio.x"),
    )
    report = run(
        tmp_path,
        frame,
        methods=("performance", "backtest"),
        challenger={"column": "old", "returns": "rates"},
        policy=[{"id": f"rule-{at}", "metric": name, "max": 0.9} for at, name in enumerate(metrics)],
        output={"formats": [], "include_rows": include_rows},
        **RATES,
    )
    assert {verdict.outcome for verdict in report.verdicts} == {"not_run"}
    for told in (*report.verdicts, alarms(report)["negative_outcomes"]):
        assert 'row 42, column "y" is negative' in told.message
        assert "654" not in told.message
    assert ("-7654" in report.to_json()) == include_rows


def test_a_negative_claim_hides_no_wrong_level(tmp_path):
    frame = policies().assign(p=lambda rows: rows["p"] / 2)
    frame.loc[41, "y"] = -5.0
    report = run(tmp_path, frame, policy=[{"id": "sound", "no_finding": "serious"}], **RATES)
    assert alarms(report)["biased_predictions"].severity == "serious"
    assert report.verdicts[0].outcome == "fail"


def test_a_chance_negative_in_a_plain_regression_is_no_finding(tmp_path):
    rng = np.random.default_rng(0)
    p = 10 + 3 * rng.normal(size=2000)
    frame = pd.DataFrame({"p": p, "y": p + 2 * rng.normal(size=2000)})
    assert (frame["y"] < 0).any()
    report = run(tmp_path, frame)
    assert finding(report, "negative_outcomes") is None
    assert alarms(report) == {}


@pytest.mark.parametrize(
    ("metric", "column", "cell", "told"),
    [
        ("gamma_deviance", "y", 0.0, 'row 8, column "y" is zero'),
        ("mape", "y", 0.0, 'row 8, column "y" is zero'),
        ("gamma_deviance", "p", -1.0, "is 0 where the outcome is not, as for DataFrame, row 8"),
        # A file's header is its first row.
        ("reference.gamma_deviance", "reference", -1.0, 'train.csv, row 9, column "y" is negative'),
    ],
)
def test_other_cells_that_remove_a_metric_are_named(tmp_path, metric, column, cell, told):
    frame = policies(200).assign(y=lambda rows: rows["y"] + 1.5)
    damaged = frame.copy()
    damaged.loc[7, "p" if column == "p" else "y"] = cell
    audited, earlier = (frame, damaged) if column == "reference" else (damaged, frame)
    earlier.to_csv(tmp_path / "train.csv", index=False)
    data = {"exposure": "years", "reference": str(tmp_path / "train.csv")}
    policy = [{"id": "close", "metric": f"performance.{metric}", "max": 0.01}]
    (verdict,) = run(tmp_path / "out", audited, model=RATES["model"], data=data, policy=policy).verdicts
    assert verdict.outcome == "not_run"
    assert told in verdict.message
