"""Opening the model and the data, each in the light of the other."""

from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.config.schema import Config
from reportgen.data.dataset import Dataset
from reportgen.data.loading import read_data
from reportgen.errors import ModelError
from reportgen.models.loading import Loaded, load_model
from reportgen.models.model import Model
from reportgen.models.trial import run_trial, try_out
from reportgen.wording import listing

_CHALLENGER_BATCH_ROWS = 50_000


@dataclass(frozen=True)
class Inputs:
    model: Model
    data: Dataset
    reference: Dataset | None = None
    # The challenger's predictions for `data`, of the same shape as the model's, and the model itself.
    challenger: tuple[Model, np.ndarray] | None = None


def open_inputs(
    config: Config, *, model: Any = None, data: pd.DataFrame | None = None, as_of: date | None = None
) -> Inputs:
    """Load, type and try out everything that the config names. `model` and `data` replace its files."""
    loaded = load_model(config.model, "model", model)
    rival = None if config.challenger is None else load_model(config.challenger, "challenger")
    reading = read_data(
        config,
        loaded.predictor.expectations,
        challenger=None if rival is None else rival.predictor.expectations,
        frame=data,
        as_of=as_of,
    )
    loaded = replace(loaded, predictor=replace(loaded.predictor, expectations=reading.expectations))
    target = None if reading.target is None else reading.target.rename(config.data.target)
    gate = try_out(loaded, reading.frame, target)
    if reading.reference_frame is not None:
        run_trial(loaded, reading.reference_frame, "reference data")
    audited, reference = reading.datasets(gate.classes)
    if rival is None or reading.challenger_frame is None:
        return Inputs(gate, audited, reference)
    return Inputs(gate, audited, reference, _challenge(rival, gate, reading.challenger_frame, target))


def _challenge(
    rival: Loaded, champion: Model, frame: pd.DataFrame, target: pd.Series | None
) -> tuple[Model, np.ndarray]:
    """The challenger and its predictions, with its classes in the champion's order."""
    model = try_out(_with_defaults(rival, champion), frame, target)
    if model.task != champion.task or set(model.classes) != set(champion.classes):
        mine, theirs = (listing(of.classes, 6) or "an amount" for of in (champion, model))
        raise ModelError(f"The model predicts {mine}, but the challenger {theirs}. They cannot be compared.")
    if model.outputs != champion.outputs and model.task == "binary":
        raise ModelError("challenger.positive_class differs from the model's positive class. Remove it.")
    if model.classes != champion.classes:
        order = [model.classes.index(name) for name in champion.classes]
        function = partial(_reordered, model.function, order, model.gives_probabilities)
        model = replace(
            model, function=function, classes=champion.classes, outputs=champion.outputs, estimator=None
        )
    batches = range(0, len(frame), _CHALLENGER_BATCH_ROWS)
    return model, np.concatenate([model.predict(frame.iloc[i : i + _CHALLENGER_BATCH_ROWS]) for i in batches])


def _with_defaults(rival: Loaded, champion: Model) -> Loaded:
    """The challenger answers the champion's question, unless it or its section says otherwise."""
    source = rival.source
    shared: dict[str, Any] = {}
    if source.task is None and rival.predictor.task is None:
        shared["task"] = champion.task
    if (
        source.positive_class is None
        and champion.task == "binary"
        and rival.predictor.task in (None, "binary")
    ):
        shared["positive_class"] = champion.outputs[0]
    return replace(rival, source=source.model_copy(update=shared))


def _reordered(function: Any, order: list[int], probabilities: bool, frame: pd.DataFrame) -> np.ndarray:
    values = np.asarray(function(frame), dtype=float).reshape(len(frame), -1)
    if values.shape[1] > 1:
        return values[:, order]
    return 1 - values if probabilities else -values
