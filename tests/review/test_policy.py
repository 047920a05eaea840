"""Rules judged on metrics that the tests state."""

import re
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from reportgen.config.loading import load_config
from reportgen.errors import ConfigError
from reportgen.results import Checked, Finding, Metric, Report, Result
from reportgen.review.policy import judge
from tests.support import audit

AUC = {"metric": "performance.roc_auc"}
SEARCHED = {name: Result() for name in ("performance", "backtest", "segments", "diagnosis", "robustness")}
NO_TARGET = Result(status="not_applicable", notes=["There is no target."])
WAIVER = {"owner": "Model risk", "reason": "Retraining", "expires": "2030-06-30"}


def judged(rule, results, *, as_of="2030-06-01", created=None, changes=None):
    config = load_config({"policy": [{"id": "rule", **rule}], "data": {"labels": {"a": "Age"}}})
    provenance = {"as_of": as_of, "created": f"{created or as_of}T03:00:00Z"}
    report = Report(provenance, config.resolved(), {"returns": None}, Result(), results, changes or Result())
    report.verdicts = judge(report, config)
    return report, report.verdicts[0]


def auc(*numbers):
    counts = pd.DataFrame({"metric": ["roc_auc"], "counts": ["12 of 40 rows are positive"]})
    return {"performance": Result({"roc_auc": Metric(*numbers)}, {"counts": counts})}


@pytest.mark.parametrize(
    ("numbers", "limits", "outcome"),
    [
        ((0.9, 0.85, 0.95), {"min": 0.85}, "pass"),
        ((0.9, 0.84, 0.95), {"min": 0.85}, "inconclusive"),
        ((0.8, 0.75, 0.85), {"min": 0.85}, "inconclusive"),
        ((0.8, 0.75, 0.84), {"min": 0.85}, "fail"),
        ((0.9, 0.86, 0.95), {"max": 0.85}, "fail"),
        ((0.8, 0.75, 0.85), {"min": 0.7, "max": 0.85}, "pass"),
        ((0.8, 0.6, 0.9), {"min": 0.7, "max": 0.85}, "inconclusive"),
        ((0.8, 0.7, None), {"max": 0.85}, "inconclusive"),
        ((0.8, None, 0.82), {"max": 0.85}, "pass"),
        ((0.8,), {"min": 0.85}, "fail"),
        ((0.0,), {"max": 0}, "pass"),
        ((None,), {"min": 0.85}, "not_run"),
        ((0.84, 0.7, 0.99), {"min": 0.85, "judge_by": "point"}, "fail"),
        ((0.86, 0.7, 0.99), {"min": 0.85, "judge_by": "point"}, "pass"),
    ],
)
def test_the_whole_interval_decides(numbers, limits, outcome):
    report, verdict = judged(AUC | limits, auc(*numbers))
    assert verdict.outcome == outcome
    assert report.exit_status == (1 if outcome in ("fail", "not_run") else 0)


def test_an_inconclusive_verdict_shows_its_counts_and_can_be_made_to_fail():
    report, verdict = judged(AUC | {"min": 0.85}, auc(0.9, 0.8, 0.97))
    assert (report.verdict, verdict.section) == ("inconclusive", "performance")
    assert verdict.requirement == "ROC AUC must be at least 0.85."
    assert verdict.message == (
        "ROC AUC is 0.900 (95% interval 0.800 to 0.970). The interval includes the limit of 0.85. "
        "Counts: 12 of 40 rows are positive."
    )
    report, verdict = judged(AUC | {"min": 0.85, "inconclusive": "fail"}, auc(0.9, 0.8, 0.97))
    assert (report.verdict, verdict.outcome) == ("fail", "inconclusive")


def test_a_value_never_reads_the_same_as_the_limit_that_it_misses():
    _, verdict = judged(AUC | {"min": 0.85}, auc(0.849996))
    assert verdict.message == "ROC AUC is 0.849996, below the minimum of 0.85."


