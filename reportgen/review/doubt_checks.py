"""Findings about what the run had to assume, and about the rows that it had to exclude."""

from reportgen.assumptions import FAVOURABLE, THRESHOLD
from reportgen.contract.check import Observation, check
from reportgen.contract.registry import registry_of
from reportgen.errors import NotApplicable
from reportgen.results import Report
from reportgen.wording import listing, quoted


@check(
    "favourable_assumed",
    "The favourable outcome is not stated",
    tasks=("binary",),
    advice="Set model.favourable to the outcome that people want.",
)
def favourable_assumed(report: Report) -> Observation | None:
    """Some results depend on which of two classes is favourable, and the config does not say. Selection rates
    then treat the positive class as favourable, and rating grades and swap sets treat it as adverse."""
    if not (methods := [name for name, result in report.results.items() if FAVOURABLE in result.assumed]):
        return None
    titles = listing(quoted(registry_of(report).title(name)) for name in methods)
    positive = quoted(report.class_name(report.model["outputs"][0]))
    return Observation(
        "caution",
        f"The config does not say whether {positive} is the favourable or the adverse outcome. The results "
        f"under {titles} count {positive}, and can hide a fault that counting the other class would show.",
    )


@check(
    "assumption_open",
    "The meaning of the predictions is assumed",
    advice="Add the missing setting to the config.",
)
def assumption_open(report: Report) -> Observation | None:
    """The predictions can be interpreted in more than one way, such as rates or totals, and neither the
    config nor the model says which. A rule passes only if it passes under every interpretation."""
    # These say what is done with a prediction, and not what it means.
    keys = [
        assumption.key
        for assumption in report.assumptions
        if assumption.in_doubt and assumption.key not in (FAVOURABLE, THRESHOLD, "challenger.threshold")
    ]
    if not keys:
        return None
    return Observation(
        "caution",
        f"The config does not state {listing(keys)}, and neither the model nor the data determines it. "
        "The table of assumptions shows the interpretation that was used.",
    )


@check(
    "rows_left_out",
    "Excluded {rows} could change the verdict",
    section="limits",
    reads_verdicts=True,
    advice="Fill in the missing values, remove {rows} that are out of scope, or raise compute.budget.",
)
def rows_left_out(report: Report) -> Observation | None:
    """A rule's result could change if its metrics included the rows with a missing outcome, score, grade,
    date or group, those with a weight of 0, or those that the time budget cut. Such a rule does not pass."""
    if not report.config["policy"]:
        raise NotApplicable("The config has no policy.")
    limited = [verdict for verdict in report.verdicts if verdict.limited_by]
    if not limited:
        return None
    rules = listing((quoted(verdict.id) for verdict in limited), 3)
    causes = listing(dict.fromkeys(text for verdict in limited for text in verdict.limited_by), 3)
    return Observation(
        "caution", f"The {'rules' if limited[1:] else 'rule'} {rules} cannot be decided, because {causes}."
    )
