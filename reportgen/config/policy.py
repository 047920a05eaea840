"""The `policy` section."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from datetime import date
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, PrivateAttr, ValidationInfo, model_validator

from reportgen.config.plugins import config_registry
from reportgen.contract.declaration import MetricInfo
from reportgen.contract.registry import Registry, split_placeholder
from reportgen.contract.section import Name, Section
from reportgen.errors import suggestion

# The key that gives a rule its kind, and the keys that mean something only beside it.
KINDS = {
    "metric": ("min", "max", "exclude"),
    "monotonic": ("direction", "tolerance", "using", "output", "order"),
    "unused": (),
    "max_importance_share": (),
    "no_finding": (),
}


def matches(pattern: str, name: str) -> bool:
    """Whether a metric's name fits a pattern. Only `*` is special: names hold dots and brackets."""
    return fnmatchcase(name, re.sub(r"[?[]", r"[\g<0>]", pattern))


def could_match(pattern: str, declared: str, registry: Registry) -> bool:
    """Whether a pattern can name a metric that is declared as, say, "drift.psi.FEATURE"."""
    stem, placeholder = split_placeholder(declared)
    if placeholder is None:
        return matches(pattern, stem)
    # The placeholder can stand for whatever is left of the pattern once the stem is matched.
    cuts = [end for end in range(len(pattern)) if pattern[:end].endswith(".")]
    subjects = [pattern[end:] for end in cuts if matches(pattern[:end], stem)]
    if placeholder == "METRIC":
        compared = [name for name in registry.metrics if registry.is_compared(name)]
        subjects = [
            name for name in subjects if any(could_match(name, metric, registry) for metric in compared)
        ]
    return bool(subjects) or ("*" in pattern and matches(pattern, declared))


def needs_naming(pattern: str, name: str, registry: Registry) -> bool:
    """Whether a metric, or a change in it, is an estimate or another model's, and the pattern omits that."""
    source, _, own = re.sub(r"^changes\.\w+\.difference\.", "", name).partition(".")
    word = registry.evidence[source].policy.only_if_named if source in registry.evidence else None
    return word is not None and word in f"{source}.{own.partition('.')[0]}" and word not in pattern


@lru_cache(maxsize=1024)
def named_by(pattern: str, registry: Registry) -> Mapping[str, MetricInfo]:
    """The declarations of the metrics that a pattern can name. Configs that share a policy ask the same."""
    return {
        name: info
        for name, info in registry.metrics.items()
        if could_match(pattern, name, registry) and not needs_naming(pattern, name, registry)
    }


def _could_name_metric_of(method: str, pattern: str) -> bool:
    """Whether a pattern could name a metric of a method whose metrics are unknown, or a change in one."""
    start, wildcard, _ = pattern.partition("*")
    stems = [f"{method}.", *(f"changes.{side}.difference.{method}." for side in ("previous", "baseline"))]
    return any(start.startswith(stem) or (wildcard and stem.startswith(start)) for stem in stems)


def _known_metric(pattern: str, info: ValidationInfo) -> str:
    registry = config_registry(info)
    for method in registry.not_installed:
        if _could_name_metric_of(method.name, pattern):
            raise ValueError(
                f'"{pattern}" could name a metric of the method {method.name}, which is not installed'
            )
    if named_by(pattern, registry):
        return pattern
    if (subject := pattern.partition(".difference.")[2]) and named_by(subject, registry):
        raise ValueError(f'"{subject}" is not among the metrics that are compared between runs')
    hint = suggestion(pattern, registry.metrics) or ' Write it as METHOD.METRIC: "performance.roc_auc".'
    raise ValueError(f'"{pattern}" names no known metric.{hint}')


def _method_with_curves(name: str, info: ValidationInfo) -> str:
    if name not in (known := config_registry(info).offering("curve")):
        raise ValueError(f'"{name}" is not a method with curves. Write one of: {", ".join(known)}')
    return name


MetricPattern = Annotated[str, AfterValidator(_known_metric)]


class Waiver(Section):
    """Leave to break a rule for a time. It shows in the report, and lapses by itself."""

    owner: Name = Field(min_length=1)
    """Who answers for the exception."""
    reason: Name = Field(min_length=1)
    """Why it was granted."""
    expires: date
    """The last day on which it holds, as YYYY-MM-DD."""
    covers: Annotated[list[Name], Field(min_length=1)] | None = None
    """The parts of the rule that it excuses: metrics such as `drift.psi.tenure` or, for `no_finding`, a
    finding's code or CODE.FEATURE. `*` stands for any text. Default: those unmet when it first applied."""


