"""Which breaches are open after a run, and since when. Alerts, `status` and the report all ask here."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from reportgen.config.policy import Rule
from reportgen.contract.registry import metric_label
from reportgen.results import SEVERITIES, Report, Verdict
from reportgen.results.breach import Breach
from reportgen.review.policy.basis import basis_of, has_old_rows, stored_rule, terms_of
from reportgen.review.policy.parts import EVIDENCE, NO_EVIDENCE, Part, unmet_parts
from reportgen.wording import quoted


def open_breaches(report: Report, rules: Iterable[Rule], before: Sequence[Breach]) -> list[Breach]:
    """Those that fail this run, and those of the run `before` that it could not settle.

    A breach ends when its part passes or is waived, or when its rule is removed or becomes a warning. A lack
    of evidence does not end it, so a metric near its limit is one breach and not a new one every few nights.
    Nor does a pass on rows from before the breach.
    """
    earlier = {breach.key: breach for breach in before}
    verdicts = {verdict.id: verdict for verdict in report.verdicts}
    breaches: list[Breach] = []
    for rule in rules:
        verdict = verdicts[rule.id]
        if rule.warning_only or verdict.outcome == "waived":
            continue
        passes = verdict.outcome == "pass"
        unmet = {} if passes else {part.name: part for part in _unwaived_parts(verdict, rule, report)}
        failing = {name: part for name, part in unmet.items() if rule.is_breached_by(part.outcome)}
        for name, part in failing.items():
            terms = terms_of(stored_rule(report, rule.id))
            first = earlier.get((rule.id, name), Breach(rule.id, name, "", report.provenance["as_of"]))
            basis = basis_of(report, rule, name, verdict.section)
            breaches.append(
                Breach(
                    rule.id, name, part.label, first.since, True, verdict.section, first.terms or terms, basis
                )
            )
        breaches += [
            replace(breach, failing=False)
            for breach in before
            if breach.rule == rule.id and breach.part not in failing
            if has_old_rows(breach, report)
            or (not passes and _is_unsettled(breach, unmet, verdict, rule, report))
        ]
    return breaches


def _unwaived_parts(verdict: Verdict, rule: Rule, report: Report) -> Iterator[Part]:
    """The unmet parts, under names that no waiver changes and labels that hold no cell."""
    waiver = verdict.waiver or {}
    has_parts = rule.no_finding or rule.max_importance_share or "*" in (rule.metric or "")
    if not has_parts:
        is_judged = verdict.outcome != "not_run"
        yield Part("", "", verdict.outcome) if is_judged else Part(EVIDENCE, NO_EVIDENCE, "not_run")
        return
    for part in unmet_parts(replace(verdict, outcome=waiver.get("outcome", verdict.outcome)), rule, report):
        if "uncovered" in waiver and part.name not in waiver["uncovered"]:
            continue
        if part.name == EVIDENCE:
            yield part
        elif rule.no_finding:
            yield _without_cell(part, report)
        else:
            # The verdict's own label may name groups, as in "Female against Male".
            yield replace(part, label=metric_label(report, part.name))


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
        label = metric_label(report, subject) if subject in report.metrics else report.label(subject)
        return replace(part, label=f"{title} for {label}")
    return replace(part, name=code, label=title)


def _is_unsettled(
    breach: Breach, unmet: dict[str, Part], verdict: Verdict, rule: Rule, report: Report
) -> bool:
    """Whether the run could not tell that a breach which does not fail it has ended."""
    if breach.part in unmet:
        return True
    if breach.part == EVIDENCE:
        return False
    if rule.no_finding:
        statuses = {check.code: check.status for check in report.checks}
        # A bar on a severity may lack evidence on other findings than this one.
        is_in_doubt = EVIDENCE in unmet and (rule.no_finding not in SEVERITIES or bool(verdict.limited_by))
        status = statuses.get(breach.part.partition(".")[0], "not_found")
        return is_in_doubt or status not in ("found", "not_found")
    was_judged = any(check.get("metric") == breach.part for check in verdict.checks)
    return EVIDENCE in unmet and not was_judged
