"""Feature interactions, by Friedman's H²."""

from dataclasses import astuple, dataclass

from reportgen.methods.interaction import pair_name
from reportgen.methods.interaction.tables import FeatureInteraction, PairInteraction
from reportgen.plugin import PERCENT, Axis, Chart, Column, NumberFormat, Panel, Report, Series, Table, rows
from reportgen.plugin.wording import decimals_for, listing

MOST_FEATURES = 6
MOST_PAIRS = 8
# Under the first H², a feature is as good as additive. With its whole interval under the second, its
# interactions are slight.
ADDITIVE = 0.001
SLIGHT = 0.05
PAIR_EVIDENCE = ("pairs", "pair_h2", "pair_strength", "link_pair_h2", "link_pair_strength")


@dataclass(frozen=True)
class InteractionView:
    # The label of the feature that interacts most, with its H² on the link's scale and on the prediction's.
    strongest: str
    h2: float
    unlinked_h2: float | None
    is_slight: bool
    # None for an additive model.
    chart: Chart | None
    features: int
    features_drawn: int
    pairs: Table
    strongest_pair: str | None
    more_pairs: int


def build(report: Report) -> InteractionView:
    # The metrics pool the classes, which the tables keep apart.
    metrics = report.results["interaction"].metrics
    h2 = {row["feature"]: metrics[f"link_h2.{row['feature']}"] for row in rows(report, FeatureInteraction)}
    leading = sorted(h2, key=lambda name: -(h2[name].value or 0))[:MOST_FEATURES]
    strongest = h2[leading[0]]
    values, lower, upper = zip(*(astuple(h2[name]) for name in leading), strict=True)
    bars = Series("", list(map(report.label, leading)), values, lower, upper, mark="bars", look="pale")
    axis = Axis("Friedman’s H²: share of the variance due to interactions with other features", PERCENT)
    panel = Panel("", Axis("Feature"), axis, [bars], "rows")

    measured = dict.fromkeys((row["feature_1"], row["feature_2"]) for row in rows(report, PairInteraction))
    sizes = {pair: metrics[f"link_pair_strength.{pair_name(*pair)}"] for pair in measured}
    pairs = sorted(sizes, key=lambda pair: -(sizes[pair].value or 0))
    largest = max((size.value or 0 for size in sizes.values()), default=0)
    table = Table.of(
        pairs[:MOST_PAIRS],
        Column("Pair", lambda pair: listing(map(report.label, pair))),
        Column("Strength", sizes.get, NumberFormat(decimals=min(max(decimals_for(largest), 0), 12))),
        Column("H²", lambda pair: metrics[f"link_pair_h2.{pair_name(*pair)}"], PERCENT),
        evidence=[f"interaction.{name}" for name in PAIR_EVIDENCE],
    )
    return InteractionView(
        strongest=report.label(leading[0]),
        h2=strongest.value or 0,
        unlinked_h2=metrics[f"h2.{leading[0]}"].value,
        is_slight=strongest.upper is not None and strongest.upper < SLIGHT,
        chart=Chart([panel]) if (strongest.value or 0) >= ADDITIVE else None,
        features=len(h2),
        features_drawn=len(leading),
        pairs=table,
        strongest_pair=listing(map(report.label, pairs[0])) if largest else None,
        more_pairs=len(pairs[MOST_PAIRS:]),
    )
