"""Each metric's expectation on some rows: from calibrated probabilities for classes (confidence-based
performance estimation), and from each row's predicted loss for a regression (direct loss estimation)."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from reportgen.methods.estimated.fitting import Fit, pair_sum
from reportgen.methods.estimated.terms import Rows, Terms
from reportgen.plugin import Metric, Model
from reportgen.stats.clusters import cluster_sums
from reportgen.stats.deviance import POISSON
from reportgen.stats.estimates import TAIL
from reportgen.stats.intervals import effective_rows, wilson
from reportgen.stats.losses import FLOOR, Loss
from reportgen.stats.scores import Scored, row_losses

# An additive model misses interactions. Its error has a standard deviation of this share of the change that
# it predicts, which brings the intervals' coverage under a shift to about 95%.
FORM_ERROR = 0.1


@dataclass(frozen=True)
class Expected:
    """A metric's expectation, with the variances that are due to the fit, to the outcomes of the rows that
    were used, and to the choice of those rows. They are the `share` of the rows that it speaks for."""

    value: float
    is_loss: bool
    of_fit: float
    of_outcomes: float
    of_rows: float
    share: float
    freedom: float

    def limits(self, tail: float = TAIL) -> tuple[float, float]:
        """For what will be measured on all the rows that it speaks for."""
        variance = self.of_fit + self.share * self.of_outcomes + (1 - self.share) * self.of_rows
        if not variance > 0:
            return self.value, self.value
        if not self.is_loss:
            return wilson(self.value, max(self.value * (1 - self.value) / variance, 1), tail, self.freedom)
        factor = np.exp(min(-stdtrit(self.freedom, tail) * np.sqrt(variance) / self.value, 50))
        return self.value / factor, self.value * factor

    def metric(self) -> Metric:
        return Metric(self.value, *self.limits())

    def of_population(self) -> "Expected":
        """For the population from which the rows came."""
        return replace(self, share=0)


def metric_names(model: Model) -> list[str]:
    """The metrics that can be estimated, the leading one first."""
    if model.task == "regression":
        return ["pinball_loss"] * (model.quantile is not None) + ["mae", "rmse"]
    names = [] if model.gives_labels else ["roc_auc", "average_precision"]
    names += ["accuracy", "balanced_accuracy", "precision", "recall"]
    names += ["specificity"] * (model.task == "binary")
    return [*names, "f1", *["log_loss", "brier"] * model.gives_probabilities]


class Estimator:
    """What the `basis`, which has outcomes, says of the performance on any other rows."""

    def __init__(self, basis: Rows, inputs: list[str], rng: np.random.Generator) -> None:
        self.basis, scored = basis, basis.scored
        self.measured = {name: scored.measure(name).value for name in metric_names(scored.model)}
        self.terms = Terms.of(basis, inputs)
        design, groups = self.terms.design(basis)
        self.freedom = max(effective_rows(scored.weight, scored.cluster) - 1, 1)
        if scored.model.task != "regression":
            self.fits = {"classes": Fit.of(Loss.of(scored), design, groups)}
            return
        self.fits = {}
        for name in metric_names(scored.model):
            # As multiples of their mean, so that the target's unit makes no difference.
            losses = row_losses(scored, name)[:, None] / (
                self.measured[name] ** (2 if name == "rmse" else 1) or 1
            )
            loss = Loss("tweedie", np.maximum(losses, FLOOR), scored.weight, scored.cluster, POISSON)
            self.fits[name] = Fit.of(loss, design, groups)
        self._leading, fit = next(iter(self.fits.items()))
        self._interactions, self._second_opinion = self._boost(fit, design, rng), self._boost_loss(fit.loss)

    def _tree_inputs(self, rows: Rows) -> np.ndarray:
        encoding = self.terms.encoding
        bins = encoding.bins(encoding.read(rows.data, rows.positions)).reshape(len(rows), -1)
        return np.c_[bins, rows.scored.predictions]

    def _boost_loss(self, loss: Loss) -> Callable[[Rows], np.ndarray]:
        """Each row's loss by boosting alone. It extrapolates no trend, and so errs in other ways."""
        from sklearn.ensemble import HistGradientBoostingRegressor

        def inputs(rows: Rows) -> np.ndarray:
            exposure = [] if rows.scored.exposure is None else [rows.scored.exposure]
            return np.column_stack([self._tree_inputs(rows), *exposure])

        booster = HistGradientBoostingRegressor(
            categorical_features=np.flatnonzero(self.terms.encoding.is_categorical),
            early_stopping=False,
            random_state=0,
        )
        booster.fit(inputs(self.basis), loss.observed[:, 0], sample_weight=loss.weight)
        return lambda rows: booster.predict(inputs(rows)).clip(0)

    def _boost(self, fit: Fit, design: np.ndarray, rng: np.random.Generator) -> Callable[[Rows], np.ndarray]:
        """The factor by which a row's error exceeds what the additive model expects, by gradient boosting."""
        from reportgen.stats.benchmarks.learners import Training, fit_booster

        encoding, expected, inputs = self.terms.encoding, fit.predict(design), self._tree_inputs
        weight = fit.loss.weight * expected[:, 0]
        left = replace(fit.loss, observed=fit.loss.observed / expected, weight=weight / weight.mean())
        training = Training(inputs(self.basis), left, np.zeros(len(left), dtype=int))
        predict = fit_booster(training, [*encoding.is_categorical, False], rng)
        level = np.average(predict(training.inputs)[:, 0], weights=weight)
        return lambda rows: predict(inputs(rows))[:, 0] / level

    def expected(self, rows: Rows, names: Iterable[str], total: int) -> dict[str, Expected]:
        """The metrics on `total` rows, of which these are a random sample. Their outcomes are not read."""
        scored, design = rows.scored, self.terms.design(rows)[0]
        classes = self.fits.get("classes")
        possible = None if classes is None else _Possible(scored, classes, design)
        found, factor = {}, np.ones(len(rows)) if classes else self._interactions(rows)
        for name in names:
            fit = classes or self.fits[name]
            if possible is None:
                losses = fit.predict(design)[:, 0] * factor ** (2 if name == "rmse" else 1)
                if name == self._leading:
                    losses = (losses + self._second_opinion(rows)) / 2
                parts = _expected_loss(scored, fit, losses, name, self.measured[name])
            else:
                parts = possible.expected(name)
            value, is_loss, slopes, noise, influence = parts
            # A rate at a threshold also moves with the predictions alone, which are known.
            moved = value - self.measured[name] if is_loss or name == "roc_auc" else 0
            found[name] = Expected(
                value,
                is_loss,
                fit.variance(design, slopes) + (FORM_ERROR * np.nan_to_num(moved)) ** 2,
                noise + max(fit.cluster_variance * pair_sum(slopes, scored.cluster), 0),
                float((cluster_sums(influence, scored.cluster) ** 2).sum()),
                len(rows) / total,
                self.freedom,
            )
        return found


