"""A model that marks one group down, which it is given and can also infer."""

import numpy as np

from tests.methods.tasks import cases, reviewed


def faulty(task):
    frame = cases(task, 0).assign(group=np.tile(["p", "q"], 300))
    frame["club"] = frame["group"] == "p"
    frame.loc[:5, "group"] = "Q"
    frame.loc[6:7, "group"] = "r"
    favourable = {"regression": "high", "binary": "1", "multiclass": "1"}[task]
    yield reviewed(
        task,
        frame,
        {"fairness": {"groups": ["group"], "favourable": favourable}},
        score=lambda rows: rows["a"] - 2 * rows["club"],
        data={"features": ["a", "club", "group"]},
    )
