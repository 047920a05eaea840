"""Link functions: from raw scores to predictions, and adding an offset on a link's scale."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy.special import expit, logit, softmax

# The scale on which a model adds up its terms.
Link = Literal["identity", "log", "logit"]
# The same for raw scores, of which a model of several classes has one for each class.
ScoreLink = Link | Literal["softmax"]
# From predictions and their offsets, both of shape (rows,), to the predictions with the offsets.
AddOffset = Callable[[np.ndarray, np.ndarray], np.ndarray]


def inverse_link(link: ScoreLink, raw: np.ndarray) -> np.ndarray:
    """What a model's predict or predict_proba gives for raw scores (..., scores)."""
    if link == "logit":
        # Past 709 the power overflows to infinity, which gives the right answer of 0.
        with np.errstate(over="ignore"):
            return np.asarray(1 / (1 + np.exp(-raw)))
    if link == "softmax":
        return np.asarray(softmax(raw, axis=-1))
    return np.asarray(np.exp(raw)) if link == "log" else raw


def add_to_logarithm(predictions: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    return np.asarray(predictions * np.exp(offsets))


def add_to_log_odds(predictions: np.ndarray, offsets: np.ndarray, slope: float = 1.0) -> np.ndarray:
    return np.asarray(expit(logit(predictions) + slope * offsets))


BY_LINK: dict[str, AddOffset] = {"identity": np.add, "log": add_to_logarithm, "logit": add_to_log_odds}
