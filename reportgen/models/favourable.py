"""Settling which outcome is favourable. No model can prove that, so it is stated or open."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from reportgen.assumptions import FAVOURABLE, Assumption
from reportgen.config.schema import Config
from reportgen.errors import Problem, suggestion
from reportgen.wording import listing, quoted

if TYPE_CHECKING:
    from reportgen.models.model import Model

_SUBJECT = "The favourable outcome"
_ENDS = ("high", "low")


def favourable_outcome(config: Config, model: "Model") -> Assumption:
    """Its value is a class, or "high" or "low" in a regression.

    A method's own `favourable` holds for that method. It holds for the others too, unless `model.favourable`
    or another method's key says otherwise.
    """
    own = {
        f"methods.{name}.favourable": stated
        for name, options in config.chosen_methods.items()
        if (stated := getattr(options, "favourable", None)) is not None
    }
    if config.model.favourable is not None:
        value, key = _outcome(config.model.favourable, model), FAVOURABLE
    elif len(set(own.values())) == 1:
        key, value = next(iter(own.items()))
    else:
        return _open(config, model)
    basis = f"{key} specifies {_in_words(config, model, value)}."
    for other, stated in own.items():
        if stated != value:
            basis += f" For one method, {other} specifies {_in_words(config, model, stated)} instead."
    return Assumption(FAVOURABLE, _SUBJECT, value, "stated", basis)


def favourable_problems(config: Config, model: "Model") -> Iterator[Problem]:
    allowed = model.classes or _ENDS
    if (stated := config.model.favourable) is not None and _outcome(stated, model) not in allowed:
        choices = listing((f'"{name}"' for name in allowed), most=10, conjunction="or")
        message = f'"{stated}" is not an outcome of this model. Write {choices}.'
        yield Problem(("model", "favourable"), message + suggestion(stated, allowed))


def _outcome(stated: str, model: "Model") -> str:
    """With two classes, "high" and "low" name the class that such predictions or recorded scores mean."""
    if stated in model.classes or stated not in _ENDS or model.task != "binary":
        return stated
    is_reversed = model.recorded and model.recording is not None and model.recording.reversed_as is not None
    return model.classes[model.positive if (stated == "high") != is_reversed else 1 - model.positive]


def _open(config: Config, model: "Model") -> Assumption:
    if model.task != "binary":
        basis = "The config does not state it, so no result is described as favourable or adverse."
        return Assumption(FAVOURABLE, _SUBJECT, None, "open", basis, model.classes or _ENDS)
    positive = _in_words(config, model, model.outputs[0])
    basis = f"The config does not state it. Any selection rates and rating grade tests count {positive}."
    return Assumption(FAVOURABLE, _SUBJECT, None, "open", basis, model.classes)


def _in_words(config: Config, model: "Model", outcome: str) -> str:
    if model.classes:
        return quoted((config.data.class_names or {}).get(outcome, outcome))
    return f"a {outcome} prediction"
