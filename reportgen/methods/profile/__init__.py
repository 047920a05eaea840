"""The description of the data that every report carries, with the signs of an id, a leak or repeated rows."""

import re
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset, level_name
from reportgen.limits import ANONYMOUS_ROWS
from reportgen.methods.audit import Audit
from reportgen.methods.profile.repeats import repeated_rows
from reportgen.methods.shared import tidy
from reportgen.methods.shared.coding import Coded, coded
from reportgen.methods.shared.dependence import partners
from reportgen.methods.shared.grids import MOST_LEVELS, leading_levels, numeric_points
from reportgen.results import Metric, Result

HISTOGRAM_BINS = 30
_ID_NAME = re.compile(r"(^|[\W_])(id|uuid|key|index|no|number|unnamed)($|[\W_\d])|(?-i:[a-z]I[dD]$)", re.I)


def compute(audit: Audit) -> Result:
    data, weighed = audit.data, audit.sample("all")
    columns = [coded(audit, weighed, name) for name in data.features]
    features = pd.DataFrame([_describe(audit, weighed, column) for column in columns])
    predictions = audit.on_scale(audit.predictions())
    deviations = predictions - np.average(predictions, axis=0, weights=data.weight)
    variance = np.average(np.square(deviations).mean(axis=1), weights=data.weight)
    metrics = {"rows": Metric(len(data)), "prediction_sd": Metric(np.sqrt(variance))}
    for measure in ("missing", "unseen"):
        metrics |= {
            f"{measure}.{row.feature}": Metric(getattr(row, measure)) for row in features.itertuples()
        }
    if data.target is not None:
        metrics["unlabelled_rows"] = Metric(np.isnan(data.target).sum())
    repeats = repeated_rows(audit)
    metrics |= {name: Metric(rows) for name, rows in zip(repeats["measure"], repeats["rows"], strict=True)}
    associations = [(name, *partner) for name, close in partners(audit).items() for partner in close]
    return Result(
        metrics=metrics,
        tables={
            "features": features,
            "distribution": tidy.stacked(
                (_distribution(audit, column, weighed.weight) for column in columns),
                "feature value lower_edge upper_edge share",
            ),
            "associations": pd.DataFrame(associations, columns=["feature", "partner", "association"]),
            "outcomes": _outcomes(audit),
            "repeats": repeats,
        },
        notes=[*data.tidied, *(audit.reference.tidied if audit.reference else ())],
        options={
            "source": data.source,
            "reference": audit.reference and audit.reference.source | {"rows": len(audit.reference)},
            "weightless_rows": len(data) - len(weighed),
        },
    )


def _describe(audit: Audit, data: Dataset, column: Coded) -> dict[str, Any]:
    feature = column.feature
    share = np.bincount(column.codes, data.weight) / data.weight.sum()
    unseen = _unseen(audit, column)
    nameable = (column.counts >= ANONYMOUS_ROWS) | audit.config.output.include_rows
    commonest = int(share.argmax())
    described = {
        "feature": feature.name,
        "kind": feature.kind,
        "ordered": feature.ordered,
        "distinct": len(column.values),
        "missing": share[-1] if column.has_missing else 0.0,
        "unseen": share[unseen].sum(),
        "unseen_rows": int(column.counts[unseen].sum()),
        "value_unseen": next(map(level_name, column.values[unseen & nameable]), None),
        "value_commonest": feature.reported(column.values.iloc[commonest]) if nameable[commonest] else None,
        "commonest_share": share[commonest] if nameable[commonest] else np.nan,
        "minimum": np.nan,
        "median": np.nan,
        "maximum": np.nan,
        "like_an_id": _like_an_id(column),
        "target_r2": _target_r2(audit, data, column),
    }
    if feature.is_numeric and column.present:
        below = share[: column.present].cumsum()
        middle = int(np.searchsorted(below, below[-1] / 2 * (1 - 1e-12)))
        for name, position in (("minimum", 0), ("median", middle), ("maximum", column.present - 1)):
            described[name] = next(map(float, numeric_points(audit, column, np.array([position]))), np.nan)
    return described


