"""XGBoost: .json and .ubj files, boosters and the scikit-learn wrappers."""

import json
import re
from dataclasses import replace
from functools import partial
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

from reportgen.config.model import ModelSource, Task
from reportgen.data.expectations import Expectations, ExpectedColumn
from reportgen.errors import ModelError
from reportgen.extras import import_extra
from reportgen.models.predictor import Objective, Predictor, classifier_task
from reportgen.models.refusals import describe_value

# The version is the last entry of a file, as JSON text or as three UBJSON bytes.
_VERSION = re.compile(rb'version"\s*:\s*\[\s*(\d+),\s*(\d+),\s*(\d+)|version\[#L\0{7}\x03i(.)i(.)i(.)', re.S)
# By the name of the loss. Any other is of several classes, or has the identity link.
_OBJECTIVES = {
    **dict.fromkeys(["binary:logistic", "reg:logistic"], Objective("logit")),
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie"], Objective("log", "mean")),
    **dict.fromkeys(["survival:aft", "survival:cox"], Objective("log")),
    "binary:hinge": Objective(returns="labels"),
    "binary:logitraw": Objective("identity", returns="scores"),
    "reg:absoluteerror": Objective("identity", 0.5),
}


def read(path: Path, source: ModelSource) -> Predictor:
    xgboost = import_extra("xgboost", "xgboost", f"Loading {path.name}")
    # XGBoost tells JSON from UBJSON by the first two bytes, which an editor may have changed.
    content = re.sub(rb'\A(\xef\xbb\xbf)?\s*\{\s*"', b'{"', path.read_bytes())
    version = version_in(content)
    # XGBoost reads past the end of a file that is cut short, and may take the process down.
    if version is None:
        raise ValueError("It does not end as a file from Booster.save_model does")
    predictor = adapt(xgboost.Booster(model_file=bytearray(content)))
    return replace(predictor, libraries={"xgboost": version})


def version_in(content: bytes) -> str | None:
    """The version that saved a file, or a booster within a pickle that is not compressed."""
    found = _VERSION.search(content[-200:]) or _VERSION.search(content)
    if found is None:
        return None
    parts = [int(part) for part in found.groups()[:3]] if found[1] else map(ord, found.groups()[3:])
    return ".".join(map(str, parts))


def adapt(model: Any) -> Predictor:
    learner = learner_settings(model)
    loss, fitted_to, inputs = learner["objective"]["name"], objective(model), expectations(model)
    best = model.attr("best_iteration")
    rounds = model.num_boosted_rounds() if best is None else int(best) + 1
    is_linear, from_margins = learner["gradient_booster"]["name"] == "gblinear", loss == "multi:softmax"

    def predict(frame: pd.DataFrame) -> np.ndarray:
        rows = frame if inputs.named else frame.to_numpy(dtype=float, na_value=np.nan)
        if is_linear:
            matrix = import_extra("xgboost", "xgboost", "Predicting").DMatrix(rows)
            values = model.predict(matrix, output_margin=from_margins)
        else:
            kind = "margin" if from_margins else "value"
            # Unlike its wrapper, a booster goes on past the round at which early stopping found it best.
            values = model.inplace_predict(rows, iteration_range=(0, rounds), predict_type=kind)
        return np.asarray(softmax(values, axis=1) if from_margins else values)

    return Predictor(
        function=predict,
        kind="XGBoost booster",
        estimator=model,
        expectations=inputs,
        task=_task(loss, int(learner["learner_model_param"]["num_class"])),
        gives_probabilities=fitted_to.returns != "scores",
        gives_labels=fitted_to.returns == "labels",
        link=fitted_to.link,
        parameters={"objective": loss, "rounds": rounds},
        libraries={"xgboost": None},
        quantile=fitted_to.quantile,
    )


def _task(loss: str, classes: int) -> Task | None:
    if loss.startswith(("binary:", "multi:")):
        return classifier_task(classes)
    return None if loss == "reg:logistic" or classes > 1 else "regression"


