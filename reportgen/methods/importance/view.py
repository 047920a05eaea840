"""Which features the model relies on."""

import math
from typing import Any

from reportgen.methods.importance import LOSS_LABELS, figures
from reportgen.methods.importance.tables import Importance
from reportgen.plugin import Report, frame, rows
from reportgen.plugin.wording import decimals_for
from reportgen.render.charts import rows_height
from reportgen.render.picture import picture
from reportgen.results import records

MOST_DRAWN = 20
MOST_TABULATED = 100
MOST_DRIVERS = 5
MOST_NAMED = 4
# A feature is largely stood in for if, among like rows, it keeps under this share of its importance.
REPLACEABLE = 0.6


def build(report: Report) -> dict[str, Any] | None:
    result = report.results["importance"]
    table = frame(report, Importance)
    if table.empty:
        return None
    loss = LOSS_LABELS[result.options["loss"]]
    measure = "ratio" if table["ratio"].notna().all() else "difference"
    labels = [
        report.label(name) + " (group)" * group
        for name, group in zip(table["feature"], table["group"], strict=True)
    ]
    table = table.assign(label=labels)
    singles = table[~table["group"]]
    drawn = table.head(MOST_DRAWN)
    has_reference = f"reference_{measure}" in table and bool(table[f"reference_{measure}"].notna().any())
    has_conditional = f"conditional_{measure}" in table
    height = rows_height(len(drawn), margins=0.45 + 0.2 * has_reference + 0.4 * has_conditional)
    tiers = _tiers(report)
    return {
        "loss": loss,
        "measure": measure,
        "leading": records(singles[singles["difference_lower"] > 0].head(3)),
        "tiers": [[report.label(row["feature"]) for row in tier] for tier in tiers[:2]],
        "most_named": MOST_NAMED,
        "has_conditional": has_conditional,
        "replaceable": _replaceable(report),
        "unclear": int((singles["difference_lower"] <= 0).sum()),
        "singles": len(singles),
        "total": len(table),
        "drawn": len(drawn),
        "has_reference": has_reference,
        "chart": picture(figures.ranking, drawn, measure, loss, has_reference, height=height),
        "decimals": max(decimals_for(table["difference"].abs().max(), 3), 0),
        "features": table.head(MOST_TABULATED),
    }


def drivers(report: Report) -> list[tuple[str, float]]:
    """The leading features with their shares, as far as they stand apart from the rest."""
    leading: list[Importance] = []
    for tier in _tiers(report):
        if len(leading) + len(tier) > MOST_DRIVERS:
            break
        leading += tier
    return [(row["feature"], row["share"]) for row in leading if row["share"]]


def _clear(report: Report) -> list[Importance]:
    """The single features whose shuffling surely does harm, the most important first."""
    return [
        row for row in rows(report, Importance) if not row["group"] and (row["difference_lower"] or 0) > 0
    ]


def _tiers(report: Report) -> list[list[Importance]]:
    """Those features, cut wherever all that came before surely matter more than all that follow."""
    singles, clear = [row for row in rows(report, Importance) if not row["group"]], _clear(report)

    def surely_more(first: Importance, second: Importance) -> bool:
        margins = (
            first["difference"] - first["difference_lower"],
            second["difference_upper"] - second["difference"],
        )
        return first["difference"] - second["difference"] > math.hypot(*margins)

    tiers, start = [], 0
    for end, row in enumerate(singles, start=1):
        if row not in clear:
            break
        if all(surely_more(first, second) for first in singles[start:end][::-1] for second in singles[end:]):
            tiers.append(singles[start:end])
            start = end
    return tiers


def _replaceable(report: Report) -> list[dict[str, Any]]:
    """The leading features that lose much of their importance among like rows, with the share they keep."""
    return [
        {"label": report.label(row["feature"]), "kept": max(kept, 0) / row["difference"]}
        for row in _clear(report)[:MOST_DRIVERS]
        if (kept := row.get("conditional_difference")) is not None
        and kept < REPLACEABLE * row["difference"]
        and (row.get("conditional_difference_upper") or 0) < row["difference_lower"]
    ]
