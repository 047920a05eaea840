"""The section on fairness, and its appendix."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from reportgen.methods.fairness import PROXY_STRENGTH
from reportgen.methods.fairness.attribute_view import RATIO, AttributeView, attribute_view
from reportgen.methods.fairness.tables import Attribute, Comparison, Group, JointProxy, Proxy, is_proxy
from reportgen.plugin import (
    ANONYMOUS_ROWS,
    COUNT,
    Cell,
    Column,
    Headline,
    NumberFormat,
    Report,
    Row,
    Table,
    Text,
    rows,
)
from reportgen.plugin.wording import listing, quoted

# Ten attributes make 45 pairs. The most unequal get a table of their groups.
MOST_INTERSECTIONS = 2
MOST_PROXIES = 4
ATTRIBUTES_ACROSS = 3
POINTS = NumberFormat("points")
GAPS = {
    "impact_ratio": ("Impact ratio", RATIO),
    "selection_gap": ("Gap in selection rate", POINTS),
    "true_positive_gap": ("Gap in true positive rate", POINTS),
    "false_positive_gap": ("Gap in false positive rate", POINTS),
    "precision_gap": ("Gap in precision", POINTS),
    "accuracy_gap": ("Gap in accuracy", POINTS),
    "calibration_gap": ("Gap in calibration", POINTS),
    "mae_ratio": ("Ratio of errors", RATIO),
    "mean_error_gap": ("Gap in mean error", NumberFormat()),
    "coverage_gap": ("Gap in coverage", POINTS),
}


@dataclass(frozen=True)
class FairnessView:
    attributes: list[AttributeView]
    intersections: list[AttributeView]
    other_intersections: Table | None
    # Each table with the attributes in its columns.
    gaps: list[tuple[Table, list[Attribute]]]
    nobody_selected: bool
    has_base_rates: bool
    has_withheld_groups: bool
    has_tiny_groups: bool
    proxies: Table
    proxy_strength: float
    has_joint_proxies: bool
    closest_proxy: Proxy | None
    highest_auc: float | None


def build(report: Report) -> FairnessView:
    attributes, groups = [row for row in rows(report, Attribute) if row["groups"]], rows(report, Group)
    comparisons = rows(report, Comparison)
    views = [attribute_view(report, row, comparisons) for row in attributes]
    single = [view for view in views if not view.attribute["intersection"]]
    crossed = sorted((view for view in views if view.attribute["intersection"]), key=_inequality_rank)
    compared = [view.attribute for view in single + crossed[:MOST_INTERSECTIONS] if view.leading]
    batches = [compared[at : at + ATTRIBUTES_ACROSS] for at in range(0, len(compared), ATTRIBUTES_ACROSS)]
    proxies, joint = rows(report, Proxy), rows(report, JointProxy)
    revealed = [row for row in joint if row["revealed"]]
    return FairnessView(
        attributes=single,
        intersections=crossed[:MOST_INTERSECTIONS],
        other_intersections=_intersection_table(crossed[MOST_INTERSECTIONS:]),
        gaps=[(_gap_table(batch, comparisons), batch) for batch in batches],
        nobody_selected=bool(groups) and not any(row["selection_rate"].value for row in groups),
        has_base_rates=any("base_rate" in row for row in groups),
        has_withheld_groups=any(row["withheld_rows"] for row in rows(report, Attribute)),
        has_tiny_groups=any(row["count"] < ANONYMOUS_ROWS for row in groups),
        proxies=_proxy_table(report, proxies, revealed),
        proxy_strength=PROXY_STRENGTH,
        has_joint_proxies=bool(revealed),
        closest_proxy=max(proxies, key=lambda row: row["strength"].value, default=None),
        highest_auc=max((row["auc"].value for row in joint), default=None),
    )


def _inequality_rank(view: AttributeView) -> float:
    """Lower for an attribute whose groups surely differ more."""
    if view.leading is None:
        return math.inf
    estimate = view.leading["estimate"]
    return (estimate.upper or 0) if view.leading["metric"].endswith("_ratio") else 1 - (estimate.lower or 0)


def _gap_table(attributes: list[Attribute], comparisons: list[Comparison]) -> Table:
    found = {(row["metric"], row["attribute"]): row for row in comparisons}
    names, lines = [row["attribute"] for row in attributes], []
    for metric, (title, style) in GAPS.items():
        if any(own := [found.get((metric, name)) for name in names]):
            cells = [
                row and Cell.of(row["estimate"], format=style, strong=row["beyond_chance"]) for row in own
            ]
            places = [f"fairness.{metric}", *(f"fairness.{metric}.{name}" for name in names)]
            lines.append(Row.of(title, *cells, evidence=places))
    columns = [Column("Measure"), *(Column(f"By {row['label']}") for row in attributes)]
    return Table(columns, lines, ("fairness.comparisons", "fairness.equalized_odds_gap"))


def _intersection_table(views: list[AttributeView]) -> Table | None:
    if not (
        compared := [
            {**view.attribute, **view.leading, "groups": view.groups} for view in views if view.leading
        ]
    ):
        return None
    title, style = GAPS[str(compared[0]["metric"])]
    return Table.of(
        compared,
        Column("Attributes", "label"),
        Column("Groups", "groups", COUNT),
        Column("Small groups", "small_groups", COUNT),
        Column(title, "estimate", style),
        Column("Beyond chance", lambda row: "yes" if row["beyond_chance"] else "no"),
        row_evidence=lambda row: [f"fairness.{row['metric']}.{row['attribute']}"],
    )


def _proxy_table(report: Report, proxies: list[Proxy], revealed: list[JointProxy]) -> Table:
    """For each attribute, the inputs that stand in for it alone, and then those that do so together."""
    columns = [Column("Attribute"), Column("Input"), Column("Association", format=RATIO)]
    columns += [Column("ROC AUC", format=RATIO)] if revealed else []
    lines = []
    for name in (row["attribute"] for row in rows(report, Attribute)):
        alone = [row for row in proxies if row["attribute"] == name and is_proxy(row)]
        for row in alone[:MOST_PROXIES]:
            cells = [report.label(name), Text.feature(report, row["feature"]), row["strength"], ""]
            lines.append(Row.of(*cells[: len(columns)], evidence=[f"fairness.proxy_strength.{name}"]))
        if together := [row for row in revealed if row["attribute"] == name]:
            inputs = listing(report.label(row["feature"]) for row in together if row["feature"])
            cells = [f"{report.label(name)}: {together[0]['group']}", f"All together, chiefly {inputs}", ""]
            lines.append(Row.of(*cells, together[0]["auc"], evidence=[f"fairness.proxy_auc.{name}"]))
    places = ("fairness.proxies", "fairness.proxy_strength", "fairness.proxy_auc", "fairness.joint_proxies")
    return Table(columns, lines, places)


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
    groups = sorted(
        (row for row in rows(report, Group) if row["attribute"] == name), key=lambda row: row["small"]
    )

    def group_at(ratio: float, besides: str | None = None) -> str | None:
        found = ((row["group"], row["impact_ratio"].value) for row in groups if row["group"] != besides)
        return next((group for group, own in found if own is not None and math.isclose(own, ratio)), None)

    base = attributes[name]["compare_with"] or group_at(1)
    low = group_at(ratios[name], besides=base)
    remark = f"{low[:22]} against {base[:22]}" if low and base else ""
    if options["favourable_assumed"]:
        remark += f"\nif {quoted(report.class_name(options['favourable'])[:22])} is favourable"
    label = f"Impact ratio: {report.label(name)}"
    yield Headline.of(report, f"fairness.impact_ratio.{name}", label, remark=remark, prominence="key")
