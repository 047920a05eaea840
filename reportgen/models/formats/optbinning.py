"""optbinning's `Scorecard`: a linear model of its variables' weights of evidence, or mean outcomes."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.expectations import Expectations, ExpectedColumn
from reportgen.errors import ModelError
from reportgen.models.formats.objectives import objective_of
from reportgen.models.predictor import Fitted, Objective, Predictor, class_names

_SETTINGS = ("scaling_method", "scaling_method_params", "intercept_based", "reverse_scorecard", "rounding")


def adapt(scorecard: Any) -> Predictor:
    if scorecard.estimator_ is None:
        raise ModelError("The Scorecard has not been fitted.")
    estimator, inputs = scorecard.estimator_, expectations(scorecard)
    labels = getattr(estimator, "classes_", None)
    method = "predict"
    if labels is not None:
        method = "predict_proba" if hasattr(estimator, "predict_proba") else "decision_function"
    given = partial(_as_fitted, list(scorecard.binning_process_.variable_names), inputs.columns or ())
    fitted_to = objective(scorecard)
    return Predictor(
        function=partial(_call, getattr(scorecard, method), given),
        kind=f"Scorecard around {type(estimator).__name__}",
        expectations=inputs,
        task="regression" if labels is None else "binary",
        classes=None if labels is None else class_names(labels),
        gives_probabilities=None if labels is None else method == "predict_proba",
        link=fitted_to.link,
        quantile=fitted_to.quantile if labels is None else None,
        parameters={name: value for name in _SETTINGS if (value := getattr(scorecard, name))},
        libraries={"optbinning": None, "scikit-learn": None},
        omits_offset=False,
        facts={"has_coefficients": hasattr(estimator, "coef_"), "special_codes": _special_codes(scorecard)},
        fitted=Fitted(scorecard, given),
    )


def objective(scorecard: Any) -> Objective:
    return objective_of(scorecard.estimator_)


def expectations(scorecard: Any) -> Expectations:
    process = scorecard.binning_process_
    selected = set(process.get_support(names=True))
    return Expectations(
        tuple(
            _column(str(name), process.get_binned_variable(name))
            if name in selected
            else ExpectedColumn(str(name), optional=True)
            for name in process.variable_names
        )
    )


def _special_codes(scorecard: Any) -> dict[str, list[float]]:
    """For each numeric variable, the numbers that have a bin of their own."""
    process, found = scorecard.binning_process_, {}
    for name in process.get_support(names=True):
        if (binning := process.get_binned_variable(name)).dtype == "numerical":
            found[str(name)] = [float(code) for code in _codes(binning) if not isinstance(code, str)]
    return found


def _codes(binning: Any) -> list[Any]:
    codes = binning.special_codes
    return _flat(codes.values() if isinstance(codes, dict) else [[] if codes is None else codes])


def _flat(groups: Iterable[Any]) -> list[Any]:
    return [level for group in groups for level in np.atleast_1d(np.asarray(group, dtype=object))]


def _column(name: str, binning: Any) -> ExpectedColumn:
    table = binning.binning_table.build(add_totals=False)
    column = ExpectedColumn(name, "number")
    if binning.dtype == "categorical":
        levels = [*_flat(binning.splits), *_codes(binning)]
        # One list of special codes serves every variable, so a column of texts may list numbers.
        is_text = any(isinstance(level, str) for level in binning.splits[0])
        column = ExpectedColumn.with_levels(
            name, dict.fromkeys(level for level in levels if isinstance(level, str) == is_text)
        )
    return replace(column, saw_missing=bool(table["Count"].iloc[-1]))


def _as_fitted(names: list[Any], columns: tuple[ExpectedColumn, ...], frame: pd.DataFrame) -> pd.DataFrame:
    """A scorecard demands the columns of the variables that it did not select, and never reads them."""
    values: dict[Any, Any] = {}
    for name, column in zip(names, columns, strict=True):
        if column.optional:
            values[name] = np.zeros(len(frame))
        else:
            values[name] = frame[column.name].to_numpy(object if column.levels else float, na_value=np.nan)
    return pd.DataFrame(values)


def _call(method: Any, given: Any, frame: pd.DataFrame) -> Any:
    return method(given(frame))
