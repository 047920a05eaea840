"""Loans with a known logistic truth, and short ways to audit a model of them."""

import numpy as np
import pandas as pd
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from tests.support import audit


def loans(count=1000, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "age": rng.integers(18, 75, count),
            "income": rng.lognormal(10.3, 0.4, count).round(2),
            "region": rng.choice(["east", "north", "south"], count),
        }
    )
    linear = 1 - 0.03 * frame["age"] - 3e-5 * frame["income"] + 0.7 * (frame["region"] == "south")
    return frame.assign(y=(rng.random(count) < expit(linear)).astype(int))


def unpenalised():
    return LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)


def pipeline(frame, *branches, final=None, **fitting):
    """`branches` are pairs of a transformer and its columns."""
    columns = list(dict.fromkeys(name for _, own in branches for name in np.atleast_1d(own).tolist()))
    model = make_pipeline(make_column_transformer(*branches), unpenalised() if final is None else final)
    return model.fit(frame[columns], frame["y"], **fitting)


def audited(model, frame, folder=None, reference=None, /, *, data=None, methods=None, **config):
    settings = {"target": "y", **(data or {})}
    if reference is not None:
        reference.to_csv(folder / "reference.csv", index=False)
        settings["reference"] = str(folder / "reference.csv")
    return audit(model, frame, {"coefficients": {}, **(methods or {})}, data=settings, **config)


def terms(report):
    assert report.ok("coefficients"), report.results["coefficients"].notes
    return report.tables["coefficients.terms"].set_index("term")


def facts(report):
    return report.results["coefficients"].options
