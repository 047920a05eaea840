"""Rows without outcomes that have moved to where the model is weak."""

import numpy as np

from tests.methods.tasks import cases, outcomes, reviewed


def faulty(task):
    reference, rng = cases(task, 1, rows=2000), np.random.default_rng(0)
    # Where `kind` is "u", the outcome has nothing to do with the model's score.
    unrelated = outcomes(task, rng.normal(size=len(reference)), rng)
    reference["y"] = np.where(reference["kind"] == "u", unrelated, reference["y"])
    rows = cases(task, 0).assign(kind="u", y=np.nan)
    rows["a"] *= 1 if task == "regression" else 0.3
    yield reviewed(task, rows, {"estimated": {}}, reference)
