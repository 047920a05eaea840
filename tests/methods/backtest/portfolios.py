"""Simulated loans and policies whose true risk is known, and audits of their recorded predictions."""

import numpy as np
import pandas as pd
from scipy.special import expit

from tests import support

GRADES = ["AA", "A", "BB", "B"]


def loans(rows=3_000, seed=0, base=-2.5):
    """`p` is the true probability of `y`; `old` is a noisier one."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=rows), "region": rng.choice(["north", "east", "south"], rows)})
    frame["p"] = expit(base + frame["x"])
    frame["old"] = expit(base + frame["x"] + 0.7 * rng.normal(size=rows))
    frame["y"] = 1 * (rng.random(rows) < frame["p"])
    frame["day"] = pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 730, rows), "D")
    frame["rating"] = np.array(GRADES)[np.searchsorted([-0.7, 0, 0.7], frame["x"])]
    return frame


def policies(rows=3_000, seed=0):
    """`p` is the true rate of claims `y` in a year; `old` is a noisier one."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=rows), "region": rng.choice(["north", "east", "south"], rows)})
    frame["p"], frame["years"] = np.exp(-1.5 + 0.6 * frame["x"]), rng.uniform(0.1, 1, rows)
    frame["old"] = frame["p"] * np.exp(0.4 * rng.normal(size=rows))
    return frame.assign(y=rng.poisson(frame["p"] * frame["years"]))


def audit(frame, backtest=None, *, model=None, methods=None, challenger=False, data=None, **config):
    roles = {"target": "y", "features": ["x", "region"]}
    roles |= {role: name for role, name in (("timestamp", "day"), ("exposure", "years")) if name in frame}
    return support.audit(
        None,
        frame,
        {"performance": {}, "backtest": backtest or {}} | (methods or {}),
        model={"column": "p"} | (model or {}),
        data=roles | (data or {}),
        **({"challenger": {"column": "old"}} if challenger else {}),
        **config,
    )


def saved(frame, folder):
    frame.to_csv(folder / "reference.csv", index=False)
    return str(folder / "reference.csv")


def alarms(report):
    return {found.code for found in report.findings if found.severity != "note"}


def status(report, code):
    return next(check.status for check in report.checks if check.code == code)
