"""Blank outcomes leave the level open wherever they could explain it, and never improve a verdict."""

from datetime import date
from fnmatch import fnmatch

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from tests.methods.performance.running import alarms, checked, run
from tests.methods.performance.test_quantiles import deliveries

BINARY = {"task": "binary", "classes": [0, 1], "favourable": "0"}
NOT_SERIOUS = [{"id": "sound", "no_finding": "serious"}]
LEVEL_CHECKS = ("biased_predictions", "miscalibrated")


def patients(rows=3000, base=-0.3, times=1.0):
    """Deaths `y`, whose true probability is `times` the prediction `p`."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=rows)
    risk = expit(base + x)
    return pd.DataFrame(
        {"x": x, "z": rng.normal(size=rows), "p": risk / times, "y": 1.0 * (rng.random(rows) < risk)}
    )


def blanked(frame, chance):
    return frame.assign(y=frame["y"].mask(np.random.default_rng(1).random(len(frame)) < chance))


@pytest.mark.parametrize(("lost", "severity"), [(0.6, "caution"), (0.93, "serious")])
def test_censored_patients_lead_and_nobody_is_told_to_recalibrate(tmp_path, lost, severity):
    whole = patients()
    frame = blanked(whole, np.where(whole["y"] == 0, lost, 0.1))
    report = run(tmp_path, frame, methods=("performance", "segments", "backtest"), model=BINARY)
    first = report.findings[0]
    assert (first.code, first.severity) == ("blank_targets", severity)
    seen, deaths, blanks = frame.dropna(), frame["y"].sum(), frame["y"].isna().sum()
    ratios = (deaths / seen["p"].sum(), deaths / frame["p"].sum(), (deaths + blanks) / frame["p"].sum())
    completed = report.tables["performance.completed_levels"].query("output == '1'")
    assert completed["ratio"].tolist() == pytest.approx(ratios[1:])
    assert report.metrics["performance.actual_over_expected"].value == pytest.approx(ratios[0])
    assert {checked(report, code).status for code in LEVEL_CHECKS} == {"inconclusive"}
    assert not [found.code for found in report.findings if "recalibrate" in found.advice.lower()]


def test_a_bias_that_the_blanks_cannot_explain_is_still_found(tmp_path):
    report = run(tmp_path, blanked(patients(times=2), 0.1), model=BINARY)
    assert alarms(report)["biased_predictions"].severity == "serious"
    assert alarms(report)["blank_targets"].severity == "caution"


def test_blanking_the_events_does_not_clear_a_serious_bias(tmp_path):
    whole = patients(8000, base=-3.3, times=1.9)
    methods = ("performance", "segments", "backtest", "diagnosis")
    config = {"model": BINARY | {"column": "p"}, "policy": NOT_SERIOUS, "methods": methods}
    assert run(tmp_path / "whole", whole, **config).verdicts[0].outcome == "fail"
    assert run(tmp_path / "sound", whole.assign(p=whole["p"] * 1.9), **config).verdicts[0].outcome == "pass"
    # The ratio falls to about 1.4, 1 and 0.3.
    for lost in (0.25, 0.45, 0.85):
        frame = blanked(whole, lost * whole["y"])
        assert frame["y"].isna().mean() < 0.05
        report = run(tmp_path / str(lost), frame, **config)
        assert report.verdicts[0].outcome != "pass"
        assert report.findings[0].code == "blank_targets"
        assert "blank_targets" in alarms(report)
        assert {checked(report, code).status for code in LEVEL_CHECKS} <= {"found", "inconclusive"}


def test_a_few_blanks_leave_a_sound_model_quiet(tmp_path):
    report = run(tmp_path, blanked(patients(), 0.005), model=BINARY)
    assert alarms(report) == {}
    assert {checked(report, code).status for code in LEVEL_CHECKS} == {"not_found"}


def test_outcomes_that_are_not_due_are_no_loss(tmp_path):
    frame = patients(times=1.3)
    young = frame.index >= 1800
    today = pd.Timestamp(date.today())
    frame["day"] = np.where(young, today - pd.Timedelta(days=5), today - pd.Timedelta(days=500))
    frame["y"] = frame["y"].mask(young)
    report = run(tmp_path, frame, model=BINARY, data={"timestamp": "day", "outcome_window": "365d"})
    assert "biased_predictions" in alarms(report)
    assert "blank_targets" not in alarms(report)


@pytest.mark.parametrize(
    ("shift", "model", "code"),
    [
        (-18, {}, "biased_predictions"),
        (-22, {}, "biased_predictions"),
        (0, {"quantile": 0.5}, "wrong_coverage"),
    ],
    ids=["few negatives", "many negatives", "median"],
)
def test_the_longest_durations_being_blank_is_not_blamed_on_a_regression(tmp_path, shift, model, code):
    frame = deliveries(quantile=0.5)
    frame[["p", "y"]] += shift + 5 * (shift == -18)
    frame["y"] = frame["y"].mask(frame["y"] > frame["p"] + 1)
    report = run(tmp_path, frame, methods=("performance", "segments"), model=model)
    assert checked(report, code).status == "inconclusive"
    assert "could explain" in checked(report, code).reason
    assert checked(report, "no_better_than_baseline").status == "inconclusive"
    assert (report.findings[0].code, report.findings[0].severity) == ("blank_targets", "serious")
    # The known rows' errors are what they are, so a segment may still be weak. None is called biased.
    assert set(alarms(report)) <= {"blank_targets", "weak_segment"}


@pytest.mark.parametrize("where", ["inside", "outside"])
def test_only_a_segments_own_blanks_can_explain_its_bias(tmp_path, where):
    frame = patients(6000)
    inside = frame["z"] > 0.7
    if where == "inside":
        frame = blanked(frame, 0.75 * inside * (frame["y"] == 0))
    else:
        frame = blanked(frame.assign(p=frame["p"] * np.where(inside, 0.45, 1)), 0.3 * (frame["z"] < 0))
    report = run(tmp_path, frame, methods=("segments",), model=BINARY)
    assert checked(report, "biased_segment").status == {"inside": "inconclusive", "outside": "found"}[where]


def test_metrics_that_need_no_outcome_leave_no_rows_out(tmp_path):
    frame = blanked(patients(300), 0.4).rename(columns={"p": "logged"})
    report = run(
        tmp_path,
        frame,
        predict=lambda rows: expit(rows["x"] - 0.3),
        methods=("performance", "robustness"),
        model=BINARY | {"column": "logged"},
    )

    def lacks_rows(name):
        method, _, metric = name.partition(".")
        assert name in report.metrics
        return any(fnmatch(metric, of) for left in report.results[method].omissions for of in left.metrics)

    assert all(map(lacks_rows, ("performance.brier", "performance.recall.1", "robustness.noise_supported")))
    assert not any(map(lacks_rows, ("performance.recorded_gap", "robustness.noise_movement")))
