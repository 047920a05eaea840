"""What fairness tells the rules: the proxies of an unused column, and the groups behind an impact ratio."""

import math

from reportgen.methods.fairness.tables import Attribute, Group, Proxy, is_proxy
from reportgen.plugin import Report, rows


def proxies(report: Report, column: str) -> list[str]:
    found = rows(report, Proxy, optional=True)
    return [row["feature"] for row in found if row["attribute"] == column and is_proxy(row)]


def subject(report: Report, metric: str) -> str | None:
    kind, _, attribute = metric.partition(".")
    pair = ratio_groups(report, attribute) if kind == "impact_ratio" else None
    return pair and f"{pair[0]['group']} against {pair[1]['group']}"


def ratio_groups(report: Report, attribute: str) -> tuple[Group, Group] | None:
    """The two groups whose selection rates make up an attribute's impact ratio: the numerator's first."""
    metric = report.results["fairness"].metrics.get(f"impact_ratio.{attribute}")
    if metric is None or metric.value is None:
        return None
    named = next(row["compare_with"] for row in rows(report, Attribute) if row["attribute"] == attribute)
    groups = [row for row in rows(report, Group) if row["attribute"] == attribute]

    def with_ratio(ratio: float) -> list[Group]:
        own = ((row, row["impact_ratio"].value) for row in sorted(groups, key=lambda row: row["small"]))
        return [row for row, value in own if value is not None and math.isclose(value, ratio)]

    bases = [row for row in groups if row["group"] == named] or with_ratio(1)
    return next(((low, base) for base in bases for low in with_ratio(metric.value) if low is not base), None)
