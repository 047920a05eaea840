"""Predictions beside true outcomes, and the usual measures of how well they match."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from reportgen.data.dataset import Dataset
from reportgen.methods.audit import Audit
from reportgen.methods.shared.estimates import Estimate, average, mean, ratio, share
from reportgen.methods.shared.ranking import Ranking
from reportgen.models.model import Model


@dataclass(frozen=True, eq=False)
class Scored:
    """Rows with a target and a positive weight. `predictions` is (rows, outputs); the rest are (rows,)."""

    model: Model
    target: np.ndarray
    predictions: np.ndarray
    weight: np.ndarray

    def __len__(self) -> int:
        return len(self.target)

    def take(self, positions: np.ndarray) -> Self:
        return type(self)(
            self.model, self.target[positions], self.predictions[positions], self.weight[positions]
        )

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
        return Ranking(self.target == of_class, self.score(of_class), self.weight)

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
        """What knowing no input allows: the mean target, or the class shares and the commonest class."""
        constant = np.average(self.observed, axis=0, weights=self.weight)
        naive = replace(self.model, threshold=None, gives_probabilities=self.model.task != "regression")
        return replace(self, model=naive, predictions=np.broadcast_to(constant, self.predictions.shape))

    def measure(self, name: str) -> Estimate:
        return MEASURES[name](self)


def scored_rows(audit: Audit, of: Dataset | None = None) -> Scored:
    """The rows that count in a score, in the order of `Dataset.labelled`; by default, the audited ones."""
    data = audit.data if of is None else of
    rows = audit.labelled_rows(data)
    assert data.target is not None
    return Scored(audit.model, data.target, audit.predictions(data), data.weight).take(rows)


def plain_loss(model: Model) -> str:
    """The loss by which two sets of rows are compared."""
    return "mae" if model.task == "regression" else "brier" if model.gives_probabilities else "error_rate"


def precision(scored: Scored, of_class: int) -> Estimate:
    return share(scored.target == of_class, scored.weight * (scored.chosen == of_class))


def recall(scored: Scored, of_class: int) -> Estimate:
    return share(scored.chosen == of_class, scored.weight * (scored.target == of_class))


def f1(scored: Scored, of_class: int) -> Estimate:
    """2·TP / (2·TP + FP + FN): the share of hits when each hit counts twice and true negatives not at all."""
    actual, chosen = scored.target == of_class, scored.chosen == of_class
    return share(actual & chosen, scored.weight * (actual.astype(int) + chosen))


def row_losses(scored: Scored, name: str) -> np.ndarray:
    """Each row's part in "mae", "brier" or "error_rate"."""
    if name == "error_rate":
        return np.asarray(scored.chosen != scored.target, dtype=float)
    errors = scored.predictions - scored.observed
    return np.asarray((np.abs(errors) if name == "mae" else errors**2).sum(axis=1))


def _rmse(scored: Scored) -> Estimate:
    squared = mean(scored.errors**2, scored.weight, "positive")
    root = np.sqrt(squared.value)
    return replace(squared, value=root, influence=squared.influence / (2 * root or 1))


def _unexplained(scored: Scored) -> Estimate:
    """1 − R², which is positive and skewed, so that R² takes its interval from this."""
    centred = (scored.target - np.average(scored.target, weights=scored.weight)) * (np.ptp(scored.target) > 0)
    return ratio(mean(scored.errors**2, scored.weight), mean(centred**2, scored.weight))


def _mape(scored: Scored) -> Estimate:
    size = np.abs(scored.target)
    return mean(np.abs(scored.errors) / np.where(size > 0, size, np.nan), scored.weight, "positive")


def _log_loss(scored: Scored) -> Estimate:
    given = (scored.predictions * scored.observed).sum(axis=1)
    if scored.model.task == "binary":
        given = np.where(scored.observed[:, 0], given, 1 - scored.predictions[:, 0])
    # scikit-learn's floor, which keeps one confident mistake from making the loss infinite.
    return mean(-np.log(np.clip(given, np.finfo(float).eps, 1)), scored.weight, "positive")


def _over_classes(measure: Callable[[Scored, int], Estimate]) -> Callable[[Scored], Estimate]:
    """The positive class's figure, or the mean over the classes for which it exists."""

    def combined(scored: Scored) -> Estimate:
        if scored.model.task == "binary":
            return measure(scored, scored.model.positive)
        return average(measure(scored, of_class) for of_class in scored.judged_classes)

    return combined


MEASURES: dict[str, Callable[[Scored], Estimate]] = {
    "rmse": _rmse,
    "mae": lambda scored: mean(row_losses(scored, "mae"), scored.weight, "positive"),
    "unexplained": _unexplained,
    "mape": _mape,
    "mean_error": lambda scored: mean(scored.errors, scored.weight),
    "roc_auc": lambda scored: average(ranking.roc_auc() for ranking in scored.rankings),
    "average_precision": lambda scored: average(ranking.average_precision() for ranking in scored.rankings),
    "log_loss": _log_loss,
    "brier": lambda scored: mean(row_losses(scored, "brier"), scored.weight, "positive"),
    "accuracy": lambda scored: share(scored.chosen == scored.target, scored.weight),
    "error_rate": lambda scored: share(scored.chosen != scored.target, scored.weight),
    "balanced_accuracy": lambda scored: average(recall(scored, c) for c in range(len(scored.model.classes))),
    "precision": _over_classes(precision),
    "recall": _over_classes(recall),
    "specificity": lambda scored: recall(scored, 1 - scored.model.positive),
    "f1": _over_classes(f1),
}
