"""What the ways of answering have in common."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd

from reportgen.engine.questions import Batch, Question

# How far a shortcut may lie from the model's own predictions, as a share of the largest of them.
DOUBLE_TOLERANCE = 1e-11
SINGLE_TOLERANCE = 2e-5


class Unsuited(Exception):
    """A shortcut does not apply. The message is a clause that says why, and quotes no data."""


@dataclass(frozen=True, eq=False)
class Task:
    """Some questions for some rows. `job` holds all that a worker needs besides the way's `solver`."""

    rows: slice
    questions: Sequence[Question]
    job: tuple[Any, ...]


# From a task's job to one array of shape (rows, width, outputs) for each of its questions.
Solver = Callable[..., list[np.ndarray]]


class Way(Protocol):
    """Cuts a batch into tasks in the calling thread. Only `solver` and the jobs travel to workers."""

    @property
    def solver(self) -> Solver: ...

    def plan(self, frame: pd.DataFrame, batch: Batch) -> Iterator[Task]:
        """Tasks that cover the batch, each question's in row order."""


def library_class(thing: Any) -> str:
    """Such as "sklearn.Pipeline". Names need no imports, and a user's subclass has another."""
    return f"{type(thing).__module__.partition('.')[0]}.{type(thing).__name__}"


def cut(rows: slice, most: int) -> list[slice]:
    """The fewest slices of at most `most` rows, all of nearly one size."""
    count = rows.stop - rows.start
    pieces = -(-count // max(most, 1))
    return [
        slice(rows.start + count * piece // pieces, rows.start + count * (piece + 1) // pieces)
        for piece in range(pieces)
    ]


def grouped(sizes: Sequence[int], most: int) -> Iterator[slice]:
    """Runs of neighbours whose sizes add up to at most `most`; a larger one stands alone."""
    start, total = 0, 0
    for position, size in enumerate(sizes):
        if position > start and total + size > most:
            yield slice(start, position)
            start, total = position, 0
        total += size
    if sizes:
        yield slice(start, len(sizes))
