"""Findings about interactions."""

from reportgen.methods.interaction.tables import FeatureInteraction
from reportgen.plugin import Inconclusive, Observation, Report, check, rows
from reportgen.plugin.wording import listing

STRONG_H2 = 0.10
GROSS_H2 = 0.5


@check(
    "strong_interactions",
    "Features act together",
    section="interaction",
    needs=("interaction",),
    about="explanation",
    advice="Read these features' regions and pairs, and not only their average curves.",
    evidence="interaction.features",
)
def strong_interactions(report: Report) -> Observation | None:
    """On the link's scale, a feature's interactions account for over 10% of the predictions' variance, with
    the whole interval above that. Its average curve then describes single rows poorly."""
    metrics = report.results["interaction"].metrics
    h2 = {row["feature"]: metrics[f"link_h2.{row['feature']}"] for row in rows(report, FeatureInteraction)}
    strong = {name: metric.value or 0.0 for name, metric in h2.items() if (metric.lower or 0) > STRONG_H2}
    if not strong:
        if any((metric.upper or 0) > GROSS_H2 for metric in h2.values()):
            raise Inconclusive("The rows are too few to rule out even a very strong interaction.")
        return None
    ranked = sorted(strong, key=lambda name: -strong[name])
    message = (
        f"What {listing(map(report.label, ranked))} add{'s' * (len(ranked) == 1)} to a prediction depends "
        f"heavily on other features (H² up to {strong[ranked[0]]:.2f}), so an average curve does not "
        "describe every row."
    )
    subjects = {
        name: f"Its effect depends heavily on other features (H² {strong[name]:.2f})." for name in ranked
    }
    return Observation("note", message, subjects)
