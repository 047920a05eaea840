"""Adding `model.offset` to a model's predictions, and noticing an offset that nothing supplies."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.assumptions import Assumption
from reportgen.data.attempts import FrameFunction
from reportgen.errors import ModelError
from reportgen.models.exposure import input_named
from reportgen.models.links import BY_LINK
from reportgen.models.loading import Loaded
from reportgen.models.model import Model
from reportgen.models.readings import Evidence
from reportgen.models.trial import run_trial, try_out
from reportgen.wording import number, percent, quoted

# Training offsets differ from a column if this share of them is beyond its range, by more than the slack.
_STRAY_SHARE, _SLACK, _FEWEST_ROWS, _FEWEST_VALUES = 0.05, 0.02, 200, 5
# A model that is known to have an offset, and whose level is off by this factor, may have had another one.
_FAR = 1.5


def with_offset(loaded: Loaded, frame: pd.DataFrame, target: pd.Series | None, *, exposure: bool) -> Loaded:
    """The model with its offset added. `frame` has its own inputs, and the offset is to follow them."""
    key, name, predictor = loaded.key, loaded.offset, loaded.predictor
    add = predictor.add_offset or BY_LINK.get(predictor.link or "")
    if name is None:
        if predictor.omits_offset and predictor.task == "regression" and not (add or loaded.source.offset):
            raise ModelError(
                f"The {key} was fitted with an offset or an exposure, which cannot be applied to a "
                f"{predictor.kind} from outside. Set {key}.callable to a function that passes it to predict."
            )
        return loaded
    if loaded.recorded:
        raise ModelError(
            f"{key}.offset is for a model, and recorded predictions already hold theirs. Remove it."
        )
    column, scale = input_named(frame, name), str(predictor.link or "link")
    if add is None:
        if column is not None and _reads(loaded, frame, column):
            return loaded.described(offset={"column": column, "scale": None})
        bare = try_out(loaded, frame, target)
        _check_one_number(loaded, bare.task, bare.gives_labels)
        scale = _usual_scale(loaded, bare, exposure=exposure)
        add = BY_LINK[scale]
        # What its outputs showed must outlast the new function, which returns one unnamed column.
        loaded = loaded.changed(task=bare.task, classes=predictor.classes or bare.classes or None)
    _check_one_number(loaded, predictor.task, bool(predictor.gives_labels))
    # Not the whole predictor, whose other parts would then be sent to every worker.
    without_offset, inputs, offset = predictor.function, list(frame), column or name
    most_outputs = 1 if loaded.predictor.task == "regression" else 2

    def function(rows: pd.DataFrame) -> np.ndarray:
        offsets = rows[offset].to_numpy(dtype=float, na_value=np.nan, copy=True)
        values = np.asarray(without_offset(rows[inputs]), dtype=float).reshape(len(rows), -1)
        if values.shape[1] > most_outputs:
            raise ModelError("An offset cannot be added to a model that gives several amounts for each row.")
        # Of two classes, the offset is on the log-odds of the last.
        return add(values[:, -1], offsets)

    loaded = loaded.changed(
        function=function, choose=None, fitted=predictor.fitted_behind(_on_inputs, inputs)
    )
    return loaded.described(offset={"column": offset, "scale": scale})


def _on_inputs(function: FrameFunction, inputs: list[str], rows: pd.DataFrame) -> Any:
    return function(rows[inputs])


def _check_one_number(loaded: Loaded, task: str | None, gives_labels: bool) -> None:
    if task == "multiclass" or gives_labels:
        raise ModelError(
            f"{loaded.key}.offset needs a model of an amount, or of the probability of one of two classes."
        )


def _usual_scale(loaded: Loaded, bare: Model, *, exposure: bool) -> str:
    """For a function that states no link: the logarithm of a rate, or the log-odds of a probability."""
    key, predictor = loaded.key, loaded.predictor
    is_opaque = predictor.omits_offset is None and "scikit-learn" not in predictor.libraries
    if is_opaque and (bare.classes or exposure):
        return "log" if exposure else "logit" if bare.gives_probabilities else "identity"
    raise ModelError(
        f"The {key} does not say on which scale an offset is added. Set {key}.callable to a function that "
        f'reads "{loaded.offset}" and adds it, and keep {key}.offset so that the column is not explained.'
    )


def _reads(loaded: Loaded, frame: pd.DataFrame, column: str) -> bool:
    """Whether the model's predictions move with a column."""
    trial = run_trial(loaded, frame, "data")
    moved = run_trial(loaded, trial.rows.assign(**{column: trial.rows[column] + 1}), "data")
    return not np.isin(moved.answers, trial.answers).all()


def assuming_offset(model: Model, loaded: Loaded, exposure: str | None, evidence: Evidence) -> Model:
    """The model with the assumption about its offset, and the facts that `offset_left_out` reads."""
    lack = _why_left_out(loaded, exposure, evidence) if loaded.predictor.omits_offset else None
    settled = _assumption(loaded, exposure, evidence, lack)
    is_known = loaded.predictor.omits_offset is False if settled is None else settled.source != "open"
    facts = {"omits_offset": lack is not None, "offset_unknown": not is_known}
    column = loaded.description["offset"]["column"] if loaded.offset else None
    model = replace(model, offset=column, description=model.description | facts)
    return model if settled is None else model.assuming(settled)


