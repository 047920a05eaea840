"""Finding the value that a model refuses, so that the message can name its column."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.dataset import level_name
from reportgen.wording import plural

_ROWS_TO_TRY = 20


def refused_cell(
    accepts: Callable[[pd.DataFrame], bool], frame: pd.DataFrame, levels: Mapping[str, Sequence[Any]]
) -> tuple[int, str] | None:
    """The position of a row that the model refuses, and the column whose value is to blame.

    Halving finds such a row; its values are then put into an accepted row, one more at a time. None means
    that no accepted row was found, so that no single value is the cause.
    """
    candidates = [
        _harmless_row(frame, levels),
        *(frame.iloc[[i]] for i in range(min(len(frame), _ROWS_TO_TRY))),
    ]
    good = next((row.reset_index(drop=True) for row in candidates if accepts(row)), None)
    if good is None:
        return None
    suspects = np.arange(len(frame))
    while len(suspects) > 1:
        first, second = np.array_split(suspects, 2)
        suspects = second if accepts(frame.iloc[first]) else first
    for name in frame:
        good[name] = frame[name].iloc[suspects].array
        if not accepts(good):
            return int(suspects[0]), name
    return None


def _harmless_row(frame: pd.DataFrame, levels: Mapping[str, Sequence[Any]]) -> pd.DataFrame:
    """A row with no gaps and only known levels, for where every real row has the same fault."""
    row = frame.bfill().head(1).copy()
    for name, column in row.items():
        if name in levels:
            dtype = column.dtype if column.dtype == "category" else None
            row[name] = pd.Series(levels[name][:1], row.index, dtype)
        elif column.isna().all() and column.dtype.kind == "f":
            row[name] = 1.0
    return row


def describe_value(value: object, column: pd.Series) -> str:
    """The refused value, how common it is, and what to do about it."""
    if pd.isna(value):
        return (
            f'a missing value in the column "{column.name}" ({plural(column.isna().sum(), "row")} of '
            f"{len(column):,}). Fill or remove those rows, or give the model an imputer"
        )
    rows = f"{plural((column == value).sum(), 'row')} of {len(column):,}"
    return (
        f'the value "{level_name(value)}" in the column "{column.name}" ({rows}). Correct or remove those '
        "rows, list the value for that column in data.missing if that is what it means, or fit the model "
        "so that it takes it"
    )
