"""Auditing a model that was fitted on the output of `pandas.get_dummies` by its original columns."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.attempts import FrameFunction
from reportgen.data.dataset import level_name
from reportgen.data.expectations import ExpectedColumn
from reportgen.models.loading import Loaded

# The ends of the column that `dummy_na=True` adds.
_MISSING = ("nan", "<NA>")


class NotDummies(Exception):
    """The data shows that the lacking columns were not made from this one by `get_dummies`."""


@dataclass(frozen=True)
class _Input:
    """One of the model's inputs: a column of the frame, or whether that column holds a level."""

    name: str
    position: int
    is_dummy: bool = False
    # As `level_name` gives it, so None is "missing".
    level: str | None = None
    dtype: str = "bool"


def _with_dummies(
    function: FrameFunction, inputs: list[_Input], underscored: bool, frame: pd.DataFrame
) -> Any:
    positions = {each.position for each in inputs if each.is_dummy}
    coded = {at: _coded(frame.iloc[:, at], underscored) for at in positions}
    columns = {}
    for each in inputs:
        if each.is_dummy:
            codes, names = coded[each.position]
            columns[each.name] = (names == each.level)[codes].astype(each.dtype)
        else:
            columns[each.name] = frame.iloc[:, each.position].array
    return function(pd.DataFrame(columns))


def by_original_columns(loaded: Loaded, lacking: Sequence[str], header: Sequence[str]) -> Loaded | None:
    """The model behind a step that makes the lacking columns; None unless each is named COLUMN_LEVEL."""
    expected = loaded.predictor.expectations
    spelled = _underscored if expected.underscored else str
    own = [column for column in expected.columns or () if not column.optional]
    # get_dummies removes the column that it encodes.
    stems = {f"{spelled(name)}_": name for name in header}
    stems = {stem: name for stem, name in stems.items() if stem[:-1] not in {spelled(c.name) for c in own}}
    sources = {name: max(filter(spelled(name).startswith, stems), key=len, default="") for name in lacking}
    if not all(sources.values()):
        return None
    columns: dict[str, ExpectedColumn] = {}
    inputs = []
    for column in own:
        if stem := sources.get(column.name):
            ends = [name[len(stem) :] for name in lacking if sources[name] == stem]
            levels = _levels([end for end in ends if end not in _MISSING])
            columns.setdefault(stems[stem], ExpectedColumn.with_levels(stems[stem], levels.values()))
            level = level_name(levels.get(column.name[len(stem) :]))
            dtype = column.dtype or ("bool" if column.kind == "boolean" else "uint8")
            inputs.append(_Input(column.name, list(columns).index(stems[stem]), True, level, dtype))
        else:
            columns[column.name] = column
            inputs.append(_Input(column.name, len(columns) - 1))
    encoded = {stems[stem] for stem in sources.values()}

    def refine(frame: pd.DataFrame) -> tuple[ExpectedColumn, ...]:
        return tuple(
            _with_data_levels(column, values, expected.underscored) if column.name in encoded else column
            for column, (_, values) in zip(columns.values(), frame.items(), strict=True)
        )

    return loaded.changed(
        function=partial(_with_dummies, loaded.predictor.function, inputs, expected.underscored),
        choose=None,
        fitted=loaded.predictor.fitted_behind(_with_dummies, inputs, expected.underscored),
        expectations=replace(expected, columns=tuple(columns.values()), refine=refine),
    ).described(one_hot_columns=sorted(encoded))


def _underscored(text: str) -> str:
    return text.replace(" ", "_")


def _levels(ends: list[str]) -> dict[str, Any]:
    """The values for which pandas would have written these ends of names."""
    if set(ends) <= {"True", "False"}:
        return {end: end == "True" for end in ends}
    if all(re.fullmatch(r"-?(0|[1-9]\d*)(\.\d+)?", end) for end in ends):
        return {end: float(end) if any("." in other for other in ends) else int(end) for end in ends}
    return {end: end for end in ends}


def _coded(column: pd.Series, as_stored: bool) -> tuple[np.ndarray, np.ndarray]:
    """A code for each row, and each code's level as the model's column names spell it."""
    codes, values = pd.factorize(column, use_na_sentinel=False)
    spelled = (_underscored(value) if as_stored and isinstance(value, str) else value for value in values)
    return codes, np.array([level_name(value) for value in spelled], dtype=object)


def _with_data_levels(column: ExpectedColumn, values: pd.Series, as_stored: bool) -> ExpectedColumn:
    """The levels in the data's own spelling, with the one that `drop_first` left without a column."""
    present = pd.Series(values.dropna().unique())
    codes, names = _coded(present, as_stored)
    spelling = dict(zip(names[codes], present.tolist(), strict=True))
    own = [spelling.pop(level_name(level), level) for level in column.levels or ()]
    others = list(spelling.values())
    first = [level for level in others if all(_order(level) < _order(known) for known in own)]
    first = first if len(first) == 1 else []
    # A name such as age_2 may well be no dummy, and would then be 0 in nearly every row.
    if not values.isin(own).any() or values.dropna().isin([*first, *own]).mean() < 0.75:
        raise NotDummies(column.name)
    return replace(column, levels=(*first, *own))


def _order(level: Any) -> tuple[bool, Any]:
    return isinstance(level, str), level
