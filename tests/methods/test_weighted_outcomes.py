"""Weights that change the answer, in the places where equal ones would hide that they are dropped."""

import numpy as np
import pandas as pd
from sklearn.metrics import confusion_matrix

from tests.methods.direct import column_model, compute, people

REGRESSION = column_model("p", task="regression")


def test_the_confusion_matrix_has_weighted_shares():
    frame = people(np.random.default_rng(0), 200).assign(w=lambda rows: 1 + 4 * rows["y"])
    shares = compute("performance", column_model("p"), frame).tables["confusion"]["share"]
    expected = confusion_matrix(frame["y"], frame["p"] > 0.5, sample_weight=frame["w"], normalize="all")
    np.testing.assert_allclose(shares, expected.ravel())


def test_the_default_cutoff_is_the_weighted_median():
    frame = pd.DataFrame({"p": np.arange(100.0), "group": ["a", "b"] * 50, "w": [1] * 79 + [10] * 21})
    result = compute("fairness", REGRESSION, frame, groups=["group"], others=["group"], favourable="high")
    assert result.options["cutoff"] == frame["p"].repeat(frame["w"]).median()


def test_the_search_goes_by_the_loss_that_a_segment_adds_by_weight():
    # The errors in a are the larger, but its rows stand for almost nobody.
    frame = pd.DataFrame({"kind": list("abcde") * 400, "p": 0.0})
    frame["y"] = frame["kind"].map({"a": 3, "b": 2}).fillna(0.1)
    frame["w"] = np.where(frame["kind"] == "a", 0.01, 1)
    weakest = compute("segments", REGRESSION, frame, weakest=1).tables["weakest"]
    assert weakest["segment"].tolist() == ["kind is b"]
