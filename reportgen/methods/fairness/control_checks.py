"""What the strata of the controls show, and the overall impact ratio does not."""

import math
from collections.abc import Iterator

from reportgen.methods.fairness import FOUR_FIFTHS, MATERIAL_RATIO
from reportgen.methods.fairness.attribute_checks import attributes_by_name, fairness_check
from reportgen.methods.fairness.checks import GROSS_RATIO, observed, of_decisions
from reportgen.methods.fairness.tables import Adjusted, Group, Stratum
from reportgen.plugin import Inconclusive, NotApplicable, Observation, Report, record_statistic, rows
from reportgen.plugin.wording import fixed, listing, percent, quoted

# Strata with a ratio of their own must hold this share of an attribute's rows for an all-clear.
LEAST_TESTED = 0.5


@fairness_check(
    "hidden_disparity",
    "The overall impact ratio hides a disparity",
    advice="Review the decisions in each stratum, and not only overall.",
    evidence="fairness.strata",
)
def hidden_disparity(report: Report) -> Observation | None:
    """Within the strata of `controls`, the groups compare otherwise than they do overall.

    The adjusted impact ratio is under 0.8 where the unadjusted one is not. Or one stratum's ratio is
    significantly under 0.8 while the adjusted ratio is not. Or the order of two groups is reversed, in one
    stratum or by adjusting, with a ratio under 0.9. Each difference is statistically significant, after
    allowing for the number of strata.
    """
    attributes = attributes_by_name(report)
    adjusted = [
        row
        for row in rows(report, Adjusted, optional=True)
        if not attributes[row["attribute"]]["intersection"]
    ]
    if not adjusted:
        raise NotApplicable("It needs methods.fairness.controls, and a favourable outcome.")
    strata = rows(report, Stratum)
    seen = [*_pooled(report, adjusted), *_in_strata(report, strata)]
    if seen:
        return of_decisions(report, observed(report, seen))
    sizes = {(row["attribute"], row["group"]): row["count"] for row in rows(report, Group)}
    for row in (row for row in adjusted if row["lowest"]):
        label, ratio = attributes[row["attribute"]]["label"], row["impact_ratio"]
        if row["cause"]:
            raise Inconclusive(f"By {label}, {row['cause']}.")
        key = row["attribute"], str(row["group"])
        own = (each for each in strata if (each["attribute"], each["group"]) == key)
        tested = sum(each["count"] or 0 for each in own if each["status"] not in ("lacks_group", "too_few"))
        is_vague = (ratio.lower or 0) < GROSS_RATIO and (ratio.upper or 1) >= FOUR_FIFTHS
        if is_vague or tested < LEAST_TESTED * sizes.get(key, 0):
            raise Inconclusive(
                f"By {label}, the strata have too few {report.unit.many} to rule out a large difference."
            )
    return of_decisions(report, None)


def _pooled(report: Report, adjusted: list[Adjusted]) -> Iterator[tuple[str, str]]:
    controls = listing(map(report.label, report.results["fairness"].options["controls"]))
    for row in adjusted:
        label, ratio = report.label(row["attribute"]), row["impact_ratio"].value
        if ratio is None:
            continue
        behind, ahead, plain = str(row["group"]), str(row["base"]), row["unadjusted"]
        if ratio > 1:
            behind, ahead, ratio, plain = ahead, behind, 1 / ratio, 0 if plain is None else 1 / plain
        if plain is not None and plain < FOUR_FIFTHS:
            continue
        limit = MATERIAL_RATIO if plain is None or plain > 1 else FOUR_FIFTHS
        is_hidden = row["beyond_chance"] and ratio < limit
        if is_hidden or row["lowest"]:
            record_statistic("Adjusted impact ratio", ratio, below=limit, subject=label)
        if is_hidden:
            overall = "" if plain is None else f", but {fixed(plain, 2)} overall"
            pair = f"By {label}, the impact ratio of {quoted(behind)} against {quoted(ahead)}"
            among = f"among {report.unit.many} alike in {controls}"
            yield row["attribute"], f"{pair} is {fixed(ratio, 2)} {among}{overall}."


def _in_strata(report: Report, strata: list[Stratum]) -> Iterator[tuple[str, str]]:
    """The marked strata, the most unequal first. Without any, the one nearest to a mark is recorded."""
    compared = sorted((row for row in strata if _parity(row) is not None), key=lambda row: _parity(row) or 0)
    marked = [row for row in compared if row["mark"]]
    for row in marked[:3] or sorted(compared, key=lambda row: row["impact_ratio"].upper or math.inf)[:1]:
        limit = MATERIAL_RATIO if row["mark"] == "reversed" else FOUR_FIFTHS
        subject = f"{report.label(row['attribute'])}, {row['stratum']}"
        ratio = _parity(row) if row["mark"] else row["impact_ratio"]
        record_statistic("Impact ratio in a stratum", ratio, below=limit, subject=subject)
    for row in marked:
        rates = (row["selection_rate"].value or 0, row["base_selection_rate"].value or 0)
        (low, behind), (high, ahead) = sorted(zip(rates, (row["group"], row["base"]), strict=True))
        contrast = "reverses the pooled order" if row["mark"] == "reversed" else "the pooled ratio hides"
        yield (
            row["attribute"],
            f"By {report.label(row['attribute'])}, in the stratum {quoted(row['stratum'])}, the selection "
            f"rate is {percent(low, 1)} for {quoted(behind)} against {percent(high, 1)} for "
            f"{quoted(ahead)}: a ratio of {fixed(low / high, 2)}, which {contrast}.",
        )


def _parity(row: Stratum) -> float | None:
    """The lower of the two selection rates over the higher."""
    one, other = row["selection_rate"].value, row["base_selection_rate"].value
    return None if one is None or other is None or not (one or other) else min(one, other) / max(one, other)
