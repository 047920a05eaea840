import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression

from reportgen.errors import ConfigError
from reportgen.methods.robustness import view
from reportgen.methods.robustness.cliffs import narrow_ranges
from reportgen.progress import Progress
from reportgen.render.html import report_page
from tests.methods.robustness.planted import CLASSES, FAULTS, model_of, probed, rows_of, true_score
from tests.support import audit, finding

COLUMN = {"cliff": "a", "fragile": "a", "risky_missing": "b", "wild_extrapolation": "b"}


def codes(report):
    return {found.code for found in report.findings if found.section == "robustness"}


@pytest.mark.parametrize("task", CLASSES)
@pytest.mark.parametrize("code", FAULTS)
def test_each_fault_is_found_by_its_own_code_in_its_own_column(code, task):
    report = probed(FAULTS[code], task)
    assert list(finding(report, code).subjects) == [COLUMN[code]]
    assert finding(report, code).severity != "note"


@pytest.mark.parametrize("task", CLASSES)
def test_the_true_model_is_looked_at_and_nothing_is_found(task):
    statuses = {check.code: check.status for check in probed(true_score, task).checks}
    assert {statuses[code] for code in FAULTS} == {"not_found"}


@pytest.mark.parametrize("task", CLASSES)
def test_a_spike_that_the_outcomes_share_is_no_cliff(task):
    report = probed(FAULTS["cliff"], task, rows_of(task, FAULTS["cliff"]))
    assert len(report.tables["robustness.bumps"]) and "cliff" not in codes(report)


@pytest.mark.parametrize("task", CLASSES)
def test_ripples_that_the_outcomes_share_are_not_fragility(task):
    report = probed(FAULTS["fragile"], task, rows_of(task, FAULTS["fragile"]))
    assert report.metrics["robustness.noise_supported"].value == pytest.approx(1, abs=0.3)
    assert report.metrics["robustness.noise_movement"].lower > 0.3 and "fragile" not in codes(report)


def test_a_cliff_is_placed_and_sized():
    bump = probed(FAULTS["cliff"], "regression").tables["robustness.bumps"].iloc[0]
    assert (bump["start"], bump["end"]) == pytest.approx((-0.6, -0.5), abs=0.02)
    assert bump["height"] == pytest.approx(4, abs=0.15)


def test_a_spike_with_no_outcomes_to_judge_it_by_is_inconclusive():
    rule = [{"id": "smooth", "no_finding": "cliff"}]
    report = audit(FAULTS["cliff"], rows_of("regression")[["a", "b"]], {"robustness": {}}, policy=rule)
    assert report.verdicts[0].outcome == "inconclusive"


@pytest.mark.parametrize("seed", range(20))
def test_no_curve_that_only_rises_has_a_narrow_range(seed):
    rng = np.random.default_rng(seed)
    curve = (rng.exponential(size=rng.integers(8, 400)) ** 4).cumsum()
    assert narrow_ranges(curve, 1e-6) == narrow_ranges(-curve, 1e-6) == []


def test_noise_moves_a_linear_model_by_its_own_size():
    frame = pd.DataFrame({"a": np.random.default_rng(0).normal(size=3000)})
    report = audit(
        lambda rows: 3 * rows["a"].fillna(0), frame, {"robustness": {"noise": 0.05, "rows": "all"}}
    )
    assert report.metrics["robustness.noise_movement"].value == pytest.approx(0.05, rel=0.06)


def test_noise_keeps_a_columns_type_range_and_dominant_value():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"debt": np.where(rng.random(400) < 0.5, 0, rng.integers(1000, 9000, 400))})

    def notices(rows):
        debt = rows["debt"].fillna(0)
        return (debt == 0) + 5.0 * ((debt > frame["debt"].max()) | (debt % 1 != 0))

    report = audit(notices, frame, {"robustness": {"noise": 0.5}})
    assert report.metrics["robustness.noise_movement"].value == 0
    moved = audit(lambda rows: rows["debt"].fillna(0) * 1.0, frame, {"robustness": {"noise": 0.5}})
    assert moved.metrics["robustness.noise_movement"].value > 0.1


def test_each_of_many_columns_is_blanked_alone_though_one_is_refused():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(30, 36))).add_prefix("x").assign(n=rng.integers(0, 9, 30))
    fills = pd.Series(np.arange(37.0), frame.columns)

    def model(rows):
        assert rows["x33"].notna().all() and (rows["n"].dtype.kind == "i" or rows["n"].isna().all())
        return rows.fillna(fills).sum(axis=1)

    report = audit(model, frame, {"robustness": {}})
    expected = {
        name: model(frame.assign(**{name: fills[name]})).mean() for name in frame.drop(columns=["x33", "n"])
    }
    found = report.tables["robustness.blanks"].set_index("feature")["estimate"]
    assert found.drop("n").to_dict() == pytest.approx(expected)
    assert found["n"] == pytest.approx(frame.drop(columns="n").sum(axis=1).mean() + 36)


