"""From raw scores (..., scores) to what a model's predict or predict_proba gives."""

from typing import Literal

import numpy as np

from reportgen.models.model import Model

Link = Literal["identity", "exp", "logistic", "softmax"]


def apply_link(link: Link, raw: np.ndarray) -> np.ndarray:
    if link == "identity":
        return raw
    if link == "exp":
        return np.asarray(np.exp(raw))
    if link == "logistic":
        # Past 709 the power overflows to infinity, which gives the right answer of 0.
        with np.errstate(over="ignore"):
            return np.asarray(1 / (1 + np.exp(-raw)))
    powers = np.exp(raw - raw.max(axis=-1, keepdims=True))
    return np.asarray(powers / powers.sum(axis=-1, keepdims=True))


def outputs_of(model: Model, link: Link, raw: np.ndarray) -> np.ndarray:
    """The model's outputs (..., outputs) for raw scores (..., scores)."""
    return model.to_outputs(apply_link(link, raw.reshape(-1, raw.shape[-1]))).reshape(*raw.shape[:-1], -1)
