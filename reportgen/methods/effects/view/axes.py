"""The two ways in which a feature's panel runs: a number along the bottom, or levels down the side.

The axes are placed by hand, because a report has many panels and automatic layout would take most of their
drawing time.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from reportgen.methods.effects.view.curves import Curve, Effect
from reportgen.plugin import Scale
from reportgen.plugin.wording import decimals_for, percent, separated, value_text
from reportgen.render.charts import fit, fit_all, label_rows, number_axis, text_width, tick_texts
from reportgen.render.series import record
from reportgen.render.style import GREY, INK, MUTED, ORANGE, TEXT_SIZE, line_style, point_style

LEVEL_LETTERS = 26
MOST_CROSSES = 14
# In inches.
LEVEL_HEIGHT = 0.145
STRIP_HEIGHT = 0.14
TITLE_HEIGHT = 0.2
LEGEND_HEIGHT = 0.23
FOOT_HEIGHT = 0.36

_PDP_LINE: dict[str, Any] = {"color": ORANGE, "linestyle": (0, (4, 1.5))}
_PDP_POINT: dict[str, Any] = {
    "color": ORANGE,
    "marker": "D",
    "linestyle": "none",
    "markersize": 3,
    "markerfacecolor": "white",
}


_UNREALISTIC: dict[str, Any] = {
    "color": INK,
    "marker": "x",
    "linestyle": "none",
    "markersize": 3.5,
    "mew": 0.7,
}


def height(effect: Effect) -> float:
    wraps = any("\n" in name for name in fit_all(effect.levels, LEVEL_LETTERS, 2))
    row = LEVEL_HEIGHT * max(2.15 * wraps, 0.8 + 0.2 * len(effect.outputs))
    body = 1.1 if effect.numeric else row * len(effect.levels) + 0.17
    return body + TITLE_HEIGHT + FOOT_HEIGHT + LEGEND_HEIGHT * (len(effect.outputs) > 1)


class _Placed:
    """Where a panel's charts go, and which way they run."""

    def __init__(self, figure: Figure, effect: Effect) -> None:
        self.figure, self.effect = figure, effect
        # The series of the chart that is being drawn: name, curve, and where its points are.
        self._series: list[tuple[str, Curve, ArrayLike, ArrayLike]] = []
        self.top = figure.get_figheight() - TITLE_HEIGHT - LEGEND_HEIGHT * (len(effect.outputs) > 1)

    def place(self, left: float, bottom: float, width: float, top: float) -> Axes:
        across, up = self.figure.get_size_inches()
        return self.figure.add_axes((left / across, bottom / up, width / across, (top - bottom) / up))

    def record(self, axes: Axes, unit: str, scale: Scale, absolute: bool) -> None:
        """State the numbers of the chart's curves, in the unit of its axis."""
        factor = 100 if scale.is_probability and not absolute else 1
        for name, curve, x, y in self._series:
            bounds = [factor * curve.lower, factor * curve.upper] if np.isfinite(curve.lower).any() else []
            is_share = scale.is_probability and absolute
            numbers = (curve.values, factor * curve.estimate, *bounds)
            record(axes, f"{name}: {unit}", *numbers, x=x, y=y, by=self.effect.label, percent=is_share)
        self._series = []


