"""Judging the organisation's rules."""

from reportgen.config.policy import Rule
from reportgen.config.schema import Config
from reportgen.errors import NotApplicable
from reportgen.results import Report, Verdict
from reportgen.review.policy.absence import judge_finding, judge_unused
from reportgen.review.policy.contributions import ContributionCrashed
from reportgen.review.policy.doubts import Doubts
from reportgen.review.policy.estimates import judge_estimates
from reportgen.review.policy.judgement import Judgement
from reportgen.review.policy.metrics import judge_dominance, judge_metric
from reportgen.review.policy.monotonic import judge_monotonic
from reportgen.review.policy.names import problems
from reportgen.review.policy.needs import awaited_evidence, is_on_changes
from reportgen.review.policy.requirements import requirement
from reportgen.review.policy.waivers import waive

__all__ = ["judge", "problems"]

_JUDGES = {
    "metric": judge_metric,
    "monotonic": judge_monotonic,
    "unused": judge_unused,
    "max_importance_share": judge_dominance,
    "no_finding": judge_finding,
}


def judge(report: Report, config: Config, *, compared: bool = True) -> list[Verdict]:
    """A verdict for each rule, in the config's order. The report's findings must be in place.

    Until the run has been `compared` with earlier ones, the rules on changes get none.
    """
    rules = (rule for rule in config.policy if compared or not is_on_changes(rule, config.registry))
    return [_verdict(report, rule, config) for rule in rules]


def _verdict(report: Report, rule: Rule, config: Config) -> Verdict:
    def judged(asked: Rule) -> Judgement:
        return Doubts(_JUDGES[asked.kind], report, asked, config.registry).judgement()

    try:
        found = judge_estimates(judged, report, rule, config.registry)
    except NotApplicable as reason:
        found = Judgement("not_run", str(reason))
    except ContributionCrashed as crash:
        if crash.checked.code not in report.crashed:
            report.checks.append(crash.checked)
        found = Judgement("not_run", str(crash))
    outcome, message = found.outcome, found.message
    if outcome == "not_run" and (awaited := awaited_evidence(report, rule, config)):
        outcome, message = "inconclusive", awaited
    breached = rule.is_breached_by(outcome)
    if breached and outcome == "inconclusive":
        message += " This rule counts an inconclusive result as a failure."

    verdict = Verdict(
        id=rule.id,
        outcome=outcome,
        blocking=breached and not rule.warning_only,
        requirement=requirement(report, rule),
        message=message,
        section=found.section,
        warning_only=rule.warning_only,
        checks=found.checks,
        limited_by=found.limited_by,
        overrides=config.origin.house_overrides.get(rule.id, []),
    )
    return waive(verdict, rule, report)
