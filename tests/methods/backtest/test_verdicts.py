"""No rule on the back-test passes on a guess or on lost evidence, and a handful of rows settles nothing."""

from datetime import date

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import d2_pinball_score

import reportgen
from benchmarks.backtest_coverage import PORTFOLIOS
from reportgen.errors import ConfigError
from reportgen.progress import Progress
from reportgen.render.html import report_page
from tests.methods.backtest.portfolios import alarms, loans, policies, status
from tests.support import finding

TODAY = date(2024, 1, 10)
LOANS = loans(4_000, base=-2)
SCALE = LOANS.groupby("rating")["p"].mean().to_dict()
GRADED = {"grade": "rating", "master_scale": SCALE}
NO_RED = {"metric": "backtest.red_grades", "max": 0}
LATEST = {"metric": "backtest.latest_period_ratio", "max": 1.6}
LAST_QUARTER = LOANS["day"] >= "2023-10-01"


@pytest.fixture
def run(tmp_path_factory):
    def audited(frame, backtest=None, *rules, model=None, data=None, methods=None, **output):
        roles = {"target": "y", "features": ["x", "region"]}
        roles |= {role: name for role, name in (("timestamp", "day"), ("exposure", "years")) if name in frame}
        config = {
            "model": {"column": "p"} | ({"favourable": "0"} if model is None else model),
            "data": roles | (data or {}),
            "methods": {"backtest": backtest or {}} | (methods or {}),
            "policy": [{"id": f"rule-{at}", **rule} for at, rule in enumerate(rules)],
            "compute": {"jobs": 1},
            "output": {"formats": []} | output,
        }
        report = reportgen.run(config, data=frame, out=tmp_path_factory.mktemp("run"), as_of=TODAY)
        assert not report.crashed
        return report

    return audited


def outcomes(report):
    return [verdict.outcome for verdict in report.verdicts]


def page(report):
    return " ".join(report_page(report, Progress(), 1).html.split())


def riskier(rows, times):
    """The loans, with `times` the predicted defaults among these rows."""
    chance = LOANS["p"] * np.where(rows, times, 1)
    return LOANS.assign(y=1 * (np.random.default_rng(1).random(len(LOANS)) < chance))


@pytest.mark.parametrize(("bad", "good"), [("Bad", "Good"), ("0", "1")])
def test_a_grade_of_many_defaults_never_passes_because_the_good_class_sorts_last(run, bad, good):
    frame = riskier(LOANS["rating"] == "AA", 4)
    defaults = frame.loc[frame["rating"] == "AA", "y"].sum()
    frame = frame.assign(y=np.where(frame["y"], bad, good), p=1 - frame["p"])
    model = {"classes": [bad, good]}
    unstated = run(frame, {"grade": "rating"}, NO_RED, {"no_finding": "grade_underestimated"}, model=model)
    assert outcomes(unstated) == ["not_run", "not_run"]
    assert "model.favourable" in unstated.verdicts[0].message
    stated = run(frame, {"grade": "rating"}, NO_RED, model=model | {"favourable": good})
    assert outcomes(stated) == ["fail"]
    grade = stated.tables["backtest.grades"].set_index("grade").loc["AA"]
    assert (grade["light"], grade["actual"]) == ("red", defaults)


def test_only_grades_and_swap_sets_depend_on_the_favourable_outcome(run):
    report = run(LOANS, {}, LATEST, model={})
    assert (outcomes(report), alarms(report)) == (["pass"], set())


@pytest.mark.parametrize("grade", ["rating", [565, 600, 635]])
def test_a_master_scale_is_tried_under_both_readings_without_a_refusal(run, grade):
    scale = dict(sorted(SCALE.items(), key=lambda item: item[1]))
    points, options = LOANS.assign(p=600 + 50 * LOANS["x"]), {"grade": grade, "master_scale": scale}
    (verdict,) = run(points, options, NO_RED, model={}).verdicts
    assert verdict.outcome == "not_run"
    assert "it passes" in verdict.message
    assert "it fails" in verdict.message


