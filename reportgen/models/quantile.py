"""Settling whether a regression predicts the mean or a quantile."""

from dataclasses import replace

from reportgen.assumptions import Assumption
from reportgen.errors import ModelError
from reportgen.models.loading import Loaded
from reportgen.models.model import Model
from reportgen.models.predictor import Quantile


def with_quantile(model: Model, loaded: Loaded, usual: float | None = None) -> Model:
    """The model with the quantile that the config or its own objective states.

    Otherwise it predicts the mean; or, for a challenger, `usual`, which is the quantile of the model.
    """
    whose, stated, own = loaded.key, loaded.source.quantile, loaded.predictor.quantile
    key, subject = f"{whose}.quantile", f"What the {whose} estimates"
    if model.task != "regression":
        if stated is not None:
            raise ModelError(
                f"{key} applies only to a regression, and the {whose} is a classifier. Remove it."
            )
        return model
    value = stated or own or usual or "mean"
    # The median is often fitted as a robust estimate of the mean, and may be audited as one.
    if own is not None and _in_words(own) != _in_words(value) and (own, stated) != (0.5, "mean"):
        raise ModelError(
            f"{key} is {stated}, but the {whose} was fitted to predict {_in_words(own)}. Remove the key, or "
            "check that this is the right model."
        )
    if stated is not None:
        basis = f"{key} specifies {_in_words(value)}."
        settled = Assumption(key, subject, value, "stated", basis)
    elif own is not None:
        basis = f"The {whose} was fitted with a loss that estimates {_in_words(value)}."
        settled = Assumption(key, subject, value, "proven", basis)
    else:
        basis = f"Neither the {whose} nor the config states it, so {_in_words(value)} is assumed."
        settled = Assumption(key, subject, value, "open", basis, (value,))
    return replace(model.assuming(settled), quantile=None if isinstance(value, str) else value)


def _in_words(quantile: Quantile) -> str:
    if isinstance(quantile, str):
        return "the mean"
    return "the median" if quantile == 0.5 else f"the {quantile:g} quantile"
