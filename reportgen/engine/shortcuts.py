"""The backends that use a model's structure to be faster than its own predict."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from reportgen.engine.backend import DOUBLE_TOLERANCE, SINGLE_TOLERANCE, Backend, Unsupported, library_class
from reportgen.engine.encoder import Encoder
from reportgen.engine.layers import first_layer_once, read_layers
from reportgen.engine.preprocessing import owners_after, steps_of
from reportgen.engine.stacking import StackingSolver, stacking
from reportgen.engine.tables import Table
from reportgen.engine.trees.readers import READERS
from reportgen.models.calls import Guarded
from reportgen.models.model import Model
from reportgen.models.pipeline_inputs import InputSurvey


@dataclass(frozen=True)
class Selection:
    """A backend, with what the engine and the report need to know of it."""

    name: str
    backend: Backend
    # Whether the solver may run in several threads, each of which then takes one core.
    in_threads: bool
    # For the report: what was done.
    reason: str
    tolerance: float = 0.0
    # The predictions compared, the largest difference, and the most that was allowed.
    check: dict[str, Any] | None = None

    @property
    def calls_model(self) -> bool:
        """Whether altered rows are predicted by the model's own code, which may be slow."""
        return isinstance(self.backend.solver, StackingSolver)


@dataclass(frozen=True)
class SplitPipeline:
    """A model cut in two, after the last of the leading steps that treat each column alone."""

    encoder: Encoder
    rest: list[Any]
    # Why `rest` is more than the final estimator, if it is.
    obstacle: str | None


def split_pipeline(model: Model, frame: pd.DataFrame) -> SplitPipeline:
    if model.estimator is None:
        raise Unsupported("the model is a black box")
    *steps, final = steps_of(model.estimator)
    transforms: list[Callable[[Table], Table]] = []
    owners = np.arange(frame.shape[1])
    # A native booster takes the frame as it is.
    if hasattr(model.estimator, "fit"):
        survey = InputSurvey(model.estimator)
        transforms.append(survey.as_fitted)
        # It puts back, as zeros, the columns that the pipeline drops. They belong to no feature.
        numbered = pd.DataFrame([owners + 1], columns=frame.columns)
        owners = np.asarray(survey.as_fitted(numbered), dtype=int)[0] - 1
    for position, step in enumerate(steps):
        try:
            owners = owners_after(step, owners)
        except Unsupported as obstacle:
            return SplitPipeline(Encoder(transforms, owners), [*steps[position:], final], str(obstacle))
        transforms.append(Guarded(step.transform))
    return SplitPipeline(Encoder(transforms, owners), [final], None)


def tree_walk(model: Model, frame: pd.DataFrame) -> Selection:
    pipeline = split_pipeline(model, frame)
    final = pipeline.rest[-1]
    if library_class(final) not in READERS:
        raise Unsupported(f"{type(final).__name__} is not a supported tree model")
    if pipeline.obstacle:
        raise Unsupported(pipeline.obstacle)
    from reportgen.engine.trees.walk import TreeSolver, TreeWalk

    parsed = READERS[library_class(final)](final)
    owners = pipeline.encoder.owners if parsed.order is None else pipeline.encoder.owners[parsed.order]
    encoder = Encoder([*pipeline.encoder.transforms, parsed.to_matrix], owners)
    walk = TreeWalk(encoder, TreeSolver(model, parsed.ensemble))
    return Selection("tree_walk", walk, True, "The model's trees were evaluated directly.", parsed.tolerance)


def encode_once(model: Model, frame: pd.DataFrame) -> Selection:
    pipeline = split_pipeline(model, frame)
    encoder, rest = pipeline.encoder, pipeline.rest
    if len(rest) == 1 and (layers := read_layers(model, rest[0])):
        reason = "The preprocessing and the model's first linear step were computed once, and reused."
        backend = first_layer_once(encoder, layers)
        return Selection("encode_once", backend, True, reason, _tolerance(layers.weights[0]))
    if len(rest) == len(list(steps_of(model.estimator))):
        raise Unsupported(pipeline.obstacle or "the model has no preprocessing")
    method = "predict_proba" if model.gives_probabilities else "decision_function"
    tail = PipelineTail(rest, "predict" if model.task == "regression" else method)
    reason = "The preprocessing was computed once, and reused for each call to the rest of the pipeline."
    tolerance = _tolerance(tail(encoder.encode(frame.iloc[:1])))
    backend = stacking(model, encoder, Guarded(tail))
    return Selection("encode_once", backend, runs_in_threads(rest), reason, tolerance)


@dataclass(frozen=True)
class PipelineTail:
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