def booster_of(model: Any) -> Any:
    return model.get_booster() if hasattr(model, "get_booster") else model


def learner_settings(model: Any) -> Any:
    return json.loads(booster_of(model).save_config())["learner"]


def trees_in(saved: Any) -> Any:
    """The part of a booster's saved JSON that holds its trees. DART keeps it one level deeper."""
    boosting = saved["learner"]["gradient_booster"]
    return boosting.get("gbtree", boosting)["model"]


def objective_named(loss: str) -> Objective:
    return _OBJECTIVES.get(loss, Objective(None if loss.startswith("multi:") else "identity"))


def objective(model: Any) -> Objective:
    settings = learner_settings(model)["objective"]
    if settings["name"] == "reg:quantileerror":
        return Objective("identity", first_number(settings["quantile_loss_param"]["quantile_alpha"]))
    # A booster saves a custom objective under the name of the default, so only a wrapper can prove that one.
    is_squared_error = getattr(model, "objective", None) == settings["name"] == "reg:squarederror"
    return Objective("identity", "mean") if is_squared_error else objective_named(settings["name"])


def first_number(setting: str) -> float:
    """XGBoost stores a setting as text, which is a list in some versions."""
    return float(setting.strip("[]()").split(",")[0])


def expectations(model: Any) -> Expectations:
    booster = booster_of(model)
    if booster.feature_names is None:
        numbered = tuple(ExpectedColumn(f"x{i}", "number") for i in range(booster.num_features()))
        return Expectations(numbered, named=False)
    types = booster.feature_types or ["float"] * len(booster.feature_names)
    stored = _stored_levels(booster) if "c" in types else []
    return Expectations(
        tuple(
            _categorical(name, stored[position]) if kind == "c" else ExpectedColumn(name, "number")
            for position, (name, kind) in enumerate(zip(booster.feature_names, types, strict=True))
        )
    )


def _stored_levels(booster: Any) -> list[dict[str, Any]]:
    stored = trees_in(json.loads(booster.save_raw("json"))).get("cats", {}).get("enc")
    if not stored:
        raise ModelError(
            "This XGBoost model has categorical features but does not store their categories, so categories "
            "in another order would be misread. Fit it with XGBoost 3.1 or later, which stores them, or set "
            "model.callable to a function that gives each column its categories and then predicts."
        )
    return list(stored)


def _categorical(name: str, stored: dict[str, Any]) -> ExpectedColumn:
    levels = stored["values"]
    if "offsets" in stored:
        content = bytes(byte % 256 for byte in levels)
        if not content.isascii():
            objection = partial(_other_levels, stored["offsets"], content)
            return ExpectedColumn(name, "text", "category", objection=objection)
        levels = [content[start:stop].decode() for start, stop in pairwise(stored["offsets"])]
    column = ExpectedColumn.with_levels(name, levels, "category")
    return replace(column, objection=partial(_unknown_level, levels))


def _unknown_level(levels: list[Any], column: pd.Series) -> str | None:
    """XGBoost means to refuse an unknown level, but takes most for the known one that sorts after them."""
    unknown = column[column.notna() & ~column.isin(levels)]
    return describe_value(unknown.iloc[0], column) if len(unknown) else None


def _other_levels(offsets: list[int], content: bytes, column: pd.Series) -> str | None:
    """XGBoost counts characters but cuts bytes, so it garbles texts beyond ASCII; only the very list
    that it was fitted on is garbled alike."""
    levels = list(column.cat.categories)
    same_lengths = list(accumulate(map(len, levels), initial=0)) == offsets
    if same_lengths and "".join(levels).encode().startswith(content):
        return None
    return (
        f'the categories of the column "{column.name}". XGBoost can match non-ASCII categories only if the '
        "data has every one that it was fitted on, and no other. Use such data, list a text that means no "
        "value for that column in data.missing, or set model.callable to a function that gives the "
        "column its categories and then predicts"
    )
