"""The one way in which a user's model is called: in bounded batches, with any failure a `ModelError`."""

import re
import sys
import textwrap
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.errors import ModelError
from reportgen.models.sampling import SPREAD_ROWS
from reportgen.system.streams import redacted
from reportgen.wording import plural

# What a user's code can raise. `sys.exit()` in a model is a fault of the model, and no reason to end the run.
FAULTS = (Exception, SystemExit)
# The most distances between rows and training rows that a call holds at once.
DISTANCE_CELLS = 4_000_000


def reason(error: BaseException) -> str:
    """A library's complaint in one line, without the time of day and the C++ stack that some add."""
    if isinstance(error, CallFailed) and error.__cause__:
        return reason(error.__cause__)
    if isinstance(error, SystemExit):
        return f"SystemExit: it called sys.exit({'' if error.code is None else repr(error.code)})"
    first_line = str(error).strip().partition("\n")[0]
    text = re.sub(r"^\[[\d:]+\] \S+:\d+: ", "", first_line)
    return textwrap.shorten(f"{type(error).__name__}: {redacted(text)}".rstrip(": "), 300, placeholder=" …")


class CallFailed(ModelError):
    """The model raised an error while it predicted."""


@dataclass(frozen=True)
class Guarded:
    """A model's function. It can be pickled if the function can."""

    function: Callable[[Any], Any]
    # The config's section that names the model.
    key: str = "model"
    batch_rows: int | None = None

    def __call__(self, rows: Any) -> Any:
        most = self.batch_rows
        if most is None or len(rows) <= most:
            return self._once(rows)
        batches = (rows.iloc[start : start + most] for start in range(0, len(rows), most))
        # Copied at once, as a function may hand back the same buffer every time.
        answers = [_copied(self._once(batch.reset_index(drop=True)), len(batch)) for batch in batches]
        if isinstance(answers[0], pd.DataFrame):
            return pd.concat(answers, ignore_index=True)
        return np.concatenate(answers)

    def _once(self, rows: Any) -> Any:
        count = rows.shape[0]
        try:
            with _bounded_distances():
                return _in_order(self.function(rows), rows)
        except FAULTS as error:
            # The trial prediction makes its own diagnosis of smaller batches.
            too_large = count > SPREAD_ROWS and refuses_for_size(self._accepts, rows)
            advice = f" {size_advice(self.key, count)}" if too_large else ""
            what = f"The {self.key} failed on a batch of {plural(count, 'row')}"
            # The model's own words may quote a row.
            plain = f"{what} ({type(error).__name__}).{advice}"
            raise CallFailed(f"{what} ({reason(error)}).{advice}", without_values=plain) from error

    def _accepts(self, rows: Any) -> bool:
        with suppress(*FAULTS), _bounded_distances():
            self.function(rows)
            return True
        return False


def refuses_for_size(accepts: Callable[[Any], bool], rows: Any) -> bool:
    """Whether the model takes one row, but not as many copies of that row as there are `rows`."""

    def copies(count: int) -> Any:
        first = np.zeros(count, dtype=int)
        if isinstance(rows, pd.DataFrame):
            return rows.iloc[first].reset_index(drop=True)
        return (rows.tocsr() if sparse.issparse(rows) else rows)[first]

    return accepts(copies(1)) and not accepts(copies(rows.shape[0]))


def size_advice(key: str, count: int) -> str:
    return f"It accepts one row, but not {count:,} at once. To give it fewer, set {key}.batch_rows."


def _in_order(answer: Any, rows: Any) -> Any:
    """A function that sorts or groups gives the rows back in another order, which its index undoes."""
    if not (isinstance(answer, pd.Series | pd.DataFrame) and isinstance(rows, pd.DataFrame)):
        return answer
    # Under any other index, an answer that is numbered afresh could be taken for one that was moved.
    numbered = pd.RangeIndex(len(rows))
    if answer.index.equals(numbered) or not rows.index.equals(numbered) or answer.index.dtype.kind != "i":
        return answer
    return answer.sort_index() if answer.index.sort_values().equals(numbered) else answer


def _bounded_distances() -> AbstractContextManager[None]:
    """scikit-learn's nearest neighbours hold a gigabyte of distances at a time, unless told otherwise."""
    if (sklearn := sys.modules.get("sklearn")) is None:
        return nullcontext()
    return sklearn.config_context(working_memory=DISTANCE_CELLS * 8 / 2**20)


def _copied(answer: Any, rows: int) -> Any:
    if isinstance(answer, pd.DataFrame):
        return answer.copy()
    values = np.array(answer, ndmin=1)
    # A model that squeezes its output gives a batch of one row no axis of rows.
    return values.reshape(1 if rows == 1 else len(values), -1) if values.ndim == 1 else values
