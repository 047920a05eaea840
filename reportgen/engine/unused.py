"""Proving that a model does not use some of the columns that it is given, so that no finding blames them.

Shuffling a column proves nothing, as it may matter only for rare rows or only together with another. There
are two proofs. Either the model's structure shows that no split and no coefficient depends on the column;
or the model predicts every row as before, without once looking at the column's values.
"""

import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config

from reportgen.data.dataset import Dataset
from reportgen.engine.backend import even_slices, library_class
from reportgen.engine.layers import read_layers
from reportgen.engine.shortcuts import split_pipeline
from reportgen.engine.trees.readers import READERS
from reportgen.models.calls import FAULTS
from reportgen.models.model import Model

# Each column is first tried alone on this many rows, which rules out most of those that are used.
SCREENING_ROWS = 100
# The rows on which a proof is confirmed with blanks and with other values.
CONFIRMING_ROWS = 1000
BATCH_CELLS = 1_000_000
ROUNDING = 1e-12

Replacement = Callable[[pd.Series], pd.Series]


def record_unused_columns(model: Model, data: Dataset, reference: Dataset | None) -> dict[str, list[str]]:
    """Add the columns that the model provably does not use to its description, and return that entry.

    They remain features, so every method and every `unused` rule still measures them.
    """
    frame = data.frame
    if not model.description.get("repeatable"):
        return {}
    with warnings.catch_warnings(action="ignore"), parallel_config(backend="sequential"):
        unused = _outside_structure(model, frame)
        if unused is None:
            unused = _never_read(model, [frame] if reference is None else [frame, reference.frame])
        unused = _unaffected(model, [_spread(frame, CONFIRMING_ROWS)], _other_values, unused)
    dropped = model.description.get("unused_columns", ())
    entry = {"unused_columns": list(dict.fromkeys([*dropped, *unused]))} if unused else {}
    model.description.update(entry)
    return entry


def _outside_structure(model: Model, frame: pd.DataFrame) -> list[str] | None:
    """The columns that reach no split and no coefficient. None where the structure cannot be read."""
    # This reads other libraries' internals, which any release may change.
    with suppress(Exception):
        pipeline = split_pipeline(model, frame)
        owners, final = pipeline.encoder.owners, pipeline.rest[-1]
        if pipeline.obstacle:
            return None
        if read_trees := READERS.get(library_class(final)):
            trees = read_trees(final)
            nodes = trees.ensemble.nodes
            owners = (owners if trees.order is None else owners[trees.order])[nodes.column[nodes.left >= 0]]
        elif layers := read_layers(model, final):
            owners = owners[layers.weights[0].any(axis=1)]
        elif not library_class(final).startswith("sklearn.") or len(np.unique(owners)) == frame.shape[1]:
            return None
        return list(frame.columns[~np.isin(np.arange(frame.shape[1]), owners)])
    return None


def _never_read(model: Model, frames: list[pd.DataFrame]) -> list[str]:
    """The columns whose values the model looks at in no row of these frames."""
    screen = _Comparison(model, [_spread(frames[0], SCREENING_ROWS)])
    # Real values come first, so that a column which plainly matters is never given placeholders.
    names = [name for name in frames[0] if screen.is_unchanged(_other_values, [name])]
    names = [name for name in names if screen.is_unchanged(_placeholders, [name])]
    names = _unaffected(model, frames, _placeholders, names)
    # Asking whether a value is blank does not look at it.
    return _unaffected(model, [_spread(frames[0], CONFIRMING_ROWS)], _blank, names)


def _unaffected(
    model: Model, frames: list[pd.DataFrame], replacement: Replacement, names: list[str]
) -> list[str]:
    """Those of `names` that can be replaced with no change to any prediction."""
    return _Comparison(model, frames).unchanged_by(replacement, names) if names else []


class _Comparison:
    """A model's predictions for some rows, to compare with those after columns are replaced."""

    def __init__(self, model: Model, frames: Sequence[pd.DataFrame]) -> None:
        self.model = model
        self.batches = [
            frame.iloc[rows].reset_index(drop=True)
            for frame in frames
            for rows in even_slices(slice(0, len(frame)), BATCH_CELLS // frame.shape[1])
        ]
        self.expected = list(map(self._predict, self.batches))

    def unchanged_by(self, replacement: Replacement, names: list[str]) -> list[str]:
        """All the columns are tried at once, and they are halved only where that changes something."""
        if self.is_unchanged(replacement, names):
            return names
        halves = [names[: len(names) // 2], names[len(names) // 2 :]] if len(names) > 1 else []
        return [name for half in halves for name in self.unchanged_by(replacement, half)]

    def is_unchanged(self, replacement: Replacement, names: list[str]) -> bool:
        for batch, expected in zip(self.batches, self.expected, strict=True):
            altered = batch.copy()
            for name in names:
                altered[name] = replacement(batch[name])
            found = None if expected is None else self._predict(altered)
            # A value can be read without changing a prediction.
            if any(getattr(altered[name].iloc[0], "was_read", False) for name in names):
                return False
            if found is None or expected is None or not np.allclose(found, expected, rtol=ROUNDING, atol=0):
                return False
        return True

    def _predict(self, frame: pd.DataFrame) -> np.ndarray | None:
        with suppress(*FAULTS):
            return self.model.predict(frame).copy()
        return None


def _noting(operation: Callable[..., Any]) -> Callable[..., Any]:
    def noted(self: "_Placeholder", *arguments: Any) -> Any:
        self.was_read = True
        return operation(self, *arguments)

    return noted


class _Placeholder:
    """A plain object that notes every attempt to compare, convert, compute with or send it.

    It must raise no error that `object()` would not: ONNX Runtime crashes if `str` fails on a value.
    """

    was_read = False

    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _noting(lambda self, other: NotImplemented)
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __eq__
    __str__ = __repr__ = __format__ = _noting(lambda *_: "placeholder")
    __hash__ = _noting(id)
    # pandas writes an object as JSON by listing its attributes.
    __dir__ = _noting(lambda self: [])
    __bool__ = _noting(lambda self: True)
    __int__ = __float__ = _noting(lambda self: float(object()))  # type: ignore[arg-type]
    __reduce_ex__ = _noting(lambda self, protocol: (object, ()))


def _placeholders(column: pd.Series) -> pd.Series:
    return pd.Series(np.full(len(column), _Placeholder()), column.index, dtype=object)


def _blank(column: pd.Series) -> pd.Series:
    return column.where(np.zeros(len(column), dtype=bool))


def _other_values(column: pd.Series) -> pd.Series:
    """The previous row's values; or, for a number that never varies, another number."""
    if column.dtype.kind in "iuf" and column.nunique() < 2:
        return column.fillna(0) + 1
    return column.take(np.roll(np.arange(len(column)), 1)).set_axis(column.index)


def _spread(frame: pd.DataFrame, rows: int) -> pd.DataFrame:
    return frame.iloc[:: -(-len(frame) // rows)]
