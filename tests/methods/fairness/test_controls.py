"""The impact ratio within strata equals statsmodels' and plain sums, and unfit controls give no pass."""

from itertools import permutations, product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm
from statsmodels.stats.contingency_tables import StratifiedTable

from reportgen.errors import ConfigError
from reportgen.methods.fairness.control_view import controls_view
from reportgen.render.html import report_draft
from reportgen.stats.strata import Stratified, pooled_ratio
from tests.support import audit, finding

ADJUSTED = "fairness.adjusted_impact_ratio.sex"
RULE = {"id": "adjusted", "metric": ADJUSTED, "min": 0.8}


def applicants(*cells):
    """From each cell's product, group, rows and number approved."""
    parts = [
        pd.DataFrame({"product": kind, "sex": [sex] * rows, "approved": 1 * (np.arange(rows) < approved)})
        for kind, sex, rows, approved in cells
    ]
    frame = pd.concat(parts, ignore_index=True)
    return frame.assign(y=frame.index % 2)


def run(frame, controls=("product",), *, data=None, rules=(RULE,), output=None, model=None, **options):
    return audit(
        model or (lambda rows: 0.1 + 0.8 * rows["approved"]),
        frame,
        {"fairness": {"groups": ["sex"], "favourable": "1", "controls": list(controls), **options}},
        data={"target": "y", "features": ["approved"], **(data or {})},
        policy=list(rules),
        output=output or {},
    )


def statsmodels_ratio(frame, group, base, controls=("product",)):
    tables = [
        [[(part["approved"][part["sex"] == name] == got).sum() for got in (1, 0)] for name in (group, base)]
        for _, part in frame[frame["sex"].isin([group, base])].groupby(list(controls), dropna=False)
    ]
    return StratifiedTable(np.moveaxis(np.array(tables), 0, -1)).riskratio_pooled


def random_applicants(seed, rows=900, groups="FM"):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"sex": rng.choice(list(groups), rows), "term": rng.uniform(0, 30, rows)})
    leaning = rng.random(rows) < np.where(frame["sex"] == "F", 0.6, 0.35)
    frame["product"] = np.where(leaning, "card", rng.choice(["car", "home", None], rows))
    chance = np.where(leaning, 0.4, 0.8) * np.where(frame["sex"] == "F", 0.75, 1)
    return frame.assign(approved=1 * (rng.random(rows) < chance), y=rng.integers(0, 2, rows))


@pytest.fixture(scope="module")
def awkward():
    """Two sound strata, and one of each kind that has no ratio."""
    frame = applicants(
        *(("car", "F", 100, 40), ("car", "M", 300, 150), ("home", "F", 200, 120), ("home", "M", 100, 80)),
        *(("boat", "M", 50, 20), ("gold", "F", 20, 0), ("gold", "M", 20, 0), ("yacht", "F", 3, 1)),
        *(("yacht", "M", 30, 15), ("van", "F", 10, 4), ("van", "M", 10, 0)),
    )
    return frame, run(frame.assign(term=12), ["product", "term"], bands={"term": [24]})


def test_the_interval_is_that_of_greenland_and_robins(awkward):
    frame, report = awkward
    counts = frame.groupby(["product", "sex"])["approved"].agg(["sum", "size"]).unstack(fill_value=0)
    (a, c), (n, m) = counts["sum"].to_numpy().T, counts["size"].to_numpy().T
    top, bottom = (a * m / (n + m)).sum(), (c * n / (n + m)).sum()
    variance = ((n * m * (a + c) - a * c * (n + m)) / (n + m) ** 2).sum() / top / bottom
    expected = statsmodels_ratio(frame, "F", "M") * np.exp(norm.ppf([0.5, 0.025, 0.975]) * variance**0.5)
    metric = report.metrics[ADJUSTED]
    assert [metric.value, metric.lower, metric.upper] == pytest.approx(expected)
    assert "(F against M)" in report.verdicts[0].message


def test_each_stratum_has_its_ratio_or_says_why_not(awkward):
    strata = awkward[1].tables["fairness.strata"].set_index("stratum")
    short = strata.rename(lambda name: name.removesuffix(" + under 24"))
    assert short["status"][:6].to_dict() == {
        **{"boat": "lacks_group", "car": "compared", "gold": "nobody_selected", "home": "compared"},
        **{"van": "base_not_selected", "yacht": "too_few"},
    }
    assert strata["status"]["car + 24 or more"] == "empty"
    assert short["impact_ratio"].dropna().to_dict() == pytest.approx({"car": 0.8, "home": 0.75})
    assert short.loc["yacht", ["selected", "selection_rate"]].isna().all()
    assert awkward[1].tables["fairness.adjusted"]["base_compared_share"][0] == pytest.approx(460 / 510)


def test_the_page_words_each_awkward_stratum(awkward):
    page = " ".join(str(report_draft(awkward[1]).filled.html).split())
    for words in (
        "No “F”",
        "Nobody selected",
        "No “M” selected",
        "Too few to show",
        "Empty stratum",
        "&lt;5",
    ):
        assert words in page
    assert "a gap can remain within a band" in page and "90% of “M” are in strata" in page


