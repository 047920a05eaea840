"""Copies of a row tell nothing new, so under data.cluster they narrow no curve's interval."""

import numpy as np
import pandas as pd
import pytest

from tests.support import audit

METHODS = {"pdp": {"pairs": []}, "ale": {"pairs": [], "bins": 4}, "importance": {}, "surrogate": {}}


def model(rows):
    return rows["a"] * (1 + rows["b"]) + np.sin(3 * rows["b"]) * (rows["kind"] == "p")


@pytest.fixture(scope="module")
def reports():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"a": rng.normal(size=300), "b": rng.normal(size=300), "kind": rng.choice(list("pqr"), 300)}
    )
    frame = frame.assign(y=model(frame) + rng.normal(size=300), customer=range(300))
    data = {"target": "y", "features": ["a", "b", "kind"]}
    copied = pd.concat([frame] * 6, ignore_index=True)
    return audit(model, frame, METHODS, data=data), audit(
        model, copied, METHODS, data=data | {"cluster": "customer"}
    )


@pytest.mark.parametrize(
    ("table", "prefix"),
    [("pdp.curves", ""), ("ale.curves", ""), ("ale.curves", "step_"), ("importance.features", "difference_")],
)
def test_intervals_are_about_as_wide_as_on_the_originals(reports, table, prefix):
    original, copied = (
        (of.tables[table][f"{prefix}upper"] - of.tables[table][f"{prefix}lower"]).mean() for of in reports
    )
    assert copied == pytest.approx(original, rel=0.2)
