"""The frame that a model is given: each input typed, and in the spelling that the model was fitted on."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd

from reportgen.data.attempts import FrameFunction, attempt
from reportgen.data.columns import refuse_numbers
from reportgen.data.roles import Inputs
from reportgen.data.sample import Sample
from reportgen.data.spelling_trial import choose_spellings
from reportgen.data.spellings import Spellings, spellings_of
from reportgen.errors import DataError

_ROWS_TRIED = 200
_UNTIDIED = {"written": "as they are written", "pandas": "as pandas reads them"}


def input_frame(
    sample: Sample,
    inputs: Inputs,
    predict: FrameFunction | None,
    whose: str = "model",
    untidied: Collection[str] | None = None,
) -> pd.DataFrame:
    """A model's inputs. In the reference, `untidied` names those that are so in the audited rows."""
    sample.renamed |= {header: name for name, (header, _) in inputs.items() if header != name}
    taken = (header for header, _ in inputs.values())
    sample.table.tidying.unquoted |= set(filter(sample.headers.identifier, taken))
    noted = set(sample.typed_headers)
    frame, doubtful = _tidied_inputs(sample, inputs)
    by_header = {sample.headers.find(name): form for name, form in sample.config.data.spelling.items()}
    stated = {name: form for name in doubtful if (form := by_header.get(inputs[name][0]))}
    for name, spelling in stated.items():
        if spelling == "tidied" and (error := doubtful[name].error):
            raise error
        frame[name] = doubtful[name].forms[spelling](np.arange(len(frame)))
    open_inputs = {
        name: column if untidied is None else _like_the_data(column, name in untidied)
        for name, column in doubtful.items()
        if name not in stated
    }
    choices = choose_spellings(frame, open_inputs, predict)
    for name, spelling in (stated | {name: choice.spelling for name, choice in choices.items()}).items():
        header, forms = inputs[name][0], doubtful[name].forms
        frame[name] = forms[spelling](np.arange(len(frame)))
        if forms[spelling] != forms.get("tidied"):
            if header not in noted:
                sample.table.tidying.forget(header)
            what = f"Values were given to the {whose} {_UNTIDIED[spelling]}"
            sample.table.tidying.change(what, header, len(doubtful[name].disputed))
        if whose == "model" and spelling != "tidied":
            sample.untidied.add(name)
    if predict is not None:
        disputes = [{"column": name, "whose": whose, **c.dispute} for name, c in choices.items() if c.dispute]
        sample.disputes = (sample.disputes or []) + disputes
        _try_infinite(sample, frame, inputs, predict, whose)
    return frame


def _try_infinite(
    sample: Sample, frame: pd.DataFrame, inputs: Inputs, predict: FrameFunction, whose: str
) -> None:
    """Refuse an infinite input where the model cannot predict from it. Many boosters can."""
    floats = (name for name in frame if frame[name].dtype.kind == "f")
    found = {name: np.isinf(frame[name].to_numpy(dtype=float, na_value=0)) for name in floats}
    found = {name: rows for name, rows in found.items() if rows.any()}
    if not found:
        return
    finite = frame[~np.any(list(found.values()), axis=0)]
    if len(finite) and attempt(predict, finite.head(_ROWS_TRIED)) is None:
        # It has another cause, which the model's own trial reports.
        return
    for name, rows in found.items():
        if attempt(predict, frame[rows].head(_ROWS_TRIED)) is None:
            refuse_numbers(rows, f"infinite, which the {whose} cannot take", sample.table, inputs[name][0])


def draft_frame(sample: Sample, inputs: Inputs) -> pd.DataFrame:
    """The inputs before any trial, for a model that must be shown rows to say what it expects."""
    frame, doubtful = _tidied_inputs(Sample(sample.config, sample.table.unrecorded(), sample.as_of), inputs)
    for name, column in doubtful.items():
        untidied = column.forms["pandas"](np.arange(len(frame)))
        # A step that fills gaps or trims texts shows that it does only if it is given some.
        if column.kind == "text" and inputs[name][1].kind is None and untidied.dtype.kind == "O":
            frame[name] = untidied
    return frame


def _tidied_inputs(sample: Sample, inputs: Inputs) -> tuple[pd.DataFrame, dict[str, Spellings]]:
    """The inputs, tidied where they can be, and the other forms of those that have any."""
    columns, doubtful = {}, {}
    for name, (header, expected) in inputs.items():
        tidied: pd.Series | DataError
        try:
            tidied = sample.typed(header, expected)
        except DataError as error:
            tidied = error
        expected = sample.as_configured(header, expected)
        if found := spellings_of(sample.table, header, expected, tidied):
            doubtful[name] = found
        if isinstance(tidied, DataError):
            if found is None:
                raise tidied
            tidied = found.forms["written"](np.arange(len(sample.table)))
        columns[name] = tidied
    return pd.DataFrame(columns, index=pd.RangeIndex(len(sample.table)), copy=False), doubtful


def _like_the_data(column: Spellings, untidied: bool) -> Spellings:
    """A reference that is tidied where the data is not, or the reverse, would show a drift that is none."""
    if untidied:
        forms = dict(column.forms)
        forms.pop("tidied", None)
        return replace(column, forms=forms, error=None)
    if column.error:
        raise column.error
    return column
