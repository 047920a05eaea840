"""optbinning's `Scorecard`, against its own tables and scores."""

import pickle

import numpy as np
import pandas as pd
import pytest
from optbinning import BinningProcess, Scorecard
from optbinning.scorecard import ScorecardMonitoring
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline

from reportgen.methods.coefficients.scorecard.view import build
from tests.methods.coefficients.scorecards import audited, loans, with_swapped_points
from tests.support import finding

pytestmark = pytest.mark.filterwarnings("ignore:::optbinning.*")
approx = pytest.approx
INPUTS = ["age", "noise", "arrears", "home"]
PDO = {
    "scaling_method": "pdo_odds",
    "scaling_method_params": {"pdo": 20, "odds": 50, "scorecard_points": 600},
}
MIN_MAX = {"scaling_method": "min_max", "scaling_method_params": {"min": 300, "max": 850}}


def applications(seed, task="binary"):
    """With special codes, blanks, rare categories and a variable that is not selected."""
    frame = loans(seed, 2000, task).assign(noise=0.0)
    frame.loc[::19, "age"], frame.loc[::23, "age"], frame.loc[::29, "age"] = -9, -8, np.nan
    frame.loc[::31, "home"], frame.loc[::97, "home"], frame.loc[::89, "home"] = np.nan, "boat", "van"
    return frame


def process(codes, **settings):
    """The splits are given, which spares the solver most of its work."""
    fitting = {"age": {"user_splits": [30, 45.5, 60]}, "home": {"cat_cutoff": 0.02}}
    return BinningProcess(
        INPUTS,
        special_codes=codes,
        binning_fit_params=fitting,
        selection_criteria={"quality_score": {"strategy": "highest", "top": 3}},
        **settings,
    )


def fitted(task="binary", codes=(-9, -8), fit=None, transform=None, **settings):
    binning = process(codes if isinstance(codes, dict) else list(codes), binning_transform_params=transform)
    estimator = LogisticRegression() if task == "binary" else LinearRegression()
    rows = applications(2, task)
    return Scorecard(binning, estimator, **settings).fit(rows[INPUTS], rows["y"], **fit or {})


def by_hand(report, frame):
    """Each row's points, looked up by the bins' names as a reader would."""

    def holds(band, value):
        if pd.isna(value):
            return band == "(missing)"
        if ":" in band or isinstance(value, str):
            return (value if isinstance(value, str) else f"{value:g}") in band.split(": ")[-1].split(", ")
        low, _, high = band.removesuffix(" or more").partition("under ")
        return band[0] != "(" and float(low.removesuffix(" to ") or "-inf") <= value < float(high or "inf")

    total = report.tables["coefficients.scorecard"]["base"][0]
    for feature, bins in report.tables["coefficients.bins"].groupby("feature"):
        points = dict(zip(bins["band"], bins["points"], strict=True))
        looked_up = {
            value: points[next((band for band in reversed(points) if holds(band, value)), "(other levels)")]
            for value in frame[feature].unique()
        }
        total = total + frame[feature].map(looked_up).to_numpy(float)
    return total


@pytest.fixture(scope="module")
def card():
    return fitted(**PDO)


def test_the_model_is_described_and_needs_only_its_selected_variables(card):
    report = audited(pickle.loads(pickle.dumps(card)), applications(1).drop(columns="noise"))
    assert report.features == ["age", "arrears", "home"]
    assert (report.model["task"], report.model["link"]) == ("binary", "logit")
    assert report.model["libraries"]["optbinning"]["running"]
    terms = report.tables["coefficients.terms"].dropna(subset="feature")
    assert terms["estimate"].tolist() == approx(card.estimator_.coef_[0])


def test_the_bins_equal_the_librarys_table(card):
    report = audited(card, applications(2))
    ours, theirs = report.tables["coefficients.bins"], card.table(style="detailed")
    ours, theirs = ours[ours["count"] > 0], theirs[theirs["Count"] > 0]
    for name, column in {
        "count": "Count",
        "events": "Event",
        "woe": "WoE",
        "event_rate": "Event rate",
    }.items():
        assert ours[name].tolist() == approx(theirs[column].tolist())
        assert ours[f"reference_{name}"].tolist() == approx(theirs[column].tolist())
    assert ours["points"].tolist() == approx(theirs["Points"].tolist())
    for name in report.features:
        expected = card.binning_process_.get_binned_variable(name).binning_table.iv
        for stem in ("", "reference."):
            assert report.metrics[f"coefficients.{stem}information_value.{name}"].value == approx(expected)


