"""Whether the estimate is worse than the reference, and whether it can be relied on."""

from reportgen.methods.estimated import LOSSES, NAMES, SHARES
from reportgen.methods.estimated.tables import Extrapolation, Score, Trial
from reportgen.plugin import Inconclusive, NotApplicable, Observation, Report, check, record_statistic, rows
from reportgen.plugin.wording import interval_texts, listing, percent

# The least change that matters: in a score, and as a share of a loss.
MATERIAL_SCORE, MATERIAL_LOSS = 0.03, 0.1
# No rule passes where more than this share of the rows is unlike the reference.
MOST_EXTRAPOLATED = 0.1


def material_change(metric: str, value: float) -> float:
    return MATERIAL_LOSS * value if metric in LOSSES else MATERIAL_SCORE


def basis_name(report: Report) -> str:
    """What the reader calls the rows that the estimate was learnt from."""
    is_own = report.results["estimated"].options["passed_over"]
    return f"the audited {report.unit.many} with outcomes" if is_own else "the reference data"


def extrapolation(report: Report) -> str:
    """A sentence on the rows that are unlike any from which the estimate was learnt."""
    share, beyond = report.results["estimated"].options["extrapolated_share"], rows(report, Extrapolation)
    names = (report.label(row["feature"]) if row["feature"] else "the prediction" for row in beyond)
    return (
        f"The estimate is an extrapolation for {percent(share)} of these {report.unit.many}, which lie "
        f"outside the range of {basis_name(report)} in {listing(names, 3, 'or')}."
    )


def caveat(report: Report) -> str | None:
    """Why nothing may pass on the estimate."""
    if trial := next((row for row in rows(report, Trial) if row["contradicts"]), None):
        name, estimate = trial["metric"], trial["estimated"]
        measured, estimated = (
            interval_texts((value, None, None), name in SHARES)[0]
            for value in (trial["measured"], estimate.value)
        )
        if trial["early"]:
            return (
                f"Early outcomes contradict the estimate: on {report.unit.count(trial['count'])} within the "
                f"outcome window that already have one, the {NAMES[name]} is {measured}, where {estimated} "
                "is estimated. One class arriving sooner than the other cannot explain that."
            )
        which = report.unit.count(trial["count"], "recent" if trial["newest"] else "audited")
        return (
            f"Known outcomes contradict the estimate’s assumption: on {which} that have one, the measured "
            f"{NAMES[name]} is {measured}, where {estimated} would have been estimated."
        )
    is_far = report.results["estimated"].options["extrapolated_share"] > MOST_EXTRAPOLATED
    return extrapolation(report) if is_far else None


@check(
    "estimated_decline",
    "Estimated performance has declined",
    section="estimated",
    needs=("estimated",),
    advice="Find the features that have drifted, and confirm the decline as soon as outcomes arrive.",
    evidence="estimated.scores",
)
def estimated_decline(report: Report) -> Observation | None:
    """On the rows without outcomes, the model is expected to do significantly worse than on the reference
    data: by at least 0.03 in ROC AUC (in accuracy, for a model that gives only labels), or by 10% in mean
    absolute error (in pinball loss, for a quantile). The inputs have moved to where the model is weaker."""
    score = rows(report, Score)[0]
    name, moved, before = score["metric"], score["estimated_change"], score["reference"].value
    if moved.value is None or moved.lower is None or moved.upper is None or before is None:
        raise NotApplicable(f"The {NAMES[name]} could not be estimated on this data.")
    sign, limit, doubt = 1 if name in LOSSES else -1, material_change(name, before), caveat(report)
    least, most = sorted((sign * moved.lower, sign * moved.upper))
    above, below = (limit, None) if sign > 0 else (None, -limit)
    record_statistic(f"Estimated change in {NAMES[name]}", moved, above=above, below=below)
    # A third more than the 95% margin makes it one of 99%.
    if sign * moved.value >= limit and least > (sign * moved.value - least) / 3:
        now, then = (
            interval_texts((value, None, None), name in SHARES)[0]
            for value in (score["estimated"].value, before)
        )
        count = report.unit.count(report.results["estimated"].options["rows_without_outcomes"])
        return Observation(
            "caution",
            f"On the {count} without outcomes, the estimated {NAMES[name]} is {now}, against {then} measured "
            f"on {basis_name(report)}. {doubt or 'The estimate assumes that only the inputs have changed.'}",
        )
    if doubt or most > 3 * limit:
        raise Inconclusive(doubt or "The estimate is too uncertain to rule out even a large decline.")
    return None
