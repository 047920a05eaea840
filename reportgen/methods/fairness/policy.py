"""What the search for proxies tells a rule that a column must be unused."""

from reportgen.methods.fairness import PROXY_STRENGTH
from reportgen.methods.fairness.tables import Proxy
from reportgen.plugin import Report, rows


def proxies(report: Report, column: str) -> list[str]:
    found = rows(report, Proxy, optional=True)
    return [
        row["feature"]
        for row in found
        if row["attribute"] == column and row["strength"].lower >= PROXY_STRENGTH
    ]
