"""Reconciling the predictions recorded in `model.column` with the model's own, row by row."""

from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.audit.context import Audit
from reportgen.models.recorded import Recording
from reportgen.results import Metric, Result

LISTED_ROWS = 10
# Single precision, and arithmetic done in another order, move a prediction by less than this share of it.
ARITHMETIC = 1e-5
# Rounding excuses no gap above this share of the predictions' range, or a column of zeros would pass.
COARSEST_ROUNDING = 0.05


def reconcile(audit: Audit) -> Result:
    """The metric `recorded_gap` and its tables; nothing unless there are both a model and a column."""
    data, recording = audit.data, audit.model.recording
    if audit.model.recorded or recording is None or recording.predictions(data) is None:
        return Result()
    stated = _reconciled(audit, recording)
    if data.exposure is None:
        return stated
    # Beside a model of rates, a log may hold each row's expected total, or the other way about.
    other = _reconciled(audit, replace(recording, totals=not recording.totals))
    if 2 * _differing(other) < _differing(stated):
        held = "rates for one unit of" if recording.totals else "totals for each row’s"
        return replace(other, notes=[f"The recorded predictions are read as {held} exposure."])
    return stated


def _differing(result: Result) -> int:
    return int(result.tables["reconciliation"]["differing"].iloc[0])


def _reconciled(audit: Audit, recording: Recording) -> Result:
    data, recorded = audit.data, recording.predictions(audit.data)
    assert recorded is not None
    # A total recorded for no exposure gives no rate.
    totals = data.exposure if recording.totals else None
    rows = np.flatnonzero(~np.isnan(recorded[:, 0]) & (True if totals is None else totals > 0))
    stated, own = recorded[rows, 0], audit.predictions()[rows, 0]
    gap = np.abs(stated - own)
    size = np.abs(own).mean() if len(rows) else 0.0
    coarsest = COARSEST_ROUNDING * (np.ptp(own) if len(rows) else 0.0)
    rounding = _rounding(data.recorded["model"][rows]) / (1 if totals is None else totals[rows])
    differs = gap > np.minimum(rounding, coarsest) + ARITHMETIC * (np.abs(own) + size)
    widest = np.argsort(-gap * differs, kind="stable")[: min(LISTED_ROWS, differs.sum())]
    summary = {
        "count": len(rows),
        "differing": int(differs.sum()),
        "mean_gap": gap[differs].mean() if differs.any() else 0.0,
        "mean_prediction": size,
    }
    listed = {"row": data.row[rows[widest]], "recorded": stated[widest], "predicted": own[widest]}
    tables = {"reconciliation": pd.DataFrame([summary]), "recorded_gaps": pd.DataFrame(listed)}
    return Result({"recorded_gap": Metric(gap.max() if len(rows) else None)}, tables)


def _rounding(values: np.ndarray) -> np.ndarray:
    """Half the last place to which each value is written, by decimals or by significant digits."""
    leading = 10.0 ** np.floor(np.log10(np.abs(values), where=values != 0, out=np.zeros(len(values))))
    return np.maximum(_half_unit(values, 0), _half_unit(values / leading, 1) * leading * (values != 0))


def _half_unit(values: np.ndarray, fewest_decimals: int) -> float:
    for decimals in range(fewest_decimals, 9):
        if np.allclose(values, values.round(decimals), rtol=2e-7, atol=0):
            return 0.5 * 10.0**-decimals
    return 0.0
