"""Adding an offset to predictions on a link's scale."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit

# From predictions and their offsets, both of shape (rows,), to the predictions with the offsets.
AddOffset = Callable[[np.ndarray, np.ndarray], np.ndarray]


def add_to_logarithm(predictions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return np.asarray(predictions * np.exp(offsets))


def add_to_log_odds(predictions: np.ndarray, offsets: np.ndarray, slope: float = 1.0) -> np.ndarray:
    return np.asarray(expit(logit(predictions) + slope * offsets))


BY_LINK: dict[str, AddOffset] = {"identity": np.add, "log": add_to_logarithm, "logit": add_to_log_odds}
