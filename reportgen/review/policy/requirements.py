"""What each rule requires, in words."""

from reportgen.config.policy import Rule, named_by
from reportgen.contract.registry import metric_label, registry_of, split_placeholder
from reportgen.results import SEVERITIES, Report
from reportgen.review.policy.judgement import limit_text
from reportgen.wording import listing, quoted


def requirement(report: Report, rule: Rule) -> str:
    if rule.metric is not None:
        return _on_metric(report, rule)
    if rule.monotonic is not None:
        return _on_direction(report, rule, rule.monotonic)
    if rule.unused is not None:
        return f"{report.label(rule.unused)} must have no effect on any prediction."
    if rule.max_importance_share is not None:
        return (
            f"No feature's share of the total importance may exceed {limit_text(rule.max_importance_share)}."
        )
    if rule.no_finding in SEVERITIES:
        kind = "a serious finding" if rule.no_finding == "serious" else "a caution or a serious finding"
        return f"The audit must not raise {kind} on the model or its data."
    title = next(check.title for check in report.checks if check.code == rule.no_finding)
    return f"The audit must not raise the finding {quoted(title)}."


def _on_direction(report: Report, rule: Rule, feature: str) -> str:
    predicted = "The prediction"
    if report.model["task"] != "regression":
        output = quoted(rule.output or report.model["outputs"][0])
        predicted = f"The {'score for' if report.model['scale'] == 'score' else 'probability of'} {output}"
    against = "fall" if rule.direction == "increasing" else "rise"
    along = f"goes from {listing(rule.order, len(rule.order), 'to')}" if rule.order else "increases"
    return f"{predicted} must not {against} on average as {report.label(feature)} {along}."


def _on_metric(report: Report, rule: Rule) -> str:
    least, most = (None if limit is None else limit_text(limit) for limit in (rule.min, rule.max))
    if least and most:
        bounds = least if least == most else f"between {least} and {most}"
    else:
        bounds = f"at least {least}" if least else f"at most {most}"
    left_out = listing(_subject(report, pattern) for pattern in rule.exclude or ())
    sentence = f"{_subject(report, str(rule.metric))} must be {bounds}."
    return f"{sentence} Exempt: {left_out}." if left_out else sentence


def _subject(report: Report, pattern: str) -> str:
    """What a metric's name, or a pattern of names, stands for in words."""
    if "*" not in pattern:
        return metric_label(report, pattern)
    labels = []
    for declared, info in named_by(pattern, registry_of(report)).items():
        stem, placeholder = split_placeholder(declared)
        part = pattern.removeprefix(stem) if pattern.startswith(stem) else "*"
        like = "" if part == "*" else f" named like {quoted(part)}"
        label = report.unit.fill(info.label_for(report.model.get("quantile")))
        labels.append(label.format(f"each {placeholder.lower()}{like}") if placeholder else label)
    return f"Each of {listing(labels, 3)}" if labels[1:] else next(iter(labels), pattern)
