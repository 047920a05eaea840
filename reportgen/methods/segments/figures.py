"""The loss in each named segment."""

import pandas as pd
from matplotlib.figure import Figure

from reportgen.render.charts import fit, label_rows, number_axis, whiskers
from reportgen.render.style import BLUE, GREY, ORANGE


def loss_ratios(figure: Figure, segments: pd.DataFrame, loss: str) -> None:
    axes = figure.subplots()
    segments = segments.reset_index(drop=True)
    axes.axvline(1, color=GREY, linewidth=0.8)
    whiskers(axes, segments.index, segments["ratio_lower"], segments["ratio_upper"], GREY)
    for (worse, small), part in segments.groupby(["beyond_chance", "small"]):
        colour = ORANGE if worse else BLUE
        fill = "white" if small else colour
        axes.plot(
            part["ratio"],
            part.index,
            "D" if worse else "o",
            color=colour,
            markerfacecolor=fill,
        )
    for start in segments.index[segments["label"] != segments["label"].shift()][1:]:
        axes.axhline(start - 0.5, color=GREY, linewidth=0.4)
    names = [f"{fit(row.label, 22)}: {fit(row.segment, 34)}" for row in segments.itertuples()]
    label_rows(axes, names, width=60)
    number_axis(axes.xaxis)
    # A tiny segment's interval would otherwise squash the rest.
    largest = segments["ratio"].max()
    axes.set_xlim(-0.03 * largest, 1.05 * max(1.5, largest, min(segments["ratio_upper"].max(), 2 * largest)))
    axes.set_xlabel(f"Error ratio: the segment’s {loss} over that of all rows")
