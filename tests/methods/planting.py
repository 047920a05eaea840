"""Small audits of any task around one score, for the faults that limit explanations."""

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from tests.support import audit


def uniform_rows(rows=400):
    """`a`, its near copy `b`, and the independent `c` and `d`."""
    a, b, c, d = np.random.default_rng(0).uniform(-1, 1, (4, rows))
    return pd.DataFrame({"a": a, "b": a + 0.05 * b, "c": c, "d": d})


def outputs(task, score):
    score = np.asarray(score, dtype=float)
    if task == "multiclass":
        return softmax(np.c_[-score, score, 0 * score - 1], axis=1)
    return expit(score) if task == "binary" else score


def audit_score(task, score, frame, methods, **data):
    classes = {"binary": [0, 1], "multiclass": [0, 1, 2]}.get(task)
    settings = {"model": {"task": task, "classes": classes}, "data": data}
    return audit(lambda rows: outputs(task, score(rows)), frame, methods, **settings)
