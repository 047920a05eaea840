"""Predictions beside true outcomes, and the usual measures of how well they match."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.models.model import Model
from reportgen.models.readings import Outcomes
from reportgen.results import Metric
from reportgen.stats.bands import Bands
from reportgen.stats.clusters import Clusters, clusters_at
from reportgen.stats.context import Context
from reportgen.stats.deviance import GAMMA, POISSON, unit_deviance
from reportgen.stats.estimates import TAIL, Estimate, Range, average, hidden_variance, mean, ratio
from reportgen.stats.experience import Experience
from reportgen.stats.quantiles import Breaches, pinball_losses, tie_tolerance, weighted_quantile
from reportgen.stats.ranking import Ranking

# These scores are 1 minus a ratio of losses, and take their intervals from that ratio.
COMPLEMENTS = {"r2": "unexplained", "d2_pinball": "pinball_share"}


@dataclass(frozen=True, eq=False)
class Scored:
    """Rows with a target and a positive weight. `predictions` is (rows, outputs); the rest are (rows,).

    With an `exposure`, `predictions` are each row's expected count or amount: its rate times its exposure.
    """

    model: Model
    target: np.ndarray
    predictions: np.ndarray
    weight: np.ndarray
    cluster: Clusters = None
    exposure: np.ndarray | None = None
    # For a model of a quantile: how near each outcome a prediction must be to tie with it.
    tolerance: np.ndarray | None = None

    @classmethod
    def of(cls, model: Model, data: Dataset, predictions: np.ndarray) -> Self:
        """All the rows of `data`, labelled or not, given the model's own predictions for them."""
        target = np.full(len(data), np.nan) if data.target is None else data.target
        if data.exposure is not None:
            predictions = predictions * data.exposure[:, None]
            # A total that was divided by the exposure and multiplied again must still tie with its outcome.
            tied = np.isclose(predictions, target[:, None], rtol=1e-14, atol=0)
            predictions = np.where(tied, target[:, None], predictions)
        tolerance = None if model.quantile is None else tie_tolerance(target)
        return cls(model, target, predictions, data.weight, data.cluster, data.exposure, tolerance)

    def __len__(self) -> int:
        return len(self.target)

    def take(self, positions: np.ndarray) -> Self:
        arrays = (self.target[positions], self.predictions[positions], self.weight[positions])
        optional = (None if part is None else part[positions] for part in (self.exposure, self.tolerance))
        return type(self)(self.model, *arrays, clusters_at(self.cluster, positions), *optional)

    def mean(self, values: np.ndarray, range: Range = "real", among: np.ndarray | None = None) -> Estimate:
        """The mean of a value for each row, by weight and cluster; of those rows where `among` holds."""
        return mean(values, self.weight if among is None else self.weight * among, range, self.cluster)

    def share(self, hits: np.ndarray, among: np.ndarray | None = None) -> Estimate:
        return self.mean(hits.astype(float), "share", among)

    def calibration_bands(
        self, probability: np.ndarray, happened: np.ndarray, bands: Bands
    ) -> Iterator[dict[str, Any]]:
        """For each band that has rows: their count, their mean probability and the observed rate."""
        for rows in bands.members().values():
            part = self.take(rows)
            predicted, observed = part.mean(probability[rows]).value, part.share(happened[rows]).metric()
            yield {"count": len(rows), "predicted": predicted, "observed": observed}

    def follows_rates_alone(self) -> bool:
        """Whether the outcomes follow the predicted rates better than the rates times exposure."""
        assert self.exposure is not None
        cluster = np.arange(len(self)) if self.cluster is None else self.cluster
        sample = Outcomes("", self.target, self.rates, self.exposure, self.weight, cluster)
        return sample.follows(self.rates / self.exposure, self.rates)

    @property
    def has_expectations(self) -> bool:
        """Whether the predictions should add up to the outcomes, so that the ratio of their sums means
        something: for probabilities, or the mean of a target that is never negative."""
        if self.model.task != "regression":
            return self.model.gives_probabilities
        if self.model.quantile is not None:
            return False
        return bool(self.target.min(initial=0) >= 0 and self.weight @ self.predictions[:, 0] > 0)

    @property
    def has_experience(self) -> bool:
        """Whether `experience` gives a ratio of actual to expected: of outcomes, or a quantile's breaches."""
        return self.has_expectations or self.model.quantile is not None

    @cached_property
    def has_whole_targets(self) -> bool:
        return bool((self.target % 1 == 0).all())

    @property
    def predicts_counts(self) -> bool:
        """Whether it is a model of counts or amounts that can be judged as one."""
        return self.has_expectations and self.looks_like_counts

    @property
    def looks_like_counts(self) -> bool:
        """Whether it is a regression with an exposure, a log link, or outcomes that are mostly zero."""
        if self.model.task != "regression":
            return False
        return self.exposure is not None or self.model.link == "log" or bool((self.target == 0).mean() > 0.5)

    @property
    def volume(self) -> np.ndarray:
        """Each row's weight times its exposure."""
        return self.weight if self.exposure is None else self.weight * self.exposure

    @cached_property
    def rates(self) -> np.ndarray:
        """The first output for a unit of exposure."""
        if self.exposure is None:
            return self.predictions[:, 0]
        # Single precision restores the ties that multiplying by the exposure broke.
        rates = self.predictions[:, 0] / np.where(self.exposure > 0, self.exposure, 1)
        return np.asarray(rates.astype(np.float32), dtype=float)

    def deviance(self, power: float) -> Estimate:
        """The mean Tweedie deviance; NaN where some row's is not finite.

        With an exposure it is that of the rates, weighted by exposure (scikit-learn's insurance example).
        The Poisson deviance stays that of the counts, which differs only by a factor of the mean exposure.
        """
        per = 1.0 if self.exposure is None or power == POISSON else self.exposure
        losses = unit_deviance(self.target / per, self.predictions[:, 0] / per, power)
        return mean(
            np.where(np.isfinite(losses), losses, np.nan), self.weight * per, "positive", self.cluster
        )

    @property
    def quantile(self) -> float:
        """The quantile that the model predicts, for the measures that only such a model has."""
        assert self.model.quantile is not None
        return self.model.quantile

    @cached_property
    def breaches(self) -> Breaches:
        """The outcomes on the rarer side of a predicted quantile. For a median, those above it."""
        tied = np.abs(self.errors) <= (0 if self.tolerance is None else self.tolerance)
        beyond = self.errors < 0 if self.quantile >= 0.5 else self.errors > 0
        expected = np.full(len(self), min(self.quantile, 1 - self.quantile))
        return Breaches(1.0 * (beyond & ~tied), expected, self.weight, self.cluster, True, tied=tied)

    def experience(self, output: int = 0) -> Experience:
        """Outcomes beside expectations, for one of `Model.outputs`; for a quantile, its `breaches`."""
        if self.model.quantile is not None:
            return self.breaches
        actual, expected = self.observed[:, output].astype(float), self.predictions[:, output]
        return Experience(actual, expected, self.weight, self.cluster, self.model.task != "regression")

    def class_experience(self, of_class: int) -> Experience:
        """The same for any class, whether or not it has an output of its own."""
        happened = 1.0 * (self.target == of_class)
        return Experience(happened, self.score(of_class), self.weight, self.cluster, events=True)

    @cached_property
    def chosen(self) -> np.ndarray:
        return self.model.decide(self.predictions)

    @property
    def judged_classes(self) -> list[int]:
        """The classes that have an output of their own: the positive one, or all."""
        return [self.model.classes.index(output) for output in self.model.outputs]

    def score(self, of_class: int) -> np.ndarray:
        """A class's probability, or its score."""
        if self.model.task == "multiclass":
            return self.predictions[:, of_class]
        score = self.predictions[:, 0]
        if of_class == self.model.positive:
            return score
        return 1 - score if self.model.gives_probabilities else -score

    def ranking(self, of_class: int) -> Ranking:
        return Ranking(self.target == of_class, self.score(of_class), self.weight, self.cluster)

    @cached_property
    def rankings(self) -> list[Ranking]:
        return [self.ranking(of_class) for of_class in self.judged_classes]

    @cached_property
    def observed(self) -> np.ndarray:
        """What each output should have been: the target, or 1 for the true class and 0 for the others."""
        target = self.target[:, None]
        return target if self.model.task == "regression" else target == np.array(self.judged_classes)

    @property
    def errors(self) -> np.ndarray:
        """Predicted minus observed, for a model with one output."""
        return np.asarray(self.predictions[:, 0] - self.observed[:, 0])

    def baseline(self) -> Self:
        """What no input allows: the mean or quantile of the target or its rate, or the class shares."""
        constant = np.average(self.observed, axis=0, weights=self.weight)
        if self.model.quantile is not None:
            per = np.ones(len(self)) if self.exposure is None else self.exposure
            constant = weighted_quantile(self.target / per, self.volume, self.quantile) * per[:, None]
        elif self.exposure is not None:
            constant = constant * self.exposure[:, None] / np.average(self.exposure, weights=self.weight)
        naive = replace(self.model, threshold=None, gives_probabilities=self.model.task != "regression")
        return replace(self, model=naive, predictions=np.broadcast_to(constant, self.predictions.shape))

    def measure(self, name: str) -> Estimate:
        return MEASURES[name](self)


