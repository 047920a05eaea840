"""The decisions that Shapley values explain, for a model with several classes."""

import numpy as np
from scipy.special import softmax

from tests.methods.tables import mixed_frame
from tests.support import audit


def test_a_decision_starts_from_the_mean_probability_of_its_own_class():
    def model(rows):
        return softmax(np.outer(rows["x"], [-2, 0, 2]) + np.array([-1, 1, 0]), axis=1)

    frame = mixed_frame(60)[["x", "count"]]
    report = audit(model, frame, {"shapley": {"background": "all"}}, model={"classes": ["a", "b", "c"]})
    decisions = report.tables["shapley.decisions"]
    means = dict(zip("abc", model(frame).mean(axis=0), strict=True))
    assert set(decisions["output"]) - {"a"}
    np.testing.assert_allclose(decisions["base_value"], decisions["output"].map(means))
