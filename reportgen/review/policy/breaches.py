"""Which breaches are open after a run, and since when. Alerts, `status` and the report all ask here."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from reportgen.config.policy import Rule
from reportgen.results import Report, Verdict
from reportgen.results.breach import Breach
from reportgen.review.policy.parts import EVIDENCE, Part, unmet_parts
from reportgen.wording import quoted


def open_breaches(report: Report, rules: Iterable[Rule], before: Sequence[Breach]) -> list[Breach]:
    """Those that fail this run, and those of the run `before` that it could not settle.

    A breach ends when its part passes or is waived, or when its rule is removed or becomes a warning. A lack
    of evidence does not end it, so a metric near its limit is one breach and not a new one every few nights.
    """
    began = {breach.key: breach.since for breach in before}
    verdicts = {verdict.id: verdict for verdict in report.verdicts}
    breaches: list[Breach] = []
    for rule in rules:
        verdict = verdicts[rule.id]
        if rule.warning_only or verdict.outcome == "pass":
            continue
        unmet = {part.name: part for part in _unwaived_parts(verdict, rule, report)}
        failing = {name: part for name, part in unmet.items() if rule.is_breached_by(part.outcome)}
        for name, part in failing.items():
            since = began.get((rule.id, name), report.provenance["as_of"])
            breaches.append(Breach(rule.id, name, part.label, since, section=verdict.section))
        breaches += [
            replace(breach, failing=False)
            for breach in before
            if breach.rule == rule.id and breach.part not in failing
            if verdict.outcome != "waived" and _is_unsettled(breach, unmet, verdict, report)
        ]
    return breaches


def _unwaived_parts(verdict: Verdict, rule: Rule, report: Report) -> Iterator[Part]:
    if verdict.outcome == "waived":
        return
    waiver = verdict.waiver or {}
    parts = unmet_parts(replace(verdict, outcome=waiver.get("outcome", verdict.outcome)), rule, report)
    if not parts and verdict.outcome == "not_run":
        parts = [Part(EVIDENCE, "the lack of evidence", "not_run")]
    for part in parts or [Part("", "", verdict.outcome)]:
        if "uncovered" not in waiver or part.name in waiver["uncovered"]:
            yield _without_cell(part, report) if rule.no_finding and part.name != EVIDENCE else part


def _without_cell(part: Part, report: Report) -> Part:
    """A finding's part under its check's title, and merged with its like unless it is about a column.

    A level or a segment is a cell of the data, which no manifest or notification may hold. A segment's bounds
    also move from night to night, and each would be a new breach.
    """
    code, _, subject = part.name.partition(".")
    finding = next(finding for finding in report.findings if finding.code == code)
    title = quoted(next((check.title for check in report.checks if check.code == code), code))
    is_column = subject in report.features or any(name.endswith(f".{subject}") for name in report.metrics)
    if subject and (is_column or finding.section == "changes"):
        return replace(part, label=f"{title} for {report.label(subject)}")
    return replace(part, name=code, label=title)


def _is_unsettled(breach: Breach, unmet: dict[str, Part], verdict: Verdict, report: Report) -> bool:
    if breach.part in unmet:
        return True
    if breach.part == EVIDENCE:
        return False
    statuses = {check.code: check.status for check in report.checks}
    if (status := statuses.get(breach.part.partition(".")[0])) is not None:
        return status not in ("found", "not_found")
    was_judged = any(check.get("metric") == breach.part for check in verdict.checks)
    return EVIDENCE in unmet and not was_judged
