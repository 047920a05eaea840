"""One feature's effect, gathered from the methods' tables for its sentence and its chart."""

from collections import defaultdict
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from reportgen.methods.effects.curves import Curve, stored_curves
from reportgen.methods.effects.tables import AleFeature, IceFeature, PdpFeature, Region
from reportgen.methods.effects.trust import Choice, choices
from reportgen.plugin import Report, rows

REGION_LETTERS = "ABCD"


@dataclass(eq=False)
class Effect:
    """A feature's curves by output. Those of `ice` are the ICE curves' means, with their spread."""

    choice: Choice | None = None
    ale: dict[str, Curve] = field(default_factory=dict)
    pdp: dict[str, Curve] = field(default_factory=dict)
    ice: dict[str, Curve] = field(default_factory=dict)
    # For each output, the largest of the methods' measures of how far predictions move.
    sizes: dict[str, float] = field(default_factory=dict)
    # By letter: each region's row of regions.splits, and its curve for the leading output.
    regions: dict[str, tuple[Region, Curve]] = field(default_factory=dict)

    @property
    def outputs(self) -> list[str]:
        """The outputs, from the one that moves most."""
        return sorted(self.sizes, key=lambda output: -self.sizes[output])

    @cached_property
    def averages(self) -> dict[str, Curve]:
        """The PDP; without one, the mean of the ICE curves or of the regions, which is the same thing."""
        if self.pdp or self.ice or not self.regions:
            return self.pdp or self.ice
        regions, curves = zip(*self.regions.values(), strict=True)
        shares = [region["share"] for region in regions]
        estimate, share = np.tensordot(shares, [(curve.estimate, curve.share) for curve in curves], axes=1)
        return {self.outputs[0]: replace(curves[0], estimate=estimate, share=share, columns={})}

    @property
    def uses_ale(self) -> bool:
        """The PDP is the plainer of the two, and the ALE the safer where the PDP has unrealistic rows."""
        return self.choice.prefers_ale if self.choice else bool(self.ale and not (self.pdp or self.ice))

    @property
    def described(self) -> dict[str, Curve]:
        """The curves that the feature's sentence goes by."""
        return self.ale if self.uses_ale else self.averages

    @cached_property
    def relativities(self) -> tuple[Curve, Any] | None:
        """For a log link: the PDP as multiples of its height at a base value, and that value."""
        pdp = self.pdp.get(self.outputs[0])
        if pdp is None or 1 not in pdp.columns.get("relativity", ()):
            return None
        # Of several values whose relativity is 1, the base is the nearest to the median, or the commonest.
        distance = np.abs(pdp.share.cumsum() - 0.5) if pdp.is_numeric else -pdp.share
        base = pdp.values[np.where(pdp.columns["relativity"] == 1, distance, np.inf).argmin()]
        return replace(pdp, estimate=pdp.columns["relativity"], columns={}), base


def feature_effects(report: Report) -> dict[str, Effect]:
    """The effect of each feature that has a curve."""
    effects: dict[str, Effect] = defaultdict(Effect)
    sizes: dict[Any, str] = {AleFeature: "strength", PdpFeature: "strength", IceFeature: "movement"}
    for table, column in sizes.items():
        for row in rows(report, table, optional=True):
            own = effects[row["feature"]].sizes
            # The strength of a flat curve is rounding error.
            size = 0 if row.get("range") == 0 else row[column] or 0
            own[row["output"]] = max(own.get(row["output"], 0), size)
    baselines = {row["output"]: row["baseline"] for row in rows(report, AleFeature, optional=True)}
    for (feature, output), curve in stored_curves(report, "ale.curves").items():
        effects[feature].ale[output] = replace(curve, baseline=np.float64(baselines[output]))
    for (feature, output), curve in stored_curves(report, "pdp.curves").items():
        effects[feature].pdp[output] = curve
    for (feature, output), curve in stored_curves(report, "ice.spread", "mean").items():
        effects[feature].ice[output] = curve
    for feature, choice in choices(report).items():
        effects[feature].choice = choice
    _add_regions(report, effects)
    return dict(effects)


def _add_regions(report: Report, effects: dict[str, Effect]) -> None:
    regional = stored_curves(report, "regions.curves")
    # Where only the regions have curves, their mean standard deviation stands in for the size.
    spreads = defaultdict(list)
    for (feature, output, _), curve in regional.items():
        if not effects[feature].sizes:
            spreads[feature, output].append(curve.estimate.std(ddof=1))
    for (feature, output), deviations in spreads.items():
        effects[feature].sizes[output] = float(np.mean(deviations))
    for region in rows(report, Region, optional=True):
        effect, region["rule"] = effects[region["feature"]], region["rule"].replace("; ", " and ")
        curve = regional[region["feature"], effect.outputs[0], region["region"]]
        effect.regions[REGION_LETTERS[region["region"] - 1]] = region, curve
