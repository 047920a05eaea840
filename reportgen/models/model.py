"""The one gate to a model: named outputs and checked predictions."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from reportgen.assumptions import Assumption
from reportgen.config.model import Task
from reportgen.config.schema import Config
from reportgen.data.dataset import Dataset
from reportgen.data.expectations import Expectations
from reportgen.errors import ModelError
from reportgen.models.favourable import favourable_outcome
from reportgen.models.links import Link, ScoreLink, inverse_link
from reportgen.models.predictor import Fitted
from reportgen.models.recorded import Recording


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted model. It can be pickled, and called from several threads at once."""

    # A frame of inputs to (rows,) predictions, or to (rows, classes) probabilities or scores.
    # A binary model may give the last class's column alone.
    function: Callable[[pd.DataFrame], np.ndarray]
    # The library's own object, which the engine may look into for a shortcut. None is opaque.
    estimator: Any
    task: Task
    # The classes as text, in the model's order; empty in a regression.
    classes: tuple[str, ...]
    # What the columns of `predict` are called: the target, the positive class, or every class.
    outputs: tuple[str, ...]
    # False for a regression, and for a classifier with only a decision function or only labels.
    gives_probabilities: bool
    # The positive class is chosen at or above this. None: the higher of the two outputs wins.
    threshold: float | None = None
    expectations: Expectations = field(default_factory=Expectations)
    # What the report says of it: source, format, kind, sha256, library versions.
    description: dict[str, Any] = field(default_factory=dict)
    # Whether a classifier gives only its choice: 1 for the chosen class, and 0 for any other.
    gives_labels: bool = False
    # The scale on which it adds up its terms. None where that is not known.
    link: Link | None = None
    # Whether there is no model to ask, but only `recording`. Then `function` raises `NotApplicable`.
    recorded: bool = False
    # How to read the data's column of recorded predictions, if the config names one.
    recording: Recording | None = None
    # The quantile that a regression predicts. None: the mean.
    quantile: float | None = None
    # The input that holds its offset. Like the exposure, it is not explained and keeps each row's own value.
    offset: str | None = None
    # What its predictions were taken to mean. Every method that uses them depends on these.
    assumptions: tuple[Assumption, ...] = ()
    # Unlike `estimator`, this is kept where `function` adds an offset or an encoding to the object.
    fitted: Fitted | None = None

    @property
    def positive(self) -> int:
        """A binary model's positive class, as a position in `classes`."""
        return self.classes.index(self.outputs[0])

    def favourable(self, config: Config) -> Assumption:
        """Which of its outcomes people want, as far as the config says."""
        return favourable_outcome(config, self)

    def assuming(self, *settled: Assumption) -> Self:
        """The model with these assumptions, in place of any others of the same keys."""
        by_key = {assumption.key: assumption for assumption in (*self.assumptions, *settled)}
        return replace(self, assumptions=tuple(by_key.values()))

    def predict(self, frame: pd.DataFrame) -> np.ndarray:
        """Predictions of shape (rows, outputs). The model gets a copy that it may do as it likes with."""
        predictions = self.to_outputs(self.function(frame.copy()))
        if len(predictions) != len(frame) or not np.isfinite(predictions).all():
            raise ModelError(
                "The model did not give one finite prediction for each row that it was asked about."
            )
        return predictions

    def recorded_predictions(self, data: Dataset) -> np.ndarray | None:
        """The recorded values as `predict` would give them, with NaN for a blank; None if there are none."""
        return None if self.recording is None else self.recording.predictions(data)

    def to_outputs(self, raw: np.ndarray) -> np.ndarray:
        """What `function` or a shortcut returned, as floats of shape (rows, outputs)."""
        values = np.asarray(raw, dtype=float)
        values = values.reshape(len(values), -1)
        if self.task != "binary":
            return values
        if values.shape[1] == 2:
            return values[:, [self.positive]]
        return values if self.positive == 1 else self.other_class(values)

    def other_class(self, values: np.ndarray) -> np.ndarray:
        """A binary model's output for one class, from its output for the other."""
        return 1 - values if self.gives_probabilities or self.gives_labels else -values

    def decide(self, predictions: np.ndarray) -> np.ndarray:
        """The class that a classifier chooses for predictions (..., outputs), as positions in `classes`."""
        if self.task == "multiclass":
            return np.asarray(predictions.argmax(axis=-1))
        score = predictions[..., 0]
        if self.threshold is not None:
            chosen = score >= self.threshold
        else:
            # A tie goes to the first class, as it does in scikit-learn.
            even = 0.5 if self.gives_probabilities else 0.0
            chosen = score > even if self.positive == 1 else score >= even
        return np.where(chosen, self.positive, 1 - self.positive)


def outputs_of(model: Model, link: ScoreLink, raw: np.ndarray) -> np.ndarray:
    """The model's outputs (..., outputs) for raw scores (..., scores)."""
    return model.to_outputs(inverse_link(link, raw.reshape(-1, raw.shape[-1]))).reshape(*raw.shape[:-1], -1)
