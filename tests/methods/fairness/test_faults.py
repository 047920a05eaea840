"""A fairness figure passes only on groups that were compared, and against the group that was asked for."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm
from statsmodels.stats.proportion import confint_proportions_2indep

from reportgen.errors import ConfigError
from reportgen.methods.fairness.view import headlines
from reportgen.progress import Progress
from reportgen.render.html import report_page
from tests.methods.backtest import portfolios
from tests.methods.direct import alarms, column_model, compute, outcome
from tests.methods.tasks import TASKS, cases, reviewed
from tests.support import finding

BINARY = column_model("p")
PARITY = [{"id": "parity", "metric": "fairness.impact_ratio.g", "min": 0.8}]


def decided(*groups):
    """From each group's name, rows and number approved."""
    parts = [
        pd.DataFrame({"g": [name] * rows, "p": 1.0 * (np.arange(rows) < approved)})
        for name, rows, approved in groups
    ]
    frame = pd.concat(parts, ignore_index=True)
    return frame.assign(a=2 * frame["p"] - 1, y=frame.index % 2)


def fairness(frame, name="g", **options):
    return compute("fairness", BINARY, frame, groups=[name], others=[name], favourable="1", **options)


def review(frame, options=None, **config):
    methods = {"fairness": {"groups": ["g"], "favourable": "1", **(options or {})}}
    return reviewed("binary", frame.drop(columns="p"), methods, policy=PARITY, **config)


def test_codes_are_groups_and_ages_are_amounts():
    frame = decided(*((code, 100, 30 if code == 7 else 60) for code in range(1, 19)))
    assert fairness(frame).metrics["impact_ratio.g"].value == pytest.approx(0.3 / 0.6)
    assert len(fairness(frame.rename(columns={"g": "age"}), "age").tables["groups"]) == 4


def test_a_group_merged_for_want_of_room_leaves_the_rule_open():
    frame = decided(*((f"c{n}", 400, 200) for n in range(60)), ("z", 100, 0))
    assert fairness(frame).metrics["impact_ratio.g"].lower == 0


@pytest.mark.parametrize(
    ("groups", "cause"),
    [
        ([("f", 100, 0), ("m", 100, 0)], "the model gives nobody the favourable decision"),
        ([("f", 200, 90)], "there is only one group, “f”"),
        ([(None, 200, 90)], "it is missing for every row"),
    ],
)
def test_a_ratio_that_cannot_be_measured_gives_the_cause(groups, cause):
    report = review(decided(*groups))
    assert report.verdicts[0].outcome == "not_run" and cause in report.verdicts[0].message
    for check in report.checks:
        if check.code in ("unequal_selection", "unequal_errors"):
            assert check.status == "not_checked" and cause in check.reason


def test_a_stray_spelling_is_named_and_does_not_set_the_ratio():
    frame = decided(("Female", 2000, 950), ("Male", 2000, 1000), ("FEMALE", 1, 0))
    report = review(frame)
    assert report.metrics["fairness.impact_ratio.g"].value == pytest.approx(0.95)
    found = finding(report, "group_spellings")
    assert found.severity == "caution" and "“Female” and “FEMALE” (1 row)" in found.message
    assert "FEMALE" not in review(frame, output={"include_rows": False}).to_json()
    assert (
        fairness(decided(("A+", 50, 9), ("A-", 50, 9), ("1.5", 50, 9), ("15", 50, 9)))
        .tables["spellings"]
        .empty
    )


@pytest.mark.parametrize("undeclared", [None, "Prefer not to say"])
def test_new_yorks_rule_counts_the_unknown_and_leaves_them_out(undeclared):
    frame = decided(("f", 1000, 450), ("m", 1000, 500), (undeclared, 40, 30))
    assert fairness(frame).metrics["impact_ratio.g"].value == pytest.approx(0.45 / 0.75)
    report = review(frame, report={"frameworks": ["nyc_local_law_144"]})
    assert report.metrics["fairness.impact_ratio.g"].value == pytest.approx(0.45 / 0.5)
    assert report.tables["fairness.attributes"]["unknown_rows"].tolist() == [40]


def test_ratios_and_page_one_are_against_the_group_that_was_named():
    frame = decided(("White", 1000, 500), ("Black", 400, 140), ("Other", 32, 24), ("Few", 8, 1))
    report = review(frame, {"compare_with": {"g": "White"}})
    groups = report.tables["fairness.groups"].set_index("group")
    assert groups["impact_ratio"].to_dict() == pytest.approx(
        {"White": 1, "Black": 0.7, "Other": 1.5, "Few": 0.25}
    )
    limits = confint_proportions_2indep(140, 400, 500, 1000, compare="ratio", method="score")
    assert groups.loc["Black", ["impact_ratio_lower", "impact_ratio_upper"]].tolist() == pytest.approx(
        limits, abs=0.005
    )
    (tile,) = headlines(report)
    assert tile.value == "0.700" and "Black against White" in tile.detail
    with pytest.raises(ConfigError, match='Did you mean "White"'):
        review(frame, {"compare_with": {"g": "Whte"}})


