"""A made-up case for the reader to add up: a typical value from the fullest bin of each characteristic."""

import numpy as np
import pandas as pd

from reportgen.methods.coefficients.card import Characteristic
from reportgen.plugin import ANONYMOUS_ROWS, Audit
from reportgen.plugin.wording import decimals_for


def typical_case(
    audit: Audit, characteristics: list[Characteristic], codes: dict[str, np.ndarray]
) -> tuple[pd.DataFrame, float] | None:
    """One row of inputs, and the model's prediction for it. None where no value is common enough to show."""
    frame = audit.data.frame
    case = frame.head(1).copy()
    for characteristic in characteristics:
        own = codes[characteristic.feature]
        column = frame[characteristic.feature][own == np.bincount(own).argmax()]
        if (value := _typical(column)) is None:
            return None
        case[characteristic.feature] = value.reset_index(drop=True)
    try:
        return case, float(audit.engine.predict(case, cached=False)[0, 0])
    except Exception:
        # A model may refuse a row that combines values in a new way.
        return None


def _typical(column: pd.Series) -> pd.Series | None:
    """As a column of one row: a round number near the median, or else the commonest value."""
    if len(column) < ANONYMOUS_ROWS:
        return None
    if column.dtype.kind in "iuf" and column.nunique() > ANONYMOUS_ROWS:
        median, low, high = (float(column.quantile(at, interpolation="nearest")) for at in (0.5, 0.25, 0.75))
        for digits in range(2, 7):
            if low <= (value := round(median, decimals_for(median, digits))) <= high:
                return pd.Series([value]).astype(column.dtype)
    codes = pd.factorize(column, use_na_sentinel=False)[0]
    commonest = column[codes == np.bincount(codes).argmax()]
    return commonest.head(1) if len(commonest) >= ANONYMOUS_ROWS else None