def scored_rows(audit: Context, given: Dataset | None = None) -> Scored:
    """The rows that count in a score, in the order of `Dataset.labelled`; by default, the audited ones."""
    data = audit.data if given is None else given
    rows = audit.labelled_rows(data)
    return Scored.of(audit.model, data, audit.predictions(data)).take(rows)


def challenger_rows(audit: Context) -> Scored | None:
    """The same rows as `scored_rows`, with the challenger's predictions, to be judged as the model's are."""
    if audit.challenger is None:
        return None
    model, predictions = audit.challenger
    model = replace(model, quantile=audit.model.quantile)
    return Scored.of(model, audit.data, predictions).take(audit.labelled_rows(audit.data))


def reference_rows(audit: Context) -> Scored | None:
    """The reference's rows that have an outcome and a prediction, if there are any."""
    reference = audit.reference
    if reference is None or not len(reference.labelled) or not audit.has_predictions(reference):
        return None
    scored = scored_rows(audit, reference)
    known = np.flatnonzero(~np.isnan(scored.predictions[:, 0]))
    return scored.take(known) if len(known) else None


def score_metric(estimate: Estimate, name: str, tail: float = TAIL) -> Metric:
    """The metric `name` from its estimate which, for one of the `COMPLEMENTS`, is that of the loss ratio."""
    lower, upper = estimate.limits(tail)
    if name in COMPLEMENTS:
        return Metric(1 - estimate.value, 1 - upper, 1 - lower)
    return Metric(estimate.value, lower, upper)


