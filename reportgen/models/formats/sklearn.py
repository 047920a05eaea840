"""scikit-learn estimators, and any object that predicts as they do."""

import copy
import inspect
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from reportgen.errors import ModelError
from reportgen.models.formats import format_module, glum, library_of, package_of
from reportgen.models.formats.objectives import final_step, innermost, objective_of
from reportgen.models.own_steps import past_own_steps
from reportgen.models.pipeline_inputs import InputSurvey
from reportgen.models.predictor import Fitted, Predictor, class_names, classifier_task


@dataclass(frozen=True)
class _Rule:
    """A threshold wrapper's rule: `label` is chosen where `method` gives `value` or more."""

    method: str
    value: float
    label: Any


def _call(estimator: Any, method: str, survey: InputSurvey, last_column: bool, frame: pd.DataFrame) -> Any:
    """One of an estimator's methods, given a frame in the form that it was fitted on."""
    answer = getattr(estimator, method)(survey.as_fitted(frame))
    # A booster's wrapper may set a binary score beside 1 minus it, as if it were a probability.
    return np.reshape(answer, (len(frame), -1))[:, -1] if last_column else answer


def adapt(model: Any) -> Predictor:
    estimator, rule = _unwrap(model)
    final = final_step(estimator)
    labels = _labels(estimator)
    # Unlike `final`, `innermost` stops at a threshold wrapper, which hides how an offset was used.
    fitted_to, wrapped = objective_of(final), objective_of(innermost(model))
    method = rule.method if rule else _method(estimator, labels)
    survey = InputSurvey(estimator)
    classes = None if labels is None else class_names(labels)
    says_regression = isinstance(final, BaseEstimator) and is_regressor(final)
    if glum.is_glum(final) and fitted_to.link == "logit":
        says_regression = False  # it predicts a share or a probability, and the target shows which
    chooses = classes and not rule and hasattr(estimator, "predict")
    library = library_of(final)
    returns = {"predict_proba": "probabilities", "decision_function": "scores"}.get(method)
    if classes and library in ("xgboost", "lightgbm"):
        returns = fitted_to.returns or "probabilities"
    only_labels = returns == "labels" or bool(classes and returns is None)
    return Predictor(
        function=partial(_call, estimator, method, survey, returns == "scores" and len(classes or ()) == 2),
        kind=_kind(model),
        estimator=None if survey.held_none else estimator,
        expectations=past_own_steps(estimator, survey.expectations()),
        task=classifier_task(len(classes)) if classes else "regression" if says_regression else None,
        classes=classes,
        gives_probabilities=None if returns is None else returns == "probabilities",
        gives_labels=only_labels,
        link=fitted_to.link,
        threshold=_threshold(rule, labels),
        choose=partial(_call, estimator, "predict", survey, False) if chooses else None,
        parameters=_parameters(final),
        libraries=({"scikit-learn": None} if package_of(model) == "sklearn" else {})
        | ({library: None} if library else {})
        | (format_module("catboost").saved_with(final) if library == "catboost" else {})
        | ({"glum": None} if glum.is_glum(final) else {}),
        quantile=None if classes else wrapped.quantile,
        omits_offset=wrapped.omits_offset,
        add_offset=wrapped.add_offset,
        facts={"has_coefficients": True} if _has_coefficients(final) else {},
        fitted=Fitted(estimator, survey.as_fitted),
    )


def _has_coefficients(final: Any) -> bool:
    """Whether it is a linear model, or a wrapper around one."""
    inner = (getattr(final, name, None) for name in ("estimator_", "regressor_"))
    return any(hasattr(final_step(each), "coef_") for each in (final, *inner))


def _unwrap(model: Any) -> tuple[Any, _Rule | None]:
    """The estimator that gives the numbers, without the wrappers that only choose or decide."""
    name = type(model).__name__ if package_of(model) == "sklearn" else None
    if isinstance(model, FrozenEstimator):
        return _unwrap(model.estimator)
    if hasattr(model, "best_estimator_") and hasattr(model, "cv_results_"):
        return _unwrap(model.best_estimator_)
    if name in ("FixedThresholdClassifier", "TunedThresholdClassifierCV"):
        estimator, _ = _unwrap(getattr(model, "estimator_", model.estimator))
        return estimator, _rule_of(model, estimator)
    if isinstance(model, Pipeline):
        inner, rule = _unwrap(last := final_step(model))
        return model if inner is last else with_final_step(model, inner), rule
    return _adjusted(model), None


