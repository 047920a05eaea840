"""Reports in which each finding on performance is raised."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, softmax

from tests.support import audit

CLASSES = {"regression": None, "binary": [0, 1], "multiclass": [0, 1, 2]}


def outputs(task, score):
    score = np.asarray(score, dtype=float)
    classes = softmax(np.c_[score, -score, 0 * score + 1], axis=1)
    return {"regression": 10 + score, "binary": expit(score), "multiclass": classes}[task]


def rows_of(task, rows, seed=0):
    """Outcomes `y` that `outputs(task, x)` describes truly."""
    rng = np.random.default_rng(seed)
    x = 2 * rng.normal(size=rows)
    truth, draw = outputs(task, x), rng.random(rows)
    if task == "regression":
        return pd.DataFrame({"x": x, "y": truth + rng.normal(size=rows)})
    y = 1 * (draw < truth) if task == "binary" else (draw[:, None] > truth.cumsum(axis=1)).sum(axis=1)
    return pd.DataFrame({"x": x, "y": y})


def run(task, frame, *, methods=("performance",), model=None, data=None, **config):
    """An audit of the model `outputs(task, x)`."""
    return audit(
        lambda rows: outputs(task, rows["x"]),
        frame,
        {name: {} for name in methods},
        model={"task": task, "classes": CLASSES[task]} | (model or {}),
        data={"target": "y", "features": ["x"]} | (data or {}),
        **config,
    )


def by_heart(task, frame):
    """The same rows, with outcomes that are just what the model says."""
    predicted = outputs(task, frame["x"])
    chosen = {
        "regression": lambda p: p,
        "binary": lambda p: 1 * (p > 0.5),
        "multiclass": lambda p: p.argmax(1),
    }
    return frame.assign(y=chosen[task](predicted))


def faulty(task):
    frame = rows_of(task, 600)
    with tempfile.TemporaryDirectory() as folder:
        by_heart(task, frame).to_csv(reference := Path(folder) / "train.csv", index=False)
        (rival := Path(folder) / "rival.py").write_text(
            f"from {__name__} import outputs\npredict = lambda rows: outputs({task!r}, -3 - rows['x'])\n"
        )
        # The model is backwards and off in level, and its challenger is the truth.
        wrong = frame.assign(x=-frame["x"] - 3, logged=0.123)
        yield run(
            task,
            wrong,
            model={} if task == "multiclass" else {"column": "logged"},
            data={"reference": str(reference)},
            challenger={"callable": f"{rival}:predict", "classes": CLASSES[task]},
        )
    plain = rows_of(task, 3_000)
    yield run(task, by_heart(task, plain.assign(x=plain["x"].round() * 4 + 0.1)))
    few = pd.concat([frame[frame["y"] != 1], frame[frame["y"] == 1].head(10)], ignore_index=True)
    few = few.assign(w=np.where(few.index == 0, 1e4, 1), case=few.index // 2)
    yield run(task, few, data={"weight": "w", "id": "case"})
    if task == "regression":
        yield run(task, plain, model={"quantile": 0.9})
        refunded = plain.assign(y=plain["y"].mask(plain.index == 7, -1), years=1.0)
        yield run(task, refunded, model={"returns": "rates"}, data={"exposure": "years"})
    if task != "regression":
        yield run(
            task, frame.assign(x=-30 - frame["x"].abs()), model={"threshold": 0.5} if task == "binary" else {}
        )
