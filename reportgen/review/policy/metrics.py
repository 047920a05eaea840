"""Rules that hold metrics between limits."""

import math
import re
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from reportgen.config.policy import Rule, matches, needs_naming
from reportgen.contract.registry import Registry, metric_label, registry_of
from reportgen.errors import NotApplicable
from reportgen.results import Metric, Outcome, Report, records
from reportgen.review.comparison.metrics import NO_EARLIER_OUTCOMES
from reportgen.review.findings import why_missing
from reportgen.review.policy.contributions import answer
from reportgen.review.policy.judgement import (
    WORST_FIRST,
    Judgement,
    compare,
    limit_text,
    measured_text,
    section_of,
)
from reportgen.review.variants import omission_text
from reportgen.wording import ABSENT, count, listing

ALIKE = {"fail": "fail", "not_run": "are missing", "inconclusive": "are inconclusive"}
EARLIER = {"previous": "earlier run", "baseline": "approved baseline"}
# The changes that only runs with outcomes can show.
OF_OUTCOMES = ("worse_metrics", "moved_importances", "importance.", "difference.")
_SAMPLE_SIZE = r"[\d,]+ \w+"


def judge_metric(report: Report, rule: Rule, registry: Registry) -> Judgement:
    pattern = str(rule.metric)
    names = [
        name
        for name in report.metrics
        if matches(pattern, name) and not any(matches(left_out, name) for left_out in rule.exclude or ())
        if not needs_naming(pattern, name, registry)
    ]
    if not names:
        return _without_evidence(report, rule)
    judged = _judge_each(report, rule, names, (rule.min, rule.max))
    return replace(judged, message=f"{judged.message} {rule.idle_limit}") if rule.idle_limit else judged


def judge_dominance(report: Report, rule: Rule, registry: Registry) -> Judgement:
    sources = registry.offering("shares")
    if reason := why_missing(report, *sources):
        return Judgement("not_run", reason)
    source = next(filter(report.ok, sources))
    try:
        shares = [f"{source}.share.{feature}" for feature in answer(report, registry, source, "shares")]
    except NotApplicable as unknown:
        return Judgement("not_run", str(unknown), section_of(report, source))
    return _judge_each(report, rule, shares, (None, rule.max_importance_share))


def _judge_each(
    report: Report, rule: Rule, names: list[str], limits: tuple[float | None, float | None]
) -> Judgement:
    metrics, counts = report.metrics, _counts(report)
    checks: list[dict[str, Any]] = []
    for name in names:
        metric = metrics.get(name, Metric(None))
        checks.append(
            {
                "metric": name,
                "label": _label(report, name),
                "outcome": compare(metric, *limits, rule),
                **asdict(metric),
                "measured": ABSENT if metric.value is None else measured_text(metric, *limits),
                "counts": counts.get(name),
                "left_out": [omission_text(report, omission) for omission in report.left_out(name)],
            }
        )
    checks.sort(
        key=lambda row: (WORST_FIRST.index(row["outcome"]), -_concern(row, *limits), _room(row, *limits))
    )
    section = section_of(report, checks[0]["metric"].partition(".")[0])
    return Judgement(checks[0]["outcome"], _message(checks, *limits), section, checks)


def _label(report: Report, name: str) -> str:
    """A metric's label, with the group that it describes in this run where its method names one."""
    (source, _, own), registry = name.partition("."), registry_of(report)
    subject = None
    # A label must not change a rule's outcome.
    with suppress(NotApplicable):
        subject = source in registry.offering("subject") and answer(report, registry, source, "subject", own)
    return metric_label(report, name) + (f" ({subject})" if subject else "")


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
        nearest = f"Closest to the limit: {stated}."
        return f"{stated}." if len(checks) == 1 else f"All {count(len(checks))} pass. {nearest}"
    if outcome == "not_run":
        cause = f": {worst['counts'].rstrip('.')}" if worst["counts"] else ""
        sentence = f"{worst['label']} could not be computed on this data{cause}."
    elif outcome == "inconclusive":
        lower = min(-math.inf if worst["lower"] is None else worst["lower"], worst["value"])
        upper = max(math.inf if worst["upper"] is None else worst["upper"], worst["value"])
        crossed = [least if least is not None and lower < least else None]
        crossed.append(most if most is not None and upper > most else None)
        limits = [limit_text(limit) for limit in dict.fromkeys(crossed) if limit is not None]
        named = f"both limits, {listing(limits)}" if limits[1:] else f"the limit of {limits[0]}"
        sentence = f"{stated}. The interval includes {named}."
        if counts := (worst["counts"] or "").rstrip("."):
            sentence += f" {'It is based on' if re.fullmatch(_SAMPLE_SIZE, counts) else 'Counts:'} {counts}."
    elif least is not None and worst["value"] < least:
        sentence = f"{stated}, below the minimum of {limit_text(least)}."
    else:
        sentence = f"{stated}, above the maximum of {limit_text(most or 0)}."
    alike = [check["label"] for check in checks[1:] if check["outcome"] == outcome]
    if len(alike) > 2:
        tally = f"{count(len(alike) + 1)} {ALIKE[outcome]}"
        return f"{sentence} Of this rule’s {count(len(checks))} metrics, {tally}."
    return f"{sentence} The same applies to {listing(alike)}." if alike else sentence


def _without_evidence(report: Report, rule: Rule) -> Judgement:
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
            return Judgement("inconclusive", message, "changes")
        lacked_outcomes = report.changes.options.get(f"{side}.lacked_outcomes")
        if lacked_outcomes and pattern.removeprefix(stem).startswith(OF_OUTCOMES):
            return Judgement("inconclusive", NO_EARLIER_OUTCOMES, "changes")
        if gaps:
            message = " ".join([f"No such comparison could be made with the {earlier}.", *gaps])
            return Judgement("not_run", message, "changes")
    sources = [declared.partition(".")[0] for declared in rule.declared]
    causes = [counts for name, counts in _counts(report).items() if matches(pattern, name)]
    causes = causes or [
        note for source in dict.fromkeys(sources) if (result := report.ok(source)) for note in result.notes
    ]
    absent = " ".join(["This metric was not computed for this model, data and config.", *causes[:2]])
    message = why_missing(report, *sources) or absent
    return Judgement("not_run", message, section_of(report, sources[0]))
