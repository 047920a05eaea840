"""One feature's effect, gathered from the ALE, PDP and ICE tables for its sentence and its figure."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from reportgen.results import Report

MOST_LEVELS = 15
MOST_CLASSES = 4
MOST_SINGLE_CURVES = 200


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

    @classmethod
    def of(cls, rows: pd.DataFrame, numeric: bool) -> Self:
        estimate, lower, upper, share = rows[["estimate", "lower", "upper", "share"]].to_numpy(dtype=float).T
        # A number's ALE averages zero over the rows that have a value.
        counted = share * rows["value"].notna().to_numpy() if numeric else share
        return cls(
            rows["value"].tolist(), estimate, lower, upper, share, counted @ estimate / (counted.sum() or 1)
        )

    def take(self, positions: list[int]) -> Self:
        arrays = {name: getattr(self, name)[positions] for name in ("estimate", "lower", "upper", "share")}
        return replace(self, values=[self.values[at] for at in positions], **arrays)

    def at(self, values: list[Any]) -> Self:
        return self.take([self.values.index(value) for value in values])

    def present(self) -> Self:
        return self.take([at for at, value in enumerate(self.values) if value is not None])

    def centred(self) -> Self:
        """Less its mean over the data, as an ALE is."""
        estimate, lower, upper = (part - self.mean for part in (self.estimate, self.lower, self.upper))
        return replace(self, estimate=estimate, lower=lower, upper=upper, mean=0.0)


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
        columns = {"value": pd.Series(self.values, dtype=object), "estimate": self.mean, "share": self.share}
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

    @property
    def uses_ale(self) -> bool:
        return bool(self.ale) and (self.prefers_ale or not (self.pdp or self.ice))

    def described(self, output: str) -> Curve | None:
        """The curve that the feature's sentence goes by."""
        return self.ale[output] if self.uses_ale else self.average(output)

    @property
    def values(self) -> set[Any]:
        """Every value at which some method tried the feature."""
        return {
            value for of in (*self.ale.values(), *self.pdp.values(), self.ice) if of for value in of.values
        }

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

    def average(self, output: str) -> Curve | None:
        """The PDP; without one, the mean of the ICE curves, which is the same thing."""
        if output in self.pdp:
            return self.pdp[output]
        return self.ice.average(self.numeric) if self.ice is not None and output == self.outputs[0] else None


class Effects:
    """The run's curves, looked up by feature."""

    def __init__(self, report: Report) -> None:
        self.report = report
        tables = report.tables
        self._described = tables["data.features"].set_index("feature")
        self._unrealistic = next(
            (of.subjects for of in report.findings if of.code == "correlated_features"), {}
        )
        names = ("ale.curves", "pdp.curves", "ice.curves", "ice.spread", "data.distribution")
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
        self.size = pd.concat(sizes).groupby(level=[0, 1], sort=False).max()

    def _rows(self, table: str, feature: str) -> pd.DataFrame | None:
        groups = self._tables.get(table)
        return groups.get_group(feature) if groups is not None and feature in groups.indices else None

    def _curves(self, table: str, feature: str, outputs: list[str]) -> dict[str, Curve]:
        rows, numeric = self._rows(table, feature), self._described.at[feature, "kind"] == "numeric"
        return (
            {}
            if rows is None
            else {name: Curve.of(rows[rows["output"] == name], numeric) for name in outputs}
        )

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

    def of(self, feature: str) -> Effect:
        outputs = list(self.size[feature].sort_values(ascending=False, kind="stable").index[:MOST_CLASSES])
        described = self._described.loc[feature]
        effect = Effect(
            label=self.report.label(feature),
            numeric=described["kind"] == "numeric",
            outputs=outputs,
            ale=self._curves("ale.curves", feature, outputs),
            pdp=self._curves("pdp.curves", feature, outputs),
            ice=self._singles(feature, outputs[0]),
            distribution=self._rows("data.distribution", feature),
            levels=[],
            prefers_ale=feature in self._unrealistic,
        )
        return (
            effect if effect.numeric else _leading_levels(effect, described["ordered"], described["distinct"])
        )


def _leading_levels(effect: Effect, ordered: bool, distinct: int) -> Effect:
    """The commonest levels that every method tried, in their own order or else by their effect."""
    first = effect.outputs[0]
    curves = [
        curve
        for curve in (effect.described(first), effect.ale.get(first), effect.average(first))
        if curve is not None
    ]
    tried = [set(of.values) for of in (*curves, *([effect.ice] if effect.ice else ()))]
    main = curves[0].at([value for value in curves[0].values if all(value in each for each in tried)])
    main = main.take(sorted(np.argsort(-main.share, kind="stable")[:MOST_LEVELS]))
    levels = main.values if ordered else main.take(list(np.argsort(-main.estimate, kind="stable"))).values
    return replace(
        effect,
        ale={name: curve.at(levels) for name, curve in effect.ale.items()},
        pdp={name: curve.at(levels) for name, curve in effect.pdp.items()},
        ice=effect.ice and effect.ice.at(levels),
        levels=levels,
        levels_left_out=int(distinct) - len(levels),
    )
