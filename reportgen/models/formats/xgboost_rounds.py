"""How many of an XGBoost model's rounds predict, which it leaves to its caller."""

import copy
import json
from dataclasses import replace
from typing import Any

from sklearn.pipeline import Pipeline

from reportgen.config.model import ModelSource
from reportgen.errors import ModelError
from reportgen.models.formats import adapt, library_of
from reportgen.models.formats.sklearn import final_step
from reportgen.models.formats.xgboost import booster_of
from reportgen.models.predictor import Predictor

Facts = dict[str, Any]


def configured(predictor: Predictor, source: ModelSource, key: str) -> Predictor:
    """The model with the rounds that the config asks for, and the facts about them."""
    final = final_step(predictor.estimator)
    if library_of(final) != "xgboost":
        if source.rounds is None:
            return predictor
        raise ModelError(f"{key}.rounds cannot reach this booster. Use {key}.callable.")
    own = booster_of(final)
    booster, rounds = _with_rounds(own, source, key, wrapped=own is not final)
    predictor = predictor if booster is own else with_booster(predictor, booster)
    return replace(predictor, facts={**predictor.facts, **rounds})


def with_booster(predictor: Predictor, booster: Any) -> Predictor:
    """The model with another booster in place of its own."""
    new = adapt(_with_booster(predictor.estimator, booster))
    return replace(
        predictor,
        function=new.function,
        estimator=new.estimator,
        choose=predictor.choose and new.choose,
        parameters=new.parameters,
    )


def _with_rounds(booster: Any, source: ModelSource, key: str, *, wrapped: bool) -> tuple[Any, Facts]:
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
    boosting = (saved["learner"]["gradient_booster"] for saved in (whole, first))
    whole_trees, first_trees = (each.get("gbtree", each)["model"] for each in boosting)
    if "cats" in whole_trees:
        first_trees["cats"] = whole_trees["cats"]
    return type(booster)(model_file=bytearray(json.dumps(first, ensure_ascii=False).encode()))


def _with_booster(estimator: Any, booster: Any) -> Any:
    """A copy of a pipeline or a wrapper around another booster."""
    if not hasattr(estimator, "fit"):
        return booster
    estimator = copy.copy(estimator)
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        estimator.steps = [*estimator.steps[:-1], (name, _with_booster(last, booster))]
    else:
        estimator._Booster = booster
    return estimator