def plain_loss(model: Model) -> str:
    """The loss by which two sets of rows are compared."""
    if model.quantile is not None:
        return "pinball_loss"
    return "mae" if model.task == "regression" else "brier" if model.gives_probabilities else "error_rate"


def precision(scored: Scored, of_class: int) -> Estimate:
    return scored.share(scored.target == of_class, among=scored.chosen == of_class)


def recall(scored: Scored, of_class: int) -> Estimate:
    return scored.share(scored.chosen == of_class, among=scored.target == of_class)


def f1(scored: Scored, of_class: int) -> Estimate:
    """2·TP / (2·TP + FP + FN): the share of hits when each hit counts twice and true negatives not at all."""
    actual, chosen = scored.target == of_class, scored.chosen == of_class
    estimate = scored.share(actual & chosen, among=actual.astype(int) + chosen)
    return replace(estimate, hidden=hidden_variance(scored.weight * (actual | chosen)))


def row_losses(scored: Scored, name: str) -> np.ndarray:
    """Each row's part in "log_loss", "pinball_loss", "error_rate" or "mae"; otherwise its squared error."""
    if name == "log_loss":
        given = (scored.predictions * scored.observed).sum(axis=1)
        if scored.model.task == "binary":
            given = np.where(scored.observed[:, 0], given, 1 - scored.predictions[:, 0])
        # scikit-learn's floor, which keeps one confident mistake from making the loss infinite.
        return np.asarray(-np.log(np.clip(given, np.finfo(float).eps, 1)))
    if name == "pinball_loss":
        return pinball_losses(scored.target, scored.predictions[:, 0], scored.quantile)
    if name == "error_rate":
        return np.asarray(scored.chosen != scored.target, dtype=float)
    errors = scored.predictions - scored.observed
    return np.asarray((np.abs(errors) if name == "mae" else errors**2).sum(axis=1))


def _rmse(scored: Scored) -> Estimate:
    squared = scored.mean(scored.errors**2, "positive")
    root = np.sqrt(squared.value)
    return replace(squared, value=root, influence=squared.influence / (2 * root or 1))


