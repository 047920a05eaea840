"""The findings that a model's bins run against their outcomes, or its points against its predictions."""

from reportgen.methods.coefficients.scorecard import MATERIAL_REVERSAL
from reportgen.methods.coefficients.scorecard.tables import Bin, Reversal, Summary
from reportgen.plugin import NotApplicable, Observation, Report, check, record_statistic, rows
from reportgen.plugin.wording import count, listing, number, percent, quoted, value_text

# The share of the rows with wrong points from which that is serious.
MANY_OFF_SCALE = 0.01


@check(
    "points_disagree",
    "The scorecard’s points disagree with its predictions",
    section="coefficients",
    needs=("coefficients",),
    tasks=("binary", "regression"),
    evidence="coefficients.bins",
    advice="Rebuild the points. If decisions were made with them, audit them as recorded scores.",
)
def points_disagree(report: Report) -> Observation | None:
    """A scorecard has points of its own, and for some audited rows their sum differs from its prediction by
    more than rounding explains. Every other figure describes the predictions, and so not those scores. It is
    serious from 1% of the rows, and otherwise a caution."""
    summary = next(iter(rows(report, Summary, optional=True)), None)
    if summary is None or (affected := summary["off_scale"]) is None:
        raise NotApplicable("The model has no points of its own that could be read.")
    record_statistic("Scores that disagree with their predictions", affected, above=1, kind="count")
    if not affected:
        return None
    wrong = (row for row in rows(report, Bin) if row.get("implied_points") is not None and row["count"] != 0)
    names = list(dict.fromkeys(row["feature"] for row in wrong))
    where = f" The points of {listing(map(report.label, names))} are at fault." if names else ""
    crossed = summary["other_side"]
    decisions = (
        f" By their points, {report.unit.count(crossed)} would get the other decision." if crossed else ""
    )
    return Observation(
        "serious" if affected >= MANY_OFF_SCALE * summary["count"] else "caution",
        f"For {count(affected)} of {report.unit.count(summary['count'])}, the score does not match the "
        f"prediction, which is what this report measures.{where}{decisions}",
        dict.fromkeys(names, "Its points disagree with its effect on the prediction."),
    )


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
    is_on_scale = all(row.get("implied_points") is None for row in (higher, lower))
    if is_on_scale and higher["points"] != lower["points"]:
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
