"""A file of scored loans with a stuck, blank, misdated or copied part gives no clean pass."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

import reportgen
from reportgen.errors import ReportgenError
from tests.support import finding

RECORDED = {"column": "pd", "favourable": "0", "threshold": 0.2}
SCALE = {"A": 0.03, "B": 0.08, "C": 0.17, "D": 0.39}
LEVEL = {"metric": "performance.actual_over_expected", "max": 1.25}
PARITY = {"metric": "fairness.impact_ratio.sex", "min": 0.8}
BY_SEX = {"fairness": {"groups": ["sex"]}}
WINDOW = {"timestamp": "opened", "outcome_window": "12 months"}


def loans(*, base=-2.0, women=0.0, excess=lambda frame: 1):
    """`women` is added to their log-odds. `excess` gives the true risk over the recorded one."""
    rng, size = np.random.default_rng(0), 3000
    frame = pd.DataFrame({"x": rng.normal(size=size).round(4), "sex": rng.choice(["M", "F"], size)})
    frame["region"] = rng.choice(list("NSEW"), size)
    frame["opened"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 730, size), "D")
    frame["pd"] = expit(base + frame["x"] + women * (frame["sex"] == "F")).round(6)
    frame["grade"] = pd.cut(frame["pd"], [0, 0.05, 0.12, 0.25, 1], labels=list(SCALE)).astype(object)
    return frame.assign(default=1 * (rng.random(size) < frame["pd"] * excess(frame)))


@pytest.fixture
def run(tmp_path):
    def run(frame, methods, *rules, model=RECORDED, function=None, **data):
        config = {
            "model": model,
            "data": ({"target": "default"} if "default" in frame else {}) | data,
            "methods": methods,
            "policy": [{"id": f"rule{at}"} | rule for at, rule in enumerate(rules)],
            "compute": {"jobs": 1},
            "output": {"dir": str(tmp_path), "formats": []},
        }
        return reportgen.run(config, model=function, data=frame)

    return run


def outcomes(report):
    return [verdict.outcome for verdict in report.verdicts]


def points(frame):
    return (600 - 40 * logit(frame["pd"])).round()


def reconciled(run, recorded):
    frame = loans()[["x", "default"]].assign(points=recorded)
    model = {"column": "points", "positive_when": "low", "task": "binary", "classes": [0, 1]}
    rule = {"no_finding": "recorded_differs"}
    return run(frame, {"performance": {}}, rule, model=model, function=lambda rows: expit(rows["x"] - 2))


@pytest.mark.parametrize("recorded", [600, 999, 600 + np.arange(3000) % 2])
def test_a_stuck_score_does_not_reconcile(run, recorded):
    report = reconciled(run, recorded)
    assert outcomes(report) == ["fail"]
    assert finding(report, "recorded_differs").severity == "serious"


@pytest.mark.parametrize(("blanks", "outcome"), [(5, "pass"), (1400, "inconclusive")])
def test_blank_recorded_scores_are_left_out_of_the_reconciliation(run, blanks, outcome):
    report = reconciled(run, points(loans()).mask(np.arange(3000) < blanks))
    assert outcomes(report) == [outcome]
    assert [omission.rows for omission in report.left_out("performance.recorded_gap")] == [blanks]
    assert not report.left_out("performance.roc_auc")
    assert (finding(report, "rows_left_out") is None) == (outcome == "pass")


def recently():
    return pd.Timestamp(date.today() - timedelta(30))


def test_defaults_with_a_recent_date_are_lost_outcomes(run):
    frame = loans(excess=lambda frame: 1.5)
    frame.loc[frame.index[frame["default"] == 1][:260], "opened"] = recently()
    report = run(frame, {"performance": {}}, LEVEL, **WINDOW)
    assert outcomes(report) == ["inconclusive"]
    assert "260 (100%)" in finding(report, "early_events").message


@pytest.mark.parametrize("provisional", [0, np.nan])
def test_young_loans_with_their_early_defaults_are_no_loss(run, provisional):
    frame = loans().astype({"default": float})
    frame.loc[:600, "opened"] = recently()
    frame.loc[(frame.index <= 600) & (frame["default"] == 0), "default"] = provisional
    report = run(frame, {"performance": {}}, LEVEL, **WINDOW)
    assert outcomes(report) == ["pass"]
    assert finding(report, "early_events") is None


def test_provisional_zeros_are_no_events_where_they_are_rare(run):
    frame = loans(base=2)
    frame.loc[:600, ["opened", "default"]] = recently(), 0
    report = run(frame, {"performance": {}}, LEVEL, model={"column": "pd"}, **WINDOW)
    assert outcomes(report) == ["pass"]


WORST = (
    {"metric": "backtest.highest_ratio.region", "max": 1.7},
    {"metric": "segments.worst_brier.region", "max": 0.175},
)
BY_REGION = {"backtest": {}, "segments": {"columns": ["region"], "weakest": 0}}


def bad_north():
    return loans(excess=lambda frame: np.where(frame["region"] == "N", 2.5, 1))


@pytest.mark.parametrize(("value", "cause"), [(None, "only missing values"), ("S", "only one value")])
def test_a_column_of_one_value_has_no_worst_band(run, value, cause):
    report = run(bad_north().assign(region=value), BY_REGION, *WORST)
    assert outcomes(report) == ["not_run"] * 2
    assert all(cause in verdict.message for verdict in report.verdicts)
    assert (finding(report, "constant_features") is not None) == (value is None)


def test_a_rule_on_every_column_passes_over_a_constant_feature(run):
    report = run(
        loans().assign(bank="ours"), {"backtest": {}}, {"metric": "backtest.highest_ratio.*", "max": 5}
    )
    assert outcomes(report) == ["pass"]


@pytest.mark.parametrize("blank", [None, " "])
def test_blanks_do_not_dilute_the_worst_band(run, blank):
    frame = bad_north()
    assert outcomes(run(frame, BY_REGION, *WORST)) == ["fail"] * 2
    frame.loc[(frame["region"] == "N") | (frame.index < 2000), "region"] = blank
    report = run(frame, BY_REGION, *WORST)
    assert outcomes(report) == ["inconclusive"] * 2
    assert all(verdict.limited_by for verdict in report.verdicts)


def test_a_few_blanks_leave_sound_bands_their_pass(run):
    frame = loans()
    frame.loc[:3, "region"] = None
    assert outcomes(run(frame, BY_REGION, *WORST)) == ["pass"] * 2


@pytest.mark.parametrize(
    ("period", "expected"),
    [("quarter", ["not_run", "not_run"]), (None, ["pass", "not_run"]), ("day", ["pass", "pass"])],
)
def test_one_date_throughout_is_a_period_only_in_a_daily_file(run, period, expected):
    rules = ({"metric": f"backtest.{end}_period_ratio", "max": 1.5} for end in ("latest", "highest"))
    frame = loans().assign(opened="2021-12-31")
    assert outcomes(run(frame, {"backtest": {"period": period}}, *rules, timestamp="opened")) == expected


@pytest.mark.parametrize(("scale", "outcome"), [(SCALE, "not_run"), ({"D": 0.39}, "pass"), ({}, "pass")])
def test_one_grade_throughout_is_stuck_only_on_a_scale_of_several(run, scale, outcome):
    methods = {"backtest": {"grade": "grade", "master_scale": scale}}
    report = run(loans().assign(grade="D"), methods, {"metric": "backtest.red_grades", "max": 0})
    assert outcomes(report) == [outcome]


def test_a_scale_of_survival_rates_is_refused(run):
    frame, survival = loans(), {grade: 1 - risk for grade, risk in SCALE.items()}
    figures = f"{frame['grade'].map(survival).mean():.1%}, but {frame['default'].mean():.1%}"
    with pytest.raises(ReportgenError, match=figures):
        run(frame, {"backtest": {"grade": "grade", "master_scale": survival}})


def test_a_grade_of_one_space_is_blank(run):
    frame = loans()
    frame.loc[:9, "grade"] = " "
    report = run(frame, {"backtest": {"grade": "grade", "master_scale": SCALE}})
    assert [omission.rows for omission in report.left_out("backtest.red_grades")] == [10]


def test_copies_with_clusters_of_their_own_are_a_caution(run):
    frame = loans(excess=lambda frame: 1.5)
    frame = pd.concat([frame, frame[frame["default"] == 0].head(1400)], ignore_index=True)
    report = run(frame.assign(customer=frame.index + 10_000), {"performance": {}}, cluster="customer")
    found = finding(report, "duplicate_rows")
    assert found.severity == "caution"
    assert "1,400 of 4,400 rows" in found.message


@pytest.mark.parametrize("threshold", [0.2, 5000, None])
def test_points_need_a_threshold_among_them(run, threshold):
    # Women's points are a little lower, which matters at a high cut-off and not at a low one.
    frame = loans(women=0.35).drop(columns="default")
    model = {
        "column": "pd",
        "task": "binary",
        "positive_when": "low",
        "favourable": "0",
        "threshold": threshold,
    }
    (verdict,) = run(frame.assign(pd=points(frame)), BY_SEX, PARITY, model=model).verdicts
    assert verdict.outcome == "not_run"
    assert "model.threshold" in verdict.message


def test_a_rare_event_needs_a_threshold(run):
    frame, model = loans(base=-4, women=1.5), {"column": "pd", "favourable": "0"}
    report = run(frame, BY_SEX, PARITY, model=model)
    assert outcomes(report) == ["not_run"]
    assert "model.threshold" in report.verdicts[0].message
    accepted = (frame["pd"] < 0.5).groupby(frame["sex"]).mean()
    assert report.metrics["fairness.impact_ratio.sex"].value == pytest.approx(accepted.min() / accepted.max())
    assert outcomes(run(loans(base=-2.5), BY_SEX, PARITY, model=model)) == ["pass"]
    assert outcomes(run(frame, BY_SEX, PARITY, model=model | {"threshold": 0.05})) == ["fail"]


@pytest.mark.parametrize("women", [0, 0.65])
def test_a_disparity_at_the_base_rate_is_a_caution(run, women):
    frame = loans(base=-1.7 if women else -1.3, women=women)
    report = run(frame, BY_SEX, PARITY, model={"column": "pd", "favourable": "0"})
    assert outcomes(report) == ["pass"]
    found = finding(report, "unequal_selection")
    assert (found is not None) == bool(women)
    if women:
        rates = (frame["pd"] < frame["default"].mean()).groupby(frame["sex"]).mean()
        assert found.severity == "caution"
        assert f"{rates['F'] / rates['M']:.2f}" in found.message


DECISIONS = {"column": "hired", "task": "binary", "returns": "labels", "favourable": "1"}


def applicants(tiny_groups_hired):
    groups = [*(f"tiny {at // 4}" for at in range(80)), *"MF" * 1000]
    return pd.DataFrame({"sex": groups, "hired": [tiny_groups_hired] * 80 + [1, 1, 1, 1, 0] * 400})


@pytest.mark.parametrize(("hired", "outcome"), [(0, "inconclusive"), (1, "pass")])
def test_tiny_groups_count_together(run, hired, outcome):
    report = run(applicants(hired), BY_SEX, PARITY | {"min": 0.7}, model=DECISIONS)
    assert outcomes(report) == [outcome]
    assert ("together (0 of 80" in report.verdicts[0].message) == (not hired)


def test_decisions_in_words_get_advice_that_helps(run):
    with pytest.raises(ReportgenError, match="write 1 for the positive class"):
        run(applicants(0).replace({"hired": {0: "no", 1: "yes"}}), BY_SEX, model=DECISIONS)
