"""Holding our numbers against the peers'."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from benchmarks.workloads import Workload
from reportgen import Report

# As shares of the largest number compared. XGBoost and woodelf work in single precision.
DOUBLE, SINGLE = 1e-9, 1e-4
# The peers draw other shuffles than ours, so importances can agree only within their noise.
STANDARD_ERRORS = 6


class Disagreement(Exception):
    pass


def column(report: Report, method: str, name: str) -> dict[str, np.ndarray]:
    """One column of a method's curves, by feature."""
    curves = report.results[method].tables["curves"]
    return {feature: rows[name].to_numpy() for feature, rows in curves.groupby("feature", sort=False)}


def points(report: Report, method: str, workload: Workload) -> dict[str, np.ndarray]:
    """The values at which we tried each feature, typed as the peers' rows are."""
    tried = column(report, method, "value")
    return {
        name: pd.Series(tried[name]).astype(own.dtype).to_numpy() for name, own in workload.inputs.items()
    }


def difference(what: str, ours: Mapping, theirs: Mapping, allowed: float) -> float:
    """The largest difference, as a share of the peer's largest number."""
    if set(ours) != set(theirs) or any(np.size(ours[key]) != np.size(theirs[key]) for key in ours):
        raise Disagreement(f"{what}: the two cover different features or points.")
    left, right = (np.concatenate([np.ravel(side[key]) for key in ours]) for side in (ours, theirs))
    share = float(np.abs(left - right).max() / np.abs(right).max())
    if not share <= allowed:
        raise Disagreement(f"{what}: the numbers differ by {share:.1e} of the largest.")
    return share


def importance_gap(report: Report, features: list[str], theirs: np.ndarray) -> float:
    """The largest gap in standard errors of the difference; `theirs` is (features, repeats)."""
    ours = report.results["importance"].tables["features"].set_index("feature")["difference"][features]
    error = theirs.std(axis=1, ddof=1) * np.sqrt(2 / theirs.shape[1]) + DOUBLE * np.abs(theirs).max()
    gap = float(np.max(np.abs(ours.to_numpy() - theirs.mean(axis=1)) / error))
    if not gap <= STANDARD_ERRORS:
        raise Disagreement(f"Importance: the numbers differ by {gap:.1f} standard errors.")
    return gap
