"""Rules on estimates: withheld where one is in doubt, and judged on the measurement once it exists."""

from collections.abc import Callable
from dataclasses import replace

from reportgen.config.needs import needs
from reportgen.config.policy import Rule
from reportgen.contract.registry import Registry
from reportgen.results import Report
from reportgen.review.policy.contributions import answers
from reportgen.review.policy.judgement import Judgement

ASSUMPTION = "The estimate assumes that only the inputs have changed."


def judge_estimates(
    judge: Callable[[Rule], Judgement], report: Report, rule: Rule, registry: Registry
) -> Judgement:
    """What `judge` says of the rule, unless that is a rule on estimates."""
    sources = {source for sources in needs(rule, (), registry) for source in sources}
    estimators = registry.offering("estimates")
    if not (
        source := next((name for name in estimators if name in sources and name in report.results), None)
    ):
        return judge(rule)
    result = report.results[source]
    if result.options.get("superseded") and sources == {source}:
        measured = str(rule.metric).replace(source, estimators[source], 1)
        if measured not in report.metrics:
            return Judgement("inconclusive", result.notes[0])
        judged = judge(rule.model_copy(update={"metric": measured}))
        return replace(
            judged, message=f"The outcomes are known, so the measurement is used. {judged.message}"
        )
    judged = judge(rule)
    if judged.outcome == "not_run" or rule.metric is None:
        return judged
    if not (caveat := answers(report, registry, "caveat").get(source)):
        return replace(judged, message=f"{judged.message} {ASSUMPTION}")
    doubted = {"pass": "inconclusive"}
    checks = [check | {"outcome": doubted.get(check["outcome"], check["outcome"])} for check in judged.checks]
    outcome = "inconclusive" if judged.outcome == "pass" else judged.outcome
    return replace(judged, outcome=outcome, message=f"{judged.message} {caveat}", checks=checks)
