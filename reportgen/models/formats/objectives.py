"""What an estimator's objective says of its predictions, seen through scikit-learn's wrappers."""

from dataclasses import replace
from typing import Any, cast

from reportgen.models.formats import format_module, library_of
from reportgen.models.predictor import Predictor, Quantile

_BOOSTERS = ("xgboost", "lightgbm", "catboost")
_MEAN_LOSSES = ("squared_error", "friedman_mse", "poisson", "gamma")
# Linear models that minimise a squared error or a deviance, and have no setting that says so.
_MEAN_MODELS = ("LinearRegression", "Ridge", "Lasso", "ElasticNet", "Poisson", "Gamma", "Tweedie")


def with_objective(predictor: Predictor, model: Any) -> Predictor:
    """The predictor of `model`, with what it was fitted to and how it takes an offset."""
    final = _innermost(model)
    return replace(
        predictor,
        quantile=None if predictor.classes else quantile_of(final),
        omits_offset=_fitted_with_offset(final),
        add_offset=format_module("lightgbm").add_offset(final) if library_of(final) == "lightgbm" else None,
    )


def quantile_of(model: Any) -> Quantile | None:
    """The quantile that a regression was fitted to, or "mean". None where its objective does not say."""
    final = _innermost(model)
    if (library := library_of(final)) in _BOOSTERS:
        return cast("Quantile | None", format_module(str(library)).quantile(final))
    name = type(final).__name__
    if _package(final) != "sklearn":
        return "mean" if _package(final) == "glum" else None
    if name == "TransformedTargetRegressor":
        # A monotonic transformation keeps a quantile, but not a mean.
        if not isinstance(inner := quantile_of(final.regressor_), float):
            return None
        low, high = final.transformer_.inverse_transform([[1.0], [2.0]])
        return inner if low < high else 1 - inner
    if name in ("VotingRegressor", "BaggingRegressor"):
        members = set(map(quantile_of, final.estimators_))
        return members.pop() if len(members) == 1 else None
    loss = getattr(final, "loss", None)
    if name == "QuantileRegressor" or loss == "quantile":
        return float(final.alpha if name == "GradientBoostingRegressor" else final.quantile)
    if loss == "absolute_error":
        return 0.5
    is_mean = (loss or getattr(final, "criterion", None)) in _MEAN_LOSSES or name.startswith(_MEAN_MODELS)
    return "mean" if is_mean else None


def _fitted_with_offset(final: Any) -> bool | None:
    """Whether an offset took part in the fit. None where the model keeps no record of it."""
    if (library := library_of(final)) in ("lightgbm", "catboost"):
        return cast("bool | None", format_module(str(library)).fitted_with_offset(final))
    if _package(final) != "sklearn":
        return None
    # scikit-learn's own models take no offset, but a wrapper passes one on to a booster inside it.
    fitted = (value for name, value in vars(final).items() if name.endswith("_"))
    held = (each for value in fitted for each in (value if isinstance(value, list) else [value]))
    # A calibrated classifier keeps its estimator in an object that only holds it.
    inner = (_innermost(each if hasattr(each, "fit") else getattr(each, "estimator", None)) for each in held)
    inner = (each for each in inner if hasattr(each, "predict"))
    return False if all(_fitted_with_offset(each) is False for each in inner) else None


def _package(model: Any) -> str:
    return type(model).__module__.partition(".")[0]


def _innermost(model: Any) -> Any:
    """The estimator within any pipelines, searches and frozen wrappers."""
    if _package(model) == "sklearn" and type(model).__name__ == "FrozenEstimator":
        return _innermost(model.estimator)
    if hasattr(model, "named_steps"):
        return _innermost(model.steps[-1][1])
    return _innermost(model.best_estimator_) if hasattr(model, "best_estimator_") else model
