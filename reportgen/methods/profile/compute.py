"""The description of the data that every report carries, with the signs of what is wrong with it."""

from typing import Any

import numpy as np

from reportgen.methods.profile import tables
from reportgen.methods.profile.column_kinds import like_an_id
from reportgen.methods.profile.leaks import find_leaks
from reportgen.methods.profile.repeats import repeated_rows, shared_ids
from reportgen.methods.profile.stuck import is_stuck, stuck_roles
from reportgen.methods.profile.suspects import suspects_in
from reportgen.plugin import (
    ANONYMOUS_ROWS,
    Audit,
    Dataset,
    ExpectedColumn,
    MethodOptions,
    Metric,
    Result,
    frames,
)
from reportgen.stats import tidy
from reportgen.stats.coding import Coded, coded
from reportgen.stats.dependence import partners
from reportgen.stats.grids import MOST_LEVELS, leading_levels, numeric_points
from reportgen.stats.intervals import effective_rows
from reportgen.stats.result_builder import ResultBuilder
from reportgen.stats.scores import Scored
from reportgen.stats.sensitive_columns import sensitive_attribute, sensitive_name

HISTOGRAM_BINS = 30
JOIN_COUNTS = (
    *("matched_rows", "unmatched_rows", "blank_ids"),
    *("unmatched_outcomes", "blank_outcome_ids", "repeated_outcome_ids"),
)


def compute(audit: Audit, options: MethodOptions) -> Result:
    data, weighed = audit.data, audit.sample("all")
    columns = [coded(audit, weighed, name) for name in data.features]
    target_r2, leaks = find_leaks(audit, weighed, columns)
    features = [
        _describe(audit, weighed, column) | {"target_r2": target_r2[column.feature.name]}
        for column in columns
    ]
    metrics = {
        f"{measure}.{row['feature']}": Metric(row[measure])
        for measure in ("missing", "unseen")
        for row in features
    }
    result = ResultBuilder(
        metrics, options={"stuck_roles": stuck_roles(audit), "sensitive_columns": _sensitive_columns(audit)}
    )
    for name in (row["feature"] for row in features if row["unseen"] is None):
        result.add(
            f"unseen.{name}", Metric(None), "the model does not say which categories it was trained on"
        )
    if data.target is not None:
        metrics["unlabelled_rows"] = Metric(np.isnan(data.target).sum())
    if audit.config.data.weight:
        metrics["effective_rows"] = Metric(effective_rows(data.weight))
    if audit.config.data.id:
        metrics["repeated_ids"] = Metric(data.column(audit.config.data.id).dropna().duplicated().sum())
    if outcomes := data.source.get("outcomes"):
        metrics |= {name: Metric((data.source | outcomes)[name]) for name in JOIN_COUNTS}
    repeats = repeated_rows(audit)
    metrics |= {row["measure"]: Metric(row["rows"]) for row in repeats}
    associations = [
        tables.Association(feature=name, partner=partner, association=strength)
        for name, close in partners(audit).items()
        for partner, strength in close
    ]
    bars = (
        _distribution(audit, column, weighed.weight) for column in columns if not column.feature.identifying
    )
    stored: dict[type, list[Any]] = {
        tables.Association: associations,
        tables.Outcome: _outcomes(audit),
        tables.Repeats: repeats,
        tables.SharedIds: shared_ids(audit),
        tables.Leak: leaks,
        tables.Suspect: suspects_in(audit, weighed),
    }
    distribution = tidy.stacked(bars, "feature value lower_edge upper_edge share")
    result.tables = frames({tables.Feature: features}) | {"distribution": distribution} | frames(stored)
    result.notes = [*data.tidied, *(audit.reference.tidied if audit.reference else ())]
    return result.build()


def _sensitive_columns(audit: Audit) -> dict[str, str]:
    """The attribute that each column's name suggests. Its values may never have been read."""
    names = (name for name in audit.data.source.get("columns", ()) if name != audit.config.data.target)
    return {name: attribute for name in names if (attribute := sensitive_name(name))}


def _describe(audit: Audit, data: Dataset, column: Coded) -> dict[str, Any]:
    feature = column.feature
    share = np.bincount(column.codes, data.weight) / data.weight.sum()
    judged = unseen_values(audit, column)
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
        "unseen": None if judged is None else share[unseen].sum(),
        "unseen_rows": int(column.counts[unseen].sum()),
        "value_unseen": next(map(Dataset.level_name, column.values[unseen & nameable]), None),
        "value_commonest": feature.reported(column.values.iloc[commonest]) if nameable[commonest] else None,
        "commonest_share": share[commonest] if nameable[commonest] else np.nan,
        "like_an_id": feature.name != audit.config.data.timestamp and like_an_id(column),
        "sensitive": sensitive_attribute(column),
        "identifying": feature.identifying,
        "stuck": len(column.values) == 1
        and is_stuck(audit, data, feature.name, expected_column(audit, feature.name)),
    }
    if feature.is_numeric and column.present and not feature.identifying:
        below = share[: column.present].cumsum()
        middle = int(np.searchsorted(below, below[-1] / 2 * (1 - 1e-12)))
        for name, position in (("minimum", 0), ("median", middle), ("maximum", column.present - 1)):
            described[name] = next(map(float, numeric_points(audit, column, np.array([position]))), np.nan)
    return described


def expected_column(audit: Audit, name: str) -> ExpectedColumn | None:
    expectations, frame = audit.model.expectations, audit.data.frame
    expected = expectations.columns or ()
    # A model may know its columns by other spellings, or by position alone.
    by_name = dict(zip(frame, expected, strict=True)) if len(expected) == frame.shape[1] else {}
    return (by_name or {each.name: each for each in expected}).get(name)


def unseen_values(audit: Audit, column: Coded) -> np.ndarray | None:
    """Which distinct values are levels that the model was not fitted on. None where it does not say."""
    known = expected_column(audit, column.feature.name)
    if known is None or known.levels is None or column.feature.is_numeric:
        has_no_levels = column.feature.is_numeric or column.values.dtype.kind in "iufbM"
        return np.zeros(len(column.values), dtype=bool) if has_no_levels else None
    names = {None, *map(Dataset.level_name, known.levels)}
    return np.array([Dataset.level_name(value) not in names for value in column.values])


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


def _outcomes(audit: Audit) -> list[tables.Outcome]:
    """The mean target and prediction; for a classifier, each class's share of the outcomes and decisions."""
    data, model = audit.data, audit.model
    predictions, rows = audit.predictions(), data.labelled

    def outcome(name: str, observed: Any, predicted: np.ndarray) -> tables.Outcome:
        mean = float(np.average(observed[rows], weights=data.weight[rows])) if len(rows) else None
        return {"output": name, "observed": mean, "predicted": np.average(predicted, weights=data.weight)}

    if not model.classes:
        return [outcome(model.outputs[0], data.target, Scored.of(model, data, predictions).predictions[:, 0])]
    chosen = model.decide(predictions)
    return [outcome(name, data.target == at, chosen == at) for at, name in enumerate(model.classes)]
