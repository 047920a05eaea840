"""Small data, and ways into the result tables, for the tests of the explanations."""

import numpy as np
import pandas as pd


def mixed_frame(rows, seed=0):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "x": rng.normal(size=rows),
            "count": rng.integers(0, 12, rows),
            "colour": rng.choice(["red", "green", "blue"], rows),
            "flag": rng.random(rows) < 0.4,
        }
    )


def curve(report, method, feature, output=None):
    table = report.tables[f"{method}.curves"]
    table = table[table["feature"] == feature]
    return (table if output is None else table[table["output"] == output]).reset_index(drop=True)
