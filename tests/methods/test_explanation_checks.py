"""Each weakness of a method is planted and must be found; a clean model must raise none of them."""

import numpy as np
import pandas as pd
import pytest

from tests.support import audit, finding

EFFECTS = {"pdp": {"pairs": []}, "ice": {}, "ale": {"pairs": []}}


def independent(rows=1500, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).uniform(-1, 1, (rows, 3)), columns=["a", "b", "c"])


def correlated():
    frame = independent()
    return frame.assign(b=frame["a"] + 0.05 * frame["b"])


@pytest.mark.parametrize("seed", range(3))
def test_an_additive_model_of_independent_features_raises_nothing(seed):
    def model(rows):
        return 3 * rows["a"] + rows["b"] ** 2 - rows["c"]

    frame = independent(seed=seed)
    frame["y"] = model(frame) + np.random.default_rng(seed).normal(size=len(frame))
    methods = EFFECTS | {"ale": {"pairs": [["a", "b"]]}, "importance": {}, "surrogate": {}}
    assert audit(model, frame, methods, data={"target": "y"}).findings == []


def test_correlated_features_are_named_with_their_share_of_made_up_rows():
    report = audit(lambda rows: rows["a"] + rows["c"], correlated(), EFFECTS)
    found = finding(report, "correlated_features")
    assert (found.severity, set(found.subjects)) == ("note", {"a"})
    assert "is correlated with b" in found.subjects["a"]
    # Of ten bands of each feature, only the diagonal and its neighbours are occupied: 28 cells of 100.
    assert report.metrics["pdp.unrealistic.a"].value == pytest.approx(0.72, abs=0.06)


def test_correlated_features_point_to_the_ale_where_there_is_none():
    report = audit(lambda rows: rows["a"], correlated(), {"pdp": {"pairs": []}})
    assert "the ALE method would avoid them" in finding(report, "correlated_features").message


def test_a_model_that_goes_wild_off_the_data_makes_the_curves_disagree():
    report = audit(
        lambda rows: rows["a"] + 5 * (rows["a"] - rows["b"]) ** 2 + rows["c"], correlated(), EFFECTS
    )
    assert set(finding(report, "pdp_ale_disagree").subjects) == {"a", "b"}


def test_correlation_alone_does_not_make_the_curves_disagree():
    report = audit(lambda rows: rows["a"] + rows["b"], correlated(), EFFECTS)
    assert finding(report, "pdp_ale_disagree") is None


def test_opposite_slopes_are_found_behind_a_flat_average():
    report = audit(lambda rows: rows["a"] * np.sign(rows["b"]) + rows["c"], independent(), EFFECTS)
    found = finding(report, "ice_disagree")
    assert (found.severity, set(found.subjects)) == ("note", {"a", "b"})


def test_a_rare_level_is_a_thin_bin():
    frame = independent(300).assign(kind=["common"] * 200 + ["usual"] * 91 + ["rare"] * 9)
    report = audit(lambda rows: rows["a"] + (rows["kind"] == "usual"), frame, EFFECTS)
    assert finding(report, "thin_bins").subjects == {"kind": "1 of its 3 ALE bins has fewer than 10 rows."}


def test_equal_features_leave_all_but_the_diagonal_empty():
    frame = independent().assign(b=lambda rows: rows["a"])
    report = audit(lambda rows: rows["a"] * rows["b"], frame, {"ale": {"pairs": [["a", "b"]]}})
    assert "a with b (90%)" in finding(report, "empty_cells").message


def test_shuffling_a_correlated_feature_is_unrealistic():
    frame = correlated().assign(y=lambda rows: rows["a"] + rows["c"])
    report = audit(lambda rows: rows["a"] + rows["c"], frame, {"importance": {}}, data={"target": "y"})
    assert set(finding(report, "unrealistic_shuffles").subjects) == {"a"}
    # The model ignores b, so nothing is split between them.
    assert finding(report, "importance_split") is None


def test_a_feature_that_moves_predictions_for_no_gain_is_called_out():
    frame = independent().assign(y=lambda rows: rows["a"])
    methods = {"importance": {}, "pdp": {"pairs": []}}
    report = audit(lambda rows: rows["a"] + rows["b"] + rows["c"] / 100, frame, methods, data={"target": "y"})
    assert set(finding(report, "influence_without_gain").subjects) == {"b"}


def test_only_the_poor_surrogate_is_disowned():
    report = audit(
        lambda rows: rows["a"].abs() > 0.5, independent(), {"surrogate": {}}, model={"task": "regression"}
    )
    message = finding(report, "surrogate_poor").message
    assert message.startswith("The linear surrogate reproduces only")
    assert "tree" not in message


def test_a_faithful_surrogate_that_misses_a_class_is_called_out():
    def model(rows):
        return 0.25 + 0.2 * (rows["a"] > 0) + 0.1 * ((rows["a"] > 0) & (rows["b"] > 0.5))

    settings = {"task": "binary", "classes": ["accept", "decline"]}
    report = audit(model, independent(), {"surrogate": {"max_depth": 1}}, model=settings)
    assert (
        "surrogate tree matches only 0% of the model's “decline”"
        in finding(report, "surrogate_misses_class").message
    )


def test_a_check_that_finds_nothing_states_its_statistic_and_limit():
    # Of two independent steps of 3 and 1, one split reproduces 9/10 of the variance, and a line all of it.
    frame = pd.DataFrame({"a": [0, 0, 1, 1] * 25, "b": [0, 1] * 50})
    methods = {"surrogate": {"max_depth": 1, "holdout": 0}}
    report = audit(lambda rows: 3.0 * rows["a"] + rows["b"], frame, methods)
    stated = {
        statistic.name: (round(statistic.value.value, 6), statistic.below)
        for check in report.checks
        for statistic in check.statistics
        if check.code == "surrogate_poor"
    }
    assert stated == {"R² of the surrogate tree": (0.9, 0.7), "R² of the linear surrogate": (1, 0.7)}
