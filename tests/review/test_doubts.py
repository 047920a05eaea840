"""No rule passes on a guess, or on rows that were left out."""

import threading

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score

import reportgen
from reportgen.commands.validate import validate
from reportgen.errors import ConfigError
from reportgen.privacy import released
from tests.support import finding


def loans(rows=3000, seed=0):
    """Women are refused far more often, and the model's probability of default is right."""
    rng = np.random.default_rng(seed)
    sex = rng.choice(["F", "M"], rows)
    frame = pd.DataFrame({"debt": rng.normal(size=rows) + 1.3 * (sex == "F"), "sex": sex})
    return frame.assign(default=1.0 * (rng.random(rows) < risk(frame)))


def risk(rows):
    return expit(2 * rows["debt"] - 2)


@pytest.fixture
def run(tmp_path):
    def audited(frame, rule, methods, predict=risk, model=None, **sections):
        config = {
            "model": {"task": "binary", "classes": [0, 1], **(model or {})},
            "data": {"target": "default", "features": ["debt"]},
            "methods": methods,
            "policy": [{"id": "rule", **rule}],
            "compute": {"jobs": 1},
            "output": {"formats": []},
        }
        return reportgen.run(config | sections, model=predict, data=frame, out=tmp_path)

    return audited


FAIRNESS = {"fairness": {"groups": ["sex"], "compare_with": {"sex": "M"}}}
PARITY = {"metric": "fairness.impact_ratio.sex", "min": 0.8}


def test_a_rule_that_holds_for_one_class_only_is_not_run(run):
    frame = loans()
    accepted = (risk(frame) <= 0.5).groupby(frame["sex"]).mean()
    report = run(frame, PARITY, FAIRNESS)
    [verdict] = report.verdicts
    assert (verdict.outcome, report.exit_status) == ("not_run", 1)
    assert "model.favourable" in verdict.message
    assert f"fails at {accepted['F'] / accepted['M']:.2f}"[:-1] in verdict.message
    assert finding(report, "favourable_assumed").severity == "caution"
    assert {of.key: of.source for of in report.assumptions}["model.favourable"] == "open"


@pytest.mark.parametrize("favourable", ["0", "low"])
def test_the_stated_outcome_settles_it(run, favourable):
    frame = loans()
    accepted = (risk(frame) <= 0.5).groupby(frame["sex"]).mean()
    report = run(frame, PARITY, FAIRNESS, model={"favourable": favourable})
    assert report.metrics["fairness.impact_ratio.sex"].value == pytest.approx(accepted["F"] / accepted["M"])
    assert (report.verdicts[0].outcome, finding(report, "favourable_assumed")) == ("fail", None)
    assert {of.key: (of.source, of.value) for of in report.assumptions}["model.favourable"] == ("stated", "0")


def test_a_rule_that_holds_for_either_class_passes(run):
    frame = loans().assign(sex=np.resize(["F", "M"], 3000))
    [verdict] = run(frame, PARITY | {"min": 0.7}, FAIRNESS).verdicts
    assert verdict.outcome == "pass"
    assert "passes for each possible value" in verdict.message


def test_a_fault_that_the_other_class_would_show_is_not_called_absent(run):
    def too_hopeful(rows):
        return 1 - risk(rows) / 3

    frame = loans().assign(grade="A")
    frame["default"] = frame["default"].map({1: "Bad", 0: "Good"})
    rule, methods = {"no_finding": "grade_underestimated"}, {"backtest": {"grade": "grade"}}
    report = run(frame, rule, methods, too_hopeful, {"classes": ["Bad", "Good"]})
    check = next(check for check in report.checks if check.code == "grade_underestimated")
    assert (check.status, report.verdicts[0].outcome) == ("not_checked", "not_run")
    assert "model.favourable" in check.reason


def test_an_unknown_outcome_is_refused(run):
    with pytest.raises(ConfigError, match=r'model\.favourable.*"paid" is not an outcome'):
        run(loans(200), PARITY, FAIRNESS, model={"favourable": "paid"})


AUC = {"metric": "performance.roc_auc"}


