"""The section on fairness, and its appendix."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from reportgen.methods.fairness import ODDS, PROXY_STRENGTH
from reportgen.methods.fairness.alternatives.view import AlternativesView, alternatives_view
from reportgen.methods.fairness.attribute_view import RATIO, AttributeView, attribute_view, metric_format
from reportgen.methods.fairness.calibration_view import CalibrationView, calibration_view
from reportgen.methods.fairness.challenger_view import ChallengerView, challenger_view
from reportgen.methods.fairness.control_view import ControlsView, controls_view
from reportgen.methods.fairness.policy import ratio_groups
from reportgen.methods.fairness.reasons_view import ReasonsView, reasons_view
from reportgen.methods.fairness.tables import (
    Adjusted,
    Attribute,
    Comparison,
    Group,
    JointProxy,
    Proxy,
    is_proxy,
)
from reportgen.methods.fairness.terms import COMPARISON_TITLES
from reportgen.plugin import (
    ANONYMOUS_ROWS,
    COUNT,
    Cell,
    Column,
    Headline,
    Metric,
    Report,
    Row,
    Table,
    Text,
    rows,
)
from reportgen.plugin.wording import fixed, listing, quoted

# Ten attributes make 45 pairs. The most unequal get a table of their groups.
MOST_INTERSECTIONS = 2
MOST_PROXIES = 4
ATTRIBUTES_ACROSS = 3


@dataclass(frozen=True)
class FairnessView:
    attributes: list[AttributeView]
    intersections: list[AttributeView]
    other_intersections: Table | None
    # Each table with the attributes in its columns.
    gaps: list[tuple[Table, list[Attribute]]]
    # The attributes by which an error rate differs significantly, whether or not by enough for a finding.
    errors_differ_by: list[str]
    nobody_selected: bool
    has_withheld_groups: bool
    has_tiny_groups: bool
    proxies: Table
    proxy_strength: float
    # Whether a proxy was found, or a rule judges the proxies.
    proxies_matter: bool
    closest_proxy: Proxy | None
    highest_auc: float | None
    challenger: ChallengerView | None
    controls: ControlsView | None
    calibration: CalibrationView
    reasons: ReasonsView
    alternatives: AlternativesView | None


def build(report: Report) -> FairnessView:
    attributes, groups = [row for row in rows(report, Attribute) if row["groups"]], rows(report, Group)
    comparisons = rows(report, Comparison)
    views = [attribute_view(report, row, comparisons) for row in attributes]
    single = [view for view in views if not view.attribute["intersection"]]
    crossed = sorted((view for view in views if view.attribute["intersection"]), key=_inequality_rank)
    compared = [view.attribute for view in single + crossed[:MOST_INTERSECTIONS] if view.leading]
    batches = [compared[at : at + ATTRIBUTES_ACROSS] for at in range(0, len(compared), ATTRIBUTES_ACROSS)]
    proxies, joint = rows(report, Proxy), rows(report, JointProxy)
    unequal = {row["attribute"] for row in comparisons if row["metric"] in ODDS and row["beyond_chance"]}
    return FairnessView(
        attributes=single,
        intersections=crossed[:MOST_INTERSECTIONS],
        other_intersections=_intersection_table(crossed[MOST_INTERSECTIONS:]),
        gaps=[(_gap_table(report, batch, comparisons), batch) for batch in batches],
        errors_differ_by=[
            view.attribute["label"] for view in single if view.attribute["attribute"] in unequal
        ],
        nobody_selected=bool(groups) and not any(row["selection_rate"].value for row in groups),
        has_withheld_groups=any(row["withheld_rows"] for row in rows(report, Attribute)),
        has_tiny_groups=any(row["count"] < ANONYMOUS_ROWS for row in groups),
        proxies=_proxy_table(report, proxies, joint),
        proxy_strength=PROXY_STRENGTH,
        proxies_matter=any(map(is_proxy, proxies))
        or any(row["revealed"] for row in joint)
        or any(name.startswith("fairness.proxy_") for name in report.judged_metrics),
        closest_proxy=max(proxies, key=lambda row: row["strength"].value, default=None),
        highest_auc=max((row["auc"].value for row in joint), default=None),
        challenger=challenger_view(report),
        controls=controls_view(report),
        calibration=calibration_view(report, [view.attribute for view in single]),
        reasons=reasons_view(report, [view.attribute for view in single]),
        alternatives=alternatives_view(report),
    )


def _inequality_rank(view: AttributeView) -> float:
    """Lower for an attribute with firmer evidence that its groups differ."""
    if view.leading is None:
        return math.inf
    estimate = view.leading["estimate"]
    return (estimate.upper or 0) if view.leading["metric"].endswith("_ratio") else 1 - (estimate.lower or 0)


def _gap_table(report: Report, attributes: list[Attribute], comparisons: list[Comparison]) -> Table:
    significant = {(row["metric"], row["attribute"]) for row in comparisons if row["beyond_chance"]}
    # The equalised odds gap is the larger of two gaps, and is significant only if that one is.
    odds = sorted(
        (row for row in comparisons if row["metric"] in ODDS), key=lambda row: row["estimate"].value or 0
    )
    larger = {row["attribute"]: row for row in odds}
    significant |= {("equalized_odds_gap", name) for name, row in larger.items() if row["beyond_chance"]}
    adjusted = rows(report, Adjusted, optional=True)
    significant |= {("adjusted_impact_ratio", row["attribute"]) for row in adjusted if row["beyond_chance"]}
    metrics, lines = report.metrics, []
    for metric, title in COMPARISON_TITLES.items():
        places = {row["attribute"]: f"fairness.{metric}.{row['attribute']}" for row in attributes}
        estimates = {name: metrics.get(place, Metric(None)) for name, place in places.items()}
        if any(estimate.value is not None for estimate in estimates.values()):
            cells = [
                Cell.of(estimate, format=metric_format(metric), strong=(metric, name) in significant)
                for name, estimate in estimates.items()
            ]
            lines.append(Row.of(title, *cells, evidence=[f"fairness.{metric}", *places.values()]))
    columns = [Column("Measure"), *(Column(f"By {row['label']}") for row in attributes)]
    return Table(columns, lines, ("fairness.comparisons",))


def _intersection_table(views: list[AttributeView]) -> Table | None:
    compared = [
        {**view.attribute, **view.leading, "groups": view.groups, "pair": view.pair}
        for view in views
        if view.leading
    ]
    if not compared:
        return None
    metric = str(compared[0]["metric"])
    pair = Column("Lowest ratio", lambda row: " against ".join(group["group"] for group in row["pair"] or ()))
    return Table.of(
        compared,
        Column("Attributes", "label"),
        Column("Groups", "groups", COUNT),
        Column("Small groups", "small_groups", COUNT),
        pair if metric == "impact_ratio" else None,
        Column(COMPARISON_TITLES[metric], "estimate", metric_format(metric)),
        Column("Significant", lambda row: "yes" if row["beyond_chance"] else "no"),
        row_evidence=lambda row: [f"fairness.{row['metric']}.{row['attribute']}"],
    )


def _proxy_table(report: Report, proxies: list[Proxy], joint: list[JointProxy]) -> Table:
    """For each attribute, its two metrics, each beside the features behind it."""
    lines, metrics = [], report.metrics
    for name in dict.fromkeys([*(row["attribute"] for row in proxies), *(row["attribute"] for row in joint)]):
        own = sorted(
            (row for row in proxies if row["attribute"] == name), key=lambda row: -row["strength"].value
        )
        alone: list[Text | str] = []
        for row in [row for row in own if is_proxy(row) or row is own[0]][:MOST_PROXIES]:
            alone += [",", Text.feature(report, row["feature"]), f"({fixed(row['strength'].value, 2)})"]
        revealed = [row for row in joint if row["attribute"] == name and row["revealed"]]
        features = listing(report.label(row["feature"]) for row in revealed if row["feature"])
        group = f"{quoted(revealed[0]['group'])} ({fixed(revealed[0]['auc'].value, 2)})" if revealed else ""
        together = group + (features and f", chiefly from {features}")
        places = [f"fairness.proxy_strength.{name}", f"fairness.proxy_auc.{name}"]
        strength, auc = (metrics.get(place) for place in places)
        lines.append(Row.of(report.label(name), alone[1:], strength, together, auc, evidence=places))
    columns = [
        Column("Attribute"),
        Column("Closest features (V)"),
        Column("Highest V", format=RATIO),
        Column("Group predicted (AUC)"),
        Column("Highest ROC AUC", format=RATIO),
    ]
    evidence = ("fairness.proxies", "fairness.proxy_strength", "fairness.proxy_auc", "fairness.joint_proxies")
    return Table(columns, lines, evidence)


def headlines(report: Report) -> Iterator[Headline]:
    """The lowest impact ratio of any single attribute, unless nobody chose the threshold behind it."""
    options = report.results["fairness"].options
    attributes = {row["attribute"]: row for row in rows(report, Attribute) if not row["intersection"]}
    ratios = {
        row["attribute"]: row["estimate"].value or 0
        for row in rows(report, Comparison)
        if row["metric"] == "impact_ratio" and row["attribute"] in attributes
    }
    if options["threshold_unchosen"] or not ratios:
        return
    name = min(ratios, key=ratios.__getitem__)
    remark = " against ".join(row["group"][:22] for row in ratio_groups(report, name) or ())
    if options["favourable_assumed"]:
        remark += f"\nif {quoted(report.class_name(options['favourable'])[:22])} is favourable"
    label = f"Impact ratio: {report.label(name)}"
    yield Headline.of(report, f"fairness.impact_ratio.{name}", label, remark=remark, prominence="key")
