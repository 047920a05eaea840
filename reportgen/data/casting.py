"""Giving a column the exact dtype that the model was fitted on, wherever that loses no value."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.expectations import ExpectedColumn
from reportgen.data.table import RawTable


def cast(column: pd.Series, expected: ExpectedColumn, table: RawTable, header: str) -> pd.Series:
    # Whole numbers that a spreadsheet wrote as 1.0 are still the levels 1, 2 and 3.
    whole = bool(expected.levels) and pd.api.types.infer_dtype(expected.levels) == "integer"
    if expected.dtype == "category":
        own = table.columns[header].cat.categories if table.is_category(header) else None
        levels = expected.levels or (sorted(column.dropna().unique()) if own is None else own)
        exact = (
            column.astype("Int64") if whole and _fits_integers(column.dropna(), np.dtype("int64")) else column
        )
        return _as_category(exact, levels, expected.ordered)
    if expected.dtype is None:
        return column.astype("int64") if whole and _fits_integers(column, np.dtype("int64")) else column
    return _as_dtype(column, pd.api.types.pandas_dtype(expected.dtype), table, header)


def _as_category(column: pd.Series, levels: Sequence[Any], ordered: bool) -> pd.Series:
    """A category of these levels and then of any others that occur, so that none turns into "missing"."""
    known = set(levels)
    unseen = sorted((value for value in column.dropna().unique().tolist() if value not in known), key=str)
    categories = pd.Index([*levels, *unseen])
    codes = categories.astype(object).get_indexer(column.astype(object))
    return pd.Series(pd.Categorical.from_codes(codes, categories, ordered=ordered))


def _as_dtype(column: pd.Series, dtype: Any, table: RawTable, header: str) -> pd.Series:
    if dtype.kind in "iu" and column.dtype.kind in "iuf" and not _fits_integers(column.dropna(), dtype):
        what = f"Numbers were left as they are, since the model's type, {dtype}, cannot hold them all"
        table.tidying.change(what, header, int(column.count()))
        return column.astype(float)
    if isinstance(dtype, np.dtype) and dtype.kind in "biu" and column.hasnans:
        return column.astype(float)
    if dtype.kind == "M":
        return column.dt.tz_localize(None).astype(dtype) if isinstance(dtype, np.dtype) else column
    return column.astype(dtype).mask(column.isna()) if dtype.kind in "OU" else column.astype(dtype)


def _fits_integers(column: pd.Series, integers: Any) -> bool:
    if column.dtype.kind not in "iuf" or column.hasnans:
        return False
    bounds = np.iinfo(getattr(integers, "numpy_dtype", integers))
    return bool(((column % 1 == 0) & column.between(bounds.min, bounds.max)).all())
