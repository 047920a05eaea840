"""Keeping yesterday's data, or yesterday's outcomes, from passing as today's."""

from datetime import date, datetime, time, timedelta
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import xlogy

from reportgen.config.schema import Config
from reportgen.contract.span import time_before
from reportgen.data.dataset import Dataset
from reportgen.data.table import RawTable
from reportgen.errors import DataError, Problem
from reportgen.wording import number

# The chance that outcomes which are missing at random seem to have stopped.
FALSE_STOP = 0.001


def check_age(config: Config, table: RawTable, timestamps: pd.Series | None, as_of: date) -> None:
    """Refuse data that is too old now or, in a run for another day, was so when that day began.

    `timestamps` must lack the dates after the run's day, which would keep the data young for good.
    """
    limit = config.data.max_age
    if limit is None:
        return
    now = datetime.now() if as_of == date.today() else datetime.combine(as_of, time.min)
    if timestamps is not None:
        newest, evidence = _newest_row(timestamps, table)
    elif table.files:
        newest = datetime.fromtimestamp(max(file.changed for file in table.files))
        evidence = f"it was last changed at {newest:%Y-%m-%d %H:%M}"
    else:
        message = "A DataFrame has no file time, so this needs data.timestamp: a column of dates."
        raise config.error([Problem(("data", "max_age"), message)])
    age = now.astimezone() - newest.astimezone()
    if newest.astimezone() < time_before(now.astimezone(), limit):
        hours = age / timedelta(hours=1)
        span = f"{number(hours)} hours" if hours < 72 else f"{number(hours / 24)} days"
        advice = "Check the job that exports it."
        plain = f"{table.name} is too old: data.max_age is {config.data.max_age}. {advice}"
        detailed = (
            f"{table.name} is too old: {evidence}, {span} before this run, and data.max_age is "
            f"{config.data.max_age}. {advice}"
        )
        # The newest date is one row's own cell.
        may_quote = timestamps is None or table.tidying.quotes_values
        raise DataError(detailed if may_quote else plain, without_values=plain)


def _newest_row(timestamps: pd.Series, table: RawTable) -> tuple[datetime, str]:
    present = timestamps.dropna()
    if present.empty:
        raise table.error("has no past date in the column that data.timestamp names, so its age is unknown.")
    newest = present.max().floor("s").to_pydatetime()
    if (present == present.dt.normalize()).all():
        # A row with a date and no time may be from the very end of that day.
        return newest + timedelta(days=1), f"its newest row is dated {newest:%Y-%m-%d}"
    return newest, f"its newest row is dated {newest:%Y-%m-%d %H:%M}"


def stopped_outcomes(data: Dataset, due: np.ndarray, *, exact: bool) -> dict[str, Any] | None:
    """The newest stretch of the `due` rows, if its share of outcomes is under half the earlier one, and that
    is beyond chance by a likelihood-ratio test of each day as its start."""
    assert data.target is not None and data.timestamp is not None
    rows = np.flatnonzero(due & ~np.isnat(data.timestamp))
    days, places = np.unique(data.timestamp[rows].astype("datetime64[D]"), return_inverse=True)
    if len(days) < 2:
        return None
    size, known = np.bincount(places).cumsum(), np.bincount(places, ~np.isnan(data.target[rows])).cumsum()
    later, known_later = size[-1] - size[:-1], known[-1] - known[:-1]

    def fit(hits: Any, tries: Any) -> Any:
        return xlogy(hits, hits / tries) + xlogy(tries - hits, 1 - hits / tries)

    share = known[:-1] / size[:-1]
    evidence = fit(known[:-1], size[:-1]) + fit(known_later, later) - fit(known[-1], size[-1])
    last = int((evidence := np.where(known_later / later < share / 2, evidence, 0)).argmax())
    if evidence[last] < np.log(len(days) / FALSE_STOP):
        return None
    return {
        "after": data.date_span(exact=exact, rows=rows[places <= last])["last_date"],
        "until": data.date_span(exact=exact, rows=rows)["last_date"],
        "rows": int(later[last]),
        "labelled": int(known_later[last]),
        "earlier_share": float(share[last]),
    }
