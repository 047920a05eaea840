"""A feature's panel: its average effect, single predictions, and those centred."""

from collections.abc import Mapping
from dataclasses import replace

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from reportgen.render.charts import legend
from reportgen.render.curves import Effect
from reportgen.render.figures.effect_frames import AlongNumbers, DownLevels, Frame
from reportgen.render.scale import Scale
from reportgen.render.style import DISTINCT_SERIES

Styles = Mapping[str, int]


def panel(figure: Figure, effect: Effect, scale: Scale, limits: tuple[float, float], colours: Styles) -> None:
    figure.set_layout_engine("none")
    charts = [_average, *[_predictions] * bool(effect.pdp or effect.ice), *[_centred] * bool(effect.ice)]
    frame = AlongNumbers(figure, effect) if effect.numeric else DownLevels(figure, effect)
    # With more classes than styles, those drawn take the first few, so that they differ from each other.
    styles = (
        colours if len(colours) <= DISTINCT_SERIES else {name: at for at, name in enumerate(effect.outputs)}
    )
    for position, chart in enumerate(charts):
        axes = frame.add_axes(position, len(charts))
        chart(frame, axes, effect, styles)
        absolute = chart is _predictions
        if absolute:
            frame.set_limits(axes, limits)
        unit = scale.axis_title(effect.outputs[0] if len(colours) == 1 else None)
        change = "Change" + (" (points)" if scale.is_probability else "")
        frame.finish(axes, unit if absolute else change, scale, absolute)
    if len(effect.outputs) > 1:
        order = sorted(effect.outputs, key=styles.__getitem__)
        legend(figure, [Line2D([], [], **frame.style(styles[name])) for name in order], order)


def _by_class(frame: Frame, axes: Axes, curves: Mapping, styles: Styles) -> None:
    order = sorted(curves, key=styles.__getitem__)
    for at, output in enumerate(order):
        # Each class's points get a line of their own within a level's row.
        offset = 0.6 * ((at + 0.5) / len(order) - 0.5)
        frame.curve(axes, curves[output], frame.style(styles[output]), offset=offset)


def _average(frame: Frame, axes: Axes, effect: Effect, styles: Styles) -> None:
    frame.zero(axes)
    averages = {name: curve.centred() for name in effect.outputs if (curve := effect.average(name))}
    if len(effect.outputs) > 1:
        _by_class(frame, axes, effect.ale or averages, styles)
        axes.set_title("Average effect (ALE)" if effect.ale else "Average effect (PDP)")
        return
    _by_class(frame, axes, effect.ale, styles)
    for curve in averages.values():
        frame.curve(axes, curve, frame.average_style, interval=not effect.ale)
    if not (effect.ale and averages):
        axes.set_title("Average effect (ALE)" if effect.ale else "Average effect (PDP)")
        return
    # The legend serves as the title.
    axes.legend(
        [Line2D([], [], **frame.style(0)), Line2D([], [], **frame.average_style)],
        ["ALE", "PDP"],
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=2,
        borderpad=0.1,
        handletextpad=0.4,
        columnspacing=1,
        handlelength=1.8,
        prop={"weight": 600, "size": 8.5},
    )


def _predictions(frame: Frame, axes: Axes, effect: Effect, styles: Styles) -> None:
    ice = effect.ice
    if ice is not None and len(ice.lines):
        frame.lines(axes, ice.values, ice.lines)
    elif ice is not None:
        frame.band(axes, ice.values, ice.mean - ice.deviation, ice.mean + ice.deviation)
    if len(effect.outputs) > 1 and effect.pdp:
        _by_class(frame, axes, effect.pdp, styles)
    elif curve := effect.average(effect.outputs[0]):
        frame.curve(axes, curve, _average_style(frame, effect, styles))
    axes.set_title("PDP" if ice is None else "PDP and ICE")


def _centred(frame: Frame, axes: Axes, effect: Effect, styles: Styles) -> None:
    ice = effect.ice
    assert ice is not None
    frame.zero(axes)
    average = ice.average(effect.numeric)
    if len(ice.lines):
        frame.lines(axes, ice.values, ice.lines - ice.lines[:, :1])
        average = replace(average, estimate=ice.mean - ice.mean[0])
    else:
        average = average.centred()
        spread = ice.centred_deviation
        frame.band(axes, ice.values, average.estimate - spread, average.estimate + spread)
    frame.curve(axes, average, _average_style(frame, effect, styles), interval=False)
    axes.set_title("Centred ICE")


def _average_style(frame: Frame, effect: Effect, styles: Styles) -> dict:
    return frame.style(styles[effect.outputs[0]]) if len(effect.outputs) > 1 else frame.average_style