def test_a_wildcard_takes_the_worst_match_and_can_leave_some_out():
    psi = {
        "psi.a": Metric(0.4, 0.3, 0.5),
        "psi.b.c [x]": Metric(0.9, 0.8, 1),
        "psi.d": Metric(0.1, 0.05, 0.2),
    }
    results = {"drift": Result(psi | {"prediction_psi": Metric(9)})}
    rule = {"metric": "drift.psi.*", "max": 0.25}
    _, verdict = judged(rule, results)
    assert [(check["metric"], check["outcome"]) for check in verdict.checks] == [
        ("drift.psi.b.c [x]", "fail"),
        ("drift.psi.a", "fail"),
        ("drift.psi.d", "pass"),
    ]
    assert verdict.message.endswith("The same applies to Drift (PSI) of Age.")
    assert "each feature" in verdict.requirement
    assert "of Age is 0.400" in judged(rule | {"exclude": ["drift.psi.b.c [x]"]}, results)[1].message
    assert judged(rule | {"exclude": ["drift.psi.b*", "drift.psi.a"]}, results)[1].outcome == "pass"
    assert judged(rule | {"exclude": ["drift.*"]}, results)[1].outcome == "not_run"


@pytest.mark.parametrize(
    ("results", "reason"),
    [
        ({}, "not among the methods"),
        (
            {"performance": Result(status="not_applicable", notes=["There is no target."])},
            "There is no target.",
        ),
        ({"performance": Result(status="error", notes=["KeyError"])}, "crashed"),
        ({"performance": Result({"rmse": Metric(1)})}, "was not computed"),
    ],
)
def test_missing_evidence_fails_and_says_why(results, reason):
    report, verdict = judged(AUC | {"min": 0.5}, results)
    assert (verdict.outcome, report.verdict) == ("not_run", "fail")
    assert reason in verdict.message


def test_a_first_run_has_nothing_to_compare_with():
    rule = {"metric": "changes.previous.reversed_effects", "max": 0}
    report, verdict = judged(rule, {}, changes=Result({"previous.compared": Metric(0)}))
    assert (verdict.outcome, report.exit_status) == ("inconclusive", 0)
    assert judged(rule, {}, changes=Result({"previous.compared": Metric(1)}))[1].outcome == "not_run"


def test_a_warning_never_fails_the_run():
    report, verdict = judged(AUC | {"min": 0.85, "warning_only": True}, auc(0.5))
    assert (verdict.outcome, report.verdict) == ("fail", "pass")


@pytest.mark.parametrize(
    ("as_of", "created", "outcome", "status", "words"),
    [
        ("2030-06-30", None, "waived", "in_force", "Waived by Model risk until 2030-06-30."),
        ("2030-07-01", None, "fail", "lapsed", "Its waiver lapsed after 2030-06-30."),
        ("2030-06-01", "2030-08-01", "waived", "lapsed_since", "only because this run is dated 2030-06-01"),
    ],
)
def test_a_waiver_holds_to_its_last_day(as_of, created, outcome, status, words):
    _, verdict = judged(AUC | {"min": 0.85, "waiver": WAIVER}, auc(0.5), as_of=as_of, created=created)
    assert (verdict.outcome, verdict.blocking) == (outcome, outcome == "fail")
    assert verdict.waiver == WAIVER | {"status": status, "outcome": "fail"}
    assert words in verdict.message


def test_a_waiver_does_not_hide_a_pass():
    assert judged(AUC | {"min": 0.85, "waiver": WAIVER}, auc(0.9))[1].outcome == "pass"


def test_a_figure_that_says_nothing_does_not_lead_an_inconclusive_rule():
    ratios = {"a+b": Metric(0, 0, 1), "b": Metric(0.97, 0.79, 1), "a": Metric(0.82, 0.66, 1)}
    results = {"fairness": Result({f"impact_ratio.{name}": ratio for name, ratio in ratios.items()})}
    _, verdict = judged({"metric": "fairness.impact_ratio.*", "min": 0.8}, results)
    assert verdict.message.startswith("Impact ratio by Age is 0.82 ")


