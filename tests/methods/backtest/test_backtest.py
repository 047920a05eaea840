"""The back-test's numbers, against other libraries and naive loops."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from model_diagnostics.calibration import compute_bias
from model_diagnostics.scoring import PoissonDeviance, SquaredError, decompose
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics as sk

from reportgen.errors import ConfigError
from reportgen.methods.backtest.view import build
from reportgen.methods.performance.headlines import headlines
from reportgen.progress import Progress
from reportgen.render.html import report_page
from reportgen.review.comparison.metrics import compare_metrics
from tests.methods.backtest.portfolios import GRADES, alarms, audit, loans, policies, saved, status
from tests.support import finding

LOANS, DEVELOPMENT, POLICIES = loans(), loans(seed=1), policies()
LEVELS = {"levels": {"rating": GRADES, "region": ["south", "north", "east"]}}


@pytest.fixture(scope="module")
def credit(tmp_path_factory):
    data = LEVELS | {"reference": saved(DEVELOPMENT, tmp_path_factory.mktemp("credit"))}
    frame = LOANS.assign(sex=np.where(LOANS.index % 3, "f", "m"))
    methods = {"fairness": {"groups": ["sex"], "favourable": "0"}}
    return audit(frame, {"grade": "rating"}, challenger=True, data=data, methods=methods)


@pytest.fixture(scope="module")
def claims():
    return audit(POLICIES, challenger=True, methods={"performance": {"tweedie_power": 1.3}})


def value(report, name):
    return report.metrics[name].value


def test_true_models_raise_nothing(credit, claims):
    assert alarms(credit) == alarms(claims) == set()
    assert finding(credit, "no_threshold").severity == "note"
    assert status(credit, "class_missed") == "not_checked"


def test_bands_keep_their_order_and_equal_model_diagnostics(credit):
    table = credit.tables["backtest.features"]
    regions = table[table["feature"] == "region"].set_index("band")
    assert regions.index.tolist() == ["south", "north", "east"]
    for prefix, column in (("", "p"), ("challenger_", "old")):
        theirs = compute_bias(LOANS["y"], LOANS[column], feature=LOANS["region"].tolist())
        bias = (regions[f"{prefix}expected"] - regions["actual"]) / regions["count"]
        assert bias.to_dict() == pytest.approx(dict(zip(theirs["feature"], theirs["bias_mean"], strict=True)))
    assert table.loc[table["feature"] == "x", "expected"].is_monotonic_increasing
    assert table.loc[table["role"] == "group", "count"].tolist() == [2_000, 1_000]
    assert value(credit, "backtest.highest_ratio.region") == regions["ratio"].max()
    assert value(credit, "performance.actual_over_expected") == pytest.approx(
        LOANS["y"].sum() / LOANS["p"].sum()
    )


def test_slope_and_intercept_equal_statsmodels(credit, claims):
    cases = [
        (credit, LOANS["y"], logit(LOANS["p"]), 0, sm.families.Binomial()),
        (claims, POLICIES["y"], np.log(POLICIES["p"]), np.log(POLICIES["years"]), sm.families.Poisson()),
    ]
    for report, y, term, offset, family in cases:
        line = sm.GLM(y, sm.add_constant(term), family, offset=offset + 0 * term).fit(cov_type="HC0")
        level = sm.GLM(y, np.ones(len(y)), family, offset=offset + term).fit()
        slope = report.metrics["backtest.calibration_slope"]
        assert slope.value == pytest.approx(line.params.iloc[1], abs=1e-6)
        assert [slope.lower, slope.upper] == pytest.approx(line.conf_int().iloc[1].tolist(), abs=0.005)
        assert value(report, "backtest.calibration_intercept") == pytest.approx(
            level.params.iloc[0], abs=1e-6
        )


def test_the_decomposition_equals_model_diagnostics(credit, claims):
    rows = POLICIES.sort_values("p")
    of_rates = decompose(
        rows["y"] / rows["years"], rows["p"], rows["years"], scoring_function=PoissonDeviance()
    )
    of_events = decompose(LOANS["y"], LOANS["p"], scoring_function=SquaredError())
    for name in ("miscalibration", "discrimination", "uncertainty"):
        assert value(credit, f"backtest.{name}") == pytest.approx(of_events[name][0])
        # Theirs is a mean over the exposure, and ours over the rows.
        assert value(claims, f"backtest.{name}") == pytest.approx(
            of_rates[name][0] * rows["years"].mean(), 1e-5
        )


def test_deviances_equal_scikit_learns(claims):
    y, years = POLICIES["y"], POLICIES["years"]
    own, rival, flat = (rate * years for rate in (POLICIES["p"], POLICIES["old"], y.sum() / years.sum()))
    expected = {
        "poisson_deviance": sk.mean_poisson_deviance(y, own),
        "tweedie_deviance": sk.mean_tweedie_deviance(
            y / years, POLICIES["p"], sample_weight=years, power=1.3
        ),
        "baseline.poisson_deviance": sk.mean_poisson_deviance(y, flat),
        "over_challenger.poisson_deviance": sk.mean_poisson_deviance(y, rival)
        - sk.mean_poisson_deviance(y, own),
        "challenger.actual_over_expected": y.sum() / rival.sum(),
        "rmse": sk.root_mean_squared_error(y, own),
        "baseline.lorenz_gini": 0,
    }
    assert {name: value(claims, f"performance.{name}") for name in expected} == pytest.approx(
        expected, abs=1e-9
    )
    amounts = POLICIES.assign(y=own * np.random.default_rng(0).gamma(2, 0.5, len(own)))
    assert value(audit(amounts), "performance.gamma_deviance") == pytest.approx(
        sk.mean_gamma_deviance(amounts["y"] / years, POLICIES["p"], sample_weight=years)
    )


def test_lift_and_the_lorenz_curve_equal_a_naive_sort(claims):
    rows = POLICIES.sort_values("p")
    across, up = (np.r_[0, rows[name].cumsum()] / rows[name].sum() for name in ("years", "y"))
    assert value(claims, "performance.lorenz_gini") == pytest.approx(1 - 2 * sk.auc(across, up), abs=1e-6)
    curve = claims.tables["backtest.lorenz"].query("model == 'model'")
    assert curve["outcome_share"].tolist() == pytest.approx(np.interp(curve["exposure_share"], across, up))
    for name, ordered in (("lift", rows), ("double_lift", rows.iloc[np.argsort(rows["old"] / rows["p"])])):
        table = claims.tables[f"backtest.{name}"]
        assert table["exposure"].tolist() == pytest.approx([rows["years"].sum() / 10] * 10, abs=1)
        parts = np.split(ordered["y"].to_numpy(), table["count"].cumsum()[:-1])
        assert table["actual"].tolist() == [part.sum() for part in parts]


def test_grades_equal_scipys_jeffreys_test(credit):
    table = credit.tables["backtest.grades"]
    assert table["grade"].tolist() == GRADES
    for row in table.itertuples():
        part = LOANS[LOANS["rating"] == row.grade]
        events = part["y"].sum()
        assert (row.count, row.actual, row.expected) == pytest.approx((len(part), events, part["p"].sum()))
        assert row.p_value == pytest.approx(
            stats.beta.cdf(part["p"].mean(), events + 0.5, len(part) - events + 0.5)
        )
        exact = stats.binomtest(events, len(part), part["p"].mean(), alternative="greater").pvalue
        assert row.adjusted_p_value == pytest.approx(min(4 * exact, 1))
    now, before = (frame["rating"].value_counts(normalize=True) for frame in (LOANS, DEVELOPMENT))
    assert value(credit, "backtest.grade_concentration") == pytest.approx((now**2).sum())
    assert value(credit, "backtest.grade_psi") == pytest.approx(((now - before) * np.log(now / before)).sum())


def test_a_master_scale_tests_a_score_that_points_down():
    frame = LOANS.assign(p=(600 - 50 * LOANS["x"]).round())
    scale = {"C": 0.05, "B": 0.09, "A": 0.0001}
    report = audit(frame, {"grade": [560, 680], "master_scale": scale}, model={"positive_when": "low"})
    table = report.tables["backtest.grades"].set_index("grade")
    assert table.loc["C", "expected"] == pytest.approx(0.05 * (frame["p"] <= 560).sum())
    assert table["light"].tolist()[:2] == ["red", "green"]
    assert "C" in finding(report, "grade_underestimated").subjects


def test_grades_that_start_with_the_riskiest_are_not_out_of_order():
    report = audit(LOANS, {"grade": "rating"}, data={"levels": {"rating": GRADES[::-1]}})
    assert report.tables["backtest.grades"]["grade"].tolist() == GRADES[::-1]
    assert value(report, "backtest.grade_reversals") == 0


def test_an_unknown_grade_names_its_cell():
    frame = LOANS.assign(rating=LOANS["rating"].mask(LOANS.index == 11, "CCC"))
    with pytest.raises(ConfigError, match='row 12, column "rating": The grade “CCC” is not in data'):
        audit(frame, {"grade": "rating"}, data=LEVELS)


def test_periods_and_the_reference_equal_scikit_learn(credit):
    table = credit.tables["backtest.periods"]
    quarters = LOANS.groupby(LOANS["day"].dt.to_period("Q"))
    assert table["period"].tolist() == [str(name) for name, _ in quarters]
    assert table["ratio"].tolist() == pytest.approx((quarters["y"].sum() / quarters["p"].sum()).tolist())
    assert table["discrimination"].tolist() == pytest.approx(
        [sk.roc_auc_score(q["y"], q["p"]) for _, q in quarters]
    )
    now, before = (sk.roc_auc_score(frame["y"], frame["p"]) for frame in (LOANS, DEVELOPMENT))
    assert value(credit, "performance.reference.roc_auc") == pytest.approx(before)
    fall, own = (credit.metrics[f"performance.{name}roc_auc"] for name in ("over_reference.", ""))
    assert fall.value == pytest.approx(now - before)
    assert (fall.upper - fall.lower) / (own.upper - own.lower) == pytest.approx(np.sqrt(2), rel=0.1)


def test_swap_sets_equal_a_naive_count(credit):
    own, rival = (set(LOANS.nsmallest(2_400, name).index) for name in ("p", "old"))
    table = credit.tables["backtest.swaps"].set_index("accepted_by")
    for name, members in (("both", own & rival), ("model", own - rival), ("challenger", rival - own)):
        assert table.loc[name, ["rows", "bad"]].tolist() == [len(members), LOANS["y"][list(members)].sum()]
    gain = LOANS["y"][list(own)].mean() - LOANS["y"][list(rival)].mean()
    assert value(credit, "backtest.swap_gain") == pytest.approx(gain)


def test_a_night_before_the_labels_has_volumes_and_passes_nothing_on_outcomes():
    rules = [
        {"id": "decay", "no_finding": "performance_decay"},
        {"id": "red", "metric": "backtest.red_grades", "max": 0},
    ]
    report = audit(LOANS, {"grade": "rating"}, challenger=True, data={"outcome_window": "100y"}, policy=rules)
    periods = report.tables["backtest.periods"]
    assert (periods["rows"].sum(), periods["count"].sum()) == (3_000, 0)
    assert report.tables["backtest.grades"]["grade"].tolist() == GRADES
    assert {verdict.outcome for verdict in report.verdicts} <= {"not_run", "inconclusive"}


def test_a_rare_event_five_times_as_common_as_predicted_is_serious_and_worse_than_before():
    rare = loans(6_000, base=-4.2)
    wrong = audit(rare.assign(p=rare["p"] / 5), methods={"diagnosis": {}})
    assert finding(wrong, "biased_predictions").severity == "serious"
    assert finding(wrong, "miscalibrated").cause == "biased_predictions"
    changes = compare_metrics(audit(rare), wrong).tables["metrics"].set_index("metric")["change"]
    assert changes["performance.actual_over_expected"] == "worse"


def test_a_level_that_drifts_is_decay_and_so_is_a_fall_from_a_stated_figure():
    frame = loans(8_000)
    late = frame["day"] >= "2023-07-01"
    decayed = audit(frame.assign(p=expit(logit(frame["p"]) - 0.8 * late)))
    assert "A/E ratio rose from" in finding(decayed, "performance_decay").message
    undated = LOANS.drop(columns="day")
    assert status(audit(undated), "performance_decay") == "not_checked"
    assert status(audit(undated, {"development": {"roc_auc": 0.75}}), "performance_decay") == "not_found"
    assert (
        "from 0.850"
        in finding(audit(undated, {"development": {"roc_auc": 0.85}}), "performance_decay").message
    )


def test_too_few_events_prove_nothing():
    report = audit(loans(60, base=-3.5), {"grade": "rating"})
    for code in ("biased_predictions", "miscalibrated", "performance_decay", "grade_underestimated"):
        assert status(report, code) == "inconclusive", code


def test_no_band_grade_or_period_of_a_few_rows_is_kept_without_rows():
    lone = LOANS.index == 0
    frame = LOANS.assign(
        region=LOANS["region"].mask(lone, "secret"),
        rating=LOANS["rating"].mask(lone, "secret"),
        day=LOANS["day"].mask(lone, pd.Timestamp("2019-05-05")),
    )
    stored = audit(frame, {"grade": "rating"}, output={"include_rows": False}).results["backtest"].to_dict()
    assert "secret" not in str(stored)
    assert "2019Q" not in str(stored)


def test_a_target_that_can_be_negative_has_a_slope_and_no_ratio():
    frame = LOANS.drop(columns="day").assign(p=LOANS["x"] / 2, y=LOANS["x"] + LOANS["old"])
    report = audit(frame, model={"task": "regression"})
    assert value(report, "backtest.calibration_slope") == pytest.approx(
        stats.linregress(frame["p"], frame["y"])[0]
    )
    assert "performance.actual_over_expected" not in report.metrics
    assert "no actual-to-expected ratio" in report_page(report, Progress(), 1).html


def test_a_weak_model_of_a_noisy_target_decays_though_its_errors_hardly_grow():
    frame, rng = LOANS.assign(p=0.3 * LOANS["x"]), np.random.default_rng(0)
    noise, late = rng.standard_t(5, 3_000), frame["day"] >= "2023-01-01"
    for kept, decays in ((1, False), (~late, True)):
        report = audit(frame.assign(y=kept * frame["p"] + 0.8 * noise), model={"task": "regression"})
        assert bool(finding(report, "performance_decay")) == decays


def test_lights_count_a_cluster_once_and_pass_no_rule_on_too_few_events():
    once = LOANS[:800].rename_axis("customer").reset_index()
    alone = audit(once, {"grade": "rating"}).tables["backtest.grades"]
    copied = audit(once.loc[np.arange(3_200) % 800], {"grade": "rating"}, data={"cluster": "customer"})
    assert copied.tables["backtest.grades"]["p_value"].tolist() == pytest.approx(alone["p_value"], abs=0.01)
    rule = {"id": "red", "metric": "backtest.red_grades", "max": 0}
    few = audit(LOANS[:40], {"grade": "rating"}, model={"favourable": "0"}, policy=[rule])
    assert few.verdicts[0].outcome == "inconclusive"


def test_a_cut_that_nobody_chose_makes_no_segment_weak():
    points = LOANS.assign(p=(600 + 50 * LOANS["x"]).round())
    report = audit(points, {"grade": [550, 650]}, methods={"segments": {}})
    assert status(report, "weak_segment") == "not_checked"
    assert "need a master_scale" in report.results["backtest"].notes[0]


def scaled(frame, factor):
    """An audit of points in ten grades, whose master scale is the true rate over `factor`."""
    cuts = np.quantile(frame["x"], np.arange(1, 10) / 10)
    rates = frame["p"].groupby(np.searchsorted(cuts, frame["x"], side="right")).mean() / factor
    options = {
        "grade": list(map(float, 600 + 50 * cuts)),
        "master_scale": rates.rename("G{}".format).to_dict(),
    }
    return audit(frame.assign(p=600 + 50 * frame["x"]), options, model={"favourable": "0"})


def test_a_master_scale_too_low_throughout_is_found_though_no_grade_fails_alone():
    frame = loans(rows=3_000, seed=3)
    report = scaled(frame, 1.3)
    expected = frame["y"].sum() / (frame["p"].sum() / 1.3)
    assert value(report, "backtest.master_scale_ratio") == pytest.approx(expected)
    found = finding(report, "grade_underestimated")
    assert not found.subjects
    assert f"{expected:.2f} times what the master scale predicts" in found.message
    assert "On the master scale" in report_page(report, Progress(), 1).html
    assert status(scaled(frame, 1), "grade_underestimated") == "not_found"


@pytest.mark.parametrize(
    ("period", "note"),
    [
        ("month", "skip 3 months with no rows. The longest gap is between 2022-02 and 2022-05."),
        ("week", "The longest gap is between 2022-02-28 and 2022-04-25."),
        ("quarter", None),
    ],
)
def test_periods_without_rows_are_named(period, note):
    kept = ~LOANS["day"].dt.strftime("%Y-%m").isin(["2022-03", "2022-04", "2023-08"])
    notes = " ".join(audit(LOANS[kept], {"period": period}).results["backtest"].notes)
    assert note in notes if note else "skip" not in notes


def test_swap_sets_accept_the_class_that_any_method_calls_favourable():
    report = audit(LOANS, challenger=True, methods={"shapley": {"favourable": "1"}})
    assert report.results["backtest"].options["bad_class"] == "0"


def test_the_chart_leaves_room_for_skipped_periods_but_not_for_a_stray_date():
    def drawn(frame):
        volume = build(audit(frame, {"period": "quarter"})).periods.chart.panels[0].series[0]
        return volume.values.set_axis(volume.keys)

    gap = drawn(LOANS[LOANS["day"].dt.to_period("Q") != "2022Q3"])
    assert (len(gap), gap.index[gap.isna()].tolist()) == (8, ["2022Q3"])
    assert len(drawn(LOANS.assign(day=LOANS["day"].mask(LOANS.index < 3, pd.Timestamp("1995-01-01"))))) == 9


def decayed(seed=0):
    """Defaults are twice the predictions in the second year, and in the north."""
    frame = loans(rows=12_000, seed=seed, base=-3.6)
    times = np.where(frame["day"] >= "2023-01-01", 2, 1) * np.where(frame["region"] == "north", 2, 1)
    return frame.assign(y=1 * (np.random.default_rng(seed).random(len(frame)) < times * frame["p"]))


def test_the_same_is_found_whichever_class_is_positive():
    frame, favourable = decayed(), lambda name: {"fairness": {"favourable": name}}
    plain = audit(frame, {"grade": "rating"}, data=LEVELS, methods=favourable("0"))
    mirrored = frame.assign(p=1 - frame["p"], y=1 - frame["y"])
    mirror = audit(mirrored, {"grade": "rating"}, data=LEVELS, methods=favourable("1"))
    assert {"performance_decay", "grade_underestimated"} <= alarms(plain) == alarms(mirror)
    assert "for “0” rose from" in finding(mirror, "performance_decay").message
    pd.testing.assert_frame_equal(plain.tables["backtest.grades"], mirror.tables["backtest.grades"])
    assert mirror.tables["backtest.grades"]["actual"].sum() == frame["y"].sum()
    for report in (plain, mirror):
        assert "north" in report.tables["backtest.features"].query("stands_out")["band"].tolist()
    (tile,) = (of for of in headlines(mirror) if of.label == "Actual-to-expected ratio")
    assert tile.value == f"{frame['y'].sum() / frame['p'].sum():.2f}"
    page = " ".join(report_page(mirror, Progress(), 1).html.split())
    assert f"The actual-to-expected ratio is for “1”; for “0” it is {tile.value}" in page


def test_a_score_is_tested_over_time_by_its_master_scale():
    frame = decayed()
    scale = frame["p"].groupby(frame["rating"]).mean()
    report = audit(
        frame.assign(p=600 + 50 * frame["x"]), {"grade": "rating", "master_scale": scale.to_dict()}
    )
    quarters = frame.assign(stated=frame["rating"].map(scale)).groupby(frame["day"].dt.to_period("Q"))
    expected = quarters["y"].sum() / quarters["stated"].sum()
    assert report.tables["backtest.periods"]["ratio"].tolist() == pytest.approx(expected.tolist())
    assert "A/E ratio rose from" in finding(report, "performance_decay").message


@pytest.mark.parametrize("positive_when", ["high", "low"])
def test_a_master_scale_that_runs_against_the_score_is_refused(positive_when):
    scale = dict(zip("ABC", [0.01, 0.05, 0.2][:: 1 if positive_when == "low" else -1], strict=True))
    options = {"grade": [560, 680], "master_scale": scale}
    with pytest.raises(ConfigError, match="from the lowest score up"):
        audit(LOANS.assign(p=600 + 50 * LOANS["x"]), options, model={"positive_when": positive_when})


def test_grades_keep_their_power_where_only_the_good_loans_were_sampled():
    frame = loans(rows=30_000, base=-3.6)
    frame = frame.assign(p=frame["p"] / 1.5, w=np.where(frame["y"], 1, 10))
    frame = frame[(frame["y"] == 1) | (frame.index % 10 == 0)].reset_index(drop=True)
    report = audit(frame, {"grade": "rating"}, data=LEVELS | {"weight": "w"})
    for row in report.tables["backtest.grades"].itertuples():
        part = frame[frame["rating"] == row.grade]
        bad, good = part["y"].sum(), (1 - part["y"]).sum()
        # The usual test of log-odds in a case-control study.
        gap = np.log(bad / (10 * good)) - logit(np.average(part["p"], weights=part["w"]))
        assert stats.norm.isf(row.p_value) == pytest.approx(gap / np.sqrt(1 / bad + 1 / good), rel=0.1)
    draws = np.random.default_rng(0).poisson(size=(2_000, len(frame))) * frame["w"].to_numpy()
    limits = np.quantile(draws @ frame["y"] / (draws @ frame["p"]), [0.025, 0.975])
    level = report.metrics["performance.actual_over_expected"]
    assert [level.lower, level.upper] == pytest.approx(limits, rel=0.02)


@pytest.mark.parametrize(("early", "late", "is_decay"), [(0.5, 1.6, True), (0.5, 1, False), (2, 1.4, False)])
def test_a_level_decays_when_it_moves_away_from_1_or_swings_past_it(early, late, is_decay):
    frame = loans(rows=12_000)
    frame["p"] /= np.where(frame["day"] < "2023-09-15", early, late) * 2
    frame["y"] *= frame.index % 2
    found = finding(audit(frame), "performance_decay")
    assert (found is not None and "A/E ratio" in found.message) == is_decay
