"""Judging the organisation's rules."""

from datetime import date
from typing import Any

from reportgen.config.policy import Rule, Waiver
from reportgen.config.schema import Config
from reportgen.errors import OUTCOMES_AWAITED
from reportgen.results import Report, Verdict
from reportgen.review.policy.absence import judge_finding, judge_unused
from reportgen.review.policy.metrics import judge_dominance, judge_metric
from reportgen.review.policy.monotonic import judge_monotonic
from reportgen.review.policy.names import problems
from reportgen.review.policy.needs import is_on_changes, needs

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
    found = _JUDGES[rule.kind](report, rule)
    outcome, message = found.outcome, found.message
    if outcome == "not_run" and _awaits_outcomes(report, rule, config):
        outcome, message = "inconclusive", OUTCOMES_AWAITED
    breached = outcome in ("fail", "not_run") or (outcome == "inconclusive" and rule.inconclusive == "fail")
    if breached and outcome == "inconclusive":
        message += " This rule counts an inconclusive outcome as a failure."

    waiver = None
    if rule.waiver:
        waiver = _standing(rule.waiver, report) | {"outcome": outcome}
        if outcome != "pass":
            message += " " + _waiver_sentence(waiver, report.provenance["as_of"])
            if waiver["status"] != "lapsed":
                outcome, breached = "waived", False
    return Verdict(
        id=rule.id,
        outcome=outcome,
        blocking=breached and not rule.warning_only,
        requirement=found.requirement,
        message=message,
        section=found.section,
        warning_only=rule.warning_only,
        checks=found.checks,
        waiver=waiver,
    )


def _awaits_outcomes(report: Report, rule: Rule, config: Config) -> bool:
    """Whether every row is within the outcome window, and nothing else stops the rule’s methods."""
    young = report.data.options.get("source", {}).get("too_young_rows")
    if not young or young != report.data.metrics["rows"].value:
        return False
    results = [[report.evidence.get(name) for name in either] for either in needs(rule, (), config.registry)]
    return rule.kind not in ("unused", "monotonic") and all(
        any(of and (of.status == "ok" or OUTCOMES_AWAITED in of.notes) for of in either) for either in results
    )


def _standing(waiver: Waiver, report: Report) -> dict[str, Any]:
    """A waiver holds by the run's date. A backfill, made after it lapsed, must say so."""
    as_of = date.fromisoformat(report.provenance["as_of"])
    made = date.fromisoformat(report.provenance["created"][:10])
    backfilled = made > waiver.expires
    status = "lapsed" if as_of > waiver.expires else "lapsed_since" if backfilled else "in_force"
    return waiver.model_dump(mode="json") | {"status": status}


def _waiver_sentence(waiver: dict[str, Any], as_of: str) -> str:
    return {
        "in_force": f"Waived by {waiver['owner']} until {waiver['expires']}.",
        "lapsed": f"Its waiver lapsed after {waiver['expires']}.",
        "lapsed_since": f"Waived only because this run is dated {as_of}: the waiver lapsed after "
        f"{waiver['expires']}, before the run was made.",
    }[waiver["status"]]
