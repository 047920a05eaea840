"""Deduplicating requests, so that each value is encoded once and each candidate predicted once."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.engine.requests import Request


@dataclass(frozen=True, eq=False)
class Query:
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
        """Whether every row tries every candidate, as for ten shuffles of a yes-or-no column."""
        return len(self.codes) <= self.variants

    @property
    def width(self) -> int:
        """The predictions that one row needs."""
        return min(len(self.codes), self.variants)

    def chosen(self, rows: slice) -> np.ndarray:
        """(rows, width) positions in `codes`. In a grid, a single row of them serves every row."""
        if self.is_grid or self.picks is None:
            return np.arange(self.width)[None]
        return np.asarray(self.distinct[self.picks[rows]])

    def spread(self, answer: np.ndarray, rows: slice) -> np.ndarray:
        """From (rows, width, outputs) to the (rows, variants, outputs) that were asked for."""
        if not self.is_grid:
            return answer
        if self.picks is not None:
            return answer[np.arange(len(answer))[:, None], self.distinct[self.picks[rows]]]
        return answer if self.width == self.variants else answer[:, self.distinct]


@dataclass(frozen=True, eq=False)
class Batch:
    queries: list[Query]
    # For each feature that any query alters, the distinct values that it is given.
    values: dict[int, pd.Series]


def deduplicate(frame: pd.DataFrame, requests: Sequence[Request]) -> Batch:
    positions = {name: position for position, name in enumerate(frame.columns)}
    # Requests may share a frame of values, which is then read once.
    frames = {id(request.values): request.values for request in requests}
    sources = {source_id: dict(values.items()) for source_id, values in frames.items()}
    given: dict[int, dict[int, pd.Series]] = defaultdict(dict)
    altered = []
    for request in requests:
        source = sources[id(request.values)]
        names = list(source if request.columns is None else request.columns)
        altered.append(sorted(positions[name] for name in names))
        for name in names:
            given[positions[name]][id(request.values)] = source[name]

    values, codes = {}, {}
    for feature, columns in given.items():
        joined = pd.concat(columns.values(), ignore_index=True)
        labels, firsts = factorize(joined)
        values[feature] = joined.take(firsts)
        start = 0
        for source_id, column in columns.items():
            codes[feature, source_id] = labels[start : (start := start + len(column))]

    queries = []
    for index, (request, features) in enumerate(zip(requests, altered, strict=True)):
        own = [codes[feature, id(request.values)] for feature in features]
        matrix = np.array(own, dtype=np.int32).reshape(-1, len(request.values)).T
        distinct, firsts = factorize_rows(matrix)
        queries.append(Query(index, tuple(features), matrix[firsts], distinct, request.picks))
    return Batch(queries, values)


def factorize(values: pd.Series | np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A number for each value, counting distinct values as they appear, and where each first appears."""
    labels = pd.factorize(values)[0]
    if (missing := labels < 0).any():
        # scikit-learn's encoders and imputers tell None from NaN.
        if values.dtype == object:
            labels[missing] -= np.equal(np.asarray(values)[missing], np.array(None))
        labels = pd.factorize(labels)[0]
    firsts = np.maximum.accumulate(labels).searchsorted(np.arange(labels.max(initial=-1) + 1))
    return labels.astype(np.int32), firsts


def factorize_rows(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`factorize` for the rows of a matrix of codes."""
    # Each row as one number, with a digit for each column. It is renumbered before it would overflow.
    numbers, bound = np.zeros(len(codes), dtype=np.int64), 1
    for column, base in zip(codes.T, (codes.max(axis=0) + 1).tolist(), strict=True):
        if bound * base >= 2**63:
            numbers, bound = factorize(numbers)[0].astype(np.int64), len(codes)
        numbers, bound = numbers * base + column, bound * base
    return factorize(numbers)
