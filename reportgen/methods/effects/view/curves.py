"""One feature's effect, gathered from the methods' tables for its sentence and its figure."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from reportgen.methods.effects.tables import AleFeature, Region
from reportgen.methods.effects.trust import Choice, choices
from reportgen.methods.effects.view.stretches import without_tails
from reportgen.plugin import Report
from reportgen.plugin import rows as table_rows

MOST_LEVELS = 15
# Rare levels are drawn only while a chart has fewer rows than this.
MOST_WITH_RARE = 8
RARE = 0.01
MOST_CLASSES = 4
MOST_SINGLE_CURVES = 200


def populated(share: np.ndarray) -> np.ndarray:
    """A mask of the levels or cells with 1% of the rows; and of the next commonest, until 80% are covered."""
    ranked = np.sort(share)[::-1]
    enough = ranked[min(np.searchsorted(ranked.cumsum(), 0.8 * ranked.sum()), len(ranked) - 1)]
    return np.asarray(share >= min(RARE, enough))


@dataclass(frozen=True, eq=False)
class Curve:
    """Heights at a feature's values. A number's values ascend, and None, for "missing", comes last."""

    values: list[Any]
    estimate: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    # The share of the data at each point.
    share: np.ndarray
    # The mean height over the data, at the points that are not drawn too.
    mean: float
    # What to add to the heights to get predictions: 0 for a PDP. None where that is not known.
    baseline: float | None = 0.0

    @classmethod
    def of(cls, rows: pd.DataFrame, numeric: bool, baseline: float | None = 0.0) -> Self:
        estimate, lower, upper, share = rows[["estimate", "lower", "upper", "share"]].to_numpy(dtype=float).T
        # A number's ALE averages zero over the rows that have a value.
        counted = share * rows["value"].notna().to_numpy() if numeric else share
        return cls(
            rows["value"].tolist(),
            estimate,
            lower,
            upper,
            share,
            counted @ estimate / (counted.sum() or 1),
            baseline,
        )

    def take(self, positions: list[int]) -> Self:
        arrays = {name: getattr(self, name)[positions] for name in ("estimate", "lower", "upper", "share")}
        return replace(self, values=[self.values[at] for at in positions], **arrays)

    def at(self, values: list[Any]) -> Self:
        return self.take([self.values.index(value) for value in values])

    def present(self) -> Self:
        return self.take([at for at, value in enumerate(self.values) if value is not None])

    def where_rows_are(self, numeric: bool) -> np.ndarray | slice:
        """The points that are neither rare levels nor in a number's thin tails."""
        present = self.present()
        if numeric and len(present.values) > 1:
            return without_tails(np.array(present.values, dtype=float), present.share)
        return populated(self.share) if len(self.values) > 2 else slice(None)

    def without_bounds(self) -> Self:
        return replace(self, lower=np.nan * self.lower, upper=np.nan * self.upper)

    def centred(self) -> Self:
        """Less its mean over the data, as an ALE is."""
        return self.rescaled(-self.mean)

    def rescaled(self, shift: float = 0, divisor: float = 1) -> Self:
        parts = {
            name: (getattr(self, name) + shift) / divisor for name in ("estimate", "lower", "upper", "mean")
        }
        return replace(self, **parts)


@dataclass(frozen=True, eq=False)
class Singles:
    """The ICE of one output: the kept curves (rows, points), if any, and all the curves' mean and spread."""

    values: list[Any]
    lines: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray
    centred_deviation: np.ndarray
    share: np.ndarray

    def at(self, values: list[Any]) -> Self:
        positions = [self.values.index(value) for value in values]
        arrays = (self.lines, self.mean, self.deviation, self.centred_deviation, self.share)
        return type(self)(values, *(array[..., positions] for array in arrays))

    def average(self, numeric: bool) -> Curve:
        return _without_bounds(self.values, self.mean, self.share, numeric)


def _without_bounds(values: list[Any], estimate: ArrayLike, share: ArrayLike, numeric: bool) -> Curve:
    columns = {"value": pd.Series(values, dtype=object), "estimate": estimate, "share": share}
    return Curve.of(pd.DataFrame(columns).assign(lower=np.nan, upper=np.nan), numeric)


