"""Why the loss has changed: another mix of inputs, or another relation between inputs and outcomes.

This is the decomposition of Cai, Namkoong and Yadlowsky (DISDE), with the audited rows' inputs as the common
distribution. The loss that the reference would have with those inputs is estimated by density ratios and by a
regression of the loss together, each cross-fitted, so that an error in either alone does little harm.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from reportgen.methods.drift.terms import fitted_link, input_terms, prediction_terms
from reportgen.plugin import Audit, Dataset, Feature, Metric
from reportgen.stats.clusters import shuffled_units
from reportgen.stats.estimates import Estimate, change, difference, mean
from reportgen.stats.extremes import STRICT_TAIL
from reportgen.stats.intervals import effective_rows
from reportgen.stats.losses import Loss, per_exposure
from reportgen.stats.scores import Scored, row_losses

MOST_ROWS, FEWEST_ROWS = 10_000, 50
FOLDS = 3
# The samples overlap too little where this share of the audited rows has a density ratio above the limit.
HIGHEST_RATIO, MOST_UNMATCHED = 20, 0.15


@dataclass(frozen=True, eq=False)
class Side:
    """Labelled rows of one sample, with the loss by which they are judged."""

    data: Dataset
    scored: Scored
    loss: Loss

    @classmethod
    def of(cls, audit: Audit, sample: Dataset, predictions: np.ndarray, like: "Side | None" = None) -> "Side":
        scored = Scored.of(audit.model, sample, predictions)
        return cls(sample, scored, Loss.of(scored, like.loss if like else None))

    @property
    def gives_labels(self) -> bool:
        """Whether it is a classifier without probabilities, which is judged by its error rate."""
        return bool(self.scored.model.classes) and not self.scored.model.gives_probabilities

    @property
    def loss_name(self) -> str:
        return "error rate" if self.gives_labels else self.loss.name

    @cached_property
    def link(self) -> np.ndarray:
        return self.scored.predictions if self.gives_labels else self.loss.link(per_exposure(self.scored))

    @cached_property
    def losses(self) -> np.ndarray:
        return row_losses(self.scored, "error_rate") if self.gives_labels else self.loss.rows(self.link)

    @cached_property
    def mean_loss(self) -> Estimate:
        return self.loss.mean(self.losses)


def predicted_sample(audit: Audit, data: Dataset, *, labelled: bool) -> tuple[Dataset, np.ndarray]:
    """A bounded sample of the rows that have a prediction, with those predictions."""
    whole = audit.sample("all", of=data)
    sample = audit.sample(audit.scaled(MOST_ROWS), of=data, labelled=labelled)
    predictions = audit.predictions(whole)[np.searchsorted(whole.row, sample.row)]
    known = np.flatnonzero(~np.isnan(predictions[:, 0]))
    return sample.take(known), predictions[known]


def labelled_sides(audit: Audit) -> tuple[Side | None, Side | None]:
    """The reference and the audited rows; None for one with too few outcomes or predictions."""

    def side(data: Dataset | None, like: Side | None) -> Side | None:
        if data is None or len(data.labelled) < FEWEST_ROWS or not audit.has_predictions(data):
            return None
        sample, predictions = predicted_sample(audit, data, labelled=True)
        found = Side.of(audit, sample, predictions, like) if len(sample) >= FEWEST_ROWS else None
        return found if found and np.isfinite(found.losses).all() else None

    now = side(audit.data, None)
    return side(audit.reference, now), now


def is_fitted(before: Side, now: Side) -> bool:
    """Whether the reference shows the mark of training rows: predictions that lean towards each row's own
    outcome. They are then exact, or the residuals rise with them, and surely more than in the audited rows.
    """
    if before.mean_loss.value < now.mean_loss.value / 100:
        return True
    if before.gives_labels or before.loss.family == "quantile":
        return False
    earlier, later = _lean(before), _lean(now)
    return bool(earlier.limits(STRICT_TAIL)[0] > 0 and (change(later, earlier).lower or 0) > 0)


def _lean(side: Side) -> Estimate:
    """The covariance of the residuals with the predictions on the link scale."""
    loss = side.loss
    residuals, centred = loss.observed - per_exposure(side.scored), side.link - side.link.mean(axis=0)
    return mean((residuals * centred).sum(axis=1), loss.weight, cluster=loss.cluster)


class Mix:
    """The reference's rows followed by the audited ones, and how to weight the first to match the second."""

    def __init__(
        self,
        sides: tuple[Dataset, Dataset],
        features: list[Feature],
        link: np.ndarray | None,
        rng: np.random.Generator,
    ) -> None:
        """`features` come in order of their drift. `link` is the predictions for all the rows."""
        self.sides, self.is_current = sides, np.repeat([False, True], list(map(len, sides)))
        frame = pd.concat([side.frame for side in sides], ignore_index=True)
        self.terms = input_terms(frame, features, min(map(len, sides)))
        if link is not None:
            self.terms = np.column_stack([self.terms, prediction_terms(link)])
        volumes = [side.weight * (1 if side.exposure is None else side.exposure) for side in sides]
        self.weight = np.concatenate([volume / volume.sum() for volume in volumes])
        self.fold = np.concatenate([shuffled_units(len(side), side.cluster, rng) % FOLDS for side in sides])

    @cached_property
    def log_ratio(self) -> np.ndarray:
        """For each row, the log of the audited rows' density at its inputs over the reference's."""
        return self._cross_fitted(Loss("binomial", 1.0 * self.is_current[:, None], self.weight))

    @cached_property
    def ratio(self) -> np.ndarray:
        """The factor for the weight of each reference row."""
        return np.asarray(np.exp(self.log_ratio[~self.is_current].clip(-30, np.log(2 * HIGHEST_RATIO))))

    @property
    def overlaps(self) -> bool:
        """Whether the reference has enough rows like the audited ones."""
        if any(len(np.unique(self.fold[self.is_current == now])) < FOLDS for now in (False, True)):
            return False
        unmatched = self.weight[self.is_current & (self.log_ratio > np.log(HIGHEST_RATIO))].sum()
        matching = effective_rows(self.weight[~self.is_current] * self.ratio)
        return bool(unmatched <= MOST_UNMATCHED and matching >= FEWEST_ROWS / 2)

    def expected(self, losses: np.ndarray) -> np.ndarray:
        """For every row, the mean of the reference's `losses` where its inputs are like that row's."""
        padding = (0, int(self.is_current.sum()))
        weight = self.weight * np.pad(np.sqrt(self.ratio), padding)
        return self._cross_fitted(Loss("normal", np.pad(losses, padding)[:, None], weight))

    def _cross_fitted(self, loss: Loss) -> np.ndarray:
        values = np.zeros(len(self.fold))
        for unseen in (self.fold == fold for fold in range(FOLDS)):
            values[unseen] = fitted_link(loss, self.terms, ~unseen)[unseen, 0]
        return values


def split(before: Side, now: Side, mix: Mix) -> tuple[Metric, Metric]:
    """The parts of the change in loss that are due to the mix and to the relation. They add up to it."""
    earlier, later = np.split(mix.expected(before.losses), [len(before.losses)])
    plain, cluster = replace(before.mean_loss, range="real"), before.loss.cluster
    missed = mean(before.losses - earlier, before.loss.weight * mix.ratio, cluster=cluster)
    expected, excess = (
        mean(values, now.loss.weight, cluster=now.loss.cluster) for values in (later, now.losses - later)
    )
    return change(difference(plain, missed), expected), change(missed, excess)
