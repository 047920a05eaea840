"""The two benchmarks. Each is tuned on held-out units of the reference, and never sees an audited row."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from typing import Any, Self

import numpy as np
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge, TweedieRegressor

from reportgen.stats.clusters import shuffled_units
from reportgen.stats.corrections import FREE, Regression
from reportgen.stats.deviance import GAMMA
from reportgen.stats.losses import Loss
from reportgen.stats.quantiles import weighted_quantile

# The ridge penalties that are tried, in rows' worth of evidence that a term has no effect.
PENALTIES = (300.0, 30.0, 3.0, 0.3, 0.01)
# With this many rows for each term, the penalty hardly matters, and is not tuned.
AMPLE_ROWS, USUAL_PENALTY = 50, 1.0
# Newton's method is the quicker up to this many coefficients.
MOST_NEWTON_TERMS = 150
# Below this many rows times outputs, one held-out part is too noisy, and several boosters are averaged.
SMALL_DATA, BOOSTERS = 5000, 3
# The faster learning rate is for much data, where it costs little accuracy, and for few rounds.
USUAL_RATE, FAST_RATE, LARGE_DATA = 0.12, 0.22, 10_000
FIRST_ROUNDS, MOST_ROUNDS, MOST_TREES = 60, 480, 720
# Boosting ends once the last third of its rounds has removed less than this share of the loss removed so far.
CONVERGED = 0.01

# From encoded inputs to predictions (rows, outputs).
Predict = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Training:
    """Encoded rows, with their outcomes, weights and units in `loss`."""

    inputs: np.ndarray
    loss: Loss
    # Each row's class, or whether a rare amount occurred.
    kinds: np.ndarray

    def take(self, mask: np.ndarray) -> Self:
        rows = np.flatnonzero(mask)
        return replace(self, inputs=self.inputs[rows], loss=self.loss.take(rows), kinds=self.kinds[rows])

    @property
    def information(self) -> int:
        """Its size in rows, or less where all but one kind of outcome are rare."""
        rare = len(self.kinds) - np.bincount(self.kinds).max()
        return int(min(len(self.kinds), 4 * rare or len(self.kinds)))

    @property
    def is_classes(self) -> bool:
        return self.loss.link_name == "logit"

    def splits(self, parts: int, rng: np.random.Generator) -> Iterator[tuple[Self, Self]]:
        """Rows to fit on and rows to tune on. Each kind of outcome is among the former."""
        units = self.loss.cluster
        if units is not None and len(np.unique(units)) < 2:
            units = None
        ranks = shuffled_units(len(self.kinds), units, rng)
        for part in range(min(parts, ranks.max() + 1)):
            held = ranks % parts == part
            held &= np.isin(self.kinds, self.kinds[~held])
            yield self.take(~held), self.take(held if held.any() else ~held)

    def fit(self, estimator: Any) -> Any:
        outcomes = self.kinds if self.is_classes else self.loss.observed[:, 0]
        return estimator.fit(self.inputs, outcomes, sample_weight=self.loss.weight)

    def outputs(self, estimator: Any, given: np.ndarray) -> np.ndarray:
        """What an estimator gave, as (rows, outputs). A class that it never saw gets half a row's share."""
        if self.loss.family != "multinomial":
            return given.reshape(len(given), -1)[:, -1:]
        shares = np.full((len(given), self.loss.observed.shape[1]), 0.5 / len(self.kinds))
        shares[:, estimator.classes_] = given
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def predict(self, estimator: Any, inputs: np.ndarray) -> np.ndarray:
        return self.outputs(
            estimator, (estimator.predict_proba if self.is_classes else estimator.predict)(inputs)
        )

    def error(self, predictions: np.ndarray) -> float:
        return float(np.average(self.loss.rows(self.loss.link(predictions)), weights=self.loss.weight))


def fit_linear(rows: Training, rng: np.random.Generator) -> Predict:
    """A generalised linear model with a ridge penalty."""
    penalty = USUAL_PENALTY
    if rows.information < AMPLE_ROWS * rows.inputs.shape[1] * rows.loss.observed.shape[1]:
        splits = list(islice(rows.splits(4, rng), BOOSTERS if rows.loss.observed.size < SMALL_DATA else 1))
        least = np.inf
        for tried in PENALTIES:
            error = sum(held.error(_linear(fitted, tried)(held.inputs)) for fitted, held in splits)
            if error > least:
                break
            least, penalty = error, tried
    return _linear(rows, penalty)


