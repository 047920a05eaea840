"""A shaded table with a column for each class."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from reportgen.render.charts import fit_all
from reportgen.render.picture import FULL_WIDTH
from reportgen.render.series import record
from reportgen.render.style import INK, SEQUENTIAL

MOST_CLASSES = 12
# The letters that fit across all the columns together.
LETTERS_ACROSS = 80


def grid_width(classes: int) -> float:
    return min(FULL_WIDTH, 2.2 + 0.7 * classes)


def class_grid(axes: Axes, table: pd.DataFrame, darkest: float, text: Callable[[float], str]) -> None:
    """Cells from 0 to `darkest`, each with its `text` unless it is 0."""
    cells = np.nan_to_num(table.to_numpy(dtype=float))
    axes.pcolormesh(cells, cmap=SEQUENTIAL, vmin=0, vmax=darkest, edgecolor="white", linewidth=1)
    for (row, column), value in np.ndenumerate(cells):
        if value > 0:
            colour = "white" if value > darkest / 2 else INK
            axes.text(column + 0.5, row + 0.5, text(value), ha="center", va="center", color=colour)
    for at, (name, column) in enumerate(table.items()):
        rows = np.arange(len(table)) + 0.5
        record(axes, str(name), table.index, column, x=at + 0.5, y=rows, percent=text(1).endswith("%"))
    names, places = list(table.columns), np.arange(cells.shape[1]) + 0.5
    room = min(LETTERS_ACROSS // len(names), 14)
    if all(len(word) <= room for name in names for word in str(name).split()):
        axes.set_xticks(places, fit_all(names, room, lines=3))
    else:
        axes.set_xticks(places, fit_all(names, 22), rotation=30, ha="right", rotation_mode="anchor")
    axes.set_yticks(np.arange(len(cells)) + 0.5, fit_all(list(table.index), 28))
    axes.set_ylim(len(cells), 0)
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
