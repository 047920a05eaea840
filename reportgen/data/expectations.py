"""What a model says about its inputs, which decides how the data's columns are typed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, Self

import pandas as pd

Kind = Literal["number", "text", "boolean", "date", "duration"]

_KINDS: dict[str, Kind] = {
    "integer": "number",
    "floating": "number",
    "string": "text",
    "boolean": "boolean",
    "datetime64": "date",
}


@dataclass(frozen=True)
class ExpectedColumn:
    """One input. Whatever the model does not say is None, and is then inferred from the data."""

    name: str
    # A model that takes a "number" takes a boolean too, and rarely knows which of them it saw.
    kind: Kind | None = None
    # The exact pandas dtype, where the model insists on one: "int64", "float32", "category".
    dtype: str | None = None
    # The levels that the model knows, as the values that it was fitted on and in its own order,
    # without "missing". A column with levels is categorical, even where they are numbers.
    levels: tuple[Any, ...] | None = None
    # Whether `levels` is an order that somebody chose.
    ordered: bool = False
    # Whether the model takes a missing value here: True where it was fitted with some.
    saw_missing: bool | None = None
    # Whether the model does not use the column. It is then no feature, and the data need not have it.
    optional: bool = False
    # Whether its texts are dates spelled year-month-day, as a reference's are where the data's are.
    iso_dates: bool = False
    # For a library that would misread some values in silence: what is wrong with a column, if anything.
    objection: Callable[[pd.Series], str | None] | None = None

    @classmethod
    def with_levels(cls, name: str, levels: Iterable[Any], dtype: str | None = None) -> Self:
        """A categorical column, of the kind that its levels are."""
        values = pd.Index(list(levels))
        return cls(name, _KINDS.get(values.inferred_type), dtype, tuple(values.tolist()) or None)


@dataclass(frozen=True)
class Expectations:
    """A model's inputs in order. A model fitted on a bare array has them, but does not name them."""

    columns: tuple[ExpectedColumn, ...] | None = None
    named: bool = True
    # Whether the format stores "a b" or "a-b" as "a_b". Such a model is given its columns by position,
    # so they keep the data's own spelling.
    underscored: bool = False
    # For a model that shows more when it is tried: its columns again, given the rows as first typed.
    refine: Callable[[pd.DataFrame], tuple[ExpectedColumn, ...]] | None = None