def test_a_model_that_refuses_a_probe_is_noted_and_safe():
    frame = rows_of("regression")
    linear = LinearRegression().fit(frame[["a", "b"]], frame["y"])

    def strict(rows):
        if (rows["b"] > 7).any():
            raise ValueError("out of range")
        return linear.predict(rows)

    report = audit(strict, frame, {"robustness": {}}, data={"target": "y"})
    assert codes(report) == set()
    assert report.results["robustness"].notes == [
        "The model refuses a missing value in a and b.",
        "The model refuses values beyond the range of b.",
    ]


def test_the_tree_walk_and_the_models_own_predictions_agree():
    frame = rows_of("regression", rows=400)
    booster = HistGradientBoostingRegressor(max_iter=10).fit(frame[["a", "b"]], frame["y"])
    fast, slow = (
        audit(booster, frame, {"robustness": {}}, data={"target": "y"}, compute={"engine": engine, "jobs": 1})
        for engine in ("auto", "generic")
    )
    assert fast.provenance["engine"]["way"] == "tree_walk"
    for name in ("noise", "blanks", "beyond"):
        pd.testing.assert_frame_equal(fast.tables[f"robustness.{name}"], slow.tables[f"robustness.{name}"])


def applicants():
    rng = np.random.default_rng(1)
    levels = {"employed": rng.choice(["yes", "no"], 500), "sex": rng.choice(["F", "M"], 500)}
    return pd.DataFrame({"income": rng.integers(10, 90, 500), "rate": rng.random(500), **levels})


def risk(rows):
    return 1 / (1 + np.exp(0.05 * (rows["income"] - 40) - rows["rate"] + (rows["employed"] == "yes")))


def stressed(scenario, frame, **config):
    return audit(
        risk,
        frame,
        {
            "robustness": {"scenarios": {"downturn": scenario}},
            "fairness": {"groups": ["sex"], "favourable": 0},
        },
        model={"task": "binary", "classes": [0, 1]},
        data={"features": ["income", "rate", "employed"], "weight": "w" if "w" in frame else None},
        **config,
    )


def test_a_scenario_is_the_model_on_the_changed_table():
    frame = applicants().assign(w=np.arange(500) % 3)
    report = stressed({"income": {"times": 0.9}, "rate": {"plus": 2}, "employed": {"set": "no"}}, frame)
    before, after = (
        risk(frame),
        risk(frame.assign(income=frame.income * 0.9, rate=frame.rate + 2, employed="no")),
    )
    expected = {"mean_prediction": after, "mean_change": after - before}
    expected["changed_decisions"] = (after > 0.5) != (before > 0.5)
    for name, values in expected.items():
        found = report.metrics[f"robustness.{name}.downturn"].value
        assert found == pytest.approx(np.average(values, weights=frame.w))
    women = report.tables["robustness.scenarios"].query("group == 'F'").iloc[0]
    assert women["estimate"] == pytest.approx(np.average(after, weights=frame.w * (frame.sex == "F")))
    assert "downturn, where sex is F" in report_page(report, Progress(), jobs=1).html


@pytest.mark.parametrize(
    ("scenario", "message"),
    [
        ({"incme": {"times": 2}}, 'Did you mean "income"'),
        ({"employed": {"times": 2}}, "is categorical"),
        ({"employed": {"set": "noo"}}, '"noo" is not a category'),
        ({"income": {"set": "low"}}, '"low" is not one'),
        ({"income": {"set": 1, "plus": 2}}, "either set"),
    ],
)
def test_a_scenario_that_cannot_be_is_refused(scenario, message):
    with pytest.raises(ConfigError, match=message):
        stressed(scenario, applicants())


@pytest.mark.parametrize("include_rows", [True, False])
def test_a_similar_level_is_suggested_only_where_rows_may_be_shown(include_rows):
    with pytest.raises(ConfigError) as raised:
        stressed({"employed": {"set": "yess"}}, applicants(), output={"include_rows": include_rows})
    assert ('Did you mean "yes"' in str(raised.value)) == include_rows


def test_a_rule_on_an_unknown_scenario_is_refused():
    rule = {"id": "r", "metric": "robustness.mean_prediction.downtrn", "max": 0.5}
    with pytest.raises(ConfigError, match='Did you mean "downturn"'):
        stressed({"rate": {"plus": 1}}, applicants(), policy=[rule])


def banded_rows(task):
    """`a` has six values, as the middles of a questionnaire's bands."""
    frame, rng = rows_of(task, rows=800), np.random.default_rng(1)
    frame["a"] = rng.choice([-1.5, -0.9, -0.55, 0.1, 0.6, 1.5], 800)
    if task == "regression":
        return frame.assign(y=true_score(frame) + rng.normal(size=800))
    return frame.assign(y=1 * (rng.random(800) < expit(true_score(frame))))


