"""A feature's chart: its average effect, single predictions, and where rows differ, those centred."""

from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.effects.curves import Curve, populated
from reportgen.methods.effects.trust import UNREALISTIC
from reportgen.methods.effects.view.effect import Effect
from reportgen.plugin import (
    PERCENT,
    Axis,
    Chart,
    Distribution,
    Guide,
    Individuals,
    NumberFormat,
    Panel,
    Report,
    Scale,
    Series,
)
from reportgen.plugin.wording import percent

MOST_LEVELS = 15
# Rare levels are drawn only while a chart has fewer rows than this.
MOST_WITH_RARE = 8
MOST_CLASSES = 4
MOST_ICE_CURVES = 200
CURVE_NAMES = {"ALE": "Accumulated local effects (ALE)", "PDP": "Partial dependence (PDP)"}
ICE_BAND = "Mean of the ICE curves, plus or minus one standard deviation"


class EffectChart:
    """The panels of one feature. The ICE curves and the regions are those of its leading output."""

    def __init__(self, report: Report, feature: str, effect: Effect) -> None:
        self.effect, self.scale, self.leading = effect, Scale.of(report), effect.outputs[0]
        classes = report.model["outputs"]
        self.outputs = [output for output in classes if output in effect.outputs[:MOST_CLASSES]]
        self.is_multiclass = len(classes) > 1
        # With more classes than looks, those drawn take the first few, so that they differ from each other.
        order = classes if len(classes) <= Series.MOST_DISTINCT else self.outputs
        self.looks = {output: order.index(output) if self.is_multiclass else 1 for output in self.outputs}
        unit: Any = "points" if self.scale.is_probability else "number"
        self.change = Axis("Change", NumberFormat(unit, signed=True))

        main, self.ice = effect.described[self.leading], effect.ice.get(self.leading)
        curves = [*effect.ale.values(), *effect.averages.values(), *effect.ice.values()]
        tried = [set(curve.values) for curve in curves + [curve for _, curve in effect.regions.values()]]
        self.keys, self.levels, self.levels_left_out = Axis(report.label(feature)), [], 0
        if main.is_numeric:
            self.keys = replace(self.keys, compressed=_dense_part(set.union(*tried)))
        else:
            # Data that was not profiled has neither of these facts, and no distribution.
            facts = _rows_of(report, "data.features", feature).iloc[0]
            self.levels = _leading_levels(main, set.intersection(*tried), facts.get("ordered", False))
            self.levels_left_out = int(facts.get("distinct", len(main.values))) - len(self.levels)
        self.distribution = _rows_of(report, "data.distribution", feature)

        self.ice_keys, self.ice_curves = self.drawn(self.ice).values if self.ice else [], None
        if self.ice and len(kept := _rows_of(report, "ice.curves", feature)):
            heights = kept["estimate"][kept["output"] == self.leading].to_numpy(float)
            heights = heights.reshape(-1, len(self.ice.values))[
                :, list(map(self.ice.values.index, self.ice_keys))
            ]
            # Evenly through the data, which may be sorted.
            self.ice_curves = heights[:: -(-len(heights) // MOST_ICE_CURVES)]
        # Each ICE curve is divided by its own height at the base, so it must have one.
        has_base = effect.relativities and (not self.ice or effect.relativities[1] in self.ice_keys)
        self.relativities = effect.relativities if has_base else None
        disagreeing = [finding.subjects for finding in report.findings if finding.code == "ice_disagree"]
        self.has_centred_panel = bool(effect.regions) or any(feature in names for names in disagreeing)

    def methods(self) -> list[str]:
        """The methods whose curves the chart draws."""
        has_band = not self.relativities or self.has_centred_panel
        has_ice = self.ice and (self.ice_curves is not None or has_band)
        drawn = {"PDP": self.effect.averages, "ICE": has_ice, "ALE": self.effect.ale}
        return [name for name, curves in drawn.items() if curves]

    def chart(self, limits: tuple[float, ...]) -> Chart:
        """`limits` are predictions that the second panel must reach, so that all features share a scale."""
        panels = self._with_distribution(self._average())
        if self.relativities:
            panels.append(self._relative(*self.relativities))
        elif self.effect.pdp or self.ice:
            panels.append(self.predictions(limits))
        return Chart([*panels, self._centred()] if self.has_centred_panel else panels, height=1.1)

    def _average(self) -> Panel:
        ale, averages = self._by_class("ALE", self.effect.ale), self.effect.averages
        pdp = self._by_class("PDP", averages, centred=True, crossed=not self.is_multiclass)
        if ale and pdp and not self.is_multiclass:
            return self._panel("", self.change, [*ale, replace(pdp[0], lower=None, upper=None)], [Guide(0)])
        return self._panel(CURVE_NAMES["ALE" if ale else "PDP"], self.change, ale or pdp, [Guide(0)])

    def predictions(self, limits: tuple[float, ...] = ()) -> Panel:
        title = self.scale.axis_title(None if self.is_multiclass else self.leading)
        values = Axis(title, PERCENT if self.scale.is_probability else NumberFormat(), limits)
        series = self._ice_band() + self._by_class("PDP", self.effect.averages, crossed=self.is_multiclass)
        return self._panel(
            CURVE_NAMES["PDP"] + " and ICE" * bool(self.ice), values, series, [], self.ice_curves
        )

    def _relative(self, curve: Curve, base: Any) -> Panel:
        """Every curve divided by its height at the base."""
        if (individuals := self.ice_curves) is not None:
            anchor = individuals[:, [self.ice_keys.index(base)]]
            individuals = individuals / np.where(anchor > 0, anchor, np.nan)
        series = self._by_class("PDP", {self.leading: curve})
        title = "Relativities (PDP)" if individuals is None else "Relativities (PDP and ICE)"
        return self._panel(title, Axis("Relativity"), series, [Guide(1)], individuals)

    def _centred(self) -> Panel:
        """Every curve started from zero; where single rows are not kept, less its mean."""

        def anchored(name: str, curve: Curve, **options: Any) -> Series:
            anchor = curve.mean if self.ice_curves is None else self.drawn(curve).estimate[0]
            return self._series(name, replace(curve, columns={}), anchor, **options)

        unused_looks = (look for look in count() if look not in self.looks.values())
        series = [
            anchored(f"Where {region['rule']}", curve, look=next(unused_looks), legend=letter)
            for letter, (region, curve) in self.effect.regions.items()
        ]
        if self.ice and not series:
            series = [anchored("Mean of the centred ICE curves", self.ice, look=self.looks[self.leading])]
        individuals = None if self.ice_curves is None else self.ice_curves - self.ice_curves[:, :1]
        title = "" if self.effect.regions else "Centred ICE"
        return self._panel(title, self.change, self._ice_band(centred=True) + series, [Guide(0)], individuals)

    def _ice_band(self, *, centred: bool = False) -> list[Series]:
        """The spread of the ICE curves, where single rows are not kept."""
        if self.ice is None or self.ice_curves is not None:
            return []
        deviation = self.ice.columns["centred_deviation" if centred else "deviation"]
        bounds = {"lower": self.ice.estimate - deviation, "upper": self.ice.estimate + deviation}
        band = replace(self.ice, columns=bounds)
        return [self._series(ICE_BAND, band, centred * band.mean, mark="band", look="grey", legend="")]

    def _by_class(
        self, method: str, curves: dict[str, Curve], *, centred: bool = False, crossed: bool = False
    ) -> list[Series]:
        """A method's curve for each output. A `centred` one is less its mean over the data, as an ALE is."""
        series = []
        for output in filter(curves.__contains__, self.outputs):
            name, legend, look = CURVE_NAMES[method], method, 0 if method == "ALE" else 1
            if self.is_multiclass:
                name = f"{name} of {self.scale.quoted(output)}"
                legend, look = self.scale.class_name(output), self.looks[output]
            marks = self.unrealistic() if crossed and output == self.leading else None
            shift = centred * curves[output].mean
            series.append(self._series(name, curves[output], shift, look=look, legend=legend, crossed=marks))
        return series

    def unrealistic(self) -> np.ndarray | None:
        """A mask of the values drawn at which the PDP rests on unrealistic rows; None without any."""
        pdp = self.effect.pdp.get(self.leading)
        marks = self.drawn(pdp).columns["unrealistic"] >= UNREALISTIC if pdp else np.zeros(0)
        return marks if marks.any() else None

    def drawn(self, curve: Curve) -> Curve:
        return curve if curve.is_numeric else curve.at(self.levels)

    def _series(self, name: str, curve: Curve, shift: float, **options: Any) -> Series:
        drawn = self.drawn(curve)
        bounds = {end: drawn.columns[end] - shift for end in ("lower", "upper") if end in drawn.columns}
        return Series(name, drawn.values, drawn.estimate - shift, **bounds, **options)

    def _panel(
        self,
        title: str,
        values: Axis,
        series: list[Series],
        guides: list[Guide],
        ice: np.ndarray | None = None,
    ) -> Panel:
        individuals = None if ice is None else Individuals(self.ice_keys, ice)
        return Panel(
            title, self.keys, values, series, "rows" if self.levels else "numbers", guides, individuals
        )

    def _with_distribution(self, panel: Panel) -> list[Panel]:
        """With the shares of the rows: as a strip under a number's curve, or as bars beside the levels."""
        if self.distribution.empty:
            return [panel]
        is_bin = self.distribution["lower_edge"].notna()
        bins, listed = self.distribution[is_bin], self.distribution[~is_bin]
        if not self.levels:
            edges = [*bins["lower_edge"], *bins["upper_edge"].tail(1)]
            strip = Distribution(edges, bins["share"], list(listed["value"]), listed["share"])
            return [replace(panel, distribution=strip)]
        by_level = dict(zip(listed["value"], listed["share"], strict=True))
        shares = [by_level.get(level, 0) for level in self.levels]
        bars = Series(
            "Share of the data",
            self.levels,
            shares,
            mark="bars",
            look="grey",
            notes=list(map(percent, shares)),
        )
        return [Panel("Data", self.keys, Axis("", PERCENT), [bars], "rows", width=0.35), panel]


def _rows_of(report: Report, name: str, feature: str) -> pd.DataFrame:
    table = report.tables.get(name)
    return pd.DataFrame() if table is None else table[table["feature"] == feature]


def _dense_part(values: set[Any]) -> tuple[float, float] | None:
    """Where a long tail would squeeze most of a number's points together: their middle and their span."""
    numbers = np.array(list(values - {None}))
    if len(numbers) < 10:
        return None
    low, high = np.quantile(numbers, [0.1, 0.9])
    return None if high - low > 0.2 * np.ptp(numbers) else (float(np.median(numbers)), float(high - low))


def _leading_levels(curve: Curve, tried: set[Any], ordered: bool) -> list[Any]:
    """The commonest of the levels that every method `tried`, in their own order or else by their effect."""
    curve = curve.at([value for value in curve.values if value in tried])
    common = populated(curve.share)
    # The two levels that the sentence names are always drawn.
    priority = curve.share.copy()
    priority[np.flatnonzero(common)[[curve.estimate[common].argmin(), curve.estimate[common].argmax()]]] = 2
    room = MOST_LEVELS if ordered else int(np.clip(common.sum(), MOST_WITH_RARE, MOST_LEVELS))
    kept = sorted(np.argsort(-priority, kind="stable")[:room])
    return curve.take(kept if ordered else sorted(kept, key=lambda at: -curve.estimate[at])).values
