"""Segments in which the model is wrong, as against those in which rows are noisy."""

import numpy as np
import pandas as pd
import pytest

from tests.methods.direct import alarms, column_model, compute, outcome, people
from tests.methods.tasks import TASKS, cases, outcomes, reviewed
from tests.support import finding

BINARY = column_model("p")
SEGMENTS = {"segments": {}}


@pytest.mark.parametrize("task", TASKS)
def test_a_biased_segment_of_two_columns_is_named(task):
    frame = cases(task, 0, 3000).assign(age=np.random.default_rng(1).integers(20, 70, 3000))
    inside = (frame["kind"] == "u") & (frame["age"] >= 45)
    frame["y"] = outcomes(task, frame["a"] + 1.5 * inside, np.random.default_rng(2))
    found = finding(reviewed(task, frame, SEGMENTS), "biased_segment")
    assert (found.severity, set(found.subjects)) == ("caution", {"kind", "age"})


def test_an_interaction_is_found_though_each_column_alone_is_right():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.integers(0, 2, (2000, 8))).add_prefix("f").assign(p=0.0)
    frame["y"] = np.where(frame["f2"] == frame["f5"], 0.5, -0.5) + rng.normal(size=2000)
    row = compute("segments", column_model("p", task="regression"), frame).tables["biased"].iloc[0]
    assert {row["feature_1"], row["feature_2"]} == {"f2", "f5"}
    assert abs(row["actual"] - row["expected"]) == pytest.approx(0.5, abs=0.2)


def test_a_rare_event_is_judged_by_its_ratio():
    rng = np.random.default_rng(0)
    frame = people(rng, 10_000, slope=1, base=-4).assign(region=rng.choice(list("nsew"), 10_000))
    result = compute("segments", BINARY, frame)
    # The rows in which the event is common have many times the Brier score, under the true model too.
    assert result.metrics["weakest_ratio"].value > 2.5
    assert alarms("segments", BINARY, result) == set()
    frame["y"] = 1 * (rng.random(10_000) < frame["p"] * np.where(frame["region"] == "n", 3, 1))
    row = compute("segments", BINARY, frame).tables["biased"].iloc[0]
    assert "region is n" in row["segment"] and row["large"]
    assert row["ratio_lower"] < 3 < row["ratio_upper"]


def test_an_error_that_is_the_same_everywhere_belongs_to_no_segment():
    frame = cases("regression", 0, 2000)
    report = reviewed("regression", frame.assign(y=frame["y"] - 20), SEGMENTS)
    assert finding(report, "biased_segment") is None


def test_the_exposure_and_clusters_are_allowed_for():
    rng = np.random.default_rng(0)
    frame = cases("regression", 0, 1500)
    frame["years"] = np.where(frame["kind"] == "u", 0.1, 1)
    frame["y"] = rng.poisson((10 + frame["a"]) * frame["years"])
    assert (
        finding(reviewed("regression", frame, SEGMENTS, data={"exposure": "years"}), "biased_segment") is None
    )
    # Each customer's luck is repeated thirty times.
    copies = cases("regression", 1, 100).rename_axis("customer").reset_index().loc[np.arange(3000) % 100]
    assert (
        finding(reviewed("regression", copies, SEGMENTS, data={"cluster": "customer"}), "biased_segment")
        is None
    )
    assert finding(reviewed("regression", copies.drop(columns="customer"), SEGMENTS), "biased_segment")


def test_too_few_events_or_no_probabilities_give_no_all_clear():
    frame = people(np.random.default_rng(0), 400, slope=1, base=-4)
    assert (
        outcome("segments", BINARY, compute("segments", BINARY, frame), "biased_segment")[0] == "inconclusive"
    )
    scores = column_model("x", probabilities=False)
    assert (
        outcome("segments", scores, compute("segments", scores, frame), "biased_segment")[0] == "not_checked"
    )


@pytest.mark.parametrize(("times", "large"), [(1.55, False), (2, True)])
def test_a_noisy_count_must_be_surely_off_by_its_factor(times, large):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"region": rng.choice(list("nsewc"), 6000), "p": 2.0})
    counts = rng.poisson(rng.gamma(0.25, 8, 6000) * np.where(frame["region"] == "n", times, 1))
    # Scaled, so that the segment's actual over expected is exactly `times`.
    frame["y"] = counts / pd.Series(counts).groupby(frame["region"]).transform("mean") * 2
    frame.loc[frame["region"] == "n", "y"] *= times
    row = compute("segments", column_model("p", task="regression"), frame).tables["biased"].iloc[0]
    assert (row["segment"], row["large"]) == ("region is n", large)


def gems(seed, rows=4000):
    """Skewed prices `y`, of which `p` is the true mean. Stones of the cut "fair" are small and cheap."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"cut": rng.choice(["fair", "good", "fine", "ideal"], rows)})
    frame["colour"] = rng.choice(list("DEFGH"), rows)
    frame["carat"] = rng.lognormal(-0.4, 0.55, rows) * np.where(frame["cut"] == "fair", 0.6, 1)
    frame["p"] = 4000 * frame["carat"] ** 1.7
    return frame.assign(y=frame["p"] * rng.gamma(25, 1 / 25, rows))


def biased_prices(frame):
    return compute("segments", column_model("p", task="regression"), frame).tables["biased"]


@pytest.mark.parametrize("times", [0.71, 1.4])
@pytest.mark.parametrize("cut", ["fair", "ideal"])
def test_a_price_is_judged_by_its_ratio_however_cheap_the_segment(cut, times):
    frame = gems(0)
    inside = (frame["cut"] == cut) & (frame["colour"] == "H")
    frame.loc[inside, "p"] *= times
    assert abs((frame["y"] - frame["p"])[inside].mean()) < 0.5 * frame["y"].std()
    row = biased_prices(frame).iloc[0]
    assert (row["segment"], row["large"]) == (f"cut is {cut} and colour is H", True)
    assert row["actual"] / row["expected"] == pytest.approx(1 / times, rel=0.08)
    assert row["actual"] == pytest.approx(frame["y"][inside].mean(), rel=0.3)


@pytest.mark.parametrize("seed", range(3))
def test_prices_that_are_right_or_off_by_a_tenth_are_no_caution(seed):
    frame = gems(seed)
    assert biased_prices(frame).empty
    frame.loc[(frame["cut"] == "fair") & (frame["colour"] == "H"), "p"] *= 0.9
    assert not biased_prices(frame)["large"].any()


def test_prices_that_are_too_low_everywhere_blame_no_cheap_segment():
    frame = gems(0)
    frame["p"] *= np.where(frame["cut"] == "fair", 0.65, 0.7)
    assert not biased_prices(frame)["segment"].str.contains("fair").any()
