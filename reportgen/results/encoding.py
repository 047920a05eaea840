"""Tables as columns of plain values, and the text of results.json."""

import json
import math
from typing import Any

import numpy as np
import pandas as pd
import pydantic_core


def table_columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    """A table's columns as plain Python values, with None for a missing one."""
    return {str(name): _plain_cells(column) for name, column in table.items()}


class Numbers(list[Any]):
    """A column of finite numbers and None. Most of a run is such columns."""

    def to_json(self) -> str:
        # The same shortest digits as `json` writes, ten times faster.
        return pydantic_core.to_json(self).decode()


def _plain_cells(column: pd.Series) -> list[Any]:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "iuf":
        numbers = Numbers(column.tolist())
        for position in np.flatnonzero(~np.isfinite(column.to_numpy())):
            numbers[position] = None
        return numbers
    cells = column.to_numpy(dtype=object).tolist()
    kinds = set(map(type, cells))
    if kinds <= {str, int}:
        return list(cells)
    if kinds <= {str, int, float} and not (column.isna().any() or column.isin([math.inf, -math.inf]).any()):
        return list(cells) if str in kinds else Numbers(cells)
    return [cell if type(cell) in (str, int) else _plain(cell) for cell in cells]


def json_text(value: Any) -> str:
    if isinstance(value, Numbers):
        return value.to_json()
    if isinstance(value, dict) and all(type(key) is str for key in value):
        return "{" + ",".join(f"{_encode(key)}:{json_text(item)}" for key, item in value.items()) + "}"
    return _encode(value)


def table_from_columns(columns: dict[str, list[Any]]) -> pd.DataFrame:
    # A feature's values mix whole numbers, levels and None, which pandas would otherwise recast.
    return pd.DataFrame(
        {
            name: pd.Series(cells, dtype=object) if name.startswith("value") else _column(cells)
            for name, cells in columns.items()
        },
        copy=False,
    )


def _column(cells: list[Any]) -> pd.Series:
    """A column of nothing but nulls is a column of missing numbers."""
    if cells and set(map(type, cells)) <= {float, type(None)}:
        return pd.Series(np.array(cells, dtype=float), copy=False)
    return pd.Series(cells)


def _plain(cell: Any) -> Any:
    if isinstance(cell, np.generic):
        cell = cell.item()
    if isinstance(cell, float):
        return cell if math.isfinite(cell) else None
    if cell is None or isinstance(cell, str | int):
        return cell
    if cell is pd.NA or cell is pd.NaT:
        return None
    raise TypeError(f"results.json cannot hold a {type(cell).__name__}")


_encode = json.JSONEncoder(allow_nan=False, ensure_ascii=False, separators=(",", ":"), default=_plain).encode
