"""Metrics that a text quotes by name, as in {{ performance.roc_auc with interval }}."""

import re
from typing import TypedDict

from reportgen.config.policy import named_by
from reportgen.config.schema import Config
from reportgen.errors import suggestion

_FORM = re.compile(r"\s+(as percent|with interval)$")
# Dotted words, perhaps with a template's filter after them. Arithmetic, calls and private names are not.
_LIKE_A_NAME = re.compile(r"[A-Za-z]\w*(\.[^\W_][\w-]*)*(\s*\|\s*\w+)?")
_FORMS = 'After a metric\'s name, write "as percent", "with interval", both or nothing.'


class Quote(TypedDict):
    metric: str
    percent: bool
    interval: bool


def is_quote(words: str, config: Config) -> bool:
    """Whether the words in double braces are meant as a metric's name. Any others stay as they were typed."""
    name = quote_of(words)["metric"]
    method, dot, _ = name.partition(".")
    return bool(dot and method in config.registry.evidence) or bool(_LIKE_A_NAME.fullmatch(name))


def quote_of(words: str) -> Quote:
    forms = []
    while found := _FORM.search(words):
        words = words[: found.start()]
        forms.append(found[1])
    return Quote(metric=words, percent="as percent" in forms, interval="with interval" in forms)


def mistake_in(name: str, config: Config) -> str | None:
    """What the config alone shows to be wrong. A feature or a class is checked once the data is open."""
    registry, method = config.registry, name.partition(".")[0]
    if "|" in name:
        return f'"{name}" has a template\'s filter. {_FORMS}'
    if "*" in name:
        return f'"{name}" is a pattern. Name one metric.'
    if not named_by(name, registry):
        if named_by(name.split()[0], registry):
            return f'"{name}" names no known metric. {_FORMS}'
        same_ending = [known for known in registry.metrics if known.partition(".")[2] == name]
        hint = f' Did you mean "{same_ending[0]}"?' if same_ending else suggestion(name, registry.metrics)
        otherwise = (
            ' Write it as METHOD.METRIC: "performance.roc_auc". To keep the braces as text, write \\{{.'
        )
        return f'"{name}" names no known metric.{hint or otherwise}'
    if method in registry.methods and method not in config.chosen_methods:
        return f'"{name}" needs the method {method}, which is not chosen. Add it under methods.'
    return None
