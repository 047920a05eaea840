"""Fitted statsmodels results, from a formula or from a matrix."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from reportgen.methods.coefficients.links import INVERSES
from reportgen.methods.coefficients.reading import BINOMIAL, Covariance, Family, Reading, Training

# Their predictions are no function of one linear predictor.
_SEVERAL_PARTS = {"GenericZeroInflated", "HurdleCountModel", "TruncatedLFGeneric", "OrderedModel"}
_CLUSTERED = ("cluster", "hac-panel", "hac-groupsum", "nw-panel", "nw-groupsum")


def read(results: Any, given: Callable[[pd.DataFrame], Any]) -> Reading | None:
    if not hasattr(results, "_transform_predict_exog"):
        return None
    model = results.model
    if (kinds := {base.__name__ for base in type(model).__mro__}) & _SEVERAL_PARTS:
        return None
    estimates = np.asarray(results.params, dtype=float).reshape(len(results.params), -1)
    # A dispersion, or the variances of random effects, follow the columns.
    extra = 0 if "MNLogit" in kinds else getattr(model, "k_extra", 0)
    width = getattr(model, "k_fe", len(estimates) - extra)
    names = _names(results, width)
    constant = next((at for at, name in enumerate(names) if name.lower() in ("const", "intercept")), None)
    columns = [at for at in range(width) if at != constant]
    is_penalised = (
        getattr(results, "regularized", False)
        or type(results).__name__.startswith(("Regularized", "L1"))
        or any("Penalized" in kind for kind in kinds)
    )
    outcomes = getattr(model, "endog_names", None)
    return Reading(
        lambda rows: np.asarray(results._transform_predict_exog(given(rows))[0], dtype=float)[:, columns],
        [names[at] for at in columns],
        estimates[columns],
        None if constant is None else estimates[constant],
        links=("multinomial logit",) if estimates.shape[1] > 1 else _links(model, kinds),
        family=_family(model, kinds),
        covariance=None if is_penalised else _covariance(results, kinds, estimates, [constant, *columns]),
        training=_training(model, columns),
        objection="the model was fitted with a penalty" if is_penalised else None,
        is_penalised=is_penalised,
        has_converged=bool(getattr(results, "mle_retvals", {}).get("converged", True))
        and bool(getattr(results, "converged", True)),
        has_own_terms=True,
        intercept_name="(intercept)" if constant is None else names[constant],
        is_of_first_class=isinstance(outcomes, list) and all(name.endswith("]") for name in outcomes),
    )


def _names(results: Any, width: int) -> list[str]:
    """`remove_data` may take the names with it."""
    model = results.model
    numbered = ["const" if at == model.data.const_idx else f"x{at}" for at in range(width)]
    return [str(name) for name in getattr(results.params, "index", model.exog_names or numbered)][:width]


def _links(model: Any, kinds: set[str]) -> tuple[str, ...]:
    """The one that it states; failing that, any."""
    stated = getattr(getattr(model, "family", model), "link", None)
    name = "log" if "CountModel" in kinds else "identity" if stated is None else type(stated).__name__.lower()
    name = "logit" if "MNLogit" in kinds else name
    return (name,) if name in INVERSES else ("identity", "inverse", "inverse-square", "sqrt")


def _family(model: Any, kinds: set[str]) -> Family | None:
    if kinds & {"GEE", "QuantReg"}:
        return None
    if "GLM" in kinds:
        name = type(model.family).__name__
        fixed = name in ("Poisson", "NegativeBinomial")
        return BINOMIAL if name == "Binomial" else Family(model.family.variance, fixed)
    if kinds & {"Logit", "Probit"}:
        return BINOMIAL
    return Family.tweedie(1) if "Poisson" in kinds else Family.tweedie(0) if "WLS" in kinds else None


def _covariance(
    results: Any, kinds: set[str], estimates: np.ndarray, order: list[int | None]
) -> Covariance | None:
    try:
        own = np.pad(np.asarray(results.cov_params(), dtype=float), (0, 1))
    except (AttributeError, TypeError, ValueError):
        # The Hessian could not be inverted, or `remove_data` took the residuals.
        return None
    size, outputs = estimates.shape
    places = [-1 if at is None else output * size + at for output in range(outputs) for at in order]
    kind = str(getattr(results, "cov_type", "nonrobust"))
    freedom = getattr(results, "df_resid_inference", results.df_resid) if results.use_t else np.inf
    return Covariance(
        own[np.ix_(places, places)],
        "statsmodels’ own" + ("" if kind == "nonrobust" else f" ({kind})"),
        float(freedom),
        kind.lower() in _CLUSTERED or bool(kinds & {"GEE", "MixedLM"}),
    )


def _training(model: Any, columns: list[int]) -> Training | None:
    if model.exog is None or model.endog is None or np.ndim(model.endog) != 1:
        return None
    weight = getattr(model, "freq_weights", None)
    return Training(
        np.asarray(model.exog, dtype=float)[:, columns],
        np.asarray(model.endog, dtype=float),
        np.ones(len(model.endog)) if weight is None else np.asarray(weight, dtype=float),
    )
