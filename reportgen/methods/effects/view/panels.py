"""What each feature does to the prediction: a sentence and a panel for each of the leading ones."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from reportgen.methods.effects import PANELS
from reportgen.methods.effects.view.descriptions import Description, describe
from reportgen.methods.effects.view.effect import feature_effects
from reportgen.methods.effects.view.panel_chart import EffectChart
from reportgen.plugin import Chart, Column, Report, Row, Table, Text
from reportgen.plugin.wording import distinct_texts, fixed

MOST_TABULATED = 100
# The body has the panels of this many features at most, each with this share of the largest effect at least.
MOST_IN_BODY = 8
MINOR = 0.1
RELATIVITY_POINTS = 7


@dataclass(frozen=True)
class FeaturePanel:
    description: Description
    chart: Chart
    # Of "PDP", "ICE" and "ALE", those that the chart draws.
    curves: list[str]
    subject: str
    classes_drawn: int
    # Of several classes, the one whose ICE curves are drawn.
    ice_class: str | None
    is_compressed: bool
    levels_drawn: int
    levels_left_out: int


@dataclass(frozen=True)
class EffectsView:
    methods: list[str]
    # The feature that moves predictions most.
    largest: str | None
    # The panels in the body and in the appendix, and a table of the features that have none.
    major: list[FeaturePanel]
    minor: list[FeaturePanel]
    rest: Table
    # The features with a negligible effect and with none, and the number for which the table has no room.
    slight: list[str]
    ignored: list[str]
    untabulated: int
    relativities: Table
    found_regions: bool
    # What some chart has, and so needs explaining.
    has_distribution: bool
    has_crosses: bool
    has_ice_curves: bool
    has_centred_panel: bool
    has_regions: bool
    notes: list[str]


def build(report: Report) -> EffectsView:
    effects = feature_effects(report)
    sizes = {name: max(effect.sizes.values()) for name, effect in effects.items()}
    by_size, largest = sorted(sizes, key=lambda name: -sizes[name]), max(sizes.values(), default=0)
    ranked = _by_importance(report, by_size)
    # What is left of a flat curve is rounding error.
    moving = [name for name in ranked if sizes[name] > 1e-10 * largest]
    # Chosen by how far they move predictions, since a feature can do that and still score low in importance.
    leading = by_size[: report.config["report"]["panels"]]
    major = [name for name in by_size[:MOST_IN_BODY] if sizes[name] >= MINOR * largest]
    charts = {name: EffectChart(report, name, effects[name]) for name in moving if name in leading}
    limits = _prediction_range(list(charts.values()))
    panels = {
        name: FeaturePanel(
            describe(report, name, effects[name]),
            chart.chart(limits),
            curves=chart.methods(),
            subject=chart.scale.subject(None if len(chart.effect.described) > 1 else chart.leading),
            classes_drawn=len(chart.outputs),
            ice_class=chart.leading if chart.is_multiclass and chart.ice else None,
            is_compressed=chart.keys.compressed is not None,
            levels_drawn=len(chart.levels),
            levels_left_out=chart.levels_left_out,
        )
        for name, chart in charts.items()
    }
    rest = [name for name in moving if name not in charts]
    described = [describe(report, name, effects[name]) for name in rest[:MOST_TABULATED]]
    notable = [item for item in described if not item.is_negligible or item.remarks or item.regions]
    methods = [name for name in PANELS.sources if report.ok(name)]
    return EffectsView(
        methods=methods,
        largest=next(iter(by_size), None),
        major=[panel for name, panel in panels.items() if name in major],
        minor=[panel for name, panel in panels.items() if name not in major],
        rest=Table.of(
            notable,
            Column("Feature", lambda item: report.label(item.feature)),
            Column("Effect", _in_a_cell),
            row_evidence=lambda item: [f"feature {item.feature}", *item.region_evidence],
        ),
        slight=[item.feature for item in described if item not in notable],
        ignored=[name for name in ranked if name not in moving],
        untabulated=len(rest[MOST_TABULATED:]),
        relativities=_relativities(report, charts),
        found_regions=any(effect.regions for effect in effects.values()),
        has_distribution=any(len(chart.distribution) for chart in charts.values()),
        has_crosses=any(chart.unrealistic() is not None for chart in charts.values()),
        has_ice_curves=any(chart.ice_curves is not None for chart in charts.values()),
        has_centred_panel=any(chart.has_centred_panel for chart in charts.values()),
        has_regions=any(effects[name].regions for name in charts),
        notes=list(dict.fromkeys(note for name in methods for note in report.results[name].notes)),
    )


def _by_importance(report: Report, features: list[str]) -> list[str]:
    """In the order of their permutation importance where every feature has one, and otherwise as given."""
    order = report.tables.get("importance.features", {}).get("feature", ())
    ranked = [name for name in order if name in features]
    return ranked if len(ranked) == len(features) else features


def _prediction_range(charts: list[EffectChart]) -> tuple[float, ...]:
    """The lowest and the highest prediction in any feature's second panel, with the intervals."""
    parts: list[Any] = [chart.ice_curves for chart in charts]
    for series in (series for chart in charts for series in chart.predictions().series):
        parts += [series.values, series.lower, series.upper]
    heights = [np.ravel(part) for part in parts if part is not None]
    return tuple(np.nanquantile(np.concatenate(heights), [0, 1])) if heights else ()


def _in_a_cell(item: Description) -> list[Text]:
    parts = [Text(item.sentence), Text(" ".join([f"({item.source})", *item.remarks]), "muted")]
    if item.regions:
        parts.append(Text(item.split, new_line=True))
    for letter, sentence in item.regions.items():
        parts += [Text(f"{letter}:", "strong"), Text(sentence)]
    return parts


def _relativities(report: Report, charts: dict[str, EffectChart]) -> Table:
    """Every level drawn, or a few of a number's points with its base among them."""
    rows = []
    for name, chart in charts.items():
        if chart.relativities:
            curve, base = chart.drawn(chart.relativities[0]), chart.relativities[1]
            spaced = np.linspace(0, len(curve.values) - 1, len(chart.levels) or RELATIVITY_POINTS).round()
            shown = curve.take([at for at, value in enumerate(curve.values) if at in spaced or value == base])
            points = zip(distinct_texts(shown.values), shown.estimate, strict=True)
            # A row for each value would take pages. The panel's own numbers are exact.
            parts = [
                part for value, size in points for part in (";", f"{value}:", Text(fixed(size, 3), "strong"))
            ]
            rows.append(Row.of(Text.feature(report, name), parts[1:]))
    return Table([Column("Feature"), Column("Values, with their relativities")], rows)
