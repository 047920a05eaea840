"""The finding that a score means different things in different groups."""

from reportgen.methods.fairness.attribute_checks import (
    attributes_by_name,
    fairness_check,
    rule_out,
    single_attributes,
)
from reportgen.methods.fairness.calibration_text import firmest, is_material, least_size, sentence
from reportgen.methods.fairness.checks import observed, unequal_coverage
from reportgen.methods.fairness.tables import Differential
from reportgen.plugin import Inconclusive, Metric, NotApplicable, Observation, Report, record_statistic, rows
from reportgen.plugin.wording import quoted

# Groups that cannot be shown to be nearer than this many material differences cannot be shown to be alike:
# in their rates, which makes at most 20 points, and in a regression's mean outcomes.
GROSS_FOR_RATES, GROSS_FOR_MEANS = 20 / 3, 4


@fairness_check(
    "unequal_calibration",
    "Calibration differs between groups",
    advice="Find out why a prediction means something different in each group, and who is harmed by it.",
    evidence="fairness.differential_prediction",
)
def unequal_calibration(report: Report) -> Observation | None:
    """At the same score, two groups' outcomes differ (differential prediction): over all scores, near the
    cut-off, or in one of three ranges. A miscalibration that the groups share does not count.

    The difference is significantly over 3 percentage points (or a quarter of the rarer outcome's rate, if
    that is less) or, in a regression, a quarter of the mean absolute error. For a quantile, it is a gap in
    coverage of half the share of outcomes that should lie beyond the prediction: 5 points for the 90th
    percentile.
    """
    if quantile := report.model["quantile"]:
        return unequal_coverage(report, quantile)
    attributes, found = attributes_by_name(report), rows(report, Differential, optional=True)
    for row in found:
        if row["difference"].value is not None:
            record_statistic(
                "Lower bound",
                least_size(row),
                above=row["limit"],
                kind="number" if report.model["task"] == "regression" else "points",
                subject=f"Difference at the same score by {attributes[row['attribute']]['label']}",
            )
    material = [row for row in firmest(found) if is_material(row)]
    if not material:
        _rule_out(report, [row for row in found if row["scores"] == "all"])
        return None
    material.sort(key=lambda row: attributes[row["attribute"]]["intersection"])
    labels = {name: attribute["label"] for name, attribute in attributes.items()}
    return observed(
        report,
        [(row["attribute"], sentence(report, row, found, labels[row["attribute"]])) for row in material],
    )


def _rule_out(report: Report, found: list[Differential]) -> None:
    """Raise unless each single attribute's groups were all compared, and no gross difference is open."""
    regression = report.model["task"] == "regression"
    metric = "mean_error_gap" if regression else "calibration_gap"
    limit = found[0]["limit"] if found else 0
    gross = limit * (GROSS_FOR_MEANS if regression else GROSS_FOR_RATES)
    has_means = any(name.startswith(f"fairness.{metric}.") for name in report.metrics)
    if has_means or not found:
        # The gap between the groups' mean errors also allows for the groups that are too small to be tested.
        rule_out(report, (metric,), lambda gap: gap.upper - gap.lower > gross)
    for attribute in single_attributes(report):
        name, label = attribute["attribute"], attribute["label"]
        if not (own := [row for row in found if row["attribute"] == name]):
            raise NotApplicable(f"It cannot be judged by {label}: there are no two groups to compare.")
        # A gap in the mean errors is cleared only where the test shows it to be shared.
        gap = report.metrics.get(f"fairness.{metric}.{name}", Metric(None))
        most = min(gross, gap.value or 0) if (gap.lower or 0) > limit else gross
        for row in own:
            lower, upper = row["difference"].lower, row["difference"].upper
            if lower is None or upper is None or max(-lower, upper) > most:
                raise Inconclusive(
                    f"By {label}, {quoted(row['group'])} and {quoted(row['reference'])} have too few "
                    f"{report.unit.many} with similar scores and differing outcomes to rule out a large "
                    "difference."
                )
