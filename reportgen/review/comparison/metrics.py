"""Changes in the metrics that describe the model and the data as a whole."""

import math

import pandas as pd

from reportgen import catalogue
from reportgen.results import Metric, Report, Result
from reportgen.review.comparison.noise import beyond_noise, difference

# The metrics of the other methods restate curves and importances, which have comparisons of their own.
_COMPARED = ("performance.", "fairness.", "drift.", "surrogate.", "data.")
# Where a worse number means a worse model.
JUDGED = ("performance.", "fairness.")


def compare_metrics(before: Report, now: Report) -> Result:
    then, current = before.metrics, now.metrics
    notes = []
    compared: tuple[str, ...] = _COMPARED
    if before.model["task"] != now.model["task"] or _predicted(before) != _predicted(now):
        compared = ("drift.psi.", "data.")
        notes.append("Performance is not compared, because the two models predict different things.")
    changes = {
        name: change
        for name in current
        if name.startswith(compared) and name in then
        if (change := difference(then[name], current[name])).value is not None
    }
    tested = sum(change.lower is not None for change in changes.values())
    rows = [
        {
            "metric": name,
            "before": then[name].value,
            "now": current[name].value,
            "difference": change.value,
            "lower": change.lower,
            "upper": change.upper,
            "change": _kind(name, then[name], current[name], beyond_noise(change, tested)),
        }
        for name, change in changes.items()
    ]
    metrics = {f"difference.{name}": change for name, change in changes.items()}
    if judged := [row["change"] for name, row in zip(changes, rows, strict=True) if name.startswith(JUDGED)]:
        metrics["worse_metrics"] = Metric(judged.count("worse"))
    return Result(metrics, {"metrics": pd.DataFrame(rows)}, notes)


def _predicted(report: Report) -> set[str]:
    return set(report.model["outputs"])


def _kind(name: str, before: Metric, now: Metric, real: bool | None) -> str:
    assert before.value is not None and now.value is not None
    if math.isclose(before.value, now.value, abs_tol=1e-12):
        return "same"
    if not real:
        return "untested" if real is None else "noise"
    declared = catalogue.find_metric(name)
    better = declared[0].better if declared else None
    if better is None:
        return "changed"
    return "better" if (now.value > before.value) == (better == "higher") else "worse"
