"""The ranking of the features."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from reportgen.render.charts import label_rows, legend, number_axis, whiskers
from reportgen.render.series import record
from reportgen.render.style import GREY, LIGHT_BLUE, MUTED, ORANGE


def ranking(figure: Figure, features: pd.DataFrame, measure: str, loss: str, has_reference: bool) -> None:
    """The reference has a scale of its own, as importance runs far higher on the data a model was fitted
    to."""
    sides = {"": "Audited data", "reference_": "Reference data"} if has_reference else {"": ""}
    grid = figure.subplots(1, len(sides), sharey=True, squeeze=False, width_ratios=[3, 2][: len(sides)])[0]
    rows, unchanged = np.arange(len(features)), float(measure == "ratio")
    for axes, (prefix, title) in zip(grid, sides.items(), strict=True):
        series = {prefix: ("Among all rows", GREY if prefix else LIGHT_BLUE)}
        if not prefix and f"conditional_{measure}" in features:
            series["conditional_"] = ("Among like rows (conditional)", ORANGE)
            legend(
                figure, [Patch(color=of[1]) for of in series.values()], [of[0] for of in series.values()], 2
            )
        for at, (start, (name, colour)) in enumerate(series.items()):
            thickness = 0.72 / len(series)
            places = rows + thickness * (at + 0.5) - 0.36
            value, lower, upper = (features[start + measure + end] for end in ("", "_lower", "_upper"))
            axes.barh(places, value - unchanged, left=unchanged, height=thickness, color=colour)
            whiskers(axes, places, lower, upper)
            record(
                axes,
                f"{measure.capitalize()} {name.lower()}",
                features["label"],
                value,
                lower,
                upper,
                x=value,
                y=places,
                by="Feature",
            )
        axes.axvline(unchanged, color=GREY, linewidth=0.6)
        label_rows(axes, features["label"].tolist())
        number_axis(axes.xaxis, ticks=4 if prefix else 5)
        axes.set_title(title)
    ending = "as a multiple of its value before" if measure == "ratio" else "less its value before"
    figure.supxlabel(f"The {loss} after shuffling, {ending}", color=MUTED)
