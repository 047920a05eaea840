"""Giving a function that names no inputs the exposure or the offset, if it cannot predict without them."""

import pandas as pd

from reportgen.data.expectations import Expectations, ExpectedColumn
from reportgen.models.calls import CallFailed, reason
from reportgen.models.exposure import input_named
from reportgen.models.loading import Loaded


def given_role_columns(loaded: Loaded, frame: pd.DataFrame, exposure: str | None) -> Loaded | None:
    """The function with those of the two columns that it asks for. None if it asks for neither."""
    if loaded.recorded or loaded.predictor.expectations.columns:
        return None
    offered = [name for name in (exposure, loaded.offset) if name and not input_named(frame, name)]
    rows = frame.head()
    while offered and (name := _asked_for(loaded, rows, offered)):
        rows = rows.assign(**{name: 1.0})
        offered.remove(name)
    if rows.shape[1] == frame.shape[1]:
        return None
    return loaded.changed(expectations=Expectations(tuple(map(ExpectedColumn, rows))))


def _asked_for(loaded: Loaded, rows: pd.DataFrame, offered: list[str]) -> str | None:
    try:
        loaded.predictor.function(rows.copy())
    except CallFailed as error:
        return max((name for name in offered if name in reason(error)), key=len, default=None)
    return None
