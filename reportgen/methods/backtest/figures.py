"""Actual over expected by band and by period; lift, double lift and the Lorenz curve."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from reportgen.render.charts import fit, label_rows, legend, number_axis, unit_square, whiskers
from reportgen.render.series import record
from reportgen.render.style import BLUE, GREY, INK, LIGHT_BLUE, line_style, point_style

# An interval may stretch an axis to this many times the largest ratio, and then runs off it.
REACH = 1.6
# The axis of drift reaches at least this far, so that noise does not look like a shift.
STABLE_PSI = 0.1


def bands(figure: Figure, panels: list[tuple[str, pd.DataFrame]], ratio_name: str) -> None:
    """A panel for each column, and a row for each of its bands."""
    handles = {}
    for axes, (title, table) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        axes.axvline(1, color=GREY, linewidth=0.8)
        whiskers(axes, table.index, table["lower"], table["upper"], BLUE)
        (handles["Model"],) = axes.plot(table["ratio"], table.index, label="Model", **point_style(0))
        if "challenger_ratio" in table:
            style = point_style(1) | {"markerfacecolor": "none", "label": "Challenger"}
            (handles["Challenger"],) = axes.plot(table["challenger_ratio"], table.index, **style)
        label_rows(axes, table["band"].tolist(), width=20)
        for text, stands_out in zip(axes.get_yticklabels(), table["stands_out"], strict=True):
            text.set_fontweight(600 if stands_out else "normal")
        axes.set_xlim(right=min(axes.get_xlim()[1], REACH * max(table["ratio"].max(), 1)))
        number_axis(axes.xaxis, ticks=max(4, 10 // len(panels)))
        axes.set(title=fit(title, 66 // len(panels)), xlabel=ratio_name)
    if len(handles) > 1:
        legend(figure, list(handles.values()), list(handles))


def periods(figure: Figure, table: pd.DataFrame, titles: dict[str, str]) -> None:
    """The volume, and a panel for each column of `titles`."""
    shape = (2, 2) if len(titles) == 3 else (1, len(titles) + 1)
    volume, *others = panels = figure.subplots(*shape, squeeze=False).ravel()
    outputs = {str(output): part for output, part in table.groupby("output", sort=False)}
    first = next(iter(outputs.values()))
    names, places = first["period"].tolist(), np.arange(len(first))
    volume.bar(places, first["rows"], color=LIGHT_BLUE)
    volume.bar(places, first["count"], color=BLUE)
    for label, column in (("Rows", "rows"), ("With an outcome", "count")):
        record(volume, label, names, first[column], x=places, y=first[column], by="Period")
    volume.set_title("Rows")
    for axes, (column, title) in zip(others, titles.items(), strict=True):
        axes.set_title(title)
        if column != "discrimination":
            axes.axhline(float(column == "ratio"), color=GREY, linewidth=0.8)
        if column != "ratio" or len(outputs) == 1:
            _over_time(axes, first, column, title, 0)
        else:
            lines = [_over_time(axes, of, column, name, at) for at, (name, of) in enumerate(outputs.items())]
            legend(figure, lines, list(outputs), columns=6)
        if column == "psi":
            axes.set_ylim(top=max(axes.get_ylim()[1], STABLE_PSI))
    ticks = places[:: -(-len(places) // (4 if shape[1] < 3 else 2))]
    for axes in panels:
        axes.set_xticks(ticks, [names[at] for at in ticks])
        axes.set_xlim(-0.6, len(places) - 0.4)
        number_axis(axes.yaxis, ticks=4)


def _over_time(axes: Axes, table: pd.DataFrame, column: str, name: str, series: int) -> Line2D:
    stem, places = "" if column == "ratio" else f"{column}_", np.arange(len(table))
    values, lower, upper = (table[part].astype(float) for part in (column, f"{stem}lower", f"{stem}upper"))
    style = point_style(series) | line_style(series)
    (line,) = axes.plot(places, values, linewidth=1, markersize=3 if len(table) < 40 else 0, **style)
    # A thin period's interval must not flatten all the others.
    room = 2 * (upper - lower).median()
    shown = lower.clip(lower=values.min() - room), upper.clip(upper=values.max() + room)
    axes.vlines(places, *shown, color=style["color"], linewidth=0.7)
    record(axes, name, table["period"], values, lower, upper, x=places, y=values, by="Period")
    return line


def lift(
    figure: Figure, single: pd.DataFrame, double: pd.DataFrame | None, lorenz: pd.DataFrame | None
) -> None:
    panels = list(figure.subplots(1, 1 + (double is not None) + (lorenz is not None), squeeze=False)[0])
    handles = _rates(panels[0], single, "Lift", "Band, by predicted rate")
    if double is not None:
        handles = _rates(panels[1], double, "Double lift", "Band, by challenger over model")
    if lorenz is not None:
        unit_square(panels[-1], "Lorenz curve", "Share of exposure", "Share of the outcome")
        for index, (role, curve) in enumerate(lorenz.groupby("model", sort=False)):
            style = line_style(index) | {"label": str(role).capitalize()}
            panels[-1].plot(curve["exposure_share"], curve["outcome_share"], **style)
    legend(figure, list(handles.values()), list(handles))


def _rates(axes: Axes, table: pd.DataFrame, title: str, across: str) -> dict[str, Line2D]:
    band, exposure = table["band"], table["exposure"]
    limits = (table[side] * table["expected"] / exposure for side in ("lower", "upper"))
    axes.vlines(band, *limits, color=INK, linewidth=0.7)
    lines = {
        "Actual": axes.plot(band, table["actual"] / exposure, "o", color=INK, markersize=3, label="Actual")[0]
    }
    for index, (name, column) in enumerate((("Model", "expected"), ("Challenger", "challenger_expected"))):
        if column in table:
            (lines[name],) = axes.plot(band, table[column] / exposure, label=name, **line_style(index))
    axes.set(title=title, xlabel=across, ylabel="Rate")
    number_axis(axes.xaxis, whole=True)
    number_axis(axes.yaxis, ticks=4)
    return lines