def test_the_shares_and_the_mean_score_equal_the_librarys_monitoring(card):
    today, then = applications(1), applications(2)
    report = audited(card, today)
    monitoring = ScorecardMonitoring(card).fit(today[INPUTS], today["y"], then[INPUTS], then["y"])
    theirs = monitoring.psi_variable_table("arrears", style="detailed")
    ours = report.tables["coefficients.bins"].query("feature == 'arrears' and count > 0")
    assert ours["share"].tolist() == approx(theirs["Count A (%)"].tolist())
    assert ours["reference_share"].tolist() == approx(theirs["Count E (%)"].tolist())
    change = card.score(today).mean() - card.score(then).mean()
    assert report.tables["coefficients.characteristics"]["change"].sum() == approx(change)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        PDO | {"reverse_scorecard": True, "intercept_based": True},
        PDO | {"rounding": True, "codes": {"refused": -9, "unknown": [-8]}},
        MIN_MAX | {"fit": {"metric_special": "empirical", "metric_missing": "empirical"}},
        MIN_MAX | {"reverse_scorecard": True, "fit": {"metric_missing": -0.5}},
        MIN_MAX | {"task": "regression"},
    ],
    ids=["unscaled", "reversed", "rounded", "empirical", "min_max", "continuous"],
)
def test_the_points_add_up_to_the_score_and_the_formula_gives_the_prediction(settings):
    card, frame = fitted(**settings), applications(1, settings.get("task", "binary"))
    report = audited(card, frame)
    assert by_hand(report, frame) == approx(card.score(frame))
    facts = report.tables["coefficients.scorecard"].iloc[0]
    linear = card.predict(frame) if "task" in settings else card.decision_function(frame)
    allowed = 1.5 if "rounding" in settings else 1e-8
    assert facts["offset"] + facts["slope"] * linear == approx(card.score(frame), abs=allowed)
    assert build(report).conversion.is_exact == ("rounding" not in settings)


def test_bins_whose_score_and_probability_disagree_are_shown():
    """`score` takes an unseen category for a blank, and a whole `metric_special` for a bin's position."""
    card = fitted(fit={"metric_missing": "empirical"}, transform={"age": {"metric_special": 0}}, **PDO)
    frame = applications(1).replace("van", "tent")
    report = audited(card, frame, model={"positive_class": "0"})
    assert by_hand(report, frame) == approx(card.score(frame))
    bins = report.tables["coefficients.bins"]
    assert {"Special: -9, -8", "(other levels)"} <= set(bins.dropna(subset="implied_points")["band"])
    assert bins.query("feature == 'age'")["reference_events"].sum() == (applications(2)["y"] == 0).sum()
    assert not build(report).conversion.is_exact


def test_a_binning_process_is_an_ordinary_step_of_a_pipeline():
    rows = applications(2)
    model = make_pipeline(process([-9, -8]), LogisticRegression()).fit(rows[INPUTS], rows["y"])
    report = audited(model, rows, methods={"performance": {}})
    assert report.model["kind"] == "Pipeline ending in LogisticRegression"


def test_points_that_disagree_with_the_predictions_are_a_serious_finding(card):
    frame, rule = applications(1), {"id": "points", "no_finding": "points_disagree"}
    assert audited(card, frame, policy=[rule]).verdicts[0].outcome == "pass"
    assert audited(fitted(rounding=True, **PDO), frame, policy=[rule]).verdicts[0].outcome == "pass"
    tampered = with_swapped_points(card)
    changed = np.abs(tampered.score(frame) - card.score(frame)) > 0.01
    found = finding(audited(tampered, frame), "points_disagree")
    assert found.severity == "serious" and list(found.subjects) == ["arrears"]
    assert f"For {changed.sum():,} of 2,000" in found.message


def test_a_reversed_coefficient_is_not_blamed_on_points_that_are_in_order(card):
    flipped = pickle.loads(pickle.dumps(card))
    flipped.estimator_.coef_[0, 1] *= -1
    assert finding(audited(flipped, applications(1)), "reversed_bins").message.startswith(
        "The model predicts"
    )


def test_its_special_codes_are_not_suspect(card):
    frame = applications(1).query("age != -1").reset_index(drop=True)
    assert audited(card, frame).tables["data.suspects"].empty
    frame.loc[::11, "age"] = -999
    assert audited(card, frame).tables["data.suspects"]["value"].tolist() == [-999]
