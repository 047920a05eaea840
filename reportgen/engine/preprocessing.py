"""Which feature each encoded column comes from, read from the steps known to treat each column alone.

Types must match exactly: a subclass may do anything.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from reportgen.engine.backend import Unsupported, library_class
from reportgen.models.pipeline_inputs import branches_of


def steps_of(estimator: Any) -> Iterator[Any]:
    """The steps of a pipeline and of the pipelines within it, or a bare estimator alone."""
    if library_class(estimator) == "sklearn.Pipeline":
        for _, step in estimator.steps:
            yield from steps_of(step)
    elif estimator is not None and not (isinstance(estimator, str) and estimator == "passthrough"):
        yield estimator


def owners_after(step: Any, owners: np.ndarray) -> np.ndarray:
    """The feature behind each of a step's output columns, given the one behind each of its inputs."""
    for inner in steps_of(step):
        rule = RULES.get(library_class(inner))
        if rule is None:
            raise Unsupported(f"{type(inner).__name__} is not known to treat columns separately")
        owners = rule(inner, owners)
    return owners


def _unchanged(step: Any, owners: np.ndarray) -> np.ndarray:
    return owners


def _function(step: Any, owners: np.ndarray) -> np.ndarray:
    if step.func is None or (isinstance(step.func, np.ufunc) and not step.kw_args):
        return owners
    raise Unsupported("a FunctionTransformer's function is not known to treat columns separately")


def _column_transformer(step: Any, owners: np.ndarray) -> np.ndarray:
    return np.concatenate([owners_after(branch, owners[read]) for _, branch, read in branches_of(step)])


def _union(step: Any, owners: np.ndarray) -> np.ndarray:
    return np.concatenate([owners_after(part, owners) for _, part in step.transformer_list if part != "drop"])


def _imputer(step: Any, owners: np.ndarray) -> np.ndarray:
    # A column that was empty at fit has NaN for its statistic, and is dropped.
    kept = owners if step.keep_empty_features else owners[step.statistics_ == step.statistics_]
    return np.concatenate([kept, owners[step.indicator_.features_]]) if step.add_indicator else kept


def _target_encoder(step: Any, owners: np.ndarray) -> np.ndarray:
    return owners.repeat(len(step.classes_) if step.target_type_ == "multiclass" else 1)


ONE_TO_ONE = [
    "Binarizer",
    "MaxAbsScaler",
    "MinMaxScaler",
    "OrdinalEncoder",
    "PowerTransformer",
    "QuantileTransformer",
    "RobustScaler",
    "StandardScaler",
]
SELECTORS = ["RFE", "RFECV", "SelectFromModel", "SelectKBest", "SelectPercentile", "VarianceThreshold"]
RULES: dict[str, Callable[[Any, np.ndarray], np.ndarray]] = {
    **{f"sklearn.{name}": _unchanged for name in ONE_TO_ONE},
    **{f"sklearn.{name}": lambda step, owners: owners[step.get_support()] for name in SELECTORS},
    "sklearn.ColumnTransformer": _column_transformer,
    "sklearn.FeatureUnion": _union,
    "sklearn.FunctionTransformer": _function,
    "sklearn.KBinsDiscretizer": lambda step, owners: owners.repeat(
        1 if step.encode == "ordinal" else step.n_bins_
    ),
    "sklearn.MissingIndicator": lambda step, owners: owners[step.features_],
    "sklearn.OneHotEncoder": lambda step, owners: owners.repeat(step._n_features_outs),
    "sklearn.SimpleImputer": _imputer,
    "sklearn.SplineTransformer": lambda step, owners: owners.repeat(step.n_features_out_ // len(owners)),
    "sklearn.TargetEncoder": _target_encoder,
}
