"""A cache of each row's prediction at every value of a feature, for the tree walk.

A tree walk costs about the same for all of a feature's values as for a few. So the first query about a
feature is widened to all of them, and the curves, bins and shuffles of later ones are looked up.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.engine.backend import even_slices
from reportgen.engine.queries import factorize
from reportgen.engine.requests import BLOCK_NUMBERS, Block, Request

MOST_VALUES = 256
# For each frame of rows.
MOST_NUMBERS = 8_000_000
MOST_FRAMES = 3

Ask = Callable[[pd.DataFrame, Sequence[Request]], Iterator[Block]]


@dataclass(eq=False)
class CurveCache:
    """Whether a request is looked up depends on it and its rows alone, never on what was asked before."""

    # The audited data, whose values are the ones worth remembering.
    data: pd.DataFrame
    outputs: int
    compute: Ask
    # By the frame's id: the frame, which keeps that id taken, and each feature's (rows, values, outputs).
    _frames: dict[int, tuple[pd.DataFrame, dict[str, np.ndarray]]] = field(default_factory=dict, init=False)

    def ask(self, frame: pd.DataFrame, requests: Sequence[Request]) -> Iterator[Block]:
        affordable = self._affordable(len(frame))
        places = {
            position: found
            for position, request in enumerate(requests)
            if (found := _places(request, affordable)) is not None
        }
        if places:
            curves = self._curves(frame, [requests[position].values.columns[0] for position in places])
        for position, own in places.items():
            request = requests[position]
            for rows in even_slices(slice(0, len(frame)), BLOCK_NUMBERS // (request.variants * self.outputs)):
                yield Block(position, rows, _look_up(curves[request.values.columns[0]], own, request, rows))
        if others := [position for position in range(len(requests)) if position not in places]:
            for block in self.compute(frame, [requests[position] for position in others]):
                yield replace(block, request=others[block.request])

    @cached_property
    def _values(self) -> dict[str, pd.Series]:
        """The distinct values of the features that have few."""
        firsts = {name: factorize(column)[1] for name, column in self.data.items()}
        return {name: self.data[name].take(own) for name, own in firsts.items() if len(own) <= MOST_VALUES}

    def _affordable(self, rows: int) -> dict[str, pd.Series]:
        fits = rows * self.outputs * sum(map(len, self._values.values())) <= MOST_NUMBERS
        return self._values if fits else {}

    def _curves(self, frame: pd.DataFrame, names: Sequence[str]) -> dict[str, np.ndarray]:
        _, curves = self._frames[id(frame)] = self._frames.pop(id(frame), (frame, {}))
        if len(self._frames) > MOST_FRAMES:
            del self._frames[next(iter(self._frames))]
        if new := [name for name in dict.fromkeys(names) if name not in curves]:
            found = [np.empty((len(frame), len(self._values[name]), self.outputs)) for name in new]
            for block in self.compute(frame, [Request(self._values[name].to_frame()) for name in new]):
                found[block.request][block.rows] = block.predictions
            curves.update(zip(new, found, strict=True))
        return curves


def _places(request: Request, values: dict[str, pd.Series]) -> np.ndarray | None:
    """Each candidate's position among its feature's `values`, or None unless all of them are there."""
    if request.values.shape[1] != 1 or request.columns is not None:
        return None
    if (known := values.get(request.values.columns[0])) is None:
        return None
    labels, firsts = factorize(pd.concat([known, request.values[known.name]], ignore_index=True))
    return firsts[labels[len(known) :]] if firsts[-1] < len(known) else None


def _look_up(curves: np.ndarray, places: np.ndarray, request: Request, rows: slice) -> np.ndarray:
    if request.picks is None:
        return curves[rows].take(places, axis=1)
    row_starts = np.arange(rows.start, rows.stop)[:, None] * curves.shape[1]
    return curves.reshape(-1, curves.shape[2]).take(row_starts + places.take(request.picks[rows]), axis=0)
