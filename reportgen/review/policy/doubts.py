"""Withholding a pass that rests on a guess, or on rows that were left out."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from reportgen.assumptions import Omission
from reportgen.config.policy import Rule
from reportgen.methods.registry import Registry
from reportgen.results import Outcome, Report
from reportgen.review.findings import find_in
from reportgen.review.policy.judgement import Judgement
from reportgen.review.policy.needs import reads, rests_on
from reportgen.review.variants import (
    completions,
    omission_text,
    reading_text,
    readings,
    unexamined_keys,
    without,
)
from reportgen.wording import listing

Judge = Callable[[Report, Rule], Judgement]

_WOULD = {"pass": "passes", "fail": "fails", "inconclusive": "is inconclusive", "not_run": "cannot be judged"}


def judge_with_doubts(judge: Judge, report: Report, rule: Rule, registry: Registry) -> Judgement:
    """The rule's judgement, as far as it holds under every reading and whatever the blanks hide."""
    judged = judge(report, rule)
    if judged.outcome == "not_run" or _needs_no_method(report, rule):
        return judged

    def again(other: Report) -> Judgement:
        return judge(find_in(other, report, registry) if rule.no_finding else other, rule)

    methods = [
        name
        for name, result in report.results.items()
        if result.status == "ok" and reads(rule, name, registry)
    ]
    judged = _under_every_reading(judged, again, report, methods)
    return (
        judged
        if judged.outcome == "not_run"
        else _whatever_is_left_out(judged, again, report, rule, methods, registry)
    )


def _needs_no_method(report: Report, rule: Rule) -> bool:
    """An `unused` rule on a column that the model does not take is settled by that alone."""
    return rule.unused is not None and rule.unused not in set(report.tables["data.features"]["feature"])


def _under_every_reading(
    judged: Judgement, again: Callable[[Report], Judgement], report: Report, methods: list[str]
) -> Judgement:
    if keys := unexamined_keys(report, methods):
        if judged.outcome == "fail" and (regardless := again(without(report, methods))).outcome == "fail":
            return regardless
        message = (
            f"It depends on {listing(keys)}, which the config does not state. As audited: {judged.message}"
        )
        return replace(judged, outcome="not_run", message=message)
    others = {reading: again(other) for reading, other in readings(report, methods)}
    keys = list(dict.fromkeys(key for reading in others for key, _ in reading))
    if any(other.outcome != judged.outcome for other in others.values()):
        outcomes = "; ".join(
            f"with {reading_text(report, reading)}, it {_WOULD[other.outcome]}{_figure(other)}"
            for reading, other in others.items()
        )
        message = f"Set {listing(keys)}, as this rule depends on it: {outcomes}."
        return replace(judged, outcome="not_run", message=message, checks=[])
    if any(other.message != judged.message for other in others.values()):
        same = f"The config does not state {listing(keys)}, and the rule {_WOULD[judged.outcome]} either way."
        return replace(judged, message=f"{judged.message} {same}")
    return judged


def _figure(judged: Judgement) -> str:
    worst = judged.checks[0] if judged.checks else {}
    return f" at {worst['measured']}" if worst.get("metric") and worst["value"] is not None else ""


def _whatever_is_left_out(
    judged: Judgement,
    again: Callable[[Report], Judgement],
    report: Report,
    rule: Rule,
    methods: list[str],
    registry: Registry,
) -> Judgement:
    """A pass becomes inconclusive if the rows left out could change it. A failure stands."""
    omitted: dict[str, bool] = {}
    for method in methods:
        result = report.results[method]
        for omission in result.omissions:
            if rests_on(rule, method, result, omission, registry):
                text = omission_text(report, omission)
                is_open = judged.outcome != "fail" and not omitted.get(text)
                could_change = is_open and any(
                    outcome == "fail" or (judged.outcome == "pass" and outcome != "pass")
                    for outcome in _possible_outcomes(judged, again, report, rule, method, omission)
                )
                omitted[text] = omitted.get(text, False) or could_change
    if limits := [text for text, could_change in omitted.items() if could_change]:
        message = (
            f"Rows that were left out could change this: {listing(limits, 2)}. Without them: {judged.message}"
        )
        return replace(judged, outcome="inconclusive", message=message, limited_by=limits)
    if omitted:
        harmless = ", too few to change this" if judged.outcome == "pass" else ""
        return replace(judged, message=f"{judged.message} Left out{harmless}: {listing(omitted, 2)}.")
    return judged


def _possible_outcomes(
    judged: Judgement,
    again: Callable[[Report], Judgement],
    report: Report,
    rule: Rule,
    method: str,
    omission: Omission,
) -> Iterator[Outcome]:
    """What the rule could come to with these rows. Where that was not tried, it could fail."""
    if omission.cause == "budget":
        # The rows that are kept are a random sample, which an interval allows for and nothing else does.
        has_intervals = rule.judge_by == "interval" and all(
            check.get("metric") and check["lower"] != check["upper"] for check in judged.checks or [{}]
        )
        yield "pass" if has_intervals and judged.outcome == "pass" else "fail"
        return
    tried = False
    for other in completions(report, method, omission):
        tried = True
        yield again(other).outcome
    if not tried:
        yield "fail"