def test_a_master_scale_of_the_other_class_asks_for_the_key_and_blames_no_grade(run):
    repaid = LOANS.assign(y=1 - LOANS["y"], p=1 - LOANS["p"])
    with pytest.raises(ConfigError, match=rf"(?s){repaid['y'].mean():.1%} of the rows.*model\.favourable"):
        run(repaid, GRADED, model={})
    assert outcomes(run(repaid, GRADED, NO_RED, model={"favourable": "1"})) == ["pass"]


def test_blank_grades_on_defaulted_loans_are_a_finding_and_no_pass(run):
    frame, rules = riskier(True, 1.4), (NO_RED, {"metric": "backtest.master_scale_ratio", "max": 1.2})
    assert outcomes(run(frame, GRADED, *rules)) == ["fail", "fail"]
    blank = (frame["y"] == 1) & (frame.groupby(["rating", "y"]).cumcount() % 2 == 0)
    frame["rating"] = frame["rating"].mask(blank)
    report = run(frame, GRADED, *rules)
    assert outcomes(report) == ["inconclusive", "inconclusive"]
    assert f"{blank.sum()} of 4,000 rows have no grade" in report.verdicts[0].message
    unruled = run(frame, GRADED)
    assert finding(unruled, "grades_missing").severity == "serious"
    assert f"hold {blank.sum() / frame['y'].sum():.0%} of all" in finding(unruled, "grades_missing").message
    assert status(unruled, "grade_underestimated") == "inconclusive"
    assert f"That ratio leaves out the {blank.sum()} rows with no grade." in page(unruled)
    repaid = frame.assign(y=1 - frame["y"], p=1 - frame["p"])
    assert finding(run(repaid, {"grade": "rating"}, model={}), "grades_missing").severity == "serious"


def test_a_few_blank_grades_that_can_change_nothing_leave_a_pass(run):
    frame = LOANS.assign(rating=LOANS["rating"].mask(LOANS.index < 8))
    report = run(frame, GRADED, NO_RED, {"no_finding": "grades_missing"})
    assert (outcomes(report), alarms(report)) == (["pass", "pass"], set())


@pytest.mark.parametrize("grade", ["AA", "BB"])
def test_a_failing_grade_that_is_blanked_whole_does_not_pass(run, grade):
    frame = riskier(LOANS["rating"] == grade, 2.5)
    frame["rating"] = frame["rating"].mask(frame["rating"] == grade)
    report = run(frame, GRADED, NO_RED, data={"features": ["x", "rating"]})
    assert outcomes(report) == ["inconclusive"]
    assert "grades_missing" in alarms(report)


def test_a_column_of_nothing_but_blank_grades_passes_no_rule(run):
    for options in (GRADED, {"grade": "rating"}):
        report = run(LOANS.assign(rating=None), options, NO_RED)
        assert outcomes(report) != ["pass"]
        assert "grades_missing" in alarms(report)


@pytest.mark.parametrize(("date", "rows"), [("9999-12-31", 1), (str(TODAY), 1), (str(TODAY), 40)])
def test_a_latest_period_of_a_few_rows_does_not_hide_the_failure_before_it(run, date, rows):
    frame = riskier(LAST_QUARTER, 2.5)
    quarter = frame[LAST_QUARTER]
    stray = frame.index.isin(frame.index[~LAST_QUARTER][:rows])
    report = run(frame.assign(day=frame["day"].dt.strftime("%Y-%m-%d").mask(stray, date)), {}, LATEST)
    assert (outcomes(report), report.exit_status) == (["fail"], 1)
    ratio = report.metrics["backtest.latest_period_ratio"].value
    assert ratio == pytest.approx(quarter["y"].sum() / quarter["p"].sum())
    said = "1 row with no usable date" if date > "3000" else "taken to be 2023Q4"
    assert said in " ".join(report.results["backtest"].notes)