@pytest.mark.parametrize("task", ["regression", "binary"])
def test_a_number_with_a_few_values_is_probed_too(task):
    def leaps(rows):
        return true_score(rows) + 50 * (rows["a"].fillna(0) - 1.5).clip(lower=0)

    frame = banded_rows(task)
    for code, score in (
        ("cliff", FAULTS["cliff"]),
        ("fragile", FAULTS["fragile"]),
        ("wild_extrapolation", leaps),
    ):
        assert list(finding(probed(score, task, frame), code).subjects) == ["a"]
    assert codes(probed(true_score, task, frame)) == set()


def test_splits_that_lie_exactly_at_a_scales_values_are_not_fragile():
    frame = banded_rows("regression")[["a"]]
    report = audit(lambda rows: 1.0 * (rows["a"] >= 0.1) + (rows["a"] >= 0.6), frame, {"robustness": {}})
    assert report.metrics["robustness.noise_movement"].value == 0


def test_steps_that_noisy_outcomes_cannot_judge_are_inconclusive_and_ripples_are_not():
    def steps(rows):
        return 0.1 * (np.floor(6 * rows["a"].fillna(0)) % 2)

    frame = rows_of("regression", steps)
    statuses = {check.code: check.status for check in probed(steps, "regression", frame).checks}
    assert statuses["fragile"] == "inconclusive"
    assert "fragile" in codes(probed(lambda rows: 0.1 * FAULTS["fragile"](rows), "regression", frame))


def test_a_probability_that_is_already_high_can_run_wild():
    def rising(rows):
        return rows["b"].fillna(5) - 5

    frame = rows_of("binary", rising, 500)
    wild = probed(lambda rows: rising(rows) + 10 * (rising(rows) - 2).clip(lower=0), "binary", frame)
    # At the end of the range it is expit(2), which leaves 12 points to rise by.
    assert list(finding(wild, "wild_extrapolation").subjects) == ["b"]
    straight = probed(rising, "binary", frame).tables["robustness.beyond"].set_index("feature")
    assert straight["size"]["b"] == pytest.approx(0.2, abs=0.01)


def test_a_straight_line_is_not_wild_where_the_reference_reaches_further(tmp_path):
    frame = rows_of("binary", rows=300)
    frame.assign(b=frame["b"].mask(frame.index == 0, 30)).to_csv(tmp_path / "wide.csv", index=False)
    data = {"target": "y", "reference": str(tmp_path / "wide.csv")}
    model = {"task": "binary", "classes": [0, 1]}
    report = audit(model_of(true_score, "binary"), frame, {"robustness": {}}, model=model, data=data)
    assert codes(report) == set()


def test_a_rule_on_every_scenario_does_not_pass_without_one_that_the_model_refused():
    def careful(rows):
        if (rows["rate"] > 2).any():
            raise ValueError("No such rate.")
        return risk(rows)

    scenarios = {"mild": {"rate": {"plus": 0.1}}, "severe": {"rate": {"plus": 5}}}
    report = audit(
        careful,
        applicants(),
        {"robustness": {"scenarios": scenarios}},
        model={"task": "binary", "classes": [0, 1]},
        policy=[{"id": "stress", "metric": "robustness.mean_prediction.*", "max": 0.99}],
    )
    assert (report.verdicts[0].outcome, report.verdict) == ("not_run", "fail")
    assert "the model refused" in report.verdicts[0].message
    assert not report_page(report, Progress(), 1).failures


@pytest.mark.parametrize("base", [-4, -6])
@pytest.mark.parametrize(("filling", "is_risky"), [(-999, True), (0.5, False), (-0.2, False)])
def test_a_blank_that_approves_anyone_is_found_though_real_values_come_near_0(base, filling, is_risky):
    def default(rows):
        return expit(base + 3 * rows["rate"].fillna(filling) + (50 - rows["income"]) / 15)

    frame = applicants()[["income", "rate"]]
    report = audit(default, frame, {"robustness": {}}, model={"task": "binary", "classes": [0, 1]})
    assert ("risky_missing" in codes(report)) == is_risky


def test_the_chart_of_a_cliff_marks_the_planted_range():
    (panel,) = view.build(probed(FAULTS["cliff"], "regression")).cliffs.panels
    (curve,) = panel.series
    assert list(curve.highlighted) == [-0.6 <= value <= -0.5 for value in curve.keys]


def test_the_table_of_blanks_holds_the_prediction_that_a_blank_gets():
    (row,) = view.build(probed(FAULTS["risky_missing"], "binary")).blanks.rows
    assert (row.cells[0].text, row.cells[1].number.value) == ("b", pytest.approx(expit(9)))