class Rule(Section):
    """One requirement: a `metric`, `monotonic`, `unused`, `max_importance_share` or `no_finding` rule."""

    id: Name = Field(min_length=1)
    """The rule's name in the report."""
    description: str | None = None
    """Why the organisation has this rule, for the report's reader."""

    metric: MetricPattern | None = None
    """The metric to hold between `min` and `max`. `*` stands for any text; every match must then pass."""
    min: float | None = None
    """The lowest value that passes."""
    max: float | None = None
    """The highest value that passes."""
    exclude: list[MetricPattern] | None = None
    """Metrics that a `*` should not take in."""

    monotonic: Name | None = None
    """The feature whose effect must run in `direction`."""
    direction: Literal["increasing", "decreasing"] | None = None
    """How the prediction must move as the feature grows. Level stretches are allowed."""
    tolerance: float | None = Field(None, ge=0)
    """The largest reversal that passes, in the prediction's units. Default: 5% of the curve's range, or 1%
    of the predictions' standard deviation if that is more."""
    using: Annotated[str, AfterValidator(_method_with_curves)] | None = None
    """The curve to judge: `ale` or `pdp`. Default: ALE where it was computed for the feature, else PDP."""
    output: Name | None = None
    """The class whose curve is judged. A model with more than two classes needs it."""
    order: Annotated[list[Name], Field(min_length=2)] | None = None
    """A category's levels from low to high, where they have no order of their own."""

    unused: Name | None = None
    """The column that must have no effect on any prediction."""
    max_importance_share: float | None = Field(None, gt=0, lt=1)
    """No single feature may hold more than this share of the permutation importance."""
    no_finding: str | None = None
    """The code of a finding that must be absent; or `serious` or `caution`, for any that is at least so."""

    judge_by: Literal["interval", "point"] = "interval"
    """`interval` passes or fails only when the whole 95% interval does. `point` looks at the value alone."""
    inconclusive: Literal["allow", "fail"] = "allow"
    """`fail` makes an inconclusive outcome fail the run."""
    warning_only: bool = False
    """Show the outcome, but never fail the run."""
    waiver: Waiver | None = None
    """A dated exception to this rule."""

    _declared: dict[str, MetricInfo] = PrivateAttr(default_factory=dict)

    @property
    def declared(self) -> dict[str, MetricInfo]:
        """The declarations of the metrics that `metric` can name."""
        return self._declared

    @property
    def kind(self) -> str:
        return next(kind for kind in KINDS if getattr(self, kind) is not None)

    def is_breached_by(self, outcome: str) -> bool:
        return outcome in ("fail", "not_run") or (outcome == "inconclusive" and self.inconclusive == "fail")

    def sources(self, registry: Registry) -> list[str]:
        """For a rule that names no metric or finding, the methods that can settle it, the best first."""
        if self.monotonic is not None:
            return [self.using] if self.using else list(registry.offering("curve"))[::-1]
        return list(registry.offering("trial" if self.unused is not None else "shares"))

    @model_validator(mode="after")
    def _of_one_kind(self) -> Self:
        given = [kind for kind in KINDS if getattr(self, kind) is not None]
        if not given:
            raise ValueError(f"Say what the rule requires, with one of: {', '.join(KINDS)}")
        if len(given) > 1:
            raise ValueError(f"This rule has both {given[0]} and {given[1]}. Write a rule for each")
        for kind, keys in KINDS.items():
            for key in keys:
                if kind != self.kind and getattr(self, key) is not None:
                    raise ValueError(f"{key} belongs to a {kind} rule, and means nothing beside {self.kind}")
        return self

    @model_validator(mode="after")
    def _complete(self, info: ValidationInfo) -> Self:
        self._declared = dict(named_by(self.metric or "", config_registry(info)))
        if self.metric is not None and self.min is None and self.max is None:
            raise ValueError("A metric rule needs min, max or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError(f"No value can pass: min ({self.min:g}) is above max ({self.max:g})")
        if self.monotonic is not None and self.direction is None:
            raise ValueError("A monotonic rule needs direction: increasing or decreasing")
        if self.order and len(set(self.order)) < len(self.order):
            raise ValueError("order names a level twice. Name each once, from low to high")
        return self

    @model_validator(mode="after")
    def _covers_its_own_parts(self, info: ValidationInfo) -> Self:
        covers = self.waiver.covers if self.waiver else None
        if covers and self.kind in ("monotonic", "unused"):
            raise ValueError(f"A rule with {self.kind} has only one part. Remove covers from its waiver")
        if covers and self.no_finding is None:
            whole = self.metric or f"{next(iter(self.sources(config_registry(info))), '*')}.share.*"
            own = named_by(whole, config_registry(info)).keys()
            for pattern in covers:
                if not own & named_by(pattern, config_registry(info)).keys():
                    raise ValueError(
                        f'The waiver covers "{pattern}", which is not among the metrics of this rule. '
                        f'Write the full name of a metric that matches "{whole}"'
                    )
        return self

    @property
    def idle_limit(self) -> str | None:
        """A warning about a limit that no value can meet, or miss. It is allowed, to try an alert out."""
        if self.metric is None:
            return None
        ranges = [info.bounds for info in self.declared.values()]
        lowest, highest = min(low for low, _ in ranges), max(high for _, high in ranges)
        span = f"at most {highest:g}" if lowest == -math.inf else f"between {lowest:g} and {highest:g}"
        always_met = (self.min is None or self.min <= lowest) and (self.max is None or self.max >= highest)
        for key, limit in (("min", self.min), ("max", self.max)):
            if limit is not None and (always_met or not lowest <= limit <= highest):
                unmet = limit > highest if key == "min" else limit < lowest
                hint = f". For {limit:g}%, write {limit / 100:g}" if 1 <= limit < 100 else ""
                return (
                    f"The figure is always {span}, so no value can {'meet' if unmet else 'miss'} "
                    f"{key}: {limit:g}{hint}."
                )
        return None


def _distinct_ids(rules: list[Rule]) -> list[Rule]:
    for name, uses in Counter(rule.id for rule in rules).items():
        if uses > 1:
            raise ValueError(f'{uses} rules have the id "{name}". Give each its own')
    return rules


Policy = Annotated[list[Rule], AfterValidator(_distinct_ids)]
