"""Fairness and Shapley values take the favourable outcome from the config, and never guess it."""

import pytest

from reportgen.errors import ConfigError
from tests.methods.fairness.applicants import applicants, run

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
