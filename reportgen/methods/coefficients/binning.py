"""Finding the bins of an input: the ranges or the levels within which its columns do not change."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.coefficients.card import joined_levels
from reportgen.methods.coefficients.design import NOISE, Design
from reportgen.plugin import Dataset
from reportgen.plugin.wording import listing
from reportgen.stats.bands import MISSING, OTHER, Ranges, edge_text, level_names

MOST_BINS = 200
MOST_LEVELS_NAMED = 12
# The points tried within each bracket of an edge, and the rounds that take it to neighbouring floats.
POINTS, ROUNDS = 64, 14


@dataclass(frozen=True, eq=False)
class Binning:
    """An input's bins: its ranges or groups of levels, then any for unseen levels and for blanks."""

    feature: str
    # Its columns of the design, and their values (bins, columns).
    columns: list[int]
    values: np.ndarray
    bands: list[str]
    # For a number: the lowest value of each range but the first. For a category: each level's bin.
    starts: np.ndarray | None = None
    levels: dict[str, int] = field(default_factory=dict)
    unseen: int | None = None
    blank: int | None = None
    # Whether the names leave out a level that is too rare to be shown.
    withholds: bool = False

    @property
    def ordinary(self) -> int:
        return len(self.bands) - (self.unseen is not None) - (self.blank is not None)

    def assign(self, rows: pd.DataFrame) -> np.ndarray:
        """Each row's bin, or -1 for a value that the model refuses."""
        column, blank = rows[self.feature], -1 if self.blank is None else self.blank
        if self.starts is not None:
            numbers = column.to_numpy(dtype=float, na_value=np.nan)
            return np.where(np.isnan(numbers), blank, np.searchsorted(self.starts, numbers, side="right"))
        names, unseen = level_names(column), -1 if self.unseen is None else self.unseen
        return np.array([*(self.levels.get(name, unseen) for name in names.categories), blank])[names.codes]


