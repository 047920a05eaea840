"""What an estimator's objective says of its predictions, seen through scikit-learn's wrappers."""

from typing import Any, cast

import numpy as np
from sklearn.pipeline import Pipeline

from reportgen.models.formats import format_module, glum, library_of, package_of
from reportgen.models.links import Link
from reportgen.models.predictor import Objective, Quantile

# By the class of a link, or by a perceptron's last activation.
_LINKS: dict[str, Link] = {
    **dict.fromkeys(["IdentityLink", "identity"], "identity"),
    **dict.fromkeys(["LogLink", "exp"], "log"),
    **dict.fromkeys(["LogitLink", "HalfLogitLink", "logistic"], "logit"),
}
_MEAN_LOSSES = ("squared_error", "friedman_mse", "poisson", "gamma")
# Linear models that minimise a squared error or a deviance, and have no setting that says so.
_MEAN_MODELS = ("LinearRegression", "Ridge", "Lasso", "ElasticNet", "Poisson", "Gamma", "Tweedie")


def objective_of(final: Any) -> Objective:
    """The objective of an estimator that is no pipeline, from any library."""
    if library := library_of(final):
        return cast(Objective, format_module(library).objective(final))
    if glum.is_glum(final):
        link = _LINKS.get(type(final.link_instance).__name__)
        return Objective(link, "mean" if package_of(final) == "glum" else None)
    if package_of(final) != "sklearn":
        return Objective()
    return Objective(sklearn_link(final), _quantile(final), _fitted_with_offset(final))


def sklearn_link(estimator: Any) -> Link | None:
    name = type(estimator).__name__
    loss = getattr(estimator, "_base_loss", None) or getattr(estimator, "_loss", None)
    if hasattr(loss, "link"):
        return _LINKS.get(type(loss.link).__name__)  # type: ignore[union-attr]
    if name == "TransformedTargetRegressor":
        inner = objective_of(final_step(estimator.regressor_)).link
        return "log" if estimator.inverse_func is np.exp and inner == "identity" else None
    if name.startswith("MLP"):
        return _LINKS.get(estimator.out_activation_)
    if name.startswith("LogisticRegression") or getattr(estimator, "loss", None) == "log_loss":
        return "logit" if len(estimator.classes_) == 2 else None
    is_forest = name.startswith(("RandomForest", "ExtraTrees"))
    adds_up = is_forest or type(estimator).__module__.split(".")[1] in ("linear_model", "svm", "tree")
    return "identity" if adds_up and not hasattr(estimator, "predict_proba") else None


def _quantile(final: Any) -> Quantile | None:
    """The quantile that a regression was fitted to, or "mean". None where its objective does not say."""
    name = type(final).__name__
    if name == "TransformedTargetRegressor":
        # A monotonic transformation keeps a quantile, but not a mean.
        if not isinstance(inner := objective_of(innermost(final.regressor_)).quantile, float):
            return None
        low, high = final.transformer_.inverse_transform([[1.0], [2.0]])
        return inner if low < high else 1 - inner
    if name in ("VotingRegressor", "BaggingRegressor"):
        members = {objective_of(innermost(member)).quantile for member in final.estimators_}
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
    if library_of(final) in ("lightgbm", "catboost"):
        return objective_of(final).omits_offset
    if package_of(final) != "sklearn":
        return None
    # scikit-learn's own models take no offset, but a wrapper passes one on to a booster inside it.
    fitted = (value for name, value in vars(final).items() if name.endswith("_"))
    held = (each for value in fitted for each in (value if isinstance(value, list) else [value]))
    # A calibrated classifier keeps its estimator in an object that only holds it.
    inner = (innermost(each if hasattr(each, "fit") else getattr(each, "estimator", None)) for each in held)
    inner = (each for each in inner if hasattr(each, "predict"))
    return False if all(_fitted_with_offset(each) is False for each in inner) else None


def final_step(estimator: Any) -> Any:
    return final_step(estimator.steps[-1][1]) if isinstance(estimator, Pipeline) else estimator


def innermost(model: Any) -> Any:
    """The estimator within any pipelines, searches and frozen wrappers."""
    model = final_step(model)
    if package_of(model) == "sklearn" and type(model).__name__ == "FrozenEstimator":
        return innermost(model.estimator)
    return innermost(model.best_estimator_) if hasattr(model, "best_estimator_") else model
