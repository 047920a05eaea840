"""Bins, points and the characteristic analysis, against plain sums."""

import re
from html import unescape

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, PoissonRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from statsmodels.stats.proportion import proportion_confint

from reportgen.methods.coefficients.scorecard.view import build
from reportgen.render.html import report_draft
from tests.methods.coefficients.scorecards import (
    BASE,
    FACTOR,
    OFFSET,
    POINTS,
    audited,
    bins_of,
    loans,
    scorecard,
    scores,
)
from tests.support import finding

approx = pytest.approx


def own_bins(report, feature):
    """Without any bin for unseen categories or blanks, which these loans do not have."""
    table = report.tables["coefficients.bins"]
    return table[table["feature"] == feature].head(len(POINTS[feature]))


def summary(report):
    return report.tables["coefficients.scorecard"].iloc[0]


def on_paper(report):
    draft = report_draft(report)
    assert not draft.failures
    html = re.sub(r"<!--screen-->.*?<!--/screen-->", "", draft.filled.html, flags=re.DOTALL)
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", html)).split())


def evidence(bins, y, weight):
    """Each bin's weight of evidence, and the information value of the bins that have one."""
    good, bad = (np.bincount(bins, weight * (y == k)) / weight[y == k].sum() for k in (0, 1))
    woe = np.array([np.log(g / b) if g and b else np.nan for g, b in zip(good, bad, strict=True)])
    return woe, np.nansum((good - bad) * woe)


@pytest.fixture(scope="module")
def weighted(tmp_path_factory):
    today, then = loans(1, mean_age=38), loans(2)
    for frame in (today, then):
        frame["w"] = np.random.default_rng(3).integers(1, 4, len(frame))
    today.loc[::7, "y"] = np.nan
    config = {"data": {"weight": "w"}, "model": {"favourable": "0", "threshold": 0.2}}
    return audited(scorecard(), today, then, tmp_path_factory.mktemp("card"), **config), today, then


@pytest.mark.parametrize("feature", POINTS)
def test_the_bins_equal_plain_sums(weighted, feature):
    report, today, then = weighted
    table = own_bins(report, feature)
    for prefix, frame in (("", today), ("reference_", then)):
        bins, y, w = bins_of(frame)[feature], frame["y"].to_numpy(), frame["w"].to_numpy()
        woe, information = evidence(bins, y, w)
        assert table[f"{prefix}count"].tolist() == np.bincount(bins).tolist()
        assert table[f"{prefix}events"].tolist() == np.bincount(bins[y == 1]).tolist()
        assert table[f"{prefix}share"].tolist() == approx(np.bincount(bins, w) / w.sum())
        rates = np.bincount(bins, w * (y == 1)) / np.bincount(bins, w * ~np.isnan(y))
        assert table[f"{prefix}event_rate"].tolist() == approx(rates)
        assert table[f"{prefix}woe"].tolist() == approx(woe)
        metric = report.metrics[f"coefficients.{prefix.replace('_', '.')}information_value.{feature}"]
        assert metric.lower < metric.value == approx(information) and metric.value < metric.upper


def test_whole_points_stay_whole_and_add_up_to_the_score(weighted):
    report = weighted[0]
    assert {name: own_bins(report, name)["points"].tolist() for name in POINTS} == POINTS
    facts = summary(report)
    assert (facts["base"], facts["points"], facts["other_side"]) == (BASE, "default", 0)
    assert facts["cut_off"] == approx(OFFSET - FACTOR * logit(0.2))


def test_the_parts_add_up_to_the_change_in_the_mean_score(weighted):
    report, today, then = weighted
    parts = report.tables["coefficients.characteristics"].set_index("feature")
    now, before = (np.average(scores(frame), weights=frame["w"]) for frame in (today, then))
    assert [parts["change"].sum(), summary(report)["change"]] == approx([now - before] * 2)
    now, before = (
        np.average(np.take(POINTS["age"], bins_of(frame)["age"]), weights=frame["w"])
        for frame in (today, then)
    )
    assert parts.loc["age", "change"] == approx(now - before)
    assert [name for name, _ in build(report).movers] == ["age", "home"]


