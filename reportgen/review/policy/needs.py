"""Finding, before a run, the rules whose evidence the config does not ask for."""

import re
from collections.abc import Collection, Iterator

from reportgen import catalogue
from reportgen.config.policy import Rule, could_match
from reportgen.config.schema import Config
from reportgen.errors import Problem
from reportgen.review.findings import CHECKS
from reportgen.review.policy.monotonic import CURVES
from reportgen.wording import listing


def unmet_needs(config: Config, features: Collection[str]) -> Iterator[Problem]:
    """Each rule that would be "not run" for want of a method, with the method to add."""
    chosen = config.chosen_methods
    absent = catalogue.METHODS.keys() - chosen.keys()
    for index, rule in enumerate(config.policy):
        for sources in _needs(rule, features):
            if absent.issuperset(sources):
                yield Problem(
                    ("policy", index),
                    f'The rule "{rule.id}" needs the method {listing(sources, 11, "or")}. '
                    f"Add `{sources[0]}: {{}}` or `others: true` under methods.",
                )
            elif sources == ["fairness"] and not getattr(chosen["fairness"], "groups", None):
                yield Problem(
                    ("policy", index),
                    f'The rule "{rule.id}" needs groups to compare. Name them in methods.fairness.groups.',
                )


def _needs(rule: Rule, features: Collection[str]) -> list[list[str]]:
    """For each thing that a rule must know, the sources of which any one can tell it."""
    if rule.metric is not None:
        pattern = re.sub(r"^changes\.\w+\.difference\.", "", rule.metric)
        matched = (name.partition(".")[0] for name in catalogue.METRICS if could_match(pattern, name))
        sources = list(dict.fromkeys(matched))
        return [sources] if sources else []
    if rule.monotonic is not None:
        return [[rule.using] if rule.using else list(CURVES)]
    if rule.unused is not None:
        return [["pdp", "ale", "importance"]] if rule.unused in features else []
    if rule.no_finding is not None:
        return [[source] for source in CHECKS[rule.no_finding].needs]
    return [["importance"]]
