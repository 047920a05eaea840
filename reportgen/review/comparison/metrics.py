"""Changes in the metrics that describe the model and the data as a whole."""

import math
from collections import Counter
from typing import Any

import pandas as pd

from reportgen.contract.registry import Registry, registry_of
from reportgen.errors import NO_EARLIER_OUTCOMES
from reportgen.results import Metric, Report, Result
from reportgen.review.comparison.feed import same_rows
from reportgen.review.comparison.noise import beyond_noise, difference, share_of_rows
from reportgen.review.comparison.setup import is_upgrade
from reportgen.stats.experience import factor_off

# These move with the data or with a rival, and say nothing new of the model itself.
RIVALS = tuple(
    f"performance.{lead}{rival}."
    for lead in ("", "over_")
    for rival in ("baseline", "challenger", "reference")
)
# These are right at 1, and worse on either side of it.
RATIOS = ("performance.actual_over_expected", "performance.breach_ratio", "backtest.calibration_slope")
# Shares of the rows whose value the model cannot use.
UNUSABLE_SHARES = ("data.missing.", "data.unseen.")
# These are stored for a model of a quantile too, and say nothing of its quality.
OF_THE_MEAN = tuple(f"performance.{name}" for name in ("rmse", "mae", "r2", "mape"))
# With an exposure, format versions 1 and 2 held these for totals, and later ones hold them for rates.
_REDEFINED = (".gamma_deviance", ".tweedie_deviance")
# What a difference on the same rows is called where only a paired test could tell whether it is real.
UNPAIRED = ("maybe_worse", "unpaired")
NOT_PAIRED = (
    "Both runs scored the same rows, so a small difference in a score may be real, and only a paired test "
    "can tell. For that test, audit one model with the other as its challenger."
)


def is_judged(metric: str) -> bool:
    """Whether a worse number means a worse model."""
    return metric.startswith(("performance.", "fairness.", *RATIOS)) and not metric.startswith(RIVALS)


def compare_metrics(before: Report, now: Report) -> Result:
    then, current = _metrics(before), _metrics(now)
    notes = []
    registry = registry_of(now)
    compared = tuple(f"{name}." for name in registry.evidence if registry.is_compared(name))
    old, new = before.model, now.model
    # Runs of format versions 1 and 2 do not say which quantile their model predicts.
    other_quantile = old.get("quantile", new.get("quantile")) != new.get("quantile")
    if old["task"] != new["task"] or set(old["outputs"]) != set(new["outputs"]) or other_quantile:
        compared = ("drift.psi.", "data.")
        notes.append("Performance is not compared, because the two models predict different things.")
    regrouped = tuple(f".{name}" for name in _regrouped(before, now))
    if regrouped:
        notes.append("Groups that an earlier release formed in another way are not compared.")
    left_out = set(OF_THE_MEAN) if new.get("quantile") else set()
    if now.config["data"].get("exposure") and ("quantile" in old) != ("quantile" in new):
        left_out |= (
            redefined := {name for name in current.keys() & then.keys() if name.endswith(_REDEFINED)}
        )
        notes += ["Deviances that an earlier release took of totals are not compared."] * bool(redefined)
    unscored = [run for run in (before, now) if _awaits_outcomes(run)]
    if unscored:
        notes.append("This run has no outcomes." if unscored[-1] is now else NO_EARLIER_OUTCOMES)
    changes = {
        name: change
        for name in current
        if name.startswith(compared)
        and name in then
        and not name.endswith(regrouped)
        and name not in left_out
        if (change := difference(then[name], current[name])).value is not None
    }
    # Each group has its own 5%, or a model with hundreds of inputs would hide a fall in its scores.
    tested = Counter(is_judged(name) for name, change in changes.items() if change.lower is not None)
    real = {name: beyond_noise(change, tested[is_judged(name)]) for name, change in changes.items()}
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
        if any(row["change"] in UNPAIRED for row in rows):
            notes.append(NOT_PAIRED)
    metrics = {f"difference.{name}": change for name, change in changes.items()}
    judged = [row["change"] for name, row in zip(changes, rows, strict=True) if is_judged(name)]
    # Selection rates need no outcomes, but that they held does not show that nothing worsened.
    if "worse" in judged or (judged and not unscored):
        worse, undecided = judged.count("worse"), judged.count("maybe_worse")
        metrics["worse_metrics"] = Metric(worse, worse, worse + undecided) if undecided else Metric(worse)
    return Result(metrics, {"metrics": pd.DataFrame(rows)}, notes)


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


def _regrouped(before: Report, now: Report) -> list[str]:
    """The attributes of which, since an upgrade, most groups are new: codes were once ranges."""
    tables = [run.tables.get("fairness.groups") for run in (before, now)]
    if not is_upgrade(before, now) or any(table is None for table in tables):
        return []
    then, current = (
        {str(name): set(groups) for name, groups in table.groupby("attribute")["group"]}
        for table in tables
        if table is not None
    )
    return [
        name
        for name in current.keys() & then.keys()
        if len(current[name] - then[name]) > len(current[name]) / 2 and len(current[name]) != len(then[name])
    ]


def _metrics(report: Report) -> dict[str, Metric]:
    """A share of the rows is exact for its own run, but needs an interval to be set against another's."""
    metrics = report.metrics
    rows = metrics["data.rows"].value
    return {
        name: share_of_rows(metric.value, rows) if name.startswith(UNUSABLE_SHARES) else metric
        for name, metric in metrics.items()
    }


def _kind(registry: Registry, name: str, before: Metric, now: Metric, real: bool | None) -> str:
    assert before.value is not None and now.value is not None
    if math.isclose(before.value, now.value, abs_tol=1e-12):
        return "same"
    if not real:
        return "untested" if real is None else "noise"
    if name.startswith(RATIOS):
        return "worse" if factor_off(now.value) > factor_off(before.value) else "better"
    declared = registry.find_metric(name)
    better = declared[0].better if declared else None
    if better is None:
        return "changed"
    return "better" if (now.value > before.value) == (better == "higher") else "worse"