def test_a_short_latest_period_stands_where_the_one_before_it_is_sound(run):
    late = LOANS.index < 40
    frame = LOANS.assign(day=LOANS["day"].mask(late, pd.Timestamp(TODAY)))
    assert outcomes(run(frame, {}, LATEST)) == ["inconclusive"]
    assert outcomes(run(frame.assign(y=frame["y"].mask(late, 1)), {}, LATEST)) == ["fail"]


def test_undated_defaults_could_lie_in_the_latest_period(run):
    frame, highest = riskier(LAST_QUARTER, 2.5), {"metric": "backtest.highest_period_ratio", "max": 1.6}
    lost = LAST_QUARTER & (frame["y"] == 1) & (frame.index % 3 > 0)
    unaffected = {"metric": "backtest.calibration_slope", "min": 0.5}
    report = run(frame.assign(day=frame["day"].mask(lost)), {}, LATEST, highest, unaffected)
    assert outcomes(report) == ["inconclusive", "inconclusive", "pass"]
    assert f"{lost.sum()} of 4,000 rows have no usable date" in report.verdicts[0].message
    few = LOANS.assign(day=LOANS["day"].mask(LOANS.index < 5))
    assert outcomes(run(few, {}, LATEST, highest)) == ["pass", "pass"]


@pytest.mark.parametrize("defaulted", [0, 1])
def test_one_row_with_a_band_period_and_grade_to_itself_sets_nothing(run, defaulted):
    lone = {"x": np.nan, "region": "north", "p": 0.016, "y": defaulted, "rating": "AAA"}
    frame = pd.concat([LOANS, pd.DataFrame([lone | {"day": pd.Timestamp("2021-06-01")}])], ignore_index=True)
    before, after = (run(rows, {"grade": "rating"}) for rows in (LOANS, frame))
    names = ("highest_ratio.x", "lowest_ratio.x", "highest_period_ratio", "lowest_period_ratio", "red_grades")
    for name in names:
        assert after.metrics[f"backtest.{name}"] == before.metrics[f"backtest.{name}"], name
    assert after.results["backtest"].options["psi_against"] == "2022Q1"
    assert after.tables["backtest.features"].query("too_small")["band"].tolist() == ["(missing)"]


def test_small_bands_still_count_where_they_are_surely_off_alone_or_together(run):
    rule, safe = {"metric": "backtest.highest_ratio.region", "max": 1.5}, LOANS.index[LOANS["p"] < 0.05]
    island = LOANS.index.isin(safe[:10])
    frame = LOANS.assign(region=LOANS["region"].mask(island, "island"), y=LOANS["y"].mask(island, 1))
    assert outcomes(run(LOANS, {}, rule)) == ["pass"]
    assert outcomes(run(frame, {}, rule)) == ["fail"]
    frame.loc[safe[:60], ["region", "y"]] = [(f"islet {at // 3}", at % 2) for at in range(60)]
    assert outcomes(run(frame, {}, rule)) == ["inconclusive"]


@pytest.mark.parametrize(
    ("positive_when", "ranges"),
    [
        ("low", ["550 or less", "over 550 up to 600", "over 600 up to 650", "over 650"]),
        ("high", ["under 550", "550 to under 600", "600 to under 650", "650 or more"]),
    ],
)
def test_the_threshold_and_the_cut_offs_are_closed_on_the_same_side(run, positive_when, ranges):
    step = -1 if positive_when == "low" else 1
    frame = LOANS.assign(p=600 + step * 10 * (5 * LOANS["x"]).round())
    scale = dict(zip("ABCD", [0.03, 0.08, 0.2, 0.4][::step], strict=True))
    model = {"favourable": "0", "positive_when": positive_when, "threshold": 600}
    options = {"grade": [550, 600, 650], "master_scale": scale}
    report = run(frame, options, model=model, methods={"performance": {}})
    grades, refused = report.tables["backtest.grades"], step * frame["p"] >= step * 600
    assert grades["rows"][::step].iloc[2:].sum() == refused.sum()
    assert report.metrics["performance.precision"].value == pytest.approx(frame["y"][refused].mean())
    assert grades["scores"].tolist() == ranges
    assert all(f">{text}<" in page(report) for text in ranges)


