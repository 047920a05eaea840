"""Interaction strength by feature."""

import numpy as np
from matplotlib.figure import Figure

from reportgen.plugin import Metric
from reportgen.render.charts import bars, number_axis


def shares(figure: Figure, labels: list[str], h2: list[Metric]) -> None:
    axes = figure.subplots()
    bars(axes, labels, *np.array([(of.value, of.lower, of.upper) for of in h2], dtype=float).T)
    number_axis(axes.xaxis, percent=True)
    axes.set_xlabel("Share of the variation that comes from acting with other features (H²)")