class AlongNumbers(_Placed):
    def __init__(self, figure: Figure, effect: Effect) -> None:
        super().__init__(figure, effect)
        self.has_missing, self.crowd = None in effect.values, effect.crowd
        self.numbers = np.array(sorted(effect.values - {None}), dtype=float)
        self.low, self.high = self._stretched(self.numbers[[0, -1]])
        self.span = (self.high - self.low) or 1.0
        # "Missing" stands apart, to the right of the numbers.
        self.missing_at = self.high + 0.22 * self.span

    style = staticmethod(line_style)
    average_style = _PDP_LINE

    def add_axes(self, position: int, count: int) -> Axes:
        share, gutter = self.figure.get_figwidth() / count, 0.56
        left, width = position * share + gutter, share - gutter - 0.12
        if position:
            axes = self.place(left, FOOT_HEIGHT, width, self.top)
            self._label(axes)
            return axes
        self._density(self.place(left, FOOT_HEIGHT, width, FOOT_HEIGHT + STRIP_HEIGHT))
        axes = self.place(left, FOOT_HEIGHT + STRIP_HEIGHT + 0.03, width, self.top)
        axes.set(xticks=[], xlim=self._extent())
        axes.spines["bottom"].set_visible(False)
        return axes

    def _extent(self) -> tuple[float, float]:
        return self.low - 0.04 * self.span, self.high + (0.36 if self.has_missing else 0.04) * self.span

    def _stretched(self, numbers: np.ndarray) -> np.ndarray:
        """Where numbers go along the axis: evenly, or with a long tail drawn in as a logarithm would."""
        return numbers if self.crowd is None else np.arcsinh(2 * (numbers - self.crowd[0]) / self.crowd[1])

    def _tick_choices(self) -> Iterator[np.ndarray]:
        """Round values for the ticks, from many to few."""
        for most in (5, 4, 3, 2, 1):
            if self.crowd is None:
                locator = MaxNLocator(most, steps=[1, 2, 5, 10], integer=not (self.numbers % 1).any())
                yield np.array(locator.tick_values(self.low, self.high))
            else:
                even = np.linspace(self.low, self.high, most + 1)
                values = np.sinh(even) * self.crowd[1] / 2 + self.crowd[0]
                decimals = [
                    min(decimals_for(abs(value - self.crowd[0]) or 1, 1), decimals_for(self.crowd[1], 2))
                    for value in values
                ]
                yield np.unique(
                    [round(value, places) for value, places in zip(values, decimals, strict=True)]
                )

    def _label(self, axes: Axes) -> None:
        start, end = self._extent()
        per_unit = axes.get_position().width * self.figure.get_figwidth() / (end - start)
        reach = self.high + (-0.04 if self.has_missing else 0.04) * self.span
        for values in self._tick_choices():
            values = values[(self._stretched(values) >= start) & (self._stretched(values) <= reach)]
            ticks = np.array([*self._stretched(values), *[self.missing_at] * self.has_missing])
            numbers = (
                tick_texts(values) if self.crowd is None else [tick_texts([value])[0] for value in values]
            )
            numbers = list(map(separated, numbers)) if "," in "".join(numbers) else numbers
            texts = np.array([*numbers, *["missing"] * self.has_missing])
            half = np.array([text_width(self.figure, text) * 7 / TEXT_SIZE / 2 for text in texts])
            if (np.diff(ticks) * per_unit > half[1:] + half[:-1] + 0.06).all():
                break
        # A long label at either end would leave the figure.
        inside = (np.minimum(ticks - start, end - ticks) * per_unit + 0.11 > half) | (texts == "missing")
        axes.set_xticks(ticks[inside], texts[inside])
        axes.set_xlim(self._extent())
        axes.set_xlabel(fit(self.effect.label, 30), size=7, labelpad=2)
        axes.tick_params(labelsize=7)

    def _density(self, axes: Axes) -> None:
        rows = self.effect.distribution
        binned, listed = rows[rows["lower_edge"].notna()], rows[rows["lower_edge"].isna()]
        # Square roots keep a thin tail visible beside a value that most rows have.
        if len(binned):
            edges = self.positions([*binned["lower_edge"], binned["upper_edge"].iloc[-1]])
            axes.stairs(np.sqrt(binned["share"]), edges, fill=True, color=GREY)
        axes.vlines(
            self.positions(listed["value"].tolist()), 0, np.sqrt(listed["share"]), GREY, linewidth=1.8
        )
        edges = binned[["lower_edge", "upper_edge"]].to_numpy(dtype=float)
        names = [*(f"{value_text(low)} to {value_text(high)}" for low, high in edges), *listed["value"]]
        places, shares = (
            self.positions([*edges.mean(axis=1), *listed["value"]]),
            [*binned["share"], *listed["share"]],
        )
        record(axes, "Share of rows", names, shares, x=places, y=0, by=self.effect.label, percent=True)
        axes.set(yticks=[], ylim=(0, None))
        axes.set_ylabel("Data", rotation=0, ha="right", va="center", size=7)
        axes.spines["left"].set_visible(False)
        self._label(axes)

    def positions(self, values: list) -> np.ndarray:
        return np.nan_to_num(self._stretched(np.array(values, dtype=float)), nan=self.missing_at)

    def curve(
        self, axes: Axes, name: str, curve: Curve, style: dict, interval: bool = True, offset: float = 0
    ) -> None:
        self._series.append((name, curve, self.positions(curve.values), curve.estimate))
        present = curve.present()
        places = self.positions(present.values)
        if interval:
            axes.fill_between(places, present.lower, present.upper, color=style["color"], alpha=0.18)
        axes.plot(places, present.estimate, **style, marker="o" if len(places) <= 3 else "", markersize=3)
        if len(places) < len(curve.values):
            axes.plot(self.missing_at, curve.estimate[-1], "o", color=style["color"])
            axes.vlines(self.missing_at, curve.lower[-1], curve.upper[-1], style["color"], linewidth=0.8)

    def lines(self, axes: Axes, values: list, heights: np.ndarray) -> None:
        present = sum(value is not None for value in values)
        places = np.broadcast_to(self.positions(values), heights.shape)
        axes.add_collection(_faint(np.stack([places, heights], axis=-1)[:, :present]))
        axes.plot(places[:, present:].ravel(), heights[:, present:].ravel(), "_", color=MUTED, alpha=0.25)

    def band(self, axes: Axes, values: list, lower: np.ndarray, upper: np.ndarray) -> None:
        present = np.array([value is not None for value in values])
        axes.fill_between(self.positions(values), lower, upper, where=list(present), color=GREY, alpha=0.45)
        axes.vlines(self.positions(values)[~present], lower[~present], upper[~present], GREY, linewidth=3)

    def cross(self, axes: Axes, curve: Curve, offset: float = 0) -> None:
        places = self.positions(curve.values)
        # A cross at every point would hide the curves.
        _, spaced = np.unique((places - self.low) // (self.span / MOST_CROSSES), return_index=True)
        axes.plot(places[spaced], curve.estimate[spaced], **_UNREALISTIC)

    def guide(self, axes: Axes, at: float = 0) -> None:
        axes.axhline(at, color=GREY, linewidth=0.6)

    def set_limits(self, axes: Axes, limits: tuple[float, float]) -> None:
        axes.set_ylim(limits)

    def finish(self, axes: Axes, unit: str, scale: Scale, absolute: bool) -> None:
        self.record(axes, unit, scale, absolute)
        _measure(axes.yaxis, scale, absolute)
        axes.set_ylabel(fit(unit, 28), size=7, labelpad=2)
        axes.tick_params(axis="y", labelsize=7)


class DownLevels(_Placed):
    style = staticmethod(point_style)
    average_style = _PDP_POINT

    def __init__(self, figure: Figure, effect: Effect) -> None:
        super().__init__(figure, effect)
        names = [line for name in fit_all(effect.levels, LEVEL_LETTERS, 2) for line in name.splitlines()]
        self.left = max(0.6, *(text_width(figure, name) for name in names)) + 0.1
        shares = dict(zip(effect.distribution["value"], effect.distribution["share"], strict=True))
        amounts = [shares.get(level, 0) for level in effect.levels]
        axes = self.place(self.left, FOOT_HEIGHT, 0.6, self.top)
        axes.barh(range(len(amounts)), amounts, height=0.62, color=GREY)
        for row, amount in enumerate(amounts):
            axes.text(amount, row, f" {percent(amount)}", va="center", size=7, color=MUTED)
        record(
            axes,
            "Share of rows",
            effect.levels,
            amounts,
            x=amounts,
            y=range(len(amounts)),
            by=effect.label,
            percent=True,
        )
        label_rows(axes, effect.levels, LEVEL_LETTERS, lines=2)
        axes.set(xticks=[], xlim=(0, 2 * max(amounts) or 1), title="Data")
        axes.spines["bottom"].set_visible(False)

    def add_axes(self, position: int, count: int) -> Axes:
        start = self.left + 0.6
        share = (self.figure.get_figwidth() - start) / count
        axes = self.place(start + position * share + 0.12, FOOT_HEIGHT, share - 0.26, self.top)
        axes.set(yticks=[], ylim=(len(self.effect.levels) - 0.4, -0.6))
        axes.spines["left"].set_visible(False)
        rows = np.arange(len(self.effect.levels))
        axes.hlines(rows, 0, 1, "#eef1f4", linewidth=0.6, transform=axes.get_yaxis_transform(), zorder=0)
        return axes

    def curve(
        self, axes: Axes, name: str, curve: Curve, style: dict, interval: bool = True, offset: float = 0
    ) -> None:
        rows = np.arange(len(curve.values)) + offset
        self._series.append((name, curve, curve.estimate, rows))
        if interval:
            axes.hlines(rows, curve.lower, curve.upper, style["color"], linewidth=0.9)
        axes.plot(curve.estimate, rows, **style)

    def lines(self, axes: Axes, values: list, heights: np.ndarray) -> None:
        rows = np.broadcast_to(np.arange(len(values)), heights.shape)
        axes.add_collection(_faint(np.stack([heights, rows], axis=-1)))

    def band(self, axes: Axes, values: list, lower: np.ndarray, upper: np.ndarray) -> None:
        axes.hlines(np.arange(len(values)), lower, upper, GREY, linewidth=4, alpha=0.6)

    def cross(self, axes: Axes, curve: Curve, offset: float = 0) -> None:
        rows = [self.effect.levels.index(value) + offset for value in curve.values]
        axes.plot(curve.estimate, rows, **_UNREALISTIC)

    def guide(self, axes: Axes, at: float = 0) -> None:
        axes.axvline(at, color=GREY, linewidth=0.6)

    def set_limits(self, axes: Axes, limits: tuple[float, float]) -> None:
        axes.set_xlim(limits)

    def finish(self, axes: Axes, unit: str, scale: Scale, absolute: bool) -> None:
        self.record(axes, unit, scale, absolute)
        _measure(axes.xaxis, scale, absolute)
        axes.set_xlabel(fit(unit, 26), size=7, labelpad=2)
        axes.tick_params(axis="x", labelsize=7)


Frame = AlongNumbers | DownLevels


def _faint(paths: np.ndarray) -> LineCollection:
    return LineCollection(list(paths), colors=MUTED, linewidths=0.4, alpha=min(0.6, 3 / np.sqrt(len(paths))))


def _measure(axis: Axis, scale: Scale, absolute: bool) -> None:
    axis.axes.autoscale_view()
    is_share = scale.is_probability
    ticks = 5 if axis is axis.axes.yaxis else 4
    number_axis(
        axis,
        ticks=ticks,
        percent=is_share and absolute,
        points=is_share and not absolute,
        signed=not absolute,
    )
