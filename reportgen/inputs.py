"""Opening the model and the data, each in the light of the other."""

import hashlib
from dataclasses import dataclass
from datetime import date
from typing import Any

import joblib
import numpy as np
import pandas as pd

from reportgen.config.schema import Config
from reportgen.data.dataset import Dataset, Feature, level_name
from reportgen.models.model import Model


@dataclass(frozen=True)
class Inputs:
    model: Model
    data: Dataset
    reference: Dataset | None = None
    # The challenger's predictions for `data`, of the same shape as the model's, and the model itself.
    challenger: tuple[Model, np.ndarray] | None = None


def open_inputs(
    config: Config, *, model: Any = None, data: pd.DataFrame | None = None, as_of: date | None = None
) -> Inputs:
    """Load, type and try out everything that the config names. `model` and `data` replace its files."""
    estimator = joblib.load(config.model.path) if model is None else model
    read = {
        "na_values": ["", *config.data.missing],
        "keep_default_na": False,
        "float_precision": "round_trip",
    }
    table = pd.read_csv(config.data.path, **read) if data is None else data.reset_index(drop=True)
    roles = {config.data.target, config.data.weight, config.data.id}
    names = list(
        getattr(estimator, "feature_names_in_", config.data.features or [c for c in table if c not in roles])
    )
    classes = tuple(str(level_name(c)) for c in getattr(estimator, "classes_", config.model.classes or ()))
    task: Any = "regression" if not classes else "binary" if len(classes) == 2 else "multiclass"
    outputs = {
        "regression": (config.data.target or "prediction",),
        "binary": (config.model.positive_class or (classes or [""])[-1],),
        "multiclass": classes,
    }[task]
    function = getattr(estimator, "predict_proba", None) or getattr(estimator, "predict", estimator)
    description = {
        "source": config.model.path.name if config.model.path else None,
        "format": "joblib",
        "kind": type(estimator).__name__,
        "sha256": hashlib.sha256(config.model.path.read_bytes()).hexdigest() if config.model.path else None,
    }

    def dataset(table: pd.DataFrame, path: Any) -> Dataset:
        features = {
            n: Feature(
                n,
                "numeric"
                if table[n].dtype.kind in "iuf" and n not in config.data.categorical
                else "categorical",
                bool(getattr(table[n].dtype, "ordered", False)),
            )
            for n in names
        }
        target = None
        if config.data.target:
            column = table[config.data.target]
            target = (
                column.map(level_name).map({c: i for i, c in enumerate(classes)}) if classes else column
            ).to_numpy(dtype=float)
        weight = (
            table[config.data.weight].to_numpy(dtype=float) if config.data.weight else np.ones(len(table))
        )
        source = {"name": path.name if path else "DataFrame", "format": "CSV", "sha256": joblib.hash(table)}
        return Dataset(
            table[names],
            features,
            tuple(names),
            target,
            weight,
            np.arange(len(table)),
            table.drop(columns=names),
            source,
        )

    reference = (
        dataset(pd.read_csv(config.data.reference, **read), config.data.reference)
        if config.data.reference
        else None
    )
    gate = Model(
        function,
        estimator,
        task,
        classes,
        outputs,
        bool(classes),
        config.model.threshold,
        description=description,
    )
    return Inputs(gate, dataset(table, config.data.path), reference)
