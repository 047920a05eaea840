"""The audited rows, as every method sees them."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from reportgen.limits import ANONYMOUS_ROWS

# What a result holds in place of a value that identifies someone.
WITHHELD = "withheld"
# The fields of a dataset that are arrays with an entry for each row.
_BY_ROW = (
    "target",
    "weight",
    "row",
    "exposure",
    "cluster",
    "timestamp",
    "row_number",
    "row_file",
    "excused",
    "early",
    "corrected",
)


def level_name(level: Any) -> str | None:
    """A level or class as text, the same whether its column holds 1 or 1.0. None stays "missing"."""
    if pd.isna(level):
        return None
    if isinstance(level, float | np.floating) and float(level).is_integer():
        return str(int(level))
    if isinstance(level, np.datetime64 | datetime):
        return str(pd.Timestamp(level)).removesuffix(" 00:00:00")
    return str(level)


@dataclass(frozen=True)
class Feature:
    """One model input. Booleans, texts, dates and coded categories are all "categorical"."""

    name: str
    kind: Literal["numeric", "categorical"]
    # Whether the levels have an order of their own, as those of an ordered pandas category do.
    ordered: bool = False
    # That order, lowest first, as the column's own values. It holds every level that occurs.
    levels: tuple[Any, ...] | None = None
    # Whether its values identify people. The model gets them, and no result holds them.
    identifying: bool = False

    @property
    def is_numeric(self) -> bool:
        return self.kind == "numeric"

    def reported(self, value: Any) -> float | int | str | None:
        """A value as the `value` column of a result table holds it."""
        if self.identifying and not pd.isna(value):
            return WITHHELD
        # JSON has no infinite number, and null would say "missing".
        if not self.is_numeric or pd.isna(value) or np.isinf(value):
            return level_name(value)
        return value.item() if isinstance(value, np.generic) else value


@dataclass(frozen=True, eq=False)
class Dataset:
    """Rows with their roles. All the frames and arrays line up by position."""

    # The model's inputs, in the order and the types that it expects, indexed 0..n-1.
    frame: pd.DataFrame
    # Every column of `frame`, in order.
    features: dict[str, Feature]
    # The features that methods explain by default: all that do not identify people, unless `data.features`
    # narrows them.
    explained: tuple[str, ...]
    # A number in a regression, else the class's position in `Model.classes`; NaN where blank.
    target: np.ndarray | None
    # Finite and not negative; ones where the config names no weight.
    weight: np.ndarray
    # Each row's 0-based position in the data as read.
    row: np.ndarray
    # The columns that the config names but the model does not take: the id, cluster, attributes, segments.
    others: pd.DataFrame
    # What was read: name, format, sha256, and whatever else the report's data section shows.
    source: dict[str, Any] = field(default_factory=dict)
    # One sentence for each thing that was tidied while reading.
    tidied: tuple[str, ...] = ()
    # Finite and not negative. Where it is 0, the target is NaN.
    exposure: np.ndarray | None = None
    # A code from 0 that the rows of one cluster share. It means nothing in another sample.
    cluster: np.ndarray | None = None
    # datetime64 without a time zone; NaT where blank, after the run's day, or a placeholder like 1900-01-01.
    timestamp: np.ndarray | None = None
    # The scores in `model.column` and `challenger.column`, under "model" and "challenger".
    recorded: dict[str, np.ndarray] = field(default_factory=dict)
    # The number by which the user finds each row in the file, where that is not `row` + 1.
    row_number: np.ndarray | None = None
    # Where rows with no recorded score were left out: the data with them, and NaN as their scores.
    with_unscored: "Dataset | None" = None
    # True where the target is NaN at no loss of evidence: the row is within `data.outcome_window`, or has an
    # exposure of 0 and no outcome.
    excused: np.ndarray | None = None
    # What rows within `data.outcome_window` already hold as their target, else NaN. It is never scored.
    early: np.ndarray | None = None
    # The features that would be explained if they did not identify people. Only their importance is shown.
    withheld: tuple[str, ...] = ()
    # While a remedy is tried: the predictions (rows, outputs) that stand in for the model's own.
    corrected: np.ndarray | None = None
    # Where the data is several files, the name of each row's.
    row_file: np.ndarray | None = None
    # Where the target was joined from `data.outcomes`: the source and the row of each outcome, by `row`.
    outcome_cell: Callable[[str, int], str] | None = None

    level_name = staticmethod(level_name)

    def __len__(self) -> int:
        return len(self.frame)

    def column(self, name: str) -> pd.Series:
        """A column by name, whether or not the model takes it."""
        return self.frame[name] if name in self.frame else self.others[name]

    def numbers(self, name: str) -> np.ndarray:
        """A numeric feature as floats, with NaN for missing."""
        return np.asarray(self.frame[name].to_numpy(dtype=float, na_value=np.nan))

    def cell(self, name: str, position: int) -> str:
        """Where a cell is, to start a message about it."""
        if self.outcome_cell and name == self.source["outcomes"]["target"]:
            return self.outcome_cell(name, self.row[position])
        file = self.source.get("name", "The data") if self.row_file is None else self.row_file[position]
        row = self.row[position] + 1 if self.row_number is None else self.row_number[position]
        return f'{file}, row {row}, column "{name}"'

    def date_span(self, *, exact: bool, rows: np.ndarray | slice = slice(None)) -> dict[str, str]:
        """The `first_date` and `last_date` of these rows, if they have any.

        Unless they are `exact`, a day that only a few rows share is given as its month, or else as its year.
        """
        if self.timestamp is None or np.isnat(times := self.timestamp[rows]).all():
            return {}
        known = times[~np.isnat(times)]

        def shown(end: np.datetime64) -> str:
            for unit in ("datetime64[D]", "datetime64[M]"):
                if exact or (known.astype(unit) == end.astype(unit)).sum() >= ANONYMOUS_ROWS:
                    return str(end.astype(unit))
            return str(end.astype("datetime64[Y]"))

        return {"first_date": shown(known.min()), "last_date": shown(known.max())}

    def take(self, positions: np.ndarray) -> Self:
        """The rows at these ascending positions. Taking them all gives this same object, caches and all."""
        if len(positions) == len(self):
            return self
        arrays = {
            name: values for name, values in vars(self).items() if name in _BY_ROW and values is not None
        }
        return replace(
            self,
            frame=self.frame.take(positions).reset_index(drop=True),
            others=self.others.take(positions).reset_index(drop=True),
            recorded={whose: scores[positions] for whose, scores in self.recorded.items()},
            **{name: values[positions] for name, values in arrays.items()},
        )

    @cached_property
    def labelled(self) -> np.ndarray:
        """The positions of the rows that count in a score: those with a target and some weight."""
        if self.target is None:
            return np.empty(0, dtype=np.intp)
        return np.flatnonzero(~np.isnan(self.target) & (self.weight > 0))

    @cached_property
    def unlabelled(self) -> np.ndarray:
        """The positions of the rows that have some weight and no outcome, whether or not one is due."""
        return np.setdiff1d(np.flatnonzero(self.weight > 0), self.labelled, assume_unique=True)
