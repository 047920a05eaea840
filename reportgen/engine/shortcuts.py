"""The faster ways that a model's parts allow, best first."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.encoder import Encoder
from reportgen.engine.layers import first_layer_once, read_layers
from reportgen.engine.ownership import owners_after, steps_of
from reportgen.engine.stacking import stacking
from reportgen.engine.tables import Table
from reportgen.engine.trees.readers import READERS
from reportgen.engine.way import DOUBLE_TOLERANCE, SINGLE_TOLERANCE, Unsuited, Way, library_class
from reportgen.models.model import Model
from reportgen.models.pipeline_inputs import InputSurvey


@dataclass(frozen=True)
class Shortcut:
    way: Way
    tolerance: float
    # For the report: what was done.
    reason: str
    # Whether the solver may run in several threads, each of which then takes one core.
    in_threads: bool


@dataclass(frozen=True)
class Anatomy:
    """A model cut in two, after the last of the leading steps that treat each column alone."""

    encoder: Encoder
    rest: list[Any]
    # Why `rest` is more than the final estimator, if it is.
    obstacle: str | None


def dissect(model: Model, columns: int) -> Anatomy:
    if model.estimator is None:
        raise Unsuited("the model is opaque")
    *steps, final = steps_of(model.estimator)
    # A native booster takes the frame as it is.
    transforms = [InputSurvey(model.estimator).as_fitted] if hasattr(model.estimator, "fit") else []
    owners = np.arange(columns)
    for position, step in enumerate(steps):
        try:
            owners = owners_after(step, owners)
        except Unsuited as obstacle:
            return Anatomy(Encoder(transforms, owners), [*steps[position:], final], str(obstacle))
        transforms.append(step.transform)
    return Anatomy(Encoder(transforms, owners), [final], None)


def tree_walk(model: Model, frame: pd.DataFrame) -> Shortcut:
    anatomy = dissect(model, frame.shape[1])
    final = anatomy.rest[-1]
    if library_class(final) not in READERS:
        raise Unsuited(f"{type(final).__name__} is not a known tree model")
    if anatomy.obstacle:
        raise Unsuited(anatomy.obstacle)
    from reportgen.engine.trees.walk import TreeWalk, Walker

    reading = READERS[library_class(final)](final)
    owners = anatomy.encoder.owners if reading.order is None else anatomy.encoder.owners[reading.order]
    encoder = Encoder([*anatomy.encoder.transforms, reading.to_matrix], owners)
    reason = "The model's trees were walked directly."
    return Shortcut(TreeWalk(encoder, Walker(model, reading.ensemble)), reading.tolerance, reason, True)


def encode_once(model: Model, frame: pd.DataFrame) -> Shortcut:
    anatomy = dissect(model, frame.shape[1])
    encoder, rest = anatomy.encoder, anatomy.rest
    if len(rest) == 1 and (layers := read_layers(model, rest[0])):
        reason = "The rows were encoded, and passed through the model's first layer of weights, only once."
        return Shortcut(first_layer_once(encoder, layers), _tolerance(layers.weights[0]), reason, True)
    if len(rest) == len(list(steps_of(model.estimator))):
        raise Unsuited(anatomy.obstacle or "the model has no preprocessing")
    method = "predict_proba" if model.gives_probabilities else "decision_function"
    remainder = Remainder(rest, "predict" if model.task == "regression" else method)
    reason = "The rows were encoded only once, and the rest of the pipeline was called on them."
    tolerance = _tolerance(remainder(encoder.encode(frame.iloc[:1])))
    return Shortcut(stacking(model, encoder, remainder), tolerance, reason, runs_in_threads(rest))


@dataclass(frozen=True)
class Remainder:
    """The end of a pipeline, as a function."""

    steps: list[Any]
    method: str

    def __call__(self, table: Table) -> np.ndarray:
        for step in self.steps[:-1]:
            table = step.transform(table)
        return np.asarray(getattr(self.steps[-1], self.method)(table))


def _tolerance(numbers: np.ndarray) -> float:
    return SINGLE_TOLERANCE if numbers.dtype == np.float32 else DOUBLE_TOLERANCE


def runs_in_threads(estimators: list[Any]) -> bool:
    """Only scikit-learn's own code is known to be safe in threads, and to obey a limit on its own."""
    try:
        return all(
            library_class(part).startswith(("sklearn.", "numpy.")) for part in _working_parts(estimators)
        )
    except AttributeError:
        # An estimator saved by an older release lacks the newer parameters.
        return False


def _working_parts(estimators: list[Any]) -> Iterator[Any]:
    for estimator in estimators:
        yield estimator
        if library_class(estimator).startswith("sklearn."):
            for part in estimator.get_params(deep=True).values():
                is_function = callable(part) and not isinstance(part, type)
                if is_function or hasattr(part, "fit"):
                    yield part
