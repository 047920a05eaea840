"""The inputs of a glum model, which otherwise predicts like one of scikit-learn's."""

import re
from dataclasses import replace
from typing import Any

from reportgen.data.expectations import ExpectedColumn


def is_glum(estimator: Any) -> bool:
    return any(base.__module__.startswith("glum.") for base in type(estimator).__mro__)


def columns(estimator: Any) -> dict[str, ExpectedColumn]:
    """The inputs of a model that was fitted on a frame. Its `n_features_in_` counts their dummies instead."""
    if (formula := getattr(estimator, "X_model_spec_", None)) is not None:
        return {name: _in_formula(name, formula) for name in sorted(map(str, formula.required_variables))}
    if (levels := getattr(estimator, "categorical_levels_", None)) is None:
        return {}
    missing = getattr(estimator, "has_missing_category_", {})
    return {
        name: replace(
            ExpectedColumn.with_levels(name, levels[name], "category"), saw_missing=bool(missing.get(name))
        )
        if name in levels
        else ExpectedColumn(name, "number")
        for name in [*estimator.term_names_, *levels]
    }


def _in_formula(name: str, formula: Any) -> ExpectedColumn:
    """A variable has levels if the formula takes it as a category, by its type or through C(...)."""
    for factor, (_, state) in formula.encoder_state.items():
        if "categories" in state and re.fullmatch(
            rf"{re.escape(name)}|C\(`?{re.escape(name)}`?(,.*)?\)", factor
        ):
            return ExpectedColumn.with_levels(name, state["categories"], "category")
    return ExpectedColumn(name)
