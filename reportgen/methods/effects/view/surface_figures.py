"""Heat maps of a pair of features. Every grid point or bin gets an equal cell, so a long tail hides
nothing."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from reportgen.plugin import Scale
from reportgen.plugin.wording import distinct_texts
from reportgen.render.charts import fit, fit_all, number_axis, text_width
from reportgen.render.series import record
from reportgen.render.style import DIVERGING, GREY, SEQUENTIAL

LEVEL_WIDTH = 24


@dataclass(frozen=True)
class Side:
    label: str
    values: list[Any]
    numeric: bool
    # Whether the values are the edges between cells, and not the cells themselves.
    edges: bool


@dataclass(frozen=True, eq=False)
class Surface:
    first: Side
    second: Side
    heights: np.ndarray
    # The share of the rows in each cell.
    share: np.ndarray

    def upright(self) -> "Surface":
        """Turned so that the second side, which runs along the bottom, has the labels that need least
        room."""
        across, down = ((not side.numeric, len(side.values)) for side in (self.second, self.first))
        swap = across > down if across[0] or down[0] else False
        return Surface(self.second, self.first, self.heights.T, self.share.T) if swap else self


def height(surfaces: Mapping[str, Surface]) -> float:
    turned = [surface.upright() for surface in surfaces.values()]
    down, across = turned[0].first, turned[0].second
    row = 0.25 if any(len(str(value)) > LEVEL_WIDTH for value in down.values) else 0.135
    rows = 1.3 if down.numeric else row * max(len(of.first.values) for of in turned)
    foot = 0 if across.numeric else 0.045 * min(max(len(str(value)) for value in across.values), 22)
    return max(rows, 1.2) + 0.65 + foot


def pair(figure: Figure, surfaces: Mapping[str, Surface], scales: Mapping[str, Scale], output: str) -> None:
    grid = figure.subplots(1, len(surfaces), squeeze=False)[0]
    for axes, (method, surface) in zip(grid, surfaces.items(), strict=True):
        surface, scale = surface.upright(), scales[method]
        _hatch(axes)
        if method == "pdp":
            mesh = axes.pcolormesh(
                np.ma.masked_where((surface.share == 0) & surface.share.any(), surface.heights),
                cmap=SEQUENTIAL,
            )
            axes.set_title("Both together (PDP)")
        else:
            reach = np.nanmax(np.abs(surface.heights)) or 1
            mesh = axes.pcolormesh(
                np.ma.masked_invalid(surface.heights), cmap=DIVERGING, vmin=-reach, vmax=reach
            )
            axes.set_title("Interaction alone (ALE)")
        _record(axes, surface, scale, absolute=method == "pdp")
        bar = figure.colorbar(mesh, ax=axes, aspect=22, pad=0.02)
        bar.outline.set_visible(False)
        absolute, is_share = method == "pdp", scale.is_probability
        number_axis(
            bar.ax.yaxis,
            ticks=4,
            percent=is_share and absolute,
            points=is_share and not absolute,
            signed=not absolute,
        )
        units = {"probability": " (points)", "log_odds": " (log-odds)", "log": " (logarithm)"}
        bar.set_label(
            fit(scale.axis_title(output, 22)) if absolute else "Change" + units.get(scale.name, ""), size=7
        )
        room = figure.get_figwidth() / len(surfaces) - (1.3 if surface.first.numeric else 1.9)
        _label(figure, axes.xaxis, surface.second, room)
        _label(figure, axes.yaxis, surface.first, 1.2)
        if axes is not grid[0] and len({tuple(of.upright().first.values) for of in surfaces.values()}) == 1:
            axes.set(yticks=[], ylabel="")
        for each in (axes, bar.ax):
            each.tick_params(labelsize=7)
        axes.spines[:].set_visible(False)
        if not surface.first.numeric:
            axes.invert_yaxis()


def _record(axes: Axes, surface: Surface, scale: Scale, absolute: bool) -> None:
    """A series for each column of cells, in the colour bar's unit."""
    down, across = (_cell_names(side) for side in (surface.first, surface.second))
    factor = 100 if scale.is_probability and not absolute else 1
    for at, name in enumerate(across):
        series, heights = f"{surface.second.label}: {name}", factor * surface.heights[:, at]
        record(
            axes,
            series,
            down,
            heights,
            by=surface.first.label,
            percent=scale.is_probability and absolute,
            x=at + 0.5,
            y=np.arange(len(down)) + 0.5,
        )


def _cell_names(side: Side) -> list[str]:
    texts = distinct_texts(side.values)
    return [f"{low} to {high}" for low, high in pairwise(texts)] if side.edges else texts


def _hatch(axes: Axes) -> None:
    """Stripes behind the cells, which show through where one is masked."""
    axes.patch.set(hatch="//////", edgecolor=GREY)
    axes.patch.set_hatch_linewidth(0.4)


def _label(figure: Figure, axis: Axis, side: Side, room: float) -> None:
    places = np.arange(len(side.values)) + (0 if side.edges else 0.5)
    across = axis is axis.axes.xaxis
    axis.set_label_text(fit(side.label, 28 if across else 20))
    if not side.numeric:
        letters = int(15 * room / len(places)) if across else LEVEL_WIDTH
        upright = letters < 7 or (across and max(len(str(value)) for value in side.values) > 2 * letters)
        lines = (2 if room / len(places) > 0.25 else 1) if upright else 3 if across else 2
        texts = fit_all(side.values, 22 if upright else letters, lines)
        axis.set_ticks(places, texts, rotation=90 * upright, linespacing=0.95)
        axis.set_tick_params(length=0)
        return
    texts = distinct_texts(side.values)
    needed = max(text_width(figure, text) for text in texts) + 0.03 if across else 0.15
    # Counted from the end, so that "missing" keeps its label.
    kept = np.arange(len(texts))[:: -int(np.ceil(len(texts) * needed / room))]
    axis.set_ticks(places[kept], [texts[at] for at in kept])
