"""The interface of a backend: it splits queries into tasks, and has a solver that predicts a task."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from reportgen.engine.queries import Batch, Query

# How far a shortcut may lie from the model's own predictions, as a share of the largest of them.
DOUBLE_TOLERANCE = 1e-11
SINGLE_TOLERANCE = 2e-5


class Unsupported(Exception):
    """A shortcut does not apply. The message is a clause that says why, and quotes no data."""


@dataclass(frozen=True, eq=False)
class Task:
    """Some queries for some rows. `job` holds all that a worker needs besides the backend's `solver`."""

    rows: slice
    queries: Sequence[Query]
    job: tuple[Any, ...]
    # The predictions that the job makes, where it leaves out some that the queries ask for.
    only: int | None = None

    @property
    def size(self) -> int:
        return self.only or (self.rows.stop - self.rows.start) * sum(query.width for query in self.queries)


# From a task's job to an array for each of its queries: (rows, width, outputs) or (rows × width, outputs).
Solver = Callable[..., list[np.ndarray]]


class Backend(Protocol):
    """Cuts a batch into tasks in the calling thread. Only `solver` and the jobs travel to workers."""

    @property
    def solver(self) -> Solver: ...

    def plan(self, frame: pd.DataFrame, batch: Batch) -> Iterator[Task]:
        """Tasks that cover the batch, each query's in row order."""


def library_class(thing: Any) -> str:
    """Such as "sklearn.Pipeline". Names need no imports, and a user's subclass has another."""
    return f"{type(thing).__module__.partition('.')[0]}.{type(thing).__name__}"


def even_slices(rows: slice, most: int) -> list[slice]:
    """The fewest slices of at most `most` rows, all of nearly one size."""
    count = rows.stop - rows.start
    pieces = -(-count // max(most, 1))
    return [
        slice(rows.start + count * piece // pieces, rows.start + count * (piece + 1) // pieces)
        for piece in range(pieces)
    ]


def split_queries(
    span: slice, queries: Sequence[Query], most: int
) -> Iterator[tuple[slice, Sequence[Query]]]:
    """Rows and queries that together make at most `most` predictions."""
    for group in pack([query.width * (span.stop - span.start) for query in queries], most):
        for rows in even_slices(span, most // sum(query.width for query in queries[group])):
            yield rows, queries[group]


def pack(sizes: Sequence[int], most: int) -> Iterator[slice]:
    """Runs of neighbours whose sizes add up to at most `most`; a larger one stands alone."""
    start, total = 0, 0
    for position, size in enumerate(sizes):
        if position > start and total + size > most:
            yield slice(start, position)
            start, total = position, 0
        total += size
    if sizes:
        yield slice(start, len(sizes))
