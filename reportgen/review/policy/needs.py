"""Which evidence each rule is judged on."""

import re
from collections.abc import Collection, Iterator

from reportgen.assumptions import Omission
from reportgen.config.policy import Rule, matches, named_by
from reportgen.config.schema import Config
from reportgen.contract.registry import Registry
from reportgen.errors import Problem
from reportgen.results import SEVERITIES, Result
from reportgen.wording import listing


def unmet_needs(config: Config, features: Collection[str]) -> Iterator[Problem]:
    """Each rule that would be "not run" for want of a method, with the method to add."""
    chosen = config.chosen_methods
    absent = config.registry.methods.keys() - chosen.keys()
    for index, rule in enumerate(config.policy):
        for sources in needs(rule, features, config.registry):
            if not sources:
                need = "a method that is not installed."
            elif absent.issuperset(sources):
                advice = f"Add `{sources[0]}: {{}}` or `others: true` under methods."
                need = f"the method {listing(sources, 11, 'or')}. {advice}"
            elif len(sources) == 1 and sources[0] in chosen and (lacking := chosen[sources[0]].lacking()):
                need = lacking
            else:
                continue
            yield Problem(("policy", index), f'The rule "{rule.id}" needs {need}')


def needs(rule: Rule, features: Collection[str], registry: Registry) -> list[list[str]]:
    """For each thing that a rule must know, the sources of which any one can tell it."""
    if rule.metric is not None:
        matched = (name.partition(".")[0] for name in named_by(_in_this_run(rule.metric), registry))
        sources = list(dict.fromkeys(matched))
        return [sources] if sources else []
    if rule.no_finding is not None:
        check = registry.checks.get(rule.no_finding)
        return [[source] for source in check.needs] if check else []
    return [rule.sources(registry)] if rule.unused in (None, *features) else []


def _in_this_run(pattern: str) -> str:
    """The metrics whose differences from an earlier run a pattern names; or else the pattern itself."""
    return re.sub(r"^changes\.\w+\.difference\.", "", pattern)


def reads(rule: Rule, method: str, registry: Registry) -> bool:
    """Whether this method's result can bear on the rule."""
    if rule.no_finding in SEVERITIES:
        return any(check.about == "model" and method in check.needs for check in registry.checks.values())
    return any(method in sources for sources in needs(rule, [rule.unused or ""], registry))


def rests_on(rule: Rule, method: str, result: Result, omission: Omission, registry: Registry) -> bool:
    """Whether the rule is judged on something from which these rows were left out."""
    if not reads(rule, method, registry):
        return False
    if rule.metric is not None:
        pattern = _in_this_run(rule.metric)
        return any(omission.affects(name) and matches(pattern, f"{method}.{name}") for name in result.metrics)
    if rule.unused is not None:
        # It goes by predictions alone, so only rows that the model was never asked about can change it.
        return omission.cause in ("budget", "weight")
    # A bar on all findings does not have the model asked about its altered rows again.
    is_spared = rule.no_finding in SEVERITIES and registry.methods[method].needs_model
    return omission.cause == "budget" or not is_spared


def is_on_changes(rule: Rule, registry: Registry) -> bool:
    """Whether a rule is about the comparison with earlier runs, or about the other rules' verdicts."""
    check = registry.checks.get(rule.no_finding or "")
    names_them = str(rule.metric).startswith("changes.") or (check is not None and check.reads_verdicts)
    return names_them or any("changes" in sources for sources in needs(rule, (), registry))
