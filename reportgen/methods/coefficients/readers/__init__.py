"""One reader for each library. A reader gives None for an object that is not its own, or is not linear."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from reportgen.methods.coefficients.readers import optbinning, sklearn, statsmodels
from reportgen.methods.coefficients.reading import Reading
from reportgen.plugin import Model

# Given the library's object, and the function from a frame of inputs to what that object is handed.
Reader = Callable[[Any, Callable[[pd.DataFrame], Any]], Reading | None]

READERS: tuple[Reader, ...] = (optbinning.read, statsmodels.read, sklearn.read)


def read(model: Model) -> Reading | None:
    if model.fitted is None:
        return None
    readings = (reader(model.fitted.model, model.fitted.given) for reader in READERS)
    return next((reading for reading in readings if reading), None)
