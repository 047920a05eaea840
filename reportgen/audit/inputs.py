"""Opening the model and the data, each in the light of the other."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.assumptions import Assumption
from reportgen.config.schema import Config
from reportgen.data.attempts import FrameFunction
from reportgen.data.dataset import Dataset
from reportgen.data.expectations import Expectations
from reportgen.data.loading import TypedData, read_data
from reportgen.data.roles import MissingInputs
from reportgen.errors import ModelError, before_any_row
from reportgen.models.dummies import NotDummies, by_original_columns
from reportgen.models.formats import Format
from reportgen.models.loading import Loaded, load_model
from reportgen.models.model import Model
from reportgen.models.role_inputs import given_role_columns
from reportgen.models.settling import try_model, with_assumptions
from reportgen.models.unused import keeping
from reportgen.wording import listing

_CHALLENGER_BATCH_ROWS = 50_000
# The placeholders in metrics' names that stand for columns which need not be features.
_ANY_COLUMN = (".COLUMN", ".ATTRIBUTE")

# The model and any challenger, by the name of the config's section.
Models = dict[str, Loaded]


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
    # The open assumptions for which the outcomes chose another reading than the one tried first.
    chosen: list[Assumption] = []
    while isinstance(opened := _open(config, model, data, as_of, chosen), Assumption):
        config = config.stating([(opened.key, opened.value)])
        chosen.append(opened)
    return opened


def _open(
    config: Config, model: Any, data: pd.DataFrame | None, as_of: date | None, chosen: list[Assumption]
) -> Inputs | Assumption:
    """The inputs; or an assumption under whose value they must be opened again."""
    load = partial(load_model, exposure=config.data.exposure, formats=config.registry.declared(Format))
    with before_any_row():
        models = {"model": load(config.model, "model", model)}
        if config.challenger is not None:
            models["challenger"] = load(config.challenger, "challenger")
    asked_about = partial(_asked_about, config)
    models = {key: keeping(loaded, asked_about, config.data.features) for key, loaded in models.items()}
    models, reading = _read(config, models, data, as_of)

    own = _as_read(models["model"], reading.expectations["model"])
    if reading.target is None and not (own.source.task or own.predictor.task):
        # No target shows the task, but a method's options may settle it.
        for task in filter(None, (options.implied_task() for options in config.chosen_methods.values())):
            own = replace(own, source=own.source.model_copy(update={"task": task}))
    with reading.naming_identifiers():
        tried, reading = try_model(config, own, reading)
    audited, reference = reading.datasets(tried.model.classes)
    champion = with_assumptions(config, tried, audited, reference, chosen)
    if isinstance(champion, Assumption):
        return champion
    champion = _described(champion)
    if "challenger" not in models:
        return Inputs(champion, audited, reference)

    rival = _with_defaults(models["challenger"], champion)
    rival = _as_read(rival, reading.expectations.get("challenger"))
    with reading.naming_identifiers("challenger"):
        tried, _ = try_model(config, rival, reading, champion)
    tried = replace(tried, model=_aligned(tried.model, champion))
    challenger = with_assumptions(config, tried, audited, reference if rival.recorded else None, chosen)
    if isinstance(challenger, Assumption):
        return challenger
    challenger = _described(challenger)
    champion = replace(champion, description=champion.description | {"challenger": challenger.description})
    return Inputs(champion, audited, reference, (challenger, _predictions(challenger, audited, tried.frame)))


def _described(model: Model) -> Model:
    """The model, with what the trial settled in the description that the run stores."""
    returns = "labels" if model.gives_labels else "probabilities" if model.gives_probabilities else "scores"
    settled = {
        "link": model.link,
        "quantile": model.quantile,
        "returns": returns if model.classes else None,
        "recorded": model.recorded,
        "reversed": model.recorded
        and model.recording is not None
        and model.recording.reversed_as is not None,
    }
    return replace(model, description=model.description | settled)


def _asked_about(config: Config, column: str) -> bool:
    """Whether a method's option or a rule takes the column for a feature."""
    named = {name for options in config.chosen_methods.values() for _, name in options.named_features()}
    metrics = [
        rule.metric
        for rule in config.policy
        if rule.metric and not all(name.endswith(_ANY_COLUMN) for name in rule.declared)
    ]
    return column in named.union(rule.monotonic for rule in config.policy) or any(
        metric.endswith(f".{column}") for metric in metrics
    )


