"""Reconciling the predictions recorded in `model.column` with the model's own, row by row."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import logit

from reportgen.plugin import Audit, Dataset, Gap, MethodOptions, Metric, Omission, Result
from reportgen.plugin.wording import number
from reportgen.stats.tolerances import PROBABILITY_FLOOR

LISTED_ROWS = 10
# Single precision, and arithmetic done in another order, move a prediction by less than this share of it.
ARITHMETIC = 1e-5
# Rounding excuses no gap above this share of the predictions' range, or a column of zeros would pass.
COARSEST_ROUNDING = 0.05
# A line fitted to fewer distinct predictions than this would prove nothing.
FEWEST_FOR_A_SCALE = 4
# Predictions whose log-odds span less than this may all round to the same number of points.
NARROWEST_SPAN = 0.1
# Blanks in up to this share of the rows could hide no serious difference, and are taken to hide none.
HARMLESS_BLANKS = 0.01


def reconcile(audit: Audit) -> Result:
    """The metric `recorded_gap` and its tables; nothing unless there are both a model and a column."""
    data, recording = audit.data, audit.model.recording
    if audit.model.recorded or recording is None or recording.predictions(data) is None:
        return Result()
    if _holds_points(audit):
        return _reconciled_as_points(audit)
    stated = _reconciled(audit, as_totals=recording.totals)
    if data.exposure is None:
        return stated
    # Beside a model of rates, a log may hold each row's expected total, or the other way about.
    other = _reconciled(audit, as_totals=not recording.totals)
    if 2 * _differing(other) < _differing(stated):
        held = "rates for one unit of" if recording.totals else f"totals for each {audit.config.unit.one}’s"
        return replace(other, notes=[f"The recorded predictions are read as {held} exposure."])
    return stated


def gaps(audit: Audit, options: MethodOptions) -> Iterator[Gap]:
    """The rows that the model scores, and that have no recorded prediction to compare."""
    data = audit.data
    if audit.model.recorded or audit.model.recording is None or "model" not in data.recorded:
        return
    counted = np.ones(len(data), dtype=bool) if data.exposure is None else data.exposure > 0
    blank = np.isnan(data.recorded["model"]) & counted
    if 0 < (blanks := int(blank.sum())) < (total := int(counted.sum())):
        omission = Omission("score", blanks, total, audit.config.model.column, ("recorded_gap",))
        yield Gap(omission, partial(_completions, data, blank & (blanks > HARMLESS_BLANKS * total)))


def _completions(data: Dataset, blank: np.ndarray) -> Iterator[Dataset]:
    """The blanks as the lowest value on record, and as the highest."""
    values = data.recorded["model"]
    for fill in (np.nanmin(values), np.nanmax(values))[: 1 + int(blank.any())]:
        yield replace(data, recorded=data.recorded | {"model": np.where(blank, fill, values)})


def _differing(result: Result) -> int:
    return int(result.tables["reconciliation"]["differing"].iloc[0])


def _reconciled(audit: Audit, *, as_totals: bool) -> Result:
    assert audit.model.recording is not None
    data, recorded = audit.data, replace(audit.model.recording, totals=as_totals).predictions(audit.data)
    assert recorded is not None
    # A total recorded for no exposure gives no rate.
    totals = data.exposure if as_totals else None
    rows = np.flatnonzero(~np.isnan(recorded[:, 0]) & (True if totals is None else totals > 0))
    rounding = _rounding(data.recorded["model"][rows]) / (1 if totals is None else totals[rows])
    return _compared(data.row[rows], recorded[rows, 0], audit.predictions()[rows, 0], rounding)


def _holds_points(audit: Audit) -> bool:
    """Whether the model gives probabilities, and most of the recorded values cannot be probabilities."""
    values = audit.data.recorded["model"]
    outside = (values < 0) | (values > 1)
    return audit.model.gives_probabilities and bool(2 * outside.sum() > (~np.isnan(values)).sum())


def _reconciled_as_points(audit: Audit) -> Result:
    """Points are a straight line in the log-odds, and percentages one in the probability. The config does not
    give the line, so it is fitted, and the model's predictions are put on it."""
    rows = np.flatnonzero(~np.isnan(audit.data.recorded["model"]))
    points, probabilities = audit.data.recorded["model"][rows], audit.predictions()[rows, 0]
    if len(np.unique(probabilities)) < FEWEST_FOR_A_SCALE:
        return Result(notes=["Too few distinct predictions have recorded points to find the points’ scale."])
    log_odds = logit(np.clip(probabilities, PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR))
    scales = {"log-odds": log_odds, "probability": probabilities}
    lines = {name: _robust_line(values, points) for name, values in scales.items()}
    name = min(scales, key=lambda name: np.median(np.abs(points - np.polyval(lines[name], scales[name]))))
    (slope, intercept), values, stated = lines[name], scales[name], audit.config.model.positive_when
    is_backwards = stated is not None and (slope < 0) != (stated == "low")
    if is_backwards:
        slope, intercept = -slope, intercept + 2 * slope * np.median(values)
    own, rounding = intercept + slope * values, _rounding(points)
    if np.ptp(own) <= 2 * rounding.max() and np.ptp(log_odds) > NARROWEST_SPAN:
        # A flat line fits any column that is stuck, so it is no scale.
        note = (
            "The recorded values do not rise or fall with the model’s predictions, so they cannot be the "
            "model’s points, and are compared unscaled. The column may be stuck."
        )
        return replace(_compared(audit.data.row[rows], points, probabilities, rounding), notes=[note])
    # A scorecard may round each characteristic's points before it adds them up, which shows in many rows.
    terms = 1 + len(audit.data.features) * (np.mean(np.abs(points - own) > 1.2 * rounding) > 0.05)
    # The fitted line has an error of its own, which is largest at its ends.
    line_error = 3 * np.sqrt(terms * (1 + ((values - values.mean()) / values.std()) ** 2) / len(rows))
    allowed = rounding * (min(terms, 3 * np.sqrt(terms)) + line_error)
    note = (
        "The recorded values are points, so the model’s predictions are compared on their scale, fitted as "
        f"{number(intercept, 4)} {'−' if slope < 0 else '+'} {number(abs(slope), 4)} × {name}. A difference "
        "that only shifts or stretches that scale cannot be seen."
    )
    if is_backwards:
        note += f" The recorded points run against model.positive_when, which is {stated}."
    return replace(_compared(audit.data.row[rows], points, own, allowed), notes=[note])


