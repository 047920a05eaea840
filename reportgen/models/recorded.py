"""Predictions that were recorded in a column of the data, with or without the model that made them."""

from dataclasses import dataclass
from typing import Literal, NoReturn

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.errors import NotApplicable
from reportgen.models.predictor import Predictor


def _no_model(frame: pd.DataFrame) -> NoReturn:
    raise NotApplicable("The audit uses recorded predictions, so there is no model to run on other data.")


NO_MODEL = Predictor(_no_model, "Recorded predictions")


@dataclass(frozen=True)
class Recording:
    """How a column's values become the positive class's output, or a regression's prediction."""

    # The section that names the column: "model" or "challenger".
    key: str
    # Where low values mean the positive class: how they are turned round.
    reversed_as: Literal["complement", "negative"] | None = None
    # Whether they are totals, which the exposure turns into rates.
    totals: bool = False

    def oriented(self, values: np.ndarray) -> np.ndarray:
        return {None: values, "complement": 1 - values, "negative": -values}[self.reversed_as]

    def predictions(self, data: Dataset) -> np.ndarray | None:
        """Of shape (rows, 1), with NaN for a blank. None where the rows lack what it takes."""
        values = data.recorded.get(self.key)
        if values is None or (self.totals and data.exposure is None):
            return None
        if self.totals and data.exposure is not None:
            values = values / np.where(data.exposure > 0, data.exposure, 1)
        return self.oriented(values)[:, None]
