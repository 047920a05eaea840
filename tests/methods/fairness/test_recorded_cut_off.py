"""Recorded probabilities do not show where they were cut, so the base rate is tried beside 0.5."""

import numpy as np
import pandas as pd
import pytest

import reportgen
from tests.support import finding


@pytest.mark.parametrize("threshold", [None, 0.5])
def test_a_disparity_that_shows_only_at_the_base_rate_is_a_caution(tmp_path, threshold):
    # At 0.5, 800 of each 1,000 are accepted. At the base rate of 0.3, so are 800 men but only 400 women.
    risk = np.repeat([0.1, 0.4, 0.9, 0.1, 0.9], [400, 400, 200, 800, 200])
    frame = pd.DataFrame({"sex": np.repeat(["F", "M"], 1000), "risk": risk, "debt": np.arange(2000) % 7})
    frame["default"] = 1 * (np.arange(2000) % 10 < 3)
    config = {
        "model": {"column": "risk", "task": "binary", "favourable": "0", "threshold": threshold},
        "data": {"target": "default", "features": ["debt"]},
        "methods": {"fairness": {"groups": ["sex"]}},
        "output": {"dir": str(tmp_path), "formats": []},
    }
    report = reportgen.run(config, data=frame)
    assert report.metrics["fairness.impact_ratio.sex"].value == pytest.approx(1)
    found = finding(report, "unequal_selection")
    if threshold is None:
        assert found.severity == "caution"
        assert "the impact ratio is 0.50 if the decision threshold is the base rate, 0.30" in found.message
    else:
        assert found is None
