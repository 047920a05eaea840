"""When each row was recorded, and which rows are too young to have their outcome yet."""

from datetime import date

import numpy as np
import pandas as pd

from reportgen.config.data import DataConfig


def date_span(timestamp: np.ndarray | None) -> dict[str, str]:
    """A sample's first and last date, as its recorded source holds them."""
    if timestamp is None or np.isnat(timestamp).all():
        return {}
    days = timestamp[~np.isnat(timestamp)].astype("datetime64[D]")
    return {"first_date": str(days.min()), "last_date": str(days.max())}


def too_young(timestamp: np.ndarray, data: DataConfig, as_of: date) -> np.ndarray:
    """The rows that are not known to be as old as `data.outcome_window` on the run's day."""
    last_ripe_day = pd.Timestamp(as_of) - pd.DateOffset(**data.outcome_wait)
    return np.asarray(~(timestamp.astype("datetime64[D]") <= last_ripe_day.to_datetime64()))
