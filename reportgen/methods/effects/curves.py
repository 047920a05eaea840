"""The stored curves as arrays, for the checks and the views."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from reportgen.plugin import Report

RARE = 0.01


@dataclass(frozen=True, eq=False)
class Curve:
    """Heights at a feature's values. A number's values ascend, and None, for "missing", comes last."""

    values: list[Any]
    is_numeric: bool
    estimate: np.ndarray
    # The share of the data at each value.
    share: np.ndarray
    # The other columns of its table, such as the bounds. The last axis of each runs over the values.
    columns: Mapping[str, np.ndarray] = field(default_factory=dict)
    # What to add to the heights to get predictions: 0 for a PDP.
    baseline: float = 0.0

    def take(self, positions: list[int]) -> Self:
        return replace(
            self,
            values=[self.values[at] for at in positions],
            estimate=self.estimate[positions],
            share=self.share[positions],
            columns={name: column[..., positions] for name, column in self.columns.items()},
        )

    def at(self, values: list[Any]) -> Self:
        return self.take([self.values.index(value) for value in values])

    def present(self) -> Self:
        return self.take([at for at, value in enumerate(self.values) if value is not None])

    @property
    def span(self) -> float:
        return float(np.ptp(self.estimate))

    @property
    def is_flat(self) -> bool:
        """Whether it varies by no more than rounding error."""
        return self.span <= 1e-13 * float(np.abs(self.estimate).max())

    @property
    def mean(self) -> float:
        """The mean height over the data. For a number, as in its ALE, over the rows that have a value."""
        counted = self.present() if self.is_numeric else self
        return float(counted.share @ counted.estimate / (counted.share.sum() or 1))


def numeric_features(report: Report) -> set[str]:
    features = report.tables["data.features"]
    return set(features["feature"][features["kind"] == "numeric"])


def stored_curves(report: Report, name: str, height: str = "estimate") -> dict[Any, Curve]:
    """A table's curves by feature and output, and then by region if it has regions. It may be absent."""
    if (table := report.tables.get(name)) is None:
        return {}
    keys = [key for key in ("feature", "output", "region") if key in table]
    values, numeric = table["value"].to_numpy(), numeric_features(report)
    columns = {key: table[key].to_numpy(float) for key in table.columns.difference([*keys, "value"])}
    groups: dict[Any, Any] = table.groupby(keys, sort=False).indices
    curves = {}
    for key, points in groups.items():
        own = {name: column[points] for name, column in columns.items()}
        curves[key] = Curve(
            values[points].tolist(), key[0] in numeric, own.pop(height), own.pop("share"), own
        )
    return curves


def populated(share: np.ndarray) -> np.ndarray:
    """A mask of the levels or cells with 1% of the rows; and of the next commonest, until 80% are covered."""
    ranked = np.sort(share)[::-1]
    enough = ranked[min(np.searchsorted(ranked.cumsum(), 0.8 * ranked.sum()), len(ranked) - 1)]
    return np.asarray(share >= min(RARE, enough))
