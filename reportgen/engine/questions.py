"""Requests without their repetitions: each value is encoded once, and each candidate predicted once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.engine.requests import Request


@dataclass(frozen=True, eq=False)
class Question:
    """A request in terms of its distinct candidates."""

    # The request's position in its batch.
    request: int
    # Positions in the frame.
    features: tuple[int, ...]
    # (distinct candidates, features): positions in each feature's `Batch.values`.
    codes: np.ndarray
    # For each of the request's own candidates, its row in `codes`.
    distinct: np.ndarray
    picks: np.ndarray | None

    @property
    def variants(self) -> int:
        return len(self.distinct) if self.picks is None else self.picks.shape[1]

    @property
    def is_grid(self) -> bool:
        """Ten shuffles of a yes-or-no column are answered by trying both values."""
        return len(self.codes) <= self.variants

    @property
    def width(self) -> int:
        """The predictions that one row needs."""
        return min(len(self.codes), self.variants)

    def chosen(self, rows: slice) -> np.ndarray | None:
        """(rows, width) positions in `codes`, or None where every row takes them all."""
        return None if self.is_grid or self.picks is None else self.distinct[self.picks[rows]]

    def spread(self, answer: np.ndarray, rows: slice) -> np.ndarray:
        """From (rows, width, outputs) to the (rows, variants, outputs) that were asked for."""
        if not self.is_grid:
            return answer
        if self.picks is not None:
            return answer[np.arange(len(answer))[:, None], self.distinct[self.picks[rows]]]
        return answer if self.width == self.variants else answer[:, self.distinct]


@dataclass(frozen=True, eq=False)
class Batch:
    questions: list[Question]
    # For each feature that any question alters, the distinct values that it is given.
    values: dict[int, pd.Series]


def prepare(frame: pd.DataFrame, requests: Sequence[Request]) -> Batch:
    positions = {name: position for position, name in enumerate(frame.columns)}
    given: dict[int, dict[int, pd.Series]] = defaultdict(dict)
    for index, request in enumerate(requests):
        for name, column in request.values.items():
            given[positions[name]][index] = column

    values = {}
    codes: list[dict[int, np.ndarray]] = [{} for _ in requests]
    for feature, columns in given.items():
        joined = _joined(list(columns.values()))
        labels, firsts = number_distinct(joined)
        values[feature] = joined.take(firsts)
        ends = np.cumsum([len(column) for column in columns.values()])
        for index, own in zip(columns, np.split(labels, ends[:-1]), strict=True):
            codes[index][feature] = own

    questions = []
    for index, request in enumerate(requests):
        matrix = np.array(list(codes[index].values()), dtype=np.int32).reshape(-1, len(request.values)).T
        distinct, firsts = number_distinct_rows(matrix)
        questions.append(Question(index, tuple(codes[index]), matrix[firsts], distinct, request.picks))
    return Batch(questions, values)


def number_distinct(values: pd.Series | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A number for each value, counting distinct values as they appear, and where each first appears."""
    labels = pd.factorize(values)[0]
    if (missing := labels < 0).any():
        # scikit-learn's encoders and imputers tell None from NaN.
        if values.dtype == object:
            labels[missing] -= np.equal(np.asarray(values)[missing], np.array(None))
        labels = pd.factorize(labels)[0]
    firsts = np.flatnonzero(np.diff(np.maximum.accumulate(labels), prepend=-1))
    return labels.astype(np.int32), firsts


def places_among(known: pd.Series, values: pd.Series) -> np.ndarray | None:
    """Where each of `values` first stands in `known`, or None unless all of them are there."""
    labels, firsts = number_distinct(_joined([known, values]))
    return firsts[labels[len(known) :]] if firsts[-1] < len(known) else None


def _joined(columns: Sequence[pd.Series]) -> pd.Series:
    return columns[0] if len(columns) == 1 else pd.concat(columns, ignore_index=True)


def number_distinct_rows(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`number_distinct` for the rows of a matrix of codes."""
    labels, firsts = np.zeros(len(codes), dtype=np.int32), np.zeros(1, dtype=np.intp)
    for column in codes.T:
        labels, firsts = number_distinct(labels.astype(np.int64) << 32 | column)
        if len(firsts) == len(codes):
            break
    return labels, firsts
