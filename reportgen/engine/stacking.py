"""The backend that stacks altered copies of the rows, and calls the model or its last steps on them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from joblib import parallel_config

from reportgen.engine.backend import Solver, Task
from reportgen.engine.encoder import Encoder
from reportgen.engine.preprocessing import steps_of
from reportgen.engine.queries import Batch
from reportgen.engine.tables import Swap, Table, stack
from reportgen.errors import ModelError
from reportgen.models.calls import DISTANCE_CELLS
from reportgen.models.model import Model

# One call's rows: enough that the call's own cost vanishes, few enough for a model that widens them.
STACK_ROWS = 32_768
STACK_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class EncodedBackend:
    """A backend whose solver takes encoded rows and swaps."""

    encoder: Encoder
    solver: Solver
    # The most predictions in a task.
    most: int

    def plan(self, frame: pd.DataFrame, batch: Batch) -> Iterator[Task]:
        candidates = self.encoder.candidates(frame, batch)
        for span, table in self.encoder.spans(frame):
            yield from self.encoder.tasks(span, table, batch.queries, candidates, self.most)


@dataclass(frozen=True, eq=False)
class StackingSolver:
    model: Model
    # What remains of the model after the encoder. None is all of it.
    rest: Callable[[Table], np.ndarray] | None

    def __call__(self, rows: Table, swaps: Sequence[Swap]) -> list[np.ndarray]:
        stacked = stack(rows, swaps)
        # A forest with threads of its own would also add up its trees in a different order each time.
        with parallel_config(backend="sequential"):
            # The stack is the model's to spoil, so it needs no copy.
            raw = (self.rest or self.model.function)(stacked)
        # A function may hand back the same buffer every time.
        predictions = self.model.to_outputs(raw).copy()
        if len(predictions) != stacked.shape[0]:
            raise ModelError("The model did not give one prediction for each row that it was asked about.")
        sizes = [rows.shape[0] * swap.width if swap.only is None else len(swap.only) for swap in swaps]
        return np.split(predictions, np.cumsum(sizes[:-1], dtype=int))


def stacking(
    model: Model, encoder: Encoder, rest: Callable[[Table], np.ndarray] | None = None
) -> EncodedBackend:
    most = min(STACK_ROWS, STACK_CELLS // max(len(encoder.owners), 1))
    # Kernel ridge and Gaussian processes set every row of a call against every training row at once.
    for step in steps_of(model.estimator):
        for name in ("X_fit_", "X_train_"):
            if shape := getattr(getattr(step, name, None), "shape", None):
                most = min(most, DISTANCE_CELLS // shape[0])
    return EncodedBackend(encoder, StackingSolver(model, rest), most)
