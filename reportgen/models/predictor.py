"""What a loader finds out about a model before any data is read."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd

from reportgen.config.model import Task
from reportgen.data.attempts import FrameFunction
from reportgen.data.dataset import level_name
from reportgen.data.expectations import Expectations
from reportgen.models.links import AddOffset, Link

Quantile = float | Literal["mean"]


@dataclass(frozen=True)
class Objective:
    """What the loss that an estimator was fitted with says of it. The fields are those of `Predictor`."""

    link: Link | None = None
    quantile: Quantile | None = None
    omits_offset: bool | None = None
    add_offset: AddOffset | None = None
    # What a classifier gives, where that is not probabilities although its method is `predict_proba`.
    returns: Literal["scores", "labels"] | None = None


@dataclass(frozen=True, eq=False)
class FittedOffset:
    """What a model kept of the offset with which it was fitted."""

    # Which of "offset" and "exposure" it was given.
    parts: frozenset[str]
    # Their sum on the link scale, for each training row.
    values: np.ndarray | None = None
    # The columns of the training rows whose logarithm is that sum.
    exposure_columns: frozenset[str] = frozenset()


@dataclass(frozen=True, eq=False)
class Fitted:
    """The library's own object, to read its parameters from. Its predictions may since have been adjusted."""

    model: Any
    # From a frame of inputs to the frame or array that the object is handed.
    given: FrameFunction


@dataclass(frozen=True, eq=False)
class Predictor:
    """A model as it describes itself. What it does not say is None, for the trial prediction to settle."""

    # From a frame of inputs to one number for each row, or one column for each class.
    function: FrameFunction
    # What the report calls this kind of model.
    kind: str
    estimator: Any = None
    expectations: Expectations = field(default_factory=Expectations)
    task: Task | None = None
    classes: tuple[str, ...] | None = None
    gives_probabilities: bool | None = None
    # Whether its outputs are probabilities or scores as the trial finds them, and a score's side is unsaid.
    judged_by_outputs: bool = False
    # Whether it gives only the class that it chooses. None: it may.
    gives_labels: bool | None = False
    # The scale on which it adds up its terms.
    link: Link | None = None
    # A binary model's own rule: the class at this position is chosen at or above this value.
    threshold: tuple[int, float] | None = None
    # A classifier's own choice of class for each row, where it makes one.
    choose: FrameFunction | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)
    # Each library that predicts, with the version that saved the model where the file tells.
    libraries: Mapping[str, str | None] = field(default_factory=dict)
    # Whether it was fitted with an offset or an exposure, which its predictions here go without.
    # None: it keeps no record of that.
    omits_offset: bool | None = None
    # The columns of its training rows, where it kept them, whose logarithm is not that offset.
    unlike_offset: frozenset[str] = frozenset()
    # Where it predicts a function of columns, such as np.log(price): that expression, and those columns.
    derived_outcome: tuple[str, frozenset[str]] | None = None
    # Whatever else the run should store about it, as JSON values.
    facts: Mapping[str, Any] = field(default_factory=dict)
    # The quantile that a regression's objective estimates, or "mean".
    quantile: Quantile | None = None
    fitted_offset: FittedOffset | None = None
    # How an offset enters its predictions, where `link` does not say.
    add_offset: AddOffset | None = None
    # Its linear predictor, where `add_offset` takes that and not its predictions.
    linear: FrameFunction | None = None
    fitted: Fitted | None = None

    def fitted_behind(self, step: Callable[..., Any], *settings: Any) -> Fitted | None:
        """`fitted`, where `step(function, *settings, frame)` now prepares the frame for each function."""
        return self.fitted and Fitted(self.fitted.model, partial(step, self.fitted.given, *settings))


def classifier_task(classes: int) -> Task:
    return "multiclass" if classes > 2 else "binary"


def class_names(labels: Iterable[Any]) -> tuple[str, ...]:
    return tuple(str(level_name(label)) for label in labels)


def target_labels(target: pd.Series | None) -> tuple[str, ...]:
    """The target's values in the order in which a label encoder numbers them."""
    if target is None:
        return ()
    return class_names(sorted(target.dropna().unique(), key=lambda value: (isinstance(value, str), value)))
