"""The scale on which a model adds up its terms. Its link function alone makes no interaction there."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import expit, logit, softmax

from reportgen.stats.context import Context
from reportgen.stats.tolerances import PROBABILITY_FLOOR

# A link that the model does not state is assumed only if it leaves less than this of the interaction.
CLEARLY_LESS = 0.5
SMALLEST = float(np.finfo(float).tiny)


@dataclass(frozen=True)
class LinkScale:
    """To and from the scale of the explanations (`Audit.scale`), which "identity" leaves as it is.

    Arrays are (..., outputs). With several classes, "logit" is each log-probability less their mean.
    """

    name: Literal["identity", "log", "logit"] = "identity"
    from_log_odds: bool = False

    def apply(self, values: np.ndarray) -> np.ndarray:
        if self.name == "identity":
            return values
        if self.name == "log":
            return np.asarray(np.log(np.maximum(values, SMALLEST)))
        shares = np.clip(self._probabilities(values), PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR)
        if values.shape[-1] == 1:
            return np.asarray(logit(shares))
        logs = np.log(shares)
        return np.asarray(logs - logs.mean(axis=-1, keepdims=True))

    def invert(self, values: np.ndarray) -> np.ndarray:
        if self.name != "logit":
            return np.exp(values) if self.name == "log" else values
        shares = expit(values) if values.shape[-1] == 1 else softmax(values, axis=-1)
        if self.from_log_odds:
            return np.asarray(logit(np.clip(shares, PROBABILITY_FLOOR, 1 - PROBABILITY_FLOOR)))
        return np.asarray(shares)

    def saturated(self, values: np.ndarray) -> np.ndarray:
        """(...): where a prediction is so near its bound that its value on this scale is lost."""
        if self.name != "logit":
            return np.asarray((values <= 0).any(axis=-1) & (self.name == "log"))
        shares = self._probabilities(values)
        return np.asarray((np.minimum(shares, 1 - shares) <= 2 * PROBABILITY_FLOOR).any(axis=-1))

    def _probabilities(self, values: np.ndarray) -> np.ndarray:
        return expit(values) if self.from_log_odds else values


def possible_links(audit: Context) -> list[LinkScale]:
    """The model's own link. Where it states none: the identity, then any that is usual for such outputs."""
    model = audit.model
    if audit.scale == "score" or (audit.scale == "log_odds" and model.task == "binary"):
        return [LinkScale()]
    if model.task == "regression":
        usual = LinkScale("log")
        is_likely = audit.data.exposure is not None
    else:
        usual, is_likely = LinkScale("logit", audit.scale == "log_odds"), True
    if model.link == usual.name:
        return [usual]
    if model.link is not None or not is_likely:
        return [LinkScale()]
    # A forest's probabilities of exactly 0 and 1 come from no link.
    is_bounded = usual.saturated(audit.on_scale(audit.predictions())).mean() > 0.05
    return [LinkScale()] if is_bounded else [LinkScale(), usual]


def most_additive(interaction: dict[LinkScale, float]) -> LinkScale:
    """Of `possible_links`, each with the share of interaction that it leaves, the one to go by."""
    first, *others = interaction
    return next((link for link in others if interaction[link] < CLEARLY_LESS * interaction[first]), first)
