"""The description of the data, against plain arithmetic."""

import numpy as np
import pytest

from tests.methods.tables import mixed_frame
from tests.support import audit


def test_outcomes_and_spread_are_those_of_each_class():
    frame = mixed_frame(80).assign(w=np.arange(1, 81))
    frame["y"] = np.where(frame["flag"], "yes", "no")
    report = audit(
        lambda rows: rows["count"] / 16,
        frame,
        {},
        data={"target": "y", "weight": "w"},
        model={"classes": ["no", "yes"]},
    )
    observed, chosen = (np.average(hits, weights=frame["w"]) for hits in (frame["flag"], frame["count"] > 8))
    outcomes = report.tables["data.outcomes"].set_index("output")
    np.testing.assert_allclose(outcomes.loc[["no", "yes"]], [[1 - observed, 1 - chosen], [observed, chosen]])
    variance = np.cov(frame["count"] / 16, aweights=frame["w"], ddof=0)
    assert report.metrics["data.prediction_sd"].value == pytest.approx(np.sqrt(variance))
