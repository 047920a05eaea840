"""What the search for proxies tells a rule that a column must be unused."""

from reportgen.methods.fairness import PROXY_STRENGTH
from reportgen.plugin import Report


def proxies(report: Report, column: str) -> list[str]:
    if (table := report.tables.get("fairness.proxies")) is None:
        return []
    return list(
        table["feature"][(table["attribute"] == column) & (table["strength_lower"] >= PROXY_STRENGTH)]
    )
