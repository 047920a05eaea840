"""The columns that a model was fitted with and drops unread. They are not its inputs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from reportgen.data.attempts import FrameFunction
from reportgen.models.loading import Loaded


def keeping(loaded: Loaded, asked_about: Callable[[str], bool], features: Sequence[str] | None) -> Loaded:
    """The model, with those of its unused columns that the config asks about as if they were features."""
    predictor = loaded.predictor
    columns = predictor.expectations.columns or ()
    names = [column.name for column in columns] if predictor.expectations.named else list(features or ())
    unused = {at: name for at, name in enumerate(names[: len(columns)]) if columns[at].optional}
    kept = {at for at, name in unused.items() if asked_about(name)}
    if unused:
        loaded = loaded.described(unused_columns=list(unused.values()))
    if not kept:
        return loaded
    in_frame = [at for at, column in enumerate(columns) if at in kept or not column.optional]
    read = [place for place, at in enumerate(in_frame) if at not in kept]
    columns = tuple(
        replace(column, optional=False) if at in kept else column for at, column in enumerate(columns)
    )
    return loaded.changed(
        function=partial(_on_columns, predictor.function, read),
        choose=predictor.choose and partial(_on_columns, predictor.choose, read),
        fitted=predictor.fitted_behind(_on_columns, read),
        expectations=replace(predictor.expectations, columns=columns),
    )


def _on_columns(function: FrameFunction, positions: list[int], frame: pd.DataFrame) -> Any:
    return function(frame.iloc[:, positions])