def differs(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Cell by cell. A value that the model refuses differs from none."""
    return np.asarray(np.abs(first - second) > NOISE * np.maximum(np.abs(first), np.abs(second)))


def of_levels(
    design: Design, columns: Mapping[str, list[int]], shown: Mapping[str, set[str] | None]
) -> list[Binning]:
    """The bins of these categories. `shown` has the levels that may be named, or None for all."""
    levels = {name: own for name in columns if (own := design.values(name))}
    made = design.at(levels, columns)
    blanks = design.at_blanks(columns)
    unseen = design.at(
        {name: new for name in levels if (new := design.beyond(name))},
        columns,
        lambda name: len(levels[name]) > len(design.known_levels.get(name, ())) > 0,
    )
    found = []
    for name, own in levels.items():
        other = unseen.get(name, np.full((1, 1), np.nan))[0]
        known = set(design.known_levels.get(name) or own)
        groups: dict[bytes, list[int]] = {}
        for at, row in enumerate(made[name]):
            is_unseen = own[at] not in known and np.isfinite(other).all() and not differs(row, other).any()
            if np.isfinite(row).all() and not is_unseen:
                groups.setdefault((row + 0.0).tobytes(), []).append(at)
        if not 0 < len(groups) <= MOST_BINS:
            continue
        members = [[str(Dataset.level_name(own[at])) for at in group] for group in groups.values()]
        bands = [_levels_text(names, shown[name], at) for at, names in enumerate(members)]
        values = [made[name][group[0]] for group in groups.values()]
        found.append(
            Binning(
                name,
                columns[name],
                levels={level: at for at, names in enumerate(members) for level in names},
                withholds=any(_nameable(names, shown[name]) != names for names in members),
                **_with_special_bins(values, bands, unseen=other, blank=blanks[name]),
            )
        )
    return found


def _nameable(levels: list[str], shown: set[str] | None) -> list[str]:
    return [level for level in levels if shown is None or level in shown]


def _levels_text(levels: list[str], shown: set[str] | None, position: int) -> str:
    if not (named := _nameable(levels, shown)):
        return f"(rare level{'s' * (len(levels) > 1)}, bin {position + 1})"
    named += ["rare levels"] * (named != levels)
    return joined_levels(named) if len(named) <= MOST_LEVELS_NAMED else listing(named, MOST_LEVELS_NAMED)


def _with_special_bins(values: list[np.ndarray], bands: list[str], **special: np.ndarray) -> dict[str, Any]:
    taken = {kind: row for kind, row in special.items() if np.isfinite(row).all()}
    names = [{"unseen": OTHER, "blank": MISSING}[kind] for kind in taken]
    places = {kind: len(bands) + at for at, kind in enumerate(taken)}
    return {"values": np.array([*values, *taken.values()]), "bands": bands + names, **places}


def of_ranges(design: Design, columns: Mapping[str, list[int]]) -> list[Binning]:
    """The bins of these numbers, whose `columns` are step functions."""
    points: dict[str, tuple[np.ndarray, np.ndarray]] = {}
    for name, own in columns.items():
        is_finite = np.isfinite(numbers := design.numbers(name))
        distinct, first = np.unique(numbers[is_finite], return_index=True)
        points[name] = distinct, design.matrix[:, own][np.flatnonzero(is_finite)[first]].toarray()
    asked: dict[str, Any] = {name: np.array(design.beyond(name)) for name in columns}
    for _ in range(ROUNDS):
        for name, made in design.at(asked, columns).items():
            points[name] = _around_steps(np.r_[points[name][0], asked[name]], np.r_[points[name][1], made])
        points = {name: own for name, own in points.items() if len(own[0]) <= 2 * MOST_BINS}
        if not (asked := {name: new for name, own in points.items() if len(new := _between(*own))}):
            break
    blanks = design.at_blanks(columns)
    found = []
    for name, (numbers, made) in points.items():
        steps = np.flatnonzero(differs(made[:-1], made[1:]).any(axis=1)) + 1
        bands = _range_names(numbers[steps], design.numbers(name))
        bins = _with_special_bins(list(made[np.r_[0, steps]]), bands, blank=blanks[name])
        found.append(Binning(name, columns[name], starts=numbers[steps], **bins))
    return found


def _around_steps(numbers: np.ndarray, made: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first point, and those on either side of a change, in order."""
    is_taken = np.isfinite(made).all(axis=1)
    numbers, order = np.unique(numbers[is_taken], return_index=True)
    made = made[is_taken][order]
    changes = differs(made[:-1], made[1:]).any(axis=1)
    kept = np.r_[True, changes] | np.r_[changes, False]
    return numbers[kept], made[kept]


def _between(numbers: np.ndarray, made: np.ndarray) -> np.ndarray:
    """New points within each bracket of a step. An edge is often a round number, which ends the search."""
    new = [np.empty(0)]
    for at in np.flatnonzero(differs(made[:-1], made[1:]).any(axis=1)):
        low, high = numbers[at], numbers[at + 1]
        rounded = [0.0, low, high, *(float(f"{(low + high) / 2:.{digits}g}") for digits in range(1, 13))]
        beside = [np.nextafter(rounded, side) for side in (-np.inf, np.inf)]
        tried = np.concatenate([np.linspace(low, high, POINTS), rounded, *beside])
        new.append(tried[(tried > low) & (tried < high)])
    return np.unique(np.concatenate(new))


def edge_of(start: float) -> tuple[float, bool]:
    """The edge at which a range starts, as it was most likely written; and whether the range holds it."""
    before = float(np.nextafter(start, -np.inf))
    return (before, False) if len(repr(before)) + 2 < len(repr(float(start))) else (float(start), True)


def _range_names(starts: np.ndarray, numbers: np.ndarray) -> list[str]:
    numbers = np.unique(numbers[np.isfinite(numbers)])
    if not (numbers % 1).any() and (np.diff(np.ceil(starts)) > 0).all():
        whole = Ranges(tuple((np.ceil(starts) + 0.0).tolist()), whole_numbers=True)
        return [whole.name(at, at) for at in range(len(starts) + 1)]
    for digits in range(5, 18):
        # As few digits as put every row, and keep every edge, on its own side.
        edges = [(_shortened(edge, digits), holds) for edge, holds in map(edge_of, starts)]
        shown = np.array([edge if holds else np.nextafter(edge, np.inf) for edge, holds in edges])
        if (np.searchsorted(numbers, shown) == np.searchsorted(numbers, starts)).all() and (
            np.diff(shown) > 0
        ).all():
            break
    return [_range_text(low, high) for low, high in zip([None, *edges], [*edges, None], strict=True)]


def _shortened(edge: float, digits: int) -> float:
    """An edge that somebody typed is short already, and is kept whole."""
    return edge if float(f"{edge:.10g}") == edge else float(f"{edge:.{digits}g}")


def _range_text(low: tuple[float, bool] | None, high: tuple[float, bool] | None) -> str:
    if low and high and low[1] != high[1]:
        first, last = edge_text(low[0]), edge_text(high[0])
        return first if first == last else f"{first} to {last}" if low[1] else f"over {first} to under {last}"
    ends = [end for end in (low, high) if end]
    ranges = Ranges(tuple(edge for edge, _ in ends), False, closed_above=not all(holds for _, holds in ends))
    return ranges.name(int(bool(low)), int(bool(low)))
