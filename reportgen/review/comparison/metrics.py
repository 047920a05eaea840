"""Changes in the metrics that describe the model and the data as a whole."""

import math
from collections import Counter

import pandas as pd

from reportgen import catalogue
from reportgen.results import Metric, Report, Result
from reportgen.review.comparison.noise import beyond_noise, difference, share_of_rows

# The metrics of the other methods restate curves and importances, which have comparisons of their own.
_COMPARED = ("performance.", "fairness.", "drift.", "surrogate.", "data.")
# These move with the data or with a rival, and say nothing new of the model itself.
RIVALS = tuple(
    f"performance.{lead}{rival}." for lead in ("", "over_") for rival in ("baseline", "challenger")
)
# Shares of the rows whose value the model cannot use.
UNUSABLE_SHARES = ("data.missing.", "data.unseen.")


def is_judged(metric: str) -> bool:
    """Whether a worse number means a worse model."""
    return metric.startswith(("performance.", "fairness.")) and not metric.startswith(RIVALS)


def compare_metrics(before: Report, now: Report) -> Result:
    then, current = _metrics(before), _metrics(now)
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
    # Each group has its own 5%, or a model with hundreds of inputs would hide a fall in its scores.
    tested = Counter(is_judged(name) for name, change in changes.items() if change.lower is not None)
    rows = [
        {
            "metric": name,
            "before": then[name].value,
            "now": current[name].value,
            "difference": change.value,
            "lower": change.lower,
            "upper": change.upper,
            "change": _kind(name, then[name], current[name], beyond_noise(change, tested[is_judged(name)])),
        }
        for name, change in changes.items()
    ]
    metrics = {f"difference.{name}": change for name, change in changes.items()}
    if judged := [row["change"] for name, row in zip(changes, rows, strict=True) if is_judged(name)]:
        metrics["worse_metrics"] = Metric(judged.count("worse"))
    return Result(metrics, {"metrics": pd.DataFrame(rows)}, notes)


def _metrics(report: Report) -> dict[str, Metric]:
    """A share of the rows is exact for its own run, but needs an interval to be set against another's."""
    metrics = report.metrics
    rows = metrics["data.rows"].value
    return {
        name: share_of_rows(metric.value, rows) if name.startswith(UNUSABLE_SHARES) else metric
        for name, metric in metrics.items()
    }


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
