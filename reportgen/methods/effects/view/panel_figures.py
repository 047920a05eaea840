"""A feature's panel: its average effect, single predictions, and where rows differ, those centred."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from reportgen.methods.effects.trust import UNREALISTIC
from reportgen.methods.effects.view.axes import AlongNumbers, DownLevels, Frame
from reportgen.methods.effects.view.curves import Curve, Effect
from reportgen.plugin import Scale
from reportgen.render.charts import legend
from reportgen.render.style import DISTINCT_SERIES

Styles = Mapping[str, int]
# The regions' names, and their styles, which leave out the colour of the PDP.
LETTERS = "ABCD"
REGION_STYLES = (0, 2, 3, 4)


def unrealistic_values(effect: Effect) -> list[Any]:
    """The values drawn at which the PDP rests on unrealistic rows."""
    drawn = next((curve.values for curve in effect.pdp.values()), [])
    return [value for value in drawn if effect.unrealistic.get(value, 0) >= UNREALISTIC]


def is_relative(effect: Effect) -> bool:
    """Whether the second chart shows relativities, as it does for a log link."""
    return bool(effect.base) and all(
        effect.base[0] in of.values
        for of in (*effect.pdp.values(), effect.ice, *(curve for _, curve in effect.regions))
        if of
    )


def has_centred_chart(effect: Effect) -> bool:
    return bool(effect.regions or (effect.ice and effect.rows_disagree))


def panel(figure: Figure, effect: Effect, scale: Scale, limits: tuple[float, float], colours: Styles) -> None:
    figure.set_layout_engine("none")
    frame = AlongNumbers(figure, effect) if effect.numeric else DownLevels(figure, effect)
    # With more classes than styles, those drawn take the first few, so that they differ from each other.
    styles = (
        colours if len(colours) <= DISTINCT_SERIES else {name: at for at, name in enumerate(effect.outputs)}
    )
    charts = _Charts(frame, effect, scale, styles)
    change = "Change" + (" (points)" if scale.is_probability else "")
    count = 1 + bool(effect.pdp or effect.ice) + has_centred_chart(effect)
    frame.finish(charts.average(frame.add_axes(0, count)), change, scale, absolute=False)
    if is_relative(effect):
        frame.finish(charts.relativities(frame.add_axes(1, count)), "Relativity", scale, absolute=True)
    elif effect.pdp or effect.ice:
        axes = charts.predictions(frame.add_axes(1, count))
        frame.set_limits(axes, limits)
        frame.finish(
            axes, scale.axis_title(effect.outputs[0] if len(colours) == 1 else None), scale, absolute=True
        )
    if has_centred_chart(effect):
        frame.finish(charts.centred(frame.add_axes(count - 1, count)), change, scale, absolute=False)
    if len(effect.outputs) > 1:
        order = sorted(effect.outputs, key=styles.__getitem__)
        handles = [Line2D([], [], **frame.style(styles[name])) for name in order]
        legend(figure, handles, [scale.class_name(name) for name in order])


@dataclass(frozen=True)
class _Charts:
    frame: Frame
    effect: Effect
    scale: Scale
    styles: Styles

    def average(self, axes: Axes) -> Axes:
        frame, effect = self.frame, self.effect
        frame.guide(axes)
        averages = {name: curve.centred() for name in effect.outputs if (curve := effect.average(name))}
        title = "ALE" if effect.ale else "PDP"
        if len(effect.outputs) > 1:
            self._by_class(axes, title, effect.ale or averages)
        else:
            apart = _within_a_row(1, 2) if effect.ale and averages else 0
            for curve in effect.ale.values():
                frame.curve(axes, "ALE", curve, frame.style(0), offset=-apart)
            for curve in averages.values():
                frame.curve(axes, "PDP", curve, frame.average_style, interval=not effect.ale, offset=apart)
                frame.cross(axes, curve.at(unrealistic_values(effect)), apart)
            if effect.ale and averages:
                return _titled_by_key(axes, {"ALE": frame.style(0), "PDP": frame.average_style})
        axes.set_title(f"Average effect ({title})")
        return axes

    def predictions(self, axes: Axes) -> Axes:
        frame, effect, ice = self.frame, self.effect, self.effect.ice
        if ice is not None and len(ice.lines):
            frame.lines(axes, ice.values, ice.lines)
        elif ice is not None:
            frame.band(axes, ice.values, ice.mean - ice.deviation, ice.mean + ice.deviation)
        if len(effect.outputs) > 1 and effect.pdp:
            self._by_class(axes, "PDP", effect.pdp)
            frame.cross(axes, effect.pdp[effect.outputs[0]].at(unrealistic_values(effect)))
        elif curve := effect.average(effect.outputs[0]):
            frame.curve(axes, "PDP", curve, self._average_style())
        axes.set_title("PDP" if ice is None else "PDP and ICE")
        return axes

    def relativities(self, axes: Axes) -> Axes:
        """Every curve divided by its height at the base."""
        frame, effect, ice = self.frame, self.effect, self.effect.ice
        frame.guide(axes, 1)
        if ice is not None and len(ice.lines):
            anchor = ice.at(effect.base).lines
            frame.lines(axes, ice.values, ice.lines / np.where(anchor > 0, anchor, np.nan))
        frame.curve(axes, "PDP", effect.relativities().without_bounds(), self._average_style(), False)
        axes.set_title("Relativities")
        return axes

    def centred(self, axes: Axes) -> Axes:
        """Every curve started from zero; where single rows are not kept, less its mean."""
        frame, effect, ice = self.frame, self.effect, self.effect.ice
        frame.guide(axes)
        has_lines = ice is not None and len(ice.lines) > 0

        def anchored(curve: Curve) -> Curve:
            return (curve.rescaled(-curve.estimate[0]) if has_lines else curve.centred()).without_bounds()

        if ice is not None and has_lines:
            frame.lines(axes, ice.values, ice.lines - ice.lines[:, :1])
        elif ice is not None:
            middle = ice.average(effect.numeric).centred().estimate
            frame.band(axes, ice.values, middle - ice.centred_deviation, middle + ice.centred_deviation)
        if effect.regions:
            # Among classes a colour stands for a class, so only the dashes and markers tell regions apart.
            colour = {"color": self._average_style()["color"]} if len(effect.outputs) > 1 else {}
            key = {}
            for at, (_, curve) in enumerate(effect.regions):
                key[LETTERS[at]] = style = frame.style(REGION_STYLES[at]) | colour
                offset = _within_a_row(at, len(effect.regions))
                frame.curve(axes, f"Region {LETTERS[at]}", anchored(curve), style, False, offset)
            return _titled_by_key(axes, key)
        if ice is not None:
            frame.curve(
                axes, "Centred ICE", anchored(ice.average(effect.numeric)), self._average_style(), False
            )
        axes.set_title("Centred ICE")
        return axes

    def _by_class(self, axes: Axes, name: str, curves: Mapping[str, Curve]) -> None:
        order = sorted(curves, key=self.styles.__getitem__)
        for at, output in enumerate(order):
            offset = _within_a_row(at, len(order))
            series = f"{name} of {self.scale.class_name(output)}" if len(self.effect.outputs) > 1 else name
            self.frame.curve(
                axes, series, curves[output], self.frame.style(self.styles[output]), offset=offset
            )

    def _average_style(self) -> dict[str, Any]:
        outputs = self.effect.outputs
        return self.frame.style(self.styles[outputs[0]]) if len(outputs) > 1 else self.frame.average_style


def _within_a_row(position: int, count: int) -> float:
    """The offset that gives each of several series a line of its own within a level's row."""
    return 0.6 * ((position + 0.5) / count - 0.5)


def _titled_by_key(axes: Axes, styles: Mapping[str, dict[str, Any]]) -> Axes:
    """A legend in the title's place."""
    crowded = len(styles) > 2
    axes.legend(
        [Line2D([], [], **style) for style in styles.values()],
        list(styles),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=len(styles),
        borderpad=0.1,
        handletextpad=0.2 if crowded else 0.4,
        columnspacing=0.5 if crowded else 1,
        handlelength=1.2 if crowded else 1.8,
        prop={"weight": 600, "size": 8.5},
    )
    return axes
