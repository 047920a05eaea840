"""`window`: the newest rows, on which drift is judged."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.drift import Options
from reportgen.plugin import Audit, Config, Dataset, Gap, Model, Omission, Problem, time_before

FEWEST_IN_WINDOW = 30


def problems(config: Config, options: Options, model: Model, data: Dataset) -> Iterator[Problem]:
    if options.window and not config.data.timestamp:
        yield Problem(("methods", "drift", "window"), "A window needs data.timestamp: a column of dates.")


def first_window(audit: Audit, span: str) -> tuple[np.datetime64, Audit]:
    """The time after which the window starts, and the audit of its rows, as the run was given them.

    Remedies are tried on the rows with outcomes, among which the newest would be others.
    """

    def find() -> tuple[np.datetime64, Audit]:
        assert audit.data.timestamp is not None
        newest = pd.Series(audit.data.timestamp[audit.data.weight > 0]).max()
        start = np.datetime64(None if pd.isna(newest) else time_before(newest.floor("us"), span), "us")
        return start, after(audit, start)

    return audit.once("drift window", find)


def after(audit: Audit, start: np.datetime64) -> Audit:
    assert audit.data.timestamp is not None
    return audit.on_sample(audit.data.take(np.flatnonzero(audit.data.timestamp > start)))


def gaps(audit: Audit, options: Options) -> Iterator[Gap]:
    data = audit.data
    if options.window and data.timestamp is not None:
        counted = data.weight > 0
        if (undated := np.isnat(data.timestamp) & counted).any():
            omission = Omission("date", int(undated.sum()), int(counted.sum()), audit.config.data.timestamp)
            yield Gap(omission, partial(_with_dates, data, undated, first_window(audit, options.window)[0]))


def _with_dates(data: Dataset, undated: np.ndarray, start: np.datetime64) -> Iterator[Dataset]:
    """The undated rows join the window or, where they are enough to be a later one, replace it.

    So do those at either end of the data alone, or older undated rows could dilute a new export.
    """
    assert data.timestamp is not None
    inside, dated = data.timestamp > start, np.flatnonzero(~np.isnat(data.timestamp))
    places = np.arange(len(data))
    choices = (undated, undated & (places > dated[-1]), undated & (places < dated[0]))
    for rows in {choice.tobytes(): choice for choice in choices if choice.any()}.values():
        joined = np.where(rows, data.timestamp[inside].max(), data.timestamp)
        yield replace(data, timestamp=joined)
        if rows.sum() >= max(FEWEST_IN_WINDOW, inside.sum() / 2):
            yield replace(data, timestamp=np.where(inside, np.datetime64("NaT"), joined))


def described(recent: Audit, judged: Audit, span: str) -> dict[str, Any]:
    """What the report says of the window, and of the rows whose outcomes were `judged`."""
    data, exact = recent.data, recent.config.output.include_rows
    # Tonight's run may well end with the rows of yesterday, however short the window.
    today = datetime.fromisoformat(data.source["as_of"])
    due = max(time_before(today, each) for each in (span, recent.config.output.expected_every or span))
    oldest_fresh = min(due, today - timedelta(days=1))
    labelled = judged.data.labelled
    outcomes = {"rows": len(labelled), "in_window": judged is recent}
    return {
        "span": span,
        "rows": int((data.weight > 0).sum()),
        **data.date_span(exact=exact),
        "is_old": bool(pd.Series(data.timestamp).max() < oldest_fresh),
        "outcomes": outcomes | judged.data.date_span(exact=exact, rows=labelled),
    }
