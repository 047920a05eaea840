"""A figure's numbers as tables of text, each value with the place where it is drawn."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reportgen import wording
from reportgen.render.artists import series_in
from reportgen.render.series import Series

MOST_ROWS = 120

# From pixels, counted from the figure's lower left, to thousandths of an image from its upper left.
Placing = Callable[[Axes, np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Column:
    axes: Axes
    series: Series

    def places(self, placing: Placing) -> np.ndarray:
        return placing(self.axes, self.axes.transData.transform(self.series.places))


def columns_in(figure: Figure) -> list[Column]:
    panels = (axes for axes in figure.axes if axes.get_visible() and not is_colour_bar(axes))
    return [Column(axes, series) for axes in panels for series in series_in(axes) if series.keys]


def is_colour_bar(axes: Axes) -> bool:
    return axes.get_label() == "<colorbar>"


def as_drawn(axes: Axes, pixels: np.ndarray) -> np.ndarray:
    return np.asarray(1000 * ((0, 1) + pixels / axes.figure.bbox.size * (1, -1)))


def figure_tables(columns: Sequence[Column], places: Sequence[np.ndarray]) -> list[dict[str, Any]]:
    """A table for each set of series that have the same keys.

    `places` has, for each column, a row of coordinates for each value. A table has a `title`, `headers`, the
    `total` of rows before thinning, and `rows`: each a key, and for each series a value, interval and place.
    """
    shared: dict[tuple[str, ...], list[int]] = {}
    for at, column in enumerate(columns):
        shared.setdefault(tuple(_key_texts(column.series)), []).append(at)
    tables = []
    for keys, members in shared.items():
        titles = [_title(columns[at].axes) for at in members]
        own_title = titles[0] if len(set(titles)) == 1 else ""
        headers = [
            _header("" if own_title else title, columns[at].series.name)
            for title, at in zip(titles, members, strict=True)
        ]
        cells = [_cells(columns[at].series, places[at]) for at in members]
        kept = np.unique(np.linspace(0, len(keys) - 1, MOST_ROWS).round().astype(int))
        by = next((columns[at].series.by for at in members if columns[at].series.by), "Name")
        tables.append(
            {
                "title": own_title,
                "headers": [by, *(header or own_title or "Value" for header in headers)],
                "numeric": not any(isinstance(key, str) for key in columns[members[0]].series.keys),
                "total": len(keys),
                "rows": [{"key": keys[row], "cells": [of[row] for of in cells]} for row in kept],
            }
        )
    return tables


def _header(title: str, name: str) -> str:
    """A series' name, after its panel's title unless it starts with that."""
    return name if name.startswith(title) else ": ".join(filter(None, [title, name]))


def _title(axes: Axes) -> str:
    return " ".join(" ".join(axes.get_title(side) for side in ("left", "center", "right")).split())


def _key_texts(series: Series) -> list[str]:
    if series.keys_percent:
        return list(map(_writer(series.keys, percent=True), series.keys))
    keys = [key.item() if isinstance(key, np.generic) else key for key in series.keys]
    # Rounding hides the error that a bar's middle picks up from its width.
    plain = [float(f"{key:.12g}") if type(key) is float else key for key in keys]
    return wording.distinct_texts(
        [key if type(key) in (int, float, type(None)) else str(key) for key in plain], 4
    )


def _writer(values: Sequence[Any], percent: bool) -> Callable[[Any], str]:
    """Writes values to the same decimals: three or four digits of the largest, and two of the usual."""
    factor, suffix = (100, "%") if percent else (1, "")
    sizes = np.abs([value for value in values if _is_number(value) and value] or [0]) * factor
    decimals = max(
        wording.decimals_for(sizes.max(), 4 - percent), wording.decimals_for(float(np.median(sizes)), 2)
    )
    decimals = min(decimals, 12) if (sizes % 1).any() else 0

    def write(value: Any) -> str:
        if isinstance(value, str):
            return value
        return (
            wording.fixed(value * factor, max(decimals, 0)) + suffix if _is_number(value) else wording.ABSENT
        )

    return write


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _cells(series: Series, places: np.ndarray) -> list[tuple[str, str, str]]:
    write = _writer([*series.values, *(series.lower or ()), *(series.upper or ())], series.percent)
    blanks = [None] * len(series.values)
    return [
        (
            write(value),
            f"{write(lower)} to {write(upper)}" if _is_number(lower) and _is_number(upper) else "",
            " ".join(f"{part:.0f}" for part in place) if np.isfinite(place).all() else "",
        )
        for value, lower, upper, place in zip(
            series.values, series.lower or blanks, series.upper or blanks, places, strict=True
        )
    ]