def _unseen(audit: Audit, column: Coded) -> np.ndarray:
    """Which distinct values are levels that the model says it was not fitted on."""
    expectations, frame = audit.model.expectations, audit.data.frame
    expected = expectations.columns or ()
    # A model may know its columns by other spellings, or by position alone.
    by_name = dict(zip(frame, expected, strict=True)) if len(expected) == frame.shape[1] else {}
    known = (by_name or {each.name: each for each in expected}).get(column.feature.name)
    if known is None or known.levels is None or column.feature.is_numeric:
        return np.zeros(len(column.values), dtype=bool)
    names = {None, *map(level_name, known.levels)}
    return np.array([level_name(value) not in names for value in column.values])


def _like_an_id(column: Coded) -> bool:
    """Nearly every row has its own value, and that is a text, a counter, or a whole number named like an
    id."""
    rows = len(column.codes)
    if rows < 30 or column.present < 0.98 * rows:
        return False
    if not column.feature.is_numeric:
        return column.values.dtype.kind != "M"
    if (column.numbers % 1).any():
        return False
    counts_up = bool((np.diff(column.codes) > 0).all()) or np.ptp(column.numbers) < 1.1 * rows
    return bool(counts_up or _ID_NAME.search(column.feature.name))


def _target_r2(audit: Audit, data: Dataset, column: Coded) -> float:
    """How much of the target this feature alone gives away: the leave-one-out R² of its bands' means."""
    rows = data.labelled[:: max(len(data.labelled) // 20_000, 1)]
    if data.target is None or len(rows) < 30:
        return np.nan
    bands = min(len(rows) // 10, 100 if column.feature.is_numeric else 1000)
    band, target, weight = column.pooled(bands)[column.codes[rows]], data.target[rows], data.weight[rows]
    others = np.bincount(band, weight)[band] - weight
    error = spread = 0.0
    for outcome in (target == value for value in np.unique(target)) if audit.model.classes else [target]:
        centred = outcome - np.average(outcome, weights=weight)
        total = np.bincount(band, weight * centred)[band] - weight * centred
        guess = np.divide(total, others, out=np.zeros(len(rows)), where=others > 1e-9 * weight)
        error, spread = error + (weight * (centred - guess) ** 2).sum(), spread + (weight * centred**2).sum()
    return 1 - error / spread if np.ptp(target) > 0 else np.nan


def _distribution(audit: Audit, column: Coded, weight: np.ndarray) -> tidy.Columns:
    """A share for each level or each of a few numbers; for other numbers, a histogram and "missing"."""
    share = np.bincount(column.codes, weight) / weight.sum()
    listed = leading_levels(audit, column, MOST_LEVELS)
    edges, heights = np.empty(0), np.empty(0)
    if column.feature.is_numeric and (
        column.present > 2 * HISTOGRAM_BINS or len(listed) < len(column.values)
    ):
        listed = np.arange(column.present, len(column.values))
        ends = numeric_points(audit, column, np.array([0, column.present - 1])).to_numpy(dtype=float)
        if len(ends) == 2:
            edges = np.linspace(ends[0], ends[1], HISTOGRAM_BINS + 1)
            if not (column.numbers % 1).any():
                # Each bin holds equally many whole numbers, or the histogram would look like a comb.
                width = np.ceil(edges[1] - edges[0])
                edges = np.arange(ends[0] - 0.5, ends[1] + width, width)
            heights = np.histogram(np.clip(column.numbers, *ends), edges, weights=share[: column.present])[0]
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
        means = [
            (model.outputs[0], observed(data.target), np.average(predictions[:, 0], weights=data.weight))
        ]
    else:
        chosen = model.decide(predictions)
        means = [
            (name, observed(data.target == at), np.average(chosen == at, weights=data.weight))
            for at, name in enumerate(model.classes)
        ]
    return pd.DataFrame(means, columns=["output", "observed", "predicted"])