def test_the_worked_example_and_the_written_formula_give_the_models_probability(weighted):
    report = weighted[0]
    values = report.tables["coefficients.example"].set_index("feature")["value"]
    case = pd.DataFrame([values]).astype({"age": float, "arrears": int})
    page, score = on_paper(report), scores(case)[0]
    offset, factor = map(float, re.search(r"1 / \(1 \+ exp\(\(score − (\S+)\) / (\S+?)\)\)", page).groups())
    assert f"Base points {BASE} Score {score}" in page and "this report’s scaling" in page
    expected = scorecard().predict_proba(case)[0, 1]
    assert 1 / (1 + np.exp((score - offset) / factor)) == approx(expected, rel=1e-4)
    assert summary(report)["example_prediction"] == approx(expected)


@pytest.mark.parametrize(("positive", "favourable"), [("0", "0"), ("1", "1")])
def test_an_event_is_the_positive_class_and_points_follow_the_favourable_one(positive, favourable):
    frame, methods = loans(1), {"coefficients": {"points": {"score": 500, "odds": 2, "pdo": 40}}}
    model = {"positive_class": positive, "favourable": favourable}
    report = audited(scorecard(), frame, methods=methods, model=model)
    bins = bins_of(frame)
    woe, _ = evidence(bins["age"], 1 * (frame["y"] == int(positive)).to_numpy(), np.ones(len(frame)))
    assert own_bins(report, "age")["woe"].tolist() == approx(woe)
    total = summary(report)["base"] + sum(
        own_bins(report, name)["points"].to_numpy()[bins[name]] for name in bins
    )
    odds = np.exp(logit(scorecard().predict_proba(frame)[:, int(favourable)]))
    assert total == approx(500 + 40 * np.log2(odds / 2))


def test_a_bin_with_no_events_has_no_weight_of_evidence():
    frame = loans(1)
    frame.loc[frame["age"] >= 60, "y"] = 0
    report = audited(scorecard(), frame)
    woe, information = evidence(bins_of(frame)["age"], frame["y"].to_numpy(), np.ones(len(frame)))
    assert own_bins(report, "age")["woe"].astype(float).tolist() == approx(woe, nan_ok=True)
    assert report.metrics["coefficients.information_value.age"].value == approx(information)
    assert build(report).without_woe == {"There are no events": "age “60 or more”"}


def test_intervals_are_wilsons_and_copies_within_a_cluster_add_nothing():
    frame = loans(1, 1000).assign(person=np.arange(1000))
    plain = audited(scorecard(), frame)
    copied = audited(scorecard(), pd.concat([frame] * 4, ignore_index=True), data={"cluster": "person"})
    table = own_bins(plain, "age")
    limits = proportion_confint(table["events"].astype(int), table["count"].astype(int), method="wilson")
    for report in (plain, copied):
        assert own_bins(report, "age")["event_rate_upper"].tolist() == approx(limits[1].tolist(), rel=0.02)
    first, second = (report.metrics["coefficients.information_value.age"] for report in (plain, copied))
    assert (second.lower, second.upper) == approx((first.lower, first.upper), rel=0.02)


def test_without_outcomes_there_are_still_shares_and_points():
    report = audited(scorecard(), loans(1).drop(columns="y"), data={"target": None})
    table = own_bins(report, "age")
    assert table["share"].sum() == approx(1) and table[["events", "woe"]].isna().all(axis=None)
    assert "A worked example" in on_paper(report) and not finding(report, "reversed_bins")


def test_a_plain_linear_model_has_standard_bands_and_stays_off_the_paper(tmp_path):
    then, today = loans(2), loans(1, mean_age=38)
    columns = make_column_transformer((OneHotEncoder(), ["home"]), remainder="passthrough")
    model = make_pipeline(columns, LogisticRegression()).fit(then.drop(columns="y"), then["y"])
    report = audited(model, today, then, tmp_path)
    parts = report.tables["coefficients.characteristics"].set_index("feature")
    now, before = (model.decision_function(frame).mean() for frame in (today, then))
    assert parts["change"].sum() == approx(now - before)
    assert parts["own_bins"].to_dict() == {"home": True, "age": False, "arrears": False}
    _, information = evidence(today["arrears"], today["y"].to_numpy(), np.ones(len(today)))
    assert report.metrics["coefficients.information_value.arrears"].value == approx(information)
    assert not re.search("Characteristic analysis|own bins", on_paper(report))


