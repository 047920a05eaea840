"""A model with its two samples, ready to be given a fault."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, neural_network
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.inspection import permutation_importance
from sklearn.metrics import log_loss, mean_pinball_loss, mean_poisson_deviance, mean_squared_error
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.faults.datasets import DATA_SETS, DataSet

# A model is well fitted if its held-out loss is within this of the best family's.
WELL_FITTED = 1.05


def learners(data_set: DataSet, rows: int) -> dict[str, Any]:
    """Each family that can fit the task, regularised as a careful modeller would."""
    leaf, stop = max(10, rows // 500), {"early_stopping": True, "random_state": 0}
    forest = {"n_estimators": 60, "min_samples_leaf": leaf, "max_features": 0.5, "random_state": 0}
    booster = {"max_depth": 4 if rows < 2500 else 6, "max_iter": 200, "learning_rate": 0.07}
    booster |= {"validation_fraction": 0.2, **stop}
    layers = {"hidden_layer_sizes": (24,), "alpha": 0.05, "learning_rate_init": 0.01, "batch_size": 64}
    layers |= stop
    if data_set.task != "regression":
        return {
            "linear": linear_model.LogisticRegression(max_iter=500),
            "forest": ensemble.RandomForestClassifier(**forest),
            "booster": ensemble.HistGradientBoostingClassifier(**booster),
            "perceptron": neural_network.MLPClassifier(**layers),
        }
    if quantile := data_set.quantile:
        return {
            "linear": linear_model.QuantileRegressor(quantile=quantile, alpha=0),
            "booster": ensemble.HistGradientBoostingRegressor(loss="quantile", quantile=quantile, **booster),
        }
    if data_set.has_exposure:
        return {
            "linear": linear_model.PoissonRegressor(alpha=1e-3, max_iter=500),
            "forest": ensemble.RandomForestRegressor(criterion="poisson", **forest),
            "booster": ensemble.HistGradientBoostingRegressor(loss="poisson", **booster),
        }
    perceptron = neural_network.MLPRegressor(**layers)
    return {
        "linear": linear_model.Ridge(),
        "forest": ensemble.RandomForestRegressor(**forest),
        "booster": ensemble.HistGradientBoostingRegressor(**booster),
        "perceptron": TransformedTargetRegressor(perceptron, transformer=StandardScaler()),
    }


def families(name: str) -> list[str]:
    return list(learners(DATA_SETS[name], 0))


@dataclass(frozen=True)
class Case:
    data_set: DataSet
    family: str
    train: pd.DataFrame
    test: pd.DataFrame
    inputs: tuple[str, ...]
    model: Any = None
    data_keys: dict[str, Any] = field(default_factory=dict)
    groups: tuple[str, ...] = ()
    # A finding must name one of these, if there are any.
    blamed: tuple[str, ...] = ()
    # The share of the held-out loss that undoing an incident removes, where that was measured.
    harm: float | None = None

    def fitted(self, last_step: Any = None, weights: Any = None) -> Self:
        encode = make_column_transformer(
            (
                make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
                make_column_selector(dtype_include="number"),
            ),
            remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        )
        if last_step is None:
            last_step = learners(self.data_set, len(self.train))[self.family]
        model, target = Pipeline([("encode", encode), ("learn", last_step)]), self.train["y"]
        if self.data_set.has_exposure:
            target, weights = target / self.train["exposure"], self.train["exposure"]
        weighting = {} if weights is None else {"learn__sample_weight": np.asarray(weights)}
        return replace(self, model=model.fit(self.train[list(self.inputs)], target, **weighting))

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        if callable(self.model):
            return np.asarray(self.model(rows[list(self.inputs)]))
        ask = self.model.predict if self.data_set.task == "regression" else self.model.predict_proba
        return np.asarray(ask(rows[list(self.inputs)]))

    def with_column(self, name: str, make: Callable[[pd.DataFrame], Any], *, is_input: bool = False) -> Self:
        train, test = (rows.assign(**{name: make(rows)}) for rows in (self.train, self.test))
        case = replace(self, train=train, test=test)
        return replace(case, inputs=(*self.inputs, name), blamed=(name,)).fitted() if is_input else case

    def served(self, name: str, change: Callable[[pd.Series], Any]) -> Self:
        """The model behind code that changes one input on its way in. The files keep the true values."""
        return replace(
            self, model=lambda rows: self.predict(rows.assign(**{name: change(rows[name])})), blamed=(name,)
        )

    def with_audited(self, columns: dict[str, Any]) -> Self:
        """The same model and reference, with these columns of the audited rows replaced and blamed."""
        return replace(self, test=self.test.assign(**columns), blamed=tuple(columns))

    def shifted(self, by: Callable[[pd.DataFrame], Any], *blamed: str) -> Self:
        """The model with `by` added: in the target's standard deviations, or to the last class's log-odds."""
        spread = self.train["y"].std()

        def predict(rows: pd.DataFrame) -> np.ndarray:
            own, shift = self.predict(rows), np.asarray(by(rows), dtype=float)
            if self.data_set.task == "regression":
                return own + spread * shift
            own[:, -1] = (own[:, -1] + 1e-4) * np.exp(np.clip(shift, -50, 50))
            return own / own.sum(axis=1, keepdims=True)

        return replace(self, model=predict, blamed=blamed)

    def made_true(self, rng: np.random.Generator) -> Self:
        """The same model, with the outcomes of both samples drawn from its own predictions."""

        def outcomes(rows: pd.DataFrame) -> np.ndarray:
            expected = self.predict(rows)
            if self.data_set.has_exposure:
                return rng.poisson(expected * rows["exposure"])
            if self.data_set.task == "regression":
                errors, quantile = (rows["y"] - expected).to_numpy(), self.data_set.quantile
                centre = errors.mean() if quantile is None else np.quantile(errors, quantile)
                return expected + rng.choice(errors - centre, len(rows))
            return (rng.random(len(rows))[:, None] > expected.cumsum(axis=1)[:, :-1]).sum(axis=1)

        return self.with_column("y", outcomes)

    def loss_on(self, rows: pd.DataFrame) -> float:
        """By scikit-learn's metrics, so that no judgement of a case depends on reportgen."""
        predicted, y = self.predict(rows), rows["y"]
        if self.data_set.task != "regression":
            return float(log_loss(y, predicted, labels=range(predicted.shape[1])))
        if self.data_set.has_exposure:
            return float(mean_poisson_deviance(y, np.maximum(predicted * rows["exposure"], 1e-6)))
        if self.data_set.quantile:
            return float(mean_pinball_loss(y, predicted, alpha=self.data_set.quantile))
        return float(mean_squared_error(y, predicted))

    @cached_property
    def loss(self) -> float:
        return self.loss_on(self.test)

    @cached_property
    def ranked_inputs(self) -> list[str]:
        """The inputs by scikit-learn's permutation importance on held-out rows, the most important first."""
        rows, inputs = self.test[:2000], list(self.inputs)

        def score(_model: Any, shuffled: pd.DataFrame, _y: Any) -> float:
            return -self.loss_on(rows.assign(**shuffled))

        found = permutation_importance(
            self.model, rows[inputs], rows["y"], scoring=score, n_repeats=3, random_state=0
        )
        return [inputs[position] for position in np.argsort(-found.importances_mean)]


@lru_cache(maxsize=8)
def ordinary(name: str, family: str, seed: int) -> Case:
    """A model fitted on a random half of the rows."""
    rows = DATA_SETS[name].load().sample(frac=1, random_state=seed).reset_index(drop=True)
    train, test = rows[: len(rows) // 2], rows[len(rows) // 2 :].reset_index(drop=True)
    inputs = tuple(column for column in rows if column not in ("y", "exposure"))
    return Case(DATA_SETS[name], family, train, test, inputs).fitted()


def well_fitted(name: str, seed: int) -> list[str]:
    """The families whose held-out loss is close to the best."""
    losses = {family: ordinary(name, family, seed).loss for family in families(name)}
    return [family for family, loss in losses.items() if loss <= WELL_FITTED * min(losses.values())]
