"""The ranking of the features."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from reportgen.render.charts import label_rows, number_axis, whiskers
from reportgen.render.style import BLUE, GREY, LIGHT_BLUE, MUTED
from reportgen.wording import percent


def ranking(figure: Figure, features: pd.DataFrame, measure: str, loss: str, has_reference: bool) -> None:
    """The reference has a scale of its own, as importance runs far higher on the data a model was fitted
    to."""
    sides = {"": "Audited data", "reference_": "Reference data"} if has_reference else {"": ""}
    grid = figure.subplots(1, len(sides), sharey=True, squeeze=False, width_ratios=[3, 2][: len(sides)])[0]
    rows, unchanged = np.arange(len(features)), float(measure == "ratio")
    for axes, (prefix, title) in zip(grid, sides.items(), strict=True):
        colour = GREY if prefix else LIGHT_BLUE
        axes.barh(rows, features[prefix + measure] - unchanged, left=unchanged, height=0.62, color=colour)
        whiskers(axes, rows, features[f"{prefix}{measure}_lower"], features[f"{prefix}{measure}_upper"])
        axes.axvline(unchanged, color=GREY, linewidth=0.6)
        label_rows(axes, features["label"].tolist())
        number_axis(axes.xaxis, ticks=4 if prefix else 5)
        axes.set_title(title)
    ending = "as a multiple of its value before" if measure == "ratio" else "less its value before"
    figure.supxlabel(f"The {loss} after shuffling, {ending}", color=MUTED)


def drivers(figure: Figure, shares: list[tuple[str, float]]) -> None:
    axes = figure.subplots()
    labels, amounts = zip(*shares, strict=True)
    drawn = axes.barh(range(len(shares)), amounts, height=0.62, color=BLUE)
    axes.bar_label(drawn, [percent(amount) for amount in amounts], padding=3)
    label_rows(axes, labels)
    axes.set(xticks=[], xlim=(0, 1.1 * max(amounts)))
    axes.spines["bottom"].set_visible(False)
