"""CatBoost: .cbm files and pickled models."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reportgen.config.model import ModelSource
from reportgen.data.expectations import Expectations, ExpectedColumn
from reportgen.extras import import_extra
from reportgen.models.predictor import Objective, Predictor, class_names, classifier_task
from reportgen.models.sampling import telling_rows

_UNKNOWN_LEVEL = "a level that no model knows"


def read(path: Path, source: ModelSource) -> Predictor:
    catboost = import_extra("catboost", "catboost", f"Loading {path.name}")
    return adapt(catboost.CatBoost().load_model(str(path)))


def adapt(model: Any) -> Predictor:
    loss, fitted_to = _loss(model), objective(model)
    labels = model.classes_
    classes = class_names(labels) if labels is not None and len(labels) else None
    classifies = classes is not None or fitted_to.link == "logit"
    # These are the scales that CatBoostClassifier and CatBoostRegressor choose for themselves.
    scale = "Probability" if classifies else "Exponent" if fitted_to.link == "log" else "RawFormulaVal"
    cut = dict(model.get_metadata()).get("binclass_probability_threshold")
    return Predictor(
        function=partial(_predict, model, scale),
        kind="CatBoost model",
        expectations=replace(expectations(model), refine=partial(_as_spelled_at_fit, model)),
        task=classifier_task(len(classes or ())) if classifies else "regression",
        classes=classes,
        gives_probabilities=loss != "MultiClassOneVsAll",
        link=fitted_to.link,
        threshold=None if cut is None or float(cut) == 0.5 else (1, float(cut)),
        parameters=model.get_params(),
        libraries=saved_with(model),
        quantile=fitted_to.quantile,
        omits_offset=fitted_to.omits_offset,
    )


def _predict(model: Any, scale: str, frame: pd.DataFrame) -> np.ndarray:
    rows = frame.set_axis(model.feature_names_, axis=1)
    # The engine runs a call on each core.
    return np.asarray(model.predict(rows, prediction_type=scale, thread_count=1))


def _loss(model: Any) -> str:
    return str(model.get_all_params().get("loss_function", "").partition(":")[0])


def objective(model: Any) -> Objective:
    loss, settings = _loss(model), model.get_all_params()
    # CatBoost cannot start both from the average and from a baseline. It records only the first.
    known = partial(Objective, omits_offset=False if settings.get("boost_from_average") else None)
    if loss in ("Poisson", "Tweedie"):
        return known("log", "mean")
    if loss in ("Logloss", "CrossEntropy"):
        return known("logit")
    if loss in ("Quantile", "MAE"):
        alpha = re.search(r"alpha=([^;]+)", settings["loss_function"])
        return known("identity", float(alpha[1]) if alpha else 0.5)
    if loss == "RMSE":
        return known("identity", "mean")
    return known("identity" if loss in ("Huber", "MAPE", "Expectile") else None)


def saved_with(model: Any) -> dict[str, str | None]:
    found = re.search(r"Branch: \S*v(\d[\d.]*)", dict(model.get_metadata()).get("catboost_version_info", ""))
    return {"catboost": found[1] if found else None}


def expectations(model: Any) -> Expectations:
    names = list(model.feature_names_)
    # CatBoost keeps a hash of each level's text, so 7 and "7" are one level, and none can be listed.
    texts = {*model.get_cat_feature_indices(), *model.get_text_feature_indices()}
    columns = tuple(ExpectedColumn(name, "text" if i in texts else "number") for i, name in enumerate(names))
    return Expectations(columns, named=names != [str(i) for i in range(len(names))])


def _as_spelled_at_fit(model: Any, frame: pd.DataFrame) -> tuple[ExpectedColumn, ...]:
    """The columns, each in the spelling that the model knows best.

    It may have been fitted on 7 where the file has 007, or on true, which it takes as 1. It treats a level
    that it does not know as it treats nonsense, which tells the spellings apart.
    """
    columns = list(expectations(model).columns or ())
    rows, predict = frame.take(telling_rows(frame, set())), partial(_predict, model, "RawFormulaVal")

    def recognised(name: str, spelling: dict[str, Any]) -> int:
        tried = (rows[name].map(spelling), _UNKNOWN_LEVEL)
        spelled, unknown = (predict(rows.assign(**{name: values})) for values in tried)
        return int((spelled != unknown).sum())

    for position in model.get_cat_feature_indices():
        name = frame.columns[position]
        levels = sorted(map(str, frame[name].dropna().unique()))
        # The trial prediction says what is wrong with rows that the model refuses.
        with suppress(Exception):
            if others := [dict(zip(levels, other, strict=True)) for other in _respellings(levels)]:
                best = max([{level: level for level in levels}, *others], key=partial(recognised, name))
                if best in others:
                    known = dict.fromkeys(best.values())
                    columns[position] = ExpectedColumn.with_levels(columns[position].name, known)
    return tuple(columns)


def _respellings(levels: list[str]) -> Iterator[list[Any]]:
    """What the levels were before a file was saved, or became when pandas read it."""
    if all(level.lower() in ("true", "false") for level in levels):
        yield [level.lower() == "true" for level in levels]
        yield [level.capitalize() for level in levels]
    elif all(re.fullmatch(r"[0-9]+(\.0+)?", level) for level in levels):
        digits = [level.partition(".")[0] for level in levels]
        yield [str(int(code)) for code in digits]
        yield [code.zfill(max(map(len, digits))) for code in digits]
        yield [f"{int(code)}.0" for code in digits]
