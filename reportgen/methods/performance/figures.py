"""Curves, the confusion matrix and residuals."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from reportgen.plugin.wording import percent
from reportgen.render.charts import fit, legend, number_axis, unit_square
from reportgen.render.class_grid import class_grid
from reportgen.render.style import BLUE, GREY, INK, LIGHT_BLUE, ORANGE, line_style


def curves(
    figure: Figure, table: pd.DataFrame, calibration: pd.DataFrame | None, in_use: pd.DataFrame | None
) -> None:
    roc, precision, *others = figure.subplots(1, 2 if calibration is None else 3)
    unit_square(roc, "ROC curve", "False positive rate", "Recall")
    unit_square(precision, "Precision and recall", "Recall", "Precision", diagonal=False)
    lines = {}
    for index, (output, curve) in enumerate(table.groupby("output", sort=False)):
        (lines[output],) = roc.plot(
            curve["false_positive_rate"], curve["true_positive_rate"], **line_style(index)
        )
        precision.plot(
            curve["true_positive_rate"], curve["precision"], drawstyle="steps-pre", **line_style(index)
        )
    if in_use is not None:
        roc.plot(in_use["false_positive_rate"], in_use["true_positive_rate"], "o", color=ORANGE, markersize=5)
        precision.plot(in_use["true_positive_rate"], in_use["precision"], "o", color=ORANGE, markersize=5)
    if len(lines) > 1:
        legend(figure, list(lines.values()), list(lines), columns=3 if max(map(len, lines)) > 10 else 6)
    if calibration is not None:
        unit_square(others[0], "Calibration", "Stated probability", "Observed rate")
        lowest = calibration[["predicted", "observed_lower"]].min(axis=None)
        highest = calibration[["predicted", "observed_upper"]].max(axis=None)
        room = 0.04 * (highest - lowest) or 0.02
        others[0].set(xlim=(lowest - room, highest + room), ylim=(lowest - room, highest + room))
        # With several classes this is of whichever was chosen, so it takes no class's colour.
        _band_means(others[0], calibration, "observed", INK if len(lines) > 1 else BLUE)


def _band_means(axes: Axes, table: pd.DataFrame, column: str, colour: str = BLUE) -> None:
    axes.vlines(
        table["predicted"], table[f"{column}_lower"], table[f"{column}_upper"], color=colour, linewidth=0.8
    )
    axes.plot(table["predicted"], table[column], "o-", color=colour, linewidth=0.8, markersize=3)


def confusion(figure: Figure, shares: pd.DataFrame) -> None:
    """`shares` has a row for each true class, and a column for each predicted one."""
    axes = figure.subplots()
    class_grid(axes, shares, 1, percent)
    axes.set(xlabel="Predicted class", ylabel="True class")


def residuals(
    figure: Figure, bands: pd.DataFrame, errors: pd.DataFrame, points: pd.DataFrame | None, target: str
) -> None:
    fit_axes, lean, spread = figure.subplots(1, 3)
    name = fit(target, 30)
    if points is not None:
        fit_axes.plot(points["predicted"], points["observed"], ".", color=LIGHT_BLUE, markersize=2.5)
    _band_means(fit_axes, bands, "observed")
    start = float(bands["predicted"].iloc[0])
    fit_axes.axline((start, start), slope=1, color=GREY, linewidth=0.8)
    fit_axes.set(title="Observed against predicted", xlabel="Prediction", ylabel=name)
    lean.axhline(0, color=GREY, linewidth=0.8)
    _band_means(lean, bands, "mean_error")
    lean.set(title="Mean error by prediction", xlabel="Prediction", ylabel="Predicted minus observed")
    spread.bar(errors["error"], errors["share"], width=0.9 * errors["error"].diff().iloc[1], color=BLUE)
    spread.set(title="Spread of errors", xlabel="Predicted minus observed", ylabel="Share of rows")
    for axes in (fit_axes, lean, spread):
        number_axis(axes.xaxis, ticks=4)
        number_axis(axes.yaxis, ticks=4, percent=axes is spread)


def coverage(
    figure: Figure, bands: pd.DataFrame, points: pd.DataFrame | None, target: str, quantile: float
) -> None:
    *scatter, by_band = figure.subplots(1, 1 if points is None else 2, squeeze=False)[0]
    if points is not None:
        scatter[0].plot(points["predicted"], points["observed"], ".", color=LIGHT_BLUE, markersize=2.5)
        start = float(bands["predicted"].iloc[0])
        scatter[0].axline((start, start), slope=1, color=GREY, linewidth=0.8)
        scatter[0].set(title="Observed against predicted", xlabel="Prediction", ylabel=fit(target, 30))
    by_band.axhline(quantile, color=GREY, linewidth=0.8)
    _band_means(by_band, bands, "coverage")
    by_band.set(title="Coverage by prediction", xlabel="Prediction", ylabel="Outcomes covered")
    for axes in (*scatter, by_band):
        number_axis(axes.xaxis, ticks=4)
        number_axis(axes.yaxis, ticks=4, percent=axes is by_band)