def _robust_line(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The slope and intercept by least squares, without the rows far from a first line through medians."""
    order, half = np.argsort(x, kind="stable"), len(x) // 2
    run, rise = (values[order[-half:]] - values[order[:half]] for values in (x, y))
    slope = np.median(rise[run > 0] / run[run > 0])
    line = np.array([slope, np.median(y - slope * x)])
    for _ in range(3):
        distance = np.abs(y - np.polyval(line, x))
        near = distance <= 6 * np.median(distance)
        line = np.polyfit(x[near], y[near], 1) if np.ptp(x[near]) > 0 else line
    return line


def _compared(row: np.ndarray, recorded: np.ndarray, own: np.ndarray, rounding: np.ndarray) -> Result:
    gap = np.abs(recorded - own)
    size = np.abs(own).mean() if len(row) else 0.0
    coarsest = COARSEST_ROUNDING * (np.ptp(own) if len(row) else 0.0)
    differs = gap > np.minimum(rounding, coarsest) + ARITHMETIC * (np.abs(own) + size)
    widest = np.argsort(-gap * differs, kind="stable")[: min(LISTED_ROWS, differs.sum())]
    summary = {
        "count": len(row),
        "differing": int(differs.sum()),
        "mean_gap": gap[differs].mean() if differs.any() else 0.0,
        "mean_prediction": size,
    }
    listed = {"row": row[widest], "recorded": recorded[widest], "predicted": own[widest]}
    tables = {"reconciliation": pd.DataFrame([summary]), "recorded_gaps": pd.DataFrame(listed)}
    return Result({"recorded_gap": Metric(gap.max() if len(row) else None)}, tables)


def _rounding(values: np.ndarray) -> np.ndarray:
    """Half the last place to which each value is written, by decimals or by significant digits."""
    leading = 10.0 ** np.floor(np.log10(np.abs(values), where=values != 0, out=np.zeros(len(values))))
    return np.maximum(_half_unit(values, 0), _half_unit(values / leading, 1) * leading * (values != 0))


def _half_unit(values: np.ndarray, fewest_decimals: int) -> float:
    for decimals in range(fewest_decimals, 9):
        if np.allclose(values, values.round(decimals), rtol=2e-7, atol=0):
            return 0.5 * 10.0**-decimals
    return 0.0
