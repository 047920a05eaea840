"""What an XGBoost model leaves to its caller: how many rounds predict, and from which margin."""

import copy
import json
import re
from dataclasses import replace
from typing import Any

from sklearn.pipeline import Pipeline

from reportgen.config.model import ModelSource
from reportgen.errors import ModelError
from reportgen.models.formats import adapt, library_of
from reportgen.models.formats.sklearn import final_step
from reportgen.models.formats.xgboost import booster_of, objective_of
from reportgen.models.libraries import running_version
from reportgen.models.predictor import Predictor

Facts = dict[str, Any]

# The first tree's root corrects the starting point. From a fitted intercept that leaves only the noise of
# subsampling to correct, and from a base margin the whole logarithm of the mean rate.
_NOISE = 0.04
_CLEARLY_MARGIN = 0.15


def configured(predictor: Predictor, source: ModelSource, key: str, *, exposure: bool) -> Predictor:
    """The model with the rounds and the margin that the config asks for, and the facts about both."""
    final = final_step(predictor.estimator)
    if library_of(final) != "xgboost":
        may_have_margin = exposure and predictor.link == "log" and source.base_margin is None
        if source.rounds is None and not source.base_margin and not may_have_margin:
            return predictor
        raise ModelError(f"{key}.rounds and {key}.base_margin cannot reach this booster. Use {key}.callable.")
    own = booster_of(final)
    booster, rounds = _with_rounds(own, source, key, wrapped=own is not final)
    booster, margin = _with_margin(booster, predictor, source, key, exposure=exposure)
    if booster is not own:
        new = adapt(_with_booster(predictor.estimator, booster))
        predictor = replace(
            predictor,
            function=new.function,
            estimator=new.estimator,
            choose=predictor.choose and new.choose,
            parameters=new.parameters,
        )
    return replace(predictor, facts={**predictor.facts, **rounds, **margin})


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


def _with_margin(
    booster: Any, predictor: Predictor, source: ModelSource, key: str, *, exposure: bool
) -> tuple[Any, Facts]:
    if not (exposure and predictor.link == "log"):
        if source.base_margin:
            raise ModelError(
                f"{key}.base_margin needs data.exposure, and a Poisson, Gamma or Tweedie objective."
            )
        guess = _guess_margin(booster, predictor) if objective_of(booster) == "count:poisson" else None
        lacks = guess is not None and guess["value"] and guess["clear"]
        return booster, {"omits_offset": lacks and source.base_margin is None}
    if source.base_margin is not None:
        return _from_zero_margin(booster) if source.base_margin else booster, {}
    if (guess := _guess_margin(booster, predictor)) is None:
        raise ModelError(
            f"The XGBoost {key} does not say whether it was fitted with the exposure as its base_margin. Set "
            f"{key}.base_margin to true if it was, or to false if it was fitted on rates."
        )
    return _from_zero_margin(booster) if guess["value"] else booster, {"base_margin_assumed": guess}


def _guess_margin(booster: Any, predictor: Predictor) -> dict[str, bool] | None:
    """Whether the first tree suggests a base margin, and whether it does so clearly. None if it cannot."""
    learner = json.loads(booster.save_raw("json"))["learner"]
    boosting = learner["gradient_booster"]
    trees = boosting.get("gbtree", boosting)["model"].get("trees")
    # Before version 3 the intercept was only a first step towards the mean.
    version = predictor.libraries["xgboost"] or running_version("xgboost") or ""
    fits_intercept = learner["learner_model_param"].get("boost_from_average") == "1"
    if not (trees and fits_intercept and re.match(r"[3-9]|\d\d", version)):
        return None
    root, information = abs(trees[0]["base_weights"][0]), trees[0]["sum_hessian"][0]
    clear = root < _NOISE / 2 or (root > _CLEARLY_MARGIN and root**2 * information > 16)
    return {"value": root > _NOISE, "clear": clear}


def _from_zero_margin(booster: Any) -> Any:
    """A base margin takes the place of the intercept, so the rate is what the trees give without either."""
    saved = json.loads(booster.save_raw("json"))
    settings = saved["learner"]["learner_model_param"]
    settings["base_score"] = "[1E0]" if settings["base_score"].startswith("[") else "1E0"
    return type(booster)(model_file=bytearray(json.dumps(saved, ensure_ascii=False).encode()))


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