def _unexplained(scored: Scored) -> Estimate:
    """1 − R², which is positive and skewed, so that R² takes its interval from this."""
    centred = (scored.target - np.average(scored.target, weights=scored.weight)) * (np.ptp(scored.target) > 0)
    return ratio(scored.mean(scored.errors**2), scored.mean(centred**2))


def _pinball_share(scored: Scored) -> Estimate:
    """1 − D²: the pinball loss over that of the best constant."""
    return ratio(*(side.measure("pinball_loss") for side in (scored, scored.baseline())))


def _coverage_with_ties(scored: Scored) -> Estimate:
    """The coverage, with as many ties counted as covered as bring it nearest to the quantile."""
    breached = scored.breaches.settled(np.zeros(len(scored), dtype=np.intp), 1)
    return scored.mean(1 - breached if scored.quantile >= 0.5 else breached, "share")


def _shrinkage(scored: Scored) -> Estimate:
    """The slope of the outcomes on the predictions, over all outputs: 1 where differences come true."""
    predicted, observed = (
        side - np.average(side, axis=0, weights=scored.weight)
        for side in (scored.predictions, scored.observed)
    )
    varies = np.ptp(scored.predictions, axis=0) > 0
    shared, own = (scored.mean((predicted * side * varies).sum(axis=1)) for side in (observed, predicted))
    return replace(ratio(shared, own), range="real")


def _mape(scored: Scored) -> Estimate:
    size = np.abs(scored.target)
    return scored.mean(np.abs(scored.errors) / np.where(size > 0, size, np.nan), "positive")


def _lorenz_gini(scored: Scored) -> Estimate:
    """Twice the chance that a unit of outcome has a higher predicted rate than one of exposure, minus 1."""
    rows = len(scored)
    weight = np.r_[scored.weight * np.maximum(scored.target, 0), scored.volume]
    area = Ranking(np.arange(2 * rows) < rows, np.tile(scored.rates, 2), weight).roc_auc()
    influence = 2 * (area.influence[:rows] + area.influence[rows:])
    return replace(scored.mean(scored.target), value=2 * area.value - 1, influence=influence)


def _over_classes(measure: Callable[[Scored, int], Estimate]) -> Callable[[Scored], Estimate]:
    """The positive class's figure, or the mean over the classes for which it exists."""

    def combined(scored: Scored) -> Estimate:
        if scored.model.task == "binary":
            return measure(scored, scored.model.positive)
        return average(measure(scored, of_class) for of_class in scored.judged_classes)

    return combined


MEASURES: dict[str, Callable[[Scored], Estimate]] = {
    "rmse": _rmse,
    "mae": lambda scored: scored.mean(row_losses(scored, "mae"), "positive"),
    "unexplained": _unexplained,
    "shrinkage": _shrinkage,
    "mape": _mape,
    "mean_error": lambda scored: scored.mean(scored.errors),
    "pinball_loss": lambda scored: scored.mean(row_losses(scored, "pinball_loss"), "positive"),
    "pinball_share": _pinball_share,
    "coverage": lambda scored: scored.share(scored.errors >= 0),
    "adjusted_coverage": _coverage_with_ties,
    "poisson_deviance": lambda scored: scored.deviance(POISSON),
    "gamma_deviance": lambda scored: scored.deviance(GAMMA),
    "lorenz_gini": _lorenz_gini,
    "roc_auc": lambda scored: average(ranking.roc_auc() for ranking in scored.rankings),
    "average_precision": lambda scored: average(ranking.average_precision() for ranking in scored.rankings),
    "log_loss": lambda scored: scored.mean(row_losses(scored, "log_loss"), "positive"),
    "brier": lambda scored: scored.mean(row_losses(scored, "brier"), "positive"),
    "accuracy": lambda scored: scored.share(scored.chosen == scored.target),
    "error_rate": lambda scored: scored.share(scored.chosen != scored.target),
    "balanced_accuracy": lambda scored: average(recall(scored, c) for c in range(len(scored.model.classes))),
    "precision": _over_classes(precision),
    "recall": _over_classes(recall),
    "specificity": lambda scored: recall(scored, 1 - scored.model.positive),
    "f1": _over_classes(f1),
}
