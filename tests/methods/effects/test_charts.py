"""A feature's chart holds the model's own numbers, under names that say what they are."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from reportgen.methods.effects.view import panels
from reportgen.render.html import report_draft
from reportgen.render.paper import for_paper
from tests.methods.tables import mixed_frame
from tests.render.inspection import figure_faults
from tests.support import audit


def frame(rows=400):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"x": rng.integers(0, 5, rows), "kind": rng.choice(["p", "q"], rows)})


def only_for_p(rows):
    return 1.0 * rows["x"] * (rows["kind"] == "p")


def charts(report):
    view = panels.build(report)
    return {panel.description.feature: panel.chart for panel in view.major + view.minor}


def test_the_shared_scale_has_room_for_every_interval():
    report = audit(only_for_p, frame(30), {"pdp": {"pairs": []}})
    stored = report.tables["pdp.curves"]
    assert stored["upper"].max() > stored["estimate"].max()
    reached = [chart.panels[-1].values.includes for chart in charts(report).values()]
    assert reached == [(stored["lower"].min(), stored["upper"].max())] * 2


def test_a_region_is_named_by_its_rule_and_lettered_in_the_legend():
    report = audit(only_for_p, frame(), {"ice": {}, "regions": {"features": ["x"]}})
    regions = charts(report)["x"].panels[-1].series
    assert [series.legend for series in regions] == ["A", "B"]
    assert {series.name: list(series.values) for series in regions} == {
        "Where kind is p": pytest.approx([0, 1, 2, 3, 4]),
        "Where kind is q": pytest.approx([0] * 5),
    }


def test_without_rows_a_band_stands_for_the_ice_curves():
    rows = frame()
    report = audit(only_for_p, rows, {"ice": {}}, output={"include_rows": False})
    panel = charts(report)["x"].panels[1]
    band = panel.series[0]
    assert (panel.individuals, band.mark) == (None, "band")
    is_p = (rows["kind"] == "p").to_numpy()
    np.testing.assert_allclose(band.upper, np.arange(5) * (is_p.mean() + is_p.std()), atol=1e-9)


@pytest.mark.parametrize(
    "methods", [["ice"], ["regions"], ["ale", "regions"], ["pdp", "ale", "ice", "regions"]]
)
def test_any_choice_of_methods_is_drawn_for_several_classes(methods):
    def model(rows):
        return softmax(np.outer(only_for_p(rows), [1, 0, -1]), axis=1)

    settings = {"model": {"classes": ["a", "b", "c"]}, "output": {"include_rows": False}}
    report = audit(model, frame(), {name: {} for name in methods}, **settings)
    faults, texts = figure_faults(report)
    assert faults == []
    assert texts >= {"x", "p", "q"}


@pytest.mark.parametrize("classes", [None, ["a", "b", "c"]])
@pytest.mark.parametrize("feature", ["x", "colour"])
def test_a_caption_spells_out_the_methods_that_its_figure_draws(classes, feature):
    def model(rows):
        score = (rows["x"] + (rows["colour"] == "red")).to_numpy()
        return softmax(np.outer(score, [1, 0, -1]), axis=1) if classes else score

    def caption(*names):
        methods = {name: {"features": [feature]} for name in names}
        report = audit(
            model, mixed_frame(100), methods, **({"model": {"classes": classes}} if classes else {})
        )
        page = " ".join(for_paper(report_draft(report).filled.html).split())
        return re.search("<figcaption>(.*?)</figcaption>", page)[1]

    pdp, ice = "partial dependence (PDP)", "individual conditional expectation (ICE)"
    ale = "accumulated local effects (ALE)"
    assert f": {pdp}, {ice} and {ale}." in caption("pdp", "ice", "ale")
    assert f": {ale}." in caption("ale")
