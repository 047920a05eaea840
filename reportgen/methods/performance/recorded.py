"""Reconciling the predictions recorded in `model.column` with the model's own, row by row."""

import numpy as np
import pandas as pd

from reportgen.audit.context import Audit
from reportgen.results import Metric, Result

LISTED_ROWS = 10
# Single precision, and arithmetic done in another order, move a prediction by less than this share of it.
ARITHMETIC = 1e-5
# Rounding excuses no gap above this share of the predictions' range, or a column of zeros would pass.
COARSEST_ROUNDING = 0.05


def reconcile(audit: Audit) -> Result:
    """The metric `recorded_gap` and its tables; nothing unless there are both a model and a column."""
    data, model = audit.data, audit.model
    if model.recorded or (recorded := model.recorded_predictions(data)) is None:
        return Result()
    # A total recorded for no exposure gives no rate.
    totals = data.exposure if model.recording is not None and model.recording.totals else None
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


def _rounding(values: np.ndarray) -> float:
    """Half the last decimal place to which all the values are written."""
    for decimals in range(9):
        if np.allclose(values, values.round(decimals), rtol=2e-7, atol=0):
            return 0.5 * 10.0**-decimals
    return 0.0
