"""Shapley values: over many rows, and for single decisions."""

import math

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from reportgen.plugin.wording import decimals_for, fixed
from reportgen.render.charts import bars, fit, label_rows, legend, number_axis
from reportgen.render.class_grid import class_grid
from reportgen.render.style import GREY, INK, ORANGE

MOST_DOTS = 500
LABEL_LETTERS = 34
# From light to dark, so that the order survives a grey printer.
LOW, HIGH = "#f5b35c", "#0d2b4a"
LOW_TO_HIGH = LinearSegmentedColormap.from_list("low_to_high", [LOW, "#5b93c7", HIGH])


def summary(
    figure: Figure, labels: list[str], sizes: pd.DataFrame, by_feature: list[pd.DataFrame] | None, unit: str
) -> None:
    """The mean size of each feature's contributions and, where rows may be shown, every one of them."""
    if by_feature is None:
        left = figure.subplots()
    else:
        left, right = figure.subplots(1, 2, width_ratios=[2, 3])
        _dots(right, by_feature)
        right.set_xlabel(f"Contribution in each row ({fit(unit)})")
        keys = [Line2D([], [], color=colour, marker="o", linestyle="none") for colour in (LOW, HIGH)]
        level = Line2D([], [], color=GREY, marker="x", linestyle="none")
        legend(figure, [*keys, level], ["Low value", "High value", "Category or missing"])
    bars(left, labels, sizes["mean_abs"], sizes["mean_abs_lower"], sizes["mean_abs_upper"])
    number_axis(left.xaxis, ticks=4)
    left.set_xlabel(f"Average size ({fit(unit, 22)})")


def _dots(axes: Axes, by_feature: list[pd.DataFrame]) -> None:
    tables = [
        table[:: math.ceil(len(table) / MOST_DOTS)].assign(place=place)
        for place, table in enumerate(by_feature)
    ]
    dots = pd.concat(tables, ignore_index=True)
    numbers = (
        dots["value"].map(lambda value: value if isinstance(value, int | float) else np.nan).astype(float)
    )
    # Distinct values are spread evenly over the colours, so neither outliers nor ties take them all.
    rank = numbers.groupby(dots["place"]).rank(method="dense") - 1
    shade = rank / rank.groupby(dots["place"]).transform("max").clip(lower=1)
    height = dots["place"] + np.random.default_rng(0).uniform(-0.3, 0.3, len(dots))
    number, level = shade.notna(), shade.isna()
    axes.scatter(dots["contribution"][level], height[level], s=5, color=GREY, marker="x", linewidths=0.5)
    axes.scatter(
        dots["contribution"][number], height[number], s=5, color=LOW_TO_HIGH(shade[number]), linewidths=0
    )
    axes.axvline(0, color=INK, linewidth=0.6)
    label_rows(axes, [""] * len(by_feature))
    axes.set_yticks([])
    number_axis(axes.xaxis, signed=True)


def sizes_by_class(figure: Figure, sizes: pd.DataFrame, unit: str) -> None:
    """`sizes` has a row for each feature, and a column for each class."""
    axes = figure.subplots()
    largest = float(sizes.max(axis=None)) or 1.0
    class_grid(axes, sizes, largest, lambda size: fixed(size, max(decimals_for(largest, 2), 0)))
    axes.set_xlabel(f"Average size of the contribution to each class ({unit})")


def decisions(figure: Figure, panels: list[tuple[str, pd.DataFrame]], unit: str) -> None:
    grid = figure.subplots(math.ceil(len(panels) / 2), 2, sharex=True, squeeze=False)
    for axes, (title, table) in zip(grid.flat, panels, strict=False):
        colours = [ORANGE if is_reason else GREY for is_reason in table["is_reason"]]
        labels = [_bar_label(*parts) for parts in zip(table["label"], table["value"], strict=True)]
        bars(axes, labels, table["contribution"], colour=colours)
        number_axis(axes.xaxis, ticks=4, signed=True)
        axes.tick_params(labelbottom=True)
        axes.set_title(title, loc="right")
    for axes in grid.flat[len(panels) :]:
        axes.set_visible(False)
    figure.supxlabel(f"Contribution ({fit(unit)})")
    legend(
        figure, [Patch(color=ORANGE), Patch(color=GREY)], ["A reason given", "Other contributions"], columns=2
    )


def _bar_label(feature: str, value: str) -> str:
    """The name comes first. A value that does not fit is cut at its end, or left to the table of reasons."""
    room = LABEL_LETTERS - 2 - len(feature)
    if not value or room < min(len(value), 10):
        return feature
    return f"{feature}: {value if len(value) <= room else value[: room - 1].rstrip() + '…'}"
