"""Changes in what the model relies on."""

import pandas as pd

from reportgen.contract.registry import registry_of
from reportgen.results import Metric, Report, Result, records
from reportgen.review.comparison.noise import beyond_noise
from reportgen.stats.intervals import metric_change

# The least move in a feature's share of importance that is worth a reviewer's time.
MATERIAL_SHARE = 0.10


def compare_importance(before: Report, now: Report) -> Result:
    """Each feature's share and rank. Shares are used because the loss itself moves with the data."""
    methods = registry_of(now).offering("shares")
    old, new = (next(filter(None, map(run.ok, methods)), None) for run in (before, now))
    if old is None or new is None:
        return Result(notes=["Importance is not compared, because one run lacks it."] if old or new else [])
    if old.options.get("loss") != new.options.get("loss"):
        return Result(notes=["Importance is not compared, because the two runs measured different losses."])
    then, current = _shares(old), _shares(new)
    # A feature that a model does not have has no part in its predictions.
    for shares, others, report in ((then, current, before), (current, then, now)):
        inputs = set(report.features)
        shares |= {name: Metric(0, 0, 0) for name in others if name not in inputs}
    changes = {name: metric_change(then[name], current[name]) for name in current if name in then}
    old_rank, new_rank = _ranks(then), _ranks(current)
    rows = [
        {
            "feature": name,
            "before": then[name].value,
            "now": current[name].value,
            "rank_before": old_rank[name],
            "rank_now": new_rank[name],
            "moved": abs(change.value or 0) >= MATERIAL_SHARE and bool(beyond_noise(change, len(changes))),
        }
        for name, change in changes.items()
    ]
    metrics = {f"importance.{name}": change for name, change in changes.items()}
    metrics["moved_importances"] = Metric(sum(row["moved"] is True for row in rows))
    return Result(metrics, {"importance": pd.DataFrame(rows)})


def _shares(importance: Result) -> dict[str, Metric]:
    """Each single feature's added loss and its bounds, over the total added loss."""
    rows = [row for row in records(importance.tables["features"]) if not row["group"]]
    rows = [row for row in rows if row["difference"] is not None]
    total = sum(max(row["difference"], 0) for row in rows) or 1.0
    columns = ("difference", "difference_lower", "difference_upper")
    return {
        row["feature"]: Metric(*(None if row[c] is None else max(row[c], 0) / total for c in columns))
        for row in rows
    }


def _ranks(shares: dict[str, Metric]) -> dict[str, int]:
    """1 is the most important. Equal shares have the same rank."""
    values = pd.Series({name: share.value for name, share in shares.items()}, dtype=float)
    return dict(values.rank(ascending=False, method="min").astype(int).items())