@pytest.mark.parametrize(
    ("barred", "raised", "outcome"),
    [
        ("serious", "serious", "fail"),
        ("serious", "caution", "pass"),
        ("caution", "serious", "fail"),
        ("caution", "caution", "fail"),
        ("caution", "note", "pass"),
    ],
)
def test_a_rule_can_bar_every_finding_from_a_severity_up(barred, raised, outcome):
    report, _ = judged(AUC | {"min": 0.5}, SEARCHED)
    report.findings = [Finding("some", raised, "Some fault", "", "data")]
    assert judge(report, load_config({"policy": [{"id": "r", "no_finding": barred}]}))[0].outcome == outcome


@pytest.mark.parametrize(
    ("barred", "results", "thin", "outcome", "cause"),
    [
        ("serious", {"performance": Result()}, None, "inconclusive", "“Robustness”"),
        ("serious", SEARCHED | {"performance": NO_TARGET}, None, "inconclusive", "There is no target."),
        ("serious", {"performance": NO_TARGET}, None, "inconclusive", "There is no target."),
        ("serious", SEARCHED, "biased_predictions", "inconclusive", "evidence to rule out “Thin”"),
        ("caution", SEARCHED, "biased_segment", "inconclusive", "evidence to rule out “Thin”"),
        ("serious", SEARCHED, "biased_segment", "pass", "No such finding"),
        ("caution", SEARCHED, "metrics_worsened", "pass", "No such finding"),
    ],
)
def test_a_rule_on_a_severity_passes_only_where_faults_were_sought(barred, results, thin, outcome, cause):
    report, _ = judged(AUC | {"min": 0.5}, results)
    report.checks = [Checked(thin, "Thin", "data", "model", "inconclusive", "")] if thin else []
    [verdict] = judge(report, load_config({"policy": [{"id": "r", "no_finding": barred}]}))
    assert (verdict.outcome, verdict.blocking) == (outcome, False)
    assert cause in verdict.message


@pytest.mark.parametrize(
    ("labels_only", "reference", "wanted"),
    [
        (False, None, ["Diagnosis"]),
        (True, None, []),
        (True, "unlabelled", []),
        (True, "blank", []),
        (False, "labelled", ["Diagnosis", "Benchmarking"]),
    ],
)
def test_a_rule_on_a_severity_waits_only_for_methods_that_could_run(tmp_path, labels_only, reference, wanted):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"a": rng.uniform(0.1, 0.9, 4000)})
    frame["y"] = (rng.uniform(size=4000) < frame["a"]).astype(int)
    earlier = {"unlabelled": frame[["a"]], "blank": frame.assign(y=None)}.get(reference, frame)
    earlier[2000:].to_csv(tmp_path / "earlier.csv", index=False)
    report = audit(
        (lambda rows: (rows["a"] > 0.5).astype(int)) if labels_only else (lambda rows: rows["a"]),
        frame[:2000],
        ["performance", "backtest", "segments", "robustness", "drift"],
        data={"target": "y", "reference": reference and str(tmp_path / "earlier.csv")},
        model={"task": "binary", "returns": "labels" if labels_only else "probabilities"},
        policy=[{"id": "sound", "no_finding": "serious"}],
    )
    (verdict,) = report.verdicts
    assert sorted(re.findall("Diagnosis|Benchmarking", verdict.message)) == sorted(wanted)
    assert verdict.outcome == ("inconclusive" if wanted else "pass"), verdict.message


def test_a_rule_on_a_change_that_is_never_measured_is_refused():
    with pytest.raises(ConfigError, match="not among the metrics that are compared"):
        load_config({"policy": [{"id": "r", "metric": "changes.previous.difference.segments.*", "max": 1}]})


def test_a_rule_on_outcomes_waits_while_every_row_is_within_the_outcome_window():
    rules = [
        {"id": "fits", "metric": "performance.r2", "min": 0.5},
        {"id": "still", "metric": "drift.psi.a", "max": 1},
    ]
    data = {"target": "y", "timestamp": "day", "outcome_window": "90d"}

    def outcomes(days_ago):
        frame = pd.DataFrame({"a": range(50), "y": range(50), "day": date.today() - timedelta(days_ago)})
        report = audit(lambda rows: rows["a"] + 0.1, frame, ["performance", "drift"], data=data, policy=rules)
        return [verdict.outcome for verdict in report.verdicts]

    assert (outcomes(10), outcomes(100)) == (["inconclusive", "not_run"], ["pass", "not_run"])
