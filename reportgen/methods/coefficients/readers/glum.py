"""glum's generalised linear models, from a frame, a formula or a matrix."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.coefficients.reading import Covariance, Family, Reading
from reportgen.plugin.wording import value_text

_LINKS = ("identity", "log", "logit", "cloglog", "sqrt", "inverse", "inverse-square")
_FIXED_SCALE = ("BinomialDistribution", "PoissonDistribution", "NegativeBinomialDistribution")


def read(model: Any, given: Callable[[pd.DataFrame], Any]) -> Reading | None:
    if not any(base.__module__.startswith("glum.") for base in type(model).__mro__):
        return None

    def design(rows: pd.DataFrame) -> Any:
        values = given(rows)
        if not isinstance(values, pd.DataFrame):
            return values
        matrix = model._convert_from_df(values)
        return matrix.tocsr() if hasattr(matrix, "tocsr") else matrix.toarray()

    family, alpha = model.family_instance, _alpha(model)
    covariance = None
    if (stored := getattr(model, "covariance_matrix_", None)) is not None:
        covariance = Covariance(np.pad(stored, (int(not model.fit_intercept), 0)), "those that glum stored")
    return Reading(
        design,
        [str(name) for name in getattr(model, "feature_names_", ())],
        np.asarray(model.coef_, dtype=float)[:, None],
        np.array([float(model.intercept_)]) if model.fit_intercept else None,
        links=_LINKS,
        family=Family(family.unit_variance, type(family).__name__ in _FIXED_SCALE),
        covariance=covariance,
        objection=_objection(model, alpha),
        is_penalised=alpha > 0,
        has_own_terms=getattr(model, "formula", None) is not None,
    )


def _alpha(model: Any) -> float:
    """The penalty of the coefficients with which it predicts."""
    if hasattr(model, "alpha_"):
        return float(model.alpha_)
    return float(model._alphas[-1] if getattr(model, "alpha_search", False) else model.alpha or 0)


def _objection(model: Any, alpha: float) -> str | None:
    if alpha > 0:
        return f"the model was fitted with a penalty (alpha = {value_text(alpha)})"
    limits = ("lower_bounds", "upper_bounds", "A_ineq", "monotonic_constraints")
    is_constrained = any(getattr(model, name, None) is not None for name in limits)
    return "the coefficients were fitted under constraints" if is_constrained else None
