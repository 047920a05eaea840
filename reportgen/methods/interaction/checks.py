"""Findings about interactions."""

from reportgen.methods.interaction.tables import FeatureInteraction
from reportgen.plugin import Inconclusive, Observation, Report, check, record_statistic, rows
from reportgen.plugin.wording import listing, percent

STRONG_H2 = 0.10
GROSS_H2 = 0.5


@check(
    "strong_interactions",
    "Strong feature interactions",
    section="interaction",
    needs=("interaction",),
    about="explanation",
    advice="Read these features' ICE curves, regions and pairs, and not only their average effects.",
    evidence="interaction.features",
)
def strong_interactions(report: Report) -> Observation | None:
    """On the link scale, a feature's interactions explain over 10% of the predictions' variance (Friedman's
    H²), with the whole 95% confidence interval above that limit. Its average effect then describes
    individual rows poorly."""
    metrics = report.results["interaction"].metrics
    h2 = {row["feature"]: metrics[f"link_h2.{row['feature']}"] for row in rows(report, FeatureInteraction)}
    for name, metric in h2.items():
        record_statistic(
            "Friedman’s H², lower bound",
            metric.lower,
            above=STRONG_H2,
            kind="percent",
            subject=report.label(name),
        )
    strong = {name: metric.value or 0.0 for name, metric in h2.items() if (metric.lower or 0) > STRONG_H2}
    if not strong:
        if any((metric.upper or 0) > GROSS_H2 for metric in h2.values()):
            raise Inconclusive(
                f"There are too few {report.unit.many} to rule out even a very strong interaction."
            )
        return None
    ranked = sorted(strong, key=lambda name: -strong[name])
    message = (
        f"The effect of {listing(map(report.label, ranked))} depends heavily on other features (H² "
        f"{'up to' if ranked[1:] else 'is'} {percent(strong[ranked[0]])}), so an average curve does not "
        f"describe every {report.unit.one}."
    )
    subjects = {
        name: f"Its effect depends heavily on other features (H² is {percent(strong[name])})."
        for name in ranked
    }
    return Observation("note", message, subjects)
