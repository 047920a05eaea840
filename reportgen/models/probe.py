"""A model's predictions for made-up rows, by which two runs can tell whether they had the same model.

A hash covers the files that the config names, and code may load others. The rows here are a function of
little more than the columns' names, so two nights make up mostly the same ones. Only a digest of each row is
stored with its predictions, and no value of any person.
"""

import hashlib
import math
import warnings
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.dataset import level_name
from reportgen.errors import ModelError
from reportgen.models.model import Model

ROWS_IN_RANGE = 128
ROWS_OF_SMALL_NUMBERS = 32
# A number with no more values than this may be a code, and is given only values that occur.
_FEW_VALUES = 20
_SAMPLE_ROWS = 20_000
_MOST_OUTPUTS = 2


def probe(model: Model, frame: pd.DataFrame) -> dict[str, list[float]]:
    """Predictions by the digest of each row: of rows in the data's range, and of rows of small numbers.

    The first are what a careful model accepts, and the second stay the same however the data drifts.
    """
    if not model.description.get("repeatable"):
        return {}
    sample = frame.iloc[:: max(len(frame) // _SAMPLE_ROWS, 1)]
    answers: dict[str, list[float]] = {}
    for count, in_range in ((ROWS_IN_RANGE, True), (ROWS_OF_SMALL_NUMBERS, False)):
        with suppress(ModelError, ValueError, TypeError), warnings.catch_warnings(action="ignore"):
            rows = pd.DataFrame({name: _column(column, count, in_range) for name, column in sample.items()})
            # As the model gives them, since the choice of a positive class makes no other model.
            given = np.array(model.function(rows.copy()), dtype=float).reshape(count, -1)[:, -_MOST_OUTPUTS:]
            for digest, values in zip(_digests(rows), given, strict=True):
                # A model may recite a training row's outcome, so a factor that is not stored disguises it.
                disguised = values * (1 + int(digest[-8:], 16) / 2**32)
                if np.isfinite(disguised).all():
                    answers[digest[:12]] = [float(f"{value:.8g}") for value in disguised]
    return answers


def _digests(rows: pd.DataFrame) -> Iterator[str]:
    ordered = rows[sorted(rows)]
    # 1 and 1.0 are the same input; "1" is another, and so is a number in single precision.
    kinds = repr([(name, kind.kind in "iuf", kind == "float32") for name, kind in ordered.dtypes.items()])
    for row in ordered.itertuples(index=False):
        yield hashlib.sha256(f"{kinds}{[*map(level_name, row)]}".encode()).hexdigest()


def _uniform(count: int, *names: Any) -> np.ndarray:
    """Numbers from 0 to 1 that depend on the names alone, whatever NumPy's version."""
    return np.frombuffer(hashlib.shake_128(repr(names).encode()).digest(4 * count), "<u4") / 2**32


def _column(column: pd.Series, count: int, in_range: bool) -> pd.Series:
    present = column.dropna()
    present = present[np.isfinite(present)] if column.dtype.kind == "f" else present
    if present.empty:
        return column.iloc[[0] * count].reset_index(drop=True)
    if column.dtype.kind not in "iuf" or (in_range and present.nunique() <= _FEW_VALUES):
        return _levels(present, count)
    shifts, whole = _uniform(count, column.name), not (present % 1).any()
    if not in_range:
        return pd.Series(np.floor(shifts * 4) if whole else (shifts * 2).round(2)).astype(column.dtype)
    low, high = present.astype(float).quantile([0.02, 0.98])
    points = pd.Series(_grid_points(low, high, shifts))
    return (points.round() if whole else points).astype(column.dtype)


def _levels(present: pd.Series, count: int) -> pd.Series:
    """For each row, the common level that draws the highest lot. Other levels may come and go."""
    shares = present.value_counts(normalize=True).head(100)
    common = shares.index[shares >= min(0.01, shares.iloc[0])]
    lots = np.array([_uniform(count, present.name, level_name(level)) for level in common])
    return pd.Series(common[lots.argmax(axis=0)]).astype(present.dtype)


def _grid_points(low: float, high: float, shifts: np.ndarray) -> np.ndarray:
    """For each shift, the point from `low` to `high` on the coarsest of nested grids, each of half the step.

    The shift fixes the grids' offset, so ranges that nearly agree nearly always give the same point.
    """
    if not 0 < high - low < 1e300:
        return np.full(len(shifts), low)
    steps = np.ldexp(1.0, math.frexp(high - low)[1] + np.arange(12, -3, -1))
    offsets = (np.ldexp(shifts, 32) * math.pi)[:, None] % steps
    points = offsets + steps * np.ceil((low - offsets) / steps)
    return np.asarray(points[np.arange(len(shifts)), (points <= high).argmax(axis=1)])
