"""Which methods a rule needs."""

import re
from collections.abc import Collection

from reportgen.config.policy import Rule, named_by
from reportgen.contract.registry import Registry
from reportgen.results import SEVERITIES

# The metrics and findings on changes that compare what methods offer, by that field of their `PolicyInfo`.
_COMPARING = {
    "curve": {"changed_effects", "reversed_effects", "effect", "effect_changed", "effect_reversed"},
    "shares": {"moved_importances", "importance", "importance_moved"},
}


def needs(rule: Rule, features: Collection[str], registry: Registry) -> list[list[str]]:
    """For each thing that a rule must know, the sources of which any one can tell it."""
    if rule.metric is not None:
        matched = (name.partition(".")[0] for name in named_by(in_this_run(rule.metric), registry))
        sources = list(dict.fromkeys(matched))
        return [sources] if sources else []
    if rule.no_finding is not None:
        check = registry.checks.get(rule.no_finding)
        return [[source] for source in check.needs] if check else []
    return [rule.sources(registry)] if rule.unused in (None, *features) else []


def in_this_run(pattern: str) -> str:
    """The metrics whose differences from an earlier run a pattern names; or else the pattern itself."""
    return re.sub(r"^changes\.\w+\.difference\.", "", pattern)


def reads(rule: Rule, method: str, registry: Registry) -> bool:
    """Whether this method's result can bear on the rule."""
    if rule.no_finding in SEVERITIES:
        return any(check.about == "model" and method in check.needs for check in registry.checks.values())
    return any(method in sources for sources in needs(rule, [rule.unused or ""], registry))


def compares(rule: Rule, method: str, registry: Registry) -> bool:
    """Whether the rule can rest on a change in this method's curves or importances since an earlier run."""
    metrics = (name.split(".") for name in (named_by(rule.metric, registry) if rule.metric else ()))
    named = {rule.no_finding, *(parts[2] for parts in metrics if parts[0] == "changes")}
    return any(
        method in registry.offering(offer) and (rule.no_finding in SEVERITIES or not named.isdisjoint(names))
        for offer, names in _COMPARING.items()
    )