def _read(
    config: Config, models: Models, frame: pd.DataFrame | None, as_of: date | None
) -> tuple[Models, TypedData]:
    """Read the data; and again, if it shows that a model must be given other columns than it names."""
    asked = {key: loaded.predictor for key, loaded in models.items() if not loaded.recorded}
    try:
        reading = read_data(
            config,
            models["model"].predictor.expectations,
            challenger=asked["challenger"].expectations if "challenger" in asked else None,
            frame=frame,
            as_of=as_of,
            predictors={key: predictor.function for key, predictor in asked.items()},
        )
    except MissingInputs as missing:
        if (encoding := by_original_columns(models[missing.whose], missing.lacking, missing.header)) is None:
            raise
        try:
            return _read(config, models | {missing.whose: encoding}, frame, as_of)
        except NotDummies:
            raise missing from None
    for key, loaded in models.items():
        if wider := given_role_columns(loaded, reading.frame(key), config.data.exposure):
            return _read(config, models | {key: wider}, frame, as_of)
    return models, reading


def _as_read(loaded: Loaded, learnt: Expectations | None) -> Loaded:
    """The model with what the reading learnt of it, and one expected column for each of the frame's."""
    if loaded.recorded or learnt is None:
        return loaded
    columns = learnt.columns and tuple(column for column in learnt.columns if not column.optional)
    return loaded.changed(expectations=replace(learnt, columns=columns))


def _with_defaults(rival: Loaded, champion: Model) -> Loaded:
    """The challenger answers the champion's question, unless it or its section says otherwise."""
    source = rival.source
    shared: dict[str, Any] = {}
    if source.task is None and rival.predictor.task is None:
        shared["task"] = champion.task
    if champion.task == "binary" and rival.predictor.task in (None, "binary"):
        shared["positive_class"] = source.positive_class or champion.outputs[0]
        if rival.recorded and source.classes is None:
            shared["classes"] = sorted(champion.classes, key=champion.outputs.__contains__)
    return replace(rival, source=source.model_copy(update=shared))


def _aligned(model: Model, champion: Model) -> Model:
    """The challenger, with its classes in the champion's order."""
    if model.task != champion.task or set(model.classes) != set(champion.classes):
        mine, theirs = (listing(side.classes, 6) or "an amount" for side in (champion, model))
        raise ModelError(
            f"The model predicts {mine}, but the challenger {theirs}. They cannot be compared.",
            without_values="The model and the challenger predict different things, and cannot be compared.",
        )
    if model.outputs != champion.outputs and model.task == "binary":
        raise ModelError("challenger.positive_class differs from the model's positive class. Remove it.")
    if model.classes == champion.classes:
        return model
    order = [model.classes.index(name) for name in champion.classes]
    function = partial(_reordered, model.function, order, model.other_class)
    return replace(
        model, function=function, classes=champion.classes, outputs=champion.outputs, estimator=None
    )


def _reordered(
    function: FrameFunction,
    order: list[int],
    other_class: Callable[[np.ndarray], np.ndarray],
    frame: pd.DataFrame,
) -> np.ndarray:
    values = np.asarray(function(frame), dtype=float).reshape(len(frame), -1)
    return values[:, order] if values.shape[1] > 1 else other_class(values)


def _predictions(model: Model, data: Dataset, frame: pd.DataFrame) -> np.ndarray:
    if model.recorded and (recorded := model.recorded_predictions(data)) is not None:
        return recorded
    starts = range(0, len(frame), _CHALLENGER_BATCH_ROWS)
    batches = (frame.iloc[start : start + _CHALLENGER_BATCH_ROWS].reset_index(drop=True) for start in starts)
    return np.concatenate([model.predict(batch) for batch in batches])
