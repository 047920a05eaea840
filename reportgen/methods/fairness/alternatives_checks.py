"""The finding that a less discriminatory alternative was found."""

from collections.abc import Iterator

from reportgen.methods.fairness import FOUR_FIFTHS
from reportgen.methods.fairness.alternatives import MARGIN, MATERIAL_GAIN
from reportgen.methods.fairness.alternatives.tables import Facts
from reportgen.methods.fairness.alternatives.verdict import (
    Verdict,
    candidate_label,
    harmed_groups,
    is_worse,
    verdicts,
)
from reportgen.methods.fairness.attribute_checks import fairness_check
from reportgen.methods.fairness.checks import of_decisions
from reportgen.plugin import Inconclusive, NotApplicable, Observation, Report, record_statistic
from reportgen.plugin.wording import fixed, listing


@fairness_check(
    "fairer_alternative",
    "A less discriminatory alternative was found",
    tasks=("binary",),
    advice="Validate the alternative, and record why it is or is not adopted.",
    evidence="fairness.alternatives",
)
def fairer_alternative(report: Report) -> Observation | None:
    """With `alternatives: true`: the model's impact ratio is significantly under 1, and the candidate that
    the search chose raises it by 0.05 or more at the same acceptance rate, and significantly for the two
    groups concerned. A loss of 0.01 in ROC AUC is ruled out, and the bad rate among the accepted is not
    significantly higher. Dropping an input must also cost the benchmark itself nothing: a loss of 0.01 is
    ruled out, and there is no significant loss of over 0.002.

    It is a note where the model's ratio is 0.8 or more, or where the candidate makes some group worse off. It
    is "not found" only if every candidate is shown to gain too little or to have a cost."""
    options = report.results["fairness"].options
    if not options["search"]:
        reason = options["no_search"] or "the config does not set methods.fairness.alternatives"
        raise NotApplicable(f"No alternative was searched for: {reason}.")
    facts: Facts = options["search"]
    every = verdicts(report)
    free = [verdict for verdict in every if verdict.answer(facts) == "free"]
    for verdict in free or every:
        if (
            (row := verdict.chosen)
            and row["kind"] != "cutoff"
            and verdict.overall
            and verdict.overall["beyond_chance"]
        ):
            gain, change = row["impact_ratio_change"], row["roc_auc_change"]
            label = f"{verdict.label}, {candidate_label(report, row)}"
            record_statistic("Gain in the impact ratio", gain, above=MATERIAL_GAIN, subject=label)
            record_statistic(
                "Lower bound of the change in ROC AUC", change.lower, above=-MARGIN, subject=label
            )
    if not free:
        for verdict in every:
            if doubt := _doubt(report, verdict, facts):
                raise Inconclusive(f"By {verdict.label}, {doubt}.")
        return of_decisions(report, None)
    free.sort(key=lambda verdict: not _is_grave(verdict))
    subjects = {verdict.attribute: _sentence(report, verdict) for verdict in free}
    others = listing(verdict.label for verdict in free[1:])
    message = subjects[free[0].attribute] + (others and f" An alternative was also found by {others}.")
    if free[0].chosen and free[0].chosen["kind"] == "challenger":
        message += " Check that it uses no protected attribute." * (not facts["challenger_inputs_known"])
    elif not facts["inputs_known"]:
        message += " It may use columns that the model lacks, since data.features does not list the inputs."
    return of_decisions(report, Observation("caution" if _is_grave(free[0]) else "note", message, subjects))


def _is_grave(verdict: Verdict) -> bool:
    assert verdict.overall is not None
    return (verdict.overall["estimate"].value or 0) < FOUR_FIFTHS and not verdict.harms


def _sentence(report: Report, verdict: Verdict) -> str:
    row = verdict.chosen
    assert row is not None
    before, after = (fixed(each["impact_ratio"].value or 0, 2) for each in (verdict.model, row))
    harmed = harmed_groups(report, verdict)
    return (
        f"By {verdict.label}, the {candidate_label(report, row, in_full=True)} raises the impact ratio from "
        f"{before} to {after} on held-out {report.unit.many}, at the same acceptance rate and no measurable "
        f"cost in ROC AUC.{harmed and f' But it lowers the impact ratio of {harmed}.'}"
    )


def _doubt(report: Report, verdict: Verdict, facts: Facts) -> str | None:
    """Why the search could have missed one of its own candidates that is fairer at no cost."""
    answer, many = verdict.answer(facts), report.unit.many
    if verdict.is_equal:
        return None
    if verdict.base_behind:
        return "the group in compare_with is itself behind, and the search raises only the others’ ratios"
    if answer in ("not_compared", "no_disparity"):
        return f"there are too few {many} in the groups to search for an alternative"
    if not any(row["kind"] == "refit" for row in verdict.alternatives):
        return "no input could be dropped and the benchmark refitted"
    if facts["refused_lack_outcomes"]:
        return f"too few of the refused {many} have an outcome to tell what a candidate costs"
    if answer == "refitting":
        return "a benchmark is fairer than the model and as accurate, though no input is shown to be needless"
    if unsettled := verdict.open_candidates:
        return f"it cannot be ruled out that the {candidate_label(report, unsettled[0])} is fairer at no cost"
    if facts["may_flatter_model"] or facts["leaking"]:
        cause = (
            "an input may leak the target" if facts["leaking"] else f"it may have been fitted on these {many}"
        )
        return f"the model’s lead over the candidates may not be real, since {cause}"
    if "fairness" in report.provenance.get("reductions", {}):
        return "the time budget reduced the search, which may have weakened the candidates"
    return None


def costly_alternative(report: Report) -> Iterator[Observation]:
    """For the finding of adverse impact: the first fairer candidate that the search found at a cost."""
    if not (facts := report.results["fairness"].options["search"]):
        return
    for verdict in verdicts(report):
        if verdict.answer(facts) == "costly" and (row := verdict.chosen) and is_worse(row["roc_auc_change"]):
            ratio, loss = fixed(row["impact_ratio"].value, 2), fixed(-(row["roc_auc_change"].value or 0), 3)
            message = (
                f"An alternative model reaches {ratio} by {verdict.label}, at a cost of {loss} in ROC AUC."
            )
            yield Observation("note", message)
            return