# A metric's expectation; whether it is a loss; its derivatives (rows, outputs) by each row's link; its
# variance if the outcomes are independent; and each row's influence on it.
_Parts = tuple[float, bool, np.ndarray, float, np.ndarray]


def _expected_loss(scored: Scored, fit: Fit, losses: np.ndarray, name: str, usual: float) -> _Parts:
    """The fit predicts multiples of the mean loss on the rows whose metric is `usual`."""
    share, root = scored.weight / scored.weight.sum(), 0.5 if name == "rmse" else 1.0
    mean = float(share @ losses)
    # A loss may vary as a count does or as an amount does. The larger variance is taken.
    noise = max(scale * share**2 @ losses**power for power, scale in enumerate(fit.dispersions, 1))
    value = usual * mean**root
    slope = root * value / mean
    return value, True, slope * (share * losses)[:, None], slope**2 * noise, slope * share * (losses - mean)


class _Possible:
    """Each row once for each class, weighted by that class's probability. Scoring these rows as if they were
    real gives each metric's expectation by the very definition that will measure it."""

    def __init__(self, scored: Scored, fit: Fit, design: np.ndarray) -> None:
        model, given = scored.model, fit.predict(design).T.clip(1e-12, 1 - 1e-12)
        self.outputs = scored.judged_classes
        if model.task == "binary":
            given = np.r_[1 - given, given] if model.positive else np.r_[given, 1 - given]
        else:
            # As in a measurement, a class that never occurs has no score.
            given = given * (fit.loss.observed.T.sum(axis=1, keepdims=True) > 0)
        self.chances = given / given.sum(axis=0)
        target = np.arange(len(given)).repeat(len(scored))
        predictions = np.tile(scored.predictions, (len(given), 1))
        self.scored = Scored(model, target, predictions, (self.chances * scored.weight).ravel())

    def expected(self, name: str) -> _Parts:
        estimate = self.scored.measure(name)
        influence = np.resize(estimate.influence, self.chances.shape)
        of_row = influence.sum(axis=0)
        slopes = influence - self.chances * of_row
        noise = float((slopes**2 / np.maximum(self.chances, 1e-300)).sum())
        return estimate.value, estimate.range == "positive", slopes[self.outputs].T, noise, of_row