def test_without_rows_a_handful_is_neither_counted_nor_named():
    cells = [("car", "F", 100, 40), ("car", "M", 100, 50), ("van", "F", 3, 1), ("van", "M", 20, 9)]
    report = run(applicants(*cells, ("secret", "F", 2, 1)), output={"include_rows": False})
    assert "secret" not in report.to_json()
    assert report.tables["fairness.strata"]["count"].isna().tolist() == [False, True]


@pytest.mark.parametrize("named", [None, "F"])
def test_crossed_banded_and_blank_controls_with_three_groups_equal_statsmodels(named):
    frame = random_applicants(0, groups="FMX")
    report = run(
        frame, ["product", "term"], bands={"term": [12]}, compare_with={"sex": named} if named else {}
    )
    pairs = [pair for pair in permutations("FMX", 2) if named in (None, pair[1])]
    frame["long"] = frame["term"] >= 12
    expected = min(statsmodels_ratio(frame, *pair, ("product", "long")) for pair in pairs)
    assert report.metrics[ADJUSTED].value == pytest.approx(expected)


def test_weights_equal_repeated_rows_and_copies_within_a_cluster_add_nothing():
    frame = random_applicants(1, 400).assign(times=np.resize([1, 2, 4], 400), person=np.arange(400))
    weighted = run(frame, data={"weight": "times"}).metrics[ADJUSTED]
    repeated = frame.loc[frame.index.repeat(frame["times"])].reset_index(drop=True)
    assert weighted.value == pytest.approx(statsmodels_ratio(repeated, "F", "M"))
    clustered = run(repeated, data={"cluster": "person"}).metrics[ADJUSTED]
    assert (clustered.lower, clustered.upper) == pytest.approx((weighted.lower, weighted.upper), abs=0.01)


def test_adjusting_that_reverses_the_order_fails_the_rule_and_leaves_the_plain_finding():
    cells = [
        ("card", "F", 900, 270),
        ("card", "M", 100, 10),
        ("home", "F", 400, 380),
        ("home", "M", 1200, 780),
    ]
    report = run(frame := applicants(*cells))
    assert report.metrics[ADJUSTED].value == pytest.approx(statsmodels_ratio(frame, "M", "F"))
    assert report.verdicts[0].outcome == "fail" and "(M against F)" in report.verdicts[0].message
    assert "“M” against “F”" in finding(report, "hidden_disparity").message
    assert controls_view(report).attributes[0].reverses


def test_a_gap_that_the_controls_explain_keeps_its_finding():
    frame = applicants(
        *(
            ("card", "F", 1500, 450),
            ("card", "M", 500, 150),
            ("home", "F", 500, 400),
            ("home", "M", 1500, 1200),
        )
    )
    report = run(frame)
    assert report.verdicts[0].outcome == "pass" and finding(report, "hidden_disparity") is None
    assert finding(report, "unequal_selection") == finding(run(frame, (), rules=()), "unequal_selection")
    assert [row["control"] for row in controls_view(report).attributes[0].proxies] == ["product"]


@pytest.mark.parametrize(("approved", "mark"), [(60, "under_four_fifths"), (190, "reversed"), (135, None)])
def test_a_stratum_that_the_pooled_ratio_hides_is_marked(approved, mark):
    cells = [("car", "F", 2000, 1300), ("car", "M", 2000, 1400), ("van", "M", 200, 140)]
    report = run(applicants(*cells, ("van", "F", 200, approved)))
    assert report.tables["fairness.strata"]["mark"].dropna().tolist() == ([mark] if mark else [])
    assert (finding(report, "hidden_disparity") is not None) == bool(mark)


@pytest.mark.parametrize("control", ["sex", "y", "case", "email"])
def test_a_control_with_another_role_is_refused(control):
    frame = random_applicants(2, 100).assign(case=np.arange(100), email=[f"p{at}@x.org" for at in range(100)])
    with pytest.raises(ConfigError, match="cannot be a control"):
        run(frame, [control], data={"id": "case"})


@pytest.mark.parametrize(
    ("controls", "cause"),
    [
        (["club"], "seldom share a stratum"),
        (["shop", "desk"], "seldom share a stratum"),
        (["left", "right"], "fix the decision"),
        (["copy"], "restates the model’s score"),
        (["grade"], "fix the model’s score"),
        (["repaid"], "restates the target"),
        (["religion"], "protected attribute"),
    ],
)
def test_an_unfit_control_gives_no_pass(controls, cause):
    rng, rows = np.random.default_rng(3), 800
    frame = pd.DataFrame({name: rng.integers(0, 2, rows) for name in ("y", "left", "religion")})
    frame = frame.assign(sex=rng.choice(["F", "M"], rows), approved=rng.random(rows), repaid=frame["y"])
    frame["club"] = (frame["sex"] == "F") ^ (rng.random(rows) < 0.03)
    frame["right"], frame["copy"] = frame["left"] ^ (frame["approved"] > 0.5), 300 - 90 * frame["approved"]
    frame["grade"] = pd.cut(frame["approved"], 5, labels=list("ABCDE")).astype(str)
    frame["shop"], frame["desk"] = (rng.choice([f"s{at}" for at in range(80)], rows) for _ in range(2))
    verdict = run(frame, controls, rules=[RULE | {"min": 0.1, "judge_by": "point"}]).verdicts[0]
    assert verdict.outcome == "not_run" and cause in verdict.message


