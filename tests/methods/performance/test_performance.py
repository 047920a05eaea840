from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, softmax
from scipy.stats import binomtest, ks_2samp
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from reportgen.contract.registry import built_in
from reportgen.stats.scores import MEASURES, Scored
from tests.methods.direct import alarms, column_model, compute, people
from tests.support import audit

BINARY = column_model("p")
REGRESSION = column_model("p", task="regression")
FOUR_CLASSES = column_model(*"abcd", task="multiclass")


def values(result, names):
    return {name: result.metrics[name].value for name in names}


def binary_rows(rows=400, weighted=True):
    rng = np.random.default_rng(0)
    frame = people(rng, rows)
    # Rounding makes ties, and probabilities of exactly 0.
    return frame.assign(p=frame["p"].round(1), w=rng.uniform(0.1, 3, rows) if weighted else 1.0)


def four_class_rows(rows=400):
    rng = np.random.default_rng(1)
    p = softmax(2 * rng.normal(size=(rows, 4)), axis=1)
    y = (rng.random((rows, 1)) > p.cumsum(axis=1)).sum(axis=1)
    return pd.DataFrame(p, columns=list("abcd")).assign(y=y, w=rng.uniform(0.1, 3, rows))


def regression_rows(rows=400):
    rng = np.random.default_rng(2)
    p = rng.uniform(10, 30, rows)
    return pd.DataFrame({"p": p, "y": p + rng.normal(size=rows), "w": rng.uniform(0.1, 3, rows)})


@pytest.mark.parametrize("weighted", [False, True])
def test_binary_metrics_equal_scikit_learns(weighted):
    frame = binary_rows(weighted=weighted)
    y, p, chosen, w = frame["y"], frame["p"], frame["p"] > 0.5, {"sample_weight": frame["w"]}
    false_rate, true_rate, _ = sk.roc_curve(y, p, **w)
    expected = {
        "roc_auc": sk.roc_auc_score(y, p, **w),
        "gini": 2 * sk.roc_auc_score(y, p, **w) - 1,
        "ks": (true_rate - false_rate).max(),
        "average_precision": sk.average_precision_score(y, p, **w),
        "log_loss": sk.log_loss(y, p, **w),
        "brier": sk.brier_score_loss(y, p, **w),
        "accuracy": sk.accuracy_score(y, chosen, **w),
        "balanced_accuracy": sk.balanced_accuracy_score(y, chosen, **w),
        "precision": sk.precision_score(y, chosen, **w),
        "recall": sk.recall_score(y, chosen, **w),
        "specificity": sk.recall_score(y, chosen, pos_label=0, **w),
        "f1": sk.f1_score(y, chosen, **w),
        "f1.0": sk.f1_score(y, chosen, pos_label=0, **w),
        "baseline.log_loss": sk.log_loss(y, np.full(len(y), np.average(y, weights=frame["w"])), **w),
        "baseline.accuracy": sk.accuracy_score(y, 0 * y, **w),
    }
    result = compute("performance", BINARY, frame)
    assert values(result, expected) == pytest.approx(expected, abs=1e-12)
    assert result.tables["confusion"]["count"].tolist() == sk.confusion_matrix(y, chosen).ravel().tolist()
    drawn = result.tables["curves"]
    assert sk.auc(drawn["false_positive_rate"], drawn["true_positive_rate"]) == pytest.approx(
        expected["roc_auc"]
    )


def test_multiclass_metrics_equal_scikit_learns():
    frame = four_class_rows()
    y, p, w = frame["y"], frame[list("abcd")].to_numpy(), {"sample_weight": frame["w"]}
    chosen = p.argmax(axis=1)
    expected = {
        "roc_auc": sk.roc_auc_score(y, p, multi_class="ovr", **w),
        "average_precision": sk.average_precision_score(y, p, **w),
        "log_loss": sk.log_loss(y, p, **w),
        "brier": sk.brier_score_loss(y, p, **w),
        "balanced_accuracy": sk.balanced_accuracy_score(y, chosen, **w),
        "precision": sk.precision_score(y, chosen, average="macro", **w),
        "f1": sk.f1_score(y, chosen, average="macro", **w),
        "recall.2": sk.recall_score(y, chosen, average=None, **w)[2],
        "roc_auc.3": sk.roc_auc_score(y == 3, p[:, 3], **w),
    }
    assert values(compute("performance", FOUR_CLASSES, frame), expected) == pytest.approx(expected, abs=1e-12)


