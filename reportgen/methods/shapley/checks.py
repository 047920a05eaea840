"""Findings about Shapley values."""

from reportgen.plugin import NotApplicable, Observation, Report, check, measured
from reportgen.plugin.wording import listing, percent, plural, quoted

IMPRECISE = 0.15
FEW_ROWS = 20


@check(
    "imprecise_contributions",
    "Contributions are imprecise",
    section="shapley",
    needs=("shapley",),
    about="explanation",
    advice="Raise methods.shapley.orderings.",
    evidence="shapley.features",
)
def imprecise_contributions(report: Report) -> Observation | None:
    """Shapley values were sampled, and their margin of error is on average over 15% of their size. Raise
    `methods.shapley.orderings`."""
    error = measured(report, "shapley.sampling_error").value
    if error <= IMPRECISE:
        return None
    message = (
        f"The sampled contributions are uncertain by {percent(error)} of their size on average, so the order "
        "of a decision's reasons may be down to chance."
    )
    return Observation("note", message)


@check(
    "small_reference_group",
    "Few rows to compare decisions with",
    section="shapley",
    needs=("shapley",),
    about="explanation",
    advice="Widen the reference group, or raise methods.shapley.background.",
    evidence="shapley.features",
)
def small_reference_group(report: Report) -> Observation | None:
    """Fewer than 20 rows stand for the reference group of the Shapley values. Widen the group, or raise
    `methods.shapley.background`."""
    rows = report.results["shapley"].options["background_used"]
    if rows >= FEW_ROWS:
        return None
    message = f"Decisions are compared with only {plural(rows, 'row')}; other rows could give other reasons."
    return Observation("note", message)


@check(
    "decision_not_found",
    "A requested decision is missing",
    section="shapley",
    needs=("shapley",),
    about="explanation",
    advice="Check methods.shapley.ids against the data's id column.",
)
def decision_not_found(report: Report) -> Observation | None:
    """An id in `methods.shapley.ids` belongs to no row of the data, so that decision is not explained."""
    if not report.results["shapley"].options["ids"]:
        raise NotApplicable("The config asks for no decision by its id.")
    ids = report.results["shapley"].options["ids_not_found"]
    if not ids:
        return None
    return Observation(
        "note", f"No row of this data has the id {listing(map(quoted, ids), conjunction='or')}."
    )
