"""Curves and importances of two runs, laid over each other."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from reportgen.render import charts
from reportgen.render.style import BLUE, GREY, INK, MUTED, ORANGE, PALE

PANELS_IN_A_ROW = 3
MOST_LEVELS = 7

_NOW: dict[str, Any] = {"color": BLUE, "marker": "o"}
_BEFORE: dict[str, Any] = {
    "color": MUTED,
    "marker": "s",
    "markerfacecolor": "white",
    "linestyle": (0, (3, 1.5)),
}
_POINTS: dict[str, Any] = {"linestyle": "none"}
_LINE: dict[str, Any] = {"marker": "none"}
_WORDS = {"reversed": "Reversed", "changed": "Changed", "same": "No clear change"}


def draw_curves(figure: Figure, panels: list[dict[str, Any]], quantity: str, now: str) -> None:
    grid = figure.subplots(-(-len(panels) // PANELS_IN_A_ROW), PANELS_IN_A_ROW, squeeze=False).ravel()
    effect = f"Effect on {charts.fit(quantity, 18)}"
    for axes, panel in zip(grid, panels, strict=False):
        points = panel["points"]
        if panel["numeric"] and points["value"].notna().sum() > 1:
            _lines(axes, points, effect)
        else:
            _levels(axes, points, effect)
        output = f" ({charts.fit(panel['output'], 10)})" if panel["output"] else ""
        title = charts.fit(panel["label"], 26 - len(output)) + output
        verdict = _WORDS[panel["change"]] + (
            "" if len({p["earlier"] for p in panels}) == 1 else f" ({panel['against']})"
        )
        axes.set_title(f"{title}\n{verdict}", color=INK if panel["change"] == "same" else "#a04d00")
    for axes in grid[len(panels) :]:
        axes.set_axis_off()
    earlier = " or ".join(dict.fromkeys(panel["earlier"] for panel in panels))
    _legend(figure, earlier, now)


def _legend(figure: Figure, earlier: str, now: str, **style: Any) -> None:
    handles = [Line2D([], [], **(_NOW | style)), Line2D([], [], **(_BEFORE | style))]
    charts.legend(figure, handles, [text[0].upper() + text[1:] for text in (now, earlier)], columns=2)


def _lines(axes: Axes, points: pd.DataFrame, effect: str) -> None:
    present = points["value"].notna().to_numpy()
    x = points["value"][present].to_numpy(dtype=float)
    whole = bool((x == x.round()).all())
    charts.number_axis(axes.xaxis, ticks=4, whole=whole)
    for column, style in (("before", _BEFORE), ("now", _NOW)):
        y, margin = (points[name].to_numpy(dtype=float) for name in (column, f"{column}_margin"))
        band = ((y - margin)[present], (y + margin)[present])
        axes.fill_between(x, *band, color=style["color"], alpha=0.15, linewidth=0)
        axes.plot(x, y[present], **style | _LINE)
        if not present.all():
            axes.errorbar(x[-1] + 0.15 * np.ptp(x), y[~present], margin[~present], **style | _POINTS)
    if not present.all():
        axes.set_xlabel("Points at the right: missing")
        # From the values alone, or the room for "missing" could leave the axis with a single tick.
        ticks = MaxNLocator(4, steps=[1, 2, 5, 10], integer=whole, min_n_ticks=2).tick_values(x[0], x[-1])
        axes.set_xticks([tick for tick in ticks if x[0] <= tick <= x[-1]])
    axes.axhline(0, color=GREY, linewidth=0.6, zorder=0)
    axes.set_ylabel(effect)
    charts.number_axis(axes.yaxis, ticks=4, signed=True)


def _levels(axes: Axes, points: pd.DataFrame, effect: str) -> None:
    shown = points.loc[(points["now"] - points["before"]).abs().nlargest(MOST_LEVELS).index].sort_index()
    for column, style, offset in (("before", _BEFORE, -0.14), ("now", _NOW, 0.14)):
        rows, effects, margins = np.arange(len(shown)) + offset, shown[column], shown[f"{column}_margin"]
        axes.errorbar(effects, rows, xerr=margins, elinewidth=0.7, **style | _POINTS)
    charts.label_rows(axes, list(shown["value"]), width=16)
    axes.axvline(0, color=GREY, linewidth=0.6, zorder=0)
    axes.set_xlabel(
        effect if len(shown) == len(points) else f"{effect}\n({len(shown)} of {len(points)} levels)"
    )
    charts.number_axis(axes.xaxis, ticks=3, signed=True)


def draw_shares(figure: Figure, table: pd.DataFrame, earlier: str, now: str) -> None:
    axes = figure.subplots()
    rows = np.arange(len(table))
    colours = [ORANGE if moved else PALE for moved in table["moved"]]
    axes.hlines(rows, table["before"], table["now"], color=colours, linewidth=2.5, zorder=1)
    for column, style in (("before", _BEFORE), ("now", _NOW)):
        axes.plot(table[column], rows, clip_on=False, **style | _POINTS)
    charts.label_rows(axes, list(table["label"]))
    axes.tick_params(axis="y", pad=6)
    axes.set_xlim(left=0)
    axes.set_xlabel("Share of importance")
    charts.number_axis(axes.xaxis, percent=True)
    ranks = axes.secondary_yaxis("right")
    ranks.set_yticks(rows, [_rank_text(row) for row in table.itertuples()])
    ranks.tick_params(length=0)
    ranks.spines["right"].set_visible(False)
    _legend(figure, earlier, now, linestyle="none")


def _rank_text(row: Any) -> str:
    """Features with no share all tie, and their rank would say nothing."""
    if not row.now:
        return f"was rank {row.rank_before}" if row.before else ""
    if not row.before:
        return f"now rank {row.rank_now}"
    same = row.rank_before == row.rank_now
    return f"rank {row.rank_now}" if same else f"rank {row.rank_before} to {row.rank_now}"
