"""The trial prediction: does the model take this data, and are its answers fit to explain?"""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.attempts import FrameFunction, attempt, call_sequentially
from reportgen.data.expectations import ExpectedColumn
from reportgen.errors import ModelError
from reportgen.models.calls import reason, refuses_for_size, size_advice
from reportgen.models.labels import with_labels_as_columns
from reportgen.models.libraries import version_advice
from reportgen.models.loading import Loaded
from reportgen.models.model import Model
from reportgen.models.outputs import settle_outputs, unlike_probabilities
from reportgen.models.predictor import class_names
from reportgen.models.refusals import describe_value, refused_cell
from reportgen.models.sampling import SPREAD_ROWS, telling_rows
from reportgen.wording import listing

# Single precision, summed in another order, stays well within this share of the predictions' size.
_SAME = 1e-4
_ONE_AT_A_TIME = threading.Lock()


@dataclass(frozen=True)
class Trial:
    """Rows that between them show everything in the data that a model might refuse, and its answers."""

    rows: pd.DataFrame
    # (rows, columns), as the model gave them.
    answers: np.ndarray
    # The names of the columns, where the model answered with a DataFrame.
    names: tuple[str, ...] | None


def try_out(
    loaded: Loaded, frame: pd.DataFrame, target: pd.Series | None, reference: pd.DataFrame | None = None
) -> Model:
    """The model behind its gate, once a trial on the data has settled what its outputs are."""
    rows, raw = _predicted(loaded, frame, "data")
    with suppress(ValueError):  # ragged answers, which the trial refuses
        loaded = with_labels_as_columns(loaded, np.asarray(raw), target)
    if loaded.predictor.gives_labels:
        rows, raw = _predicted(loaded, frame, "data")
    trial = _checked(loaded, frame, rows, raw, "data")
    if loaded.predictor.judged_by_outputs and unlike_probabilities(trial.answers):
        loaded = _as_scores(loaded, trial)
        trial = run_trial(loaded, frame, "data")
    model = settle_outputs(loaded, trial.answers, trial.names, target)
    if reference is not None:
        run_trial(loaded, reference, "reference data")
    # A library's model is made to be shared between threads; other code gets more chances to clash.
    pieces = 2 if loaded.predictor.libraries else 4
    repeatable = _repeats_in_pieces(model.function, trial, pieces, at_once=True)
    if not repeatable:
        model = replace(model, function=partial(_locked, model.function))
        repeatable = _repeats_in_pieces(model.function, trial, pieces, at_once=False)
    observed = {"repeatable": repeatable, "own_choice_differs": _own_choice_differs(loaded, model, trial)}
    return replace(model, description=model.description | observed)


def run_trial(loaded: Loaded, frame: pd.DataFrame, data_name: str) -> Trial:
    """Predict the telling rows of `frame`; or say which value the model refuses."""
    return _checked(loaded, frame, *_predicted(loaded, frame, data_name), data_name)


def _predicted(loaded: Loaded, frame: pd.DataFrame, data_name: str) -> tuple[pd.DataFrame, Any]:
    expected = _expected(loaded, frame)
    for name, column in expected.items():
        if column.objection and (fault := column.objection(frame[name])):
            raise ModelError(
                f"The {loaded.key} rejects the {data_name} because of {fault}.",
                without_values=_refused_column(loaded.key, data_name, name),
            )
    coded = {name for name, column in expected.items() if column.levels}
    rows = frame.take(telling_rows(frame, coded)).reset_index(drop=True)
    try:
        return rows, call_sequentially(loaded.predictor.function, rows.copy())
    except Exception as error:
        kind = type(error.__cause__ or error).__name__
        raise _refusal(loaded, frame, rows, data_name, reason(error), kind) from error


def _checked(loaded: Loaded, frame: pd.DataFrame, rows: pd.DataFrame, raw: Any, data_name: str) -> Trial:
    answers = _as_numbers(raw, len(rows), loaded.key)
    if not np.isfinite(answers).all():
        cause = "it predicted NaN or infinity"
        raise _refusal(loaded, frame, rows, data_name, cause, cause)
    named = isinstance(raw, pd.DataFrame) and not isinstance(raw.columns, pd.RangeIndex)
    return Trial(rows, answers, class_names(raw.columns) if named else None)


def _as_scores(loaded: Loaded, trial: Trial) -> Loaded:
    """A model whose outputs turned out to be scores. Of two classes, its choices show which side is which."""
    predictor = loaded.predictor
    if predictor.choose is None or predictor.classes is None or len(predictor.classes) > 2:
        return loaded.changed(gives_probabilities=False)
    last = np.array(class_names(np.ravel(predictor.choose(trial.rows.copy())))) == predictor.classes[1]
    sign = 1 if np.mean((trial.answers[:, -1] > 0) == last) >= 0.5 else -1
    return loaded.changed(function=partial(_last_column, predictor.function, sign), gives_probabilities=False)


def _last_column(function: FrameFunction, sign: int, frame: pd.DataFrame) -> np.ndarray:
    return sign * np.reshape(function(frame), (len(frame), -1))[:, -1]


def _expected(loaded: Loaded, frame: pd.DataFrame) -> dict[str, ExpectedColumn]:
    """What the model expects of each column, under the name that it has in the frame."""
    return dict(zip(frame, loaded.predictor.expectations.columns or (), strict=False))


