"""Findings about interactions and Shapley values."""

from reportgen.results import Metric, Report
from reportgen.review.check import Observation, check
from reportgen.wording import listing, percent, plural, quoted

STRONG_H2 = 0.10
IMPRECISE = 0.15
FEW_ROWS = 20


@check("strong_interactions", "Features act together", section="interaction", needs=("interaction",))
def strong_interactions(report: Report) -> Observation | None:
    """A feature's interactions account for over 10% of the predictions' variance, with the whole interval
    above that. Its average curve then describes single rows poorly."""
    strong = {
        name.removeprefix("h2."): metric.value or 0.0
        for name, metric in report.results["interaction"].metrics.items()
        if name.startswith("h2.") and (metric.lower or 0) > STRONG_H2
    }
    if not strong:
        return None
    ranked = sorted(strong, key=lambda name: -strong[name])
    message = (
        f"What {listing(map(report.label, ranked))} add{'s' * (len(ranked) == 1)} to a prediction depends "
        "heavily on other features, so an average curve does not describe every row."
    )
    subjects = {
        name: f"Its effect depends heavily on other features (H² {strong[name]:.2f})." for name in ranked
    }
    return Observation("note", message, subjects)


@check("imprecise_contributions", "Contributions are imprecise", section="shapley", needs=("shapley",))
def imprecise_contributions(report: Report) -> Observation | None:
    """Shapley values were sampled, and their margin of error is on average over 15% of their size. Raise
    `methods.shapley.orderings`."""
    error = report.metrics.get("shapley.sampling_error", Metric(None)).value or 0.0
    if error <= IMPRECISE:
        return None
    message = (
        f"The sampled contributions are uncertain by {percent(error)} of their size on average, so the order "
        "of a decision's reasons may be down to chance."
    )
    return Observation("caution", message)


@check("small_reference_group", "Few rows to compare decisions with", section="shapley", needs=("shapley",))
def small_reference_group(report: Report) -> Observation | None:
    """Fewer than 20 rows stand for the reference group of the Shapley values. Widen the group, or raise
    `methods.shapley.background`."""
    rows = report.results["shapley"].options["background_used"]
    if rows >= FEW_ROWS:
        return None
    message = f"Decisions are compared with only {plural(rows, 'row')}; other rows could give other reasons."
    return Observation("caution", message)


@check("decision_not_found", "A requested decision is missing", section="shapley", needs=("shapley",))
def decision_not_found(report: Report) -> Observation | None:
    """An id in `methods.shapley.ids` belongs to no row of the data, so that decision is not explained."""
    ids = report.results["shapley"].options["ids_not_found"]
    if not ids:
        return None
    return Observation(
        "caution", f"No row of this data has the id {listing(map(quoted, ids), conjunction='or')}."
    )
