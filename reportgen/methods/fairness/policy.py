"""What the search for proxies tells a rule that a column must be unused."""

from reportgen.methods.fairness.tables import Proxy, is_proxy
from reportgen.plugin import Report, rows


def proxies(report: Report, column: str) -> list[str]:
    found = rows(report, Proxy, optional=True)
    return [row["feature"] for row in found if row["attribute"] == column and is_proxy(row)]
