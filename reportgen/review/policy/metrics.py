"""Rules that hold metrics between limits."""

import math
from dataclasses import asdict, replace
from typing import Any

from reportgen.config.policy import Rule, matches, named_by
from reportgen.contract.declaration import imported
from reportgen.contract.registry import Registry, metric_label, registry_of, split_placeholder
from reportgen.errors import NotApplicable
from reportgen.results import Metric, Outcome, Report, records
from reportgen.review.comparison.metrics import NO_EARLIER_OUTCOMES
from reportgen.review.findings import why_missing
from reportgen.review.policy.judgement import (
    WORST_FIRST,
    Judgement,
    compare,
    limit_text,
    measured_text,
    section_of,
)
from reportgen.review.variants import omission_text
from reportgen.wording import ABSENT, count, listing, quoted

ALIKE = {"fail": "fail", "not_run": "are missing", "inconclusive": "are inconclusive"}
EARLIER = {"previous": "earlier run", "baseline": "approved baseline"}
# The changes that only runs with outcomes can show.
OF_OUTCOMES = ("worse_metrics", "moved_importances", "importance.", "difference.")


def judge_metric(report: Report, rule: Rule, registry: Registry) -> Judgement:
    pattern = str(rule.metric)
    requirement = _requirement(report, rule)
    names = [
        name
        for name in report.metrics
        if matches(pattern, name) and not any(matches(left_out, name) for left_out in rule.exclude or ())
    ]
    if not names:
        return _without_evidence(report, rule, requirement)
    judged = _judge_each(report, rule, names, (rule.min, rule.max), requirement)
    return replace(judged, message=f"{judged.message} {rule.idle_limit}") if rule.idle_limit else judged


def judge_dominance(report: Report, rule: Rule, registry: Registry) -> Judgement:
    most = float(rule.max_importance_share or 0)
    requirement = f"No feature may hold more than {limit_text(most)} of the importance."
    sources = registry.offering("shares")
    if reason := why_missing(report, *sources):
        return Judgement("not_run", requirement, reason)
    source = next(filter(report.ok, sources))
    try:
        shares = [f"{source}.share.{feature}" for feature in imported(sources[source])(report)]
    except NotApplicable as unknown:
        return Judgement("not_run", requirement, str(unknown), section_of(report, source))
    return _judge_each(report, rule, shares, (None, most), requirement)


def _judge_each(
    report: Report, rule: Rule, names: list[str], limits: tuple[float | None, float | None], requirement: str
) -> Judgement:
    metrics, counts = report.metrics, _counts(report)
    checks: list[dict[str, Any]] = []
    for name in names:
        metric = metrics.get(name, Metric(None))
        checks.append(
            {
                "metric": name,
                "label": metric_label(report, name),
                "outcome": compare(metric, *limits, rule),
                **asdict(metric),
                "measured": ABSENT if metric.value is None else measured_text(metric, *limits),
                "counts": counts.get(name),
                "left_out": [omission_text(report, omission) for omission in report.left_out(name)],
            }
        )
    checks.sort(key=lambda of: (WORST_FIRST.index(of["outcome"]), -_concern(of, *limits), _room(of, *limits)))
    section = section_of(report, checks[0]["metric"].partition(".")[0])
    return Judgement(checks[0]["outcome"], requirement, _message(checks, *limits), section, checks)


def _concern(check: dict[str, Any], least: float | None, most: float | None) -> float:
    """For an inconclusive figure, the share of its interval that breaks a limit, over the interval's width.

    The share alone would favour a group of one, whose interval covers every value and says nothing.
    """
    lower, upper = check["lower"], check["upper"]
    if check["outcome"] != "inconclusive" or lower is None or upper is None or lower >= upper:
        return 0.0
    below = 0.0 if least is None else max(least - lower, 0.0)
    above = 0.0 if most is None else max(upper - most, 0.0)
    return float((below + above) / (upper - lower) ** 2)


def _room(check: dict[str, Any], least: float | None, most: float | None) -> float:
    """How far inside its limits a value lies; negative outside them."""
    if (value := check["value"]) is None:
        return 0.0
    return min(math.inf if least is None else value - least, math.inf if most is None else most - value)


def _counts(report: Report) -> dict[str, str]:
    """For each metric whose method gives them, the numbers of rows behind it, in words."""
    return {
        f"{source}.{row['metric']}": row["counts"]
        for source, result in report.evidence.items()
        if "counts" in result.tables
        for row in records(result.tables["counts"])
    }


