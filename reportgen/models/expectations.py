"""What a model says about its inputs, which decides how the data's columns are typed."""

from dataclasses import dataclass
from typing import Any, Literal


@dataclass(frozen=True)
class ExpectedColumn:
    """One input. Whatever the model does not say is None, and is then inferred from the data."""

    name: str
    kind: Literal["number", "text", "boolean", "date"] | None = None
    # The exact pandas dtype, where the model insists on one: "int64", "float32", "category".
    dtype: str | None = None
    # The levels that the model knows, as the values that it was fitted on and in its own order,
    # without "missing". A column with levels is categorical, even where they are numbers.
    levels: tuple[Any, ...] | None = None
    # Whether `levels` is an order that somebody chose.
    ordered: bool = False
    # Whether the model takes a missing value here: True where it was fitted with some.
    saw_missing: bool | None = None


@dataclass(frozen=True)
class Expectations:
    """A model's inputs in order. A model fitted on a bare array has them, but does not name them."""

    columns: tuple[ExpectedColumn, ...] | None = None
    named: bool = True
