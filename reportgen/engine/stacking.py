"""Answering by stacking altered copies of the rows, and calling the model or its last steps on them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from joblib import parallel_config

from reportgen.engine.encoder import Encoder
from reportgen.engine.questions import Batch
from reportgen.engine.tables import Part, Table, stack
from reportgen.engine.way import Solver, Task
from reportgen.errors import ModelError
from reportgen.models.model import Model

# One call's rows: enough that the call's own cost vanishes, few enough for a model that widens them.
STACK_ROWS = 32_768
STACK_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class ByParts:
    """A way whose solver takes encoded rows and parts."""

    encoder: Encoder
    solver: Solver
    # The most predictions in a task.
    most: int

    def plan(self, frame: pd.DataFrame, batch: Batch) -> Iterator[Task]:
        candidates = self.encoder.candidates(frame, batch)
        for span, table in self.encoder.spans(frame):
            yield from self.encoder.tasks(span, table, batch.questions, candidates, self.most)


@dataclass(frozen=True, eq=False)
class Stacked:
    model: Model
    # What remains of the model after the encoder. None is all of it.
    rest: Callable[[Table], np.ndarray] | None

    def __call__(self, rows: Table, parts: Sequence[Part]) -> list[np.ndarray]:
        stacked = stack(rows, parts)
        # A forest with threads of its own would also add up its trees in a different order each time.
        with parallel_config(backend="sequential"):
            # The stack is the model's to spoil, so it needs no copy.
            raw = (self.rest or self.model.function)(stacked)
        # A function may hand back the same buffer every time.
        predictions, count = self.model.to_outputs(raw).copy(), rows.shape[0]
        ends = np.cumsum([count * part.width for part in parts])
        if len(predictions) != ends[-1]:
            raise ModelError("The model did not give one prediction for each row that it was asked about.")
        return [own.reshape(count, -1, own.shape[1]) for own in np.split(predictions, ends[:-1])]


def stacking(model: Model, encoder: Encoder, rest: Callable[[Table], np.ndarray] | None = None) -> ByParts:
    return ByParts(encoder, Stacked(model, rest), min(STACK_ROWS, STACK_CELLS // len(encoder.owners)))
