"""Recorded predictions, alone and beside a model."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import brier_score_loss, mean_absolute_error, roc_auc_score

from tests.models.helpers import NUMBERS, audited, findings, in_memory, loans, refusal
from tests.support import audit

LOANS = loans()
CHANCE = expit(2 * LOANS["yearly income"])
POINTS = (600 - 80 * LOANS["yearly income"]).round()


def log(scores, outcome=LOANS.repaid):
    return LOANS[[*NUMBERS, "region"]].assign(score=scores, y=outcome)


def scored(table, methods=("performance",), **model):
    return audited(None, table, "y", methods, model={"column": "score", **model})


@pytest.mark.parametrize(
    ("scores", "outcome", "config"),
    [
        (CHANCE, LOANS.repaid, {}),
        (1 - CHANCE, LOANS.repaid, {"positive_when": "low"}),
        (CHANCE, 1 - LOANS.repaid, {"positive_class": 0}),
        (CHANCE, LOANS.risk, {"positive_class": "good"}),
        (1 - CHANCE, LOANS.risk, {"classes": ["good", "bad"], "positive_class": "good"}),
    ],
)
def test_probabilities(scores, outcome, config):
    metrics = scored(log(scores, outcome), **config).metrics
    assert metrics["performance.brier"].value == pytest.approx(brier_score_loss(LOANS.repaid, CHANCE))


def test_points_that_fall_as_the_event_grows_likelier():
    report = scored(log(POINTS), positive_when="low", threshold=POINTS[0])
    assert report.metrics["performance.roc_auc"].value == pytest.approx(roc_auc_score(LOANS.repaid, -POINTS))
    assert report.metrics["performance.accuracy"].value == pytest.approx(
        ((POINTS[0] >= POINTS) == LOANS.repaid).mean()
    )
    assert "performance.brier" not in report.metrics
    assert not findings(report).keys() & {"score_reversed", "score_cut_assumed"}


def test_a_score_is_never_turned_round_unasked():
    message = refusal(scored, log(POINTS))
    area = roc_auc_score(LOANS.repaid, POINTS)
    assert all(words in message for words in ("model.positive_when", f"{area:.3f}", f"{1 - area:.3f}"))
    report = scored(log(POINTS), positive_when="high")
    assert report.metrics["performance.roc_auc"].value == pytest.approx(roc_auc_score(LOANS.repaid, POINTS))
    assert "model.positive_when" in findings(report)["score_reversed"].message
    assert f"{POINTS.median():g}" in findings(report)["score_cut_assumed"].message


def test_a_regression_with_every_method():
    table = log(2 * LOANS["yearly income"], LOANS.amount)
    report = scored(table, methods=None)
    assert report.metrics["performance.mae"].value == pytest.approx(mean_absolute_error(table.y, table.score))
    assert list(report.tables["data.features"].feature) == [*NUMBERS, "region"]
    assert not report.crashed and report.results["segments"].status == "ok"
    assert {report.results[name].status for name in ("pdp", "ale", "importance", "shapley")} == {
        "not_applicable"
    }


def test_a_log_of_nothing_but_scores_and_outcomes():
    report = scored(log(CHANCE)[["score", "y"]], methods=None)
    assert report.metrics["performance.roc_auc"].value == pytest.approx(roc_auc_score(LOANS.repaid, CHANCE))
    assert not report.crashed


@pytest.mark.parametrize("has_scores", [True, False])
def test_drift_against_a_reference_with_or_without_scores(has_scores, tmp_path):
    log(CHANCE).drop(columns=[] if has_scores else "score").to_csv(tmp_path / "then.csv", index=False)
    data, model = {"reference": tmp_path / "then.csv"}, {"column": "score"}
    report = audited(None, log(CHANCE**4), "y", ["drift"], data=data, model=model)
    assert report.metrics["drift.psi.age"].value == pytest.approx(0, abs=1e-9)
    drifted = report.metrics.get("drift.prediction_psi")
    assert drifted.value > 0.25 if has_scores else drifted is None or drifted.value is None


@pytest.mark.parametrize(("value", "words"), [(-1, "not from 0 to 1"), ("high", '"high"')])
def test_a_wrong_cell_is_named(value, words):
    table = log(CHANCE.astype(object).mask(CHANCE.index == 4, value).infer_objects())
    message = refusal(in_memory, None, table, "y", column="score")
    assert "row 5" in message and '"score"' in message and words in message


def test_a_recorded_challenger():
    table = log(CHANCE, LOANS.risk).assign(old=POINTS)
    model, challenger = (
        {"column": "score", "positive_class": "good"},
        {"column": "old", "positive_when": "low"},
    )
    metrics = audited(None, table, "y", model=model, challenger=challenger).metrics
    assert metrics["performance.challenger.roc_auc"].value == pytest.approx(
        roc_auc_score(LOANS.repaid, -POINTS)
    )


def test_beside_a_model_the_column_is_kept_and_is_no_input():
    def predict(frame):
        return expit(2 * frame["yearly income"])

    logged = pd.Series(CHANCE).mask(CHANCE.index == 3)
    inputs = in_memory(predict, log(1 - logged), "y", column="score", positive_when="low")
    assert not inputs.model.recorded and "score" not in inputs.data.frame
    np.testing.assert_allclose(inputs.model.recorded_predictions(inputs.data)[:, 0], logged)


@pytest.mark.parametrize(
    ("ripe", "outcomes", "placeholder", "task", "scored"),
    [(20, [0, 1], "pending", "binary", 20), (0, [0.1, 0.2, 0.4, 0.7], 0, "regression", None)],
)
def test_rows_too_young_for_an_outcome_do_not_settle_the_task(
    tmp_path, ripe, outcomes, placeholder, task, scored
):
    old = pd.DataFrame(
        {"p": np.linspace(0.1, 0.9, 40), "a": 1, "y": np.resize(outcomes, 40), "at": "2020-01-01"}
    )
    old.to_csv(tmp_path / "old.csv", index=False)
    pd.concat([old[:ripe], old[ripe:].assign(y=placeholder, at=pd.Timestamp.today().date())]).to_csv(
        tmp_path / "new.csv", index=False
    )
    data = {
        "path": tmp_path / "new.csv",
        "reference": str(tmp_path / "old.csv"),
        "target": "y",
        "timestamp": "at",
    }
    report = audit(None, None, ["performance"], model={"column": "p"}, data=data | {"outcome_window": "90d"})
    assert report.model["task"] == task
    assert getattr(report.metrics.get("performance.rows"), "value", None) == scored


def test_grades_show_that_a_log_without_outcomes_is_of_two_classes():
    log = pd.DataFrame({"p": np.repeat([0.01, 0.2], [30, 10]), "a": np.arange(40)})
    report = audit(None, log, {"backtest": {"grade": [0.1]}}, model={"column": "p"})
    assert report.tables["backtest.grades"]["rows"].tolist() == [30, 10]


@pytest.mark.parametrize(("excess", "severity"), [(1, None), (1.4, "caution"), (2, "serious")])
def test_a_scorecard_in_points_is_judged_by_its_master_scale(excess, severity):
    scale = {"C": 0.2, "B": 0.05, "A": 0.01}
    bad = np.concatenate([np.arange(1000) < round(1000 * chance * excess) for chance in scale.values()])
    table = pd.DataFrame({"points": np.repeat([500, 600, 700], 1000), "y": bad * 1})
    report = audit(
        None,
        table.assign(debt=np.repeat([3, 2, 1], 1000)),
        {"segments": {}, "backtest": {"grade": [550, 650], "master_scale": scale}},
        model={"column": "points", "positive_when": "low", "threshold": 550},
        data={"target": "y"},
    )
    found = {finding.code: finding.severity for finding in report.findings}
    assert (found.get("grade_underestimated"), found["weak_segment"]) == (severity, "note")
