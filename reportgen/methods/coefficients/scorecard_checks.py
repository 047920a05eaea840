"""The finding that a model ranks some of its own bins against their outcomes."""

from reportgen.methods.coefficients.scorecard import MATERIAL_REVERSAL
from reportgen.methods.coefficients.scorecard.tables import Bin, Reversal, Summary
from reportgen.plugin import NotApplicable, Observation, Report, check, record_statistic, rows
from reportgen.plugin.wording import listing, number, percent, quoted, value_text


@check(
    "reversed_bins",
    "Bins are ranked against their outcomes",
    section="coefficients",
    needs=("coefficients",),
    tasks=("binary", "regression"),
    evidence="coefficients.bins",
    advice="Check how this feature is binned and coded, in development and in production.",
)
def reversed_bins(report: Report) -> Observation | None:
    """The model ranks one of a feature's own bins above another, and the outcomes rank them the other way:
    both in the plain rates and after adjusting for the other features, allowing for the number of pairs. The
    model's difference must be 0.2 or more from that of the outcomes on a log or logit scale, or else 0.2
    standard deviations of the outcome. It is a caution. Where the diagnosis finds the same features' effects
    wrong, it is a symptom of that finding."""
    bins = {(row["feature"], row["band"]): row for row in rows(report, Bin, optional=True)}
    if not bins:
        raise NotApplicable("The model bins no feature.")
    if not rows(report, Summary)[0]["tested_pairs"]:
        raise NotApplicable("No two bins have enough outcomes to compare on the model’s scale.")
    subjects: dict[str, str] = {}
    for row in rows(report, Reversal):
        name = row["feature"]
        record_statistic(
            "Misfit of a reversed pair", row["misfit"], above=MATERIAL_REVERSAL, subject=report.label(name)
        )
        subjects.setdefault(name, _sentence(report, bins[name, row["higher"]], bins[name, row["lower"]]))
    record_statistic("Features with reversed bins", len(subjects), above=1, kind="count")
    if not subjects:
        return None
    first, *others = subjects
    also = f" Bins of {listing(map(report.label, others))} are reversed too." if others else ""
    return Observation("caution", subjects[first] + also, subjects)


def _sentence(report: Report, higher: Bin, lower: Bin) -> str:
    label, (first, second) = report.label(higher["feature"]), (quoted(row["band"]) for row in (higher, lower))
    if higher["points"] != lower["points"]:
        points = [value_text(row["points"]) for row in (higher, lower)]
        ranking = f"The scorecard gives {points[0]} points where {label} is {first}"
        ranking += f" and {points[1]} where it is {second}"
    else:
        ranking = f"The model predicts more where {label} is {first} than where it is {second}"
    if report.model["task"] == "regression":
        means = [number(row["mean_outcome"].value) for row in (higher, lower)]
        seen = f"the mean outcomes are {means[0]} and {means[1]}"
    else:
        rates = [percent(row["event_rate"].value, 1) for row in (higher, lower)]
        event = quoted(report.class_name(str(rows(report, Summary)[0]["event"])))
        seen = f"the rates of {event} are {rates[0]} and {rates[1]}"
    return f"{ranking}, but {seen}. The other features do not explain this order."
