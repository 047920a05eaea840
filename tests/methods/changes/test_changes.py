"""Two runs set against each other: real change is found, and sampling noise is not."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import binomtest, norm
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression

from reportgen.methods.changes.view import build
from reportgen.results import Metric, records
from reportgen.review.comparison import Earlier, compare
from reportgen.review.comparison.noise import beyond_noise, share_of_rows, widening
from reportgen.review.findings import find
from reportgen.stats.intervals import metric_change
from tests.support import audit, finding

EFFECTS = {"pdp": {"pairs": [], "grid": 12}, "ale": {"pairs": [], "bins": 10}}
METHODS = EFFECTS | {"performance": {}, "importance": {"repeats": 3}}


class Formula:
    def __init__(self, function):
        self.predict = function


def sample(seed, rows=400, noise=1.0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    return frame.assign(y=3 * frame.a + frame.b + frame.a * frame.c + noise * rng.normal(size=rows))


def linear(**slopes):
    inputs = sample(0)[list(slopes)]
    return LinearRegression().fit(inputs, inputs @ np.array(list(slopes.values())))


def run(model, frame, methods=METHODS, /, **config):
    return audit(model, frame, methods, data={"target": "y"}, **config)


def changed(before, now, baseline=None):
    now.changes = compare(now, {"previous": Earlier(before), "baseline": baseline and Earlier(baseline)})
    now.findings = [found for found in find(now) if found.section == "changes"]
    return now


def codes(report):
    return {found.code for found in report.findings} - {"config_changed"}


def effects(report):
    return {row["feature"]: row["change"] for row in records(report.tables["changes.effects"])}


def gaps(report):
    return " ".join(report.tables["changes.gaps"]["reason"])


def test_a_difference_of_shares_has_newcombes_interval():
    # Wilson's limits come from SciPy, and are combined as in Newcombe's method 10.
    old, new = (binomtest(hits, rows).proportion_ci(method="wilson") for hits, rows in ((48, 80), (56, 70)))
    change = metric_change(share_of_rows(0.6, 80), share_of_rows(0.8, 70))
    assert change.lower == pytest.approx(0.2 - math.hypot(0.8 - new.low, old.high - 0.6))
    assert change.upper == pytest.approx(0.2 + math.hypot(new.high - 0.8, 0.6 - old.low))


def test_many_comparisons_share_one_chance_of_a_false_alarm():
    assert widening(20) == pytest.approx(norm.isf(0.025 / 20) / norm.isf(0.025))
    assert [beyond_noise(Metric(1.2, 0.2, 2.2), many) for many in (1, 20)] == [True, False]
    assert beyond_noise(Metric(1.2), 1) is None


def test_fresh_samples_of_the_same_population_raise_hardly_any_alarm():
    training = sample(0, 2000)
    model = HistGradientBoostingRegressor(max_iter=20, max_depth=3, learning_rate=0.3)
    model.fit(training[["a", "b", "c"]], training["y"])
    nights = [run(model, sample(seed)) for seed in range(1, 17)]
    found = [codes(changed(before, now)) for before, now in zip(nights[::2], nights[1::2], strict=True)]
    assert sum(map(bool, found)) <= 1, found
    assert all(night.metrics["changes.previous.difference.performance.rmse"].value for night in nights[1::2])


def test_a_sound_retrain_changes_the_model_and_nothing_else():
    fits = (
        LinearRegression().fit(rows[["a", "b"]], rows["y"]) for rows in (sample(1, 2000), sample(2, 2000))
    )
    report = changed(*(run(model, sample(seed)) for seed, model in enumerate(fits, start=3)))
    assert codes(report) == {"model_replaced"}


def test_a_real_fall_in_the_scores_is_found():
    model = linear(a=3, b=1)
    before, now = sample(1), sample(2, noise=2.5)
    report = changed(run(model, before), run(model, now))
    then, current = (np.sqrt(np.mean((rows.y - 3 * rows.a - rows.b) ** 2)) for rows in (before, now))
    change = report.metrics["changes.previous.difference.performance.rmse"]
    assert change.value == pytest.approx(current - then)
    assert 0 < change.lower < change.value < change.upper
    assert [(found.code, found.severity) for found in report.findings] == [("metrics_worsened", "caution")]
    assert f"went from {then:.2f} to {current:.2f}" in finding(report, "metrics_worsened").message
    assert report.metrics["changes.previous.worse_metrics"].value == 3


def test_errors_that_grow_with_the_target_are_only_a_note():
    model = linear(a=3, b=1)
    calm, busy = (sample(1).assign(y=lambda rows, e=e: 3 * rows.a + rows.b + e * rows.c) for e in (1, 0.9))
    found = finding(changed(run(model, calm), run(model, 4 * busy)), "metrics_worsened")
    assert (found.severity, "R² did not fall" in found.message) == ("note", True)


def test_a_reversed_effect_is_caught_though_the_auc_is_the_same():
    rng = np.random.default_rng(0)
    half = pd.DataFrame(rng.normal(size=(300, 2)), columns=["a", "b"])
    half["y"] = (half.a + rng.logistic(size=300) / 2 > 0).astype(int)
    # Each row comes with its mirror image in b, so the two models give the same set of scores.
    frame = pd.concat([half, half.assign(b=-half.b)], ignore_index=True)

    def model(slope):
        fitted = LogisticRegression().fit(frame[["a", "b"]], frame["y"])
        fitted.coef_[:] = [2, slope]
        return fitted

    report = changed(run(model(0.5), frame), run(model(-0.5), frame))
    assert report.metrics["changes.previous.difference.performance.roc_auc"].value == pytest.approx(0)
    assert effects(report) == {"b": "reversed", "a": "same"}
    assert codes(report) == {"effect_reversed", "model_replaced"}
    first = report.findings[0]
    assert (first.code, first.severity, list(first.subjects)) == ("effect_reversed", "serious", ["b"])


def test_a_categorys_reversal_is_not_lost_in_the_spread_of_the_predictions():
    def night(seed, bonus):
        frame = sample(seed, 200).assign(c=["p", "q"] * 100)[["a", "c", "y"]]
        return run(Formula(lambda rows: 10 * rows.a + bonus * (rows.c == "q")), frame, EFFECTS)

    assert effects(changed(night(1, 1.0), night(2, -1.0))) == {"c": "reversed", "a": "same"}


def test_the_size_of_a_change_is_a_share_of_the_strongest_effect():
    frame = sample(1).assign(b=lambda rows: rows.a.to_numpy()[::-1])
    report = changed(run(linear(a=4, b=1), frame), run(linear(a=4, b=3), frame))
    assert effects(report) == {"b": "changed", "a": "same"}
    assert report.metrics["changes.previous.effect.b"].value == pytest.approx((3 - 1) / 4)
    assert finding(report, "effect_changed").severity == "caution"


def test_a_shift_in_importance_is_ranked():
    frames = [sample(1).assign(y=lambda rows, a=a, b=b: a * rows.a + b * rows.b) for a, b in ((3, 1), (1, 3))]
    report = changed(run(linear(a=3, b=1), frames[0]), run(linear(a=1, b=3), frames[1]))
    table = report.tables["changes.importance"].set_index("feature")
    assert table.loc["b", ["rank_before", "rank_now", "moved"]].tolist() == [2, 1, True]
    # The added squared error goes with the square of the slope: from 1/10 to 9/10.
    assert report.metrics["changes.previous.importance.b"].value == pytest.approx(0.8, abs=0.06)
    assert "importance_moved" in codes(report)


@pytest.mark.parametrize("method", ["pdp", "ale"])
@pytest.mark.parametrize(("sign", "expected"), [(1, "same"), (-1, "reversed")])
def test_curves_on_other_grids_are_compared_where_both_runs_have_data(method, sign, expected):
    def night(low, high, points, sign):
        frame = sample(points).assign(a=np.linspace(low, high, 400))[["a", "y"]]
        options = {"pairs": [], "grid" if method == "pdp" else "bins": points}
        return run(Formula(lambda rows: sign * (rows.a + 5 * (rows.a > 4.2))), frame, {method: options})

    report = changed(night(0, 6, 7, 1), night(2, 10, 23, sign))
    assert effects(report) == {"a": expected}
    assert report.tables["changes.curves"]["value"].between(2, 6).all()


def test_curves_that_do_not_overlap_are_said_to_be_uncompared():
    model = linear(a=3, b=1)
    report = changed(run(model, sample(1), EFFECTS), run(model, sample(2).eval("b = b + 100"), EFFECTS))
    assert effects(report) == {"a": "same"}
    assert gaps(report) == "The two runs share too few values to compare the effect of b."
    assert "changes.previous.effect.b" not in report.metrics


def test_features_that_came_and_went():
    report = changed(run(linear(a=3, b=1), sample(1)), run(linear(a=3, c=1), sample(1)))
    assert finding(report, "features_changed").message.endswith(", c was added and b was removed.")
    assert report.metrics["changes.previous.changed_features"].value == 2
    assert effects(report) == {"a": "same"}
    assert report.tables["changes.importance"].set_index("feature").loc["b", "now"] == 0


def test_levels_that_came_and_went_and_a_feature_of_another_kind():
    def night(levels, b):
        frame = pd.DataFrame({"c": list(levels) * 40, "b": b * 60, "y": np.arange(120) / 7})
        return run(Formula(lambda rows: rows.c.map("pqrs".index).astype(float) + 0.3), frame, EFFECTS)

    report = changed(night("pqr", [0.5, 1.5]), night("qrs", ["low", "high"]))
    assert effects(report) == {"c": "same"}
    assert sorted(report.tables["changes.curves"]["value"]) == ["q", "r"]
    assert finding(report, "features_changed").message.endswith("b became categorical.")


def test_naming_the_other_class_reverses_nothing():
    frame = sample(1).assign(y=lambda rows: np.where(rows.y > 0, "good", "bad"))
    fitted = LogisticRegression().fit(frame[["a", "b"]], frame["y"])
    report = changed(*(run(fitted, frame, model={"positive_class": name}) for name in ("good", "bad")))
    assert effects(report) == {"a": "same", "b": "same"}
    assert "Performance is not compared" in gaps(report)


def test_what_one_run_lacks_is_absent_and_not_zero():
    model = linear(a=3, b=1)
    report = changed(run(model, sample(1), {}), run(model, sample(1)))
    absent = {
        f"changes.previous.{name}" for name in ("changed_effects", "moved_importances", "worse_metrics")
    }
    assert not absent & report.metrics.keys()
    assert "Importance is not compared" in gaps(report)
    assert "Feature effects are not compared" in gaps(report)


def test_a_return_to_the_approved_model_is_no_alarm():
    approved, faulty = (run(linear(a=3, b=slope), sample(1), EFFECTS) for slope in (1, -1))
    again = changed(faulty, run(linear(a=3, b=1), sample(2), EFFECTS), approved)
    assert [(found.code, found.severity) for found in again.findings] == [("model_replaced", "note")]
    assert again.metrics["changes.previous.reversed_effects"].value == 1


def test_a_fault_left_in_service_goes_on_being_found():
    approved, faulty = (run(linear(a=3, b=slope), sample(1), EFFECTS) for slope in (1, -1))
    first = changed(faulty, run(linear(a=3, b=-1), sample(2), EFFECTS), approved).findings[0]
    assert (first.code, first.severity) == ("effect_reversed", "serious")
    assert first.message.startswith("Since the approved baseline")
    assert "which had another model" in first.message


@pytest.mark.parametrize(("blanks", "expected"), [(12, set()), (120, {"inputs_degraded"})])
def test_a_feed_that_goes_blank(blanks, expected):
    model = Formula(lambda rows: rows.a)
    before, now = (sample(1).assign(b=lambda rows, n=n: rows.b.mask(rows.index < n)) for n in (8, blanks))
    report = changed(run(model, before, {}), run(model, now, {}))
    assert codes(report) == expected
    assert all(
        found.message.endswith("missing values in b rose from 2% to 30%.") for found in report.findings
    )


def test_a_verdict_that_turns():
    policy = [{"id": "enough", "metric": "data.rows", "min": 300}]
    report = changed(*(run(linear(a=3), sample(1, rows), {}, policy=policy) for rows in (400, 200)))
    turned = finding(report, "verdict_changed")
    assert (turned.severity, turned.message.partition("), ")[2]) == ("serious", "“enough” now fails.")
    assert report.metrics["changes.previous.changed_verdicts"].value == 1


@pytest.mark.parametrize(
    ("limits", "severity", "title"),
    [
        ([{"min": 300}], "serious", "Rule “r0” now fails"),
        ([{"max": 300}], "note", "Rule “r0” now passes"),
        ([{"max": 300}, {"min": 300}], "serious", "Rule “r1” now fails"),
        ([{"min": 300}, {"min": 250}], "serious", "2 rules now fail"),
        ([{"min": 300, "warning_only": True}, {"min": 250}], "serious", "Rule “r1” now fails"),
    ],
)
def test_the_title_names_the_gravest_change_of_a_rule(limits, severity, title):
    policy = [{"id": f"r{at}", "metric": "data.rows", **limit} for at, limit in enumerate(limits)]
    report = changed(*(run(linear(a=3), sample(1, rows), {}, policy=policy) for rows in (400, 200)))
    turned = finding(report, "verdict_changed")
    assert (turned.severity, turned.title) == (severity, title)


def test_only_a_score_that_is_counted_as_worse_is_marked_so():
    before, now = (run(linear(a=3, b=1), sample(0), {"performance": {}, "surrogate": {}}) for _ in range(2))
    before.results["surrogate"].metrics["tree_r2"] = Metric(0.9, 0.89, 0.91)
    now.results["surrogate"].metrics["tree_r2"] = Metric(0.5, 0.49, 0.51)
    now.changes = compare(now, {"other": Earlier(before)})
    details = build(now).details
    overview = {title.text: cell.text for title, cell in (row.cells for row in details.overview.rows)}
    assert overview["Performance or fairness metrics that worsened"] == "None"
    assert {row.cells[-1].text for row in details.metrics.table.rows} == {"Unchanged", "Fell"}


@pytest.mark.parametrize(
    ("earlier", "later", "status"), [({}, METHODS, "inconclusive"), (METHODS, {}, "not_checked")]
)
def test_what_was_not_compared_is_never_said_to_be_unchanged(earlier, later, status):
    report = changed(run(linear(a=3, b=1), sample(1), earlier), run(linear(a=-3, b=1), sample(1), later))
    statuses = {check.code: check.status for check in report.checks}
    for code in ("effect_reversed", "effect_changed", "importance_moved", "metrics_worsened"):
        assert statuses[code] == status
    assert (statuses["verdict_changed"], statuses["features_changed"]) == ("not_checked", "not_found")


@pytest.mark.parametrize("threshold", [None, 0.5])
def test_a_fall_in_recall_counts_only_at_a_cut_off_that_was_chosen(threshold):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=2000)})
    frame["y"] = (rng.random(2000) < expit(frame["x"] - 3)).astype(int)
    inflated, calibrated = (
        run(model, frame, {"performance": {}}, model={"threshold": threshold})
        for model in (lambda rows: expit(rows["x"]), lambda rows: expit(rows["x"] - 3))
    )
    assert ("metrics_worsened" in codes(changed(inflated, calibrated))) == (threshold is not None)
