"""A correction, rebuilt from the stored table alone, gains on fresh rows what the report says it gains."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit, softmax
from sklearn import metrics

from reportgen.methods.diagnosis.tables import Coefficient, Gain
from reportgen.plugin import frame, rows
from tests.methods.diagnosis.simulated import (
    KINDS,
    QUANTILE,
    START,
    cases,
    diagnosed,
    predictions,
    true_score,
)

# For each correction, what the truth adds to the model's score.
FAULTS = {
    ("level", None): lambda data: 0.8,
    ("recalibration", None): lambda data: -0.6 * true_score(data),
    ("feature", "a"): lambda data: 1.5 * (data["a"].abs() - 0.8),
    ("feature", "kind"): lambda data: 1.6 * (data["kind"] == "v") - 0.8,
    ("feature", "day"): lambda data: (data["day"] - START).dt.days / 250 - 1.4,
    ("segment", None): lambda data: -1.5 * true_score(data) * (data["kind"] == "w"),
}


def holds(condition, data):
    """The rows that meet a condition such as "kind is u or v", "a is under 0.5" or "a is 0.5 or more"."""
    name, text = condition.replace("−", "-").split(" is ")
    if name == "kind":
        return data[name].isin(re.findall(r"\b[uvw]\b", text)) != text.startswith("not")
    low, high = re.match(r"-?[\d.]+", text), re.search(r"under (.+)", text)
    return data[name].between(float(low[0]) if low else -np.inf, float(high[1]) if high else np.inf, "left")


def terms_at(terms, data, field):
    """Each row's `shift` or `slope`, as the table's description says."""
    overall, own = terms[terms["value"].isna()], terms[terms["value"].notna()]
    total = np.full(len(data), overall[field].item())
    if own.empty:
        return total
    if own["remedy"].iloc[0] == "segment":
        inside = np.all([holds(condition, data) for condition in own["value"].item().split(" and ")], axis=0)
        return total + own[field].item() * inside
    column = data[own["feature"].iloc[0]]
    if own["knot"].isna().all():
        return total + column.map(dict(zip(own["value"], own[field], strict=True))).to_numpy(float)
    values = (column - pd.Timestamp("1970-01-01")).dt.days if column.name == "day" else column
    return total + np.interp(values, own["knot"].astype(float), own[field])


def corrected(kind, terms, data, predicted):
    link = {"binary": logit, "counts": np.log, "multiclass": np.log}.get(kind, np.asarray)(predicted)
    link = link - link.mean(axis=1, keepdims=True) if kind == "multiclass" else link[:, None]
    by_output = [own for _, own in terms.groupby("output", sort=False)]
    shift, slope = (
        np.stack([terms_at(own, data, field) for own in by_output], 1) for field in ("shift", "slope")
    )
    link = shift + slope * link
    if kind == "multiclass":
        return softmax(link, axis=1)
    return {"binary": expit, "counts": np.exp}.get(kind, np.asarray)(link[:, 0])


def loss(kind, data, predicted):
    if kind == "counts":
        return metrics.mean_poisson_deviance(data["y"], predicted * data["years"])
    if kind == "quantile":
        return metrics.mean_pinball_loss(data["y"], predicted, alpha=QUANTILE)
    return (metrics.mean_squared_error if kind == "regression" else metrics.log_loss)(data["y"], predicted)


def trials(kind, corrections, seed):
    """For a model that needs all these corrections: each one's reported gain, and its gain on fresh rows."""

    def truth(data):
        return true_score(data) + sum(FAULTS[correction](data) for correction in corrections)

    report = diagnosed(kind, cases(kind, seed, 4000, truth), data={"timestamp": "day"})
    fresh, table = cases(kind, 1000 + seed, 60_000, truth), frame(report, Coefficient)
    predicted, gains = predictions(kind, true_score(fresh)), rows(report, Gain)
    for remedy, feature in corrections:
        (row,) = (row for row in gains if row["remedy"] == remedy and feature in (None, row["feature"]))
        terms = table[(table["remedy"] == remedy) & (table["feature"].fillna("") == (row["feature"] or ""))]
        after = loss(kind, fresh, corrected(kind, terms, fresh, predicted))
        yield row["gain"], 1 - after / loss(kind, fresh, predicted)


def standard_errors_apart(said, found):
    return 1.96 * abs(found - said.value) / ((said.upper - said.lower) / 2)


@pytest.mark.parametrize("kind", KINDS)
def test_each_correction_gains_on_fresh_rows_what_the_report_says(kind):
    for said, found in trials(kind, list(FAULTS), seed=0):
        assert said.lower > 0
        # Thirty 95% intervals cannot all be expected to hold. The simulation below counts those that do.
        assert standard_errors_apart(said, found) < 3


@pytest.mark.simulation
def test_about_nineteen_intervals_in_twenty_hold_the_gain_on_fresh_rows():
    pairs = [(kind, correction) for kind in KINDS for correction in FAULTS] * 4
    held = [
        said.lower <= found <= said.upper
        for seed, (kind, correction) in enumerate(pairs)
        for said, found in trials(kind, [correction], seed)
    ]
    assert np.mean(held) >= 0.9
