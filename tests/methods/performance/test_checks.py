"""What the findings on performance say, and when they keep quiet."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor

from reportgen.methods.performance.distances import calibration_error
from reportgen.methods.performance.headlines import headlines
from reportgen.methods.performance.level_checks import miscalibrated
from reportgen.results import Metric, Report, Result
from reportgen.stats.bands import cut
from tests.methods.backtest import portfolios
from tests.methods.performance.planted import outputs, rows_of, run
from tests.support import audit, finding


def test_the_calibration_caution_gives_its_interval():
    results = {"performance": Result({"calibration_error": Metric(0.104, 0.038, 0.143)})}
    seen = miscalibrated.observe(
        Report({}, {}, {"task": "multiclass", "quantile": None}, Result(), results, Result())
    )
    assert "10.4 percentage points on average (calibration error; 95% interval 3.8 to 14.3)" in seen.message


@pytest.mark.parametrize(
    ("model", "overfit"),
    [
        (RandomForestClassifier(20, random_state=0), True),
        (GradientBoostingClassifier(n_estimators=40, max_depth=2, random_state=0), False),
    ],
)
def test_a_forest_that_knows_its_rows_is_overfit_and_a_booster_is_not(model, overfit, tmp_path):
    train, test = (portfolios.loans(2_000, seed, base=-1)[["x", "old", "y"]] for seed in (0, 1))
    model.fit(train[["x", "old"]], train["y"])
    data = {"target": "y", "reference": portfolios.saved(train, tmp_path)}
    assert bool(finding(audit(model, test, {"performance": {}}, data=data), "overfit")) == overfit


@pytest.mark.parametrize("labelled", [True, False])
def test_recorded_predictions_are_reconciled_row_by_row(labelled):
    frame = rows_of("binary", 300)
    own = outputs("binary", frame["x"])
    frame["logged"] = own.round(3)
    config = {"model": {"column": "logged"}, "data": {} if labelled else {"target": None}}
    rounded = run("binary", frame, **config)
    assert rounded.metrics["performance.recorded_gap"].value == pytest.approx(
        np.abs(own - own.round(3)).max()
    )
    assert finding(rounded, "recorded_differs") is None
    frame.loc[7, "logged"], frame.loc[8, "logged"] = round(own[7] / 2, 3), np.nan
    altered = run("binary", frame, **config)
    assert "For 1 of 299 rows" in finding(altered, "recorded_differs").message
    assert altered.tables["performance.recorded_gaps"]["row"].tolist() == [7]
    frame.loc[3:, "logged"] = np.nan
    sparse = run("binary", frame, **config, policy=[{"id": "same", "no_finding": "recorded_differs"}])
    assert sparse.verdicts[0].outcome == "inconclusive"
    assert "Only 3 of 300" in sparse.verdicts[0].message


def test_one_huge_weight_is_a_finding_and_passes_no_rule():
    frame = rows_of("binary", 300).assign(w=np.r_[10_000, np.ones(299)])
    frame.loc[0, ["x", "y"]] = 5, 1
    rule = {"id": "right", "metric": "performance.accuracy", "min": 0.9}
    report = run("binary", frame, data={"weight": "w"}, policy=[rule])
    assert report.verdicts[0].outcome == "inconclusive"
    assert finding(report, "uneven_weights").severity == "caution"


def test_repeated_ids_are_a_finding_unless_they_are_the_clusters():
    frame = rows_of("binary", 300).assign(case=np.arange(300) // 3)
    assert "200 of 300 rows" in finding(run("binary", frame, data={"id": "case"}), "repeated_ids").message
    assert finding(run("binary", frame, data={"id": "case", "cluster": "case"}), "repeated_ids") is None


@pytest.mark.parametrize(
    ("frame", "leading"),
    [
        (portfolios.loans(500), ["roc_auc", "actual_over_expected"]),
        (portfolios.loans(500, base=0), ["roc_auc", "accuracy"]),
        (portfolios.policies(500), ["actual_over_expected", "poisson_deviance"]),
    ],
)
def test_page_one_leads_with_what_the_kind_of_model_is_judged_by(frame, leading):
    tiles = list(headlines(portfolios.audit(frame)))
    assert [tile.shows.removeprefix("performance.") for tile in tiles[:2]] == leading


@pytest.mark.parametrize("leaf", [1, 40])
@pytest.mark.parametrize("kind", ["coarse", "easy"])
def test_a_fully_grown_forest_is_overfit_on_coarse_columns_and_on_an_easy_target(kind, leaf, tmp_path):
    rng = np.random.default_rng(0)
    if kind == "coarse":
        frame = pd.DataFrame(rng.integers(0, 5, (3_000, 4))).add_prefix("f")
        frame["y"] = 0.3 * frame["f0"] + rng.normal(size=3_000)
    else:
        frame = pd.DataFrame(rng.random((3_000, 4))).add_prefix("f")
        frame["y"] = 12 * frame["f0"] + rng.normal(size=3_000)
    train, test = frame[:1_500], frame[1_500:]
    model = RandomForestRegressor(30, min_samples_leaf=leaf, random_state=0).fit(
        train.iloc[:, :4], train["y"]
    )
    data = {"target": "y", "reference": portfolios.saved(train, tmp_path)}
    report = audit(model, test, {"performance": {}}, data=data)
    assert bool(finding(report, "overfit")) == (leaf == 1)
    slope = np.polyfit(model.predict(test.iloc[:, :4]), test["y"], 1)[0]
    assert report.metrics["performance.shrinkage"].value == pytest.approx(slope)


@pytest.mark.parametrize("spoilt", ["source", "late"])
@pytest.mark.parametrize("by_heart", [False, True])
def test_outcomes_that_follow_nothing_in_some_rows_are_no_overfitting(spoilt, by_heart, tmp_path):
    def rows(seed):
        rng, frame = np.random.default_rng(seed), portfolios.loans(3_000, seed)[["x", "region", "day"]]
        return frame.assign(p=3 * frame["x"], y=3 * frame["x"] + rng.normal(size=3_000))

    train, test = rows(0), rows(1)
    chosen = test["region"] == "north" if spoilt == "source" else test["day"] >= "2023-05-01"
    test.loc[chosen, "y"] = np.random.default_rng(2).permutation(test.loc[chosen, "y"])
    data = {"reference": portfolios.saved(train.assign(p=train["y"]) if by_heart else train, tmp_path)}
    report = portfolios.audit(test, data=data, methods={"segments": {}})
    assert report.metrics["performance.over_reference.r2"].upper < -0.4
    assert bool(finding(report, "overfit")) == by_heart


def test_the_calibration_errors_lower_limit_holds_where_one_band_has_all_the_error(monkeypatch):
    monkeypatch.setattr("reportgen.methods.performance.distances.DRAWS", 200)
    rng, p = np.random.default_rng(0), np.repeat(np.linspace(0.25, 0.7, 10), 50)
    bands, rows = cut(p, np.linspace(0.275, 0.675, 9)), SimpleNamespace(weight=np.ones(500), cluster=None)
    outcomes = rng.random((120, 500)) < p + 0.3 * (p == 0.25)
    limits = [calibration_error(p - y, p, rows, bands, rng).lower for y in outcomes]
    # The true error is 0.3 in a tenth of the rows. At a rate of 2.5%, 8 misses in 120 have a chance of 1%.
    assert sum(lower > 0.03 for lower in limits) < 8


@pytest.mark.parametrize(("lower", "severity"), [(0.04, "note"), (0.06, "caution")])
def test_a_small_calibration_error_is_a_note(lower, severity):
    results = {"performance": Result({"calibration_error": Metric(0.09, lower, 0.12)})}
    report = Report({}, {}, {"task": "multiclass", "quantile": None}, Result(), results, Result())
    assert miscalibrated.observe(report).severity == severity
