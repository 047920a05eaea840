"""The reference beside the current data."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from reportgen.methods.drift import LARGE_PSI, MODERATE_PSI
from reportgen.render.charts import bars, fit, label_rows, legend, number_axis
from reportgen.render.style import BLUE, GREY, LIGHT_BLUE, ORANGE

COLUMNS = 3
# Two levels should not make two slabs.
FEWEST_BANDS = 5


def ranking(figure: Figure, features: pd.DataFrame, has_importance: bool) -> None:
    drift, *others = figure.subplots(1, 1 + has_importance, sharey=True, squeeze=False)[0]
    labels = features["label"].tolist()
    colours = [ORANGE if shifted else LIGHT_BLUE for shifted in features["shifted"]]
    bars(drift, labels, features["psi"], features["psi_lower"], features["psi_upper"], colours)
    for mark in (MODERATE_PSI, LARGE_PSI):
        drift.axvline(mark, color=GREY, linewidth=0.9, linestyle=(0, (3, 1.5)))
    drift.set(title="Drift (PSI)", xlim=(0, 1.05 * max(LARGE_PSI, features["psi_upper"].max())))
    for axes in others:
        bars(axes, labels, features["importance"], colour=colours)
        number_axis(axes.xaxis, percent=True)
        axes.set_title("Share of the model’s importance")


def distributions(figure: Figure, panels: list[tuple[str, pd.DataFrame]]) -> None:
    """A panel for each title and its table of bands."""
    grid = figure.subplots(1, len(panels), squeeze=False)[0]
    fewest = min(FEWEST_BANDS, max(len(table) for _, table in panels))
    for axes, (title, table) in zip(grid, panels, strict=True):
        rows = np.arange(len(table))
        before = axes.barh(rows - 0.2, table["reference"], height=0.4, color=GREY)
        after = axes.barh(rows + 0.2, table["current"], height=0.4, color=BLUE)
        label_rows(axes, table["band"].tolist(), width=22, lines=2 if len(table) <= 5 else 1)
        axes.set_ylim(max(len(table), fewest) - 0.4, -0.6)
        axes.tick_params(labelsize=7)
        number_axis(axes.xaxis, ticks=3, percent=True)
        axes.set_title(fit(title, 28), loc="right" if len(panels) == COLUMNS else "left")
    legend(figure, [before[0], after[0]], ["Reference", "Current"])
