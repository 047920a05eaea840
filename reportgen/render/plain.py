"""The section of a method that has none built in: a plug-in's, or one that this installation lacks."""

from typing import Any

from reportgen.contract.registry import metric_label, registry_of
from reportgen.results import Report, records

MOST_ROWS = 25
MOST_COLUMNS = 7


def build(report: Report, name: str) -> dict[str, Any]:
    """Its metrics and the start of its tables, with whatever view the run stored for it."""
    result, registry = report.results[name], registry_of(report)
    return {
        "title": registry.title(name),
        "lead": None,
        "figures": [],
        "metrics": [
            {
                "name": f"{name}.{key}",
                "label": metric_label(report, f"{name}.{key}"),
                "metric": metric,
            }
            for key, metric in result.metrics.items()
        ][:MOST_ROWS],
        "tables": [
            {
                "name": f"{name}.{key}",
                "columns": list(table.columns[:MOST_COLUMNS]),
                "rows": records(table.iloc[:MOST_ROWS, :MOST_COLUMNS]),
                "is_cut": len(table) > MOST_ROWS or table.shape[1] > MOST_COLUMNS,
            }
            for key, table in result.tables.items()
            if not table.empty
        ],
    } | (report.plugins.get(name, {}).get("view") or {})
