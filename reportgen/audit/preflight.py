"""Everything that can be found wrong before the work starts."""

import logging
from collections.abc import Iterator
from datetime import date
from functools import partial
from typing import Any

import pandas as pd

from reportgen.audit.inputs import Inputs, open_inputs
from reportgen.authored.reading import quoted_metrics
from reportgen.config.policy import Rule
from reportgen.config.schema import Config
from reportgen.contract.declaration import imported
from reportgen.errors import Problem, suggestion
from reportgen.models.favourable import favourable_problems
from reportgen.review import policy

logger = logging.getLogger(__name__)


def checked_inputs(
    config: Config, *, as_of: date, model: Any = None, data: pd.DataFrame | None = None
) -> Inputs:
    """Open the inputs, and hold every name in the config against them."""
    inputs = open_inputs(config, model=model, data=data, as_of=as_of)
    if problems := [
        *_misnamed_features(config, inputs),
        *favourable_problems(config, inputs.model),
        *_unusable_options(config, inputs),
    ]:
        raise config.error(problems)
    for rule in config.policy:
        if rule.idle_limit:
            logger.warning("Rule %s: %s", rule.id, rule.idle_limit)
    return inputs


def _unusable_options(config: Config, inputs: Inputs) -> Iterator[Problem]:
    model, data = inputs.model, inputs.data
    for name, options in config.chosen_methods.items():
        if problems := config.registry.methods[name].problems:
            yield from imported(problems)(config, options, model, data)
    columns = data.source.get("columns", [*data.frame, *data.others])
    misnamed = partial(
        policy.problems, features=data.features, columns=columns, outputs=model.outputs, classes=model.classes
    )
    yield from misnamed(config)
    # A metric that a text quotes is checked as a rule on that metric would be.
    for section, place, metric in quoted_metrics(config):
        as_rule = config.model_copy(update={"policy": [Rule.model_construct(id=section, metric=metric)]})
        for problem in misnamed(as_rule):
            yield Problem(("report", "text", section), f"{place}: {problem.message}")


def _misnamed_features(config: Config, inputs: Inputs) -> Iterator[Problem]:
    features = inputs.data.features
    for method, options in config.chosen_methods.items():
        for key, name in options.named_features():
            if name not in features:
                message = f'"{name}" is not one of the model\'s features.{suggestion(name, features)}'
                yield Problem(("methods", method, *key), message)
        pairs: Any = getattr(options, "pairs", "auto")
        for index, (first, second) in enumerate(() if pairs == "auto" else pairs):
            if first == second:
                yield Problem(("methods", method, "pairs", index), "A pair needs two different features.")
