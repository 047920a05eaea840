import json
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

from tests.methods.tables import curve, mixed_frame
from tests.support import audit, shared_file, shared_table

SEASONS = {"WINTER": -400, "SPRING": 250, "SUMMER": 100, "FALL": 300}


def reference_model(rows):
    temp, hum, season = rows["temp"], rows["hum"], rows["season"].astype(str)
    weather = 260 * temp - 5.5 * temp**2 - 0.9 * np.maximum(hum - 60, 0) ** 2 - 35 * rows["windspeed"]
    joint = 1.2 * (temp - 15) * (hum - 60) + 20 * (season == "SUMMER") * (25 - temp)
    return 2000 + weather + 4.8 * rows["days_since_2011"] + season.map(SEASONS) + joint


@pytest.fixture(scope="module")
def aleplot():
    return json.loads(shared_file("ale_reference.json").read_text())


@pytest.fixture(scope="module")
def bike():
    pairs = [["temp", "hum"], ["season", "temp"], ["temp", "season"]]
    frame = shared_table("bike.csv").drop(columns="cnt")
    return audit(reference_model, frame, {"ale": {"pairs": pairs}}, data={"categorical": ["yr"]})


def surface(report, first, second, values="estimate"):
    table = report.tables["ale.surfaces"].query("feature_1 == @first and feature_2 == @second")
    return table.pivot(index="value_1", columns="value_2", values=values)


@pytest.mark.parametrize("name", ["temp", "hum", "windspeed"])
def test_numeric_effects_equal_aleplots(bike, aleplot, name):
    expected, ours = aleplot["ale_1d"][name], curve(bike, "ale", name)
    assert ours["value"].tolist() == expected["edges"]
    assert ours["count"].tolist() == [0, *expected["counts"]]
    np.testing.assert_allclose(ours["estimate"], expected["ale"], atol=1e-8, rtol=0)


@pytest.mark.parametrize("name", ["season", "mnth"])
def test_categorical_effects_and_orders_equal_aleplots(bike, aleplot, name):
    expected, ours = aleplot["ale_categorical"][name], curve(bike, "ale", name).set_index("value")
    assert ours.index.tolist() in (expected["levels"], expected["levels"][::-1])
    assert ours.loc[expected["levels"], "count"].tolist() == expected["counts"]
    np.testing.assert_allclose(ours.loc[expected["levels"], "estimate"], expected["ale"], atol=1e-8, rtol=0)


def test_numeric_pair_equals_aleplots(bike, aleplot):
    expected = aleplot["ale_2d"]["temp:hum"]
    np.testing.assert_allclose(surface(bike, "temp", "hum"), expected["ale"], atol=1e-8, rtol=0)
    assert surface(bike, "temp", "hum", "count").to_numpy()[1:, 1:].tolist() == expected["counts"]


def test_category_by_number_equals_aleplots_either_way_round(bike, aleplot):
    expected = aleplot["ale_2d_categorical_numeric"]["season:temp"]
    for ours in (surface(bike, "season", "temp"), surface(bike, "temp", "season").T):
        np.testing.assert_allclose(ours.loc[expected["levels_1"]], expected["ale"], atol=1e-8, rtol=0)


def test_the_months_order_by_climate(bike):
    assert " ".join(curve(bike, "ale", "mnth")["value"]) == "FEB JAN MAR DEC NOV APR OCT MAY SEP JUN JUL AUG"


def interacting(rows):
    return np.sin(rows["x"] * rows["count"] / 4) + rows["x"] * (rows["colour"] == "red") + rows["flag"]


def test_a_category_s_effect_equals_a_naive_loop():
    frame = mixed_frame(120, 0)
    ale = curve(audit(interacting, frame, {"ale": {"features": ["colour"], "pairs": []}}), "ale", "colour")
    effect = [0]
    for low, high in pairwise(ale["value"]):
        rows = frame[frame["colour"].isin([low, high])]
        effect.append(
            effect[-1] + (interacting(rows.assign(colour=high)) - interacting(rows.assign(colour=low))).mean()
        )
    counts = frame["colour"].value_counts()[ale["value"]]
    np.testing.assert_allclose(ale["estimate"], effect - np.average(effect, weights=counts), atol=1e-12)


