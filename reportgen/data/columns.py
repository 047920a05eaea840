"""Typing one column: as the model expects it or, where the model does not say, as its values show."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from reportgen.config.data import DataConfig
from reportgen.data.cells import Cells, is_missing_word, is_number
from reportgen.data.dataset import level_name
from reportgen.data.dates import as_dates, is_iso, looks_like_date
from reportgen.data.numbers import as_numbers, has_leading_zero, looks_numeric
from reportgen.data.table import Table, trimmed
from reportgen.models.expectations import ExpectedColumn, Kind

_TRUTHS = {"true": True, "false": False}
_YES_OR_NO = _TRUTHS | {"1": True, "0": False, "1.0": True, "0.0": False}
_YES_OR_NO |= {"yes": True, "no": False, "y": True, "n": False, "t": True, "f": False}
# In a column that is numbers but for this share of its cells, those cells are taken for mistakes.
STRAY_SHARE = 0.1


def typed_column(
    table: Table, header: str, expected: ExpectedColumn, data: DataConfig, *, coded: bool = False
) -> pd.Series:
    """A column in the type that the model was fitted on. In a `coded` one, 007 is not a number."""
    stored = table.columns[header]
    kind = expected.kind or _kind_of_levels(expected.levels)
    if kind in (None, "number") and stored.dtype.kind in "iuf":
        column = _stored_numbers(table, header, data.missing)
    elif kind in (None, "date") and stored.dtype.kind == "M":
        column = stored
    else:
        cells = Cells(table, header, data.missing)
        column = _convert(cells, kind or _infer_kind(cells, coded), expected, coded)
        if kind is None and table.is_category(header):
            column = _as_category(column, stored.cat.categories, stored.cat.ordered)
        elif stored.dtype == "boolean" and not expected.kind:
            column = stored
    if column.dtype.kind == "f" and (infinite := np.isinf(column.to_numpy(dtype=float, na_value=0))).any():
        problem = "the number is infinite. Mend it, or list inf and -inf in data.missing."
        raise table.cell_error(header, int(infinite.argmax()), problem)
    return _cast(column, expected, table, header)


def _kind_of_levels(levels: Sequence[Any] | None) -> Kind | None:
    if not levels:
        return None
    if all(isinstance(level, bool | np.bool_) for level in levels):
        return "boolean"
    if all(isinstance(level, pd.Timestamp | np.datetime64) for level in levels):
        return "date"
    return "number" if all(map(is_number, levels)) else "text"


def _stored_numbers(table: Table, header: str, missing: Sequence[str]) -> pd.Series:
    """A column that the source holds as numbers, less the codes for "missing" such as -999."""
    column = table.columns[header]
    if isinstance(column.dtype, pd.ArrowDtype | pd.SparseDtype):
        column = pd.Series(
            column.to_numpy(dtype=float, na_value=np.nan) if column.hasnans else column.tolist()
        )
    coded = column.isin(pd.to_numeric(pd.Series(missing, dtype=object), errors="coerce").dropna())
    if not coded.any():
        return column
    what = "Values listed in data.missing were read as missing"
    table.tidying.change(what, header, int(coded.sum()), level_name(column[coded].iloc[0]))
    return column.mask(coded)


def _infer_kind(cells: Cells, coded: bool) -> Kind:
    meant = [value for value in cells.present if not is_missing_word(value)]
    if not meant:
        return "text" if cells.present and coded else "number"
    if all(str(value).lower() in _TRUTHS for value in meant):
        return "boolean"
    if all(not isinstance(value, str) and looks_like_date(value) for value in meant):
        return "date"
    if coded:
        return "number" if all(map(looks_numeric, meant)) and not _spelling_matters(meant) else "text"
    strays = cells.where(lambda value: not is_missing_word(value) and not looks_numeric(value))
    # A few distinct values, such as 1, 2 and 3+, are levels. Many, or decimals, are measurements.
    measured = len(meant) - len(strays) > 20 or any(_has_decimals(value) for value in meant)
    mistakes = measured and cells.count(strays) <= max(STRAY_SHARE * len(cells.codes), 1)
    return "number" if not strays or mistakes else "text"


def _spelling_matters(values: list[Any]) -> bool:
    """Whether reading codes as numbers would lose something: the zeros of 007, or the digits of a long id."""
    texts = [value for value in values if isinstance(value, str)]
    return any(has_leading_zero(text) or len(text) > 18 for text in texts)


def _has_decimals(value: Any) -> bool:
    return looks_numeric(value) and re.search(r"[.,]\d", str(level_name(value))) is not None


def _convert(cells: Cells, kind: Kind, expected: ExpectedColumn, coded: bool) -> pd.Series:
    if kind == "date":
        return cells.spread(as_dates(cells))
    if kind == "text":
        return _as_text(cells, expected, coded)
    meant = [value for value in cells.present if not is_missing_word(value)]
    if kind == "boolean":
        return _as_booleans(cells)
    if meant and not expected.levels and all(str(value).lower() in _TRUTHS for value in meant):
        return _as_booleans(cells)
    if flags := cells.where(lambda value: str(value).lower() in _TRUTHS):
        cells.note("True and false were read as 1 and 0", flags)
        for place in flags:
            cells.values[place] = int(_TRUTHS[str(cells.values[place]).lower()])
    return as_numbers(cells)


def _as_booleans(cells: Cells) -> pd.Series:
    cells.blank(is_missing_word)
    if others := cells.where(lambda value: str(value).lower() not in _YES_OR_NO):
        raise cells.error(others[0], "is neither true nor false. Mend it, or list it in data.missing.")
    cells.note(
        "Other spellings of true and false were read as such",
        cells.where(lambda v: str(v).lower() not in _TRUTHS),
    )
    return cells.spread([None if value is None else _YES_OR_NO[str(value).lower()] for value in cells.values])


def _as_text(cells: Cells, expected: ExpectedColumn, coded: bool) -> pd.Series:
    if expected.levels:
        return _as_levels(cells, expected)
    if not coded and _holds_respelled_dates(cells):
        return cells.spread([level_name(day) for day in as_dates(cells)])
    cells.note("Words that may mean “no value” were kept as levels", cells.where(is_missing_word))
    cells.note("Values not stored as text were read as text", cells.where(lambda v: not isinstance(v, str)))
    return cells.spread([level_name(value) for value in cells.values])


def _holds_respelled_dates(cells: Cells) -> bool:
    meant = [value for value in cells.present if not is_missing_word(value)]
    return all(map(looks_like_date, meant)) and not all(map(is_iso, meant))


def _as_levels(cells: Cells, expected: ExpectedColumn) -> pd.Series:
    """Each cell as the level that the model knows it by. A level that it never saw stays as it is."""
    levels = expected.levels or ()
    exact = {level_name(level): level for level in levels}
    known = {trimmed(str(name)): level for name, level in exact.items()}
    if expected.saw_missing is not False:
        cells.blank(lambda value: is_missing_word(value) and value not in known)
    names = [level_name(value) for value in cells.values]
    if all(map(is_iso, known)) and _holds_respelled_dates(cells):
        names = [level_name(day) for day in as_dates(cells)]
    respellings = _by_unique_key(levels)
    respelled = [
        p for p, name in enumerate(names) if name and name not in known and _key(name) in respellings
    ]
    cells.note("Values were matched to the model's own spelling of their level", respelled)
    values = [known.get(name, respellings.get(_key(name), name)) if name else None for name in names]
    for place, original in enumerate(cells.originals):
        if original in exact and original is not None and (cells.values[place] or not original.strip()):
            values[place] = exact[original]
    return cells.spread(values)


def _key(name: str) -> str:
    """What survives a spreadsheet, which saves 007 as 7, 7.0 as 7, and true as TRUE."""
    whole = re.fullmatch(r"0*(\d+)(\.0+)?", name)
    return whole[1] if whole else name.lower() if name.lower() in _TRUTHS else name


def _by_unique_key(levels: Sequence[Any]) -> dict[str, Any]:
    keys = pd.Series([_key(trimmed(str(level_name(level)))) for level in levels])
    return {key: levels[place] for place, key in keys.drop_duplicates(keep=False).items()}


def _as_category(column: pd.Series, levels: Sequence[Any], ordered: bool) -> pd.Series:
    """A category of these levels and then of any others that occur, so that none turns into "missing"."""
    known = set(levels)
    unseen = sorted((value for value in column.dropna().unique().tolist() if value not in known), key=str)
    categories = pd.Index([*levels, *unseen]) if unseen or not isinstance(levels, pd.Index) else levels
    codes = categories.astype(object).get_indexer(column.astype(object))
    return pd.Series(pd.Categorical.from_codes(codes, categories, ordered=ordered))


def _cast(column: pd.Series, expected: ExpectedColumn, table: Table, header: str) -> pd.Series:
    if expected.dtype == "category":
        own = table.columns[header].cat.categories if table.is_category(header) else None
        levels = expected.levels or (sorted(column.dropna().unique()) if own is None else own)
        return _as_category(column, levels, expected.ordered)
    if expected.dtype is None:
        # Whole numbers that a spreadsheet wrote as 1.0 are still the levels 1, 2 and 3.
        whole_levels = expected.levels and all(isinstance(v, int | np.integer) for v in expected.levels)
        return column.astype("int64") if whole_levels and _fits_integers(column, "int64") else column
    dtype = pd.api.types.pandas_dtype(expected.dtype)
    if dtype.kind in "iu" and column.dtype.kind in "iuf":
        return _as_integers(column, dtype, table, header)
    if isinstance(dtype, np.dtype) and dtype.kind in "biu" and column.hasnans:
        return column.astype(float)
    if dtype.kind == "M":
        return column.dt.tz_localize(None).astype(dtype) if isinstance(dtype, np.dtype) else column
    return column.astype(dtype).mask(column.isna()) if dtype.kind in "OU" else column.astype(dtype)


def _fits_integers(column: pd.Series, dtype: Any) -> bool:
    if column.dtype.kind not in "iuf" or column.hasnans:
        return False
    bounds = np.iinfo(getattr(dtype, "numpy_dtype", dtype))
    return bool(((column % 1 == 0) & column.between(bounds.min, bounds.max)).all())


def _as_integers(column: pd.Series, dtype: Any, table: Table, header: str) -> pd.Series:
    if not _fits_integers(column.dropna(), dtype):
        what = (
            f"Numbers were kept as they are, though the model's type for them, {dtype}, cannot hold them all"
        )
        table.tidying.change(what, header, int(column.count()))
        return column.astype(float)
    return column.astype(float if column.hasnans and isinstance(dtype, np.dtype) else dtype)
