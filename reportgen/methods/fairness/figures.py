"""Groups side by side."""

from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from reportgen.methods.fairness import FOUR_FIFTHS
from reportgen.render.charts import label_rows, legend, number_axis, unit_square, whiskers
from reportgen.render.style import BLUE, GREY, ORANGE, line_style, point_style


def groups(figure: Figure, table: pd.DataFrame, measures: list[dict[str, Any]]) -> None:
    """A panel for each measure, and a row for each group."""
    table = table.reset_index(drop=True)
    panels = figure.subplots(1, len(measures), sharey=True, squeeze=False)[0]
    figure.get_layout_engine().set(wspace=0.06)  # type: ignore[union-attr, call-arg]
    for axes, measure in zip(panels, measures, strict=True):
        name = measure["name"]
        whiskers(axes, table.index, table[f"{name}_lower"], table[f"{name}_upper"], BLUE)
        for small, part in table.groupby("small"):
            axes.plot(part[name], part.index, "o", color=BLUE, markerfacecolor="white" if small else BLUE)
        axes.axvline(0, color=GREY, linewidth=0.8)
        if name == "selection_rate":
            base = table[name] / table["impact_ratio"].astype(float)
            axes.axvline(FOUR_FIFTHS * base.max(), color=ORANGE, linewidth=0.9, linestyle=(0, (3, 1.5)))
        label_rows(axes, table["group"].tolist(), width=40)
        number_axis(axes.xaxis, ticks=3, percent=measure["percent"], signed=measure["signed"])
        axes.set_title(measure["title"])


def calibration(figure: Figure, table: pd.DataFrame) -> None:
    axes = figure.subplots()
    unit_square(axes, "", "Stated probability", "Observed rate")
    lines = {}
    for index, (group, part) in enumerate(table.groupby("group", sort=False)):
        style = point_style(index) | line_style(index)
        lower, upper = part["observed_lower"], part["observed_upper"]
        axes.vlines(part["predicted"], lower, upper, color=style["color"], linewidth=0.6, alpha=0.5)
        (lines[group],) = axes.plot(part["predicted"], part["observed"], linewidth=1, **style)
    legend(figure, list(lines.values()), list(lines), columns=2 if max(map(len, lines)) > 14 else 3)