def _as_numbers(raw: Any, rows: int, key: str) -> np.ndarray:
    fix = "one number for each row, or one column of probabilities for each class"
    try:
        values = np.asarray(raw)
        if values.dtype.kind in "US" or any(isinstance(value, str) for value in values.flat[:1]):
            raise TypeError("text")
        values = values.astype(float)
    except (TypeError, ValueError) as error:
        raise ModelError(
            f"The {key} returned text or other things that are not numbers. It must give {fix}; or, if it "
            f"gives only the chosen class, set {key}.returns to labels."
        ) from error
    if values.ndim not in (1, 2) or len(values) != rows or values.size == 0:
        raise ModelError(
            f"The {key} returned an array of shape {values.shape} for {rows} rows. It must give {fix}."
        )
    return values.reshape(rows, -1)


def _refusal(
    loaded: Loaded, frame: pd.DataFrame, rows: pd.DataFrame, data_name: str, cause: str, bare_cause: str
) -> ModelError:
    """The error, with advice that further calls bear out. `bare_cause` is a `cause` that quotes no cell."""

    def accepts(some: pd.DataFrame) -> bool:
        return attempt(loaded.predictor.function, some) is not None

    levels = {name: column.levels for name, column in _expected(loaded, frame).items() if column.levels}
    found = refused_cell(accepts, rows, levels)
    too_large = not found and refuses_for_size(accepts, rows)
    libraries = loaded.description["libraries"]
    saved = {
        name: both["saved"]
        for name, both in libraries.items()
        if both["saved"] not in (None, both["running"])
    }
    # This is asked last, since a service that was down for a while would mislead the searches above.
    if accepts(rows):
        advice = (
            "It accepted the same rows on a second attempt, so the fault was temporary. Run the audit again."
        )
    elif found:
        row, name = found
        value = describe_value(rows[name].iloc[row], frame[name])
        return ModelError(
            f"The {loaded.key} rejects the {data_name} because of {value}. The model's error: {cause}",
            without_values=_refused_column(loaded.key, data_name, name),
        )
    elif too_large:
        advice = size_advice(loaded.key, min(len(rows), loaded.source.batch_rows or len(rows)))
    elif saved:
        changes = (
            f"The model was saved with {name} {version}, and {libraries[name]['running']} is installed."
            for name, version in saved.items()
        )
        advice = f"{' '.join(changes)} {version_advice(saved)}"
    else:
        advice = (
            f"It was given the columns {listing(map(str, frame), 12)}. If that error is about its inputs, "
            "check these against what it was fitted on, and set data.features, data.categorical or "
            "data.dates if they differ."
        )
    what = f"The {loaded.key} cannot predict the {data_name}"
    return ModelError(f"{what} ({cause}). {advice}", without_values=f"{what} ({bare_cause}). {advice}")


def _refused_column(key: str, data_name: str, column: str) -> str:
    """A refusal that quotes no cell."""
    return (
        f'The {key} rejects the {data_name} because of a value in the column "{column}". Correct or remove '
        "the rows that have it, or fit the model so that it accepts it. `reportgen validate` with "
        "output.include_rows: true names the value."
    )


def _repeats_in_pieces(function: FrameFunction, trial: Trial, count: int, *, at_once: bool) -> bool:
    """Whether each row gets the same answer again, in other company and another order."""
    backwards = np.arange(len(trial.rows))[::-1][:SPREAD_ROWS]
    pieces = np.array_split(backwards, min(count, len(backwards)))
    frames = [trial.rows.take(piece).reset_index(drop=True) for piece in pieces]

    def answer(frame: pd.DataFrame) -> np.ndarray:
        return np.array(call_sequentially(function, frame), dtype=float).reshape(len(frame), -1)

    def answer_patiently(frame: pd.DataFrame) -> np.ndarray:
        """One failure may be a service's passing fault, which says nothing of the model's answers."""
        try:
            return answer(frame)
        except Exception:
            return answer(frame)

    try:
        with ThreadPoolExecutor(count) as pool:
            again = np.concatenate(
                list(pool.map(answer, frames) if at_once else map(answer_patiently, frames))
            )
        return bool(np.abs(again - trial.answers[backwards]).max() <= _SAME * np.abs(trial.answers).max())
    except Exception:
        return False


def _locked(function: FrameFunction, frame: pd.DataFrame) -> np.ndarray:
    with _ONE_AT_A_TIME:
        return np.array(function(frame))


def _own_choice_differs(loaded: Loaded, model: Model, trial: Trial) -> float | None:
    """The share of the trial's rows where the model's own class is not the one that its outputs imply."""
    predictor = loaded.predictor
    if predictor.choose is None or predictor.classes is None or loaded.source.threshold is not None:
        return None
    try:
        own = np.array(
            class_names(np.reshape(call_sequentially(predictor.choose, trial.rows.copy()), len(trial.rows)))
        )
    except Exception:
        return None  # the audit itself never asks for it
    if not set(own) <= set(predictor.classes):
        return None  # under a custom loss, `predict` may give raw scores
    implied = np.array(predictor.classes)[model.decide(model.to_outputs(trial.answers))]
    return float(np.mean(own != implied))