def test_an_excess_that_blank_outcomes_could_explain_is_inconclusive(run):
    censored = (LOANS["y"] == 0) & (LOANS.index % 10 < np.where(LAST_QUARTER, 9, 4))
    frame = LOANS.assign(y=LOANS["y"].mask(censored))
    report, complete_cases = run(frame, GRADED), run(frame[~censored], GRADED)
    for code in ("grade_underestimated", "performance_decay"):
        assert (status(complete_cases, code), status(report, code)) == ("found", "inconclusive"), code
    assert finding(report, "blank_targets").severity != "note"


def test_no_band_stands_out_where_blank_outcomes_could_explain_the_level(run):
    censored = (LOANS["y"] == 0) & (LOANS.index % 10 < np.where(LOANS["region"] == "north", 8, 3))
    assert run(LOANS[~censored]).tables["backtest.features"]["stands_out"].any()
    report = run(LOANS.assign(y=LOANS["y"].mask(censored)))
    assert not report.tables["backtest.features"]["stands_out"].any()
    assert "no band is singled out" in page(report)


@pytest.mark.parametrize(("quantile", "side", "miss"), [(0.9, "above", "under"), (0.1, "below", "over")])
def test_a_quantile_is_back_tested_by_its_breaches(run, quantile, side, miss):
    noise = np.random.default_rng(2).normal(size=len(LOANS))
    frame = LOANS.assign(p=10 + LOANS["x"] + stats.norm.ppf(quantile), y=10 + LOANS["x"] + noise)
    sound = run(frame, model={"quantile": quantile})
    assert alarms(sound) == set()
    assert not sound.tables["backtest.features"]["stands_out"].any()
    last, quarter = sound.tables["backtest.periods"].iloc[-1], frame[LAST_QUARTER]
    assert last["actual"] == ((quarter["y"] > quarter["p"]) == (quantile > 0.5)).sum()
    assert last["discrimination"] == pytest.approx(
        d2_pinball_score(quarter["y"], quarter["p"], alpha=quantile)
    )
    frame["y"] += 2 * noise * (LAST_QUARTER | (frame["region"] == "north"))
    wider = run(frame, model={"quantile": quantile})
    assert "performance_decay" in alarms(wider)
    assert f"<b>{miss}predicted</b> for “north”" in page(wider)
    assert f"outcomes {side} the prediction, against" in page(wider)


def test_a_negative_claim_is_named_where_it_prevents_a_ratio(run):
    frame = policies(500)
    frame.loc[6, "y"] = -1
    (verdict,) = run(frame, {}, {"metric": "backtest.highest_ratio.x", "max": 2}, model={}).verdicts
    assert verdict.outcome == "not_run"
    assert 'row 7, column "y" is negative' in verdict.message


def test_a_true_model_of_clustered_counts_is_not_said_to_beat_the_baseline_by_chance(run):
    """On these rows the deviance alone cannot show the lead. Neither can it for predictions too extreme."""
    frame = PORTFOLIOS["Counts, 500 customers × 12"].draw(np.random.default_rng(9))
    stretched = frame["p"] ** 1.6 * frame["p"].mean() / (frame["p"] ** 1.6).mean()
    for predicted, expected in ((frame["p"], "not_found"), (stretched, "found")):
        roles = {"features": ["x"], "cluster": "customer"}
        report = run(frame.assign(p=predicted), model={}, data=roles, methods={"performance": {}})
        lead = report.metrics["performance.over_baseline.poisson_deviance"]
        assert lead.lower < 0 < lead.value
        assert status(report, "no_better_than_baseline") == expected