def test_a_rating_table_gives_rates_by_exposure_and_relativities():
    rng = np.random.default_rng(0)
    frame = loans(1)[["home"]].assign(years=rng.uniform(0.1, 1, 3000))
    frame["y"] = rng.poisson(frame["years"] * np.where(frame["home"] == "own", 0.2, 0.4))
    model = make_pipeline(OneHotEncoder(drop="first"), PoissonRegressor(alpha=0))
    model.fit(frame[["home"]], frame["y"] / frame["years"], poissonregressor__sample_weight=frame["years"])
    table, sums = (
        own_bins(audited(model, frame, data={"exposure": "years"}), "home"),
        frame.groupby("home").sum(),
    )
    rates = sums["y"] / sums["years"]
    assert table["mean_outcome"].tolist() == approx(rates.tolist())
    assert table["share"].tolist() == approx((sums["years"] / frame["years"].sum()).tolist())
    assert table["relativity"].tolist() == approx((rates / rates["own"]).tolist(), rel=0.01)


def test_a_category_of_three_people_is_not_named_without_include_rows():
    frame = loans(1)
    frame = frame.drop(frame.index[frame["home"] == "with parents"][3:])
    report = audited(scorecard(), frame, output={"include_rows": False})
    assert "with parents" not in report.to_json()
    assert own_bins(report, "home").iloc[2][["count", "events", "share", "event_rate"]].isna().all()


def test_one_reversed_pair_is_found_and_marked():
    policy = [{"id": "order", "no_finding": "reversed_bins"}]
    report = audited(scorecard(age=[12, 0, 25, 31]), loans(1, 20_000), policy=policy)
    assert report.verdicts[0].outcome == "fail" and on_paper(report).count("Reversed") == 2
    (pair,) = report.tables["coefficients.reversals"].to_dict("records")
    assert (pair["feature"], pair["lower"]) == ("age", "under 30")
    assert pair["observed_lower"] < -12 / FACTOR < pair["observed_upper"]
    assert "gives 0 points where age is" in finding(report, "reversed_bins").message


def test_a_reversal_that_the_diagnosis_finds_is_one_problem():
    methods = {"diagnosis": {}, "coefficients": {}}
    report = audited(scorecard(arrears=[0, 12, 12]), loans(1), methods=methods)
    assert finding(report, "reversed_bins").cause == "wrong_sign"


def test_rates_that_another_characteristic_explains_are_not_marked():
    """Owners are older, so they default less although owning truly costs points."""
    points, frame = POINTS | {"age": [0, 30, 60, 90], "home": [0, 6, 6]}, loans(1, 20_000)
    frame["y"] = 1 * (
        np.random.default_rng(5).random(len(frame)) < expit((OFFSET - scores(frame, points)) / FACTOR)
    )
    report = audited(scorecard(**points), frame)
    owners, tenants = (own_bins(report, "home").iloc[position] for position in (0, 1))
    assert owners["event_rate_upper"] < tenants["event_rate_lower"]
    assert summary(report)["tested_pairs"] and not finding(report, "reversed_bins")


@pytest.mark.parametrize(("shift", "adds_up"), [(0, True), (10, False)])
def test_the_page_says_whether_the_points_add_up_to_the_recorded_score(shift, adds_up):
    today = loans(1)
    today["points"] = scores(today) + shift
    report = audited(scorecard(), today, model={"column": "points", "positive_when": "low"})
    assert ("These points add up to the score that is recorded" in on_paper(report)) == adds_up
    assert ("do not add up to the values that are recorded" in on_paper(report)) != adds_up


def test_only_a_clear_fall_in_information_value_is_named(weighted, tmp_path):
    assert "information value has fallen" not in on_paper(weighted[0])
    today, then = loans(1), loans(2)
    today["y"] = np.random.default_rng(0).permutation(today["y"])
    assert "information value has fallen" in on_paper(audited(scorecard(), today, then, tmp_path))


def test_the_cut_offs_are_given_in_points_too():
    model, methods = {"favourable": "0", "threshold": 0.2}, {"coefficients": {}, "decisions": {}}
    page = on_paper(audited(scorecard(), loans(1), methods=methods, model=model))
    assert f"0.2 (in use) {OFFSET + FACTOR * np.log(4):.1f}" in page
