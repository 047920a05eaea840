"""The additive surrogate, and the tree's fidelity by depth."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from reportgen.methods.surrogate import view
from tests.support import audit


def frame(rows=2000):
    rng = np.random.default_rng(0)
    a, b, c = rng.uniform(-1, 1, (3, rows))
    blank = np.where(rng.random(rows) < 0.1, np.nan, c)
    return pd.DataFrame({"a": a, "b": a + 0.3 * b, "c": blank, "kind": rng.choice(list("pqr"), rows)})


def additive(rows):
    level = rows["kind"].map({"p": 0, "q": 1, "r": -2}).astype(float)
    return np.sin(5 * rows["a"]) - 3 * rows["b"] + 2 * (rows["c"] > 0.2) - rows["c"].isna() + level


@pytest.mark.parametrize(
    ("model", "settings"),
    [(additive, {}), (lambda rows: expit(additive(rows)), {"task": "binary", "classes": [0, 1]})],
)
def test_an_additive_model_is_reproduced_with_its_own_shapes(model, settings):
    report = audit(model, frame(), {"surrogate": {}}, model=settings)
    assert report.metrics["surrogate.additive_r2"].value > 0.99
    assert report.tables["surrogate.terms"]["feature_2"].isna().all()
    shape = report.tables["surrogate.shapes"].query("feature == 'kind'")["estimate"].to_numpy()
    np.testing.assert_allclose(shape - shape[0], [0, 1, -2], atol=0.03)
    assert view.build(report).simplest == "main_effects"


def test_what_the_shapes_leave_is_the_interaction_and_a_pair_takes_it():
    rows = frame(4000).assign(c=np.tile([-1, 1], 2000))
    report = audit(lambda of: of["a"] + of["a"] * of["c"], rows, {"surrogate": {}})
    # a and a·c are uncorrelated, and have the same variance.
    assert report.metrics["surrogate.main_effects_r2"].value == pytest.approx(0.5, abs=0.05)
    assert report.metrics["surrogate.additive_r2"].value > 0.98
    assert view.build(report).pairs[0] == ["a", "c"]


def test_fidelity_by_depth_is_that_of_halving_a_uniform_feature():
    report = audit(lambda rows: rows["a"], frame()[["a"]], {"surrogate": {}})
    depths = report.tables["surrogate.depths"].head(4)
    assert depths["leaves"].tolist() == [2, 4, 8, 16]
    np.testing.assert_allclose(1 - depths["r2"], 0.25 ** depths["depth"], rtol=0.2)
