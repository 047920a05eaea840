"""Linear models and perceptrons, whose first layer is a sum over the columns.

With encoded row x, first layer (W, b) and a candidate c for the columns S, the layer's input is
(xW + b − x[S]·W[S]) + c·W[S]: one term for each row and one for each candidate, and no stacked copies.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import expit

from reportgen.engine.backend import even_slices, library_class
from reportgen.engine.encoder import Encoder
from reportgen.engine.stacking import EncodedBackend
from reportgen.engine.tables import Swap, to_floats
from reportgen.models.formats.objectives import sklearn_link
from reportgen.models.links import ScoreLink
from reportgen.models.model import Model, outputs_of

TASK_PREDICTIONS = 250_000
# The hidden values of one pass stay within a core's own cache.
PASS_CELLS = 50_000

ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "identity": lambda hidden: hidden,
    "logistic": lambda hidden: expit(hidden, out=hidden),
    "relu": lambda hidden: np.maximum(hidden, 0, out=hidden),
    "tanh": lambda hidden: np.tanh(hidden, out=hidden),
}
LINEAR = {
    *("ElasticNet", "ElasticNetCV", "Lasso", "LassoCV", "LinearRegression", "Ridge", "RidgeCV"),
    *("LinearSVC", "LinearSVR", "SGDRegressor"),
    *("GammaRegressor", "PoissonRegressor", "LogisticRegression", "LogisticRegressionCV"),
}


@dataclass(frozen=True, eq=False)
class Layers:
    model: Model
    # (inputs, outputs) and (outputs,) for each layer.
    weights: Sequence[np.ndarray]
    biases: Sequence[np.ndarray]
    activation: str
    link: ScoreLink

    def __call__(self, rows: np.ndarray, swaps: Sequence[Swap]) -> list[np.ndarray]:
        first = rows @ self.weights[0] + self.biases[0]
        return [outputs_of(self.model, self.link, self._raw(rows, first, swap)) for swap in swaps]

    def _raw(self, rows: np.ndarray, first: np.ndarray, swap: Swap) -> np.ndarray:
        weights = self.weights[0][swap.columns]
        by_row, by_candidate = first - rows[:, swap.columns] @ weights, swap.values @ weights
        raw = np.empty((len(rows), swap.width, len(self.biases[-1])))
        if self.activation == "relu" and len(self.weights) == 2:
            from reportgen.engine.compiled.perceptron import rectify_and_sum

            arrays = by_row, by_candidate, swap.picks.astype(np.int32), self.weights[1].T.astype(float)
            rectify_and_sum(*map(np.ascontiguousarray, arrays), raw)
            return np.asarray(raw + self.biases[1])
        for some in even_slices(slice(0, len(rows)), PASS_CELLS // (swap.width * max(map(len, self.biases)))):
            hidden = by_row[some].repeat(swap.width, axis=0).reshape(-1, swap.width, first.shape[1])
            hidden += by_candidate.take(swap.picks if len(swap.picks) == 1 else swap.picks[some], axis=0)
            hidden = hidden.reshape(-1, first.shape[1])
            for layer, bias in zip(self.weights[1:], self.biases[1:], strict=True):
                hidden = ACTIVATIONS[self.activation](hidden) @ layer + bias
            raw[some] = hidden.reshape(-1, *raw.shape[1:])
        return raw


def read_layers(model: Model, estimator: Any) -> Layers | None:
    """None for any other kind of estimator."""
    library, _, name = library_class(estimator).partition(".")
    is_perceptron = name in ("MLPClassifier", "MLPRegressor")
    if library != "sklearn" or not (is_perceptron or name in LINEAR):
        return None
    link: ScoreLink = sklearn_link(estimator) or "softmax"
    if is_perceptron:
        return Layers(model, estimator.coefs_, estimator.intercepts_, estimator.activation, link)
    weights = np.atleast_2d(estimator.coef_).T
    return Layers(model, [weights], [np.zeros(weights.shape[1]) + estimator.intercept_], "identity", link)


def first_layer_once(encoder: Encoder, layers: Layers) -> EncodedBackend:
    as_floats = Encoder([*encoder.transforms, to_floats], encoder.owners)
    return EncodedBackend(as_floats, layers, TASK_PREDICTIONS // len(layers.biases[-1]))
