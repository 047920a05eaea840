"""Which groups are compared: under New York City's rule, with `compare_with`, and on page one."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import reportgen
from reportgen.methods.fairness.view import headlines
from tests.methods.fairness.applicants import applicants, run
from tests.support import finding

NYC = {"report": {"frameworks": ["nyc_local_law_144"]}}


def impact_ratios(report):
    return report.tables["fairness.groups"].set_index("group")["impact_ratio"].dropna().to_dict()


@pytest.mark.parametrize("options", [{}, {"exclude_small": True}, {"compare_with": {"sex": "b"}}])
def test_new_yorks_base_is_the_most_selected_category_of_at_least_two_per_cent(tmp_path, options):
    frame = applicants(("a", 28, 21), ("b", 300, 120), ("c", 250, 95))
    report = run(tmp_path, frame, {"fairness": {"groups": ["sex"], **options}}, **NYC)
    assert impact_ratios(report) == pytest.approx({"a": 1, "b": 0.4 / 0.75, "c": 0.38 / 0.75})
    assert report.verdicts[0].outcome == "fail"


@pytest.mark.parametrize(("rows", "expected"), [(19, 1), (20, 0.5)])
def test_new_york_leaves_out_only_a_category_under_two_per_cent(tmp_path, rows, expected):
    frame = applicants(("a", rows, rows), ("b", 500, 250), ("c", 480, 240))
    report = run(tmp_path, frame, {"fairness": {"groups": ["sex"], "exclude_small": True}}, **NYC)
    assert report.metrics["fairness.impact_ratio.sex"].value == pytest.approx(expected)


def test_a_category_that_is_withheld_for_privacy_leaves_new_yorks_ratio_open(tmp_path):
    frame = applicants(("a", 4, 0), ("b", 90, 90), ("c", 90, 90))
    report = run(tmp_path, frame, {"fairness": {"groups": ["sex"]}}, output={"include_rows": False}, **NYC)
    assert report.verdicts[0].outcome == "inconclusive"


def test_page_one_shows_the_lowest_ratio_though_another_attribute_has_a_named_group(tmp_path):
    cells = [("F", "old", 490), ("M", "old", 470), ("F", "young", 555), ("M", "young", 535)]
    frame = pd.concat([applicants((sex, 1000, accepted)).assign(age=age) for sex, age, accepted in cells])
    methods = {"fairness": {"groups": ["sex", "age"], "compare_with": {"sex": "M"}}}
    (tile,) = headlines(run(tmp_path, frame, methods))
    assert (tile.label, tile.value) == ("Impact ratio: age", f"{960 / 1090:.3f}")
    assert "old against young" in tile.detail


def test_every_comparison_is_with_the_named_group(tmp_path):
    groups = ("White", 1200, 600), ("Asian", 1600, 1120), ("Black", 1200, 240)
    frame = applicants(*groups, attribute="race").assign(
        sex=lambda rows: np.tile(list("FFMM"), len(rows) // 4)
    )
    methods = {
        "fairness": {"groups": ["race", "sex"], "compare_with": {"race": "White"}},
        "shapley": {"rows": 5, "background": 5},
    }
    report = run(tmp_path, frame, methods, policy=[])
    for gap in ("selection_gap", "true_positive_gap", "false_positive_gap", "equalized_odds_gap"):
        assert report.metrics[f"fairness.{gap}.race"].value == pytest.approx(0.5 - 0.2)
    assert report.metrics["fairness.impact_ratio.race+sex"].value == pytest.approx(0.2 / 0.5)
    pairs = report.tables["fairness.comparisons"].query("attribute != 'sex'")
    assert (pairs["low_group"] + pairs["high_group"]).str.contains("White").all()
    for code in ("unequal_selection", "unequal_errors"):
        assert "“White”" in finding(report, code).message
    tested = report.tables["fairness.differential_prediction"].query("attribute != 'sex'")
    assert tested["reference"].str.contains("White").all()
    assert set(report.tables["shapley.gaps"].query("attribute == 'race'")["reference"]) == {"White"}


def regression(folder, frame, options, **model):
    config = {
        "model": {"task": "regression", **model},
        "data": {"target": "y", "features": ["x"]},
        "methods": {"fairness": {"groups": ["g"], **options}},
        "output": {"dir": str(folder), "formats": []},
    }
    return reportgen.run(config, model=lambda rows: rows["x"].to_numpy(), data=frame)


def test_a_regressions_errors_are_compared_with_those_of_the_named_group(tmp_path):
    frame = pd.DataFrame({"g": np.repeat(list("abc"), 100), "x": np.arange(300.0)})
    frame["y"] = frame["x"] + frame["g"].map({"a": 1, "b": 2, "c": 6}) * np.tile([0.5, 1.5], 150)
    metrics = regression(tmp_path, frame, {"compare_with": {"g": "b"}}).metrics
    assert metrics["fairness.mae_ratio.g"].value == pytest.approx(2 / 6)
    assert metrics["fairness.mean_error_gap.g"].value == pytest.approx(6 - 2)


@pytest.mark.parametrize("is_sound", [True, False])
def test_a_quantile_is_judged_by_each_groups_coverage(tmp_path, is_sound):
    spread = np.repeat([1.0, 4.0], 1500)
    frame = pd.DataFrame({"g": np.repeat(["F", "M"], 1500), "y": np.random.default_rng(0).normal(0, spread)})
    frame["x"] = norm.ppf(0.9) * (spread if is_sound else spread.mean() + spread / 100)
    report = regression(tmp_path, frame, {}, quantile=0.9)
    coverage = (frame["y"] <= frame["x"]).groupby(frame["g"]).mean()
    assert report.metrics["fairness.coverage_gap.g"].value == pytest.approx(np.ptp(coverage))
    assert (finding(report, "unequal_calibration") is None) == is_sound
    assert finding(report, "unequal_errors") is None or finding(report, "unequal_errors").severity == "note"
