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
    # The same decisions overall, and opposite ones for the two kinds.
    frame = cases(task, 1).assign(group=np.tile(["p", "q"], 300), kind=np.repeat(["u", "v"], 300))
    yield reviewed(
        task,
        frame,
        {"fairness": {"groups": ["group"], "controls": ["kind"], "favourable": favourable}},
        score=lambda rows: rows["a"] + 2 * ((rows["group"] == "p") == (rows["kind"] == "u")) - 1,
        data={"features": ["a", "kind", "group"]},
    )
    if task == "binary":
        frame = cases(task, 0, 2000).assign(group=np.tile(["p", "q"], 1000))
        yield reviewed(
            task,
            frame.assign(club=frame["group"] == "p"),
            {"fairness": {"groups": ["group"], "favourable": favourable, "alternatives": True}},
            score=lambda rows: rows["a"] - 2 * rows["club"],
            data={"features": ["a", "club"]},
        )
