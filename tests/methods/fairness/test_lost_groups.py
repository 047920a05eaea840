"""Blanking a group's rows, or cutting it down, never turns a disparity into a clean pass."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

from reportgen.methods.fairness import compute
from tests.methods.fairness.applicants import PARITY, applicants, default_risk, run
from tests.support import finding

BY_SEX = {"fairness": {"groups": ["sex"]}}


def fairness(**options):
    return {"fairness": BY_SEX["fairness"] | options}


@pytest.mark.parametrize("exclude_unknown", [False, True])
@pytest.mark.parametrize("blank", [None, "Unknown"])
def test_blanking_refused_women_and_accepted_men_hides_nothing(tmp_path, blank, exclude_unknown):
    # Of 1,000 each, 450 women and 750 men were accepted. All three groups now have a rate of 0.6.
    frame = applicants(("F", 750, 450), ("M", 625, 375), (blank, 625, 375))
    report = run(tmp_path, frame, fairness(exclude_unknown=exclude_unknown))
    assert report.metrics["fairness.impact_ratio.sex"].value == pytest.approx(1)
    assert report.verdicts[0].outcome == "inconclusive"
    assert "625 of 2,000 rows have no value for sex" in report.verdicts[0].message


def test_the_model_still_gets_the_blanks_of_an_attribute_that_is_an_input(tmp_path):
    # The last 500 are refused only for their blank. With their sex filled in, they would be accepted.
    frame = applicants(("F", 1500, 1350), ("M", 1500, 1350), (None, 500, 500))

    def model(rows):
        return np.where(rows["sex"].isna(), 0.9, default_risk(rows))

    report = run(tmp_path, frame, fairness(exclude_unknown=True), features=["debt", "sex"], model=model)
    assert report.verdicts[0].outcome == "inconclusive"


@pytest.mark.parametrize("exclude_unknown", [False, True])
@pytest.mark.parametrize("blanks", [3, 10, 40])
def test_a_few_blanks_and_a_wide_margin_pass(tmp_path, blanks, exclude_unknown):
    frame = applicants(("F", 2000, 1180), ("M", 2000, 1200), (None, blanks, round(0.6 * blanks)))
    report = run(tmp_path, frame, fairness(exclude_unknown=exclude_unknown))
    assert report.verdicts[0].outcome == "pass"
    assert not finding(report, "groups_left_out")


@pytest.mark.parametrize("compare_with", [{}, {"sex": "X"}])
def test_the_worst_of_all_ways_to_fill_the_blanks_is_tried(tmp_path, compare_with):
    known = {"F": (300, 170), "M": (200, 120), "X": (60, 36)}
    frame = applicants(*((name, *counts) for name, counts in known.items()), (None, 20, 8))

    def ratio(accepted_in, refused_in):
        rates = {
            name: (accepted + 8 * (name == accepted_in))
            / (rows + 8 * (name == accepted_in) + 12 * (name == refused_in))
            for name, (rows, accepted) in known.items()
        }
        base = compare_with.get("sex") or max(rates, key=rates.get)
        return min(rate for name, rate in rates.items() if name != base) / rates[base]

    worst = min(ratio(*groups) for groups in product(known, repeat=2))
    policy = [PARITY | {"id": f"at-{at}", "min": worst + at * 1e-6, "judge_by": "point"} for at in (-1, 1)]
    report = run(tmp_path, frame, fairness(exclude_unknown=True, compare_with=compare_with), policy=policy)
    assert [verdict.outcome for verdict in report.verdicts] == ["pass", "inconclusive"]


def test_blanks_in_both_attributes_hide_nothing_in_their_intersection(tmp_path):
    cells = [("F", "a", 300), ("F", "b", 3000), ("M", "a", 3000), ("M", "b", 3000)]
    parts = [applicants((sex, rows, 0.6 * rows)).assign(race=race) for sex, race, rows in cells]
    frame = pd.concat([*parts, applicants((None, 120, 0))], ignore_index=True)
    policy = [PARITY | {"id": name, "metric": f"fairness.impact_ratio.{name}"} for name in ("sex", "race")]
    policy.append(PARITY | {"metric": "fairness.impact_ratio.sex+race"})
    report = run(tmp_path, frame, fairness(groups=["sex", "race"], exclude_unknown=True), policy=policy)
    assert [verdict.outcome for verdict in report.verdicts] == ["pass", "pass", "inconclusive"]


def test_blanking_the_group_of_the_models_errors_hides_no_gap_in_accuracy(tmp_path):
    frame = applicants(("F", 1000, 500), ("M", 1000, 500), (None, 200, 100))
    frame["default"] = np.where(frame["sex"].isna(), 1 - frame["debt"], frame["debt"]).astype(int)
    policy = [{"id": "accuracy", "metric": "fairness.accuracy_gap.sex", "max": 0.12}]
    report = run(tmp_path, frame, fairness(exclude_unknown=True), policy=policy)
    assert report.verdicts[0].outcome == "inconclusive"


def test_a_group_that_is_blank_throughout_cannot_be_judged(tmp_path):
    report = run(tmp_path, applicants(("M", 1000, 600), (None, 1500, 900)), BY_SEX)
    assert report.verdicts[0].outcome == "inconclusive"


def test_blank_outcomes_limit_the_gaps_in_errors_and_not_the_impact_ratio(tmp_path):
    frame = applicants(("F", 2000, 1200), ("M", 2000, 1200))
    frame["default"] = frame["debt"].mask(frame.index % 4 == 0)
    policy = [PARITY, {"id": "odds", "metric": "fairness.equalized_odds_gap.sex", "max": 0.1}]
    frame.loc[frame["sex"] == "M", "default"] = frame["debt"]
    report = run(tmp_path, frame, BY_SEX, policy=policy)
    assert [verdict.outcome for verdict in report.verdicts] == ["pass", "inconclusive"]


@pytest.mark.parametrize(
    ("rows", "options", "config"),
    [
        (3, {}, {}),
        (3, {}, {"output": {"include_rows": False}}),
        (20, {"exclude_small": True}, {}),
        (20, {}, {"policy": [PARITY | {"judge_by": "point"}]}),
    ],
)
def test_a_group_cut_down_until_it_cannot_be_compared_is_a_caution(tmp_path, rows, options, config):
    frame = applicants(("F", 2000, 1200), ("M", 2000, 1200), ("X", rows, 0))
    found = finding(run(tmp_path, frame, fairness(**options), **config), "groups_left_out")
    assert (found.severity, found.about) == ("caution", "model") and f"{rows} rows" in found.message


def test_a_group_that_only_the_reference_data_has_is_a_caution(tmp_path):
    frame = applicants(("F", 500, 300), ("M", 500, 300), ("X", 100, 10))
    frame.to_csv(tmp_path / "reference.csv", index=False)
    config = {"data": {"reference": str(tmp_path / "reference.csv")}}
    assert not finding(run(tmp_path, frame, BY_SEX, **config), "groups_left_out")
    assert "“X”" in finding(run(tmp_path, frame[:1000], BY_SEX, **config), "groups_left_out").message


def test_proxies_are_searched_for_once_however_often_fairness_is_run(tmp_path, monkeypatch):
    searches, search = [], compute.find_proxies
    monkeypatch.setattr(compute, "find_proxies", lambda *given: searches.append(1) or search(*given))
    frame = applicants(("F", 500, 300), ("M", 500, 300), (None, 10, 6))
    run(tmp_path, frame, BY_SEX, favourable=None)
    assert len(searches) == 1
