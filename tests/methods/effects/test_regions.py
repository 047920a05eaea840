"""Regions are found where they were planted, and nowhere else."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import PoissonRegressor

from reportgen.methods.effects.view import panels
from reportgen.progress import Progress
from reportgen.render.html import report_page
from tests.support import audit, shared_table

REGIONS = {"regions": {}}


def frame(rows=1200, seed=0):
    rng = np.random.default_rng(seed)
    numbers = pd.DataFrame(rng.uniform(-1, 1, (rows, 3)), columns=["x", "z", "idle"])
    return numbers.assign(kind=rng.choice(list("pqrs"), rows))


def rules(report, feature="x"):
    return report.tables["regions.splits"].query("feature == @feature").set_index("rule")


def test_planted_regions_are_recovered_with_their_own_slopes():
    def model(rows):
        return rows["x"] * np.where(rows["kind"].isin(["p", "s"]), -3, np.where(rows["z"] > 0.4, 5, 1))

    data = frame(2000)
    report = audit(model, data, REGIONS)
    found, curves = rules(report), report.tables["regions.curves"].query("feature == 'x'")
    planted = {
        "kind is p or s": (-3, data["kind"].isin(["p", "s"])),
        "kind is q or r; z is up to 0.4": (1, data["kind"].isin(["q", "r"]) & (data["z"] <= 0.4)),
        "kind is q or r; z is over 0.4": (5, data["kind"].isin(["q", "r"]) & (data["z"] > 0.4)),
    }
    assert set(found.index) == set(planted)
    for rule, (slope, rows) in planted.items():
        curve = curves[curves["region"] == found.at[rule, "region"]]
        np.testing.assert_allclose(curve["estimate"], slope * curve["value"].astype(float))
        assert found.at[rule, "share"] == pytest.approx(rows.mean())
    assert report.metrics["regions.explained.x"].value == pytest.approx(1)


def test_missing_values_can_be_a_region():
    data = frame().assign(z=lambda rows: rows["z"].mask(rows["idle"] > 0.5))
    report = audit(lambda rows: rows["x"] * rows["z"].isna(), data.drop(columns="idle"), REGIONS)
    assert set(rules(report).index) == {"z is missing", "z is not missing"}


def score(rows):
    return 3 * rows["x"] + np.sin(4 * rows["z"]) + 2 * (rows["kind"] == "p")


@pytest.mark.parametrize(
    ("model", "settings"),
    [
        (score, {}),
        (lambda rows: expit(score(rows)), {"task": "binary", "classes": [0, 1]}),
        (lambda rows: expit(score(rows) + 40 * (rows["idle"] > 0.95)), {"task": "binary", "classes": [0, 1]}),
        (lambda rows: 0.5 + score(rows) / 14, {"task": "binary", "classes": [0, 1]}),
        (
            lambda rows: softmax(np.c_[score(rows), rows["z"], -rows["x"]], axis=1),
            {"task": "multiclass", "classes": [0, 1, 2]},
        ),
    ],
)
def test_a_model_that_adds_up_on_some_scale_has_no_regions_and_no_pairs(model, settings):
    methods = {"regions": {"features": ["x", "z"]}, "pdp": {"grid": 10}, "interaction": {"rows": 60}}
    report = audit(model, frame(500), methods, model=settings)
    assert report.tables["regions.splits"].empty
    assert report.tables["pdp.surfaces"].empty
    assert report.metrics["interaction.link_h2.x"].value < 1e-6


def test_a_log_link_gives_relativities_and_no_interactions():
    data = frame(500).assign(kind=lambda rows: 1 * (rows["kind"] == "p"))
    model = PoissonRegressor(alpha=0).fit(data, np.exp(data["x"] + 0.5 * data["z"] + 0.7 * data["kind"]))
    methods = {"regions": {}, "pdp": {}, "ale": {}, "ice": {}, "interaction": {"rows": 60}}
    report = audit(model, data, methods, data={"categorical": ["kind"]})
    assert all(report.tables[name].empty for name in ("regions.splits", "pdp.surfaces", "ale.surfaces"))
    assert (
        report.metrics["interaction.link_h2.x"].value
        < 1e-12
        < 0.01
        < report.metrics["interaction.h2.x"].value
    )
    relativities = report.tables["pdp.curves"].query("feature == 'kind'")["relativity"]
    np.testing.assert_allclose(relativities, [1, np.exp(model.coef_[-1])])
    sentences = {
        panel.description.feature: panel.description.sentence for panel in panels.build(report).major
    }
    assert sentences["kind"].endswith("With “0” as the base, its relativities run from 1.00 to 2.01.")


@pytest.mark.parametrize("seed", range(3))
def test_disagreement_that_no_feature_explains_gives_no_regions(seed):
    report = audit(lambda rows: rows["x"] * np.sin(1e5 * rows["z"]), frame(150, seed), REGIONS)
    assert rules(report).empty


def test_an_opaque_model_is_asked_nothing_more():
    def asked(methods):
        sizes = []
        audit(lambda rows: sizes.append(len(rows)) or rows["x"] * rows["z"], frame(300), methods)
        return sum(sizes)

    assert asked({"ice": {"grid": 12}} | REGIONS) == asked({"ice": {"grid": 12}})


def test_regions_alone_get_a_panel():
    report = audit(
        lambda rows: rows["x"] * (rows["kind"] == "p"), frame(300), {"regions": {"features": ["x"]}}
    )
    page = report_page(report, Progress(), jobs=1)
    assert page.failures == ()
    assert re.search(
        r"where kind is p \(\d+% of rows\), (it|the prediction) rises by about [12]\.\d", page.html
    )


def test_the_hour_has_commuting_peaks_on_working_days_and_a_hump_on_others():
    table = shared_table("hour.csv").drop(columns=["instant", "dteday", "casual", "registered"])
    inputs = table.drop(columns="cnt")
    model = HistGradientBoostingRegressor(max_iter=50, random_state=0).fit(inputs, table["cnt"])
    report = audit(model, inputs, {"ice": {"rows": 2000}} | REGIONS)
    # The first split that effector finds too, as benchmarks/remedies.py checks.
    assert set(rules(report, "hr")["first_split"]) == {"workingday"}
    (hour,) = (panel.description for panel in panels.build(report).major if panel.description.feature == "hr")
    assert len(hour.regions) > 1
    for sentence in hour.regions.values():
        is_working = sentence.startswith("where workingday is 1")
        pattern = "has two peaks, at 8 and 1[78]" if is_working else "has one broad hump, highest at 1[2-5]"
        assert re.search(f"of rows\\), (it|the prediction) {pattern}", sentence)
