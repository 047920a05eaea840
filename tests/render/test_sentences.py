"""A feature's sentence says what its curve does."""

import re

import numpy as np
import pandas as pd
import pytest

from reportgen.render.curves import Curve
from reportgen.render.scale import Scale
from reportgen.render.sections import effects, surfaces
from reportgen.render.sentences import describe_numbers
from tests.support import audit

X = np.arange(101)


def sentence(heights, values=X, label="x"):
    share = np.full(len(values), 1 / len(values))
    curve = Curve(list(values), np.asarray(heights, float), share, share, share, 0.0)
    return describe_numbers(curve, Scale("prediction", "y"), "y", label).replace("\u00a0", " ")


@pytest.mark.parametrize(
    ("heights", "expected"),
    [
        (3 * X, "rises by about 300 from 0 to 100."),
        (-24.37 * X, "falls by about 2,400 from 0 to 100."),
        (10 * (X >= 1), "rises by about 10 from 0 to 1, then changes little."),
        (-10 * (X > 60), "changes little up to 60, falls by about 10 from there to 61, then changes little."),
        (50 - abs(X - 50), "rises by about 50 from 0 to 50, then falls by about 50 from there to 100."),
        (
            X % 20 + X / 100,
            "goes up and down several times: it is lowest at 0 and highest at 99, about 20 apart.",
        ),
    ],
)
def test_shapes(heights, expected):
    assert sentence(heights) == f"The prediction {expected}"


def test_units_come_from_the_label():
    assert sentence([0, 5], [-5, 20], "Temperature (°C)").endswith("from −5 °C to 20 °C.")
    assert sentence([0, 5], [0, 2500], "Income ($)").endswith("from $0 to $2,500.")


def test_a_missing_value_is_compared_with_the_rest():
    assert sentence([0, 2, -3], [0, 1, None]).endswith("from 0 to 1. A missing value lowers it by about 4.0.")


@pytest.mark.parametrize("seed", range(40))
def test_every_stated_change_is_on_the_curve(seed):
    heights = np.random.default_rng(seed).normal(size=len(X)).cumsum().cumsum()
    text = sentence(heights).replace(",", "")
    place = re.search(r"(?:from|up to) (\d+)", text)
    if place is None:
        assert f"lowest at {heights.argmin()} and highest at {heights.argmax()}" in text
        return
    start = int(place[1])
    for verb, amount, end in re.findall(r"(rises|falls) by about ([\d.]+) from \w+ to (\d+)", text):
        stated = float(amount) * (1 if verb == "rises" else -1)
        assert stated == pytest.approx(heights[int(end)] - heights[start], rel=0.05)
        start = int(end)


def frame():
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {"x": rng.integers(0, 11, 600), "kind": rng.choice(["p", "q", "r"], 600), "idle": rng.random(600)}
    )


@pytest.mark.parametrize("methods", [["pdp"], ["ice"], ["ale"], ["pdp", "ice", "ale"]])
@pytest.mark.parametrize("include_rows", [True, False])
def test_any_choice_of_methods_gives_the_model_s_own_amounts(methods, include_rows):
    def model(rows):
        return 0.1 + 0.05 * rows["x"] + rows["kind"].map({"p": 0.1, "q": 0, "r": 0.2}).astype(float)

    settings = {
        "model": {"task": "binary", "classes": ["bad", "good"]},
        "output": {"include_rows": include_rows},
    }
    view = effects.build(audit(model, frame(), {name: {} for name in methods}, **settings))
    assert [panel["sentence"].replace("\u00a0", " ") for panel in view["panels"]] == [
        "The probability of “good” rises by about 50 percentage points from 0 to 10.",
        "The probability of “good” is highest for “r” and lowest for “q”, about 20 percentage points apart.",
    ]
    assert view["ignored"] == ["idle"]


def test_a_pair_s_extremes_are_named_on_the_right_sides():
    pairs = {"pairs": [["x", "kind"]]}
    report = audit(
        lambda rows: rows["x"] * rows["kind"].map({"p": 1, "q": -2, "r": 3}).astype(float),
        frame(),
        {"pdp": pairs, "ale": pairs},
    )
    (pair,) = surfaces.build(report)["pairs"]
    for end, level, kind in (("lowest", "−20.0", "“q”"), ("highest", "30.0", "“r”")):
        assert pair[end] == {
            "level": level,
            "where": [{"name": "x", "value": "10"}, {"name": "kind", "value": kind}],
        }


def test_cells_with_no_row_are_masked():
    twins = frame().assign(copy=lambda rows: rows["idle"])
    report = audit(lambda rows: rows["idle"] * rows["copy"], twins, {"ale": {"pairs": [["idle", "copy"]]}})
    drawn = surfaces.build(report)["pairs"][0]["figure"].arguments[0]["ale"]
    np.testing.assert_array_equal(np.isfinite(drawn.heights), np.eye(10, dtype=bool))
