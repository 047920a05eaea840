"""The findings that the cut-off in use is worse than no model, or than another cut-off."""

from reportgen.methods.decisions.tables import Cutoff
from reportgen.plugin import (
    Excused,
    Inconclusive,
    Measured,
    Metric,
    NotApplicable,
    Observation,
    Report,
    check,
    measured,
    record_statistic,
    rows,
)
from reportgen.plugin.wording import number, percent, quoted, value_text

# Shares of the cost of the errors: one that matters, and one that must be ruled out to show anything.
MATERIAL, UNSEEN = 0.1, 0.5


def _in_use(report: Report) -> Cutoff:
    """The cut-off in use, if the outcomes can judge it."""
    options = report.results["decisions"].options
    if (row := next((row for row in rows(report, Cutoff) if row["in_use"]), None)) is None:
        raise NotApplicable("The config states no cut-off in model.threshold.")
    if options["event_rate"] in (None, 0, 1):
        raise NotApplicable("It needs outcomes of both classes.")
    return row


def _require_outcomes_of_refusals(report: Report) -> None:
    if report.results["decisions"].options["refusals_lack_outcomes"]:
        raise Inconclusive(f"Most of the riskiest {report.unit.many} have no outcome.")


def _as_share(estimate: Measured, whole: float) -> Measured:
    return Measured(estimate.value / whole, *sorted([estimate.lower / whole, estimate.upper / whole]))


def _is_firm(share: Measured) -> bool:
    return share.value >= MATERIAL and share.lower >= MATERIAL / 2


@check(
    "cutoff_no_benefit",
    "At its cut-off, the model does worse than no model",
    section="decisions",
    needs=("decisions",),
    tasks=("binary",),
    advice="Check the calibration near the cut-off, or state the errors’ costs in methods.decisions.costs.",
    evidence="decisions.thresholds",
)
def cutoff_no_benefit(report: Report) -> Observation | None:
    """At `model.threshold`, the net benefit is lower than that of choosing the positive class for everyone,
    or for no one. It is a caution if the shortfall is at least 10% of what a perfect model would gain, and
    significantly over 5%; and a note if it is smaller, but significant. With `costs`, the expected cost must
    also be higher than that of one decision for everyone."""
    row, options = _in_use(report), report.results["decisions"].options
    gain = measured(report, "decisions.net_benefit_gain", "The cut-off is not a probability below 1.")
    if options["possible_gain"] <= 0:
        raise NotApplicable("At a cut-off of 0, no model can have a benefit.")
    _require_outcomes_of_refusals(report)
    shortfall = _as_share(gain, -options["possible_gain"])
    record_statistic("Net benefit lost, of a perfect model’s gain", shortfall, above=0, kind="percent")
    if shortfall.lower <= 0:
        if shortfall.upper >= UNSEEN:
            raise Inconclusive(f"There are too few {report.unit.many} to judge the net benefit.")
        return None
    cost = row["expected_cost"].value
    if cost is not None and cost <= min(options["cost_for_everyone"], options["cost_for_no_one"]):
        raise Excused("The net benefit is low, but by the stated costs the model does better than no model.")
    of_all, positive = (
        row["net_benefit_all"].value or 0,
        quoted(report.class_name(report.model["outputs"][0])),
    )
    return Observation(
        "caution" if _is_firm(shortfall) else "note",
        f"At the cut-off of {value_text(row['threshold'], 6)}, the net benefit is "
        f"{number(row['net_benefit'].value)}. Treating {'every' if of_all > 0 else 'no'} {report.unit.one} "
        f"as {positive} would give {number(of_all) if of_all > 0 else 0}. This takes the cut-off to be the "
        "probability at which both decisions are equally good.",
    )


@check(
    "cutoff_costly",
    "Another cut-off would cost less",
    section="decisions",
    needs=("decisions",),
    tasks=("binary",),
    advice="Review the cut-off, and whether the stated costs are complete.",
    evidence="decisions.thresholds",
)
def cutoff_costly(report: Report) -> Observation | None:
    """By `methods.decisions.costs`, the best cut-off saves at least 10% of the expected cost at
    `model.threshold`, and significantly over 5%. The saving is measured on rows that did not choose it."""
    options = report.results["decisions"].options
    if not options["costs"]:
        raise NotApplicable("The config states no methods.decisions.costs.")
    if (row := _in_use(report))["threshold"] is None:
        raise NotApplicable("The model gives only labels, so it has no other cut-offs.")
    _require_outcomes_of_refusals(report)
    if not (cost := row["expected_cost"].value):
        return None
    too_few = Inconclusive(f"There are too few {report.unit.many} to rule out a much cheaper cut-off.")
    if report.metrics["decisions.saving"].value is None:
        raise too_few
    saving = _as_share(amount := measured(report, "decisions.saving"), cost)
    record_statistic("Share of the cost saved", saving, above=MATERIAL, kind="percent")
    if not _is_firm(saving):
        if saving.upper >= UNSEEN:
            raise too_few
        return None
    best = report.metrics.get("decisions.best_threshold", Metric(None))
    change = f"Moving the cut-off to {value_text(best.value, 6)}"
    if whom := options.get("best_for"):
        positive = quoted(report.class_name(report.model["outputs"][0]))
        change = f"Treating {'every' if whom == 'everyone' else 'no'} {report.unit.one} as {positive}"
    return Observation(
        "caution",
        f"At the cut-off of {value_text(row['threshold'], 6)}, errors cost {number(cost)} per "
        f"{report.unit.one}. {change} would save {percent(saving.value)} of that: {number(amount.value)} "
        f"(95% interval {number(amount.lower)} to {number(amount.upper)}).",
    )
