"""What a reader downloads or sorts in the sections on performance, the back-test and segments."""

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from reportgen.methods.backtest import view as backtest
from reportgen.methods.performance import view as performance
from reportgen.methods.segments import view as segments
from reportgen.render.downloads import plain_columns
from reportgen.render.figures.drawing import drawing
from reportgen.render.html import report_draft
from reportgen.render.table_html import sort_orders
from tests import support
from tests.methods.backtest.portfolios import audit, loans, policies

LOANS, POLICIES = loans(), policies()


def numbers(chart, title):
    """The first table of numbers under the panel with this title."""
    parts = drawing(chart, lambda sheet: "").numbers
    return next(dict(plain_columns(part.table)) for part in parts if part.panel_title == title)


@pytest.fixture(scope="module")
def claims():
    return backtest.build(audit(POLICIES, {"bands": 2}, challenger=True, model={"returns": "rates"}))


def test_the_double_lift_has_its_own_bands_and_rates(claims):
    ordered = POLICIES.iloc[np.argsort(POLICIES["old"] / POLICIES["p"])]
    middles = ordered["years"].cumsum() - ordered["years"] / 2
    halves = ordered.groupby(middles > ordered["years"].sum() / 2)
    shown = numbers(claims.lift, "Double lift")
    assert shown["Band, by challenger over model"] == [1, 2]
    assert shown["Actual: Rate"] == pytest.approx(list(halves["y"].sum() / halves["years"].sum()))
    expected = [np.average(half["old"], weights=half["years"]) for _, half in halves]
    assert shown["Challenger: Rate"] == pytest.approx(expected)


def test_the_lorenz_curve_is_not_rounded(claims):
    shares = POLICIES.sort_values("p")[["years", "y"]].cumsum() / POLICIES[["years", "y"]].sum()
    shown = numbers(claims.lift, "Lorenz curve")
    exposures, outcomes = (
        shown["Share of exposure (fraction)"],
        shown["Model: Share of the outcome (fraction)"],
    )
    assert outcomes[1:] == pytest.approx(np.interp(exposures[1:], shares["years"], shares["y"]), abs=1e-9)


def test_every_point_of_the_roc_curve_is_one_of_scikit_learns():
    shown = numbers(performance.build(audit(LOANS)).scores.chart, "ROC curve")
    false_rates, true_rates, _ = roc_curve(LOANS["y"], LOANS["p"], drop_intermediate=False)
    points = np.c_[shown["False positive rate (fraction)"], shown["True positive rate (fraction)"]]
    distances = np.abs(points[:, None] - np.c_[false_rates, true_rates]).max(axis=2)
    assert len(points) > 90
    assert distances.min(axis=1).max() < 1e-12


def test_the_measures_are_saved_as_fractions_with_their_units():
    view = performance.build(audit(LOANS, challenger=True, model={"threshold": 0.2}))
    saved = dict(plain_columns(view.scores.others))
    row = next(at for at, label in enumerate(saved["Metric"]) if label.startswith("Accuracy"))
    own, rival = (((LOANS[name] >= cut) == LOANS["y"]).mean() for name, cut in (("p", 0.2), ("old", 0.5)))
    assert (saved["Model"][row], saved["Model (unit)"][row]) == (pytest.approx(own), "fraction")
    assert saved["Model’s lead"][row] == pytest.approx(own - rival)
    assert saved["Model’s lead (unit)"][row] == "difference of fractions"


def test_bands_sort_from_the_lowest_up():
    frame = LOANS.assign(age=np.resize([20, 40, 70], len(LOANS)))
    report = audit(frame, methods={"segments": {"columns": ["age"], "bands": {"age": [25, 60]}}})
    table = segments.build(report).breakdowns["age"]
    names = [table.rows[int(at)].cells[0].text for at in sort_orders(table)[0].split()]
    assert names == ["under 25", "25 to 59", "60 or more"]


def test_recorded_predictions_without_outcomes_have_a_section():
    frame, model = LOANS[["x", "p"]], {"column": "p", "task": "binary"}
    report = support.audit(
        lambda rows: 1 / (1 + np.exp(2.5 - rows["x"])), frame, {"performance": {}}, model=model
    )
    assert "It gives the same prediction for each, apart from rounding." in report_draft(report).filled.html
