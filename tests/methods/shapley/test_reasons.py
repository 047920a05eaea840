"""Reasons for every unfavourable decision, and the gap between groups."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import PoissonRegressor

from reportgen.errors import ConfigError
from reportgen.methods.shapley import view
from reportgen.progress import Progress
from reportgen.render.html import report_page
from tests.methods.shapley.test_shapley import by_all_orders, normal_frame
from tests.support import audit

ADVERSE = {"explain": "adverse", "favourable": "1", "rows": 10}
BINARY = {"task": "binary", "classes": [0, 1]}
SLOPES = pd.Series({"a": 2.0, "b": -1.0, "c": 0.5, "d": 0.0})


def scorecard(rows):
    return expit(rows[SLOPES.index] @ SLOPES)


def boosted(frame, classes=2):
    label = pd.qcut(frame["a"] * frame["b"] + frame.sum(axis=1), classes, labels=False)
    return HistGradientBoostingClassifier(max_iter=8, min_samples_leaf=3).fit(frame, label)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_booster_s_reasons_are_its_exact_values_in_log_odds(classes):
    frame = normal_frame(60, "abc")
    model = boosted(frame, classes)
    reasons = audit(model, frame, {"shapley": ADVERSE}).tables["shapley.reasons"]
    decided = model.predict(frame)
    assert set(reasons["row"]) == set(np.flatnonzero(decided != 1))
    row = reasons["row"].iloc[0]

    def log_odds(rows):
        probabilities = model.predict_proba(rows)
        return np.log(probabilities[:, 1] / probabilities[:, decided[row]])

    exact = pd.Series(by_all_orders(log_odds, frame, row, 1.0 * (decided == 1))).sort_values()
    given = reasons[reasons["row"] == row].set_index("feature")["contribution"]
    assert given.to_dict() == pytest.approx(exact[exact < -0.01].to_dict())
    assert given.is_monotonic_increasing


def test_neither_the_seed_nor_the_order_of_rows_changes_a_reason():
    frame = normal_frame(300, "abcdefg").round(1)
    model, frame = boosted(frame), frame.assign(case=range(300))

    def reasons(rows, seed):
        report = audit(model, rows, {"shapley": ADVERSE | {"background": 20}}, seed=seed, data={"id": "case"})
        return (
            report.tables["shapley.reasons"]
            .drop(columns="row")
            .sort_values(["id", "rank"], ignore_index=True)
        )

    pd.testing.assert_frame_equal(reasons(frame, 0), reasons(frame[::-1], 1))


def stated_reasons(report):
    """For each case in the report's tables: the model's answer, and the words of its reasons."""
    cases = view.build(report).cases
    rows = [*cases.leading.rows, *cases.others.rows]
    return [(row.cells[1].text, [part.text for part in row.cells[2].words]) for row in rows]


def test_a_booster_s_cases_have_exact_reasons_beside_the_sampled_values():
    frame = normal_frame(200, "abcdefghijklm")
    model = boosted(frame)
    reports = [audit(model, frame, {"shapley": {"rows": 5, "background": 10}}, seed=seed) for seed in (0, 1)]
    assert reports[0].results["shapley"].options["scale"] == "probability"
    first, second = map(stated_reasons, reports)
    assert first == second
    assert all(len(reasons) > 1 and "±" not in "".join(reasons) for _, reasons in first)


def test_a_scorecard_s_reasons_have_the_user_s_texts_and_are_counted():
    frame, texts = normal_frame(150, "abcd"), {"b": "Too much debt", "c": "Too much debt"}
    report = audit(scorecard, frame, {"shapley": ADVERSE | {"reason_texts": texts}}, model=BINARY)
    approved = scorecard(frame) > 0.5
    parts = ((frame - frame[approved].mean()) * SLOPES)[~approved]
    expected = pd.DataFrame({"a": parts["a"], "Too much debt": parts["b"] + parts["c"]})
    expected = expected.mask(expected.ge(-np.maximum(0.001, 0.001 * parts.abs().sum(axis=1)), axis=0))
    given = report.tables["shapley.reasons"].pivot(index="row", columns="text", values="contribution")
    np.testing.assert_allclose(given[expected.columns], expected)
    counts = report.tables["shapley.reason_counts"].set_index("text")
    assert counts["count"].to_dict() == expected.count().to_dict()
    assert counts["first_share"].to_dict() == expected.idxmin(axis=1).value_counts(normalize=True).to_dict()
    assert "How often each reason code is cited" in report_page(report, Progress(), jobs=1).html
    cases = stated_reasons(report)
    for decision, has_text in (("0", True), ("1", False)):
        held = [text for answer, reasons in cases if f"Decision: “{decision}”" in answer for text in reasons]
        shared = [text for text in held if "b: " in text]
        assert shared
        assert all("c: " in text and text.startswith("Too much debt") == has_text for text in shared)


def test_a_model_with_interactions_is_not_taken_for_a_scorecard():
    def model(rows):
        return expit(rows["a"] * rows["b"])

    report = audit(
        model, normal_frame(40, "ab"), {"shapley": ADVERSE}, model=BINARY, output={"include_rows": False}
    )
    assert report.results["shapley"].options["way"] == "enumeration"
    assert "shapley.reasons" not in report.tables
    assert report.tables["shapley.reason_counts"]["first_share"].sum() == pytest.approx(1)


def test_a_regression_has_no_adverse_decisions():
    with pytest.raises(ConfigError, match="A regression makes no decisions"):
        audit(lambda rows: rows["a"], normal_frame(20, "ab"), {"shapley": {"explain": "adverse"}})


def test_a_gap_between_groups_is_split_by_slope_times_difference_in_means():
    frame = normal_frame(600, "abcd").assign(sex=["f"] * 200 + ["m"] * 400)
    frame.loc[:199, ["a", "b", "d"]] -= 1
    methods = {"shapley": {"rows": 5, "background": 5}, "fairness": {"groups": ["sex"]}}
    report = audit(lambda rows: rows[SLOPES.index] @ SLOPES, frame, methods, data={"features": list("abcd")})
    means = frame.groupby("sex").mean()
    expected = (means.loc["f"] - means.loc["m"]) * SLOPES
    gaps = report.tables["shapley.gaps"].set_index("feature")
    assert gaps["contribution"].to_dict() == pytest.approx(expected.to_dict(), abs=0.03)
    assert gaps["contribution"].sum() == pytest.approx(expected.sum()) == gaps["gap"].iloc[0]


def test_an_exposure_that_the_model_takes_is_no_feature():
    frame = normal_frame(50, "ab").assign(years=np.linspace(0.5, 2, 50), y=1)

    model = PoissonRegressor().fit(frame[["a", "b", "years"]], np.exp(frame["a"]) * frame["years"])
    tables = audit(model, frame, {"shapley": {}}, data={"exposure": "years", "target": "y"}).tables
    assert set(tables["shapley.values"]["feature"]) == {"a", "b"}
    case = tables["shapley.decisions"].iloc[0]
    others = frame[["a", "b"]].assign(years=frame.at[case["row"], "years"])
    scale = case["prediction"] / model.predict(frame.loc[[case["row"]], ["a", "b", "years"]])[0]
    assert case["base_value"] == pytest.approx(scale * model.predict(others).mean())


@pytest.mark.parametrize(("favourable", "group"), [("high", "below"), ("low", "above"), (None, "above")])
def test_the_gap_that_is_split_is_that_of_the_group_behind(favourable, group):
    frame = normal_frame(900, "ab").assign(g=["usual"] * 500 + ["below"] * 200 + ["above"] * 200)
    frame["a"] += frame["g"].map({"usual": 0, "below": -1, "above": 3})
    methods = {"shapley": {"rows": 5}, "fairness": {"groups": ["g"], "favourable": favourable}}
    report = audit(lambda rows: rows["a"] + rows["b"], frame, methods, data={"features": list("ab")})
    assert set(report.tables["shapley.gaps"]["group"]) == {group}


@pytest.mark.parametrize(
    ("chance", "refused", "sentence"),
    [(0.9, 0, "Every row receives the favourable decision"), (0.1, 30, "30 rows have no reason")],
)
def test_a_constant_model_gives_no_reasons(chance, refused, sentence):
    options = {"shapley": ADVERSE | {"reference_group": {"among": "all"}}}
    report = audit(lambda rows: np.full(len(rows), chance), normal_frame(30, "ab"), options, model=BINARY)
    counts = report.results["shapley"].options
    assert (counts["adverse_rows"], counts["unexplained_rows"]) == (refused, refused)
    assert report.tables["shapley.reasons"].empty
    assert sentence in report_page(report, Progress(), jobs=1).html
