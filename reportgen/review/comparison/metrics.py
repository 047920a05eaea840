"""Changes in the metrics that describe the model and the data as a whole."""

import math
from collections import Counter
from typing import Any

import pandas as pd

from reportgen.contract.registry import Registry, registry_of
from reportgen.contract.tracking import Tracking
from reportgen.results import Metric, Report, Result
from reportgen.review.comparison.feed import same_rows
from reportgen.review.comparison.noise import beyond_noise, share_of_rows
from reportgen.stats.experience import factor_off
from reportgen.stats.intervals import metric_change

NO_EARLIER_OUTCOMES = "The earlier run had no outcomes."
NOT_PAIRED = (
    "Both runs scored the same data, so a small difference in a metric may be real, and only a paired test "
    "can tell. For that test, audit one model with the other as its challenger."
)


def compare_metrics(before: Report, now: Report) -> Result:
    registry, notes = registry_of(now), []
    tracking = registry.tracking
    then, current = _metrics(before, tracking), _metrics(now, tracking)
    compared = tuple(f"{name}." for name in registry.evidence if registry.is_compared(name))
    old, new = before.model, now.model
    if any(old[key] != new[key] for key in ("task", "quantile")) or set(old["outputs"]) != set(
        new["outputs"]
    ):
        compared = tracking.of_inputs
        notes.append("Performance is not compared, because the two models predict different things.")
    left_out = tracking.of_the_mean if new["quantile"] else ()
    unscored = [run for run in (before, now) if _awaits_outcomes(run)]
    if unscored:
        notes.append("This run has no outcomes." if unscored[-1] is now else NO_EARLIER_OUTCOMES)
    changes = {
        name: change
        for name in current
        if name.startswith(compared) and name in then and not name.startswith(left_out)
        if (change := metric_change(then[name], current[name])).value is not None
    }
    # Each group has its own 5%, or a model with hundreds of inputs would hide a fall in its scores.
    tested = Counter(tracking.is_score(name) for name, change in changes.items() if change.lower is not None)
    real = {name: beyond_noise(change, tested[tracking.is_score(name)]) for name, change in changes.items()}
    rows = [
        {
            "metric": name,
            "before": then[name].value,
            "now": current[name].value,
            "difference": change.value,
            "lower": change.lower,
            "upper": change.upper,
            "change": _kind(registry, name, then[name], current[name], real[name]),
        }
        for name, change in changes.items()
    ]
    if same_rows(before, now):
        rows = [_on_the_same_rows(row, registry) for row in rows]
        if any(row["change"] in ("maybe_worse", "unpaired") for row in rows):
            notes.append(NOT_PAIRED)
    metrics = {f"difference.{name}": change for name, change in changes.items()}
    judged = [row["change"] for name, row in zip(changes, rows, strict=True) if tracking.is_score(name)]
    # Selection rates need no outcomes, but that they held does not show that nothing worsened.
    if "worse" in judged or (judged and not unscored):
        worse, undecided = judged.count("worse"), judged.count("maybe_worse")
        metrics["worse_metrics"] = Metric(worse, worse, worse + undecided) if undecided else Metric(worse)
    options = {"lacked_outcomes": True} if unscored and unscored[-1] is before else {}
    return Result(metrics, {"metrics": pd.DataFrame(rows)}, notes, options)


def _on_the_same_rows(row: dict[str, Any], registry: Registry) -> dict[str, Any]:
    """The row without what holds only for independent samples: its interval, and "within noise".

    Two models' errors on the same rows go together, so a paired test detects far smaller differences. It
    needs each row's predictions, which a run does not store. A difference that exceeds even the unpaired
    interval is real.
    """
    change = row["change"]
    if change == "noise":
        direction = _kind(registry, row["metric"], Metric(row["before"]), Metric(row["now"]), real=True)
        change = "maybe_worse" if direction == "worse" else "unpaired"
    return row | {"lower": None, "upper": None, "change": change}


def _awaits_outcomes(report: Report) -> bool:
    """Whether the config names a target, and no row has one."""
    unlabelled, rows = (report.data.metrics.get(name, Metric(None)) for name in ("unlabelled_rows", "rows"))
    return bool(report.config["data"]["target"]) and unlabelled.value == rows.value


def _metrics(report: Report, tracking: Tracking) -> dict[str, Metric]:
    """A share of the rows is exact for its own run, but needs an interval to be set against another's."""
    metrics = report.metrics
    rows = metrics["data.rows"].value
    return {
        name: share_of_rows(metric.value, rows) if name.startswith(tracking.unusable_shares) else metric
        for name, metric in metrics.items()
    }


def _kind(registry: Registry, name: str, before: Metric, now: Metric, real: bool | None) -> str:
    assert before.value is not None and now.value is not None
    if math.isclose(before.value, now.value, abs_tol=1e-12):
        return "same"
    if not real:
        return "untested" if real is None else "noise"
    if name.startswith(registry.tracking.ratios):
        return "worse" if factor_off(now.value) > factor_off(before.value) else "better"
    declared = registry.find_metric(name)
    better = declared[0].better if declared else None
    if better is None:
        return "changed"
    return "better" if (now.value > before.value) == (better == "higher") else "worse"
