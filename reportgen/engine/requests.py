"""A request for predictions of altered rows, and the blocks in which they come back."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

# The most predictions in a block.
BLOCK_NUMBERS = 2_000_000


@dataclass(frozen=True, eq=False)
class Request:
    """What would the model say for each row if these columns held these values?

    `values` has a column for each feature to replace, in that feature's own dtype, and a row for each
    candidate. Without `picks`, every row is tried with every candidate: a shared grid. With `picks`, an
    integer array of shape (rows, variants), row i is tried with the candidates `picks[i]`.

    With `columns`, only those of `values` are replaced. Requests that share one frame so are quick to read.
    """

    values: pd.DataFrame
    picks: np.ndarray | None = None
    columns: Sequence[str] | None = None

    @property
    def variants(self) -> int:
        return len(self.values) if self.picks is None else self.picks.shape[1]


UNALTERED = Request(pd.DataFrame(index=[0]))


@dataclass(frozen=True, eq=False)
class Block:
    """A bounded part of the answer: every variant of one request, for some of the rows.

    A request's blocks come in row order, and where they are cut does not depend on cores or workers.
    """

    request: int
    rows: slice
    # (rows, variants, outputs), float64. Readers must not write to it.
    predictions: np.ndarray
