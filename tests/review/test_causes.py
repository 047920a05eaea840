"""A finding is the symptom of another only where that one's remedy, applied, removes it."""

from datetime import date

import pytest

from reportgen.audit import causes
from reportgen.audit.evaluation import evaluate
from reportgen.config.loading import load_config
from reportgen.errors import ExitStatus
from reportgen.progress import Progress
from reportgen.results import Metric
from tests import remedied
from tests.remedied import ADVICE, offer, predict, rows
from tests.support import audit, finding

CONFIG = {"plugins": [remedied.__file__], "data": {"target": "y"}, "model": {"task": "regression"}}


def traced(frame, *offers, **config):
    return audit(predict, frame, {"errors": {"offers": list(offers)}}, **CONFIG, **config)


def evaluated(*offers, **compute):
    """The report of a run that may crash."""
    methods = {"errors": {"offers": list(offers)}}
    config = load_config(CONFIG | {"methods": methods, "compute": {"jobs": 1, **compute}})
    return evaluate(config, Progress(), as_of=date.today(), model=predict, data=rows())


def grouped(report):
    """The plug-in's problems in their order, each as the codes of its cause and its symptoms."""
    own = (problem for problem in report.problems if problem.cause.section == "errors")
    return [[found.code for found in problem.findings] for problem in own]


def test_only_what_the_remedy_removes_is_folded():
    report = traced(rows(level=2, slope=1), offer("too_low", level=2))
    assert grouped(report) == [["too_low", "far_off"], ["leans"]]
    cause, symptom = report.findings[:2]
    assert (cause.advice, cause.remedy, cause.gain) == (ADVICE, "level", Metric(0.5, 0.48, 0.52))
    assert (symptom.cause, symptom.advice, symptom.severity) == ("too_low", "", "serious")
    assert (cause.severity, report.problems[0].severity) == ("caution", "serious")
    assert finding(report, "leans").advice == "Look into leans."


@pytest.mark.parametrize(("left", "is_folded"), [(0, True), (0.3, True), (0.7, False), (2, False)])
def test_a_symptom_must_go_or_fall_to_a_note(left, is_folded):
    report = traced(rows(level=2), offer("too_low", level=2 - left))
    assert finding(report, "far_off").cause == ("too_low" if is_folded else None)


def test_a_fault_that_the_same_rows_no_longer_show_is_folded():
    report = traced(rows(level=3), offer("too_low", level=3))
    assert [sorted(codes) for codes in grouped(report)] == [["far_off", "hard_to_rule_out", "too_low"]]


@pytest.mark.parametrize(("trial_rows", "cause"), [(600, "too_low"), (450, "too_low"), (300, None)])
def test_a_finding_that_the_sample_alone_loses_is_not_folded(monkeypatch, trial_rows, cause):
    monkeypatch.setattr(causes, "TRIAL_ROWS", trial_rows)
    report = traced(rows(count=600), offer("too_low", level=2))
    assert (finding(report, "needs_rows").cause, finding(report, "far_off").cause) == (cause, "too_low")


@pytest.mark.parametrize(
    ("kind", "gain", "leader"),
    [("level", 0.5, "too_low"), ("level", 0.25, "leans"), ("refit", 0.7, "leans"), ("data", 0.05, "too_low")],
)
def test_an_identified_fault_leads_or_else_the_simplest_remedy_with_most_of_the_gain(kind, gain, leader):
    rival = offer("leans", "feature", 0.6, level=2, slope=1)
    report = traced(rows(level=2, slope=1), offer("too_low", kind, gain, level=2), rival)
    assert (report.findings[0].code, finding(report, "far_off").cause) == (leader, leader)
    # The rival removes both faults, and the other remedy only its own.
    assert len(grouped(report)) == (1 if leader == "leans" else 2)


def test_a_remedy_that_only_advises_explains_nothing():
    report = traced(rows(), offer("too_low", level=2, fault="only advises"))
    assert grouped(report) == [["far_off"], ["too_low"]]
    assert (finding(report, "too_low").advice, finding(report, "too_low").gain) == (ADVICE, None)


def test_a_note_is_the_cause_of_nothing():
    report = traced(rows(level=0.3, slope=1), offer("far_off", level=0.3, slope=1))
    assert grouped(report) == [["leans"], ["far_off"]]


@pytest.mark.parametrize("fault", ["crashes when offered", "crashes when applied"])
def test_a_remedy_that_crashes_is_a_crash_of_the_run_and_hides_no_finding(fault):
    report = evaluated(offer("too_low", level=2, fault=fault))
    assert report.exit_status == ExitStatus.CRASHED
    assert [check.reason for check in report.checks if check.status == "error"] == [
        "The remedy crashed (ZeroDivisionError)."
    ]
    assert grouped(report) == [["far_off"], ["too_low"]]


def test_causes_come_back_from_the_process_that_a_timeout_needs():
    report = evaluated(offer("too_low", level=2), timeout="5min")
    assert grouped(report) == [["too_low", "far_off"]]
    assert (report.findings[0].gain, report.crashed) == (Metric(0.5, 0.48, 0.52), [])


def test_a_folded_symptom_still_breaks_the_rules_on_its_code_and_its_severity():
    policy = [{"id": name, "no_finding": name} for name in ("far_off", "serious", "caution")]
    report = traced(rows(), offer("too_low", level=2), policy=policy)
    assert finding(report, "far_off").cause == "too_low"
    assert [verdict.outcome for verdict in report.verdicts] == ["fail"] * 3
    assert report.verdicts[1].message == "The audit raised “Predictions are far off”."