def _adjusted(estimator: Any) -> Any:
    """The estimator; or a copy that gives one score for each class, and does not print as it predicts."""
    changes: dict[str, Any] = {}
    if getattr(estimator, "decision_function_shape", None) == "ovo":
        changes["decision_function_shape"] = "ovr"
    if library_of(estimator) == "lightgbm" and estimator._other_params.get("verbose") != -1:
        changes["_other_params"] = estimator._other_params | {"verbose": -1, "verbosity": -1}
    elif package_of(estimator) == "sklearn" and vars(estimator).get("verbose"):
        changes["verbose"] = 0
    return copy_with(estimator, **changes) if changes else estimator


def copy_with(estimator: Any, **attributes: Any) -> Any:
    """A shallow copy with other attributes, which leaves the user's own object as it is."""
    copied = copy.copy(estimator)
    vars(copied).update(attributes)
    return copied


def _rule_of(wrapper: Any, estimator: Any) -> _Rule:
    method = wrapper.response_method
    if method == "auto":
        method = "predict_proba" if hasattr(estimator, "predict_proba") else "decision_function"
    if hasattr(wrapper, "best_threshold_"):
        return _Rule(method, wrapper.best_threshold_, wrapper._curve_scorer._get_pos_label())
    if not hasattr(wrapper, "threshold"):
        raise NotFittedError
    even = 0.5 if method == "predict_proba" else 0.0
    return _Rule(method, even if wrapper.threshold == "auto" else wrapper.threshold, wrapper.pos_label)


def _threshold(rule: _Rule | None, labels: list[Any] | None) -> tuple[int, float] | None:
    if rule is None or labels is None:
        return None
    return 1 if rule.label is None else labels.index(rule.label), float(rule.value)


def with_final_step(estimator: Any, final: Any) -> Any:
    """A copy of a pipeline that ends in another estimator."""
    if not isinstance(estimator, Pipeline):
        return final
    name, last = estimator.steps[-1]
    return copy_with(estimator, steps=[*estimator.steps[:-1], (name, with_final_step(last, final))])


def _labels(estimator: Any) -> list[Any] | None:
    labels = getattr(estimator, "classes_", None)
    final = final_step(estimator)
    if package_of(final) == "sklearn":
        check_is_fitted(final)
        if not (is_classifier(final) or is_regressor(final)):
            raise ModelError(
                f"{type(final).__name__} is neither a classifier nor a regressor. To audit one of its "
                "outputs, set model.callable to a function that returns it."
            )
    if labels is None or len(labels) == 0:
        return None
    if np.ndim(labels[0]) > 0 or getattr(final, "multilabel_", False):
        raise ModelError(
            "The model predicts several targets at once. Audit one at a time, through a function in "
            "model.callable that returns that target's predictions."
        )
    return list(labels)


def _method(estimator: Any, labels: list[Any] | None) -> str:
    if hasattr(estimator, "predict_proba"):
        return "predict_proba"
    return "decision_function" if labels and hasattr(estimator, "decision_function") else "predict"


def _kind(model: Any) -> str:
    name = type(model).__name__
    if isinstance(model, Pipeline):
        return f"Pipeline ending in {_kind(final_step(model))}"
    if hasattr(model, "n_estimators") or not name.endswith(("CV", "Classifier", "Estimator", "Regressor")):
        return name
    inner = getattr(model, "best_estimator_", None)
    inner = getattr(model, "estimator", getattr(model, "regressor", None)) if inner is None else inner
    return name if inner is None else f"{name} around {_kind(inner)}"


def _parameters(estimator: Any) -> dict[str, Any]:
    """The settings that differ from their defaults."""
    if not hasattr(estimator, "get_params"):
        return {}
    defaults: dict[str, Any] = {}
    for base in reversed(type(estimator).__mro__[:-1]):
        parameters = inspect.signature(base.__init__).parameters  # type: ignore[misc]
        defaults |= {name: parameter.default for name, parameter in parameters.items()}
    try:
        settings = estimator.get_params(deep=False)
    except AttributeError:
        # A model that an older version saved lacks the newer settings, and may predict all the same.
        settings = {name: value for name, value in vars(estimator).items() if name in defaults}
    return {name: value for name, value in settings.items() if repr(value) != repr(defaults.get(name))}