def _message(checks: list[dict[str, Any]], least: float | None, most: float | None) -> str:
    worst = checks[0]
    outcome: Outcome = worst["outcome"]
    stated = f"{worst['label']} is {worst['measured']}"
    if outcome == "pass":
        nearest = f"Nearest to the limit: {stated}."
        return f"{stated}." if len(checks) == 1 else f"All {count(len(checks))} pass. {nearest}"
    if outcome == "not_run":
        cause = f": {worst['counts'].rstrip('.')}" if worst["counts"] else ""
        sentence = f"{worst['label']} could not be computed on this data{cause}."
    elif outcome == "inconclusive":
        lower = min(-math.inf if worst["lower"] is None else worst["lower"], worst["value"])
        upper = max(math.inf if worst["upper"] is None else worst["upper"], worst["value"])
        crossed = [least if least is not None and lower < least else None]
        crossed.append(most if most is not None and upper > most else None)
        limits = " or ".join(limit_text(limit) for limit in dict.fromkeys(crossed) if limit is not None)
        sentence = f"{stated}, which may lie on either side of {limits}."
        sentence += f" Counts: {worst['counts'].rstrip('.')}." if worst["counts"] else ""
    elif least is not None and worst["value"] < least:
        sentence = f"{stated}, below the minimum of {limit_text(least)}."
    else:
        sentence = f"{stated}, above the maximum of {limit_text(most or 0)}."
    alike = [check["label"] for check in checks[1:] if check["outcome"] == outcome]
    if len(alike) > 2:
        tally = f"{count(len(alike) + 1)} {ALIKE[outcome]}"
        return f"{sentence} Of this rule’s {count(len(checks))} figures, {tally}."
    return f"{sentence} The same goes for {listing(alike)}." if alike else sentence


def _without_evidence(report: Report, rule: Rule, requirement: str) -> Judgement:
    pattern = str(rule.metric)
    for side, earlier in EARLIER.items():
        # A first night has lost no evidence; there is none to be had yet.
        compared = report.metrics.get(f"changes.{side}.compared")
        if not pattern.startswith(stem := f"changes.{side}.") or compared is None:
            continue
        table = report.tables.get("changes.gaps")
        gaps = [] if table is None else table.loc[table["against"] == side, "reason"].tolist()
        if not compared.value and not gaps:
            message = f"There is no {earlier} to compare with yet."
            return Judgement("inconclusive", requirement, message, "changes")
        lacked_outcomes = report.changes.options.get(f"{side}.lacked_outcomes")
        if lacked_outcomes and pattern.removeprefix(stem).startswith(OF_OUTCOMES):
            return Judgement("inconclusive", requirement, NO_EARLIER_OUTCOMES, "changes")
        if gaps:
            message = " ".join([f"No such comparison could be made with the {earlier}.", *gaps])
            return Judgement("not_run", requirement, message, "changes")
    sources = [declared.partition(".")[0] for declared in rule.declared]
    causes = [counts for name, counts in _counts(report).items() if matches(pattern, name)]
    causes = causes or [
        note for source in dict.fromkeys(sources) if (of := report.ok(source)) for note in of.notes
    ]
    absent = " ".join(["This run has no such figure for this model, data and config.", *causes[:2]])
    message = why_missing(report, *sources) or absent
    return Judgement("not_run", requirement, message, section_of(report, sources[0]))


def _requirement(report: Report, rule: Rule) -> str:
    least, most = (None if limit is None else limit_text(limit) for limit in (rule.min, rule.max))
    if least and most:
        bounds = least if least == most else f"between {least} and {most}"
    else:
        bounds = f"at least {least}" if least else f"at most {most}"
    left_out = listing(_subject(report, pattern) for pattern in rule.exclude or ())
    requirement = f"{_subject(report, str(rule.metric))} must be {bounds}."
    return f"{requirement} Left out: {left_out}." if left_out else requirement


def _subject(report: Report, pattern: str) -> str:
    """What a metric's name, or a pattern of names, stands for in words."""
    if "*" not in pattern:
        return metric_label(report, pattern)
    labels = []
    for declared, info in named_by(pattern, registry_of(report)).items():
        stem, placeholder = split_placeholder(declared)
        part = pattern.removeprefix(stem) if pattern.startswith(stem) else "*"
        like = "" if part == "*" else f" named like {quoted(part)}"
        labels.append(info.label.format(f"each {placeholder.lower()}{like}") if placeholder else info.label)
    return f"Each of {listing(labels, 3)}" if labels[1:] else next(iter(labels), pattern)
