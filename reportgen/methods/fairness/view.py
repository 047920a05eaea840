"""How groups fare."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd

from reportgen.methods.fairness import METRICS, PROXY_STRENGTH, figures
from reportgen.methods.fairness.tables import Attribute, Group, JointProxy, MetricCounts, Proxy
from reportgen.plugin import ANONYMOUS_ROWS, Headline, Report, Result, frame, rows
from reportgen.plugin.wording import quoted
from reportgen.render.charts import rows_height
from reportgen.render.picture import picture
from reportgen.render.style import DISTINCT_SERIES
from reportgen.results import records

MOST_GROUPS = 12
MOST_IN_APPENDIX = 60
# Ten attributes make 45 pairs. The most unequal get a table of their groups.
MOST_INTERSECTIONS = 2
MOST_PROXIES = 4
# An attribute gets its figure in the body where one of these findings concerns it.
DRAWN_FOR = ("unequal_errors", "unequal_calibration")
TITLES = {
    "selection_rate": "Selection rate",
    "base_rate": "Truly favourable",
    "true_positive_rate": "True positive rate",
    "false_positive_rate": "False positive rate",
    "precision": "Precision",
    "accuracy": "Accuracy",
    "calibration": "Overstatement",
    "mean_target": "Mean outcome",
    "mean_prediction": "Mean prediction",
    "mae": "Mean absolute error",
    "mean_error": "Mean error",
    "coverage": "Coverage",
}
IN_TARGET_UNITS = ("mean_target", "mean_prediction", "mae", "mean_error")
# The first four of these that exist are drawn.
DRAWN = (
    *("selection_rate", "true_positive_rate", "false_positive_rate", "calibration", "accuracy"),
    *("mean_prediction", "coverage", "mae", "mean_error"),
)


def build(report: Report) -> dict[str, Any]:
    result = report.results["fairness"]
    attributes = [_attribute(result, row) for row in records(result.tables["attributes"]) if row["groups"]]
    crossed = sorted((a for a in attributes if a["intersection"]), key=lambda a: a["rank"])
    found = {name for of in report.findings if of.code in DRAWN_FOR for name in of.subjects}
    for attribute in attributes:
        attribute["found"] = attribute["attribute"] in found
    proxies = _leading_proxies(frame(report, Proxy))
    joint: dict[str, dict[str, Any]] = {}
    for row in rows(report, JointProxy, optional=True):
        described = joint.setdefault(row["attribute"], {**row, "features": []})
        described["features"] += filter(None, [row["feature"]])
    importance = [report.metrics.get(f"importance.share.{name}") for name in proxies["feature"]]
    return {
        "attributes": [attribute for attribute in attributes if not attribute["intersection"]],
        "intersections": crossed,
        "most_intersections": MOST_INTERSECTIONS,
        "withheld": any(row["withheld_rows"] for row in rows(report, Attribute)),
        "tiny": any(row["count"] < ANONYMOUS_ROWS for row in rows(report, Group)),
        "causes": {row["metric"]: row["counts"] for row in rows(report, MetricCounts)},
        "joint_proxies": list(joint.values()),
        "proxies": proxies.assign(importance=[share and share.value for share in importance]),
        "nobody_selected": bool(attributes) and not result.tables["groups"]["selection_rate"].any(),
        "has_base_rates": "base_rate" in result.tables["groups"],
        "has_importance": any(importance),
        "proxy_strength": PROXY_STRENGTH,
    }


def _leading_proxies(table: pd.DataFrame) -> pd.DataFrame:
    """Each attribute's proxies, and its strongest tie that is none, which shows where they end."""
    weak = table["strength_lower"] < PROXY_STRENGTH
    kept = table[weak.groupby(table["attribute"]).cumsum() <= 1]
    return kept.groupby("attribute", sort=False).head(MOST_PROXIES)


def _measure(name: str) -> dict[str, Any]:
    signed = name in ("calibration", "mean_error")
    return {"name": name, "title": TITLES[name], "percent": name not in IN_TARGET_UNITS, "signed": signed}