def test_blanking_the_misranked_rows_does_not_lift_a_rule_to_a_pass(run):
    frame = loans()
    whole = roc_auc_score(frame["default"], risk(frame))
    frame.loc[(frame["default"] - risk(frame)).abs() > 0.7, "default"] = np.nan
    blanks = int(frame["default"].isna().sum())
    report = run(frame, AUC | {"min": round(whole + 0.02, 2)}, {"performance": {}})
    assert report.metrics["performance.roc_auc"].lower > whole + 0.03
    assert (report.verdict, finding(report, "rows_left_out").severity) == ("inconclusive", "caution")
    assert f"{blanks} of 3,000 rows have no usable outcome" in report.verdicts[0].message
    assert [(of.cause, of.rows) for of in report.left_out("performance.roc_auc")] == [("outcome", blanks)]


def test_a_few_blanks_are_counted_and_leave_a_clear_pass(run):
    frame = loans()
    frame.loc[:9, "default"] = np.nan
    report = run(frame, AUC | {"min": 0.8}, {"performance": {}})
    assert (report.verdict, finding(report, "rows_left_out")) == ("pass", None)
    assert "10 of 3,000 rows have no usable outcome" in report.verdicts[0].message


def test_a_failure_stands_whatever_is_blank(run):
    frame = loans()
    frame.loc[:1500, "default"] = np.nan
    assert run(frame, AUC | {"min": 0.97}, {"performance": {}}).verdict == "fail"


def test_outcomes_that_are_not_due_yet_are_no_loss(run):
    frame = loans().assign(
        opened=np.repeat([pd.Timestamp("2020-01-01"), pd.Timestamp.now().floor("D")], 1500)
    )
    frame.loc[1500:, "default"] = np.nan
    data = {"target": "default", "features": ["debt"], "timestamp": "opened", "outcome_window": "12 months"}
    assert run(frame, AUC | {"min": 0.8}, {"performance": {}}, data=data).verdict == "pass"


def test_a_difference_from_the_previous_run_is_held_to_the_blanks_too(run):
    frame, rule = loans(), {"metric": "changes.previous.difference.performance.roc_auc", "min": -0.05}
    run(frame, rule, {"performance": {}})
    worse = loans(seed=1)
    worse.loc[:999, "default"] = np.nan
    assert run(worse, rule, {"performance": {}}).verdicts[0].limited_by == [
        "1,000 of 3,000 rows have no usable outcome"
    ]


def rare_bonus(rows):
    return expit(rows["debt"] + 2.0 * ((rows["sex"] == "F") & (rows["debt"] > 4)))


BOTH_INPUTS = {"target": "default", "features": ["debt", "sex"]}


@pytest.mark.parametrize(
    ("options", "compute", "outcome"),
    [
        ({"rows": "all"}, {}, "fail"),
        ({"rows": 20}, {}, "inconclusive"),
        ({}, {"budget": "0.01s"}, "inconclusive"),
    ],
)
def test_a_small_sample_does_not_show_an_input_to_be_unused(run, options, compute, outcome):
    compute = {"jobs": 1, **compute}
    report = run(loans(), {"unused": "sex"}, {"pdp": options}, rare_bonus, data=BOTH_INPUTS, compute=compute)
    assert report.verdict == outcome
    assert (finding(report, "rows_left_out") is not None) == ("budget" in compute)


def test_only_the_limit_that_the_interval_crosses_is_named(run):
    frame = loans()
    area = round(roc_auc_score(frame["default"], risk(frame)), 3)
    [verdict] = run(frame, AUC | {"min": 0.5, "max": area}, {"performance": {}}).verdicts
    assert f"The interval includes the limit of {area}." in verdict.message


def test_a_bar_on_findings_says_that_drift_was_not_checked(run):
    methods = {name: {} for name in ("performance", "backtest", "segments", "diagnosis", "robustness")}
    [verdict] = run(loans(), {"no_finding": "serious"}, methods).verdicts
    assert verdict.outcome == "pass"
    assert "Drift was not checked" in verdict.message

    def with_income(rows):
        return expit(2 * rows["debt"] - 2 - rows["income"] / 50)

    data = {"target": "default", "features": ["debt", "income"]}
    report = run(loans().assign(income=0.0), {"no_finding": "serious"}, methods, with_income, data=data)
    assert (report.verdict, finding(report, "constant_features").severity) == ("inconclusive", "caution")
    assert "drift was not checked, and every row has the same value of income" in report.verdicts[0].message


