"""A row of weight three counts as three rows, in every number that has no interval or random draw."""

import numpy as np
import pandas as pd
import pytest

from tests.methods.tables import curve
from tests.support import audit

PAIR = {"pairs": [["x", "kind"]]}
# Every value is a grid point and a bin's edge, so weights have no quantile to move.
METHODS = {
    "pdp": PAIR,
    "ice": {"curves": "all"},
    "ale": {"bins": 100, "pair_bins": 40, **PAIR},
    "interaction": {"rows": "all", **PAIR},
    "shapley": {"rows": "all", "background": "all"},
}


def model(rows):
    slope = rows["kind"].map({"p": 1, "q": -2, "r": 3}).astype(float)
    return slope * rows["x"] * (rows["z"].fillna(5) - 1) + rows["x"] ** 2


@pytest.fixture(scope="module")
def reports():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "x": rng.integers(0, 4, 50),
            "z": rng.choice([0, 1, 2, np.nan], 50),
            "kind": pd.Categorical(rng.choice(list("pqr"), 50), list("pqr"), ordered=True),
        }
    )
    weight = 1 + 2 * frame["z"].isna() + (frame["x"] > 1) + rng.integers(0, 2, 50)
    return (
        audit(model, frame.assign(w=weight), METHODS, data={"weight": "w"}),
        audit(model, frame.loc[frame.index.repeat(weight)], METHODS),
    )


@pytest.mark.parametrize(
    ("table", "columns"),
    [
        ("data.features", ["missing", "commonest_share", "median"]),
        ("data.distribution", ["share"]),
        ("data.outcomes", ["predicted"]),
        ("pdp.curves", ["estimate", "step", "share"]),
        ("pdp.features", ["range", "strength"]),
        ("pdp.surfaces", ["estimate"]),
        ("ice.spread", ["mean", "deviation", "centred_deviation"]),
        ("ice.features", ["disagreement", "movement", "opposed"]),
        ("ale.curves", ["estimate", "step", "share"]),
        ("ale.surfaces", ["estimate"]),
        ("interaction.features", ["h2", "strength"]),
        ("interaction.pairs", ["h2", "strength"]),
        ("shapley.features", ["mean_abs"]),
    ],
)
def test_weights_count_as_repeated_rows(reports, table, columns):
    weighted, repeated = (report.tables[table][columns].to_numpy(dtype=float) for report in reports)
    assert len(weighted)
    np.testing.assert_allclose(weighted, repeated, atol=1e-9)


def test_weights_decide_which_levels_are_alike():
    # By weight, z is low in p, middling in q and high in r. By rows, it is r that lies between.
    high_weight = {"p": 0.01, "q": 0.1, "r": 100}
    parts = [
        pd.DataFrame({"kind": kind, "z": [1] * high + [0] * (20 - high)})
        for kind, high in (("p", 2), ("q", 18), ("r", 10))
    ]
    frame = pd.concat(parts, ignore_index=True)
    frame["w"] = np.where(frame["z"] == 1, frame["kind"].map(high_weight), 1)
    report = audit(lambda rows: rows["z"], frame, {"ale": {"pairs": []}}, data={"weight": "w"})
    assert curve(report, "ale", "kind")["value"][1] == "q"
