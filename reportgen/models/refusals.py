"""Finding the value that a model refuses, so that the message can name its column."""

import re
import textwrap
from collections.abc import Callable

import numpy as np
import pandas as pd

from reportgen.data.dataset import level_name
from reportgen.wording import plural

_ROWS_TO_TRY = 20


def reason(error: BaseException) -> str:
    """A library's complaint in one line, without the time of day and the C++ stack that some add."""
    first_line = str(error).strip().partition("\n")[0]
    text = re.sub(r"^\[[\d:]+\] \S+:\d+: ", "", first_line)
    return textwrap.shorten(f"{type(error).__name__}: {text}".rstrip(": "), 300, placeholder=" …")


def refused_cell(accepts: Callable[[pd.DataFrame], bool], frame: pd.DataFrame) -> tuple[int, str] | None:
    """The position of a row that the model refuses, and the column whose value is to blame.

    Halving finds such a row; its values are then put into an accepted row, one more at a time. None means
    that the model accepts no row at all, so that no single value is the cause.
    """

    def accepted(rows: np.ndarray) -> bool:
        return accepts(_without_unused_levels(frame.iloc[rows]))

    complete_first = np.argsort(frame.isna().sum(axis=1).to_numpy(), kind="stable")
    good = next((row for row in complete_first[:_ROWS_TO_TRY] if accepted(np.array([row]))), None)
    if good is None:
        return None
    suspects = np.arange(len(frame))
    while len(suspects) > 1:
        first, second = np.array_split(suspects, 2)
        suspects = second if accepted(first) else first
    bad = int(suspects[0])
    mixed = frame.iloc[[good]].copy()
    for name in frame:
        mixed[name] = frame[name].iloc[[bad]].array
        if not accepts(_without_unused_levels(mixed)):
            return bad, name
    return None


def describe_value(value: object, name: str, column: pd.Series) -> str:
    """The refused value, how common it is, and what to do about it."""
    if pd.isna(value):
        return (
            f'a missing value in the column "{name}" ({plural(column.isna().sum(), "row")} of '
            f"{len(column):,}). Fill or remove those rows, or give the model an imputer"
        )
    rows = f"{plural((column == value).sum(), 'row')} of {len(column):,}"
    return (
        f'the value "{level_name(value)}" in the column "{name}" ({rows}). Correct or remove those '
        "rows, list the value in data.missing if that is what it means, or fit the model so that it takes it"
    )


def _without_unused_levels(rows: pd.DataFrame) -> pd.DataFrame:
    """XGBoost refuses an unknown level even where it is only declared."""
    rows = rows.reset_index(drop=True)
    for name in rows.select_dtypes("category"):
        if rows[name].notna().any():
            rows[name] = rows[name].cat.remove_unused_categories()
    return rows