def test_a_group_that_shares_no_stratum_leaves_the_rule_open():
    cells = [("car", "F", 900, 600), ("car", "M", 900, 600), ("van", "X", 300, 30)]
    verdict = run(applicants(*cells)).verdicts[0]
    assert verdict.outcome == "inconclusive" and "no stratum has both" in verdict.message


@pytest.mark.parametrize(("blanks", "outcome"), [(6, "pass"), (400, "inconclusive")])
def test_blank_attributes_are_tried_where_they_would_matter_most(blanks, outcome):
    cells = [(kind, sex, 600, 400) for kind in ("car", "van") for sex in "FM"]
    assert run(applicants(*cells, ("car", None, blanks, blanks * 2 // 3))).verdicts[0].outcome == outcome


def coverage(strata, rows, design, trials):
    """How often the interval holds the true ratio, which is 0.7 in every stratum."""
    rng, covered = np.random.default_rng(0), 0
    for _ in range(trials):
        stratum = rng.integers(0, strata, rows)
        chance = rng.uniform(0.2, 0.9, strata)[stratum]
        first = rng.random(rows) < 1 - chance
        hits, weight, cluster = rng.random(rows) < chance * np.where(first, 0.7, 1), np.ones(rows), None
        taken = np.arange(rows)
        if design == "weights":
            weight = rng.lognormal(0, 0.8, rows)
        elif design == "oversampled":
            taken, weight = np.flatnonzero(~hits | (rng.random(rows) < 1 / 4)), np.where(hits, 4.0, 1.0)
        elif design == "clusters":
            cluster, taken = taken, taken.repeat(rng.integers(1, 8, rows))
        parts = [
            Stratified.of(
                stratum[own], strata, hits[own], weight[own], None if cluster is None else cluster[own]
            )
            for own in (taken[first[taken]], taken[~first[taken]])
        ]
        lower, upper = pooled_ratio(*parts).limits()
        covered += lower <= 0.7 <= upper
    return covered / trials


@pytest.mark.parametrize(
    ("strata", "design"), [*product([4, 200], ["plain", "weights", "clusters"]), (4, "oversampled")]
)
def test_the_interval_covers_the_truth(strata, design):
    assert 0.91 <= coverage(strata, 600, design, 250) <= 0.99


def test_a_small_group_with_the_lowest_ratio_does_not_hide_a_large_one_that_surely_differs():
    sizes = [("M", 1000, 500), ("F", 1000, 350), ("X", 16, 5)]
    report = run(applicants(*((kind, *size) for kind in ("car", "van") for size in sizes)))
    view = controls_view(report).attributes[0]
    assert (view.row["group"], view.firmest["group"], view.tabled["group"]) == ("X", "F", "F")


@pytest.mark.parametrize("follows", ["decision", "sex"])
def test_a_control_that_nearly_copies_the_decision_or_the_group_gives_no_pass(follows):
    rng = np.random.default_rng(0)
    frame = applicants(("car", "F", 2000, 600), ("car", "M", 2000, 1300))
    is_noise = rng.random(4000) < (0.035 if follows == "decision" else 0.08)
    frame["product"] = np.where(
        (frame["sex"] == "F" if follows == "sex" else frame["approved"]) ^ is_noise, *"ab"
    )
    if follows == "sex":
        frame["approved"] = 1 * (rng.random(4000) < np.where(frame["product"] == "a", 0.4, 0.8))
    report = run(frame)
    ratio = statsmodels_ratio(frame, "F", "M")
    assert report.metrics[ADJUSTED].value == pytest.approx(min(ratio, 1 / ratio)) and ratio > 0.85
    assert report.verdicts[0].outcome == "inconclusive"


def test_a_withheld_stratum_cannot_be_worked_out_from_the_total():
    cells = [("car", "F", 200, 90), ("van", "F", 100, 50), ("boat", "F", 2, 0)]
    frame = applicants(*cells, *((kind, "M", 200, 120) for kind in ("car", "van", "boat")))
    strata = run(frame, output={"include_rows": False}).tables["fairness.strata"].set_index("stratum")
    assert strata["selected"].dropna().to_dict() == {"car": 90}
    assert strata.loc["van", ["selection_rate", "impact_ratio"]].isna().all()


def test_a_reversal_is_worded_with_the_same_two_groups_on_both_sides():
    frame = applicants(
        ("hard", "F", 800, 240), ("hard", "M", 200, 40), ("easy", "F", 200, 180), ("easy", "M", 800, 560)
    )
    page = " ".join(report_draft(run(frame)).filled.html.split())
    assert f"“M” against “F”. Without them, the ratio of these two groups is {600 / 420:.2f}" in page