def test_nothing_rests_on_a_cut_off_that_nobody_chose():
    frame = decided(("f", 1000, 10), ("m", 1000, 60)).assign(y=lambda rows: 1 * (rows.index % 25 == 0))
    report = review(frame)
    assert finding(report, "unequal_selection").severity == "note" and not list(headlines(report))


@pytest.mark.parametrize("task", TASKS)
def test_inputs_that_reveal_an_attribute_only_together_are_named(task):
    rng = np.random.default_rng(0)
    frame = cases(task, 0, 1500).assign(g=rng.choice(["f", "m"], 1500), c=rng.normal(size=1500))
    frame["d"] = frame["c"] + 0.3 * (frame["g"] == "f") + rng.normal(0, 0.1, 1500)
    report = reviewed(task, frame, {"fairness": {"groups": ["g"]}})
    assert report.metrics["fairness.proxy_strength.g"].value < 0.25
    assert set(finding(report, "proxy_features").subjects) == {"c", "d"}
    assert report.metrics["fairness.proxy_auc.g"].value < norm.cdf(3 / np.sqrt(2))


def test_many_small_streets_that_each_hold_one_group_are_a_proxy():
    street = np.random.default_rng(0).integers(0, 300, 1200)
    frame = pd.DataFrame({"street": street.astype(str), "g": street * 7919 % 11 < 5, "p": 0.5})
    result = fairness(frame)
    assert result.metrics["proxy_strength.g"].upper == 1
    assert "proxy_features" in alarms("fairness", BINARY, result)


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(
    refused=st.integers(5, 200),
    approved=st.lists(st.integers(1, 60), min_size=1, max_size=4),
    name=st.sampled_from([str, int, lambda code: code + 0.5]),
    exclude_unknown=st.booleans(),
)
def test_no_fairness_rule_passes_where_the_groups_share_no_decision(refused, approved, name, exclude_unknown):
    groups = [(name(0), refused, 0), *((name(at + 1), rows, rows) for at, rows in enumerate(approved))]
    result = fairness(decided(*groups), exclude_unknown=exclude_unknown)
    ratio = result.metrics["impact_ratio.g"]
    assert ratio.value is None or ratio.lower < 0.8
    for gap in ("selection_gap.g", "true_positive_gap.g", "equalized_odds_gap.g"):
        assert result.metrics[gap].value is None or result.metrics[gap].upper > 0.2
    for code in ("unequal_selection", "unequal_errors"):
        assert outcome("fairness", BINARY, result, code)[0] != "not_found"


@pytest.mark.parametrize(("right", "carriers"), [(0.8, {"f3", "f11"}), (0.5, set())])
def test_two_of_twenty_inputs_that_tell_only_together_are_found_in_500_rows(right, carriers):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(500, 20))).add_prefix("f").assign(p=0.6, y=np.arange(500) % 2)
    frame["g"] = np.where((frame["f3"] * frame["f11"] > 0) == (rng.random(500) < right), "a", "b")
    assert set(fairness(frame).tables["joint_proxies"]["feature"].dropna()) == carriers


def test_a_small_group_that_the_others_are_compared_with_is_named():
    result = fairness(decided(("a", 100, 50), ("b", 100, 50), ("c", 18, 9)), compare_with={"g": "c"})
    assert (
        "all against c, of only 18 rows"
        in result.tables["counts"].set_index("metric")["counts"]["impact_ratio.g"]
    )


def test_a_named_group_that_is_itself_behind_is_found_and_not_called_chance():
    report = review(decided(("a", 1500, 525), ("b", 700, 490), ("c", 600, 420)), {"compare_with": {"g": "a"}})
    found = finding(report, "unequal_selection")
    assert found.severity == "caution" and "35.0% for “a”" in found.message
    page = report_page(report, Progress(), 1).html
    assert "is 2.00 (“b” against “a”), and its whole confidence interval is above 1." in " ".join(
        page.split()
    )


def test_na_among_other_codes_is_a_group():
    frame = decided(("AS", 500, 350), ("EU", 500, 350), ("NA", 500, 150))
    assert fairness(frame, exclude_unknown=True).metrics["impact_ratio.g"].value == pytest.approx(3 / 7)


def test_equal_groups_are_still_two_groups():
    table = fairness(decided(("a", 100, 50), ("b", 100, 50))).tables["comparisons"]
    assert (table["low_group"] != table["high_group"]).all()


def test_longer_policies_make_a_true_models_errors_no_fault():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=2_000), "region": ["f", "m"] * 1_000, "p": 0.4})
    frame["years"] = np.where(frame["region"] == "f", 0.15, 1)
    frame["y"] = rng.poisson(frame["p"] * frame["years"])
    report = portfolios.audit(frame, methods={"fairness": {"groups": ["region"]}})
    assert finding(report, "unequal_errors").severity == "note"