def test_one_claim_without_an_exposure_leaves_a_clear_pass(run, caplog):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"debt": rng.normal(size=3000), "years": rng.uniform(0.5, 1, 3000)})
    frame["default"] = rng.poisson(frame["years"] * np.exp(frame["debt"] / 3))
    frame.loc[0, ["years", "default"]] = 0, 1
    report = run(
        frame,
        {"metric": "backtest.highest_ratio.debt", "max": 1.5},
        {"backtest": {}},
        lambda rows: np.exp(rows["debt"] / 3),
        {"task": "regression", "classes": None},
        data={"target": "default", "features": ["debt"], "exposure": "years"},
    )
    assert report.verdict == "pass"
    assert "1 of 3,000 rows has no usable outcome" in report.verdicts[0].message
    assert "crashed" not in caplog.text


def test_a_rule_that_is_not_run_blames_no_model_and_sends_no_figure(run):
    report = run(loans(), PARITY, FAIRNESS, output={"formats": ["html"]})
    page = report.html_path.read_text(encoding="utf-8")
    assert "1 of the policy’s 1 rule could not be run" in page
    assert "does not meet" not in page
    assert released(report, "notification").verdicts[0].checks == []


PLUGIN = """
import numpy as np
from reportgen import plugin


def compute(audit, options):
    wanted = audit.model.classes.index(audit.favourable())
    known = audit.data.target[~np.isnan(audit.data.target)]
    return plugin.Result({"good_share": plugin.Metric((known == wanted).mean())})


HOUSE = plugin.Method("house", "House", compute, metrics={"good_share": plugin.MetricInfo("Good share", "")})
"""


@pytest.mark.parametrize(
    ("model", "blanks", "outcome"),
    [({}, 0, "not_run"), ({"favourable": "0"}, 0, "pass"), ({"favourable": "0"}, 600, "inconclusive")],
)
def test_a_plug_in_is_held_to_the_readings_and_the_blanks_too(run, tmp_path, model, blanks, outcome):
    (tmp_path / "house.py").write_text(PLUGIN)
    frame = loans().assign(default=np.resize([0.0, 0, 0, 1], 3000))
    frame.loc[frame.index[frame["default"] == 1][:blanks], "default"] = np.nan
    rule, plugins = {"metric": "house.good_share", "min": 0.7 if not blanks else 0.8}, [tmp_path / "house.py"]
    assert run(frame, rule, {"house": {}}, model=model, plugins=plugins).verdicts[0].outcome == outcome


def test_passing_faults_of_a_service_do_not_show_that_its_answers_vary(run):
    failed = set()

    def service(rows):
        # Each batch of the test for repeatability fails once in the threads, and once more alone.
        attempt = (
            float(rows["debt"].iloc[0]),
            len(rows),
            threading.current_thread() is threading.main_thread(),
        )
        if len(rows) < first[0] and len(rows) > 1 and attempt not in failed and len(failed) < 8:
            failed.add(attempt)
            raise ConnectionError("HTTP 503")
        return risk(rows)

    def remembering(rows):
        first.append(len(rows))
        return service(rows)

    first = []
    report = run(loans(600), {"no_finding": "predictions_not_repeatable"}, {"performance": {}}, remembering)
    assert any(alone for _, _, alone in failed)
    assert report.verdict == "pass"


def test_validate_says_that_the_favourable_outcome_is_open(tmp_path):
    loans(200).assign(risk=risk).to_csv(tmp_path / "loans.csv", index=False)
    config = {
        "data": {"path": tmp_path / "loans.csv", "target": "default"},
        "output": {"dir": tmp_path, "formats": []},
    }
    for favourable in (None, "0"):
        lines = validate(config | {"model": {"column": "risk", "favourable": favourable}})
        assert any("model.favourable is not set" in line for line in lines) == (favourable is None)
