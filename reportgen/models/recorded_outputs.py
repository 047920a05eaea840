"""Settling what a column of recorded predictions means, alone or beside the model that made them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.dataset import Dataset
from reportgen.errors import DataError, ModelError
from reportgen.models.loading import Loaded
from reportgen.models.model import Model
from reportgen.models.outputs import settle_outputs, unlike_probabilities
from reportgen.models.recorded import Recording
from reportgen.wording import plural

# With fewer values than this share outside 0 to 1, those are faults among probabilities, and no scale.
_STRAY_SHARE = 0.05


def recorded_model(loaded: Loaded, values: np.ndarray, target: pd.Series | None) -> Model:
    """What stands in for a model where there are only its predictions."""
    source = loaded.source
    _check_one_output(loaded, source.task)
    answers = values[:, None]
    stated: dict[str, Any] = {}
    two_outcomes = target is not None and 0 < target.nunique() <= 2
    signs = source.classes, source.positive_class, source.threshold, source.positive_when, source.returns
    looks_binary = two_outcomes or any(sign is not None for sign in signs)
    if source.task == "binary" or (source.task is None and looks_binary):
        scores = source.returns == "scores" or (source.returns is None and unlike_probabilities(answers))
        stated = {"task": "binary", "returns": "scores" if scores else source.returns}
        # The cut is settled below, once it is known which way the scores point.
        stated |= {"threshold": 0.0} if scores else {}
    model = settle_outputs(replace(loaded, source=source.model_copy(update=stated)), answers, None, target)
    # As for any model, a single column belongs to the last of the classes that the config lists.
    of_other_class = bool(source.classes) and not source.positive_when and model.positive == 0
    recording = _recording(loaded, model, low=source.positive_when == "low" or of_other_class)
    model = replace(model, recorded=True, recording=recording)
    if model.task != "binary" or model.gives_labels:
        return model
    if source.threshold is not None:
        cut = np.array(source.threshold)
        return replace(model, threshold=float(cut if of_other_class else recording.oriented(cut)))
    if model.gives_probabilities or values.min() < 0 < values.max():
        return replace(model, threshold=None)
    # A scale of points has no cut of its own, and one at 0 would put every row in the same class.
    median = float(np.median(values))
    described = model.description | {"median_cut": median}
    return replace(model, threshold=float(recording.oriented(np.array(median))), description=described)


def beside(model: Model, loaded: Loaded) -> Model:
    """The model, with the way to read the column that it is to be reconciled with."""
    _check_one_output(loaded, model.task)
    return replace(model, recording=_recording(loaded, model, low=loaded.source.positive_when == "low"))


def check_no_stray_score(loaded: Loaded, model: Model, data: Dataset) -> None:
    """Refuse a few values that alone make scores of what look like probabilities."""
    if not model.recorded or model.task != "binary" or model.gives_probabilities or loaded.source.returns:
        return
    outside = (data.recorded[loaded.key] < 0) | (data.recorded[loaded.key] > 1)
    if 0 < outside.mean() < _STRAY_SHARE:
        message = (
            f"{data.cell(str(loaded.source.column), int(outside.argmax()))}: the value is not from 0 to 1, "
            f"as all but {plural(int(outside.sum()), 'row')} are. Correct it if they are probabilities; if "
            f"they are scores, set {loaded.key}.returns to scores."
        )
        raise DataError(message, without_values=message)


def _check_one_output(loaded: Loaded, task: str | None) -> None:
    if task == "multiclass":
        raise ModelError(f"{loaded.key}.column holds one number per row, so it supports at most two classes.")


def _recording(loaded: Loaded, model: Model, *, low: bool) -> Recording:
    if loaded.source.positive_when and model.task != "binary":
        raise ModelError(f"{loaded.key}.positive_when does not apply to a {model.task} model. Remove it.")
    bounded = model.gives_probabilities or model.gives_labels
    totals = model.description.get("exposure", {}).get("returns") == "totals"
    return Recording(loaded.key, ("complement" if bounded else "negative") if low else None, totals)
