"""Withholding a pass that depends on an open assumption, or on rows that were excluded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from reportgen.assumptions import Omission
from reportgen.config.needs import reads
from reportgen.config.policy import Rule
from reportgen.contract.registry import Registry
from reportgen.results import Outcome, Report
from reportgen.review.findings import find_in
from reportgen.review.policy.absence import is_proven_unused
from reportgen.review.policy.judgement import Judgement
from reportgen.review.policy.needs import rests_on
from reportgen.review.variants import (
    completions,
    omission_text,
    reading_text,
    readings,
    unexamined_keys,
    without,
)
from reportgen.wording import listing

_VERBS = {"pass": "passes", "fail": "fails", "inconclusive": "is inconclusive", "not_run": "cannot be judged"}


@dataclass(frozen=True)
class Doubts:
    """One rule, judged on the report and on its variants."""

    judge: Callable[[Report, Rule, Registry], Judgement]
    report: Report
    rule: Rule
    registry: Registry

    def judgement(self) -> Judgement:
        """As far as it holds under every reading, and whatever the missing values are."""
        report, rule = self.report, self.rule
        judged = self.judge(report, rule, self.registry)
        if judged.outcome == "not_run" or (rule.unused and is_proven_unused(report, rule.unused)):
            return judged
        methods = [name for name in report.results if report.ok(name) and reads(rule, name, self.registry)]
        judged = self._under_every_reading(judged, methods)
        return judged if judged.outcome == "not_run" else self._whatever_is_left_out(judged, methods)

    def _on(self, variant: Report) -> Judgement:
        reviewed = find_in(variant, self.report, self.registry) if self.rule.no_finding else variant
        return self.judge(reviewed, self.rule, self.registry)

    def _under_every_reading(self, judged: Judgement, methods: list[str]) -> Judgement:
        if keys := unexamined_keys(self.report, methods):
            if (regardless := self._on(without(self.report, methods))).outcome == "fail":
                return regardless
            message = f"{_unstated(keys)} Provisional result: {judged.message}"
            checks = [check | {"outcome": "not_run"} for check in judged.checks]
            return replace(judged, outcome="not_run", message=message, checks=checks)
        others = {reading: self._on(variant) for reading, variant in readings(self.report, methods)}
        keys = list(dict.fromkeys(key for reading in others for key, _ in reading))
        judged = _with_unsure_parts(judged, list(others.values()), "not_run")
        if any(other.outcome != judged.outcome for other in others.values()):
            outcomes = "; ".join(
                f"with {reading_text(self.report, reading)}, it {_VERBS[other.outcome]}{_figure(other)}"
                for reading, other in others.items()
            )
            message = f"{_unstated(keys)} {outcomes[0].upper()}{outcomes[1:]}."
            return replace(judged, outcome="not_run", message=message)
        if any(other.message != judged.message for other in others.values()):
            verb = _VERBS[judged.outcome]
            same = f"The config does not state {listing(keys)}, but the rule {verb} for each possible value."
            return replace(judged, message=f"{judged.message} {same}")
        return judged

    def _whatever_is_left_out(self, judged: Judgement, methods: list[str]) -> Judgement:
        """A pass becomes inconclusive if the rows left out could change it. A failure stands."""
        possible: dict[str, list[Judgement]] = {}
        for method in methods:
            result = self.report.results[method]
            for omission in result.omissions:
                if rests_on(self.rule, method, result, omission, self.registry):
                    others = possible.setdefault(omission_text(self.report, omission), [])
                    others += self._with_rows(judged, method, omission)
        if not possible:
            return judged
        worse = {"pass": ("inconclusive", "not_run", "fail"), "inconclusive": ("fail",)}.get(
            judged.outcome, ()
        )
        limits = [
            text for text, others in possible.items() if any(other.outcome in worse for other in others)
        ]
        everything = [other for others in possible.values() for other in others]
        judged = _with_unsure_parts(judged, everything, "inconclusive")
        if limits:
            message = (
                f"{listing(limits, 2)}, which could change the result. "
                f"On the remaining {self.report.unit.many}: {judged.message}"
            )
            return replace(
                judged, outcome="inconclusive", message=message[0].upper() + message[1:], limited_by=limits
            )
        harmless = ", which may affect only the figures" if judged.outcome == "pass" else ""
        return replace(judged, message=f"{judged.message} Excluded{harmless}: {listing(possible, 2)}.")

    def _with_rows(self, judged: Judgement, method: str, omission: Omission) -> Iterator[Judgement]:
        """What the rule could come to with these rows. Where that was not tried, it could fail."""
        if omission.cause != "budget":
            others = [self._on(variant) for variant in completions(self.report, method, omission)]
            yield from others or [replace(judged, outcome="fail", checks=[])]
            return
        # A budget keeps a random sample of the rows, which an interval allows for and nothing else does.
        by_interval = self.rule.judge_by == "interval"
        sure = [
            check
            for check in judged.checks
            if by_interval and "metric" in check and check["lower"] != check["upper"]
        ]
        is_sure = judged.outcome == "pass" and 0 < len(sure) == len(judged.checks)
        yield judged if is_sure else replace(judged, outcome="fail", checks=sure)


def _unstated(keys: list[str]) -> str:
    return f"Set {listing(keys)}, because this rule's result depends on {'them' if keys[1:] else 'it'}."


def _with_unsure_parts(judged: Judgement, others: list[Judgement], outcome: Outcome) -> Judgement:
    """Give this outcome to each of a rule's figures that passes here, and not in all the other judgements."""

    def passing(judgement: Judgement) -> set[Any]:
        return {check.get("metric") for check in judgement.checks if check["outcome"] == "pass"}

    unsure = passing(judged) - passing(judged).intersection(*map(passing, others))
    checks = [
        check | {"outcome": outcome} if check.get("metric") in unsure else check for check in judged.checks
    ]
    return replace(judged, checks=checks)


def _figure(judged: Judgement) -> str:
    worst = judged.checks[0] if judged.checks else {}
    return f" at {worst['measured']}" if worst.get("metric") and worst["value"] is not None else ""
