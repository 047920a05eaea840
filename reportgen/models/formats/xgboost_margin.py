"""An XGBoost model that was fitted with a base margin, which takes the place of its intercept."""

import json
from dataclasses import replace
from typing import Any

from reportgen.config.model import ModelSource
from reportgen.errors import ModelError
from reportgen.models.formats import library_of
from reportgen.models.formats.sklearn import final_step
from reportgen.models.formats.xgboost import booster_of
from reportgen.models.formats.xgboost_rounds import with_booster
from reportgen.models.predictor import Predictor

# The base score that is a margin of 0.
_NO_INTERCEPT = {"log": "1E0", "logit": "5E-1", "identity": "0E0"}


def configured(predictor: Predictor, source: ModelSource, key: str, *, exposure: bool) -> Predictor:
    """The model, without its intercept if the exposure or an offset was its base margin."""
    has_offset = source.offset not in (None, "none")
    by_exposure = exposure and predictor.link == "log" and not has_offset
    if source.base_margin and not (by_exposure or has_offset):
        raise ModelError(
            f"{key}.base_margin needs {key}.offset; or data.exposure and a Poisson, Gamma or Tweedie "
            "objective."
        )
    if not (by_exposure or has_offset) or predictor.link is None:
        return predictor
    final = final_step(predictor.estimator)
    if library_of(final) != "xgboost":
        if source.base_margin is False:
            return predictor
        raise ModelError(f"{key}.base_margin cannot reach this booster. Use {key}.callable.")
    booster = booster_of(final)
    if by_exposure:
        stored = json.loads(booster.save_config())["learner"]["learner_model_param"]["base_score"]
        intercept = float(stored.strip("[]").split(",")[0])
        predictor = replace(predictor, facts={**predictor.facts, "base_score": intercept})
    if source.base_margin or (has_offset and source.base_margin is None):
        return with_booster(predictor, _without_intercept(booster, _NO_INTERCEPT[str(predictor.link)]))
    return predictor


def _without_intercept(booster: Any, base_score: str) -> Any:
    saved = json.loads(booster.save_raw("json"))
    settings = saved["learner"]["learner_model_param"]
    settings["base_score"] = f"[{base_score}]" if settings["base_score"].startswith("[") else base_score
    return type(booster)(model_file=bytearray(json.dumps(saved, ensure_ascii=False).encode()))
