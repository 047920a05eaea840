"""Fairness and Shapley values take the favourable outcome from the config, and never guess it."""

import pytest

from reportgen.errors import ConfigError
from reportgen.methods.fairness.view import headlines
from tests.methods.fairness.applicants import applicants, run
from tests.support import finding

UNEQUAL = applicants(("F", 1000, 550), ("M", 1000, 925))
AGAINST_MEN = {"fairness": {"groups": ["sex"], "compare_with": {"sex": "M"}}}


def test_the_stated_outcome_decides_the_ratio(tmp_path):
    report = run(tmp_path, UNEQUAL, AGAINST_MEN)
    assert report.metrics["fairness.impact_ratio.sex"].value == pytest.approx(550 / 925)
    assert report.verdicts[0].outcome == "fail"


@pytest.mark.parametrize("group", [{}, {"predicted": "0"}])
def test_reasons_for_refusals_wait_for_the_favourable_outcome(tmp_path, group):
    methods = {"shapley": {"explain": "adverse", "reference_group": group}}
    with pytest.raises(ConfigError, match=r"set model\.favourable"):
        run(tmp_path, UNEQUAL, methods, favourable=None, policy=[])
    reasons = run(tmp_path, UNEQUAL, methods, policy=[]).tables["shapley.reasons"]
    assert reasons["row"].tolist() == UNEQUAL.index[UNEQUAL["debt"] == 1].tolist()


def test_a_ratio_cannot_pass_on_an_assumed_outcome(tmp_path):
    report = run(tmp_path, UNEQUAL, AGAINST_MEN, favourable=None)
    (verdict,) = report.verdicts
    assert verdict.outcome == "not_run" and "model.favourable" in verdict.message
    (tile,) = headlines(report)
    assert "if “1” is favourable" in tile.detail


def test_a_disparity_under_an_assumed_outcome_is_not_called_serious(tmp_path):
    frame = applicants(("F", 2000, 1900), ("M", 2000, 1700))
    found = finding(
        run(tmp_path, frame, {"fairness": {"groups": ["sex"]}}, favourable=None), "unequal_selection"
    )
    assert found.severity == "caution" and "model.favourable is not set" in found.message
