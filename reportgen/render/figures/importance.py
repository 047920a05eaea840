"""The ranking of the features."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from reportgen.render.charts import label_rows, legend, number_axis, whiskers
from reportgen.render.style import BLUE, GREY, LIGHT_BLUE, ORANGE
from reportgen.wording import percent


def ranking(figure: Figure, features: pd.DataFrame, measure: str, loss: str, has_reference: bool) -> None:
    axes = figure.subplots()
    rows, unchanged = np.arange(len(features)), float(measure == "ratio")
    colours = [GREY if group else LIGHT_BLUE for group in features["group"]]
    audited = axes.barh(rows, features[measure] - unchanged, left=unchanged, height=0.62, color=colours)
    whiskers(axes, rows, features[f"{measure}_lower"], features[f"{measure}_upper"])
    axes.axvline(unchanged, color=GREY, linewidth=0.6)
    if has_reference:
        (marks,) = axes.plot(features[f"reference_{measure}"], rows, "D", color=ORANGE, markersize=3.2)
        single = int(np.argmin(features["group"]))
        legend(figure, [audited[single], marks], ["Audited data", "Reference data"])
    label_rows(axes, features["label"].tolist())
    number_axis(axes.xaxis, ticks=7)
    ending = "as a multiple of its value before" if measure == "ratio" else "less its value before"
    axes.set_xlabel(f"The {loss} after shuffling, {ending}")


def drivers(figure: Figure, shares: list[tuple[str, float]]) -> None:
    axes = figure.subplots()
    labels, amounts = zip(*shares, strict=True)
    drawn = axes.barh(range(len(shares)), amounts, height=0.62, color=BLUE)
    axes.bar_label(drawn, [percent(amount) for amount in amounts], padding=3)
    label_rows(axes, labels)
    axes.set(xticks=[], xlim=(0, 1.1 * max(amounts)))
    axes.spines["bottom"].set_visible(False)
