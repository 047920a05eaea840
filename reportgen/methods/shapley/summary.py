"""Shapley values as tables and metrics. Whatever describes an individual has a `row` column."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.methods.shapley import POOLED, Options
from reportgen.methods.shapley.cases import Case
from reportgen.methods.shapley.reasons import held_values, identified_rows, ranked_reasons
from reportgen.methods.shapley.values import Attribution
from reportgen.plugin import Audit, Dataset, Metric
from reportgen.stats import tidy
from reportgen.stats.intervals import mean_and_margin


def summary(
    audit: Audit, rows: Dataset, found: Attribution, shown: Sequence[str]
) -> tuple[pd.DataFrame, dict[str, Metric]]:
    """The mean size of each feature's values: by output in the table, over all outputs in the metrics."""
    sizes, weight, cluster = np.abs(found.values), rows.weight, rows.cluster
    mean, margin = mean_and_margin(sizes, weight, cluster)
    table = _long({"feature": found.players, "output": audit.model.outputs})
    table = table.assign(**tidy.with_bounds("mean_abs", mean.ravel(), margin.ravel()))
    table["mean_abs_lower"] = table["mean_abs_lower"].clip(lower=0)
    table = table[table["feature"].isin([*shown, POOLED])]

    pooled = sizes.mean(axis=2)
    size, size_margin = mean_and_margin(pooled, weight, cluster)
    total = size.sum()
    share = size / (total or np.nan)
    # The delta method for a ratio of two means.
    _, share_margin = mean_and_margin(pooled - share * pooled.sum(axis=1, keepdims=True), weight, cluster)
    metrics = {"sampling_error": Metric(found.margin.mean() / sizes.mean() if total else 0.0)}
    for name in shown:
        at = found.players.index(name)
        metrics[f"mean_abs.{name}"] = _bounded(size[at], size_margin[at], np.inf)
        metrics[f"share.{name}"] = _bounded(share[at], share_margin[at] / (total or 1), 1)
    return table.sort_values("mean_abs", ascending=False, kind="stable", ignore_index=True), metrics


def row_values(audit: Audit, rows: Dataset, found: Attribution) -> pd.DataFrame:
    """Every contribution, beside the value that the feature has in that row."""
    outputs = audit.model.outputs
    table = _long({"row": rows.row, "feature": found.players, "output": outputs})
    held = np.full((len(rows), len(found.players)), None, dtype=object)
    for at, name in enumerate(found.players):
        held[:, at] = held_values(rows, name, np.arange(len(rows)))
    table["value"] = pd.Series(held.repeat(len(outputs)), dtype=object)
    return table.assign(**tidy.with_bounds("contribution", found.values.ravel(), found.margin.ravel()))


def decisions(audit: Audit, cases: list[Case], base: np.ndarray) -> pd.DataFrame:
    """What the model said in each case. `direction` is the sign of the contributions that led to it.

    `base` is (cases, outputs).
    """
    model, data = audit.model, audit.data
    positions = np.array([position for _, position in cases])
    predictions = audit.predictions()[positions]
    output = model.decide(predictions) if model.task == "multiclass" else np.zeros(len(cases), dtype=int)
    predicted = audit.on_scale(predictions)[np.arange(len(cases)), output]
    actual = np.full(len(cases), np.nan) if data.target is None else data.target[positions]
    table = identified_rows(audit, positions).assign(
        case=[kind for kind, _ in cases],
        output=[model.outputs[at] for at in output],
        prediction=predicted,
        base_value=base[np.arange(len(cases)), output],
    )
    if model.task == "regression":
        return table.assign(decision=None, actual=actual, direction=np.where(predicted < base[:, 0], -1, 1))
    decided = [model.classes[at] for at in model.decide(predictions)]
    return table.assign(
        decision=decided,
        actual=[None if np.isnan(at) else model.classes[int(at)] for at in actual],
        direction=np.where(table["output"] == decided, 1, -1),
    )


def with_reasons(values: pd.DataFrame, decided: pd.DataFrame, options: Options, least: float) -> pd.DataFrame:
    """The values behind each decision, with `reason` ranking those that pushed hardest toward it."""
    table = decided[["row", "output", "direction"]].drop_duplicates().merge(values, on=["row", "output"])
    players = table["feature"].unique().tolist()
    push = (table["contribution"] * table["direction"]).to_numpy().reshape(-1, len(players))
    reasons = ranked_reasons(push, players, options, least).set_index(["position", "feature"])["rank"]
    ranks = reasons.reindex(pd.MultiIndex.from_product([range(len(push)), players]))
    return table[values.columns].assign(reason=ranks.astype("Int64").array)


def _long(axes: dict[str, Sequence[str] | np.ndarray]) -> pd.DataFrame:
    """One row for each cell of an array with these axes, in the order of `ravel`."""
    return pd.MultiIndex.from_product(list(axes.values()), names=list(axes)).to_frame(index=False)


def _bounded(value: float, margin: float, most: float) -> Metric:
    return Metric(value, *np.clip([value - margin, value + margin], 0, most))