def test_a_numeric_pair_equals_a_naive_loop():
    def model(rows):
        return np.sin(rows["a"] * rows["b"]) + rows["a"] * rows["b"] ** 2 * rows["c"]

    a, b, c = np.random.default_rng(0).normal(size=(3, 300))
    frame, bins = pd.DataFrame({"a": a, "b": b + 0.3 * a, "c": c}), 3
    edges = {name: np.sort(frame[name])[[0, 99, 199, 299]] for name in "ab"}
    cell = {name: np.searchsorted(edges[name][1:], frame[name]) for name in "ab"}
    steps, counts = np.zeros((2, bins, bins))
    for i, j in np.ndindex(bins, bins):
        rows = frame[(cell["a"] == i) & (cell["b"] == j)]
        for up, across in np.ndindex(2, 2):
            corner = model(rows.assign(a=edges["a"][i + up], b=edges["b"][j + across]))
            steps[i, j] += (-1) ** (up + across) * corner.mean()
        counts[i, j] = len(rows)
    summed = np.pad(steps.cumsum(0).cumsum(1), (1, 0))

    def main_effect(h, n):
        rises = np.diff(h, axis=0)
        return np.r_[0, np.average((rises[:, 1:] + rises[:, :-1]) / 2, axis=1, weights=n).cumsum()]

    pure = summed - main_effect(summed, counts)[:, None] - main_effect(summed.T, counts.T)
    pure -= np.average((pure[1:, 1:] + pure[1:, :-1] + pure[:-1, 1:] + pure[:-1, :-1]) / 4, weights=counts)
    report = audit(model, frame, {"ale": {"features": ["a"], "pairs": [["a", "b"]], "pair_bins": bins}})
    np.testing.assert_allclose(report.tables["ale.surfaces"]["estimate"], pure.ravel(), atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_weighted_numeric_effect_equals_a_naive_loop(seed):
    frame = mixed_frame(97, seed).assign(w=np.random.default_rng(seed).uniform(0.1, 5, 97))
    ale = curve(
        audit(interacting, frame, {"ale": {"bins": 6, "pairs": []}}, data={"weight": "w"}), "ale", "x"
    )
    ordered = sorted(frame["x"])
    edges = [ordered[0], *(ordered[-(-97 * k // 6) - 1] for k in range(1, 7))]
    effect, masses = [0], []
    for low, high in zip(edges, edges[1:], strict=False):  # noqa: RUF007
        rows = frame[((frame["x"] > low) | (low == edges[0])) & (frame["x"] <= high)]
        change = interacting(rows.assign(x=high)) - interacting(rows.assign(x=low))
        effect.append(effect[-1] + np.average(change, weights=rows["w"]))
        masses.append(rows["w"].sum())
    effect = np.array(effect)
    assert ale["value"].tolist() == edges
    np.testing.assert_allclose(
        ale["estimate"], effect - np.average((effect[1:] + effect[:-1]) / 2, weights=masses)
    )


@pytest.mark.parametrize("seed", range(3))
def test_effects_have_mean_zero_and_ignore_the_order_of_rows(seed):
    frame = mixed_frame(120, seed)
    methods = {"ale": {"pairs": [["colour", "x"]]}}
    report, shuffled = (
        audit(interacting, rows, methods) for rows in (frame, frame.sample(frac=1, random_state=1))
    )
    for table in ("ale.curves", "ale.surfaces"):
        pd.testing.assert_frame_equal(report.tables[table], shuffled.tables[table], atol=1e-9)
    levels, bins = curve(report, "ale", "colour"), curve(report, "ale", "x")
    assert levels["estimate"] @ levels["count"] == pytest.approx(0, abs=1e-9)
    assert bins["estimate"].rolling(2).mean()[1:] @ bins["count"][1:] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("pair", [["x", "count"], ["colour", "x"], ["colour", "flag"]])
def test_an_additive_model_has_no_second_order_effect(pair):
    def additive(rows):
        return rows["x"] ** 3 - 2 * rows["count"] + 5 * (rows["colour"] == "red") + rows["flag"]

    report = audit(additive, mixed_frame(200), {"ale": {"pairs": [pair]}})
    assert np.abs(report.tables["ale.surfaces"]["estimate"]).max() < 1e-9
    ale = curve(report, "ale", "count")
    np.testing.assert_allclose(np.diff(ale["estimate"]) / np.diff(ale["value"].astype(float)), -2)


def test_an_ordered_category_keeps_its_order():
    frame = mixed_frame(90)
    frame["colour"] = pd.Categorical(frame["colour"], ["green", "red", "blue"], ordered=True)
    report = audit(interacting, frame, {"ale": {"pairs": []}, "pdp": {"pairs": []}})
    for method in ("ale", "pdp"):
        assert curve(report, method, "colour")["value"].tolist() == ["green", "red", "blue"]


def test_the_effect_of_a_missing_number_is_measured_from_the_mean():
    frame = pd.DataFrame({"x": [*np.linspace(0, 1, 101), *[np.nan] * 9]})
    ale = curve(audit(lambda rows: rows["x"].fillna(7), frame, {"ale": {"bins": 1}}), "ale", "x")
    assert ale["value"].tolist() == [0, 1, None]
    assert ale["count"].tolist() == [0, 101, 9]
    np.testing.assert_allclose(ale["estimate"], [-0.5, 0.5, 6.5])


@pytest.mark.simulation
def test_intervals_cover_the_true_curves():
    # z has mean 1 whatever the others are, so the true effects are x and the level's number, centred.
    rng = np.random.default_rng(0)
    covered = {"pdp": [], "number": [], "level": [], "step": []}
    for _ in range(120):
        level = pd.Categorical(rng.choice(list("abc"), 300), list("abc"), ordered=True)
        frame = pd.DataFrame({"x": rng.random(300), "level": level, "z": rng.normal(1, 1, 300)})
        report = audit(
            lambda rows: (rows["x"] + rows["level"].map({"a": -1, "b": 0, "c": 1}).astype(float)) * rows["z"],
            frame,
            {"ale": {"bins": 5, "features": ["x", "level"], "pairs": []}, "pdp": {"grid": 2, "pairs": []}},
        )
        number, level, pdp = (
            curve(report, *key).iloc[-1] for key in (("ale", "x"), ("ale", "level"), ("pdp", "x"))
        )
        covered["pdp"].append(pdp["lower"] <= pdp["value"] <= pdp["upper"])
        covered["number"].append(number["lower"] <= number["value"] - 0.5 <= number["upper"])
        covered["level"].append(level["lower"] <= 1 <= level["upper"])
        covered["step"].append(level["step_lower"] <= 1 <= level["step_upper"])
    assert all(0.90 <= np.mean(hits) <= 0.99 for hits in covered.values()), pd.DataFrame(covered).mean()
