"""The link functions that a table of coefficients can be read with."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, ndtr, softmax

# From the linear predictor (rows, outputs) to the predictions.
INVERSES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda linear: linear,
    "log": np.exp,
    "logit": expit,
    "probit": ndtr,
    "cauchy": lambda linear: 0.5 + np.arctan(linear) / np.pi,
    "cloglog": lambda linear: -np.expm1(-np.exp(linear)),
    "loglog": lambda linear: np.exp(-np.exp(-linear)),
    "log-complement": lambda linear: -np.expm1(-linear),
    "log1p": np.expm1,
    "sqrt": np.square,
    "inverse": lambda linear: 1 / linear,
    "inverse-square": lambda linear: linear**-0.5,
    "softmax": lambda linear: softmax(linear, axis=1),
    "multinomial logit": lambda linear: softmax(np.c_[np.zeros(len(linear)), linear], axis=1),
    "one-vs-rest logit": lambda linear: expit(linear) / expit(linear).sum(axis=1, keepdims=True),
}
# The link of the other of two classes, once the signs are reversed. The rest are symmetric.
MIRRORS = {"cloglog": "loglog", "loglog": "cloglog", "log": "log-complement"}


def predicted(link: str, linear: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.asarray(INVERSES[link](linear))
