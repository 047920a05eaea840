"""A feed of scored loans, one file a day, whose outcomes arrive later."""

from datetime import date

import numpy as np
import pandas as pd

import reportgen

DAY = date(2025, 3, 6)
ACCURATE = {"id": "accurate", "metric": "performance.roc_auc", "min": 0.55}
STABLE = {"id": "stable", "metric": "drift.psi.*", "max": 0.25}


def loans(days=5, each=200, seed=0):
    rng, rows = np.random.default_rng(seed), days * each
    x, z = rng.normal(size=(2, rows)).round(4)
    score = (1 / (1 + np.exp(-2 * x))).round(4)
    dates = pd.date_range("2025-03-01", periods=days).strftime("%Y-%m-%d").repeat(each)
    ids = [f"L{seed}x{number}" for number in range(rows)]
    bad = (rng.random(rows) < score).astype(int)
    return pd.DataFrame({"loan": ids, "day": dates, "x": x, "z": z, "score": score, "bad": bad})


def export(folder, frame, labelled=None):
    """With the `labelled` rows, the outcomes go to a file of their own."""
    for day, rows in frame.groupby("day"):
        scored = rows if labelled is None else rows.drop(columns="bad")
        scored.to_csv(folder / f"scored-{day}.csv", index=False)
    if labelled is not None:
        labelled[["loan", "bad"]].to_csv(folder / "labels.csv", index=False)


def config(folder, data=(), output=(), **more):
    own = {"path": str(folder / "scored-*.csv"), "id": "loan", "target": "bad", "timestamp": "day"}
    return {
        "model": {"column": "score", "task": "binary", "classes": ["0", "1"], "favourable": "0"},
        "data": own | dict(data),
        "methods": {"performance": {}},
        "output": {"dir": str(folder / "reports"), "formats": [], **dict(output)},
    } | more


def run(folder, as_of=DAY, **keys):
    return reportgen.run(config(folder, **keys), as_of=as_of)


def findings(report):
    return {finding.code: finding for finding in report.findings}
