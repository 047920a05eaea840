"""Why a breach has ended. Alerts and the monitoring report both ask here."""

from dataclasses import replace
from typing import Any

from reportgen.config.policy import Rule
from reportgen.contract.registry import registry_of
from reportgen.results import Metric, Report, Verdict
from reportgen.results.breach import Breach
from reportgen.review.policy.basis import other_footing, stored_rule, terms_of
from reportgen.review.policy.breaches import open_breaches
from reportgen.review.policy.judgement import compare
from reportgen.review.policy.parts import EVIDENCE


def ending_of(breach: Breach, report: Report, name: str) -> tuple[str, bool] | None:
    """What happened, as a clause about the rule `name`, and whether the fault was seen to be gone.

    None where the run leaves the breach open.
    """
    if not (stored := stored_rule(report, breach.rule)):
        return f"{name} was removed from the policy", False
    label, terms = f"{name} ({breach.label})" if breach.label else name, terms_of(stored)
    verdict = next(verdict for verdict in report.verdicts if verdict.id == breach.rule)
    bare = replace(verdict, outcome=(verdict.waiver or {}).get("outcome", verdict.outcome), waiver=None)
    rule = Rule.model_construct(**terms, inconclusive=stored["inconclusive"])
    if breach.key in {one.key for one in open_breaches(replace(report, verdicts=[bare]), [rule], [breach])}:
        if verdict.warning_only:
            return f"{name} was made a warning, and has not passed", False
        if (waiver := verdict.waiver) and waiver["status"] != "lapsed":
            return f"{label} is waived by {waiver['owner']} until {waiver['expires']}", False
        return None
    if breach.part == EVIDENCE:
        passes = bare.outcome == "pass"
        how, recovered = f"is judged again, and {'passes' if passes else 'has not passed'}", passes
        label = name
    else:
        how, recovered = _pass(breach, verdict, terms, report)
    if recovered and (reason := other_footing(breach, report)):
        how, recovered = reason, False
    return f"{label} {how}", recovered


def _pass(breach: Breach, verdict: Verdict, terms: dict[str, Any], report: Report) -> tuple[str, bool]:
    """A breach that has gone is a recovery only if it has gone by the rule as that was when it began."""
    then = breach.terms or terms
    metric = metric_of(breach.part, then)
    passed = (check for check in verdict.checks if check["outcome"] == "pass")
    if metric and (check := next((one for one in passed if one.get("metric") == metric), None)):
        figure = Metric(check["value"], check["lower"], check["upper"])
        if compare(figure, *limits_of(then), Rule.model_construct(**then)) == "pass":
            value = "" if is_yes_or_no(report, metric) else f", at {check['measured'].partition(' ')[0]}"
            return f"passes again{value}", True
        if limits_of(terms) != limits_of(then):
            return "passes only because its limit was loosened", False
    if terms != then:
        return "was changed in the policy", False
    if metric:
        return "is no longer measured, or was excluded from the rule", False
    return "no longer fails" if breach.part else "passes again", True


def metric_of(part: str, rule: dict[str, Any]) -> str | None:
    return None if part == EVIDENCE or "no_finding" in rule else part or rule.get("metric")


def limits_of(rule: dict[str, Any]) -> tuple[float | None, float | None]:
    return rule.get("min"), rule.get("max", rule.get("max_importance_share"))


def is_yes_or_no(report: Report, metric: str) -> bool:
    declared = registry_of(report).find_metric(metric)
    return declared is not None and declared[0].is_yes_or_no