def _linear(rows: Training, penalty: float) -> Predict:
    loss = rows.loss
    if loss.family == "quantile":
        return _linear_quantile(rows, penalty)
    is_narrow = rows.inputs.shape[1] * loss.observed.shape[1] <= MOST_NEWTON_TERMS
    solver = "newton-cholesky" if is_narrow else "lbfgs"
    if rows.is_classes:
        estimator = LogisticRegression(C=4 / penalty, solver=solver, tol=1e-4 * len(loss) / loss.weight.sum())
    elif loss.family == "tweedie":
        alpha = penalty / loss.weight.sum()
        estimator = TweedieRegressor(power=loss.parameter, link="log", alpha=alpha, solver=solver, tol=1e-6)
    else:
        estimator = Ridge(alpha=penalty)
    return partial(rows.predict, rows.fit(estimator))


def _linear_quantile(rows: Training, penalty: float) -> Predict:
    """Least squares, corrected by Newton's method on a slightly smoothed pinball loss. scikit-learn's own
    quantile regression is a linear programme, which takes minutes on many rows."""
    loss, start = rows.loss, rows.fit(Ridge(alpha=penalty))
    fitted = start.predict(rows.inputs)
    level = weighted_quantile(loss.observed[:, 0] - fitted, loss.weight, loss.parameter)
    design = np.c_[np.ones(len(loss)), rows.inputs]
    penalties = np.r_[FREE, np.full(rows.inputs.shape[1], penalty)]
    shift, *slopes = Regression(loss, (fitted + level)[:, None], design[None], penalties).solve()[0]
    return lambda inputs: (start.predict(inputs) + level + shift + inputs @ slopes)[:, None]


def fit_booster(rows: Training, is_categorical: list[bool], rng: np.random.Generator) -> Predict:
    """Histogram gradient boosting, stopped at the round that does best on held-out units."""
    boosters = BOOSTERS if rows.loss.observed.size < SMALL_DATA else 1
    splits = islice(rows.splits(4 if boosters > 1 else 8, rng), boosters)
    most_rounds = min(MOST_TREES // (rows.loss.observed.shape[1] * boosters), MOST_ROUNDS)
    fits = [_boost(fitted, held, is_categorical, max(most_rounds, 10)) for fitted, held in splits]
    return lambda inputs: np.mean([fit(inputs) for fit in fits], axis=0)


def _boost(rows: Training, held: Training, is_categorical: list[bool], most_rounds: int) -> Predict:
    """The rounds are doubled until they stop helping. scikit-learn's early stopping would split clusters."""
    booster = _booster(rows, is_categorical, most_rounds)

    def stages(inputs: np.ndarray) -> Iterator[np.ndarray]:
        return iter((booster.staged_predict_proba if rows.is_classes else booster.staged_predict)(inputs))

    rounds = min(FIRST_ROUNDS, most_rounds)
    while True:
        rows.fit(booster.set_params(max_iter=rounds))
        errors = np.array([held.error(rows.outputs(booster, stage)) for stage in stages(held.inputs)])
        lately = errors[: 2 * len(errors) // 3 + 1].min() - errors.min()
        if rounds == most_rounds or lately <= CONVERGED * min(errors[0] - errors.min(), errors.min()):
            break
        rounds = min(2 * rounds, most_rounds)
    best = int(errors.argmin())
    return lambda inputs: rows.outputs(booster, next(islice(stages(inputs), best, None)))


def _booster(rows: Training, is_categorical: list[bool], most_rounds: int) -> Any:
    loss, information = rows.loss, rows.information
    settings = {
        "learning_rate": FAST_RATE if information >= LARGE_DATA or most_rounds < FIRST_ROUNDS else USUAL_RATE,
        "max_leaf_nodes": int(np.clip(np.sqrt(information) / 5, 4, 31)),
        # Enough rows in a leaf for it to expect some of a rare outcome.
        "min_samples_leaf": max(min(20 * len(loss) // information, len(loss) // 20), 5),
        "l2_regularization": 1.0,
        "categorical_features": is_categorical if any(is_categorical) else None,
        "early_stopping": False,
        "warm_start": True,
        "random_state": 0,
    }
    if rows.is_classes:
        return HistGradientBoostingClassifier(**settings)
    if loss.family == "quantile":
        return HistGradientBoostingRegressor(loss="quantile", quantile=loss.parameter, **settings)
    if loss.family == "tweedie":
        return HistGradientBoostingRegressor(
            loss="gamma" if loss.parameter == GAMMA else "poisson", **settings
        )
    return HistGradientBoostingRegressor(**settings)
