"""NannyML's estimates at its defaults, run by the Python of its own environment.

It is given a metric and folders that hold reference.csv and shifted.csv, and prints a number for each.
"""

import sys
import warnings
from pathlib import Path

import nannyml
import pandas as pd


def estimate(metric: str, folder: Path) -> float:
    reference, shifted = (pd.read_csv(folder / f"{name}.csv") for name in ("reference", "shifted"))
    common = {"y_true": "y", "metrics": [metric], "chunk_number": 1}
    if metric == "mae":
        inputs = [name for name in reference if name not in ("y", "prediction")]
        estimator = nannyml.DLE(feature_column_names=inputs, y_pred="prediction", **common)
    else:
        for rows in (reference, shifted):
            rows["decision"] = 1 * (rows["prediction"] > 0.5)
        estimator = nannyml.CBPE(
            y_pred_proba="prediction", y_pred="decision", problem_type="classification_binary", **common
        )
    table = estimator.fit(reference).estimate(shifted).filter(period="analysis").to_df()
    return float(table[metric, "value"].item())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for name in sys.argv[2:]:
        print("estimate", estimate(sys.argv[1], Path(name)))
