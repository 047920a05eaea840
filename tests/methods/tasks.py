"""A true model and its rows for each task, in which tests plant faults."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from tests.support import audit

TASKS = ("regression", "binary", "multiclass")
CLASSES = {"regression": None, "binary": [0, 1], "multiclass": [0, 1, 2]}


def predictions(task, score):
    score = np.asarray(score, dtype=float)
    if task == "multiclass":
        return softmax(np.c_[-score, score, 0 * score], axis=1)
    return expit(score) if task == "binary" else 10 + score


def outcomes(task, score, rng):
    expected = predictions(task, score)
    if task == "regression":
        return expected + rng.normal(size=len(expected))
    drawn = rng.random(len(expected))
    return (
        1 * (drawn < expected) if task == "binary" else (drawn[:, None] > expected.cumsum(axis=1)).sum(axis=1)
    )


def cases(task, seed, rows=600):
    """The outcome `y` follows `a`; `b` goes with `a`, and `kind` with nothing."""
    rng = np.random.default_rng(seed)
    a = rng.normal(size=rows)
    frame = pd.DataFrame({"a": a, "b": a + rng.normal(0, 0.5, rows), "kind": rng.choice(list("uvw"), rows)})
    return frame.assign(y=outcomes(task, a, rng))


def reading_every_column(model):
    """The same predictions, from a model that cannot be proven to ignore any column."""

    def predict(rows):
        for _, column in rows.items():
            str(column.iloc[0])
        return model(rows)

    return predict


def reviewed(task, frame, methods, reference=None, *, score=lambda rows: rows["a"], data=None, **config):
    """The report on the model of this `score`."""
    with TemporaryDirectory() as folder:
        data = {"target": "y", **(data or {})}
        if reference is not None:
            data["reference"] = Path(folder) / "reference.csv"
            reference.to_csv(data["reference"], index=False)
        model = {"task": task, "classes": CLASSES[task]}
        predict = reading_every_column(lambda rows: predictions(task, score(rows)))
        return audit(predict, frame, methods, model=model, data=data, **config)