@dataclass(frozen=True, eq=False)
class Effect:
    """What is drawn of one feature. The outputs come strongest first, and the ICE is that of the first."""

    label: str
    numeric: bool
    outputs: list[str]
    ale: dict[str, Curve]
    pdp: dict[str, Curve]
    ice: Singles | None
    # The feature's rows of the table data.distribution.
    distribution: pd.DataFrame
    # For a category: the levels drawn, from the top down, and how many are not.
    levels: list[Any]
    # The PDP is the plainer of the two, and the ALE the safer where the PDP makes up unrealistic rows.
    prefers_ale: bool
    levels_left_out: int = 0
    # The mean of the ICE curves for every output, at every value tried.
    ice_means: dict[str, Curve] = field(default_factory=dict)
    # Each region's row of regions.splits, and its curve for the first output.
    regions: list[tuple[Region, Curve]] = field(default_factory=list)
    # The share of the PDP's rows that are unrealistic at each value.
    unrealistic: dict[Any, float] = field(default_factory=dict)
    # For a log link: the value, alone in a list, against which relativities are taken.
    base: list[Any] = field(default_factory=list)
    # Whether its average was found to hide much of how single rows move.
    rows_disagree: bool = False

    @property
    def uses_ale(self) -> bool:
        return bool(self.ale) and (self.prefers_ale or not (self.pdp or self.ice))

    def described(self, output: str) -> Curve | None:
        """The curve that the feature's sentence goes by."""
        return self.ale[output] if self.uses_ale else self.average(output) or self.ice_means.get(output)

    @property
    def values(self) -> set[Any]:
        """Every value at which some method tried the feature."""
        curves = (*self.ale.values(), *self.pdp.values(), self.ice, *(curve for _, curve in self.regions))
        return {value for of in curves if of for value in of.values}

    @property
    def crowd(self) -> tuple[float, float] | None:
        """Where a long tail would squeeze most of a number's points together: their middle and their span."""
        numbers = np.array(sorted(self.values - {None})) if self.numeric else np.empty(0)
        if len(numbers) < 10:
            return None
        low, high = np.quantile(numbers, [0.1, 0.9])
        if high - low > 0.2 * np.ptp(numbers):
            return None
        return float(np.median(numbers)), float(high - low)

    def relativities(self) -> Curve:
        curve = self.pdp[self.outputs[0]]
        return curve.rescaled(divisor=curve.at(self.base).estimate[0])

    def average(self, output: str) -> Curve | None:
        """The PDP; without one, the mean of the ICE curves or of the regions, which is the same thing."""
        if output in self.pdp:
            return self.pdp[output]
        if self.ice is None and self.regions and output == self.outputs[0]:
            mean = sum(region["share"] * curve.estimate for region, curve in self.regions)
            share = sum(region["share"] * curve.share for region, curve in self.regions)
            return _without_bounds(self.regions[0][1].values, mean, share, self.numeric)
        return self.ice.average(self.numeric) if self.ice is not None and output == self.outputs[0] else None


