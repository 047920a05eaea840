"""Answering batches of requests in blocks of bounded size."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from reportgen.config.compute import ComputeConfig
from reportgen.engine.requests import Block, Request
from reportgen.models.model import Model
from reportgen.progress import Progress

BATCH_CELLS = 2_000_000


class Engine:
    """Use it as a context manager, which releases its threads and its cluster connection."""

    def __init__(self, model: Model, frame: pd.DataFrame, compute: ComputeConfig, progress: Progress) -> None:
        """`frame` is the audited data, on which shortcuts check themselves."""
        self.model = model
        self.progress = progress

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def describe(self) -> dict[str, Any]:
        """Which way answered the requests ("generic", "encode_once" or "tree_walk"), and why."""
        return {"way": "generic", "reason": "The model's own predict was called for every row."}

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """The model's own predictions for unaltered rows, in bounded batches: (rows, outputs)."""
        step = max(1, BATCH_CELLS // frame.shape[1])
        return np.concatenate(
            [self.model.predict(frame.iloc[i : i + step]) for i in range(0, len(frame), step)]
        )

    def ask(self, frame: pd.DataFrame, requests: Sequence[Request]) -> Iterator[Block]:
        """Answer every request for every row of `frame`. Ask for much at once: work is shared."""
        for index, request in enumerate(requests):
            step = max(1, BATCH_CELLS // (frame.shape[1] * request.variants))
            for start in range(0, len(frame), step):
                rows = slice(start, min(start + step, len(frame)))
                positions = np.arange(rows.start, rows.stop)
                stacked = frame.take(positions.repeat(request.variants)).reset_index(drop=True)
                if request.picks is None:
                    picks = np.tile(np.arange(request.variants), len(positions))
                else:
                    picks = request.picks[rows].ravel()
                for name in request.values:
                    stacked[name] = request.values[name].take(picks).reset_index(drop=True)
                predictions = self.model.predict(stacked)
                yield Block(index, rows, predictions.reshape(len(positions), request.variants, -1))

    def tree_shapley(
        self, frame: pd.DataFrame, background: pd.DataFrame, weight: np.ndarray, *, log_odds: bool
    ) -> np.ndarray | None:
        """Exact interventional Shapley values (rows, columns, outputs), or None where trees cannot give them."""
        return None
