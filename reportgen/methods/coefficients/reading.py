"""What a reader takes from a library's fitted object. Everything else is found by probing its design."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.coefficients.card import Card


@dataclass(frozen=True, eq=False)
class Reading:
    """A linear model. With two classes it is of the last, whichever the config makes the positive one."""

    # From a frame of inputs to the design matrix without its constant: an array, a frame or a sparse matrix.
    design: Callable[[pd.DataFrame], Any]
    # The library's name for each column.
    names: list[str]
    # (columns, outputs), and (outputs,). The intercept is None where none was fitted.
    coefficients: np.ndarray
    intercept: np.ndarray | None
    # Adds to the card what probing cannot find, such as the model's own points. Effects are already those of
    # the positive class.
    amend: Callable[[Card], Card] = lambda card: card