class Effects:
    """The run's curves, looked up by feature."""

    def __init__(self, report: Report) -> None:
        self.report = report
        tables = report.tables
        self._described = tables["data.features"].set_index("feature")
        self.choices: dict[str, Choice] = choices(report)
        self._regions = table_rows(report, Region, optional=True)
        self._baselines = {
            row["output"]: row.get("baseline") for row in table_rows(report, AleFeature, optional=True)
        }
        names = (
            "ale.curves",
            "pdp.curves",
            "ice.curves",
            "ice.spread",
            "regions.curves",
            "data.distribution",
        )
        self._tables = {name: tables[name].groupby("feature") for name in names if name in tables}
        # For each feature and output, the largest of the methods' measures of how far predictions move.
        sizes = [
            tables[name].set_index(["feature", "output"])[column].astype(float)
            for name, column in (
                ("ale.features", "strength"),
                ("pdp.features", "strength"),
                ("ice.features", "movement"),
            )
            if name in tables
        ]
        if len(regional := tables.get("regions.curves", ())):
            by_region = regional.groupby(["feature", "output", "region"])["estimate"].std()
            by_region = by_region.groupby(level=[0, 1]).mean()
            measured = {name for size in sizes for name, _ in size.index}
            sizes.append(by_region[[name not in measured for name, _ in by_region.index]])
        empty = pd.Series([], pd.MultiIndex.from_arrays([[], []]), dtype=float)
        self.size = (
            pd.concat([size for size in sizes if len(size)] or [empty])
            .groupby(level=[0, 1], sort=False)
            .max()
        )

    def _rows(self, table: str, feature: str) -> pd.DataFrame | None:
        groups = self._tables.get(table)
        return groups.get_group(feature) if groups is not None and feature in groups.indices else None

    def _curves(self, table: str, feature: str, outputs: list[str]) -> dict[str, Curve]:
        rows, numeric = self._rows(table, feature), self._described.at[feature, "kind"] == "numeric"
        if rows is None:
            return {}
        if table == "ice.spread":
            rows = rows.assign(estimate=rows["mean"], lower=np.nan, upper=np.nan)
        baselines = self._baselines if table == "ale.curves" else dict.fromkeys(outputs, 0.0)
        return {name: Curve.of(rows[rows["output"] == name], numeric, baselines[name]) for name in outputs}

    def _singles(self, feature: str, output: str) -> Singles | None:
        spread, kept = self._rows("ice.spread", feature), self._rows("ice.curves", feature)
        if spread is None:
            return None
        spread = spread[spread["output"] == output]
        points = (
            np.empty(0) if kept is None else kept.loc[kept["output"] == output, "estimate"].to_numpy(float)
        )
        lines = points.reshape(-1, len(spread))
        # Evenly through the data, which may be sorted.
        lines = lines[:: -(-len(lines) // MOST_SINGLE_CURVES) or 1]
        columns = (
            spread[name].to_numpy(float) for name in ("mean", "deviation", "centred_deviation", "share")
        )
        return Singles(spread["value"].tolist(), lines, *columns)

    def _regional(self, feature: str, output: str, numeric: bool) -> list[tuple[Region, Curve]]:
        points = self._rows("regions.curves", feature)
        if points is None:
            return []
        points = points[points["output"] == output]
        return [
            (region, Curve.of(points[points["region"] == region["region"]], numeric))
            for region in self._regions
            if region["feature"] == feature
        ]

    def of(self, feature: str) -> Effect:
        """With every level and class. `drawn` cuts it down to what a panel has room for."""
        outputs = list(self.size[feature].sort_values(ascending=False, kind="stable").index)
        numeric = self._described.at[feature, "kind"] == "numeric"
        points = self._rows("pdp.curves", feature)
        points = pd.DataFrame(columns=["value"]) if points is None else points
        return Effect(
            label=self.report.label(feature),
            numeric=numeric,
            outputs=outputs,
            ale=self._curves("ale.curves", feature, outputs),
            pdp=self._curves("pdp.curves", feature, outputs),
            ice_means=self._curves("ice.spread", feature, outputs),
            ice=self._singles(feature, outputs[0]),
            distribution=self._rows("data.distribution", feature),
            levels=[],
            prefers_ale=feature in self.choices and self.choices[feature].prefers_ale,
            regions=self._regional(feature, outputs[0], numeric),
            unrealistic=dict(zip(points["value"], points.get("unrealistic", ()), strict=False)),
            base=_base(points, numeric) if "relativity" in points else [],
            rows_disagree=any(
                of.code == "ice_disagree" and feature in of.subjects for of in self.report.findings
            ),
        )

    def drawn(self, feature: str, effect: Effect) -> Effect:
        outputs = effect.outputs[:MOST_CLASSES]
        ale, pdp = ({name: of[name] for name in outputs if name in of} for of in (effect.ale, effect.pdp))
        effect, described = replace(effect, outputs=outputs, ale=ale, pdp=pdp), self._described.loc[feature]
        return (
            effect if effect.numeric else _leading_levels(effect, described["ordered"], described["distinct"])
        )


def _base(points: pd.DataFrame, numeric: bool) -> list[Any]:
    """The value whose relativity is 1. Of several such, the one nearest the median, or the commonest."""
    distance = (points["share"].cumsum() - 0.5).abs() if numeric else -points["share"]
    return list(points.loc[distance[points["relativity"] == 1].nsmallest(1).index, "value"])


def _leading_levels(effect: Effect, ordered: bool, distinct: int) -> Effect:
    """The commonest levels that every method tried, in their own order or else by their effect."""
    first = effect.outputs[0]
    curves = [effect.described(first), effect.ale.get(first), effect.average(first)]
    present = [curve for curve in (*curves, *(curve for _, curve in effect.regions)) if curve is not None]
    tried = [set(of.values) for of in (*present, *([effect.ice] if effect.ice else ()))]
    main = present[0].at([value for value in present[0].values if all(value in each for each in tried)])
    common = populated(main.share)
    # The two levels that the sentence names are always drawn.
    priority = main.share.copy()
    priority[np.flatnonzero(common)[[main.estimate[common].argmin(), main.estimate[common].argmax()]]] = 2
    room = MOST_LEVELS if ordered else int(np.clip(common.sum(), MOST_WITH_RARE, MOST_LEVELS))
    main = main.take(sorted(np.argsort(-priority, kind="stable")[:room]))
    levels = main.values if ordered else main.take(list(np.argsort(-main.estimate, kind="stable"))).values
    return replace(
        effect,
        ale={name: curve.at(levels) for name, curve in effect.ale.items()},
        pdp={name: curve.at(levels) for name, curve in effect.pdp.items()},
        ice=effect.ice and effect.ice.at(levels),
        regions=[(region, curve.at(levels)) for region, curve in effect.regions],
        levels=levels,
        levels_left_out=int(distinct) - len(levels),
    )