def _assumption(
    loaded: Loaded, exposure: str | None, evidence: Evidence, lack: str | None
) -> Assumption | None:
    """None for a model that proves that it has no offset, and for one that is not built to take any."""
    whose, predictor = loaded.key, loaded.predictor
    key, subject = f"{whose}.offset", f"The {whose}’s offset"
    besides = f" besides the logarithm of {quoted(exposure)}" if exposure and predictor.link == "log" else ""
    if loaded.source.offset == "none":
        basis = f"{key} specifies no offset{besides}."
        return Assumption(key, subject, "none", "stated", f"{lack} {basis}" if lack else basis)
    if lack:
        return Assumption(key, subject, loaded.offset, "open", lack)
    if loaded.offset is not None:
        scale = loaded.description["offset"]["scale"]
        how = f"is added on the {scale} scale" if scale else f"the {whose} applies itself"
        basis = f"{key} names {quoted(loaded.offset)}, which {how}. It is not explained as a feature."
        return Assumption(key, subject, loaded.offset, "stated", basis)
    if exposure and _is_the_exposure(loaded, exposure, evidence):
        return Assumption(key, subject, "none", "proven", f"The {whose} was fitted with no offset{besides}.")
    is_booster = predictor.libraries.keys() & {"xgboost", "lightgbm", "catboost"}
    if predictor.omits_offset is False or not (predictor.link or is_booster):
        return None
    record = "what its offset was" if predictor.omits_offset else "whether it was fitted with an offset"
    basis = f"The {whose} does not record {record}, and {key} is not set. No offset is assumed{besides}."
    return Assumption(key, subject, "none", "open", basis, ("none",))


def _why_left_out(loaded: Loaded, exposure: str | None, evidence: Evidence) -> str | None:
    """For a model that was fitted with an offset: a sentence if that is not, or may not be, supplied here."""
    predictor, fitted = loaded.predictor, loaded.predictor.fitted_offset
    start = f"The {loaded.key} was fitted with an offset"
    end = "and is audited without it, so these are not the predictions that it was fitted to give."
    has_both = fitted is not None and len(fitted.parts) == 2
    if loaded.offset is not None:
        supplied = evidence.frame[loaded.description["offset"]["column"]].to_numpy(dtype=float)
        if has_both and exposure is None and _strays(loaded, supplied):
            return f"{start} and also with an exposure, which data.exposure does not name."
        return None
    if loaded.source.offset == "none" and fitted is None:
        return None
    if exposure is None or predictor.link != "log":
        return f"{start} or an exposure, {end}"
    if _is_the_exposure(loaded, exposure, evidence):
        return None
    if has_both or exposure in predictor.unlike_offset:
        return f"{start} that is not just the logarithm of {quoted(exposure)}, {end}"
    sign = None if loaded.source.offset else _sign_of_another_offset(loaded, evidence)
    return sign and f"{start} that may not be just the logarithm of {quoted(exposure)}: {sign}."


def _sign_of_another_offset(loaded: Loaded, evidence: Evidence) -> str | None:
    """The training offsets speak for themselves where the model kept them. Otherwise only the level can."""
    fitted = loaded.predictor.fitted_offset
    if fitted is not None and fitted.values is not None:
        share = _strays(loaded, np.concatenate(_log_exposures(evidence)))
        return f"{percent(share)} of its training offsets are outside that range" if share else None
    if evidence.outcomes:
        sample = evidence.outcomes[0]
        if (level := sample.level(sample.predicted)) and level.is_beyond(_FAR):
            return f"with that offset, the actual-to-expected ratio is {number(level.ratio)} in {sample.name}"
    return None


def _is_the_exposure(loaded: Loaded, exposure: str, evidence: Evidence) -> bool:
    """Whether what the model kept of its training rows proves that its only offset was the exposure."""
    fitted = loaded.predictor.fitted_offset
    if fitted is None or exposure in loaded.predictor.unlike_offset:
        return False
    if exposure in fitted.exposure_columns or fitted.parts == {"exposure"}:
        return True
    samples = map(np.sort, _log_exposures(evidence))
    values = np.sort(np.empty(0) if fitted.values is None else fitted.values)
    return any(len(logs) == len(values) and np.allclose(logs, values, atol=0.01) for logs in samples)


def _log_exposures(evidence: Evidence) -> list[np.ndarray]:
    exposures = (data.exposure for data in (evidence.data, evidence.reference) if data is not None)
    return [np.log(units[units > 0]) for units in exposures if units is not None]


def _strays(loaded: Loaded, supplied: np.ndarray) -> float:
    """The share of the training offsets outside the range of `supplied`; 0 if that is too small to tell."""
    fitted = loaded.predictor.fitted_offset
    if fitted is None or fitted.values is None:
        return 0.0
    if len(supplied) < _FEWEST_ROWS or len(np.unique(supplied)) < _FEWEST_VALUES:
        return 0.0
    low, high = supplied.min() - _SLACK, supplied.max() + _SLACK
    share = float(np.mean((fitted.values < low) | (fitted.values > high)))
    return share if share > _STRAY_SHARE else 0.0