def test_regression_metrics_equal_scikit_learns():
    frame = regression_rows()
    y, p, w = frame["y"], frame["p"], {"sample_weight": frame["w"]}
    guess = np.full(len(y), np.average(y, weights=frame["w"]))
    expected = {
        "rmse": sk.root_mean_squared_error(y, p, **w),
        "mae": sk.mean_absolute_error(y, p, **w),
        "r2": sk.r2_score(y, p, **w),
        "mape": sk.mean_absolute_percentage_error(y, p, **w),
        "mean_error": np.average(p - y, weights=frame["w"]),
        "over_baseline.mae": sk.mean_absolute_error(y, guess, **w) - sk.mean_absolute_error(y, p, **w),
        "over_baseline.r2": sk.r2_score(y, p, **w),
    }
    result = compute("performance", REGRESSION, frame)
    assert values(result, expected) == pytest.approx(expected, abs=1e-12)
    points = result.tables["points"]
    assert points["predicted"].tolist() == p[points["row"]].tolist()


@pytest.mark.parametrize("name", MEASURES)
def test_each_influence_is_the_derivative_by_the_rows_weight(name):
    regression = name in ("rmse", "mae", "unexplained", "mape", "mean_error") or name.endswith(
        ("gini", "ance")
    )
    frame, model = (regression_rows(40), REGRESSION) if regression else (binary_rows(40), BINARY)
    if "pinball" in name or "coverage" in name:
        frame, model = regression_rows(40), replace(REGRESSION, quantile=0.8)

    def measured(weight):
        return Scored(model, frame["y"].to_numpy(float), frame[["p"]].to_numpy(), weight).measure(name)

    weight = frame["w"].to_numpy()
    nudged = [measured(weight * (1 + 1e-7 * (np.arange(40) == row))).value for row in range(40)]
    estimate = measured(weight)
    assert estimate.influence == pytest.approx((np.array(nudged) - estimate.value) / 1e-7, abs=1e-6)


def test_ks_and_wilsons_interval_equal_scipys():
    frame = people(np.random.default_rng(3), 500)
    metrics = compute("performance", BINARY, frame).metrics
    assert metrics["ks"].value == pytest.approx(
        ks_2samp(*(part["p"] for _, part in frame.groupby("y"))).statistic
    )
    right = int(((frame["p"] > 0.5) == frame["y"]).sum())
    wilson = binomtest(right, 500).proportion_ci(method="wilson")
    assert (metrics["accuracy"].lower, metrics["accuracy"].upper) == pytest.approx(tuple(wilson))


def test_calibration_error_meets_a_worked_example():
    frame = pd.DataFrame({"p": [0.2] * 30 + [0.9] * 10, "y": [1] * 15 + [0] * 15 + [1] * 5 + [0] * 5})
    error = compute("performance", BINARY, frame).metrics["calibration_error"]
    assert error.value == pytest.approx(0.75 * 0.3 + 0.25 * 0.4)


def test_a_perfect_score_on_few_rows_is_not_taken_for_certainty():
    frame = pd.DataFrame({"p": [0.1] * 10 + [0.9] * 10, "y": [0] * 10 + [1] * 10})
    metrics = compute("performance", BINARY, frame).metrics
    for name in ("roc_auc", "accuracy", "f1", "ks"):
        assert metrics[name].value == 1
        assert metrics[name].lower < 0.9, name


def test_threshold_table_equals_a_naive_count():
    frame = binary_rows(weighted=False)
    table = compute("performance", BINARY, frame, thresholds=[0.2, 0.7]).tables["thresholds"]
    assert table["threshold"].tolist() == [0.7, 0.5, 0.2]
    for row in table.itertuples():
        chosen = frame["p"] > 0.5 if row.in_use else frame["p"] >= row.threshold
        assert row.count == chosen.sum()
        assert row.precision == pytest.approx(frame["y"][chosen].mean())
        assert row.false_positive_rate == pytest.approx(chosen[frame["y"] == 0].mean())


def test_blank_targets_and_weightless_rows_are_left_out_and_counted():
    frame = binary_rows()
    holed = frame.assign(y=frame["y"].mask(frame.index < 7), w=frame["w"].mask(frame.index == 7, 0))
    result = compute("performance", BINARY, holed, challenger=BINARY)
    assert result.metrics == compute("performance", BINARY, frame[8:], challenger=BINARY).metrics
    assert result.notes[:2] == [
        "Left out of the metrics for a missing outcome: 7 rows.",
        "Left out of the metrics for a weight of zero: 1 row.",
    ]


def test_order_of_rows_and_scale_of_weights_change_nothing():
    frame = binary_rows()
    first = compute("performance", BINARY, frame).metrics
    second = compute("performance", BINARY, frame[::-1].assign(w=1000 * frame["w"])).metrics
    for name, metric in first.items():
        assert vars(second[name]) == pytest.approx(vars(metric), abs=1e-6), name


