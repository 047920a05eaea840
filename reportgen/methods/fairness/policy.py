"""What fairness tells the rules: the proxies of an unused column, and the groups behind a ratio or gap."""

import math
from itertools import permutations
from typing import Any

from reportgen.methods.fairness import COMPARISONS, ODDS
from reportgen.methods.fairness.tables import Adjusted, Attribute, Challenger, Group, Proxy, is_proxy
from reportgen.plugin import ANONYMOUS_ROWS, Report, rows


def proxies(report: Report, column: str) -> list[str]:
    found = rows(report, Proxy, optional=True)
    return [row["feature"] for row in found if row["attribute"] == column and is_proxy(row)]


def subject(report: Report, metric: str) -> str | None:
    """The two groups that set a ratio or gap, the one with the lower figure first."""
    kind, _, rest = metric.partition(".")
    if kind == "adjusted_impact_ratio":
        found = (row for row in rows(report, Adjusted) if row["attribute"] == rest and row["lowest"])
        return next(
            (_against(row["group"], row["base"]) for row in found if row["impact_ratio"].value is not None),
            None,
        )
    if kind in ("challenger", "over_challenger"):
        rivals = (row for row in rows(report, Challenger) if f"{row['metric']}.{row['attribute']}" == rest)
        theirs = next((_against(row["low_group"], row["high_group"]) for row in rivals), None)
        own = theirs if kind == "challenger" else subject(report, rest)
        return theirs if own == theirs else own and theirs and f"{own}; in the challenger, {theirs}"
    pair = ratio_groups(report, rest) if kind == "impact_ratio" else _furthest_groups(report, kind, rest)
    return pair and _against(pair[0]["group"], pair[1]["group"])


def _against(low: str | None, high: str | None) -> str | None:
    return low and f"{low} against {high}"


def _furthest_groups(report: Report, kind: str, attribute: str) -> tuple[Group, Group] | None:
    """The groups whose figures give a gap, or the ratio of errors. The table of comparisons has the pair
    with the firmest evidence instead, which may be another."""
    metric = report.results["fairness"].metrics.get(f"{kind}.{attribute}")
    if metric is None or metric.value is None:
        return None
    named = next(row["gaps_against"] for row in rows(report, Attribute) if row["attribute"] == attribute)
    groups: list[Any] = [
        row for row in rows(report, Group) if row["attribute"] == attribute and not row["unknown"]
    ]
    kinds = ODDS if kind == "equalized_odds_gap" else (kind,)
    for measure in (COMPARISONS[name] for name in kinds if name in COMPARISONS):
        figures = [
            (row[measure].value, row) for row in groups if measure in row and row[measure].value is not None
        ]
        for fewest in (None, min(ANONYMOUS_ROWS, report.results["fairness"].options["min_rows"])):
            # Small groups set it only where there are no two others.
            pool = [
                each for each in figures if (each[1]["count"] >= fewest if fewest else not each[1]["small"])
            ]
            ends = [choose(pool, key=lambda each: each[0]) for choose in (min, max) if pool]
            ends += [each for each in figures if each[1]["group"] == named]
            for (low, one), (high, other) in permutations(ends, 2):
                apart = low / (high or math.nan) if kind.endswith("_ratio") else high - low
                is_pair = one is not other and named in (None, one["group"], other["group"])
                if is_pair and math.isclose(apart, metric.value, abs_tol=1e-12):
                    return one, other
    return None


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
