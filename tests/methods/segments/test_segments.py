import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from reportgen.contract.registry import built_in
from tests.methods.direct import alarms, column_model, compute, people

BINARY = column_model("p")
REGRESSION = column_model("p", task="regression")


def shoppers(rows):
    rng = np.random.default_rng(0)
    return people(rng, rows).assign(
        region=rng.choice(["north", "south", "east", "west"], rows), age=rng.integers(20, 70, rows)
    )


def test_named_segments_equal_scikit_learns():
    frame = shoppers(800).assign(w=np.random.default_rng(1).uniform(0.2, 3, 800))
    result = compute("segments", BINARY, frame, columns=["region"], others=["region"])
    table = result.tables["named"].set_index("segment")
    overall = sk.brier_score_loss(frame["y"], frame["p"], sample_weight=frame["w"])
    for region, part in frame.groupby("region"):
        arguments = {"y_true": part["y"], "sample_weight": part["w"]}
        assert table.loc[region, ["count", "roc_auc", "accuracy", "ratio"]].tolist() == pytest.approx(
            [
                len(part),
                sk.roc_auc_score(y_score=part["p"], **arguments),
                sk.accuracy_score(y_pred=part["p"] > 0.5, **arguments),
                sk.brier_score_loss(y_proba=part["p"], **arguments) / overall,
            ]
        )
    assert result.metrics["worst_roc_auc.region"].value == table["roc_auc"].min()
    assert result.metrics["worst_brier.region"].value == table["brier"].max()
    assert all(built_in().find_metric(f"segments.{name}") for name in result.metrics)


def test_a_planted_segment_of_two_conditions_is_found_and_measured():
    frame = shoppers(6000)
    inside = (frame["region"] == "east") & (frame["age"] >= 50)
    frame["y"] = frame["p"] + np.random.default_rng(2).normal(size=6000) * np.where(inside, 5, 1)
    result = compute("segments", REGRESSION, frame)
    weakest = result.tables["weakest"]
    assert set(weakest["segment"][0].split(" and ")) == {"region is east", "age is 50 or more"}
    assert weakest["beyond_chance"].tolist() == [True] + [False] * (len(weakest) - 1)
    # A tenth of the rows have five times the others' error.
    assert weakest["ratio_lower"][0] < 5 / (0.9 + 0.5) < weakest["ratio_upper"][0]
    # The model is the true one, so those rows are only noisy.
    assert alarms("segments", REGRESSION, result) == set()


def test_missing_values_can_be_the_weak_segment():
    frame = shoppers(3000)
    blank = frame.index % 8 == 0
    frame = frame.assign(age=frame["age"].mask(blank), p=frame["p"].mask(blank, 1 - frame["p"]))
    result = compute("segments", BINARY, frame, features=["age", "region"])
    assert result.tables["weakest"]["segment"][0] == "age is missing"
    assert alarms("segments", BINARY, result) == {"weak_segment", "biased_segment"}


def test_a_search_of_pure_noise_is_not_fooled_by_its_own_finds():
    rng = np.random.default_rng(3)
    frame = pd.DataFrame(rng.normal(size=(2000, 100))).add_prefix("f").assign(p=0.0, y=rng.normal(size=2000))
    weakest = compute("segments", REGRESSION, frame).tables["weakest"]
    assert len(weakest) == 5
    assert weakest["ratio"].mean() == pytest.approx(1, abs=0.08)
    assert not weakest["beyond_chance"].any()


@pytest.mark.parametrize("base", [-1, 0])
def test_rows_that_are_merely_hard_raise_no_alarm(base):
    frame = people(np.random.default_rng(4), 20_000, slope=3, base=base)
    result = compute("segments", BINARY, frame)
    assert result.metrics["weakest_ratio"].lower > 1.5
    assert alarms("segments", BINARY, result) == set()


def test_two_unlucky_rows_are_no_weak_segment():
    frame = shoppers(150)
    frame.loc[:1, ["region", "p", "y"]] = "isles", 0.9, 0
    result = compute("segments", BINARY, frame, columns=["region"])
    isles = result.tables["named"].set_index("segment").loc["isles"]
    assert isles["small"]
    assert not isles["beyond_chance"]
    assert result.notes == ["There are too few rows (150) to search for weak segments."]
