"""The estimates against closed forms and against the outcomes that were withheld."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import ensemble, linear_model, metrics, neighbors, tree

from reportgen.errors import ConfigError
from tests.methods import direct
from tests.methods.tasks import TASKS, cases, reviewed
from tests.support import audit, finding

ONLY = {"estimated": {}}
BOTH = ["performance", "estimated"]


def blank(frame):
    return frame.assign(y=np.nan)


def shifted(task, rows=2000):
    frame = cases(task, 0, 2 * rows)
    return frame[frame["a"] > -0.3].reset_index(drop=True)


@pytest.mark.parametrize("task", TASKS)
def test_each_estimate_is_near_what_performance_later_measures(task):
    rows, reference = shifted(task), cases(task, 1, 3000)
    estimated = reviewed(task, blank(rows), ONLY, reference).results["estimated"].metrics
    measured = reviewed(task, rows, ["performance"]).results["performance"].metrics
    assert {"mae", "rmse"} <= set(estimated) if task == "regression" else "roc_auc" in estimated
    for name, metric in estimated.items():
        assert abs(metric.value - measured[name].value) < 0.8 * (metric.upper - metric.lower) < 0.1, name


@pytest.mark.parametrize("positive", ["0", "1"])
def test_it_calibrates_and_follows_the_threshold_and_the_positive_class(tmp_path, positive):
    rng = np.random.default_rng(0)
    truth, now = expit(rng.normal(size=20_000)), expit(rng.normal(0.5, 0.8, 500))
    pd.DataFrame({"p": truth**2, "y": 1 * (rng.random(20_000) < truth)}).to_csv(tmp_path / "held.csv")
    model = {"task": "binary", "classes": [0, 1], "positive_class": positive, "threshold": 0.6}
    data = {"target": "y", "reference": tmp_path / "held.csv"}
    found = audit(lambda rows: rows["p"], pd.DataFrame({"p": now**2}), ONLY, model=model, data=data).metrics
    chance, score = (now, now**2) if positive == "1" else (1 - now, 1 - now**2)
    pairs = np.outer(chance, 1 - chance)
    auc = (pairs * (score[:, None] > score)).sum() / (pairs.sum() - np.trace(pairs))
    assert found["estimated.roc_auc"].value == pytest.approx(auc, abs=0.012)
    assert found["estimated.precision"].value == pytest.approx(chance[score >= 0.6].mean(), abs=0.015)


def test_a_loss_that_depends_on_an_input_follows_that_input():
    def rows(centre, rng):
        frame = pd.DataFrame({"p": rng.normal(size=8000), "x": rng.normal(centre, 1, 8000)})
        return frame.assign(y=frame["p"] + np.exp(0.4 * frame["x"]) * rng.normal(size=8000))

    now, model = rows(1, np.random.default_rng(0)), direct.column_model("p", task="regression")
    found = direct.compute(
        "estimated", model, blank(now), reference=rows(0, np.random.default_rng(1))
    ).metrics
    spread = np.exp(0.4 * now["x"])
    assert found["mae"].value == pytest.approx(spread.mean() * np.sqrt(2 / np.pi), rel=0.05)
    assert found["rmse"].value == pytest.approx(np.sqrt((spread**2).mean()), rel=0.07)


@pytest.mark.parametrize("task", ["binary", "regression"])
def test_weights_of_the_estimated_rows_equal_repeated_rows(task):
    rows, reference = blank(cases(task, 0, 200)), cases(task, 1).assign(w=1)
    rows["w"] = 1 + 3 * (rows["a"] > 0)
    weighted, repeated = (
        reviewed(task, frame, ONLY, reference, data={"weight": "w"}).results["estimated"].metrics
        for frame in (rows, rows.loc[rows.index.repeat(rows["w"])].assign(w=1))
    )
    assert [metric.value for metric in weighted.values()] == pytest.approx(
        [m.value for m in repeated.values()]
    )


def test_an_exposure_and_a_quantile_are_scored_as_performance_scores_them(tmp_path):
    def policies(years, rng):
        frame = pd.DataFrame({"rate": rng.uniform(1, 5, 4000), "years": rng.uniform(years, 2, 4000)})
        return frame.assign(y=rng.poisson(frame["rate"] * frame["years"]))

    policies(0.1, np.random.default_rng(0)).to_csv(tmp_path / "held.csv")
    now, data = policies(1.2, np.random.default_rng(1)), {"target": "y", "reference": tmp_path / "held.csv"}
    model = {"column": "rate", "task": "regression", "returns": "rates"}
    found = audit(None, blank(now), ONLY, model=model, data=data | {"exposure": "years"}).metrics
    assert found["estimated.rmse"].value == pytest.approx(
        np.sqrt((now["rate"] * now["years"]).mean()), rel=0.04
    )
    model = {"column": "rate", "task": "regression", "quantile": 0.8}
    found = audit(None, blank(now), ONLY, model=model, data=data).metrics
    loss = metrics.mean_pinball_loss(now["y"], now["rate"], alpha=0.8)
    assert found["estimated.pinball_loss"].value == pytest.approx(loss, rel=0.1)


def test_clusters_that_err_alike_widen_the_interval():
    def rows(seed):
        return cases("regression", seed, 150).assign(who=range(150)).loc[np.arange(150).repeat(9)]

    apart, together = (
        reviewed("regression", blank(rows(0)), ONLY, rows(1), data=data).metrics["estimated.mae"]
        for data in ({"features": ["a"]}, {"features": ["a"], "cluster": "who"})
    )
    assert 2 < (together.upper - together.lower) / (apart.upper - apart.lower) < 4


def fitted(tmp_path, estimator, own_rows, labelled=0, methods=ONLY):
    task = "binary" if hasattr(estimator, "predict_proba") else "regression"
    training, held, now = (cases(task, seed, 1000).drop(columns="kind") for seed in (1, 2, 3))
    estimator.fit(training[["a", "b"]], training["y"])
    (training if own_rows else held).to_csv(tmp_path / "reference.csv", index=False)
    now["y"] = now["y"].where(now.index < labelled)
    return audit(estimator, now, methods, data={"target": "y", "reference": tmp_path / "reference.csv"})


@pytest.mark.parametrize(
    "estimator",
    [
        tree.DecisionTreeClassifier(random_state=0),
        tree.DecisionTreeClassifier(max_depth=6, random_state=0),
        tree.DecisionTreeClassifier(min_samples_leaf=2, class_weight={0: 1, 1: 5}, random_state=0),
        tree.DecisionTreeRegressor(min_samples_leaf=4, criterion="absolute_error", random_state=0),
        ensemble.HistGradientBoostingClassifier(max_iter=40, class_weight={0: 1, 1: 5}),
        ensemble.RandomForestClassifier(10, min_samples_leaf=10, random_state=0),
        ensemble.RandomForestRegressor(10, max_depth=6, random_state=0),
        ensemble.GradientBoostingClassifier(n_estimators=40, max_depth=5, random_state=0),
        ensemble.GradientBoostingRegressor(n_estimators=20, random_state=0),
        neighbors.KNeighborsRegressor(),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_training_rows_give_no_estimate_and_held_out_rows_do(tmp_path, estimator):
    refused = fitted(tmp_path, estimator, own_rows=True).results["estimated"]
    assert (refused.status, refused.metrics) == ("not_applicable", {})
    assert "fitted on the reference data" in refused.notes[0]
    assert fitted(tmp_path, estimator, own_rows=False).ok("estimated")


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_many_small_leaves_that_share_a_few_predictions_are_seen_through_a_callable(tmp_path, task):
    rows = cases(task, 1, 9000).drop(columns="kind")
    rows.to_csv(tmp_path / "reference.csv", index=False)
    grown = tree.DecisionTreeClassifier(min_samples_leaf=4, class_weight="balanced", random_state=0)
    grown.fit(rows[["a", "b"]], rows["y"])
    model, data = (
        {"classes": grown.classes_.tolist()},
        {"target": "y", "reference": tmp_path / "reference.csv"},
    )
    report = audit(lambda given: grown.predict_proba(given), blank(rows[:99]), ONLY, model=model, data=data)
    assert "cancel out" in report.results["estimated"].notes[0]


def test_the_training_rows_of_a_linear_model_serve(tmp_path):
    assert fitted(tmp_path, linear_model.Ridge(), own_rows=True).ok("estimated")


def test_audited_outcomes_stand_in_for_a_memorised_reference(tmp_path):
    report = fitted(tmp_path, tree.DecisionTreeRegressor(random_state=0), own_rows=True, labelled=500)
    # A tree that repeats one noisy outcome errs by the difference of two unit normals.
    assert report.metrics["estimated.rmse"].value == pytest.approx(np.sqrt(2), rel=0.1)


def judged(rows, *rules, methods=BOTH, **data):
    policy = [{"id": str(at), **rule} for at, rule in enumerate(rules)]
    return reviewed("binary", rows, methods, cases("binary", 1, 3000), policy=policy, data=data)


RANKS = {"metric": "estimated.roc_auc", "min": 0.55}


def test_only_a_rule_that_names_the_estimate_is_judged_on_it():
    others = [RANKS | {"metric": name} for name in ("performance.roc_auc", "*.roc_auc")]
    report = judged(blank(cases("binary", 0)), RANKS, {"no_finding": "estimated_decline"}, *others)
    assert [verdict.outcome for verdict in report.verdicts] == ["pass", "pass", "not_run", "not_run"]
    assert "Estimated" in report.verdicts[0].message and "only the inputs" in report.verdicts[0].message


def test_once_every_row_has_its_outcome_a_rule_is_judged_on_the_measurement():
    report = judged(cases("binary", 0), RANKS, RANKS | {"min": 0.9}, {"no_finding": "estimated_decline"})
    assert [verdict.outcome for verdict in report.verdicts] == ["pass", "fail", "inconclusive"]
    assert not [name for name in (*report.metrics, *report.tables) if name.startswith("estimated.")]
    assert judged(cases("binary", 0), RANKS, methods=ONLY).exit_status == 0


def test_no_rule_passes_once_the_newest_outcomes_contradict_the_estimate():
    rows = cases("binary", 0, 4300).assign(day=pd.date_range("2020-01-01", periods=4300, freq="h"))
    rows["y"] = rows["y"].where(rows.index < 4000)
    assert judged(rows, RANKS, timestamp="day", features=["a"]).verdict == "pass"
    rows.loc[3700:, "y"] = 1 - rows["y"]
    report = judged(rows, RANKS, {"no_finding": "estimated_decline"}, timestamp="day", features=["a"])
    assert [verdict.outcome for verdict in report.verdicts] == ["inconclusive"] * 2
    assert "contradict" in report.verdicts[0].message


@pytest.mark.parametrize("change", [{"b": 50.0}, {"b": np.nan}, {"kind": "new"}])
def test_no_rule_passes_on_an_extrapolation(change):
    rows = blank(cases("binary", 0))
    rows.loc[:149, list(change)] = list(change.values())
    report = judged(rows, RANKS)
    assert report.verdict == "inconclusive" and "extrapolation for 25%" in report.verdicts[0].message
    assert report.tables["estimated.extrapolation"]["feature"][0] in change


def test_a_harmful_drift_is_told_from_a_harmless_one():
    rows = blank(cases("binary", 0))
    assert finding(judged(rows.assign(b=rows["b"] + 1)), "estimated_decline") is None
    assert finding(judged(rows.assign(a=rows["a"] / 2)), "estimated_decline").severity == "caution"


def test_a_target_that_neither_sample_has_is_still_an_error():
    rows = cases("binary", 0).drop(columns="y")
    with pytest.raises(ConfigError, match='"y" is not a column'):
        reviewed("binary", rows, ONLY, rows)


def test_a_target_that_the_export_has_lost_does_not_go_quiet():
    rows, rule = cases("binary", 0), RANKS | {"metric": "performance.roc_auc"}
    report = judged(rows.drop(columns="y"), rule)
    assert (report.verdicts[0].outcome, report.exit_status) == ("not_run", 1)
    assert judged(rows.rename(columns={"y": "Y"}), rule).verdict == "pass"
    with pytest.raises(ConfigError, match='Did you mean "y_"'):
        judged(rows.rename(columns={"y": "y_"}), rule)


@pytest.mark.parametrize("early", ["shuffled", "most events", "few events", "0 until an event"])
def test_early_outcomes_stop_a_pass_only_where_their_selection_cannot_explain_them(tmp_path, early):
    rng = np.random.default_rng(0)
    chance = expit(rng.normal(-1, 3, 8000))
    rows = pd.DataFrame({"p": chance, "y": 1.0 * (rng.random(8000) < chance), "day": str(date.today())})
    rows[4000:].drop(columns="day").to_csv(tmp_path / "held.csv", index=False)
    y, some = rows["y"][:4000], rng.random(4000) < 0.2
    outcomes = {
        "shuffled": rng.permutation(y),
        "most events": y.where(some | (y == 1)),
        "few events": y.where(some | (y == 0)),
        "0 until an event": y * some,
    }
    data = {"target": "y", "reference": tmp_path / "held.csv", "timestamp": "day", "outcome_window": "30d"}
    now, policy = rows[:4000].assign(y=outcomes[early]), [{"id": "ranks", **RANKS}]
    (verdict,) = audit(None, now, ONLY, model={"column": "p"}, data=data, policy=policy).verdicts
    assert (verdict.outcome == "pass") == ("Early outcomes" not in verdict.message) == (early != "shuffled")
