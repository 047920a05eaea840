"""Finding, before a run, the rules whose evidence the config does not ask for."""

import re
from collections.abc import Collection, Iterator

from reportgen.config.policy import Rule, named_by
from reportgen.config.schema import Config
from reportgen.errors import Problem
from reportgen.methods.registry import Registry
from reportgen.review.findings import all_checks
from reportgen.review.policy.monotonic import CURVES
from reportgen.wording import listing


def unmet_needs(config: Config, features: Collection[str]) -> Iterator[Problem]:
    """Each rule that would be "not run" for want of a method, with the method to add."""
    chosen = config.chosen_methods
    absent = config.registry.methods.keys() - chosen.keys()
    for index, rule in enumerate(config.policy):
        for sources in needs(rule, features, config.registry):
            if absent.issuperset(sources):
                advice = f"Add `{sources[0]}: {{}}` or `others: true` under methods."
                need = f"the method {listing(sources, 11, 'or')}. {advice}"
            elif sources == ["fairness"] and not getattr(chosen["fairness"], "groups", None):
                need = "groups to compare. Name them in methods.fairness.groups."
            else:
                continue
            yield Problem(("policy", index), f'The rule "{rule.id}" needs {need}')


def needs(rule: Rule, features: Collection[str], registry: Registry) -> list[list[str]]:
    """For each thing that a rule must know, the sources of which any one can tell it."""
    if rule.metric is not None:
        pattern = re.sub(r"^changes\.\w+\.difference\.", "", rule.metric)
        matched = (name.partition(".")[0] for name in named_by(pattern, registry))
        sources = list(dict.fromkeys(matched))
        return [sources] if sources else []
    if rule.monotonic is not None:
        return [[rule.using] if rule.using else list(CURVES)]
    if rule.unused is not None:
        return [["pdp", "ale", "importance"]] if rule.unused in features else []
    if rule.no_finding is not None:
        check = all_checks(registry).get(rule.no_finding)
        return [[source] for source in check.needs] if check else []
    return [["importance"]]


def is_on_changes(rule: Rule, registry: Registry) -> bool:
    """Whether a rule is about the comparison with earlier runs."""
    names_them = str(rule.metric).startswith("changes.")
    return names_them or any("changes" in sources for sources in needs(rule, (), registry))
