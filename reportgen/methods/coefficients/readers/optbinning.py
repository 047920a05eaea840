"""optbinning's `Scorecard`: a term for each selected variable, and its own bins, points and counts.

The library's table does not always show what its methods give to a special code, a blank or an unseen
category. So each bin's effect and points are found by asking about one value from that bin.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, Decimal
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.coefficients.card import Card, Characteristic, Scaling, joined_levels
from reportgen.methods.coefficients.readers import sklearn
from reportgen.methods.coefficients.reading import Reading
from reportgen.plugin import Dataset
from reportgen.plugin.wording import decimals_for
from reportgen.stats.bands import MISSING, OTHER, Ranges

# The significant digits to which an edge is written.
EDGE_DIGITS = 7
Given = Callable[[pd.DataFrame], pd.DataFrame]


def read(scorecard: Any, given: Given) -> Reading | None:
    if not hasattr(scorecard, "binning_process_"):
        return None
    process = scorecard.binning_process_
    reading = sklearn.read(scorecard.estimator_, lambda rows: _design(scorecard, given(rows)))
    return reading and replace(
        reading,
        names=[str(name) for name in process.get_support(names=True)],
        selects=not process.get_support().all(),
        amend=partial(_with_own_bins, scorecard, given),
    )


def _design(scorecard: Any, frame: pd.DataFrame) -> pd.DataFrame:
    return scorecard.binning_process_.transform(
        frame, metric_special=scorecard._metric_special, metric_missing=scorecard._metric_missing
    )


@dataclass(frozen=True, eq=False)
class _Bins:
    """One variable's bins: its ranges, its groups of values, any unseen categories, and the blanks."""

    name: Any
    # None for a category.
    edges: np.ndarray | None
    groups: list[list[Any]]
    bands: list[str]
    # The library's table, with a row for each of these bins. That of the unseen categories is zeros.
    table: pd.DataFrame

    @property
    def ranges(self) -> int:
        return 0 if self.edges is None else len(self.edges) + 1

    def assign(self, given: Given, rows: pd.DataFrame) -> np.ndarray:
        column = given(rows)[self.name]
        if self.edges is None:
            codes = np.full(len(column), len(self.groups))
        else:
            codes = np.searchsorted(self.edges, column.to_numpy(), side="right")
        for position, group in enumerate(self.groups, self.ranges):
            codes[column.isin(group).to_numpy()] = position
        return np.where(column.isna(), len(self.bands) - 1, codes)

    def examples(self, length: int) -> np.ndarray:
        """A value from each bin, and then blanks up to this length."""
        values = [group[0] for group in self.groups]
        if self.edges is None:
            return np.array([*values, object(), *[np.nan] * (length - len(values) - 1)], dtype=object)
        # A round number could be a special code.
        inside = [-np.finfo(float).max, *np.nextafter(self.edges, np.inf)]
        return np.array([*inside, *values, *[np.nan] * (length - len(self.bands) + 1)], dtype=float)


def _bins(name: Any, binning: Any) -> _Bins:
    edges = np.asarray(binning.splits, dtype=float) if binning.dtype == "numerical" else None
    groups = [list(group) for group in binning.splits] if edges is None else []
    bands = [_listed(group) for group in groups] if edges is None else _range_names(edges)
    positions, is_text = list(range(len(bands))), any(isinstance(group[0], str) for group in groups)
    codes = binning.special_codes
    specials = codes if isinstance(codes, dict) else {"Special": [] if codes is None else codes}
    for position, (title, listed) in enumerate(specials.items(), len(bands)):
        values = np.atleast_1d(np.asarray(listed, dtype=object))
        # One list of codes serves every variable, whether it holds numbers or texts.
        if group := [value for value in values if isinstance(value, str) == is_text]:
            groups.append(group)
            bands.append(f"{title}: {_listed(group)}")
            positions.append(position)
    table, unseen = binning.binning_table.build(add_totals=False), edges is None
    table = table.drop(columns="Bin").reindex([*positions, *[-1] * unseen, len(table) - 1], fill_value=0)
    return _Bins(name, edges, groups, [*bands, *[OTHER] * unseen, MISSING], table)


