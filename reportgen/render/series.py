"""The numbers behind a figure, as its drawing code may state them."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

# The `gid` of a guide line or a decoration, which has no numbers to give.
UNREAD = "unread"


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    # What each value is of, and the heading of those keys.
    keys: list[Any]
    by: str
    values: list[Any]
    lower: list[Any] | None
    upper: list[Any] | None
    # Where each value is drawn, in data coordinates.
    places: np.ndarray
    percent: bool = False
    keys_percent: bool = False


RECORDED: WeakKeyDictionary[Axes, list[Series]] = WeakKeyDictionary()
ROW_NAMES: WeakKeyDictionary[Axes, list[Any]] = WeakKeyDictionary()


def record(
    axes: Axes,
    name: str,
    keys: Iterable[Any],
    values: Iterable[Any],
    lower: Iterable[Any] | None = None,
    upper: Iterable[Any] | None = None,
    *,
    x: ArrayLike,
    y: ArrayLike,
    by: str = "",
    percent: bool = False,
) -> None:
    """State a series' numbers, where they cannot be read off the drawing. Nothing else in `axes` is read."""
    low, high = (None if end is None else list(end) for end in (lower, upper))
    places = np.column_stack(np.broadcast_arrays(np.asarray(x, float), np.asarray(y, float)))
    RECORDED.setdefault(axes, []).append(
        Series(name, list(keys), by, list(values), low, high, places, percent)
    )


def name_rows(axes: Axes, labels: Iterable[Any]) -> None:
    """Keep the whole names of the rows at y = 0, 1, 2..., whose tick labels may be cut short."""
    ROW_NAMES[axes] = list(labels)
