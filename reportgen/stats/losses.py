"""The loss by which remedies and benchmarks are compared, and the link scale of a correction."""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy.special import expit, log_softmax, logit, softmax

from reportgen.results import Metric
from reportgen.stats.clusters import Clusters, clusters_at
from reportgen.stats.deviance import GAMMA, POISSON, unit_deviance
from reportgen.stats.estimates import TAIL, Estimate, Range, mean, ratio
from reportgen.stats.quantiles import pinball_losses, weighted_quantile
from reportgen.stats.scores import Scored

Family = Literal["binomial", "multinomial", "tweedie", "normal", "quantile"]

# A probability, or an expected amount over the mean outcome, is raised to this, so that it has a logarithm.
FLOOR = 1e-6
# The power of the deviance for amounts that are often zero.
COMPOUND_POISSON = 1.5
_DEVIANCES = {POISSON: "Poisson deviance", GAMMA: "gamma deviance", COMPOUND_POISSON: "Tweedie deviance"}


@dataclass(frozen=True, eq=False)
class Loss:
    """A proper loss on some rows. Outcomes and predictions are (rows, outputs), for a unit of any exposure.

    It is the log loss for classes, the pinball loss for a quantile, a deviance for counts and for amounts
    with a log link, and otherwise the squared error. `weight` includes the exposure.
    """

    family: Family
    observed: np.ndarray
    weight: np.ndarray
    cluster: Clusters = None
    # The quantile, or the power of the Tweedie deviance.
    parameter: float = 0.0
    # The least prediction that has a place on the link scale.
    floor: float = FLOOR

    @classmethod
    def of(cls, scored: Scored, like: "Loss | None" = None) -> Self:
        """The loss that suits these rows and their model; or the same loss as `like` is on other rows."""
        rows = per_exposure(scored, scored.observed.astype(float)), scored.volume, scored.cluster
        if like is not None:
            return cls(like.family, *rows, like.parameter, like.floor)
        if scored.model.task != "regression":
            return cls("binomial" if scored.model.task == "binary" else "multinomial", *rows)
        if scored.model.quantile is not None:
            return cls("quantile", *rows, scored.quantile)
        if not (scored.predicts_counts and scored.predictions.min() >= 0 and scored.target.any()):
            return cls("normal", *rows)
        power = POISSON if scored.has_whole_targets else COMPOUND_POISSON
        power = GAMMA if power != POISSON and scored.target.min() > 0 else power
        return cls("tweedie", *rows, power, FLOOR * float(np.average(rows[0][:, 0], weights=scored.volume)))

    def __len__(self) -> int:
        return len(self.weight)

    @property
    def name(self) -> str:
        if self.family == "tweedie":
            return _DEVIANCES[self.parameter]
        return {"normal": "squared error", "quantile": "pinball loss"}.get(self.family, "log loss")

    @property
    def link_name(self) -> Literal["identity", "log", "logit"]:
        if self.family in ("normal", "quantile"):
            return "identity"
        return "log" if self.family == "tweedie" else "logit"

    def take(self, positions: np.ndarray) -> Self:
        rows = {"observed": self.observed[positions], "weight": self.weight[positions]}
        return replace(self, cluster=clusters_at(self.cluster, positions), **rows)

    def constant(self) -> np.ndarray:
        """The best prediction (1, outputs) that uses no input."""
        if self.family == "quantile":
            return np.array([[weighted_quantile(self.observed[:, 0], self.weight, self.parameter)]])
        return np.asarray(np.average(self.observed, axis=0, weights=self.weight, keepdims=True))

    def outcome(self, output: int) -> Metric:
        """That constant for one output. A mean has its interval."""
        if self.family == "quantile":
            return Metric(self.constant()[0, 0])
        kind: Range = "share" if self.link_name == "logit" else "real"
        return mean(self.observed[:, output], self.weight, kind, self.cluster).metric()

    def link(self, predictions: np.ndarray) -> np.ndarray:
        """Predictions on the link scale. Of several classes, that is each log-probability less their mean."""
        if self.link_name == "identity":
            return predictions
        if self.family == "binomial":
            return np.asarray(logit(np.clip(predictions, self.floor, 1 - self.floor)))
        logs = np.log(np.maximum(predictions, self.floor))
        return np.asarray(logs if self.family == "tweedie" else logs - logs.mean(axis=1, keepdims=True))

    def predictions(self, link: np.ndarray) -> np.ndarray:
        """The inverse of `link`."""
        if self.link_name == "identity":
            return link
        if self.family == "tweedie":
            return np.asarray(np.exp(np.clip(link, np.log(self.floor), np.log(self.floor) + 60)))
        return np.asarray(expit(link) if self.family == "binomial" else softmax(link, axis=1))

    def rows(self, link: np.ndarray) -> np.ndarray:
        """Each row's loss, given predictions on the link scale."""
        if self.family == "multinomial":
            return np.asarray(-(self.observed * log_softmax(link, axis=1)).sum(axis=1))
        observed, value = self.observed[:, 0], link[:, 0]
        if self.family == "binomial":
            return np.asarray(np.logaddexp(0, value) - observed * value)
        if self.family == "tweedie":
            return unit_deviance(observed, self.predictions(value), self.parameter)
        if self.family == "quantile":
            return pinball_losses(observed, value, self.parameter)
        return np.asarray((observed - value) ** 2)

    def mean(self, losses: np.ndarray, among: np.ndarray | None = None) -> Estimate:
        """The mean of the rows' losses, by weight and cluster; of those rows where `among` holds."""
        return mean(losses, self.weight if among is None else self.weight * among, "positive", self.cluster)

    def gain(self, before: np.ndarray, after: np.ndarray, tail: float = TAIL) -> Metric:
        """The share of the rows' losses `before` that is gone `after`, with a paired interval."""
        return share_removed(self.mean(before), self.mean(after), tail)


def share_removed(before: Estimate, after: Estimate, tail: float = TAIL) -> Metric:
    """1 − after / before, for two mean losses from the same rows."""
    left = ratio(after, before)
    lower, upper = left.limits(tail)
    return Metric(1 - left.value, 1 - upper, 1 - lower)


def per_exposure(scored: Scored, totals: np.ndarray | None = None) -> np.ndarray:
    """Values (rows, outputs) for a unit of any exposure. By default, the predictions."""
    values = scored.predictions if totals is None else totals
    return values if scored.exposure is None else values / scored.exposure[:, None]
