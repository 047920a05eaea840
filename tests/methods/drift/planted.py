"""Rows that have moved from their reference in every way."""

import numpy as np

from tests.methods.tasks import cases, outcomes, reviewed


def faulty(task):
    rng, before, after = np.random.default_rng(0), cases(task, 1), cases(task, 2)
    yield reviewed(task, after.assign(b=rng.permutation(after["b"])), {"drift": {}}, before)
    after["a"] += 1.5
    after = after.assign(
        b=after["b"].mask(after.index % 4 == 0),
        kind=after["kind"].replace("u", "new"),
        y=outcomes(task, after["a"], rng),
    )
    yield reviewed(task, after, {"drift": {}}, before)
    old = before[:100].assign(day="2020-01-01")
    yield reviewed(task, old, {"drift": {"window": "1d"}}, before, data={"timestamp": "day"})
