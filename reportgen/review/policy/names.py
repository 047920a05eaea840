"""Holding the names in a policy against the model and the data."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from reportgen.config.policy import Rule, matches
from reportgen.config.schema import Config
from reportgen.contract.registry import JOIN, split_placeholder
from reportgen.errors import Problem, suggestion
from reportgen.results import SEVERITIES

if TYPE_CHECKING:
    from reportgen.data.dataset import Feature

# The rule's key, and what is wrong with it.
Mistakes = Iterator[tuple[str, str]]

# What may stand for each placeholder in a metric's name, and what joins several of them.
PLACEHOLDERS = {
    "FEATURE": ("one of the model's features", None),
    "PAIR": ("one of the model's features", " × "),
    "ATTRIBUTE": ("a column of the data", JOIN),
    "COLUMN": ("a column of the data", None),
    "CLASS": ("one of the model's classes", None),
}


def problems(
    config: Config,
    features: Mapping[str, "Feature"],
    *,
    columns: Collection[str],
    outputs: Sequence[str],
    classes: Collection[str],
) -> list[Problem]:
    """The mistakes in the policy that show once the inputs are open. `columns` are all those of the data."""
    columns = [*features, *columns]
    subjects = {
        "FEATURE": features,
        "PAIR": features,
        "ATTRIBUTE": columns,
        "COLUMN": columns,
        "CLASS": classes or outputs,
    }
    findings = [*config.registry.checks, *SEVERITIES[:2]]
    return [
        Problem(("policy", index, key), message)
        for index, rule in enumerate(config.policy)
        for key, message in (
            *_metric_mistakes(rule, config, subjects, outputs),
            *_monotonic_mistakes(rule, features, outputs),
            *_unknown("unused", rule.unused, columns, "a column of the data"),
            *_unknown("no_finding", rule.no_finding, findings, "the code of a finding"),
        )
    ]


def _unknown(key: str, name: str | None, known: Collection[str], what: str) -> Mistakes:
    if name is not None and name not in known:
        yield key, f'"{name}" is not {what}.{suggestion(name, known)}'


def _monotonic_mistakes(rule: Rule, features: Mapping[str, "Feature"], outputs: Collection[str]) -> Mistakes:
    if rule.monotonic is None:
        return
    yield from _unknown("monotonic", rule.monotonic, features, "one of the model's features")
    yield from _unknown("output", rule.output, outputs, f"an output that is explained ({', '.join(outputs)})")
    if rule.output is None and len(outputs) > 1:
        yield "monotonic", f"Each class has its own curve. Name one with output: {', '.join(outputs)}."
    if feature := features.get(rule.monotonic):
        if feature.is_numeric and rule.order:
            yield "order", f'"{rule.monotonic}" is numeric, so it is already ordered. Remove this key.'
        if not (feature.is_numeric or feature.ordered or rule.order):
            advice = "List them from low to high under the key order."
            yield "monotonic", f'The categories of "{rule.monotonic}" have no order. {advice}'


def _metric_mistakes(
    rule: Rule, config: Config, subjects: Mapping[str, Collection[str]], outputs: Sequence[str]
) -> Mistakes:
    """The config vouched for each name up to its placeholder; this checks what stands there."""
    patterns = [("metric", rule.metric)] if rule.metric else []
    for key, pattern in [*patterns, *(("exclude", name) for name in rule.exclude or ())]:
        for stem, placeholder in map(split_placeholder, config.registry.metrics):
            if placeholder is None or not pattern.startswith(stem):
                continue
            method = config.registry.evidence[stem.partition(".")[0]]
            own = (config.chosen_methods.get(method.name) or method.options.model_construct()).subjects(
                outputs
            )
            if placeholder not in (*subjects, *own):
                continue
            known = [*subjects.get(placeholder, ()), *own.get(placeholder, ())]
            in_options = f"one of methods.{method.name}.{placeholder.lower()}s"
            what, joiner = PLACEHOLDERS.get(placeholder, (in_options, None))
            subject = pattern.removeprefix(stem)
            for part in subject.split(joiner) if joiner and subject not in known else [subject]:
                if part != "*" and not any(matches(part, name) for name in known):
                    yield key, f'"{part}" is not {what}.{suggestion(part, known)}'
