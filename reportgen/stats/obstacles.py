"""The cell, or the kind of model, that keeps a metric from being computed, in words for a rule's message.

A cell is named by its row and column and never by its value, since a rule's message goes into notifications.
"""

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.stats.context import Context


def outcome_cells(audit: Context, data: Dataset, faulty: np.ndarray, fault: str) -> str:
    """Such as `a.csv, row 7, column "claims" is negative`. `faulty` is a mask over the labelled rows."""
    first, *others = data.labelled[faulty]
    more = f", as for {audit.config.unit.count(len(others), 'other')}" if others else ""
    return f"{data.cell(str(audit.config.data.target), first)} is {fault}{more}"


def negative_outcomes(audit: Context, given: Dataset | None = None) -> str | None:
    """Why a regression's rows have no A/E ratio and no deviance, if the cause is in the target."""
    data = audit.data if given is None else given
    if audit.model.task != "regression" or audit.model.quantile is not None or data.target is None:
        return None
    if not (negative := data.target[data.labelled] < 0).any():
        return None
    return (
        f"It needs outcomes that are never negative, but {outcome_cells(audit, data, negative, 'negative')}."
    )
