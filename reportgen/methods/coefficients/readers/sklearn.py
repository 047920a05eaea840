"""scikit-learn's linear models, bare or at the end of a pipeline."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from reportgen.methods.coefficients.readers import glum
from reportgen.methods.coefficients.reading import BINOMIAL, Family, Reading
from reportgen.plugin import NotApplicable
from reportgen.plugin.wording import value_text

# A penalty that is this weak is the usual way of asking for none.
WEAKEST_C, WEAKEST_ALPHA = 1e4, 1e-8
_LEAST_SQUARES = ("LinearRegression", "Ridge", "Lasso", "ElasticNet")
_POWERS = {"PoissonRegressor": 1, "GammaRegressor": 2}
_TRANSFORMS = {np.exp: ("log", np.log), np.expm1: ("log1p", np.log1p)}


def read(estimator: Any, given: Callable[[pd.DataFrame], Any]) -> Reading | None:
    """`given` may do the work of steps of its own, so another reader can hand on its inner estimator."""
    if hasattr(estimator, "steps"):
        steps = [step for _, step in estimator.steps[:-1] if hasattr(step, "transform")]
        return _behind(steps, estimator.steps[-1][1], given)
    if hasattr(estimator, "get_support") and hasattr(estimator, "estimator_"):
        return _behind([estimator], estimator.estimator_, given)
    if hasattr(estimator, "best_estimator_"):
        return read(estimator.best_estimator_, given)
    if hasattr(estimator, "regressor_"):
        return _of_transformed_target(estimator, read(estimator.regressor_, given))
    if any(read(each.estimator, given) for each in getattr(estimator, "calibrated_classifiers_", ())):
        raise NotApplicable(
            "A calibrator follows the linear model, so its coefficients do not give the predictions."
        )
    return glum.read(estimator, given) or _bare(estimator, given)


def _behind(steps: list[Any], final: Any, given: Callable[[pd.DataFrame], Any]) -> Reading | None:
    def transformed(rows: pd.DataFrame) -> Any:
        values = given(rows)
        for step in steps:
            values = step.transform(values)
        return values

    if (reading := read(final, transformed)) is None:
        return None
    selects = reading.selects or any(hasattr(step, "get_support") for step in steps)
    return replace(reading, names=reading.names or _names(steps), selects=selects)


def _names(steps: list[Any]) -> list[str]:
    """The names of the columns that the steps make, where every step can tell and the inputs had names."""
    if steps and hasattr(steps[0], "feature_names_in_"):
        with suppress(AttributeError, TypeError, ValueError):
            names = None
            for step in steps:
                names = step.get_feature_names_out(names)
            return [" ".join(part.split("__")[-1] for part in str(name).split()) for name in names]  # type: ignore[union-attr]
    return []


def _of_transformed_target(wrapper: Any, inner: Reading | None) -> Reading | None:
    if inner is None:
        return None
    if wrapper.inverse_func not in _TRANSFORMS:
        raise NotApplicable(
            "The linear model predicts a transformed target, and the transformation is no logarithm, so its "
            "coefficients do not give the predictions."
        )
    link, transform = _TRANSFORMS[wrapper.inverse_func]
    return replace(inner, links=(link,), family=inner.family and replace(inner.family, transform=transform))


def _bare(final: Any, given: Callable[[pd.DataFrame], Any]) -> Reading | None:
    if not (hasattr(final, "coef_") and hasattr(final, "intercept_")):
        return None
    own = final.coef_.toarray() if sparse.issparse(final.coef_) else final.coef_
    coefficients = np.atleast_2d(own).T.astype(float)
    intercept = np.resize(final.intercept_, coefficients.shape[1]).astype(float)
    links: tuple[str, ...] = ("identity", "log")
    if hasattr(final, "classes_"):
        links = ("logit", "identity") if len(intercept) == 1 else ("softmax", "one-vs-rest logit", "identity")
    penalty = _penalty(final)
    return Reading(
        given,
        [],
        coefficients,
        intercept if getattr(final, "fit_intercept", True) else None,
        links=links,
        family=_family(final),
        objection=f"the model was fitted with a penalty ({penalty})" if penalty else _objection(final),
        is_penalised=bool(penalty),
    )


def _penalty(final: Any) -> str | None:
    if getattr(final, "penalty", "l2") in (None, "none"):
        return None
    if (inverse := getattr(final, "C_", getattr(final, "C", None))) is not None:
        return f"C = {value_text(float(np.min(inverse)))}" if np.min(inverse) < WEAKEST_C else None
    alpha = float(np.max(getattr(final, "alpha_", getattr(final, "alpha", 0.0))))
    return f"alpha = {value_text(alpha)}" if alpha > WEAKEST_ALPHA else None


def _objection(final: Any) -> str | None:
    if getattr(final, "class_weight", None):
        return "the model was fitted with class weights"
    if getattr(final, "positive", False):
        return "the coefficients were constrained to be positive"
    if len(getattr(final, "classes_", ())) > 2:
        return "only the differences between the classes’ coefficients are determined"
    return None


def _family(final: Any) -> Family | None:
    kinds = [base.__name__ for base in type(final).__mro__]
    if "LogisticRegression" in kinds:
        return BINOMIAL
    if "TweedieRegressor" in kinds:
        return Family.tweedie(final.power)
    powers = dict.fromkeys(_LEAST_SQUARES, 0) | _POWERS
    return next((Family.tweedie(powers[kind]) for kind in kinds if kind in powers), None)
