"""Which features the model relies on."""

from typing import Any

from reportgen.catalogue.importance import LOSS_LABELS
from reportgen.render.charts import rows_height
from reportgen.render.figures import importance as figures
from reportgen.render.picture import picture
from reportgen.results import Report, records
from reportgen.wording import decimals_for

MOST_DRAWN = 20
MOST_TABULATED = 100


def build(report: Report) -> dict[str, Any] | None:
    result = report.results["importance"]
    table = result.tables["features"]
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
    rows = rows_height(len(drawn), margins=0.45 + 0.2 * has_reference)
    return {
        "loss": loss,
        "measure": measure,
        "leading": records(singles[singles["difference_lower"] > 0].head(3)),
        "unclear": int((singles["difference_lower"] <= 0).sum()),
        "singles": len(singles),
        "total": len(table),
        "drawn": len(drawn),
        "has_reference": has_reference,
        "chart": picture(figures.ranking, drawn, measure, loss, has_reference, height=rows),
        "decimals": max(decimals_for(table["difference"].abs().max(), 4), 0),
        "features": table.head(MOST_TABULATED),
    }