def _attribute(result: Result, described: dict[str, Any]) -> dict[str, Any]:
    def own(name: str) -> pd.DataFrame:
        table = result.tables[name]
        return table[table["attribute"] == described["attribute"]]

    every = own("groups")
    groups = every[(every["count"] >= ANONYMOUS_ROWS) | (every["count"] == every["count"].max())]
    present = [name for name in TITLES if name in groups and groups[name].notna().any()]
    comparisons = {
        row["metric"]: row
        | {
            "label": METRICS[f"{row['metric']}.ATTRIBUTE"].label.removesuffix(" by {}"),
            "place": list(METRICS).index(f"{row['metric']}.ATTRIBUTE"),
            "percent": row["metric"] not in ("mae_ratio", "mean_error_gap"),
        }
        for row in records(own("comparisons"))
    }
    leading = (
        comparisons.get("impact_ratio") or comparisons.get("mae_ratio") or comparisons.get("accuracy_gap")
    )
    shown = _chosen(groups, leading, MOST_GROUPS)
    view = described | {
        "groups": len(groups),
        "heading": f"By {described['label']}",
        "shown": shown,
        "listed": _chosen(groups, leading, MOST_IN_APPENDIX),
        "selects": "selection_rate" in present,
        "errors": [_measure(name) for name in present if name != "selection_rate"],
        "comparisons": comparisons,
        "leading": leading,
        "rank": _inequality_rank(leading),
    }
    if described["intersection"]:
        return view
    drawn = [_measure(name) for name in DRAWN if name in present][:4]
    chart = picture(figures.groups, shown, drawn, height=rows_height(len(shown), 0.55)) if drawn else None
    curves = own("calibration")
    curves = curves[curves["group"].isin(groups.nlargest(DISTINCT_SERIES, "count")["group"])]
    calibration = picture(figures.calibration, curves, height=2.6, width=4.2) if len(curves) else None
    return view | {
        "chart": chart,
        "drawn": [measure["name"] for measure in drawn],
        "calibration": calibration,
    }


def _chosen(groups: pd.DataFrame, leading: dict[str, Any] | None, most: int) -> pd.DataFrame:
    """The two groups that differ most surely and then the largest, in their own order."""
    named = groups["group"].isin([leading["low_group"], leading["high_group"]] if leading else [])
    return groups.assign(named=named).sort_values(["named", "count"], ascending=False).head(most).sort_index()


def _inequality_rank(leading: dict[str, Any] | None) -> float:
    """Lower for an attribute whose groups surely differ more."""
    if leading is None:
        return 2.0
    return float(
        leading["estimate_upper"] if leading["metric"].endswith("_ratio") else 1 - leading["estimate_lower"]
    )


def headlines(report: Report) -> Iterator[Headline]:
    """The lowest impact ratio of any single attribute, unless nobody chose the threshold behind it."""
    options = report.results["fairness"].options
    if options.get("threshold_unchosen"):
        return
    attributes = {row["attribute"]: row for row in rows(report, Attribute) if not row["intersection"]}
    ratios = {
        name: ratio.value
        for name in attributes
        if (ratio := report.metrics.get(f"fairness.impact_ratio.{name}")) and ratio.value is not None
    }
    if not ratios:
        return
    name = min(ratios, key=ratios.__getitem__)
    groups = sorted(
        (row for row in rows(report, Group) if row["attribute"] == name), key=lambda row: row["small"]
    )

    def group_at(ratio: float, besides: str | None = None) -> str | None:
        found = (row for row in groups if row["impact_ratio"] is not None and row["group"] != besides)
        return next((row["group"] for row in found if math.isclose(row["impact_ratio"] or 0, ratio)), None)

    base = attributes[name].get("compare_with") or group_at(1)
    low = group_at(ratios[name], besides=base)
    remark = f"{low[:22]} against {base[:22]}" if low and base else ""
    if options.get("favourable_assumed"):
        remark += f"\nif {quoted(report.class_name(options['favourable'])[:22])} is favourable"
    label = f"Impact ratio: {report.label(name)}"
    yield Headline.of(report, f"fairness.impact_ratio.{name}", label, remark=remark, prominence="key")
