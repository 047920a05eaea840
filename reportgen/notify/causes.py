"""The report's findings as a message gives them, and which of them may account for a breach."""

from reportgen.contract.registry import registry_of
from reportgen.notify.problems import Night, Problem
from reportgen.results import Report, problems
from reportgen.results.problem_text import symptoms_sentence
from reportgen.wording import gain_text

# By `RemedyKind`. "mix" changes only the comparison with the reference, and so is no remedy to act on.
# What mends a "defect" differs from one to the next, and is left to the report.
_REMEDIES = {
    "data": "correct the data",
    "regularisation": "regularise the model more strongly",
    "level": "recalibrate the intercept",
    "recalibration": "recalibrate the predictions",
    "feature": "correct the effect of one feature",
    "segment": "correct the predictions for one segment",
    "refit": "fit a new model",
}
# No recalibration changes the order of the predictions, which is all that these metrics measure.
_OF_RANKING = ("roc_auc", "gini", "lorenz_gini", "ks", "average_precision")


def finding_line(group: problems.Problem) -> str:
    heading = f"{group.severity.capitalize()}: {_title(group)}"
    return " ".join(filter(None, [heading, _remedy_sentence(group), symptoms_sentence(group)]))


def cause_line(problem: Problem, night: Night) -> str:
    """Empty where the report traced no cause, or has only the breach itself in other words.

    Where the breach was measured to do no harm, the line says so instead.
    """
    if problem.kind != "rule" or night.report is None:
        return ""
    # The released report names no finding's subjects. It has the same findings in the same order.
    for group, released in zip(night.report.problems, night.released.problems, strict=True):
        if group.severity != "note" and (code := _related(problem, group, night.report)) is not None:
            remedy = _remedy_sentence(released)
            if remedy or code != group.cause.code:
                lead = "Cause" if "no_finding" in problem.rule else "Possible cause"
                return f"{lead}: {_title(released)} {remedy}".strip()
            if group.cause.mitigation:
                return f"Effect: {group.cause.mitigation}"
    return ""


def _related(problem: Problem, group: problems.Problem, report: Report) -> str | None:
    """The code of the group's finding that rests on the breach's evidence, or else of its cause if the
    remedy for that improves what the metric measures."""
    if "no_finding" in problem.rule:
        code = problem.part.partition(".")[0]
        return code if any(finding.code == code for finding in group.findings) else None
    registry, cause = registry_of(report), group.cause
    source, _, own = (metric := problem.metric or "").partition(".")
    if source in registry.offering("scores_outcomes") and registry.tracking.is_score(metric):
        keeps_order = cause.remedy in ("level", "recalibration") and own.partition(".")[0] in _OF_RANKING
        helps = cause.remedy != "mix" and cause.gain is not None and (cause.gain.value or 0) > 0
        return cause.code if helps and not keeps_order and own != "rows" else None
    column = declared[1] if (declared := registry.find_metric(metric)) else problem.rule.get("monotonic")
    alike = (one for one in group.findings if one.section == problem.section and column in one.subjects)
    return next((finding.code for finding in alike), None)


def _title(group: problems.Problem) -> str:
    """The cause's title, and the features that a released finding's message names."""
    return f"{group.cause.title} ({group.cause.message})." if group.cause.message else f"{group.cause.title}."


def _remedy_sentence(group: problems.Problem) -> str:
    """The remedy by its kind and its gain, since the advice itself may quote a value from the data.

    One that was not seen to remove any loss or any finding is left to the report.
    """
    action, gain = _REMEDIES.get(group.cause.remedy or ""), group.cause.gain
    if group.cause.remedy == "defect" and gain and (gain.value or 0) > 0:
        return f"Correcting for it reduces the loss by {gain_text(gain)}."
    if action and gain and (gain.value or 0) > 0:
        return f"The remedy is to {action}, which reduces the loss by {gain_text(gain)}."
    return f"The remedy is to {action}." if action and group.symptoms else ""
