"""The description of the data that every report carries, with the signs of what is wrong with it."""

from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.profile.column_kinds import like_an_id
from reportgen.methods.profile.leaks import find_leaks
from reportgen.methods.profile.repeats import repeated_rows, shared_ids
from reportgen.methods.profile.stuck import is_stuck, stuck_roles
from reportgen.methods.profile.suspects import suspect_table
from reportgen.methods.profile.tables import Feature
from reportgen.plugin import (
    ANONYMOUS_ROWS,
    Audit,
    Dataset,
    ExpectedColumn,
    MethodOptions,
    Metric,
    Result,
    level_name,
)
from reportgen.stats import tidy
from reportgen.stats.coding import Coded, coded
from reportgen.stats.counted import CountedMetrics
from reportgen.stats.dependence import partners
from reportgen.stats.grids import MOST_LEVELS, leading_levels, numeric_points
from reportgen.stats.intervals import effective_rows
from reportgen.stats.scores import Scored
from reportgen.stats.sensitive_columns import sensitive_attribute

HISTOGRAM_BINS = 30


def compute(audit: Audit, options: MethodOptions) -> Result:
    data, weighed = audit.data, audit.sample("all")
    columns = [coded(audit, weighed, name) for name in data.features]
    target_r2, leaks = find_leaks(audit, weighed, columns)
    described = [_describe(audit, weighed, column) for column in columns]
    features = pd.DataFrame(
        [row | {"target_r2": target_r2[row["feature"]]} for row in described],
        columns=list(Feature.__annotations__),
    )
    metrics: dict[str, Metric] = {}
    for measure in ("missing", "unseen"):
        metrics |= {
            f"{measure}.{row.feature}": Metric(getattr(row, measure)) for row in features.itertuples()
        }
    found = CountedMetrics(metrics)
    for name in features.loc[features["unseen"].isna(), "feature"]:
        found.add(f"unseen.{name}", Metric(None), "the model does not say which levels it was fitted on")
    if data.target is not None:
        metrics["unlabelled_rows"] = Metric(np.isnan(data.target).sum())
    if audit.config.data.weight:
        metrics["effective_rows"] = Metric(effective_rows(data.weight))
    if audit.config.data.id:
        metrics["repeated_ids"] = Metric(data.column(audit.config.data.id).dropna().duplicated().sum())
    repeats = repeated_rows(audit)
    metrics |= {name: Metric(rows) for name, rows in zip(repeats["measure"], repeats["rows"], strict=True)}
    related = partners(audit) if columns else {}
    associations = [(name, *partner) for name, close in related.items() for partner in close]
    return Result(
        metrics=metrics,
        tables={
            "features": features,
            "distribution": tidy.stacked(
                (
                    _distribution(audit, column, weighed.weight)
                    for column in columns
                    if not column.feature.identifying
                ),
                "feature value lower_edge upper_edge share",
            ),
            "associations": pd.DataFrame(associations, columns=["feature", "partner", "association"]),
            "outcomes": _outcomes(audit),
            "repeats": repeats,
            "shared_ids": shared_ids(audit),
            "leaks": leaks,
            "suspects": suspect_table(audit, weighed),
            "counts": found.table(),
        },
        notes=[*data.tidied, *(audit.reference.tidied if audit.reference else ())],
        options={"stuck_roles": stuck_roles(audit)},
    )


def _describe(audit: Audit, data: Dataset, column: Coded) -> dict[str, Any]:
    feature = column.feature
    share = np.bincount(column.codes, data.weight) / data.weight.sum()
    judged = _unseen(audit, column)
    unseen = np.zeros(len(column.values), dtype=bool) if judged is None else judged
    nameable = ((column.counts >= ANONYMOUS_ROWS) | audit.config.output.include_rows) & (
        not feature.identifying
    )
    commonest = int(share.argmax())
    described = {
        "feature": feature.name,
        "kind": feature.kind,
        "ordered": feature.ordered,
        "distinct": len(column.values),
        "missing": share[-1] if column.has_missing else 0.0,
        "infinite": share[: column.present][~column.finite].sum() if feature.is_numeric else 0.0,
        "unseen": np.nan if judged is None else share[unseen].sum(),
        "unseen_rows": int(column.counts[unseen].sum()),
        "value_unseen": next(map(level_name, column.values[unseen & nameable]), None),
        "value_commonest": feature.reported(column.values.iloc[commonest]) if nameable[commonest] else None,
        "commonest_share": share[commonest] if nameable[commonest] else np.nan,
        "minimum": np.nan,
        "median": np.nan,
        "maximum": np.nan,
        "like_an_id": feature.name != audit.config.data.timestamp and like_an_id(column),
        "sensitive": sensitive_attribute(column),
        "identifying": feature.identifying,
        "stuck": len(column.values) == 1
        and is_stuck(audit, data, feature.name, _expected(audit, feature.name)),
    }
    if feature.is_numeric and column.present and not feature.identifying:
        below = share[: column.present].cumsum()
        middle = int(np.searchsorted(below, below[-1] / 2 * (1 - 1e-12)))
        for name, position in (("minimum", 0), ("median", middle), ("maximum", column.present - 1)):
            described[name] = next(map(float, numeric_points(audit, column, np.array([position]))), np.nan)
    return described


