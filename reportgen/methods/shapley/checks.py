"""Findings about Shapley values."""

from collections.abc import Iterator

from reportgen.methods.shapley.tables import ReasonOutcomes
from reportgen.plugin import (
    ANONYMOUS_ROWS,
    NotApplicable,
    Observation,
    Report,
    check,
    measured,
    record_statistic,
    rows,
)
from reportgen.plugin.wording import count, listing, percent, plural, quoted

IMPRECISE = 0.15
FEW_ROWS = 20
# The share of the unfavourable decisions from which a misleading reason is a caution.
MANY_DECISIONS = 0.01


@check(
    "imprecise_contributions",
    "The Shapley values are imprecise",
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
    record_statistic("Relative sampling error", error, above=IMPRECISE, kind="percent")
    if error <= IMPRECISE:
        return None
    message = (
        f"The sampling error of the Shapley values averages {percent(error)} of their size, so the order of "
        "a decision's reason codes may be due to chance."
    )
    return Observation("note", message)


@check(
    "small_reference_group",
    "The Shapley background sample is small",
    section="shapley",
    needs=("shapley",),
    about="explanation",
    advice="Widen the reference group, or raise methods.shapley.background.",
    evidence="shapley.features",
)
def small_reference_group(report: Report) -> Observation | None:
    """The background sample, which represents the reference group of the Shapley values, has fewer than 20
    rows. Widen the group, or raise `methods.shapley.background`."""
    rows = report.results["shapley"].options["background_used"]
    record_statistic("Background sample size", rows, below=FEW_ROWS - 1, kind="count")
    if rows >= FEW_ROWS:
        return None
    message = (
        f"The background sample has only {report.unit.count(rows)}, so a different sample could give "
        "different Shapley values and reason codes."
    )
    return Observation("note", message)


@check(
    "decision_not_found",
    "A requested id is not in the data",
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
    missing = listing(map(quoted, ids), conjunction="or")
    return Observation("note", f"No {report.unit.one} in the data has the id {missing}.")


def spoiled_reasons(report: Report) -> Iterator[Observation]:
    """For `wrong_sign`: how often such a column is given as the reason for an unfavourable decision.

    It is a caution where most of the people who are given that reason have a value with good outcomes.
    """
    if (directions := report.tables.get("diagnosis.directions")) is None:
        return
    opposed = set(directions.loc[directions["opposes"].notna(), "feature"])
    given = [row for row in rows(report, ReasonOutcomes, optional=True) if row["feature"] in opposed]
    for row in sorted(given, key=lambda row: -row["better"]):
        decisions = report.results["shapley"].options["adverse_rows"]
        is_spoiled = row["better"] > row["count"] / 2
        is_common = row["better"] >= max(MANY_DECISIONS * decisions, ANONYMOUS_ROWS)
        yield Observation(
            "caution" if is_spoiled and is_common else "note",
            f"{report.label(row['feature'])} is an adverse action reason in {count(row['count'])} of "
            f"{plural(decisions, 'unfavourable decision')}. In {count(row['better'])} of those, the "
            "feature has a value with significantly better outcomes than average"
            f"{', so the reason is misleading' if is_spoiled else ''}.",
        )
