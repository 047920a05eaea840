"""CatBoost: .cbm files and pickled models."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.config.model import ModelSource
from reportgen.extras import import_extra
from reportgen.models.expectations import Expectations, ExpectedColumn
from reportgen.models.predictor import Predictor, class_names, classifier_task


def read(path: Path, source: ModelSource) -> Predictor:
    catboost = import_extra("catboost", "catboost", f"Loading {path.name}")
    return adapt(catboost.CatBoost().load_model(str(path)))


def adapt(model: Any) -> Predictor:
    loss = model.get_all_params().get("loss_function", "").partition(":")[0]
    labels = model.classes_
    classes = class_names(labels) if labels is not None and len(labels) else None
    classifies = classes is not None or loss in ("Logloss", "CrossEntropy")
    # These are the scales that CatBoostClassifier and CatBoostRegressor choose for themselves.
    scale = "Probability" if classifies else "Exponent" if loss in ("Poisson", "Tweedie") else "RawFormulaVal"
    cut = dict(model.get_metadata()).get("binclass_probability_threshold")
    return Predictor(
        function=_Call(model, scale),
        kind="CatBoost model",
        expectations=expectations(model),
        task=classifier_task(len(classes or ())) if classifies else "regression",
        classes=classes,
        gives_probabilities=loss != "MultiClassOneVsAll",
        threshold=None if cut is None or float(cut) == 0.5 else (1, float(cut)),
        parameters=model.get_params(),
        libraries=saved_with(model),
    )


@dataclass(frozen=True)
class _Call:
    model: Any
    scale: str

    def __call__(self, frame: pd.DataFrame) -> np.ndarray:
        rows = frame.set_axis(self.model.feature_names_, axis=1)
        # The engine runs a call on each core.
        return np.asarray(self.model.predict(rows, prediction_type=self.scale, thread_count=1))


def saved_with(model: Any) -> dict[str, str | None]:
    found = re.search(r"Branch: \S*v(\d[\d.]*)", dict(model.get_metadata()).get("catboost_version_info", ""))
    return {"catboost": found[1] if found else None}


def expectations(model: Any) -> Expectations:
    names = list(model.feature_names_)
    # CatBoost keeps a hash of each level's text, so 7 and "7" are one level, and none can be listed.
    texts = {*model.get_cat_feature_indices(), *model.get_text_feature_indices()}
    columns = tuple(ExpectedColumn(name, "text" if i in texts else "number") for i, name in enumerate(names))
    return Expectations(columns, named=names != [str(i) for i in range(len(names))])
