"""Rows whose outcomes follow a known score, and models of any other score, for each kind of prediction."""

import numpy as np
import pandas as pd
from scipy.special import expit, ndtri, softmax

from tests.support import audit

KINDS = ("regression", "counts", "quantile", "binary", "multiclass")
QUANTILE = 0.8
MODELS = {
    "regression": {"task": "regression"},
    "counts": {"task": "regression", "returns": "rates"},
    "quantile": {"task": "regression", "quantile": QUANTILE},
    "binary": {"task": "binary", "classes": [0, 1]},
    "multiclass": {"task": "multiclass", "classes": [0, 1, 2]},
}
FEATURES = ["a", "b", "kind"]
START = pd.Timestamp("2020-01-01")


def true_score(rows):
    return rows["a"] - 0.7 * rows["b"] + 0.8 * (rows["kind"] == "u")


def predictions(kind, score):
    score = np.asarray(score, dtype=float)
    if kind == "multiclass":
        return softmax(np.c_[-score, score, 0 * score], axis=1)
    if kind == "counts":
        return np.exp(score / 2)
    return expit(score) if kind == "binary" else 10 + score + (kind == "quantile") * ndtri(QUANTILE)


def cases(kind, seed, rows=2000, truth=true_score):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "a": rng.normal(size=rows),
            "b": rng.normal(size=rows),
            "kind": rng.choice(list("uvw"), rows),
            "source": rng.choice(["branch", "web", "broker"], rows),
            "day": START + pd.to_timedelta(rng.integers(0, 700, rows), "D"),
            "years": rng.uniform(0.2, 2, rows),
        }
    )
    score = np.asarray(truth(frame))
    expected, drawn = predictions(kind, score), rng.random(rows)
    if kind == "counts":
        return frame.assign(y=rng.poisson(expected * frame["years"]))
    if kind == "binary":
        return frame.assign(y=1 * (drawn < expected))
    if kind == "multiclass":
        return frame.assign(y=(drawn[:, None] > expected.cumsum(axis=1)).sum(axis=1))
    return frame.assign(y=10 + score + rng.normal(size=rows))


def diagnosed(kind, frame, score=true_score, *, methods=None, model=None, data=None, **config):
    """The report on the model of this `score`; or with None, on the predictions in `model["column"]`."""
    columns = {"target": "y", "features": FEATURES} | ({"exposure": "years"} if kind == "counts" else {})
    return audit(
        score and (lambda rows: predictions(kind, score(rows))),
        frame,
        {"diagnosis": {}} | (methods or {}),
        model=MODELS[kind] | (model or {}),
        data=columns | (data or {}),
        **config,
    )


def raised(report):
    """The inputs that each of the diagnosis's findings names, by its code."""
    return {found.code: list(found.subjects) for found in report.findings if found.section == "diagnosis"}
