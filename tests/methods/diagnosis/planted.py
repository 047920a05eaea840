"""A model that ignores an input, reverses one or straightens one; and outcomes joined to the wrong rows."""

from functools import cache

import numpy as np

from tests.methods.diagnosis.simulated import cases, diagnosed, true_score

# The column that each finding should name.
CULPRITS = {"input_ignored": "b", "wrong_sign": "b", "misspecified_effect": "a", "suspect_outcomes": "source"}


def curved(rows):
    return true_score(rows) + 0.6 * (rows["a"] ** 2 - 1)


def with_fault(kind, code):
    """The rows, and the model's score."""
    frame = cases(kind, 0, 3000, curved if code == "misspecified_effect" else true_score)
    if code == "suspect_outcomes":
        shuffled = np.flatnonzero(frame["source"] == "broker")
        donors = np.random.default_rng(0).permutation(shuffled)
        for column in ("y", "years"):
            frame.loc[shuffled, column] = frame[column].to_numpy()[donors]
    slope = {"input_ignored": 0, "wrong_sign": 0.7}.get(code, -0.7)
    return frame, lambda rows: rows["a"] + slope * rows["b"] + 0.8 * (rows["kind"] == "u")


@cache
def planted(kind, code):
    methods = {"segments": {"columns": ["source"]}} if code == "suspect_outcomes" else None
    return diagnosed(kind, *with_fault(kind, code), methods=methods)


def faulty(task):
    yield from (planted(task, code) for code in CULPRITS)
