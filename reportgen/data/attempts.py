"""Asking a model about some rows, only to learn whether it takes them and what it says."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from joblib import parallel_config

FrameFunction = Callable[[pd.DataFrame], Any]


def call_sequentially(function: FrameFunction, frame: pd.DataFrame) -> Any:
    """As the engine calls it. A forest takes longer to start threads of its own than to predict a trial."""
    with parallel_config(backend="sequential"):
        return function(frame)


def attempt(function: FrameFunction, rows: pd.DataFrame, dtype: type | None = None) -> np.ndarray | None:
    """The model's answers. None if it fails, or if any answer is missing, infinite or not of the `dtype`."""
    try:
        with warnings.catch_warnings(action="ignore"):
            answers = np.array(call_sequentially(function, rows.reset_index(drop=True)), dtype=dtype)
    except Exception:
        return None
    usable = np.isfinite(answers) if answers.dtype.kind == "f" else pd.notna(answers)
    return answers if np.all(usable) else None
