"""Choosing the rows on which a model is tried."""

import numpy as np
import pandas as pd

from reportgen.limits import MAX_LEVELS

SPREAD_ROWS = 200


def telling_rows(frame: pd.DataFrame, coded: set[str]) -> np.ndarray:
    """Rows spread over the data, with each column's every level, extremes and first missing value."""
    chosen = [np.linspace(0, len(frame) - 1, SPREAD_ROWS).astype(int)]
    for name, column in frame.items():
        numeric = column.dtype.kind in "iuf"
        chosen.append(np.flatnonzero(column.isna())[:1])
        if not numeric or name in coded or column.head(10_000).nunique() <= SPREAD_ROWS:
            chosen.append(np.flatnonzero(~column.duplicated())[:MAX_LEVELS])
        if numeric and column.notna().any():
            chosen.append(np.array([column.argmin(), column.argmax()]))
    return np.unique(np.concatenate(chosen))
