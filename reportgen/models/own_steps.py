"""Seeing past the steps of someone's own with which a pipeline starts.

Their code cannot be read, but it can be run. A column that comes out as it went in must hold what the
steps behind them expect.
"""

from dataclasses import replace
from functools import partial
from itertools import takewhile
from typing import Any

import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from reportgen.data.expectations import Expectations, ExpectedColumn
from reportgen.models.calls import FAULTS
from reportgen.models.pipeline_inputs import InputSurvey, flattened
from reportgen.models.sampling import telling_rows


def past_own_steps(estimator: Any, known: Expectations) -> Expectations:
    if not isinstance(estimator, Pipeline) or not known.named:
        return known
    steps = flattened(estimator)
    own = list(takewhile(_is_own, steps[:-1]))
    if not own:
        return known
    rest = Pipeline([(f"step{place}", step) for place, step in enumerate(steps[len(own) :])])
    behind = InputSurvey(rest).expectations()
    if not (behind.columns and behind.named):
        return known
    return replace(known, refine=partial(_columns, own, known, {c.name: c for c in behind.columns}))


def _is_own(step: Any) -> bool:
    if isinstance(step, FunctionTransformer):
        return step.func is not None
    return not type(step).__module__.startswith("sklearn.")


def _columns(
    own: list[Any], known: Expectations, behind: dict[str, ExpectedColumn], frame: pd.DataFrame
) -> tuple[ExpectedColumn, ...]:
    rows = frame.take(telling_rows(frame, set(behind))).reset_index(drop=True)
    kept = _unchanged(own, rows) & behind.keys()
    return tuple(
        # The own steps may give a column its type, or read one that those behind them drop.
        replace(behind[column.name], dtype=None, optional=False, objection=None)
        if column.name in kept
        else column
        for column in known.columns or map(ExpectedColumn, frame)
    )


def _unchanged(own: list[Any], rows: pd.DataFrame) -> set[str]:
    try:
        passed = rows.copy()
        for step in own:
            passed = step.transform(passed)
        # Only the values count: a step that merely declares categories changes no level.
        return {
            name
            for name in rows.columns.intersection(passed.columns)
            if passed[name].astype(object).equals(rows[name].astype(object))
        }
    except FAULTS:
        return set()  # the trial prediction says what is wrong