def _listed(values: list[Any]) -> str:
    return joined_levels([str(Dataset.level_name(value)) for value in values])


def _range_names(edges: np.ndarray) -> list[str]:
    """Edges are rounded up, which leaves any value of as few digits on the side where the model has it."""
    steps = [Decimal(10) ** -max(decimals_for(edge, EDGE_DIGITS), 2) for edge in edges]
    shown = [
        float((Decimal(repr(edge)) / step).to_integral_value(ROUND_CEILING) * step)
        for edge, step in zip(edges.tolist(), steps, strict=True)
    ]
    ranges = Ranges(tuple(shown if len(set(shown)) == len(shown) else edges.tolist()), False)
    return [ranges.name(band, band) for band in range(len(edges) + 1)]


def _with_own_bins(scorecard: Any, given: Given, card: Card, sign: int) -> Card:
    process = scorecard.binning_process_
    variables = [_bins(name, process.get_binned_variable(name)) for name in process.get_support(names=True)]
    length = max(len(bins.bands) for bins in variables)
    examples = pd.DataFrame({bins.name: bins.examples(length) for bins in variables})
    effects = _design(scorecard, examples) * np.ravel(scorecard.estimator_.coef_)
    points = _points(scorecard, examples)
    characteristics = [
        Characteristic(
            str(bins.name),
            bins.bands,
            bins.ranges,
            partial(bins.assign, given),
            sign * effects[bins.name].to_numpy()[: len(bins.bands)],
            None if points is None else points[bins.name][: len(bins.bands)],
            (
                bins.table["Count"].to_numpy(float),
                bins.table.get("Event" if sign > 0 else "Non-event", bins.table.get("Sum")).to_numpy(float),
            ),
        )
        for bins in variables
    ]
    scaling = None
    if points is not None:
        offset, slope = _line(scorecard, [effects[bins.name] for bins in variables])
        scaling = Scaling(
            float(scorecard.intercept_), offset, sign * slope, lambda rows: scorecard.score(given(rows))
        )
    return replace(
        card,
        characteristics=characteristics,
        other_effects=lambda rows: pd.DataFrame(index=rows.index),
        scaling=scaling,
    )


def _points(scorecard: Any, examples: pd.DataFrame) -> dict[Any, np.ndarray] | None:
    """What `score` adds up. None where it fails, as it does with a `cat_unknown` that is no position."""
    table = scorecard.table()
    try:
        positions = scorecard.binning_process_.transform(
            examples, metric="indices", metric_special="empirical", metric_missing="empirical"
        )
        return {
            name: table.loc[table["Variable"] == name, "Points"].to_numpy(float)[column.to_numpy()]
            for name, column in positions.items()
        }
    except (ValueError, IndexError):
        return None


def _line(scorecard: Any, effects: list[pd.Series]) -> tuple[float, float]:
    """The score's offset and slope on the linear predictor. Only `min_max` scales the intercept alike."""
    settings, sense = scorecard.scaling_method_params, -1 if scorecard.reverse_scorecard else 1
    intercept = float(np.ravel(scorecard.estimator_.intercept_)[0])
    if scorecard.scaling_method == "pdo_odds":
        factor = settings["pdo"] / math.log(2)
        offset = settings["scorecard_points"] - factor * math.log(settings["odds"])
        return offset + (sense - 1) * factor * intercept, -sense * factor
    if scorecard.scaling_method == "min_max":
        low, high = (intercept + sum(end(effect) for effect in effects) for end in (min, max))
        slope = sense * (settings["min"] - settings["max"]) / (high - low)
        return settings["max" if sense > 0 else "min"] - slope * low, slope
    return -intercept, 1.0
