"""Which evidence each rule is judged on."""

from collections.abc import Collection, Iterator

from reportgen.assumptions import Omission
from reportgen.config.needs import in_this_run, needs, reads
from reportgen.config.policy import Rule, matches
from reportgen.config.schema import Config
from reportgen.contract.registry import Registry
from reportgen.errors import Problem
from reportgen.results import SEVERITIES, Report, Result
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


def rests_on(rule: Rule, method: str, result: Result, omission: Omission, registry: Registry) -> bool:
    """Whether the rule is judged on something from which these rows were left out."""
    if not reads(rule, method, registry):
        return False
    if rule.metric is not None:
        pattern = in_this_run(rule.metric)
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


def awaited_evidence(report: Report, rule: Rule, config: Config) -> str | None:
    """Why a rule must wait for outcomes or for more rows, if nothing else stops its methods."""
    if rule.kind in ("unused", "monotonic"):
        return None
    needed = list(needs(rule, (), config.registry))
    own = (why for name, why in awaiting_rows(report).items() if any(name in each for each in needed))
    reason = next(own, None) or report.data.options.get("source", {}).get("awaited")
    ready = {name for name, result in report.evidence.items() if report.ok(name) or reason in result.notes}
    return reason if all(map(ready.intersection, needed)) else None


def awaiting_rows(report: Report) -> dict[str, str]:
    """The methods that say by their option `awaits_rows` that they had too few, each with its reason."""
    return {
        name: result.notes[0] for name, result in report.results.items() if result.options.get("awaits_rows")
    }
