"""The two settings that XGBoost leaves to its caller: how many rounds predict, and the base margin."""

import json
from dataclasses import replace
from typing import Any

from reportgen.config.model import ModelSource
from reportgen.errors import ModelError
from reportgen.models.formats import adapt, library_of
from reportgen.models.formats.objectives import final_step
from reportgen.models.formats.sklearn import copy_with, with_final_step
from reportgen.models.formats.xgboost import booster_of, first_number, learner_settings, trees_in
from reportgen.models.predictor import Predictor

# The base score that is a margin of 0.
_NO_INTERCEPT = {"log": "1E0", "logit": "5E-1", "identity": "0E0"}


def configured(predictor: Predictor, source: ModelSource, key: str, *, exposure: bool) -> Predictor:
    """The model with the rounds that the config asks for, and without its intercept if the exposure or an
    offset was its base margin, which takes the intercept's place."""
    has_offset = source.offset not in (None, "none")
    by_exposure = exposure and predictor.link == "log" and not has_offset
    may_have_margin = (by_exposure or has_offset) and predictor.link is not None
    if source.base_margin and not (by_exposure or has_offset):
        raise ModelError(
            f"{key}.base_margin needs {key}.offset; or data.exposure and a Poisson, Gamma or Tweedie "
            "objective."
        )
    final = final_step(predictor.estimator)
    if library_of(final) != "xgboost":
        if source.rounds is None and (source.base_margin is False or not may_have_margin):
            return predictor
        setting = "base_margin" if source.rounds is None else "rounds"
        raise ModelError(f"{key}.{setting} cannot reach this booster. Use {key}.callable.")
    own = booster_of(final)
    booster, facts = _with_rounds(own, source, key, wrapped=own is not final)
    if by_exposure:
        facts["base_score"] = first_number(learner_settings(booster)["learner_model_param"]["base_score"])
    if may_have_margin and (source.base_margin or (has_offset and source.base_margin is None)):
        booster = _without_intercept(booster, _NO_INTERCEPT[str(predictor.link)])
    predictor = replace(predictor, facts={**predictor.facts, **facts})
    if booster is own:
        return predictor
    final = booster if own is final else copy_with(final, _Booster=booster)
    new = adapt(with_final_step(predictor.estimator, final))
    return replace(
        predictor,
        function=new.function,
        estimator=new.estimator,
        choose=predictor.choose and new.choose,
        parameters=new.parameters,
    )


def _with_rounds(booster: Any, source: ModelSource, key: str, *, wrapped: bool) -> tuple[Any, dict[str, Any]]:
    """The booster that predicts, and the facts to store where early stopping left rounds unused."""
    held, best = booster.num_boosted_rounds(), booster.attr("best_iteration")
    if source.rounds is None and best is not None and int(best) + 1 < held:
        # A wrapper stops at the best round by itself, and a bare booster does not.
        stops = wrapped or booster.attr("scikit_learn") is not None
        return booster, {"rounds": {"used": int(best) + 1, "held": held, "stops_by_itself": stops}}
    if source.rounds is None or source.rounds == "best":
        return booster, {}
    rounds = held if source.rounds == "all" else source.rounds
    if rounds > held:
        raise ModelError(f"{key}.rounds is {rounds:,}, but the model has only {held:,}.")
    first = booster.copy() if rounds == held else _first_rounds(booster, rounds)
    first.set_attr(best_iteration=None, best_score=None)
    return first, {}


def _first_rounds(booster: Any, rounds: int) -> Any:
    """The booster's first rounds, with the levels of its categories, which a slice loses in XGBoost 3.2."""
    whole, first = (json.loads(each.save_raw("json")) for each in (booster, booster[:rounds]))
    if "cats" in trees_in(whole):
        trees_in(first)["cats"] = trees_in(whole)["cats"]
    return type(booster)(model_file=bytearray(json.dumps(first, ensure_ascii=False).encode()))


def _without_intercept(booster: Any, base_score: str) -> Any:
    saved = json.loads(booster.save_raw("json"))
    settings = saved["learner"]["learner_model_param"]
    settings["base_score"] = f"[{base_score}]" if settings["base_score"].startswith("[") else base_score
    return type(booster)(model_file=bytearray(json.dumps(saved, ensure_ascii=False).encode()))