def test_pairing_shows_a_lead_that_separate_intervals_would_hide():
    rng = np.random.default_rng(4)
    frame = people(rng, 2000)
    frame = frame.assign(q=frame["p"], p=expit(logit(frame["p"]) + 0.55 * rng.normal(size=2000)))
    result = compute("performance", BINARY, frame, challenger=column_model("q"))
    metrics = result.metrics
    assert metrics["roc_auc"].upper > metrics["challenger.roc_auc"].lower
    assert metrics["over_challenger.roc_auc"].upper < 0
    assert metrics["over_challenger.brier"].upper < 0
    assert "challenger_better" in alarms("performance", BINARY, result)


def test_the_first_class_can_be_the_positive_one_with_its_own_threshold():
    frame = people(np.random.default_rng(5), 300)
    label = frame["y"].map({1: "bad", 0: "good"})
    model = LogisticRegression().fit(frame[["x"]], label)
    config = {"data": {"target": "y"}, "model": {"positive_class": "bad", "threshold": 0.3}}
    report = audit(model, frame.assign(y=label), {"performance": {}}, **config)
    p = model.predict_proba(frame[["x"]])[:, 0]
    assert report.metrics["performance.recall"].value == pytest.approx(sk.recall_score(frame["y"], p >= 0.3))
    assert report.metrics["performance.log_loss"].value == pytest.approx(sk.log_loss(frame["y"], p))


def test_a_classifier_with_only_scores_has_no_probability_metrics():
    frame = people(np.random.default_rng(6), 300)
    model = LinearSVC().fit(frame[["x"]], frame["y"])
    metrics = audit(model, frame, {"performance": {}}, data={"target": "y"}).results["performance"].metrics
    scores = model.decision_function(frame[["x"]])
    assert metrics["roc_auc"].value == pytest.approx(sk.roc_auc_score(frame["y"], scores))
    assert metrics["accuracy"].value == pytest.approx(model.score(frame[["x"]], frame["y"]))
    assert metrics["baseline.accuracy"].value == pytest.approx(1 - frame["y"].mean())
    assert not {"log_loss", "brier", "calibration_error", "baseline.brier"} & set(metrics)


def test_measures_that_do_not_exist_are_blank():
    one_class = compute("performance", BINARY, binary_rows().assign(y=0))
    assert set(values(one_class, ["roc_auc", "gini", "ks", "recall"]).values()) == {None}
    assert "few_outcomes" in alarms("performance", BINARY, one_class)
    constant = compute("performance", REGRESSION, regression_rows().assign(y=0.0))
    assert set(values(constant, ["r2", "mape"]).values()) == {None}


@pytest.mark.parametrize(
    ("model", "frame"),
    [(BINARY, binary_rows()), (FOUR_CLASSES, four_class_rows()), (REGRESSION, regression_rows())],
)
def test_a_sound_model_has_declared_metrics_and_raises_no_alarm(model, frame):
    result = compute("performance", model, frame, challenger=model)
    assert all(built_in().find_metric(f"performance.{name}") for name in result.metrics)
    # The table also says why a declared metric is absent.
    assert all(built_in().find_metric(f"performance.{name}") for name in result.tables["counts"]["metric"])
    assert alarms("performance", model, result) == set()


@pytest.mark.parametrize(
    ("code", "model", "spoil"),
    [
        ("no_better_than_baseline", BINARY, lambda rows: 1 - rows["p"]),
        ("miscalibrated", BINARY, lambda rows: expit(logit(rows["p"]) + 1)),
        ("class_missed", BINARY, lambda rows: 0.55 * rows["p"]),
        ("near_perfect", BINARY, lambda rows: 0.98 * rows["y"] + 0.01),
        ("biased_predictions", REGRESSION, lambda rows: rows["p"] + 0.2),
    ],
)
def test_a_planted_fault_is_found(code, model, spoil):
    frame = people(np.random.default_rng(7), 3000)
    assert code not in alarms("performance", model, compute("performance", model, frame))
    assert code in alarms("performance", model, compute("performance", model, frame.assign(p=spoil(frame))))


def test_a_large_calibration_error_that_the_sample_cannot_confirm_is_inconclusive():
    unconfirmed = []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        frame = pd.DataFrame({"p": rng.choice([0.2, 0.8], 120)})
        frame["y"] = (rng.uniform(size=120) < np.where(frame["p"] > 0.5, 0.91, 0.09)).astype(int)
        report = audit(lambda rows: rows["p"], frame, ["performance"], data={"target": "y"})
        (check,) = (check for check in report.checks if check.code == "miscalibrated")
        if report.metrics["performance.calibration_error"].value >= 0.1 and check.status != "found":
            unconfirmed.append(check)
    assert {check.status for check in unconfirmed} == {"inconclusive"}
    assert any("too small to confirm" in check.reason for check in unconfirmed)


def test_the_counts_of_classes_that_are_numbers_can_be_read():
    counts = dict(compute("performance", BINARY, binary_rows()).tables["counts"].to_numpy())["roc_auc"]
    assert counts.count(" rows with the outcome ") == 2
    assert ":" not in counts