def _expected(audit: Audit, name: str) -> ExpectedColumn | None:
    expectations, frame = audit.model.expectations, audit.data.frame
    expected = expectations.columns or ()
    # A model may know its columns by other spellings, or by position alone.
    by_name = dict(zip(frame, expected, strict=True)) if len(expected) == frame.shape[1] else {}
    return (by_name or {each.name: each for each in expected}).get(name)


def _unseen(audit: Audit, column: Coded) -> np.ndarray | None:
    """Which distinct values are levels that the model was not fitted on. None where it does not say."""
    known = _expected(audit, column.feature.name)
    if known is None or known.levels is None or column.feature.is_numeric:
        has_no_levels = column.feature.is_numeric or column.values.dtype.kind in "iufbM"
        return np.zeros(len(column.values), dtype=bool) if has_no_levels else None
    names = {None, *map(level_name, known.levels)}
    return np.array([level_name(value) not in names for value in column.values])


def _distribution(audit: Audit, column: Coded, weight: np.ndarray) -> tidy.Columns:
    """A share for each level or each of a few numbers; for other numbers, a histogram and "missing"."""
    share = np.bincount(column.codes, weight) / weight.sum()
    listed = leading_levels(audit, column, MOST_LEVELS)
    edges, heights = np.empty(0), np.empty(0)
    if column.feature.is_numeric and (
        column.present > 2 * HISTOGRAM_BINS or len(listed) < len(column.values) or not column.finite.all()
    ):
        listed = np.arange(column.present, len(column.values))
        ends = numeric_points(audit, column, np.array([0, column.present - 1])).to_numpy(dtype=float)
        if len(ends) == 2:
            edges = np.linspace(ends[0], ends[1], HISTOGRAM_BINS + 1)
            if not (column.numbers[column.finite] % 1).any():
                # Each bin holds equally many whole numbers, or the histogram would look like a comb.
                width = np.ceil(edges[1] - edges[0])
                edges = np.arange(ends[0] - 0.5, ends[1] + width, width)
            heights = np.histogram(
                np.clip(column.numbers, *ends), edges, weights=share[: column.present] * column.finite
            )[0]
    blank = np.full(len(listed), np.nan)
    return {
        "feature": np.full(len(heights) + len(listed), column.feature.name, dtype=object),
        "value": np.r_[
            np.full(len(heights), None), tidy.reported(column.feature, column.values.take(listed))
        ],
        "lower_edge": np.r_[edges[:-1], blank],
        "upper_edge": np.r_[edges[1:], blank],
        "share": np.r_[heights, share[listed]],
    }


def _outcomes(audit: Audit) -> pd.DataFrame:
    """The mean target and prediction; for a classifier, each class's share of the outcomes and decisions."""
    data, model = audit.data, audit.model
    predictions, rows = audit.predictions(), data.labelled

    def observed(values: Any) -> float:
        return float(np.average(values[rows], weights=data.weight[rows])) if len(rows) else np.nan

    if not model.classes:
        expected = Scored.of(model, data, predictions).predictions[:, 0]
        means = [(model.outputs[0], observed(data.target), np.average(expected, weights=data.weight))]
    else:
        chosen = model.decide(predictions)
        means = [
            (name, observed(data.target == at), np.average(chosen == at, weights=data.weight))
            for at, name in enumerate(model.classes)
        ]
    return pd.DataFrame(means, columns=["output", "observed", "predicted"])
