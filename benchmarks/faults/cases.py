"""A model with its two samples, ready to be given a fault."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import ensemble, linear_model, neural_network
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.faults.datasets import HALVES, DataSet

FAMILIES = ("linear", "forest", "booster", "perceptron")
# A model is well fitted if its held-out loss is within this of the best family's.
WELL_FITTED = 1.05


def learner(family: str, task: str, rows: int) -> Any:
    """Each family, regularised as a careful modeller would."""
    leaf, stop = max(10, rows // 500), {"early_stopping": True, "random_state": 0}
    forest = {"n_estimators": 60, "min_samples_leaf": leaf, "max_features": 0.5, "random_state": 0}
    booster = {"max_depth": 4, "max_iter": 200, "learning_rate": 0.07, "validation_fraction": 0.2, **stop}
    layers = {
        "hidden_layer_sizes": (24,),
        "alpha": 0.05,
        "learning_rate_init": 0.01,
        "batch_size": 64,
        **stop,
    }
    if task == "regression":
        perceptron = TransformedTargetRegressor(
            neural_network.MLPRegressor(**layers), transformer=StandardScaler()
        )
        trees = ensemble.RandomForestRegressor(**forest), ensemble.HistGradientBoostingRegressor(**booster)
        return (linear_model.Ridge(), *trees, perceptron)[FAMILIES.index(family)]
    trees = ensemble.RandomForestClassifier(**forest), ensemble.HistGradientBoostingClassifier(**booster)
    linear = linear_model.LogisticRegression(max_iter=500)
    return (linear, *trees, neural_network.MLPClassifier(**layers))[FAMILIES.index(family)]


@dataclass(frozen=True)
class Case:
    of: DataSet
    family: str
    train: pd.DataFrame
    test: pd.DataFrame
    inputs: tuple[str, ...]
    model: Any = None
    data_keys: dict[str, Any] = field(default_factory=dict)
    groups: tuple[str, ...] = ()
    # A finding must name one of these, if there are any.
    blamed: tuple[str, ...] = ()

    def fitted(self, last_step: Any = None) -> Self:
        encode = make_column_transformer(
            (
                make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
                make_column_selector(dtype_include="number"),
            ),
            remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
        )
        if last_step is None:
            last_step = learner(self.family, self.of.task, len(self.train))
        return replace(
            self, model=make_pipeline(encode, last_step).fit(self.train[list(self.inputs)], self.train["y"])
        )

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        ask = self.model.predict if self.of.task == "regression" else self.model.predict_proba
        return np.asarray(ask(rows[list(self.inputs)]))

    def with_column(self, name: str, make: Callable[[pd.DataFrame], Any], *, is_input: bool = False) -> Self:
        train, test = (rows.assign(**{name: make(rows)}) for rows in (self.train, self.test))
        case = replace(self, train=train, test=test)
        return replace(case, inputs=(*self.inputs, name), blamed=(name,)).fitted() if is_input else case

    def shifted(self, by: Callable[[pd.DataFrame], Any], *blamed: str) -> Self:
        """The model with `by` added: in the target's standard deviations, or to the last class's log-odds."""
        spread = self.train["y"].std()

        def predict(rows: pd.DataFrame) -> np.ndarray:
            own, shift = self.predict(rows), np.asarray(by(rows), dtype=float)
            if self.of.task == "regression":
                return own + spread * shift
            own[:, -1] = (own[:, -1] + 1e-4) * np.exp(np.clip(shift, -50, 50))
            return own / own.sum(axis=1, keepdims=True)

        return replace(self, model=predict, blamed=blamed)

    def made_true(self, rng: np.random.Generator) -> Self:
        """The same model, with the outcomes of both samples drawn from its own predictions."""

        def outcomes(rows: pd.DataFrame) -> np.ndarray:
            expected = self.predict(rows)
            if self.of.task == "regression":
                errors = (rows["y"] - expected).to_numpy()
                return expected + rng.choice(errors - errors.mean(), len(rows))
            return (rng.random(len(rows))[:, None] > expected.cumsum(axis=1)[:, :-1]).sum(axis=1)

        return self.with_column("y", outcomes)

    @property
    def loss(self) -> float:
        score = mean_squared_error if self.of.task == "regression" else log_loss
        return float(score(self.test["y"], self.predict(self.test)))


@cache
def honest(name: str, family: str, seed: int) -> Case:
    """A model fitted on a random half of the rows."""
    of = (HALVES["tuning"] | HALVES["reporting"])[name]
    rows = of.load().sample(frac=1, random_state=seed).reset_index(drop=True)
    train, test = rows[: len(rows) // 2], rows[len(rows) // 2 :].reset_index(drop=True)
    return Case(of, family, train, test, tuple(rows.columns.drop("y"))).fitted()


def is_well_fitted(name: str, family: str, seed: int) -> bool:
    best = min(honest(name, other, seed).loss for other in FAMILIES)
    return honest(name, family, seed).loss <= WELL_FITTED * best
