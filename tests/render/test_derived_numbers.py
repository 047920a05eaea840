"""The numbers that the renderer works out from the stored tables."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from reportgen.methods.effects.view import panels, surfaces
from reportgen.methods.effects.view.effect import feature_effects
from reportgen.methods.surrogate import view as surrogate
from reportgen.render.html import report_draft
from reportgen.render.sections import summary
from tests.methods.tables import curve, mixed_frame
from tests.support import audit


def test_a_centred_curve_averages_zero_over_the_data():
    frame = pd.DataFrame({"x": [0] * 70 + [1] * 20 + [5] * 10})
    report = audit(lambda rows: 7.0 + rows["x"], frame, {"pdp": {}})
    (centred,) = panels.build(report).major[0].chart.panels[0].series
    np.testing.assert_allclose(centred.values, np.array([0, 1, 5]) - frame["x"].mean())


def test_an_ale_cell_is_drawn_at_its_middle():
    # On a full grid, the interaction of a·b is (a − its mean)·(b − its mean), with bins at their middles.
    frame = pd.DataFrame([(a, b) for a in range(4) for b in range(3)] * 5, columns=["a", "b"])

    def heights(frame, bins):
        options = {"pairs": [["a", "b"]], "pair_bins": bins}
        report = audit(lambda rows: 1.0 * rows["a"] * rows["b"], frame, {"ale": options})
        return surfaces.build(report).major[0].chart.panels[0].cells

    # Numbers with few values have a cell for each value.
    np.testing.assert_allclose(heights(frame, 3), np.outer(np.arange(4) - 1.5, np.arange(3) - 1), atol=1e-9)
    # Of the values 0 to 5, two bins hold three each, from 0 to 2 and from 2 to 5.
    frame = pd.DataFrame([(a, b) for a in range(6) for b in range(6)] * 2, columns=["a", "b"])
    middles = np.array([1, 3.5]) - 2.25
    np.testing.assert_allclose(heights(frame, 2), np.outer(middles, middles), atol=1e-9)


@pytest.fixture(scope="module")
def three_classes():
    def model(rows):
        return softmax(np.where((rows["count"] > 6).to_numpy()[:, None], [0, 4, 1], [1, 0, 0.5]), axis=1)

    methods = {"pdp": {"features": ["count"]}, "surrogate": {}}
    return audit(model, mixed_frame(200), methods, model={"classes": ["a", "b", "c"]})


def test_the_class_that_moves_most_comes_first(three_classes):
    ranges = {name: np.ptp(curve(three_classes, "pdp", "count", name)["estimate"]) for name in "abc"}
    assert feature_effects(three_classes)["count"].outputs == sorted(ranges, key=ranges.get, reverse=True)


def test_a_surrogates_rule_names_its_likeliest_class(three_classes):
    cells = (row.cells for row in surrogate.build(three_classes).tree.rules.rows)
    rules = {rule.text: (output.text, estimate.number.value) for rule, output, estimate, _ in cells}
    assert rules == {
        "count is up to 6": ("a", pytest.approx(softmax([1, 0, 0.5])[0])),
        "count is over 6": ("b", pytest.approx(softmax([0, 4, 1])[1])),
    }


def test_page_one_shows_the_strongest_features_and_the_lowest_impact_ratio():
    # Half of one sex is accepted, and all of the other: 0.5. By region it is 0.7 against 0.8.
    at = np.arange(400)
    frame = pd.DataFrame({"sex": np.where(at < 200, "f", "m"), "region": np.where(at % 2, "north", "south")})
    frame["merit"] = (at >= 200) | (at % 20 < np.where(at % 2, 8, 12))
    frame["noise"] = np.random.default_rng(0).random(400)
    report = audit(
        lambda rows: 0.1 + 0.6 * rows["merit"] + 0.25 * rows["noise"],
        frame.assign(y=(frame["merit"] & (frame["noise"] > 0.2)).astype(int)),
        {"importance": {}, "fairness": {"groups": ["region", "sex"]}},
        data={"target": "y"},
    )
    view = summary.build(report)
    assert [name for name, _ in view.drivers] == ["merit", "noise"]
    assert float({tile.label: tile.value for tile in view.tiles}["Impact ratio: sex"]) == 0.5


def test_a_plus_in_an_attribute_s_name_does_not_hide_its_ratio():
    frame = pd.DataFrame({"age 65+": ["yes", "no"] * 200, "region": ["north"] * 200 + ["south"] * 200})
    frame["score"] = np.where((frame["age 65+"] == "no") | (np.arange(400) % 10 == 0), 0.9, 0.1)
    fairness = {"groups": ["region", "age 65+"], "favourable": "good"}
    settings = {"model": {"task": "binary", "classes": ["bad", "good"]}, "data": {"features": ["score"]}}
    report = audit(lambda rows: rows["score"], frame, {"fairness": fairness}, **settings)
    tile = summary.build(report).tiles[0]
    assert (tile.label, tile.value) == ("Impact ratio: age 65+", "0.200")


def test_rounding_error_is_no_effect_of_a_constant_model():
    frame = pd.DataFrame({"a": np.random.default_rng(0).normal(size=300)})
    report = audit(lambda rows: np.full(len(rows), 0.1234567), frame, ["pdp", "ale", "ice"])
    view = panels.build(report)
    assert (view.ignored, view.major, view.minor) == (["a"], [], [])
    assert "pdp_ale_disagree" not in [finding.code for finding in report.findings]


def test_nothing_is_said_of_single_features_where_only_groups_were_shuffled():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 2)), columns=["a", "y"])
    methods = {"importance": {"features": [], "groups": {"all": ["a"]}}}
    page = report_draft(audit(lambda rows: rows["a"], frame, methods, data={"target": "y"})).filled.html
    assert "Only groups of features were shuffled." in page
    assert "does no harm" not in page
