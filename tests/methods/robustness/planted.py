"""Models with one fault each that only a probe can show, and the true model that they are made from."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from tests.support import audit

CLASSES = {"regression": None, "binary": [0, 1], "multiclass": [0, 1, 2]}


def true_score(rows):
    return rows["a"].fillna(0) - 0.5 * (rows["b"].fillna(5) - 5)


FAULTS = {
    "cliff": lambda rows: true_score(rows) + 4 * rows["a"].between(-0.6, -0.5),
    "fragile": lambda rows: true_score(rows) + 1.5 * np.sin(200 * rows["a"].fillna(0)),
    "risky_missing": lambda rows: true_score(rows).where(rows["b"].notna(), 9),
    "wild_extrapolation": lambda rows: true_score(rows) + 50 * (rows["b"].fillna(5) - 7).clip(lower=0),
}


def model_of(score, task):
    def predict(rows):
        s = np.asarray(score(rows))
        return (
            s if task == "regression" else expit(s) if task == "binary" else softmax(np.c_[s, 0 * s, -s], 1)
        )

    return predict


def rows_of(task, truth=true_score, rows=1500, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.normal(size=rows), "b": rng.uniform(3, 7, rows)})
    expected = model_of(truth, task)(frame)
    if task == "regression":
        return frame.assign(y=expected + rng.normal(size=rows))
    chances = np.c_[1 - expected, expected] if task == "binary" else expected
    return frame.assign(y=(rng.random(rows)[:, None] > chances.cumsum(axis=1)).sum(axis=1))


def probed(score, task, frame=None, **config):
    return audit(
        model_of(score, task),
        rows_of(task) if frame is None else frame,
        {"robustness": {}},
        model={"task": task, "classes": CLASSES[task]},
        data={"target": "y"},
        **config,
    )


def faulty(task):
    return (probed(score, task) for score in FAULTS.values())
